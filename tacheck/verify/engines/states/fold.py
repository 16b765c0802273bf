"""A whole state space under whole delays, folded into a few nodes. kernel/fold.py has the terms.

No state covers another and no delay is skipped that leads somewhere new, so every way between two nodes is a run.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from tacheck.model.interpreter.window import Time
from tacheck.model.network import Move
from tacheck.native.budget import Budget
from tacheck.native.jit.memory import U32, Arena
from tacheck.native.jit.tiers import Kernel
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

BETWEEN = k.BETWEEN
_LEG = 20_000  # vertices between two returns to Python
_MAJOR = 1 << 24  # in a cost, how much more the measure to minimise weighs than the one that breaks ties


@cache
def _kernel() -> Kernel:
    entries: Entries = [k.begin, k.load, k.explore, k.prepare, k.start_at_entries, k.start_at, k.spread, k.write_way]
    return Kernel("fold", entries, sources_of(entries))


class Exits(NamedTuple):
    ways: dict[int, Way]  # by the node that they lead to
    can_stick: bool
    has_goal: bool
    is_cut: bool


class Fold(Base):
    """The spec's company are two questions, whose targets are the predicate of nodes and the goal."""

    def __init__(
        self,
        program: Program,
        facts: Facts,
        spec: Spec,
        budget: Budget,
        *,
        slots: Sequence[int],
        most_nodes: int,
        most_states: int,
    ):
        self._slots, self._most = slots, (most_nodes, most_states)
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
            chosen=arena.numbers(self._slots),
            chosen_count=len(self._slots),
            kinds=arena.numbers(kinds),
            states=self._numbering(layout.key_start, layout.record_words),
            nodes=self._numbering(0, len(self._slots)),
            labels=self._numbering(0, k.LABEL_WORDS),
            ways=self._numbering(0, k.WAY_WORDS),
            source=arena.zeros(layout.record_words, U32),
            waiting=arena.new(Shard),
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
        """Spent on finding ways."""
        return self._fold.work

    @property
    def examples(self) -> list[int]:
        """A vertex of each node."""
        return list(self._fold.examples)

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

    def _label(self, number: int) -> Label:
        words = self._fold.labels.shard.records.data + number * k.LABEL_WORDS
        index, edge_number, choice, channel, _ = words.first(k.LABEL_WORDS)
        process = self.program.network.processes[index]
        edge = process.template.edges[edge_number]
        return Label(Move(process, edge, edge.selection(choice)), channel - 1 if channel else None)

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
        """As `write_way` has them, the last first."""
        self._checked(_kernel()[k.write_way](self._w, self._fold, spot, arc))
        numbers = iter(self._w.output)
        return zip(numbers, numbers, numbers, strict=True)

    def exits(self, node: int) -> Exits:
        """Of BETWEEN, they are those of the initial state. Ask once for each node."""
        fold = self._fold
        if node == BETWEEN:
            self._start_at([0])
        else:
            self._checked(_kernel()[k.start_at_entries](self._w, fold, node))
        known = fold.ways.shard.records.count
        self._spread(node)
        words = (fold.ways.shard.records.data + known).first(fold.ways.shard.records.count - known)
        endings: dict[int, tuple[list[Label], list[Label]]] = {}
        for start in range(0, len(words), k.WAY_WORDS):
            _, target, word, is_direct = words[start : start + k.WAY_WORDS]
            if target < fold.most_nodes:
                endings.setdefault(target, ([], []))[not is_direct].extend([self._label(word >> 1)] if word else [])
        ways = {target: self._way(target, *own) for target, own in endings.items()}
        is_cut = bool(fold.flags & k.CUT) or max(words[1 :: k.WAY_WORDS], default=0) >= fold.most_nodes
        return Exits(ways, bool(fold.flags & k.STUCK), bool(fold.flags & k.GOAL), is_cut)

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

    def follow_all_runs(self, *, fastest: bool) -> list[int]:
        """Comes before `exits`. Gives where a run to a goal arrives: one of the least time, or of the fewest steps."""
        self._start_at([0])
        found = self._spread(BETWEEN, goes_on=True, fastest=fastest)
        return [node for _, _, node in self._arcs(found) if node != BETWEEN][::-1] if found >= 0 else []
