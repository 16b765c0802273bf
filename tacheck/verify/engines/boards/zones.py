"""Between sets of clock values on a grid, real values, and the constraints that a person reads.

The sets are unions of regions. The grid has two points for each clock, so each region has a point whose fractions are
all even, and a delay from that point meets the grid in every region on its way.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, combinations
from math import floor, inf
from typing import NamedTuple

from tacheck.model.interpreter.window import Time
from tacheck.verify.analysis.bounds import ClockBounds
from tacheck.verify.engines.sets.diagrams import Diagrams, Set

Tops = Mapping[int, int]  # for each clock that matters, the largest constant that it can still meet
Point = Mapping[int, int]  # on the grid, by clock
Edge = tuple[Time | float, int]  # a delay, and -1 or 1 for just before or just after it

_ROUNDING = 1e-7  # of the clocks of a random run


class Limit(NamedTuple):
    """`left - right <= doubled / 2`, which is `<` the next whole number if it is odd. A missing clock is 0."""

    left: int | None
    right: int | None
    doubled: int


Zone = tuple[Limit, ...]


def fineness_for(bounds: ClockBounds) -> int:
    return (2 * len(bounds.clocks) + 1).bit_length()


class Zones:
    def __init__(self, diagrams: Diagrams, bounds: ClockBounds):
        self.diagrams, self._bounds, self.unit = diagrams, bounds, 1 << fineness_for(bounds)
        self.slots = {clock: number + 1 for number, clock in enumerate(bounds.clocks)}

    def tops(self, cells: Sequence[int]) -> Tops:
        return {clock: max(pair) for clock, pair in sorted(self._bounds.at(cells).items()) if max(pair) >= 0}

    def on_grid(self, doubled: int) -> int:
        return (doubled + 1 >> 1) * self.unit - (doubled & 1)

    def within(self, limits: Iterable[Limit], tops: Tops | None = None) -> Set:
        """A clock that is not among the `tops` counts as 0."""
        values = self.diagrams.everything
        for left, right, doubled in limits:
            signs = ((x, sign) for x, sign in ((left, 1), (right, -1)) if x is not None and (tops is None or x in tops))
            values &= self.diagrams.at_most({self.slots[x]: sign for x, sign in signs}, self.on_grid(doubled))
        return values

    def _limit(self, left: int | None, right: int | None, difference: int) -> Limit:
        whole, fraction = divmod(difference, self.unit)
        return Limit(left, right, 2 * whole + bool(fraction))

    def region(self, point: Point, tops: Tops) -> Zone:
        """Those on two clocks come first."""
        limits, exact, widest = [], {x for x, top in tops.items() if point[x] <= top * self.unit}, self._bounds.widest
        for x, y in combinations(tops, 2):
            for left, right in ((x, y), (y, x)) if (x, y) in self._bounds.compared or {x, y} <= exact else ():
                limit = self._limit(left, right, point[left] - point[right])
                if {x, y} <= exact or limit.doubled <= 2 * widest:
                    limits.append(limit if {x, y} <= exact else Limit(left, right, max(limit.doubled, -2 * widest - 1)))
        for x, top in tops.items():
            own = self._limit(x, None, point[x]), self._limit(None, x, -point[x])
            limits += own if x in exact else [Limit(None, x, -2 * top - 1)]
        return tuple(limits)

    # For a reader

    def cover(self, wanted: Set, unwanted: Set, tops: Tops) -> Iterator[Zone]:
        """A few zones with few constraints, which hold all that is wanted and nothing that is not."""
        while wanted:
            yield (zone := self.around(wanted, unwanted, tops))
            wanted -= self.within(zone)

    def around(self, wanted: Set, unwanted: Set, tops: Tops) -> Zone:
        """One that has some of what is wanted."""
        point, kept = {}, list[Limit]()
        for clock in tops:
            point[clock] = wanted.extreme(self.slots[clock])
            wanted &= self.diagrams.equal(self.slots[clock], point[clock])
        region = self.region(point, tops) if unwanted else ()
        rests = list(accumulate(reversed(region), lambda rest, limit: rest & self.within([limit]), initial=unwanted))
        for limit, rest in zip(region, reversed(rests[:-1]), strict=True):
            if near := rest & self.within(kept):
                low, high = limit.doubled, 2 * max(tops.values()) + 2 * self._bounds.widest + 1
                while low < high:
                    middle = (low + high + 1) >> 1
                    is_too_wide = near & self.within([limit._replace(doubled=middle)])
                    low, high = (low, middle - 1) if is_too_wide else (middle, high)
                kept.append(limit._replace(doubled=low))
        return tuple(kept)

    # Real values

    def line(self, clocks: Sequence[Time | float], tops: Tops) -> Line:
        return Line(self, clocks, tops)


class Line:
    """The values that some real ones pass as time goes on. Floats that are nearly whole, or equal, count as such."""

    def __init__(self, zones: Zones, clocks: Sequence[Time | float], tops: Tops):
        self._zones, unit = zones, zones.unit
        slack = _ROUNDING if any(isinstance(clocks[x], float) for x in tops) else 0
        wholes = {x: floor(clocks[x] + slack) for x in tops}
        self._fractions: list[Time | float] = [0]
        self.point: dict[int, int] = {}
        for fraction, x in sorted((clocks[x] - wholes[x], x) for x in tops):
            self._fractions += [fraction] * (fraction > self._fractions[-1] + slack)
            self.point[x] = wholes[x] * unit + 2 * len(self._fractions) - 2
        self._turns = {-value % unit: value % unit // 2 for value in self.point.values()}  # the rank that is whole
        self._end = max([0, *((top + 1) * unit - self.point[x] for x, top in tops.items())])
        self._numbers = [0, *(self.point.get(x, 0) for x in zones.slots)]

    def _real(self, delay: int) -> Time | float | None:
        """If a clock is whole after it."""
        if (rank := self._turns.get(delay % self._zones.unit)) is None:
            return None
        return (delay + 2 * rank) // self._zones.unit - self._fractions[rank]

    def _edge(self, delay: int, outward: int) -> Edge:
        """Of the region that is met after that delay, in one direction."""
        if (real := self._real(delay)) is not None:
            return real, 0
        for beyond in range(delay, delay + outward * self._zones.unit, outward):
            if beyond < 0:
                break
            if (real := self._real(beyond)) is not None:
                return real, -outward
        return 0, 0

    def stretches(self, values: Set) -> list[tuple[Edge, Edge, Edge]]:
        """Of each stretch of delays that end among the values: its two ends, and that of its first region."""
        found, first = [], 0
        while values and first <= self._end:
            is_in, last = self._zones.diagrams.stretch(values, self._numbers, first, self._end)
            if is_in:
                end = (inf, -1) if last == self._end else self._edge(last, 1)
                found.append((self._edge(first, -1), end, self._edge(first, 1)))
            first = last + 1
        return found
