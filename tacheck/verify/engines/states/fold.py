"""A whole state space under whole delays, and the nodes that it is folded into. kernel/fold.py has the terms.

No state covers another and no delay is skipped that leads somewhere new, so every way between two nodes is a run.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from math import inf
from typing import NamedTuple

from tacheck.model.interpreter.window import Time
from tacheck.model.network import Move
from tacheck.native.budget import Budget
from tacheck.native.jit.memory import U32, Arena
from tacheck.native.jit.tiers import Kernel
from tacheck.native.kernel.grid import FOREVER
from tacheck.native.kernels import Entries, sources_of
from tacheck.verify.analysis.bounds import Learned
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.states.base import Base
from tacheck.verify.engines.states.kernel import fold as k
from tacheck.verify.engines.states.kernel.packing import Layout
from tacheck.verify.engines.states.kernel.shards import Shard
from tacheck.verify.engines.states.kernel.store import Store
from tacheck.verify.engines.ways import Label, Way
from tacheck.verify.query.spec import Spec

BETWEEN, FOLDED, PLAIN, TICKS = k.BETWEEN, k.FOLDED, k.PLAIN, k.TICKS
_MOST_DEAD_ENDS = 100
_VERTICES_PER_NODE = 200  # are explored once a plain graph is known to be cut anyway
_LEG = 20_000  # vertices between two returns to Python
_MAJOR = 1 << 24  # in a cost, how much more the measure to minimise weighs than the one that breaks ties


@cache
def _kernel() -> Kernel:
    entries: Entries = [
        k.begin,
        k.load,
        k.explore,
        k.prepare,
        k.start_at_entries,
        k.start_at,
        k.spread,
        k.write_way,
        k.time_waits,
    ]
    return Kernel("fold", entries, sources_of(entries))


class Exit(NamedTuple):
    """An edge to a node. A tick has no label, and neither has an edge of a folded graph."""

    target: int
    label: Label | None


class Wait(NamedTuple):
    """The least and the greatest delay. Each comes with +1 or -1 if it is just after or just before that time."""

    first: tuple[int, int]
    last: tuple[float, int]


class Exits(NamedTuple):
    edges: dict[Exit, Way | Wait]
    can_stick: bool
    has_goal: bool
    is_cut: bool


class Fold(Base):
    """The spec's batch is two questions, whose targets are the predicate of nodes and the goal."""

    def __init__(
        self,
        program: Program,
        facts: Facts,
        spec: Spec,
        budget: Budget,
        *,
        kind: int,
        slots: Sequence[int],
        most_nodes: int,
        most_states: int,
    ):
        self._kind, self._slots, self._most = kind, slots, (most_nodes, most_states)
        super().__init__(program, facts, spec, Learned(), budget)

    def _numbering(self, start: int, words: int) -> k.Numbering:
        arena = self._arena
        layout = arena.new(Layout, key_start=start, loose_start=words, record_words=words)
        store = arena.new(Store, signal=self.budget.signal, layout=layout)
        return arena.new(k.Numbering, store=store, shard=arena.new(Shard), key=arena.zeros(words, U32))

    def _start(self) -> None:
        arena, layout = self._arena, self._tables.layout
        slots = self.program.network.slots
        kinds = [0] * len(slots)
        for slot in set(self._slots) - self.forgotten:
            kinds[slot] = k.LOCATION if slots[slot].is_location else k.VARIABLE
        self._fold = fold = arena.new(
            k.Fold,
            kind=self._kind,
            chosen=arena.numbers(self._slots),
            chosen_count=len(self._slots),
            kinds=arena.numbers(kinds),
            states=self._numbering(layout.key_start, layout.record_words),
            nodes=self._numbering(0, len(self._slots)),
            labels=self._numbering(0, k.LABEL_WORDS),
            ways=self._numbering(0, k.WAY_WORDS),
            dead_ends=self._numbering(0, len(slots)),
            most_dead_ends=_MOST_DEAD_ENDS,
            source=arena.zeros(layout.record_words, U32),
        )
        fold.most_nodes, fold.most_vertices = self._most
        self._checked(_kernel()[k.begin](self._w, fold))

    def explore(self) -> int | None:
        """Gives the vertex in which an evaluation fails, if there is one. Raises LimitReached."""
        while True:
            fold, started, pool = self._fold, time.perf_counter(), self.budget.pool
            fold.at, fold.goal = (self._tables.batch_goals[number].target for number in range(2))
            is_done = self._checked(_kernel()[k.explore](self._w, fold, _LEG))
            self.budget.states = self.states
            if (shard := self._w.shard).exceeded_site >= 0:
                self._learn(shard.exceeded_site, shard.exceeded_value)
            elif self._w.findings.event:
                return self._w.findings.node
            elif is_done:
                self._checked(_kernel()[k.prepare](self._w, fold))
                return None
            elif pool.used > pool.limit // 3:
                fold.most_vertices = 0
            elif self._kind != FOLDED and fold.examples.count > fold.most_nodes:
                fold.most_vertices = min(fold.most_vertices, self.states + _VERTICES_PER_NODE * fold.most_nodes)
            for code in (_kernel(), self.program.code, self.predicates.code):
                code.ran_for(time.perf_counter() - started)
            self._link()

    @property
    def states(self) -> int:
        return self._fold.states.shard.count

    @property
    def is_cut(self) -> bool:
        return self.states > self._fold.most_vertices

    @property
    def work(self) -> int:
        """How many vertices and arcs the spreads have passed so far."""
        return self._fold.work

    @property
    def examples(self) -> list[int]:
        """A vertex of each node."""
        return list(self._fold.examples)

    @property
    def dead_ends(self) -> list[tuple[int, ...]] | None:
        """The cells with which runs get stuck, unless they are many."""
        stuck = list(self._fold.stuck)
        return [self.state(vertex)[0] for vertex in stuck] if len(stuck) <= _MOST_DEAD_ENDS else None

    @property
    def initial_node(self) -> int:
        return self._fold.vertices[0].node

    def state(self, vertex: int) -> tuple[tuple[int, ...], tuple[Time, ...]]:
        """Its cells, and its clocks as they are stored."""
        _kernel()[k.load](self._w, self._fold, vertex)
        frame = self._w.frame
        values = {x: self._time(frame.clocks[number].value) for number, x in enumerate(self.bounds.clocks)}
        clocks = tuple(values.get(x, 0) for x in range(len(self.program.network.clocks)))
        return tuple(frame.cells.first(frame.width)), clocks

    def caps(self, vertex: int) -> dict[int, Time]:
        """For each clock that matters there, the value that stands for all later ones too."""
        _kernel()[k.load](self._w, self._fold, vertex)
        tops = ((x, self._w.packer.fields[number].source_top) for number, x in enumerate(self.bounds.clocks))
        return {x: (top // 2 + 1) * self.bounds.unit for x, top in tops if top >= 0}

    def _label(self, number: int) -> Label:
        moves = []
        while number >= 0:
            words = self._fold.labels.shard.records.data + number * k.LABEL_WORDS
            index, edge_number, choice, following, channel, _ = words.first(k.LABEL_WORDS)
            process, number = self.program.network.processes[index], following - 1
            edge = process.template.edges[edge_number]
            moves.append(Move(process, edge, edge.selection(choice)))
        return Label(tuple(moves), channel - 1 if channel else None)

    def _start_at(self, vertices: Collection[int]) -> None:
        arena = Arena()
        self._checked(_kernel()[k.start_at](self._w, self._fold, arena.numbers(vertices), len(vertices)))

    def _spread(self, origin: int, *, goes_on: bool = False, fastest: bool = True) -> int:
        fold, started = self._fold, time.perf_counter()
        fold.cost_of_time, fold.cost_of_step = (_MAJOR, 1) if fastest else (1, _MAJOR << 16)
        found = self._checked(_kernel()[k.spread](self._w, fold, origin, goes_on))
        _kernel().ran_for(time.perf_counter() - started)
        return found

    def _arcs(self, spot: int, arc: int = -1) -> Iterator[tuple[int, int, int]]:
        """The arcs by which the last spread came to a spot, the last first, each as `write_way` describes it."""
        self._checked(_kernel()[k.write_way](self._w, self._fold, spot, arc))
        numbers = iter(self._w.output)
        return zip(numbers, numbers, numbers, strict=True)

    def exits(self, node: int) -> Exits:
        """The edges that leave a node, or with BETWEEN the initial state. A second call for one node finds none."""
        fold = self._fold
        if node == BETWEEN:
            self._start_at([0])
        else:
            self._checked(_kernel()[k.start_at_entries](self._w, fold, node))
        known = fold.ways.shard.records.count
        self._spread(node)
        words = (fold.ways.shard.records.data + known).first(fold.ways.shard.records.count - known)
        arcs = [(words[at + 1], words[at + 2], words[at + 3]) for at in range(0, len(words), k.WAY_WORDS)]
        kept = [arc for arc in arcs if arc[0] < fold.most_nodes]
        flags = fold.flags | k.CUT * (len(kept) < len(arcs))
        edges = self._ways(kept) if self._kind == FOLDED else self._steps(node, kept)
        return Exits(dict(edges), bool(flags & k.STUCK), bool(flags & k.GOAL), bool(flags & k.CUT))

    def _steps(self, node: int, arcs: Sequence[tuple[int, int, int]]) -> Iterator[tuple[Exit, Way | Wait]]:
        if self._kind == PLAIN:
            self._checked(_kernel()[k.time_waits](self._w, self._fold, node))
        for target, word, _ in arcs:
            first = last = 0 if word else 2  # in half units, where an odd number is an open end
            if self._kind == PLAIN:
                first, last = (wait := self._fold.waits[word >> 1]).first, wait.last
            unit = self.bounds.unit
            until = (inf, -1) if last >= FOREVER else ((last + 1) // 2 * unit, -(last % 2))
            yield Exit(target, self._label(word >> 1) if word else None), Wait((first // 2 * unit, first % 2), until)

    def _ways(self, arcs: Sequence[tuple[int, int, int]]) -> Iterator[tuple[Exit, Way | Wait]]:
        endings: dict[int, tuple[list[Label], list[Label]]] = {}
        for target, word, is_direct in arcs:
            endings.setdefault(target, ([], []))[not is_direct].extend([self._label(word >> 1)] if word else [])
        return ((Exit(target, None), self._way(target, *own)) for target, own in endings.items())

    def _way(self, target: int, direct: Sequence[Label], last: Sequence[Label]) -> Way:
        best, labels = self._fold.best[target], list[Label]()
        for was_due, label, _ in self._arcs(best.spot, best.arc):
            labels += [self._label(label)] if label >= 0 else []
            if not was_due:
                break
        return Way(best.cost // _MAJOR * self.bounds.unit, tuple(labels[::-1]), tuple(direct), tuple(last))

    def arrivals(self, vertices: Collection[int]) -> dict[int, set[int]]:
        """By node, where the runs from these vertices next arrive."""
        self._start_at(vertices)
        self._spread(BETWEEN - 1)
        found, numbers = defaultdict[int, set[int]](set), iter(self._w.output)
        for node, vertex in zip(numbers, numbers, strict=True):
            found[node].add(vertex)
        return found

    def follow_all_runs(self, *, fastest: bool) -> list[Exit]:
        """Notes where runs enter each node, which `exits` needs. Gives a fastest or shortest run to a goal, if any."""
        self._start_at([0])
        found = self._spread(BETWEEN, goes_on=True, fastest=fastest)
        passed = [(node, label) for _, label, node in self._arcs(found) if node != BETWEEN] if found >= 0 else []
        is_labelled = self._kind != FOLDED
        return [Exit(node, self._label(label) if is_labelled and label >= 0 else None) for node, label in passed[::-1]]
