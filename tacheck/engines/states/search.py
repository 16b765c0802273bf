"""An exhaustive search: runs the kernel in legs, on several threads, and reads back what it found."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

from tacheck.engines.budget import Budget, start_thread
from tacheck.engines.native.kernel.grid import NEVER
from tacheck.engines.protocol import Best, Evidence, Hop, Outcome, Path
from tacheck.engines.states.base import OUTCOMES, SMALL, Base
from tacheck.engines.states.compiled import kernel
from tacheck.engines.states.kernel import common_exits, cycles, paths, review, search
from tacheck.engines.states.kernel import shards as k
from tacheck.engines.states.kernel.worker import Worker
from tacheck.network.model import Action
from tacheck.query.question import Aim
from tacheck.query.spec import Spec
from tacheck.reference.window import Time


class Search(Base):
    def _start(self) -> None:
        self._checked(kernel()[search.begin](self._w))
        self._graph = self._arena.new(cycles.Graph, search=self._search, layout=self._tables.layout)
        self._graph.signal, self._graph.needs_progress = self.budget.signal, self.spec.question.divergent
        self._next_cycle_check = 64
        self._helpers: list[threading.Thread] = []

    @property
    def states(self) -> int:
        return self._search.stored

    def run(self, until_effort: int) -> Evidence:
        seeks_cycles = self.spec.question.stay is not None
        try:
            while self.outcome is Outcome.PAUSED and self.effort < until_effort:
                if self._search.effort >= SMALL:
                    self._call_helpers()
                self._search.pause_at_states = self._next_cycle_check if seeks_cycles else NEVER
                try:
                    self._leg(lambda: kernel()[search.lead](self._w), until_effort)
                finally:
                    self.budget.states = self.states
                if seeks_cycles:
                    self._look_for_cycle()
        finally:
            self._dismiss_helpers()
        return self._evidence()

    def _look_for_cycle(self) -> None:
        """Each time the graph has doubled, so that an early cycle ends the search early."""
        is_due = self.outcome is Outcome.PAUSED and self.states >= self._next_cycle_check
        if is_due or self.outcome is Outcome.EXHAUSTED:
            self._next_cycle_check = 2 * self.states
            if self._checked(kernel()[cycles.find_cycle](self._graph)):
                self.outcome = Outcome.CYCLE

    def _call_helpers(self) -> None:
        if self._helpers or self.spec.order == "dfs":
            return
        self._workers += [self._worker() for _ in range(len(self._workers), min(self.budget.threads, k.SHARDS))]
        self._link()
        shared = self._search
        shared.over = False

        def assist(worker: Worker) -> None:
            while not shared.over:
                kernel()[search.assist](worker)
                time.sleep(0.0005)

        with suppress(MemoryError):  # where the system grants no more threads, fewer do the same work
            for worker in self._workers[1:]:
                self._helpers.append(start_thread(partial(assist, worker)))

    def _dismiss_helpers(self) -> None:
        self._search.over = True
        while self._helpers:
            self._helpers.pop().join()

    def _restart(self) -> None:
        self._dismiss_helpers()
        super()._restart()

    def answer_another(self, spec: Spec, budget: Budget) -> None:
        """Look for another clock-free target among the states of this exhausted search."""
        self.predicates, self.spec, self.budget = self.program.predicates(spec.question), spec, budget
        self._w.frame.signal, self._shards[0].event = budget.signal, 0
        self._earlier_effort = -self._search.effort
        self._link()
        self.outcome = OUTCOMES[self._checked(kernel()[review.scan](self._w))]

    # What was found

    def _evidence(self) -> Evidence:
        bounds, outcome, best = self.bounds, self.outcome, self._best()
        if self.spec.question.maximises:
            is_beyond = outcome is Outcome.FOUND
        else:  # only a clock in a difference is capped when its least value is sought
            is_capped = bounds.measured in bounds.differences and best is not None and best.value >= self.spec.cap
            is_beyond = outcome is Outcome.EXHAUSTED and is_capped
        return Evidence(
            self.spec,
            bounds,
            Outcome.BEYOND if is_beyond else outcome,
            self._path,
            best,
            saw_time_stop=any(shard.time_stops for shard in self._shards),
            has_exits=not any(shard.lacks_exit for shard in self._shards),
            has_common_exits=self._has_common_exits,
        )

    def _has_common_exits(self) -> bool:
        return bool(self._checked(kernel()[common_exits.has_common_exits](self._w, self._graph.memory)))

    def _best(self) -> Best | None:
        question, score = self.spec.question, self._search.best
        if question.aim is Aim.STEPS and self.outcome is Outcome.FOUND:
            return Best(sum(bool(hop.action) for hop in self._path().hops), attained=True)
        if score == NEVER:
            return None
        value = -score if question.maximises else score
        if self.bounds.measured is None:
            return Best(value, True)
        whole, fraction = divmod(value, 2) if self._grid.regions else (value, 0)
        return Best((whole + (fraction and question.maximises)) * self.bounds.unit, not fraction)

    def _path(self) -> Path:
        if self.outcome is Outcome.CYCLE:
            cycle = list(self._graph.cycle)[::-1]
            stem = self._ancestors(cycle[0])
            return Path(self._between([*stem, *cycle[1:], cycle[0]]), self.outcome, self.bounds.unit, len(stem) - 1)
        if self.outcome is Outcome.EXHAUSTED:
            node, points, ending = self._search.best_node, self._search.best_delay, Outcome.FOUND
        else:
            node, points, ending = self._search.reporter.event_node, self._search.reporter.event_delay, self.outcome
        hops = self._between(self._ancestors(node))
        return Path([*hops, self._hop(node, points, ())], ending, self.bounds.unit)

    def _ancestors(self, node: int) -> list[int]:
        self._checked(kernel()[paths.ancestors](self._w, node))
        return list(self._w.output)[::-1]

    def _between(self, nodes: Sequence[int]) -> list[Hop]:
        hops, retrace = [], kernel()[paths.retrace]
        self._w.shard = self._arena.new(k.Shard)  # so that nothing is reported twice
        for source, target in pairwise(nodes):
            self._checked(retrace(self._w, source, target))
            hops.append(self._hop(source, *next(self._steps())))
        return hops

    def _hop(self, node: int, points: int, action: Action) -> Hop:
        if not self._grid.regions:
            return Hop(self._time(points), action)
        kernel()[paths.load](self._w, node)
        self._checked(kernel()[paths.write_intervals](self._w, points))
        intervals = zip(self.bounds.clocks, self._w.output, strict=True)
        return Hop(0, action, {x: interval for x, interval in intervals if interval >= 0 and x != self.bounds.progress})

    # The stored states

    def clock_values_per_state(self) -> float:
        if not self.bounds.clocks:
            return 1
        hit = self._checked(kernel()[review.count_discrete_states](self._w, self._graph.memory)) / review.SKETCH_BITS
        sampled = min(self.states, k.SHARDS * review.SKETCH_BITS)
        return sampled / (-review.SKETCH_BITS * math.log1p(-hit)) if 0 < hit < 1 else 1

    def sample(self, most: int) -> Iterator[tuple[Sequence[int], Mapping[int, Time]]]:
        """Evenly spread, and without the clocks that are capped. A fraction only stands for its rank."""
        counts, frame, fields = [shard.count for shard in self._shards], self._w.frame, self._w.packer.fields
        for index in range(0, max(counts), max(1, self.states // most)):
            for shard in (shard for shard, count in enumerate(counts) if index < count):
                kernel()[paths.load](self._w, shard << k.INDEX_BITS | index)
                values = ((x, frame.clocks[n].value, fields[n].source_top) for n, x in enumerate(self.bounds.clocks))
                clocks = {x: self._time(value) for x, value, top in values if value <= top}
                yield tuple(frame.cells.first(frame.width)), clocks
