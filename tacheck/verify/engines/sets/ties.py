"""Keeps the clocks whose differences are known as one clock and some offsets; and lets stopwatches slip.

An action is *punctual* if the path fixes its time: its guard and the invariants leave one value of the *reference*
clock, or no time can have passed since the last such action. The reference is the time since then. A clock that never
stops, and was last set by a punctual action or not at all, is *tied*: it is the reference plus an offset. The offsets
are part of a node, like variables, so a set has only the reference and the other, *free* clocks to speak of.

Values here count half units, as the kernel writes constants. No two clocks are compared with each other.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from tacheck.native.budget import Budget
from tacheck.native.jit.memory import Arena
from tacheck.native.kernel.actions import UNRANKED
from tacheck.verify.analysis.bounds import ENDLESS, NONE, ClockBounds
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.protocol import Delays
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.engines.sets.graph import Graph, Listed, Move, Node, Numbers, constraints_in, lists_in
from tacheck.verify.engines.sets.turns import lazy
from tacheck.verify.engines.sets.valuations import Constraint, Time, Valuations
from tacheck.verify.query.spec import Spec

_NO_BOUND = ENDLESS << 2


class Ties(NamedTuple):
    """What the path to a node has fixed. Clocks have the kernel's numbers, and only active ones are listed."""

    offsets: tuple[tuple[int, int], ...]
    is_punctual: bool  # the node was entered by such an action, and time stands still in it
    ran: frozenset[int] = frozenset()  # the stopwatches that have run since they were set, and have not paused since
    paused: frozenset[int] = frozenset()  # ... and those that have; both only where stopwatches slip


class _Place(NamedTuple):
    """What all nodes with the same locations and variables share."""

    is_stopped: bool
    is_still: bool  # ... or a running clock must stay 0
    stopped: Numbers
    invariants: list[Constraint]
    limits: dict[int, tuple[int, int]]  # by the network's clocks
    tops: dict[int, int]  # for each active clock, the value that stands for all later ones
    actions: list[tuple[Listed, list[Constraint], list[list[Constraint]], dict[int, int], list[Constraint]]]


class _Window(NamedTuple):
    """Constraints, with those on tied clocks as the two ends of the reference."""

    low: int
    high: int
    free: tuple[Constraint, ...]


class _TiedMove(Move):
    def __init__(self, source: Node, window: Set, listed: Listed, values: Mapping[int, int], at: int | None):
        """`at` is the value of the reference, if the move is punctual."""
        graph = source.graph
        assert isinstance(graph, TiedGraph)
        every = {**values, graph.reference: 0} if at is not None else values
        super().__init__(source, window, tuple(n for pair in every.items() for n in pair), listed.changes, listed.code)
        self._graph, self._set, self._at, self.is_strict = graph, values, at, False

    @lazy
    def _arrival(self) -> tuple[Node, list[int]]:
        cells = self.cells_after()
        ties, slipping = self._graph.ties_after(self.source.ties, self._set, self._at, cells)
        return self._graph.node(cells, False, ties), slipping

    @lazy
    def target(self) -> Node:
        return self._arrival[0]

    def after(self, values: Set) -> Set:
        if values := super().after(values):
            self._graph.has_met_strict |= self.is_strict
            for slot in self._arrival[1]:
                values = self._graph.valuations.slipped(values, slot, self.target.time)
        return values

    def before(self, values: Set) -> Set:
        """A slip can start from a value that is only there because another dominates it. That one is wanted too."""
        valuations, time = self._graph.valuations, self.target.time
        for slot in self._arrival[1]:
            dominating = time._replace(limits={slot: time.limits[slot][::-1]}, active=frozenset({slot}))
            values = valuations.widened(valuations.slipped(values, slot, time), dominating)
        return super().before(values)


