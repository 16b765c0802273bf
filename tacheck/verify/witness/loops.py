"""Whether a loop that the interpreter has gone round once can be gone round for ever.

The locations and variables must come back, but for counters that nothing reads. Then each round makes the same
comparisons of clocks, and those are all that can tell two rounds apart: invariants, guards, what a broadcast or a
priority depends on, and the query's predicate. A clock counts only until the round sets it. The loop repeats if either
of these holds:

- *The same delays do.* From one round to the next each clock changes by a known amount, and no comparison is carried
  towards its other outcome. This covers stopwatches.
- *It ends in the region where it began*, up to the constants that each clock is compared with. States of one region can
  take the same actions into the same regions, though perhaps with other delays (Alur and Dill, "A theory of timed
  automata"). If some time passes in each round, and each clock is set in it or beyond its constants, then the delays
  can be stretched so that time diverges.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from math import gcd
from typing import NamedTuple

from tacheck.model import code as c
from tacheck.model.interpreter.semantics import Moment
from tacheck.model.interpreter.window import Time
from tacheck.verify.analysis.scratch import slots_read


class _Comparison(NamedTuple):
    """`left - right <= value`, or `<` if strict. None is no clock, and counts as 0."""

    left: int | None
    right: int | None
    value: int
    strict: bool

    def with_set(self, values: Mapping[int, int]) -> _Comparison:
        """What it asks of the other clocks, at a time when these have these values."""
        left, right, value, strict = self
        if left is not None and left in values:
            value, left = value - values[left], None
        if right is not None and right in values:
            value, right = value + values[right], None
        return _Comparison(left, right, value, strict)

    def difference(self, clocks: Sequence[Time]) -> Time:
        return (0 if self.left is None else clocks[self.left]) - (0 if self.right is None else clocks[self.right])

    def holds(self, clocks: Sequence[Time]) -> bool:
        return self.difference(clocks) < self.value if self.strict else self.difference(clocks) <= self.value


class Round:
    """Is shown the steps of a loop from `start` on. `stay` is the predicate that must hold all along it."""

    def __init__(self, start: Moment, stay: c.Expr | None):
        self._start, self._stay = start, stay
        self._set: dict[int, int] = {}  # the clocks set so far, and to what
        self._ever_set: set[tuple[int, int]] = set()
        self._stopped: set[int] = set()
        self._all: set[_Comparison] = set()
        self._outcomes: set[tuple[_Comparison, bool]] = set()  # in terms of the clocks that were not yet set

    def note(self, moment: Moment, delay: Time, clocks_set: Mapping[int, int]) -> None:
        """After the moment has been asked for the step, with its `compared` list in place."""
        if self._stay:
            moment.telling_delays(self._stay, delay)
        compared, moment.compared = moment.compared or [], None
        for bounds, just_set in compared:
            for bound in bounds:
                self._all.add(comparison := _Comparison(*bound[:4]))
                window, comparison = moment.window([bound], just_set), comparison.with_set(self._set | dict(just_set))
                self._outcomes |= {(comparison, window.admits(0)), (comparison, window.admits(delay))}
        self._stopped.update(clock for clock, rate in moment.rates.items() if not rate)
        self._set.update(clocks_set)
        self._ever_set.update(clocks_set.items())

    def can_repeat(self, end: Moment, *, divergent: bool) -> bool:
        (cells, before), (end_cells, after) = self._start.state, end.state
        changed = {slot for slot, value in enumerate(cells) if value != end_cells[slot]}
        if changed and changed - (end.network.counters - slots_read(end.network, self._stay)):
            return False
        return self._same_delays_repeat(before, after) or self._returns_to_its_region(before, after, divergent)

    def _same_delays_repeat(self, before: Sequence[Time], after: Sequence[Time]) -> bool:
        first = [b - a for a, b in zip(before, after, strict=True)]
        later = [0 if clock in self._set else change for clock, change in enumerate(first)]
        return all(
            comparison.difference(changes) <= 0 if held else comparison.difference(changes) >= 0
            for comparison, held in self._outcomes
            for changes in (first, later)
        )

    def _returns_to_its_region(self, before: Sequence[Time], after: Sequence[Time], divergent: bool) -> bool:
        compared = {clock for comparison in self._all for clock in comparison[:2]}
        if compared & self._stopped:
            return False
        # A difference that the next round compares becomes a bound on one clock when this round sets the other.
        ahead = {each for comparison, _ in self._outcomes for each in (comparison, comparison.with_set(self._set))}
        differences = [comparison for comparison in ahead if None not in comparison[:2]]
        tops: dict[int, int] = {}
        for left, right, value, _ in ahead.difference(differences):
            if (clock := right if left is None else left) is not None:
                tops[clock] = max(tops.get(clock, -1), -value if left is None else value)
        starts = (value for clock, value in self._ever_set if clock in compared)
        unit = gcd(*(comparison.value for comparison in self._all), *starts) or 1

        def region(clocks: Sequence[Time]) -> Hashable:
            parts = {clock: divmod(clocks[clock], unit) for clock, top in tops.items() if clocks[clock] <= top}
            fractions = sorted({0, *(fraction for _, fraction in parts.values())})
            ranks = [(clock, whole, fractions.index(fraction)) for clock, (whole, fraction) in parts.items()]
            return tuple(ranks), tuple(comparison.holds(clocks) for comparison in differences)

        can_diverge = all(clock in self._set or after[clock] > top for clock, top in tops.items())
        return region(before) == region(after) and (can_diverge or not divergent)
