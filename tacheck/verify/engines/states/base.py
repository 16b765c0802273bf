"""What every use of the kernel needs: its records set up for a spec, and set up again when a bound outgrows them."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import compress
from typing import TypeVar

from tacheck.model.interpreter.window import Time, tidy
from tacheck.model.runs.path import Outcome
from tacheck.native.budget import Budget, LimitReached
from tacheck.native.jit.memory import HALTED, Arena
from tacheck.native.kernel.grid import NEVER
from tacheck.native.signal import Signal
from tacheck.verify.analysis.bounds import Learned, clock_bounds
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.frames import link_hooks, new_actions, new_grid, release_with
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.protocol import Fired
from tacheck.verify.engines.states.compiled import kernel
from tacheck.verify.engines.states.kernel import shards as k
from tacheck.verify.engines.states.kernel.cells import FIRST_RANGE
from tacheck.verify.engines.states.kernel.worker import Worker
from tacheck.verify.engines.states.ranges import learn_range
from tacheck.verify.engines.states.shape import new_shape
from tacheck.verify.engines.states.tables import Tables, seeks_cycles
from tacheck.verify.query.question import FALSE, Lasso, TimeLock, expressions_of, is_monotone
from tacheck.verify.query.spec import Spec

T = TypeVar("T")

SMALL = 2_000  # effort: of the first leg, and of setting a search up
_LEG = 100_000  # effort between two returns to Python
OUTCOMES = {getattr(k, outcome.name): outcome for outcome in Outcome if outcome is not Outcome.BEYOND}


class Base:
    stores_states = False

    def __init__(self, program: Program, facts: Facts, spec: Spec, learned: Learned, budget: Budget):
        self.program, self.facts, self.spec, self.learned, self.budget = program, facts, spec, learned, budget
        self.predicates = program.predicates_for(spec)
        self.outcome, self.forgotten = Outcome.PAUSED, facts.forgotten(spec)
        self._earlier_effort, self._is_whole = 0, True
        kernel.wait(budget.check_time)
        self._set_up()

    def _set_up(self) -> None:
        network, spec = self.program.network, self.spec
        self.bounds = clock_bounds(self.facts, spec, self.learned)
        self._arena = arena = Arena(self.budget.pool)
        self._release = release_with(self, arena, kernel(), self.budget)
        self._grid = new_grid(arena, network, self.predicates, spec, self.bounds)
        self._grid.keeps_all = spec.seeks_exits
        # Storing the successors of a round cannot be taken back, and a shared search must outlive a time limit.
        self._storing = arena.new(Signal, pool=self.budget.pool) if spec.batch else self.budget.signal
        shape = new_shape(arena, network, self.forgotten, self.learned, self._storing if self.stores_states else None)
        self._tables = Tables(arena, self.facts, self._grid, spec, self.bounds, shape)
        shards, boxes = arena.structs(k.Shard, k.SHARDS), arena.structs(k.Box, k.SHARDS**2)
        self._shards = [shards[number] for number in range(k.SHARDS)]
        for number, shard in enumerate(self._shards):
            shard.boxes, shard.exceeded_site = boxes + number * k.SHARDS, -1
        most_states = min(self.budget.max_states or NEVER, NEVER)
        self._search = search = arena.new(k.Search, shards=shards, most_states=most_states, ticket=k.SHARDS)
        search.goal, search.batch_goals, search.batch_count = (
            self._tables.goal,
            self._tables.batch_goals,
            len(spec.batch),
        )
        search.non_monotone_count = sum(not is_monotone(question) for question in spec.batch)
        search.keeps_graph = any(isinstance(question, Lasso) for question in spec.batch)
        search.keeps_graph |= isinstance(spec.question, TimeLock) and seeks_cycles(spec)
        self._hire(1)
        self._start()

    def _hire(self, count: int, kept: Sequence[Worker] = ()) -> None:
        self._workers: list[Worker] = [*kept, *(self._worker() for _ in range(len(kept), count))]
        self._w = self._workers[0]
        self._link()

    def _start(self) -> None:
        pass

    def close(self) -> None:
        self._release()

    def _worker(self) -> Worker:
        worker = self._tables.worker(new_actions(self._arena, self.program, self._grid, self.budget), self._storing)
        worker.search, worker.shard = self._search, self._shards[0]
        if self._tables.policy.commutes:
            worker.actions.footprints = self.program.footprints
        return worker

    def _link(self) -> None:
        self.program.link()
        goals = [self._tables.batch_goals[number] for number in range(len(self.spec.batch))] or [self._tables.goal]
        for number, goal in enumerate(goals):
            for part in ("target", "stay", "item", "guide"):
                setattr(goal, part, self.predicates.address(part, number))
            if expressions_of(self.spec.questions[number]).target is FALSE:
                goal.target = 0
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
        if self.budget.pool.used > self.budget.pool.limit // 2:
            self.budget.prepare_to_grow()
        self._search.pause_at_effort = self._search.effort + min(length, until_effort - self.effort)
        started = time.perf_counter()
        event = enter()
        self._is_whole = event in (k.HALT, k.PAUSED, k.EXHAUSTED)  # nothing is lost if a limit ends the leg here
        if self.budget.pool.full and self.budget.prepare_to_grow():
            self._restart()
            return
        self.budget.check()
        if event == k.CROWDED:
            raise LimitReached(f"the limit on states, {self.budget.max_states:,}, was reached")
        if event == k.EXCEEDED:
            self._learn(self._search.reporter.exceeded_site, self._search.reporter.exceeded_value)
            return
        self.outcome, self._is_whole = OUTCOMES[event], True
        if self.outcome is Outcome.PAUSED:
            for code in (kernel(), self.program.code, self.predicates.code):
                code.ran_for(time.perf_counter() - started)
            self._link()

    def _learn(self, site: int, value: int) -> None:
        if site >= FIRST_RANGE:
            learn_range(self.program.network, self.learned, site - FIRST_RANGE, value, self._search.effort)
        else:
            self.learned.learn(list(self.predicates.sites)[site], value)
        self._restart()

    def _restart(self) -> None:
        self._earlier_effort = self.effort + SMALL
        self._is_whole = False
        self._release()
        self._set_up()
        self._is_whole = True

    def _fired(self) -> Fired:
        if not self.facts.notes_edges(self.spec):
            return set()
        edges = [(process, edge) for process in self.program.network.processes for edge in process.template.edges]
        return set(compress(edges, self._tables.goal.fired.first(1 + len(edges))[1:]))

    def _time(self, points: int) -> Time:
        return tidy(Fraction(points * self.bounds.unit, 1 << self._grid.shift))
