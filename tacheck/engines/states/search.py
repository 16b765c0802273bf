"""Runs one plan on the kernel, in legs, and reads back what it found."""

from __future__ import annotations

import math
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

from tacheck.analysis.bounds import Learned, clock_bounds
from tacheck.analysis.soundness import Soundness
from tacheck.engines.budget import Budget, LimitReached, start_thread
from tacheck.engines.native.compiled import HOOKS, kernel
from tacheck.engines.native.kernel import certificate, cycles, paths, review, search, walks
from tacheck.engines.native.kernel import data as k
from tacheck.engines.native.program import Predicates, Program
from tacheck.engines.states.tables import PlanTables
from tacheck.jit import buffers
from tacheck.jit.memory import HALTED, I32, U32, Arena, Storage
from tacheck.network.model import Action, Move
from tacheck.query.spec import Plan
from tacheck.reference.window import Time

T = TypeVar("T")

_LEG = 100_000  # effort between two returns to Python
_SMALL = 2_000  # effort below which a search is not worth a second thread


class Outcome(Enum):
    PAUSED = k.PAUSED
    EXHAUSTED = k.EXHAUSTED
    CYCLE = k.CYCLE
    FOUND = k.FOUND
    WAITS = k.WAITS
    STOPS = k.STOPS
    FAULT = k.FAULT


class Hop(NamedTuple):
    """A delay, then an action or none. With regions the delay is not known yet; `grades` say where it must lead.

    A grade is twice a clock's integer part, plus 1 if it has a fraction, in the path's unit.
    """

    delay: Time
    action: Action
    grades: dict[int, int] | None = None


class Path(NamedTuple):
    """`loop` is the hop with which a cycle starts. Without a cycle the last hop is a delay."""

    hops: list[Hop]
    ending: Outcome
    unit: int
    loop: int | None = None


class Best(NamedTuple):
    value: int
    attained: bool


def _release(arena: Arena, _budget: Budget) -> None:
    """The budget owns the pool, so it must last until here."""
    for address, item_bytes in arena.buffers:
        if Storage(address).data:
            kernel()[buffers.release](Storage(address), item_bytes)


class Exploration:
    """What an exhaustive search and a random walk share."""

    def __init__(
        self,
        program: Program,
        predicates: Predicates,
        soundness: Soundness,
        plan: Plan,
        learned: Learned,
        budget: Budget,
        *,
        newest_first: bool = False,
    ):
        self.program, self.predicates, self.soundness = program, predicates, soundness
        self.plan, self.learned, self.budget, self._newest_first = plan, learned, budget, newest_first
        self.outcome = Outcome.PAUSED
        self.forgotten = soundness.forgotten(plan)
        self._earlier_effort = 0
        self._set_up()

    def _set_up(self) -> None:
        self.bounds = clock_bounds(self.soundness, self.plan, self.learned)
        self._arena = arena = Arena(self.budget.pool)
        self.close = weakref.finalize(self, _release, arena, self.budget)
        self.close.atexit = False
        self._tables = PlanTables(
            arena, self.program, self.plan, self.bounds, self.forgotten, newest_first=self._newest_first
        )
        self._tables.set_sites(self.predicates.sites, self.plan.ignored)
        self._tables.plan.certifies = self.plan.question.seeks_dead_ends and self.soundness.can_certify
        self._shards = shards = arena.structs(k.Shard, k.SHARDS)
        boxes = arena.structs(k.Box, k.SHARDS**2)
        for number in range(k.SHARDS):
            shard = shards[number]
            shard.boxes, shard.best, shard.lesson_site = boxes + number * k.SHARDS, k.NEVER, -1
        self._search = arena.new(
            k.Search,
            shards=shards,
            pool=self.budget.pool,
            best=k.NEVER,
            most_states=min(self.budget.max_states or k.NEVER, k.NEVER),
            ticket=k.SHARDS,
        )
        self._workers = [self._worker()]
        self._w = self._workers[0]
        self._link()
        self._start()

    def _start(self) -> None:
        raise NotImplementedError

    def _worker(self) -> k.Worker:
        arena, network, plan = self._arena, self.program.network, self._tables.plan
        return arena.new(
            k.Worker,
            signal=self.budget.signal,
            model=self.program.model,
            plan=plan,
            search=self._search,
            shard=self._shards[0],
            cells=arena.numbers((slot.initial for slot in network.slots), I32),
            clocks=self._tables.clocks(),
            first_receiver=arena.zeros(len(network.channels)),
            chosen=arena.zeros(len(network.processes) + 1),
            dirty=arena.zeros(len(network.slots)),
            changed=arena.zeros(len(network.slots)),
            old_values=arena.zeros(len(network.slots)),
            set_clocks=arena.zeros(plan.clock_count),
            tied_clocks=arena.zeros(plan.clock_count),
            record=arena.zeros(plan.record_words, U32),
            marks=arena.zeros(1 << plan.shift),
        )

    def _link(self) -> None:
        self.program.link()
        self.predicates.link(self._tables.plan)
        for worker in self._workers:
            for hook in HOOKS:
                setattr(worker, hook.__name__, kernel().address(hook.__name__))

    @property
    def effort(self) -> int:
        """States expanded and generated: a measure of work that is the same on every run."""
        return self._earlier_effort + self._search.effort

    def _checked(self, result: T) -> T:
        self.budget.check()
        assert result != HALTED
        return result

    def _leg(self, entry: Callable[[k.Worker], int], until_effort: int) -> None:
        length = _SMALL if self._search.effort < _SMALL else _LEG
        if length == _LEG:
            self.budget.prepare_to_grow()
        self._search.pause_at_effort = self._search.effort + min(length, until_effort - self.effort)
        started = time.perf_counter()
        event = kernel()[entry](self._w)
        if self.budget.pool.full and self.budget.prepare_to_grow():
            self._restart()
            return
        self.budget.check()
        if event == k.CROWDED:
            raise LimitReached(f"the limit on states, {self.budget.max_states:,}, was reached")
        if event == k.LESSON:
            shard = self._search.reporter
            self.learned.learn(list(self.predicates.sites)[shard.lesson_site], shard.lesson_value)
            self._restart()
            return
        self.outcome = Outcome(event)
        if self.outcome is Outcome.PAUSED:
            for code in (kernel(), self.program.code, self.predicates.code):
                code.ran_for(time.perf_counter() - started)
            self._link()

    def _restart(self) -> None:
        self._earlier_effort = self.effort + _SMALL
        self.close()
        self._set_up()

    def _time(self, points: int) -> Time:
        delay = Fraction(points * self.bounds.unit, 1 << self._tables.shift)
        return int(delay) if delay.denominator == 1 else delay

    def _steps(self, numbers: Iterator[int]) -> Iterator[tuple[int, Action]]:
        """Decode a trail."""
        for points in numbers:
            moves = []
            for _ in range(next(numbers)):
                process = self.program.network.processes[next(numbers)]
                edge = process.template.edges[next(numbers)]
                moves.append(Move(process, edge, edge.selection(next(numbers))))
            yield points, tuple(moves)


