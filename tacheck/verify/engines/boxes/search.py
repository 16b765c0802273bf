"""One search over boxes, or over the earliest and latest real states in them."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from tacheck.model.interpreter.window import Time
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.native.budget import Budget, LimitReached
from tacheck.native.jit.memory import U32, Arena
from tacheck.native.kernel.table import Table
from tacheck.native.kernels import Loader
from tacheck.verify.analysis.bounds import NONE, Learned, clock_bounds
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.boxes.kernel import box, cycles
from tacheck.verify.engines.boxes.kernel import search as k
from tacheck.verify.engines.boxes.kernel.moves import Moves
from tacheck.verify.engines.boxes.kernel.store import FORMS, Store
from tacheck.verify.engines.frames import by_location, link_hooks, new_actions, new_grid, read_action, release_with
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.protocol import Best, Evidence, Finding, Noted, Optimum, Seen
from tacheck.verify.query.question import Lasso, Optimise, asks_deadlock, expressions_of
from tacheck.verify.query.spec import Reduction, Spec

kernel = Loader("boxes", [k.begin, k.explore, cycles.has_cycle])

_CAP = 4  # of a measured clock, times the largest constant
_LEG, _SET_UP_EFFORT = 50_000, 2_000


class Search:
    def __init__(self, program: Program, facts: Facts, spec: Spec, learned: Learned, budget: Budget):
        self._program, self._facts, self._spec, self._learned, self._budget = program, facts, spec, learned, budget
        self._predicates = program.predicates(spec.question)
        self._earlier_effort, self._outcome = 0, Outcome.PAUSED
        kernel.wait(budget.check_time)
        budget.prepare_to_grow()
        self._set_up()

    def _set_up(self) -> None:
        spec, budget, network = self._spec, self._budget, self._facts.network
        largest = clock_bounds(self._facts, spec, self._learned).largest
        self._spec = spec = spec._replace(cap=max(spec.cap, _CAP * (largest + 1)))
        self._bounds = bounds = clock_bounds(self._facts, spec, self._learned)
        self._arena = arena = Arena(budget.pool)
        self._release = release_with(self, arena, kernel(), budget)
        actions = new_actions(arena, self._program, new_grid(arena, network, self._predicates, spec, bounds), budget)
        frame, count, forgotten = actions.frame, len(bounds.clocks), self._facts.forgotten(spec)
        for number in range(count):
            frame.clocks[number].value = 0
        cells, ties, keys = (arena.new(Table, signal=budget.signal) for _ in range(3))
        self._store = store = arena.new(Store, frame=frame, cells=cells, ties=ties, keys=keys, horizon=4 * spec.cap)
        store.forgotten = arena.numbers(slot in forgotten for slot in range(len(network.slots)))
        store.key, store.words = arena.zeros(FORMS + count, U32), arena.zeros(len(network.slots) + 2 * count, U32)
        moves = arena.new(Moves, actions=actions, box=self._new_box())
        moves.stay, moves.window = arena.new(box.Window), arena.new(box.Window)
        self._search = search = arena.new(k.Search, frame=frame, moves=moves, store=store, after=self._new_box())
        search.caps, search.goal = self._new_caps(), self._new_goal()
        search.is_real, search.score = spec.allows(Reduction.WINDOW_ENDS), k.NO_SCORE
        search.premise_has_held = not expressions_of(spec.question).item
        self._link()
        kernel()[k.begin](search)
        budget.check()

    def _new_box(self) -> box.Box:
        """Of the initial state."""
        stopwatches, starts = self._facts.usage.stopwatches, self._bounds.starts
        rows = [
            (box.PAUSED, *[2 * starts.get(clock, 0)] * 2, 0, box.ENDLESS, clock in stopwatches, 0)
            for clock in self._bounds.clocks
        ]
        return self._arena.new(box.Box, ranges=self._arena.table(box.Range, rows), clock_count=len(rows))

    def _new_caps(self) -> box.Caps:
        bounds, arena = self._bounds, self._arena

        def cap(pair: tuple[int, int]) -> int:
            return 2 * min(max(pair), self._spec.cap)

        caps = {clock: cap(pair) for clock, pair in bounds.everywhere.items() if clock != bounds.progress}
        table = arena.new(box.Caps, everywhere=arena.numbers(caps.get(clock, NONE) for clock in bounds.clocks))
        table.bounds, table.bounds_count = by_location(arena, bounds, bounds.by_location, lambda pair: (0, cap(pair)))
        return table

    def _new_goal(self) -> k.Goal:
        question, measured = self._spec.question, self._bounds.measured
        return self._arena.new(
            k.Goal,
            asks_deadlock=asks_deadlock(question),
            is_divergent=isinstance(question, Lasso) and question.divergent,
            sign=(1 if question.maximises else -1) if isinstance(question, Optimise) else 0,
            measured=-1 if measured is None else self._bounds.clocks.index(measured),
            cap=2 * self._spec.cap,
        )

    def _link(self) -> None:
        self._program.link()
        link_hooks(self._search.frame, kernel())
        for part in ("target", "stay", "item"):
            setattr(self._search.goal, part, self._predicates.address(part))

    def close(self) -> None:
        self._release()

    @property
    def effort(self) -> int:
        return self._earlier_effort + self._search.effort

    @property
    def states(self) -> int:
        return self._store.nodes.count

    def run(self, until_effort: int) -> Evidence:
        while self._outcome is Outcome.PAUSED and self.effort < until_effort:
            self._leg(min(_LEG, until_effort - self.effort))
        search = self._search
        path = partial(self._path, search.found_visit, search.found_delay)
        return Evidence(self._spec, self._bounds, self._outcome, path, self._finding(), Seen(bool(search.time_stops)))

    def _leg(self, effort: int) -> None:
        search, budget, started = self._search, self._budget, time.perf_counter()
        event = kernel()[k.explore](search, search.effort + effort)
        if event == k.EXHAUSTED and search.arcs.count:
            sorting = self._arena.new(cycles.Sorting)
            event = k.FOUND if kernel()[cycles.has_cycle](sorting, search.arcs, self.states, budget.signal) else event
        budget.check()
        if budget.max_states and self.states > budget.max_states:
            raise LimitReached(f"the limit on states, {budget.max_states:,}, was reached")
        if event == k.EXCEEDED:
            self._learned.learn(list(self._predicates.sites)[search.frame.exceeded_site], search.frame.exceeded_value)
            self._earlier_effort = self.effort + _SET_UP_EFFORT
            self._release()
            self._set_up()
            return
        self._outcome = {k.PAUSED: Outcome.PAUSED, k.EXHAUSTED: Outcome.EXHAUSTED, k.FOUND: Outcome.FOUND}[event]
        for code in (kernel(), self._program.code, self._predicates.code):
            code.ran_for(time.perf_counter() - started)
        self._link()

    def _finding(self) -> Finding:
        search, goal = self._search, self._search.goal
        if not goal.sign:
            return Noted(bool(search.premise_has_held))
        if search.score == k.NO_SCORE:
            return Optimum()
        return Optimum(Best(goal.sign * search.score // (2 if goal.measured >= 0 else 1), attained=True))

    def _path(self, visit: int, delay: int) -> Path:
        """Boxes have none."""
        visits, hops = self._search.visits, [Hop(delay // 2, ())]
        numbers = visits.data.first(visits.count, writable=True) if visits.count else []
        while visit >= 0 and self._search.is_real:
            hops.append(Hop(numbers[visit + 1] // 2, read_action(self._facts.network, iter(numbers[visit + 2 :]))))
            visit = numbers[visit]
        return Path(hops[::-1], Outcome.FOUND, 1)

    def spread(self) -> None:
        return None

    def sample(self, most: int) -> Iterator[tuple[Sequence[int], Mapping[int, Time]]]:
        table, width = self._store.cells, len(self._facts.network.slots)
        numbers = islice(range(table.entries.count), 0, None, max(1, table.entries.count // most))
        rows = ((table.words.data + table.entries[number].start).first(width, writable=True) for number in numbers)
        return ((row.cast("B").cast("i").tolist(), {}) for row in rows)
