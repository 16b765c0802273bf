"""Sets of clock values: what a constraint, a delay and an assignment do to them.

Each clock has a slot, and counts points of the grid. Values too large for it count as the largest, which is above every
bound. Two clocks that are compared have a slot for their difference too, which no delay changes: so they can be capped.

Unless the question is monotone, actions happen at even points only, and an odd one stands for all the real values
between its neighbours. Deadlock, and whether a predicate holds throughout a delay, are then judged as in dense time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, reduce
from itertools import starmap
from operator import and_
from typing import NamedTuple

from tacheck.native.budget import Budget, LimitReached
from tacheck.native.jit.memory import Arena
from tacheck.verify.analysis.bounds import ENDLESS, ClockBounds
from tacheck.verify.engines.sets.diagrams import Diagrams, Set
from tacheck.verify.engines.sets.kernel.operations import DELAY
from tacheck.verify.query.question import is_monotone
from tacheck.verify.query.spec import Clocks, Spec

_MOST_BITS = 59

Constraint = tuple[int, int, int]  # as the kernel writes it: two of its clocks, and twice the bound, less 1 if strict


class Time(NamedTuple):
    """How time passes in a state. `ceilings` are those of the invariant, and `limits` the bounds of active clocks."""

    invariant: Set
    is_stopped: bool
    running: tuple[int, ...]
    ceilings: Mapping[int, int]
    limits: Mapping[int, tuple[int, int]]
    active: frozenset[int]  # with the slots of differences

    @property
    def is_bounded(self) -> bool:
        return self.is_stopped or not self.ceilings.keys().isdisjoint(self.running)


class Valuations:
    """A time unit has some `parts`, as tenths for times with one decimal, and each part has `1 << shift` points."""

    def __init__(
        self, arena: Arena, budget: Budget, spec: Spec, bounds: ClockBounds, pause: Callable[[], None], parts: int = 1
    ):
        self._bounds = bounds
        self._is_whole, self.has_halves = spec.clocks is not Clocks.GRID, not is_monotone(spec.question)
        self.shift = spec.fineness + self.has_halves
        self.per_unit = parts << self.shift
        self.slots = {clock: number + 1 for number, clock in enumerate(bounds.clocks)}
        self._zero = len(bounds.clocks)
        pairs = sorted((self.slots[x], self.slots[y]) for x, y in bounds.compared)
        self.differences = {pair: self._zero + 1 + number for number, pair in enumerate(pairs)}
        self.cap = -(-spec.cap // bounds.unit)
        largest = max(self.cap, bounds.gap, -(-bounds.largest // bounds.unit)) + 2
        bits = (largest * self.per_unit).bit_length() + bool(pairs)
        if bits > _MOST_BITS:
            raise LimitReached(f"a clock needs more than {_MOST_BITS} bits on the grid")
        self.diagrams = Diagrams(arena, budget, self._zero + len(pairs), bits, pause)
        self._no_difference = 1 << bits - 1
        self.constraint, self._allowed = cache(self._constraint), cache(self._delays_within)

    def threshold(self, bound: int) -> int:
        """The last point that a clock bound tells from those after it."""
        bound = self.cap if bound == ENDLESS else bound
        return (bound + 1) * self.per_unit - 1 if self._is_whole else bound * self.per_unit

    def points(self, doubled: int) -> int:
        """Of a constant as the kernel writes it."""
        return (doubled + 1 >> 1) * self.per_unit - (doubled & 1)

    def starts(self) -> dict[int, int]:
        """Each clock's value in the initial state, by slot."""
        return {slot: self._bounds.starts.get(clock, 0) * self.per_unit for clock, slot in self.slots.items()}

    # Constraints

    def _constraint(self, left: int, right: int, bound: int) -> Set:
        signs = {clock + 1: sign for clock, sign in ((left, 1), (right, -1)) if clock != self._zero and left != right}
        if len(signs) < 2:
            return self.diagrams.at_most(signs, self.points(bound))
        first, second = sorted(signs)
        slot, sign = self.differences[first, second], signs[first]
        return self.diagrams.at_most({slot: sign}, self.points(bound) + sign * self._no_difference)

    def all_of(self, constraints: Iterable[Constraint], values: Mapping[int, int] = {}) -> Set:
        """Where they hold once the kernel's clocks in `values` are set."""
        result = self.diagrams.everything
        for left, right, bound in constraints:
            bound += values.get(right, 0) - values.get(left, 0)
            result &= self.constraint(*(self._zero if clock in values else clock for clock in (left, right)), bound)
        return result

    def time(
        self,
        constraints: Sequence[Constraint],
        is_stopped: bool,
        stopped: Iterable[int],
        limits: Iterable[tuple[int, tuple[int, int]]],
    ) -> Time:
        bounds = {self.slots[x]: (self.threshold(lower), self.threshold(upper)) for x, (lower, upper) in limits}
        bounds = {slot: pair for slot, pair in sorted(bounds.items()) if max(pair) >= 0}
        ceilings: dict[int, int] = {}
        for left, right, bound in constraints:
            if right == self._zero and left + 1 in bounds:
                ceilings[left + 1] = min(ceilings.get(left + 1, ENDLESS << 15), self.points(bound))
        # The clock that stops time soonest goes first: it leaves the fewest delays for the others.
        running = sorted(bounds.keys() - {clock + 1 for clock in stopped}, key=lambda x: ceilings.get(x, ENDLESS << 15))
        active = {*bounds, *(slot for pair, slot in self.differences.items() if bounds.keys() >= {*pair})}
        return Time(self.all_of(constraints), is_stopped, tuple(running), ceilings, bounds, frozenset(active))

    def point(self, values: Mapping[int, int], time: Time) -> Set:
        """The set with just these values of the active clocks, by slot."""
        numbers = {slot: self._no_difference + values[x] - values[y] for (x, y), slot in self.differences.items()}
        result = self.diagrams.everything
        for slot in time.active:
            result &= self.diagrams.equal(slot, numbers[slot] if slot in numbers else values[slot])
        return result

    # Delays

    def delayed(self, values: Set, time: Time, stay: Set | None = None, *, anywhere: bool = False) -> Set:
        """The values after each delay during which `stay` holds, with that delay in its slot."""
        diagrams = self.diagrams
        values &= self._delays(time, stay, anywhere)
        for slot in () if time.is_stopped else time.running:
            moved = values.shift(slot, forward=True)
            if slot in time.ceilings:
                values = moved & diagrams.at_most({slot: 1}, time.ceilings[slot])
            else:
                top = max(time.limits[slot])
                beyond = values.forget(slot, diagrams.at_most({slot: -1, DELAY: -1}, -top - 1))
                values = moved | (beyond & diagrams.above(slot, top))
        return values & time.invariant

    def later(self, values: Set, time: Time, stay: Set | None = None) -> Set:
        if time.is_stopped:
            return values if stay is None else values & stay
        return self.delayed(values, time, stay).forget(DELAY)

    def one_point_later(self, values: Set, time: Time) -> Set:
        return self.delayed(values & self.diagrams.equal(DELAY, 1), time).forget(DELAY)

    def earlier(self, values: Set, time: Time, stay: Set | None = None, *, anywhere: bool = False) -> Set:
        """Those from which a delay leads to the values; one that may end at an odd point if `anywhere` will do."""
        values &= time.invariant
        if time.is_stopped:
            return values if stay is None else values & stay
        before = self.undelayed(values, time.running)
        return before.forget(DELAY, self._delays(time, stay, anywhere)) & time.invariant

    def ends(self, time: Time) -> list[Set]:
        """Where the longest delay can end: at once, with some clock at its ceiling, or past all constants."""
        diagrams = self.diagrams
        if time.is_stopped:
            return [diagrams.everything]
        if time.ceilings:
            return list(starmap(diagrams.equal, time.ceilings.items()))
        return [reduce(and_, (diagrams.equal(slot, diagrams.largest) for slot in time.running), diagrams.everything)]

    def endless(self, time: Time, stay: Set) -> Set:
        """The values from which time can pass for ever while `stay` holds."""
        if time.is_bounded:
            return self.diagrams.nothing
        return ~self.undelayed(~(stay & time.invariant), time.running).forget(DELAY)

    def undelayed(self, values: Set, running: Iterable[int]) -> Set:
        """Those from which a delay leads to the values, with that delay in its slot."""
        diagrams = self.diagrams
        for slot in running:
            at_end = values.forget(slot, diagrams.equal(slot, diagrams.largest))
            values = values.shift(slot, forward=False)
            if at_end:
                values |= at_end & diagrams.at_most({slot: -1, DELAY: -1}, -diagrams.largest - 1)
        return values

    def _delays(self, time: Time, stay: Set | None, anywhere: bool) -> Set:
        if time.is_stopped:
            return self.diagrams.equal(DELAY, 0) & (self.diagrams.everything if stay is None else stay)
        return self._allowed(stay, time.running, self.has_halves and not anywhere)

    def _delays_within(self, stay: Set | None, running: tuple[int, ...], only_even: bool) -> Set:
        allowed = self.diagrams.ending_in(DELAY, 0, only_even)
        return allowed if stay is None else allowed - self.undelayed(~stay, running).spread(DELAY, upward=True)

    # Assignments

    def assignments(self, values: Mapping[int, int], active: frozenset[int]) -> dict[int, Set]:
        """For each active slot that setting these clocks of the kernel changes: what it holds afterwards."""
        diagrams, points = self.diagrams, {clock + 1: self.points(value) for clock, value in values.items()}
        result = {slot: diagrams.equal(slot, value) for slot, value in points.items() if slot in active}
        for (x, y), slot in self.differences.items():
            if slot in active and (x in points or y in points):
                total = self._no_difference + points.get(x, 0) - points.get(y, 0)
                signs = {slot: 1} | {clock: sign for clock, sign in ((x, -1), (y, 1)) if clock not in points}
                at_most = diagrams.at_most(signs, total) | diagrams.equal(slot, 0)
                at_least = ~diagrams.at_most(signs, total - 1) | diagrams.equal(slot, diagrams.largest)
                result[slot] = at_most & at_least
        return result

    def slipped(self, values: Set, slot: int, time: Time) -> Set:
        """With a point more or less in the slot too."""
        by_one = values & self.diagrams.equal(DELAY, 1)
        return (
            values
            | (by_one.shift(slot, forward=True) | by_one.shift(slot, forward=False)).forget(DELAY) & time.invariant
        )

    # Abstraction

    def widened(self, values: Set, time: Time) -> Set:
        """With all that they dominate. If both bounds of each clock are equal, that is all that behave alike."""
        diagrams = self.diagrams
        for slot, (lower, upper) in time.limits.items():
            ceiling = time.ceilings.get(slot, diagrams.largest)
            if lower == upper < ceiling:
                values = self._merged(values, slot, diagrams.above(slot, lower))
                continue
            if lower + 1 < ceiling:
                values |= (values & diagrams.above(slot, lower)).spread(slot, upward=True)
            if upper + 1 < ceiling:
                values |= values.spread(slot, upward=False) & diagrams.above(slot, upper)
        widest = self._bounds.widest * self.per_unit
        for slot in time.active.difference(time.limits):
            values = self._merged(values, slot, diagrams.above(slot, self._no_difference + widest))
            values = self._merged(values, slot, diagrams.at_most({slot: 1}, self._no_difference - widest - 1))
        return values & time.invariant

    def _merged(self, values: Set, slot: int, alike: Set) -> Set:
        return values | (values.forget(slot, alike) & alike)