class Search(Exploration):
    def _start(self) -> None:
        self._checked(kernel()[search.begin](self._w))
        self._next_cycle_check = 64
        self._cycle: list[int] = []
        self._helpers: list[threading.Thread] = []

    @property
    def stored(self) -> int:
        return self._search.stored

    def run(self, until_effort: int = k.NEVER, until_states: int = k.NEVER) -> Outcome:
        """PAUSED, and ready to go on, once it has spent that much in all."""
        try:
            while self.outcome is Outcome.PAUSED and self.effort < until_effort and self.stored < until_states:
                if self._search.effort >= _SMALL:
                    self._call_helpers()
                seeks_cycles = self.plan.question.stay is not None
                self._search.pause_at_states = min(until_states, self._next_cycle_check if seeks_cycles else k.NEVER)
                try:
                    self._leg(search.lead, until_effort)
                finally:
                    self.budget.states = self.stored
                if seeks_cycles:
                    self._look_for_cycle()
        finally:
            self._dismiss_helpers()
        return self.outcome

    def _look_for_cycle(self) -> None:
        """Each time the graph has doubled, so that an early cycle ends the search early."""
        if self.outcome is Outcome.EXHAUSTED or (
            self.outcome is Outcome.PAUSED and self.stored >= self._next_cycle_check
        ):
            self._next_cycle_check = 2 * self.stored
            if self._checked(kernel()[cycles.find_cycle](self._w)):
                self.outcome, self._cycle = Outcome.CYCLE, list(self._w.trail)[::-1]

    def _call_helpers(self) -> None:
        if self._helpers or self._newest_first:
            return
        self._workers += [self._worker() for _ in range(len(self._workers), min(self.budget.threads, k.SHARDS))]
        self._link()
        shared = self._search
        shared.over = False

        def assist(worker: k.Worker) -> None:
            while not shared.over:
                kernel()[search.assist](worker)
                time.sleep(0.0005)

        with suppress(RuntimeError):  # where the system grants no more threads, fewer do the same work
            for worker in self._workers[1:]:
                self._helpers.append(start_thread(partial(assist, worker)))

    def _dismiss_helpers(self) -> None:
        self._search.over = True
        while self._helpers:
            self._helpers.pop().join()

    def _restart(self) -> None:
        self._dismiss_helpers()
        super()._restart()

    # What was found

    def _any_shard(self, flag: str) -> bool:
        return any(getattr(self._shards[number], flag) for number in range(k.SHARDS))

    @property
    def has_exits_everywhere(self) -> bool:
        """No state seen so far can be stuck, for any real values of its clocks."""
        return not self._any_shard("uncertified")

    def has_common_exits(self) -> bool:
        return bool(self._checked(kernel()[certificate.has_common_exits](self._w)))

    @property
    def saw_time_stop(self) -> bool:
        return self._any_shard("time_stops")

    @property
    def best(self) -> Best | None:
        score = self._search.best
        if score == k.NEVER:
            return None
        greatest = self.plan.question.maximises
        value = -score if greatest else score
        if self.bounds.measured is None:
            return Best(value, True)
        whole, fraction = divmod(value, 2) if self._tables.regions else (value, 0)
        return Best((whole + (fraction and greatest)) * self.bounds.unit, not fraction)

    def valuations_per_state(self) -> float:
        """Roughly how many stored states share their locations and variables."""
        hit = self._checked(kernel()[review.count_discrete_states](self._w)) / review.SKETCH_BITS
        sampled = min(self.stored, k.SHARDS * review.SKETCH_BITS)
        return sampled / (-review.SKETCH_BITS * math.log1p(-hit)) if 0 < hit < 1 else 1

    def answer_another(self, predicates: Predicates, plan: Plan, budget: Budget) -> Outcome:
        """Look for another clock-free target among the states of this exhausted search."""
        self.predicates, self.plan, self.budget = predicates, plan, budget
        self._w.signal, self._shards[0].event = budget.signal, 0
        self._link()
        self.outcome = Outcome(self._checked(kernel()[review.scan](self._w)))
        return self.outcome

    def path(self) -> Path:
        """The way to the outcome, or to the best target."""
        if self.outcome is Outcome.CYCLE:
            stem = self._ancestors(self._cycle[0])
            hops = self._between([*stem, *self._cycle[1:], self._cycle[0]])
            return Path(hops, self.outcome, self.bounds.unit, len(stem) - 1)
        if self.outcome is Outcome.EXHAUSTED:
            node, points, ending = self._search.best_node, self._search.best_delay, Outcome.FOUND
        else:
            node, points, ending = self._search.reporter.event_node, self._search.reporter.event_delay, self.outcome
        hops = self._between(self._ancestors(node))
        return Path([*hops, self._hop(node, points, ())], ending, self.bounds.unit)

    def _ancestors(self, node: int) -> list[int]:
        self._checked(kernel()[paths.ancestors](self._w, node))
        return list(self._w.trail)[::-1]

    def _between(self, nodes: Sequence[int]) -> list[Hop]:
        hops, retrace, trail = [], kernel()[paths.retrace], self._w.trail
        self._w.shard = self._arena.new(k.Shard)  # so that nothing is reported twice
        for source, target in pairwise(nodes):
            self._checked(retrace(self._w, source, target))
            hops.append(self._hop(source, *next(self._steps(iter(trail)))))
        return hops

    def _hop(self, node: int, points: int, action: Action) -> Hop:
        if not self._tables.regions:
            return Hop(self._time(points), action)
        kernel()[paths.load](self._w, node)
        self._checked(kernel()[paths.write_grades](self._w, points))
        grades = {clock: grade for clock, grade in zip(self.bounds.clocks, self._w.trail, strict=True) if grade >= 0}
        return Hop(0, action, grades)

    # The stored states

    def nodes(self, most: int | None = None) -> list[int]:
        """All of them, about in the order found; or an even sample."""
        counts = [self._shards[number].count for number in range(k.SHARDS)]
        indices = range(0, max(counts), max(1, self.stored // most) if most else 1)
        return [
            number << k.INDEX_BITS | index for index in indices for number, count in enumerate(counts) if index < count
        ]

    def state(self, node: int) -> tuple[tuple[int, ...], dict[int, Time]]:
        """Its cells, and the clocks that are not capped there. A fraction only stands for its rank."""
        kernel()[paths.load](self._w, node)
        rows = ((clock, self._w.clocks[number]) for number, clock in enumerate(self.bounds.clocks))
        clocks = {clock: self._time(row.value) for clock, row in rows if row.value <= row.source_top}
        return tuple(self._w.cells.first(len(self.program.network.slots))), clocks


class Walks(Exploration):
    """Random walks from the initial state, repeatable for a seed."""

    def _start(self) -> None:
        words = self._tables.plan.record_words
        kernel()[search.pack_initial](self._w)
        self._w.walk = self._arena.numbers(self._w.record.first(words) * 3, U32)

    def run(self, seed: int, until_effort: int = k.NEVER) -> Outcome:
        while self.outcome is Outcome.PAUSED and self.effort < until_effort:
            self._w.random = self._w.random or (seed * 0x9E3779B97F4A7C15 + 1) % 2**63
            self._leg(walks.wander, until_effort)
        return self.outcome

    def path(self) -> Path:
        hops = [Hop(self._time(points), action) for points, action in self._steps(iter(self._w.trail))]
        if self.outcome is Outcome.CYCLE:
            return Path(hops, self.outcome, self.bounds.unit, self._w.loop)
        return Path([*hops, Hop(self._time(self._shards[0].event_delay), ())], self.outcome, self.bounds.unit)