class TiedGraph(Graph):
    """The last of the clocks of `bounds` is the reference."""

    def __init__(
        self,
        program: Program,
        facts: Facts,
        spec: Spec,
        bounds: ClockBounds,
        valuations: Valuations,
        arena: Arena,
        budget: Budget,
    ):
        super().__init__(program, facts, spec, bounds, valuations, arena, budget)
        self._numbers = {clock: number for number, clock in enumerate(bounds.clocks)}
        self.reference, self._zero = len(bounds.clocks) - 1, len(bounds.clocks)
        self._stopwatches = frozenset(self._numbers[x] for x in facts.usage.stopwatches if x in self._numbers)
        self._slips = spec.relaxation.slips
        self._place, self._set_of, self._evaluated = (
            cache(self._read_place),
            cache(self._all_of),
            cache(super().evaluate),
        )
        self.has_met_strict = self._has_many_free = False

    @property
    def delays(self) -> Delays:
        return Delays(have_one_free_clock=not self._has_many_free, need_no_strict_bound=not self.has_met_strict)

    def initial(self, is_staying: bool) -> Node:
        starts = {number: 2 * self._bounds.starts.get(clock, 0) for clock, number in self._numbers.items()}
        return self.node(self._initial, False, self.ties_after(Ties((), True), starts, 0, self._initial)[0])

    def _read_place(self, cells: bytes) -> _Place:
        is_stopped, stopped, invariants, listed = self.listing(cells)
        limits = {
            clock: (lower, self.valuations.cap if upper == ENDLESS else upper)
            for clock, (lower, upper) in self._bounds.at(memoryview(cells).cast("i")).items()
            if max(lower, upper) >= 0
        }
        tops = {self._numbers[clock]: 2 * max(pair) + 2 for clock, pair in limits.items()}
        actions = []
        for action in listed:
            guards, refusals, values, after = lists_in(action.timing)
            refused = list(map(constraints_in, lists_in(refusals)))
            set_to = dict(zip(values[::2], values[1::2], strict=True))
            actions.append((action, constraints_in(guards), refused, set_to, constraints_in(after)))
        own = constraints_in(invariants)
        is_held = any(right == self._zero and bound == 0 and left not in stopped for left, right, bound in own)
        self.hold(sum(8 * len(action.timing) + 400 for action in listed))
        return _Place(is_stopped, is_stopped or is_held, stopped, own, limits, tops, actions)

    def ties_after(self, ties: Ties, values: Mapping[int, int], at: int | None, cells: bytes) -> tuple[Ties, list[int]]:
        """Of a move that sets these clocks; and the slots of the stopwatches that resume after a pause."""
        place = self._place(cells)
        offsets = {clock: offset + (at or 0) for clock, offset in ties.offsets if clock not in values}
        if at is not None:
            offsets |= {clock: value for clock, value in values.items() if clock not in self._stopwatches}
        tops = place.tops
        kept = tuple(sorted((clock, min(offset, tops[clock])) for clock, offset in offsets.items() if clock in tops))
        is_punctual = at is not None and place.is_still
        if not self._slips:
            return Ties(kept, is_punctual), []
        active = self._stopwatches.intersection(tops)
        ran, paused = ties.ran.difference(values) & active, ties.paused.difference(values) & active
        if place.is_still:
            return Ties(kept, is_punctual, ran, paused), []
        running = active.difference(place.stopped)
        return Ties(kept, False, running, (ran | paused) - running), [clock + 1 for clock in sorted(paused & running)]

    def _window(
        self, constraints: Iterable[Constraint], offsets: Mapping[int, int], values: Mapping[int, int], within: _Window
    ) -> _Window:
        """Once the clocks in `values` are set. It is empty if its ends cross."""
        (low, high, free), more = within, []
        for constraint in constraints:
            left, right, bound = constraint
            if left in values or right in values:
                high = high if values.get(left, 0) - values.get(right, 0) <= bound else -1
            elif left in offsets:
                high = min(high, bound - offsets[left])
            elif right in offsets:
                low = max(low, -bound - offsets[right])
            else:
                more.append(constraint)
        return _Window(low, high, (*free, *more))

    def _constraints(self, window: _Window) -> list[Constraint]:
        ends = [(self._zero, self.reference, -window.low)] * (window.low > 0)
        return [*ends, *[(self.reference, self._zero, window.high)] * (window.high < _NO_BOUND), *window.free]

    def _all_of(self, window: _Window) -> Set:
        return self.valuations.all_of(self._constraints(window)) if window.low <= window.high else self.nothing

    def where(self, node: Node, constraint: Constraint) -> Set:
        return self._set_of(self._window([constraint], dict(node.ties.offsets), {}, _ANY))

    def evaluate(self, cells: bytes, part: str, answers: tuple[bool, ...]) -> Numbers:
        return self._evaluated(cells, part, answers)

    def measured(self, node: Node, clock: int) -> tuple[int, int, tuple[int, int]]:
        number, threshold = self._numbers[clock], self.valuations.threshold
        if (offset := dict(node.ties.offsets).get(number)) is None:
            return super().measured(node, clock)
        lower, upper = self._place(node.cells).limits[clock]
        return self.reference + 1, self.valuations.points(offset), (threshold(lower), threshold(upper))

    def describe(self, node: Node) -> tuple[Time, list[Move], Set]:
        place, offsets = self._place(node.cells), dict(node.ties.offsets)
        invariant = self._window(place.invariants, offsets, {}, _ANY)
        time = self._time(place, offsets, invariant)
        ranked: list[tuple[int, Move]] = []
        fails, latest = self.nothing, 0 if node.ties.is_punctual else invariant.high
        for listed, guards, refusals, values, after in place.actions:
            window = self._window(guards, offsets, {}, _ANY)
            if window.low > min(window.high, latest):
                continue
            at = window.low if window.low == min(window.high, latest) and window.low % 2 == 0 else None
            window = self._window(after, offsets, values, window)
            strict = self._strictness(window, at is not None) if window.low <= window.high else 0
            self.has_met_strict |= strict > 1
            allowed = self._set_of(window)
            for refusal in refusals:
                allowed -= self._set_of(self._window(refusal, offsets, {}, _ANY))
            if listed.priority == UNRANKED:
                fails |= allowed
            elif allowed:
                ranked.append((listed.priority, move := _TiedMove(node, allowed, listed, values, at)))
                move.is_strict = strict > 0
        return time, self.unblocked(ranked), fails

    def _strictness(self, window: _Window, is_punctual: bool) -> int:
        """How many strict bounds it has. One on a stopwatch that slips counts twice, as no rounding keeps it."""
        ends = 0 if is_punctual else window.low % 2 + window.high % 2
        slipping = self._stopwatches if self._slips else frozenset()
        return ends + sum(
            1 + (left in slipping or right in slipping) for left, right, bound in window.free if bound % 2
        )

    def _time(self, place: _Place, offsets: Mapping[int, int], invariant: _Window) -> Time:
        limits, lower, upper = [], NONE, NONE
        for clock, pair in place.limits.items():
            if (offset := offsets.get(self._numbers[clock])) is None:
                limits.append((clock, pair))
            else:
                lower, upper = max(lower, pair[0] - offset // 2), max(upper, pair[1] - offset // 2)
        key = (invariant, place.is_stopped, place.stopped, (*limits, (self._bounds.clocks[-1], (lower, upper))))
        if key not in self._times:
            self._times[key] = time = self.valuations.time(self._constraints(invariant), *key[1:])
            self._has_many_free |= not place.is_still and len({*time.running} - {self.reference + 1}) > 1
            self.has_met_strict |= self._strictness(invariant, False) > 0
        return self._times[key]


_ANY = _Window(0, _NO_BOUND, ())
