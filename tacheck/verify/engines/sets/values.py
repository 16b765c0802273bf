"""The values that the measured clock has in the target, once everything has been reached."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tacheck.verify.engines.protocol import Interval, Repeat
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.engines.sets.graph import Node
from tacheck.verify.engines.sets.valuations import Valuations


class ClockValues:
    def __init__(self, valuations: Valuations, reached: Mapping[Node, Set], slot: int):
        self._valuations, self._diagrams, self._slot = valuations, valuations.diagrams, slot
        self._top = valuations.cap << valuations.shift
        # In the other nodes the clock is set before the next target.
        self._reached = {n: own for n, own in reached.items() if n.time.limits.get(slot, (-1, -1))[0] >= self._top}
        self._values = self._endless = self._diagrams.nothing
        for node, values in self._reached.items():
            if found := values & node.target.holds:
                self._values |= self._alone(node, found)
                if slot in node.time.running:
                    self._endless |= self._alone(node, found & valuations.endless(node.time, node.target.holds))

    def _alone(self, node: Node, values: Set) -> Set:
        for slot in sorted(node.time.active - {self._slot}):
            values = values.forget(slot)
        return values

    def _halves(self, point: int) -> int:
        whole, fraction = divmod(point, 1 << self._valuations.shift)
        return 2 * whole + bool(fraction)

    @property
    def go_beyond(self) -> bool:
        return bool(self._values & self._diagrams.above(self._slot, self._top))

    def intervals(self) -> Iterator[Interval]:
        above, slot, shift = self._diagrams.above, self._slot, self._valuations.shift
        if endless := self._endless - above(slot, self._top):
            yield Interval(self._halves(endless.extreme(slot)), None)
        known = left = self._values - above(slot, self._top)
        while left:
            low = left.extreme(slot)
            high = self._halves((above(slot, low) - known).extreme(slot) - 1)
            yield Interval(self._halves(low), high)
            left &= above(slot, (-(-high // 2) << shift) - high % 2)

    def repeat(self, start: int) -> Repeat | None:
        diagrams, slot, shift = self._diagrams, self._slot, self._valuations.shift

        def at(value: int) -> dict[Node, Set]:
            return {node: own.forget(slot, diagrams.equal(slot, value)) for node, own in self._reached.items()}

        first = at(start << shift)
        between = diagrams.above(slot, start << shift) - diagrams.above(slot, self._top)
        later = diagrams.ending_in(slot, 0, shift) & between
        for node, values in first.items():
            later -= self._alone(node, values - self._reached[node])
        if not later:
            return None
        return Repeat((later.extreme(slot) >> shift) - start, at(later.extreme(slot)) == first)
