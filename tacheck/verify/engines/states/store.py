"""Reads what a search has stored: its evidence, paths and samples."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING, assert_never

from tacheck.model.interpreter.window import Time
from tacheck.model.network import Action
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.native.jit.memory import U32
from tacheck.native.kernel.grid import FOREVER, NEVER
from tacheck.verify.analysis.bounds import ClockBounds
from tacheck.verify.engines.frames import read_action
from tacheck.verify.engines.protocol import (
    Best,
    Delays,
    Escapes,
    Evidence,
    Exits,
    Finding,
    Fired,
    Interval,
    Listing,
    Noted,
    Optimum,
    Repeat,
    Seen,
)
from tacheck.verify.engines.states.base import SMALL, Base
from tacheck.verify.engines.states.compiled import kernel
from tacheck.verify.engines.states.identities import Identities
from tacheck.verify.engines.states.kernel import common_exits, crossings, cycles, paths, search, spread
from tacheck.verify.engines.states.kernel import shards as k
from tacheck.verify.query.question import Lasso, Objective, Optimise, Reach, TimeLock, Values
from tacheck.verify.query.spec import Reduction, Spec

if TYPE_CHECKING:
    from tacheck.verify.engines.states.reductions import Reductions

_FEW = 1 << 12  # states of a shard that are sampled where each has to be unpacked
_PIVOTS = 4


class Store(Base):
    stores_states = True
    _reductions: Reductions | None = None

    def _start(self) -> None:
        question = self.spec.question
        self._checked(kernel()[search.begin](self._w))
        self._graph = self._arena.new(cycles.Graph, search=self._search, layout=self._tables.layout)
        self._graph.signal, self._graph.needs_progress = (
            self.budget.signal,
            isinstance(question, Lasso) and question.divergent,
        )
        self._graph.is_reversed, self._has_escapes = isinstance(question, TimeLock), False
        self._built_at = -1  # the round in which the graph was built

    @property
    def states(self) -> int:
        return self._search.stored

    def _use_scratch(self) -> None:
        """The graph's memory, which may grow to more than the states take."""
        self._built_at = -1
        if self.states > SMALL:
            self.budget.prepare_to_grow()

    def _build_graph(self) -> None:
        if self._built_at != self._search.rounds:
            self._use_scratch()
            self._checked(kernel()[cycles.build](self._graph))
            self._built_at = self._search.rounds

    @contextmanager
    def _aside(self, goal: k.Goal) -> Iterator[k.Findings]:
        """For looking at states again, so that nothing is reported twice."""
        self._w.goal, self._w.shard, self._w.findings = goal, self._arena.new(k.Shard), self._arena.new(k.Findings)
        try:
            yield self._w.findings
        finally:
            self._w.goal = self._tables.goal

    # Evidence

    def _evidence(self, spec: Spec, bounds: ClockBounds, goal: k.Goal, outcome: Outcome) -> Evidence:
        question, findings, reductions = spec.question, goal.findings[k.SHARDS], self._reductions
        path = cache(partial(self._path, findings, outcome))
        finding: Finding
        match question:
            case Reach() | Lasso():
                finding = Noted(bool(goal.premise_has_held or not goal.item))
            case Optimise(objective=Objective.STEPS):
                steps = sum(bool(hop.action) for hop in path().hops) if outcome is Outcome.FOUND else None
                finding = Optimum(None if steps is None else Best(steps, attained=True))
            case Optimise():
                best = self._best(question, bounds, findings.best)
                finding = Optimum(best, lambda: len(self._ancestors(findings.best_node)))
                # Only a clock in a difference is capped when its least value is sought.
                is_capped = bounds.measured in bounds.differences and best is not None and best.value >= spec.cap
                if outcome is Outcome.FOUND if question.maximises else outcome is Outcome.EXHAUSTED and is_capped:
                    outcome = Outcome.BEYOND
            case Values():
                values = self._values() if outcome is Outcome.EXHAUSTED else []
                top = 2 * self._cap if bounds.measured is not None else NEVER
                outcome = Outcome.BEYOND if any(high is None or high > top for _, high in values) else outcome
                capped = [Interval(low, high and min(high, top)) for low, high in values if low <= top]
                finding = Listing(lambda: capped, self._repeat)
            case TimeLock():
                finding = Escapes(self._has_escapes, not findings.may_idle)
            case _:
                assert_never(question)
        seen = Seen(
            any(shard.time_stops for shard in self._shards),
            any(shard.has_dead_end for shard in self._shards),
            self._fired_with_images,
            not reductions or reductions.starts_symmetric,
        )
        used = Reduction.SYMMETRY if reductions and reductions.symmetries else Reduction.NONE
        used |= Reduction.PARTIAL_ORDER if any(shard.narrowed for shard in self._shards) else Reduction.NONE
        delays = Delays(
            are_forced=not (self._grid.regions or any(shard.has_choice for shard in self._shards)),
            take_no_strict_edge=outcome is Outcome.EXHAUSTED and self.facts.spares_strict_edges(self.spec, self._fired),
        )
        exits = Exits(not findings.lacks_exit, partial(self._has_common_exits, goal))
        return Evidence(spec, bounds, outcome, path, finding, seen, exits, delays, used=used)

    @property
    def _cap(self) -> int:
        return -(-self.spec.cap // self.bounds.unit)

    def _values(self) -> list[Interval]:
        factor = 1 if self._grid.regions and self.bounds.measured is not None else 2
        pairs = {pair for shard in self._shards for pair in zip(*[iter(shard.marks)] * 2, strict=True)}
        return [Interval(factor * low, None if high == FOREVER else factor * high) for low, high in pairs]

    def _crossings(self, value: int) -> set[tuple[int, ...]]:
        self._checked(kernel()[crossings.write_crossings](self._w, value, value, self._cap, False))
        return set(zip(*[iter(self._w.output)] * self._tables.layout.record_words, strict=True))

    def _repeat(self, start: int) -> Repeat | None:
        """Only those values are tried at which a few of the states are there again."""
        first, later = self._crossings(start), set(range(start + 1, self._cap + 1))
        for record in sorted(first)[:: max(len(first) // _PIVOTS, 1)]:
            self._w.wanted = self._arena.numbers(record, U32)
            self._checked(kernel()[crossings.write_crossings](self._w, start + 1, self._cap, self._cap, True))
            later.intersection_update(self._w.output)
        for value in sorted(later):
            if first <= (again := self._crossings(value)):
                return Repeat(value - start, first == again)
        return None

    def _fired_with_images(self) -> Fired:
        symmetries = self._reductions.symmetries if self._reductions else ()
        columns, fired = [column for symmetry in symmetries for column in symmetry.processes], self._fired()
        while True:
            numbers = {(process, process.template.edges.index(edge)) for process, edge in fired} if columns else ()
            images = {
                (other, n) for column in columns for process, n in numbers if process in column for other in column
            }
            if not (new := {(process, process.template.edges[n]) for process, n in images} - fired):
                return fired
            fired |= new

    def _has_common_exits(self, goal: k.Goal) -> bool:
        self._use_scratch()
        with self._aside(goal):
            return bool(self._checked(kernel()[common_exits.has_common_exits](self._w, self._graph.memory)))

    def _best(self, question: Optimise, bounds: ClockBounds, score: int) -> Best | None:
        if score == NEVER:
            return None
        value = -score if question.maximises else score
        if bounds.measured is None:
            return Best(value, True)
        whole, fraction = divmod(value, 2) if self._grid.regions else (value, 0)
        return Best((whole + (fraction and question.maximises)) * bounds.unit, not fraction)

    # Paths

    def _path(self, findings: k.Findings, outcome: Outcome) -> Path:
        if outcome is Outcome.CYCLE:
            cycle = list(self._graph.cycle)[::-1]
            return self._lasso(self._ancestors(cycle[0]), cycle)
        if outcome in (Outcome.EXHAUSTED, Outcome.PAUSED):
            return self._path_through(self._ancestors(findings.best_node), findings.best_delay, Outcome.FOUND)
        return self._path_through(self._ancestors(findings.node), findings.delay, outcome)

    def _identities(self) -> Identities:
        return Identities(self._reductions.symmetries if self._reductions else ())

    def _path_through(self, nodes: Sequence[int], points: int, ending: Outcome) -> Path:
        identities = self._identities()
        hops = self._between(nodes, identities)
        return Path([*hops, identities.restored(self._hop(nodes[-1], points, ()))], ending, self.bounds.unit)

    def _lasso(self, stem: Sequence[int], cycle: Sequence[int]) -> Path:
        """A cycle in which members change places goes round until they are all back."""
        identities = self._identities()
        hops = self._between(stem, identities)
        at_start = dict(identities.true)
        while len(hops) < len(stem) or identities.true != at_start:
            hops += self._between([*cycle, cycle[0]], identities)
        return Path(hops, Outcome.CYCLE, self.bounds.unit, len(stem) - 1)

    def _ancestors(self, node: int) -> list[int]:
        self._checked(kernel()[paths.ancestors](self._w, node))
        return list(self._w.output)[::-1]

    def _steps(self, nodes: Sequence[int]) -> Iterator[list[int]]:
        """What the kernel writes for each; nothing if it is no step."""
        retrace = kernel()[paths.retrace]
        with self._aside(self._tables.goal):
            for source, target in pairwise(nodes):
                self._checked(retrace(self._w, source, target))
                yield list(self._w.output)

    def _between(self, nodes: Sequence[int], identities: Identities) -> list[Hop]:
        hops = []
        for step, source in zip(self._steps(nodes), nodes, strict=False):
            assert step, "a step is not found again"
            numbers = iter(step)
            hop = self._hop(source, next(numbers), read_action(self.program.network, numbers))
            hops.append(identities.restored(hop))
            identities.advance(numbers)
        return hops

    def _hop(self, node: int, points: int, action: Action) -> Hop:
        if not self._grid.regions:
            return Hop(self._time(points), action)
        kernel()[paths.load](self._w, node)
        self._checked(kernel()[paths.write_intervals](self._w, points))
        intervals = zip(self.bounds.clocks, self._w.output, strict=True)
        return Hop(0, action, {x: interval for x, interval in intervals if interval >= 0 and x != self.bounds.progress})

    # Samples

    def spread(self) -> float:
        if not self.bounds.clocks:
            return 1
        most, self._built_at = _FEW if self._tables.shape.first_leaf else spread.SKETCH_BITS, -1
        hit = self._checked(kernel()[spread.count_discrete_states](self._w, self._graph.memory, most))
        sampled, part = min(self.states, k.SHARDS * most), hit / spread.SKETCH_BITS
        return sampled / (-spread.SKETCH_BITS * math.log1p(-part)) if 0 < part < 1 else 1

    def sample(self, most: int) -> Iterator[tuple[Sequence[int], Mapping[int, Time]]]:
        """Evenly spread, and without the clocks that are capped. A fraction only stands for its rank."""
        counts, frame, fields = [shard.count for shard in self._shards], self._w.frame, self._w.packer.fields
        for index in range(0, max(counts), max(1, self.states // most)):
            for shard in (shard for shard, count in enumerate(counts) if index < count):
                kernel()[paths.load](self._w, shard << k.INDEX_BITS | index)
                values = ((x, frame.clocks[n].value, fields[n].source_top) for n, x in enumerate(self.bounds.clocks))
                clocks = {x: self._time(value) for x, value, top in values if value <= top}
                yield tuple(frame.cells.first(frame.width)), clocks
