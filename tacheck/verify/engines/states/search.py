"""An exhaustive search: runs the kernel in legs, on several threads."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from functools import partial

from tacheck.model.runs.path import Outcome
from tacheck.native.budget import start_thread
from tacheck.native.kernel.grid import NEVER
from tacheck.verify import tuning
from tacheck.verify.engines.protocol import Evidence
from tacheck.verify.engines.states.compiled import kernel
from tacheck.verify.engines.states.kernel import cycles, search, traps
from tacheck.verify.engines.states.kernel import shards as k
from tacheck.verify.engines.states.kernel.worker import Worker
from tacheck.verify.engines.states.store import Store
from tacheck.verify.engines.states.tables import seeks_cycles
from tacheck.verify.query.question import TimeLock
from tacheck.verify.query.spec import Reduction


class Search(Store):
    def _start(self) -> None:
        self._next_cycle_check = 64
        self._helpers: list[threading.Thread] = []
        self._could_commute = self._tables.policy.commutes
        if self._reductions and (self._reductions.symmetries or self._reductions.has_persistence):
            self._tables.policy.commutes = False  # it relies on the other order being tried, under the same names
        super()._start()

    def _worker(self) -> Worker:
        worker = super()._worker()
        if self._reductions:
            self._reductions.equip(self._arena, worker)
        return worker

    def run(self, until_effort: int) -> Evidence:
        self._advance(until_effort)
        return self._evidence(self.spec, self.bounds, self._tables.goal, self.outcome)

    def _goes_on(self) -> bool:
        return self.outcome is Outcome.PAUSED

    def _advance(self, until_effort: int) -> None:
        is_live = seeks_cycles(self.spec)
        try:
            while self._goes_on() and self.effort < until_effort:
                review_at = self._review()
                if self._search.effort >= tuning.WORTH_THREADS:
                    self._call_helpers()
                self._search.pause_at_states = self._next_cycle_check if is_live else NEVER
                try:
                    self._leg(lambda: kernel()[search.lead](self._w), min(until_effort, review_at))
                finally:
                    self.budget.states = self.states
                if is_live:
                    self._look_for_cycle()
        finally:
            self._dismiss_helpers()

    def _review(self) -> int:
        """Take up the reductions that need study, or drop one that keeps out a better. Gives when to look again."""
        if self._reductions is None and (
            self.spec.allows(Reduction.SYMMETRY) or self.spec.allows(Reduction.PARTIAL_ORDER)
        ):
            if self.effort < tuning.WORTH_STUDYING:
                return tuning.WORTH_STUDYING
            if self._study():
                self._restart()
        if (
            self._could_commute
            and self._reductions
            and self._reductions.has_persistence
            and not self._reductions.symmetries
        ):
            trial, seldom = tuning.PARTIAL_ORDER_TRIAL
            if self._search.effort < trial:
                return self.effort + trial - self._search.effort
            self._could_commute = False
            if sum(shard.narrowed * seldom - shard.cursor for shard in self._shards) < 0:
                self.spec = self.spec.without(Reduction.PARTIAL_ORDER)
                self._study()
                self._restart()
        return NEVER

    def _study(self) -> bool:
        from tacheck.verify.engines.states.reductions import Reductions

        self._reductions = Reductions(self.facts, self.spec, self.forgotten, self.bounds.clocks)
        return bool(self._reductions.symmetries) or self._reductions.has_persistence

    def _look_for_cycle(self) -> None:
        """Each time the graph has doubled, so that an early cycle ends the search early."""
        is_due = self.outcome is Outcome.PAUSED and self.states >= self._next_cycle_check
        if is_due or self.outcome is Outcome.EXHAUSTED:
            self._next_cycle_check = 2 * self.states
            self._built_at = -1  # a search leaves its marks in the graph
            self._build_graph()
            if isinstance(self.spec.question, TimeLock):
                self._look_for_trap()
            elif self._checked(kernel()[cycles.has_cycle](self._graph)):
                self.outcome = Outcome.CYCLE

    def _look_for_trap(self) -> None:
        findings = self._tables.goal.findings[k.SHARDS]
        if self._tables.policy.chooses_escapes:
            findings.lacks_exit = findings.lacks_exit or self._checked(kernel()[cycles.has_cycle](self._graph))
            self._has_escapes = not findings.lacks_exit
        elif (trap := self._checked(kernel()[traps.find_trap](self._graph))) != k.NO_NODE:
            findings.node, findings.delay, self.outcome = trap, 0, Outcome.TRAPPED
        elif self.outcome is Outcome.EXHAUSTED:
            self._has_escapes = not self._checked(kernel()[cycles.has_cycle](self._graph))

    def _call_helpers(self) -> None:
        if self._helpers or self.spec.order != "bfs":
            return
        self._hire(min(self.budget.threads, k.SHARDS), self._workers)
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
