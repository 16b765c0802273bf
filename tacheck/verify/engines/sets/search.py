"""One search over sets: explores forwards, looks at each layer for the goal, and at the end for a cycle."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from typing import assert_never

from tacheck.model.interpreter.window import Time
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.native.budget import Budget, LimitReached
from tacheck.native.jit.memory import Arena
from tacheck.verify import tuning
from tacheck.verify.analysis.bounds import Learned, clock_bounds
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import Feature
from tacheck.verify.engines.frames import release_with
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.protocol import (
    Best,
    Escapes,
    Evidence,
    Exits,
    Finding,
    Fired,
    Interval,
    Listing,
    Noted,
    Optimum,
    Seen,
)
from tacheck.verify.engines.sets.compiled import kernel
from tacheck.verify.engines.sets.cycles import Cycles
from tacheck.verify.engines.sets.delays import hops
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.engines.sets.graph import Exceeded, Graph, Move, Node
from tacheck.verify.engines.sets.reach import Layer, Reachable
from tacheck.verify.engines.sets.ties import TiedGraph
from tacheck.verify.engines.sets.traps import Traps
from tacheck.verify.engines.sets.turns import Turns
from tacheck.verify.engines.sets.valuations import Valuations
from tacheck.verify.engines.sets.values import ClockValues
from tacheck.verify.query.question import (
    Lasso,
    Objective,
    Optimise,
    Reach,
    TimeLock,
    Values,
    counts_steps,
    expressions_of,
    maximises,
)
from tacheck.verify.query.spec import Clocks, Reduction, Spec

_STEPS_PER_EFFORT = 2
_SET_UP_EFFORT = 2_000
_LAYER_STEPS = 200
# A higher cap on a measured clock costs only bits, unless its greatest value is sought and it has none.
_GREATEST_CAP, _LEAST_CAP = 4, 64  # times the largest constant


class Search:
    def __init__(self, program: Program, facts: Facts, spec: Spec, learned: Learned, budget: Budget):
        self._program, self._facts, self._learned, self._budget = program, facts, learned, budget
        self._asked, self._question = spec._replace(seeks_exits=False), spec.question
        self._seeks_exits, self._exits = spec.seeks_exits and spec.clocks is Clocks.INTEGER, Exits()
        self._earlier_effort = self._until = 0
        self._turns = Turns(self._work)
        kernel.wait(budget.check_time)
        self._set_up()

    def _set_up(self) -> None:
        spec, budget = self._asked, self._budget
        bounds = clock_bounds(self._facts, spec, self._learned)
        if bounds.measured is not None:
            minimises = isinstance(self._question, Optimise) and not self._question.maximises
            factor = _LEAST_CAP if minimises else _GREATEST_CAP
            spec = spec._replace(cap=max(spec.cap, factor * (bounds.largest + bounds.unit)))
            bounds = clock_bounds(self._facts, spec, self._learned)
        self._spec, self._bounds, kind = spec, bounds, Graph
        if spec.allows(Reduction.OFFSETS):
            bounds, kind = bounds._replace(clocks=[*bounds.clocks, len(self._facts.network.clocks) + 1]), TiedGraph
        budget.prepare_to_grow()
        arena = Arena(budget.pool)
        self._release = release_with(self, arena, kernel(), budget)
        self._valuations = valuations = Valuations(arena, budget, spec, bounds, self._pause)
        self._graph = kind(self._program, self._facts, spec, bounds, valuations, arena, budget)
        self._reach = Reachable(self._graph, cache(self._moves), by_steps=counts_steps(self._question))
        self._outcome, self.states, self._saw_time_stop = Outcome.PAUSED, 0, False
        self._depth: int | None = 0
        self._integers: set[int] = set()  # if all values are sought
        self._clock_values: ClockValues | None = None
        self._saw_dead_end = False
        self._premise_has_held = not (isinstance(self._question, Reach | Lasso) and self._question.premise)
        self._edges: Fired = set()
        self._noted: set[Move] = set()
        self._best: Best | None = None
        self._score: int | None = None  # of the best: the lower the better
        self._path: Callable[[], Path] = partial(Path, [], Outcome.PAUSED, 1)
        self._shown: tuple[Best | None, Path] = None, self._path()  # see `_show_best`
        self._show_at = tuning.WORTH_SHOWING[0]
        self._allow()

    def close(self) -> None:
        self._turns.abandon()
        self._free()

    def _free(self) -> None:
        self._release()
        self._budget.pool.used -= self._graph.bytes
        self._graph.bytes = 0

    # Taking turns

    @property
    def effort(self) -> int:
        return self._earlier_effort + self._valuations.diagrams.steps // _STEPS_PER_EFFORT

    def _allow(self) -> None:
        self._valuations.diagrams.allowed = (self._until - self._earlier_effort) * _STEPS_PER_EFFORT

    def _pause(self) -> None:
        if self._turns.is_done:  # the rest is the making of a path, which no other search could spare
            self._valuations.diagrams.allowed = 1 << 62
        else:
            self._turns.pause()

    def run(self, until_effort: int) -> Evidence:
        self._until = until_effort
        self._allow()
        if not self._turns.is_done:
            self._turns.resume()
        outcome, best, path = self._outcome, self._best, self._path
        if not self._turns.is_done:
            outcome, (best, shown) = Outcome.PAUSED, self._shown
            path = partial(Path, *shown)
        seen = Seen(self._saw_time_stop, self._saw_dead_end, self._fired)
        finding, delays = self._finding(best), self._graph.delays
        if outcome is Outcome.EXHAUSTED:
            delays = delays._replace(take_no_strict_edge=self._facts.spares_strict_edges(self._spec, self._fired))
        return Evidence(self._spec, self._bounds, outcome, path, finding, seen, self._exits, delays, self._depth)

    def _finding(self, best: Best | None) -> Finding:
        match self._question:
            case Reach() | Lasso():
                return Noted(self._premise_has_held)
            case Optimise():
                return Optimum(best)
            case Values():
                if clock := self._clock_values:
                    return Listing(clock.intervals, clock.repeat)
                return Listing(lambda: [Interval(2 * value, 2 * value) for value in self._integers])
            case TimeLock():
                return Escapes()
            case _:
                assert_never(self._question)

    def _show_best(self) -> None:
        """A pause can come in the middle of an operation, where no path can be made. So one is kept ready."""
        if self._best != self._shown[0] and (before := self.effort) >= self._show_at:
            self._shown = self._best, self._path()
            self._show_at = max(2 * before, self.effort + tuning.WORTH_SHOWING[1] * (self.effort - before))

    def _fired(self) -> Fired:
        if self._facts.notes_edges(self._spec):
            self._edges.update(taken[:2] for move in self._reach.fired - self._noted for taken in move.action)
            self._noted = set(self._reach.fired)
        return self._edges

    def _work(self) -> None:
        while True:
            try:
                self._outcome = self._explore()
                return
            except Exceeded as exceeded:
                self._learned.learn(exceeded.site, exceeded.value)
            self._earlier_effort = self.effort + _SET_UP_EFFORT
            self._free()
            self._set_up()

    # Searching

    def _moves(self, node: Node) -> Sequence[Move]:
        triggers = isinstance(self._question, Lasso) and not node.is_staying and node.target.holds
        return [*node.moves, Move(node, triggers)] if triggers else node.moves

    def _explore(self) -> Outcome:
        start, valuations = (
            self._graph.initial(is_staying=expressions_of(self._question).target is None),
            self._valuations,
        )
        first = valuations.point(valuations.starts(), start.time)
        depth = 0
        for layer in self._reach.explore(start, first):
            if self.states == self._budget.max_states:
                raise LimitReached(f"the limit on states, {self.states:,}, was reached")
            self._budget.states = self.states = self.states + 1
            self._depth = depth = max(depth, layer.depth)
            valuations.diagrams.charge(_LAYER_STEPS)
            if outcome := self._inspect(layer):
                return outcome
            self._show_best()
        return self._look_back(depth)

    def _look_back(self, depth: int) -> Outcome:
        """Once everything has been reached."""
        question, measured, reached = self._question, self._bounds.measured, self._reach.reached
        if self._seeks_exits:
            is_live = isinstance(question, Lasso)
            matter = (node for node in reached if not is_live or (node.is_staying and node.time.is_bounded))
            self._exits = Exits(all(node.has_exits for node in matter))
        match question:
            case Lasso():
                return self._seek_cycle(depth)
            case TimeLock():
                return self._seek_trap()
            case Values() if measured is not None:
                self._clock_values = ClockValues(self._valuations, reached, self._valuations.slots[measured])
                return Outcome.BEYOND if self._clock_values.go_beyond else Outcome.EXHAUSTED
            case Reach() | Optimise() | Values():
                self._saw_time_stop = self._best is None and any(map(self._may_stop_time, reached))
                self._saw_dead_end = self._saw_time_stop and any(map(self._must_stop_time, reached))
                is_capped = self._best and measured is not None and self._best.value >= self._spec.cap
                return Outcome.BEYOND if is_capped and not maximises(question) else Outcome.EXHAUSTED
            case _:
                assert_never(question)

    def _may_stop_time(self, node: Node) -> bool:
        """At a glance: no move is possible when time is up."""
        time, diagrams = node.time, self._valuations.diagrams
        ends = (diagrams.equal(slot, ceiling) for slot, ceiling in time.ceilings.items())
        return any(not any(move.window & end for move in node.moves) for end in ends) or (
            time.is_stopped and not node.moves
        )

    def _must_stop_time(self, node: Node) -> bool:
        """Whatever the clocks are: some values only stand here because others dominate them."""
        facts, time = self._facts, node.time
        if (
            Feature.STRICT_BOUNDS in facts.features
            or facts.negated
            or facts.stopwatch
            or node.fails
            or not time.is_bounded
        ):
            return False
        return not any(move.window & end for end in self._valuations.ends(time) for move in node.moves)

    def _ending(self, outcome: Outcome, layer: Layer, values: Set) -> Outcome:
        def path() -> Path:
            anywhere, unit = outcome in (Outcome.STOPS, Outcome.TRAPPED), self._bounds.unit
            anywhere |= outcome is Outcome.FAULT and not layer.values & values
            legs = self._reach.way_to(layer, values, anywhere=anywhere)
            ending = Outcome.FOUND if outcome is Outcome.BEYOND else outcome
            if self._spec.relaxation.slips:  # its delays are no real run's
                return Path([Hop(0, leg.move.action if leg.move else ()) for leg in legs], ending, unit)
            return Path(list(hops(self._valuations, legs, unit, ends_anywhere=anywhere)), ending, unit)

        self._path = path
        return outcome

    def _inspect(self, layer: Layer) -> Outcome | None:
        question, node, values = self._question, layer.node, layer.values
        if not self._premise_has_held and node not in self._reach.reached:
            self._premise_has_held = self._graph.item(node) != 0
        match question:
            case Lasso() if node.is_staying:
                return self._inspect_staying(layer, question)
            case Lasso():  # `_moves` starts the run at its trigger
                pass
            case TimeLock():
                is_stuck = node.time.is_bounded and node.target.holds and node.deadlock
                if is_stuck and values & self._valuations.earlier(node.deadlock, node.time, anywhere=True):
                    return self._ending(Outcome.STOPS, layer, node.deadlock)
            case Reach() | Optimise(objective=Objective.STEPS):
                if values & node.target.holds:
                    self._best = Best(layer.depth, attained=True)
                    return self._ending(Outcome.FOUND, layer, node.target.holds)
            case Optimise() | Values():
                measure = self._measure_integer if self._bounds.measured is None else self._measure_clock
                if (found := values & node.target.holds) and (outcome := measure(layer, found)):
                    return outcome
            case _:
                assert_never(question)
        fails = node.fails | node.target.fails
        return self._ending(Outcome.FAULT, layer, fails) if values & fails else None

    def _inspect_staying(self, layer: Layer, question: Lasso) -> Outcome | None:
        node, values = layer.node, layer.values
        if values & (node.fails | node.before_failure):
            return self._ending(Outcome.FAULT, layer, node.fails | node.stay.fails)
        if values & node.endless:
            return self._ending(Outcome.WAITS, layer, node.endless)
        if not question.divergent and values & node.before_dead_end:
            return self._ending(Outcome.STOPS, layer, node.dead_end)
        return None

    def _is_better(self, value: int) -> bool:
        score = -value if maximises(self._question) else value
        if self._score is not None and score >= self._score:
            return False
        self._score = score
        return True

    def _measure_integer(self, layer: Layer, found: Set) -> Outcome | None:
        if (value := self._graph.item(layer.node)) is None:
            return self._ending(Outcome.FAULT, layer, layer.node.target.holds)
        if isinstance(self._question, Values):
            self._integers.add(value)
        elif self._is_better(value):
            self._best = Best(value, attained=True)
            self._ending(Outcome.FOUND, layer, layer.node.target.holds)
        return None

    def _measure_clock(self, layer: Layer, found: Set) -> Outcome | None:
        assert self._bounds.measured is not None
        if isinstance(self._question, Values):
            return None
        valuations, node, greatest = self._valuations, layer.node, maximises(self._question)
        slot, offset, limits = self._graph.measured(node, self._bounds.measured)
        diagrams, shift, top = valuations.diagrams, valuations.shift, limits[not greatest]
        value = min(found.extreme(slot, greatest=greatest) + offset, top + 1)
        if not self._is_better(value):
            return None
        below, above = value >> shift, -(-value >> shift)
        self._best = Best((above if greatest else below) * self._bounds.unit, attained=below == above)
        as_good = diagrams.above(slot, value - offset - 1) if greatest else diagrams.at_most({slot: 1}, value - offset)
        if greatest and value > top:
            return self._ending(Outcome.BEYOND, layer, node.target.holds & as_good)
        self._ending(Outcome.FOUND, layer, node.target.holds if value > top else node.target.holds & as_good)
        if not greatest and self._bounds.measured_only_grows and value <= top and not node.ties:
            self._reach.wanted = diagrams.at_most({slot: 1}, above << shift)
        return None

    def _seek_trap(self) -> Outcome:
        traps = Traps(self._graph, self._reach)
        for node, values in traps.found():
            before = self._valuations.earlier(values, node.time, anywhere=True)
            layer = next(layer for layer in self._reach.layers[node] if layer.values & before)
            return self._ending(Outcome.TRAPPED, layer, values)
        if self._spec.clocks is Clocks.GRID and not traps.no_clock_is_caught():
            self._depth = None
        return Outcome.EXHAUSTED

    def _seek_cycle(self, depth: int) -> Outcome:
        progress = None if self._bounds.progress is None else self._valuations.slots[self._bounds.progress]
        cycles = Cycles(self._graph, self._reach, progress)
        if progress is None or self._spec.clocks is Clocks.GRID:  # on a grid, for the depth that it may show
            cycles.rule_out_finite()
        self._depth = depth + cycles.depth
        if progress is not None and any(cycles.endless.values()):
            self._depth = None
            cycles.rule_out_convergent()

        def path() -> Path:
            stem, loop = cycles.lasso()
            unit = self._bounds.unit
            return Path(list(hops(self._valuations, [*stem, *loop], unit)), Outcome.CYCLE, unit, len(stem))

        self._path = path
        return Outcome.CYCLE if any(cycles.endless.values()) else Outcome.EXHAUSTED

    # The stored states

    def spread(self) -> None:
        return None

    def sample(self, most: int) -> Iterator[tuple[Sequence[int], Mapping[int, Time]]]:
        nodes = islice(self._reach.reached, 0, None, max(1, len(self._reach.reached) // most))
        return ((tuple(memoryview(node.cells).cast("i")), {}) for node in nodes)
