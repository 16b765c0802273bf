"""What every use of the kernel needs: its records set up for a spec, and set up again when a bound outgrows them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import TypeVar

from tacheck.analysis.bounds import Learned, clock_bounds
from tacheck.analysis.facts import Facts
from tacheck.engines.budget import Budget, LimitReached
from tacheck.engines.native.frames import link_hooks, new_actions, new_grid, read_action, release_with
from tacheck.engines.native.kernel.grid import NEVER
from tacheck.engines.native.program import Program
from tacheck.engines.protocol import Outcome
from tacheck.engines.states.compiled import kernel
from tacheck.engines.states.kernel import shards as k
from tacheck.engines.states.kernel.worker import Worker
from tacheck.engines.states.tables import Tables
from tacheck.jit.memory import HALTED, Arena
from tacheck.network.model import Action
from tacheck.query.spec import Spec
from tacheck.reference.window import Time, tidy

T = TypeVar("T")

SMALL = 2_000  # effort below which a search is not worth a second thread
_LEG = 100_000  # effort between two returns to Python
OUTCOMES = {getattr(k, outcome.name): outcome for outcome in Outcome if outcome is not Outcome.BEYOND}


class Base:
    def __init__(self, program: Program, facts: Facts, spec: Spec, learned: Learned, budget: Budget):
        self.program, self.facts, self.spec, self.learned, self.budget = program, facts, spec, learned, budget
        self.predicates = program.predicates(spec.question)
        self.outcome, self.forgotten = Outcome.PAUSED, facts.forgotten(spec)
        self._earlier_effort = 0
        kernel.wait(budget.check_time)
        self._set_up()

    def _set_up(self) -> None:
        network, spec = self.program.network, self.spec
        self.bounds = clock_bounds(self.facts, spec, self.learned)
        self._arena = arena = Arena(self.budget.pool)
        self.release = release_with(self, arena, kernel(), self.budget)
        self._grid = new_grid(arena, network, self.predicates, spec, self.bounds)
        self._grid.keeps_all = spec.seeks_exits
        self._tables = Tables(arena, network, self._grid, spec, self.bounds, self.forgotten)
        shards, boxes = arena.structs(k.Shard, k.SHARDS), arena.structs(k.Box, k.SHARDS**2)
        self._shards = [shards[number] for number in range(k.SHARDS)]
        for number, shard in enumerate(self._shards):
            shard.boxes, shard.best, shard.exceeded_site = boxes + number * k.SHARDS, NEVER, -1
        most_states = min(self.budget.max_states or NEVER, NEVER)
        self._search = arena.new(k.Search, shards=shards, best=NEVER, most_states=most_states, ticket=k.SHARDS)
        self._workers = [self._worker()]
        self._w = self._workers[0]
        self._link()
        self._start()

    def _start(self) -> None:
        pass

    def _worker(self) -> Worker:
        worker = self._tables.worker(new_actions(self._arena, self.program, self._grid, self.budget))
        worker.search, worker.shard = self._search, self._shards[0]
        if self._tables.policy.commutes:
            worker.actions.footprints = self.program.footprints
        return worker

    def _link(self) -> None:
        self.program.link()
        for part in ("target", "stay", "item"):
            setattr(self._tables.goal, part, self.predicates.address(part))
        for worker in self._workers:
            link_hooks(worker.frame, kernel())

    @property
    def effort(self) -> int:
        """States expanded and generated."""
        return self._earlier_effort + self._search.effort

    def _checked(self, result: T) -> T:
        self.budget.check()
        assert result != HALTED
        return result

    def _leg(self, enter: Callable[[], int], until_effort: int) -> None:
        length = SMALL if self._search.effort < SMALL else _LEG
        if length == _LEG:
            self.budget.prepare_to_grow()
        self._search.pause_at_effort = self._search.effort + min(length, until_effort - self.effort)
        started = time.perf_counter()
        event = enter()
        if self.budget.pool.full and self.budget.prepare_to_grow():
            self._restart()
            return
        self.budget.check()
        if event == k.CROWDED:
            raise LimitReached(f"the limit on states, {self.budget.max_states:,}, was reached")
        if event == k.EXCEEDED:
            self._learn(self._search.reporter.exceeded_site, self._search.reporter.exceeded_value)
            return
        self.outcome = OUTCOMES[event]
        if self.outcome is Outcome.PAUSED:
            for code in (kernel(), self.program.code, self.predicates.code):
                code.ran_for(time.perf_counter() - started)
            self._link()

    def _learn(self, site: int, value: int) -> None:
        self.learned.learn(list(self.predicates.sites)[site], value)
        self._restart()

    def _restart(self) -> None:
        self._earlier_effort = self.effort + SMALL
        self.release()
        self._set_up()

    def _time(self, points: int) -> Time:
        return tidy(Fraction(points * self.bounds.unit, 1 << self._grid.shift))

    def _steps(self) -> Iterator[tuple[int, Action]]:
        """Those in the worker's output."""
        numbers = iter(self._w.output)
        return ((points, read_action(self.program.network, numbers)) for points in numbers)
