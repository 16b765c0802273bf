"""A trace as UPPAAL's symbolic formats have it: states in which time passes, with an action between each two.

Those formats hold only whole bounds. Each stay is given the tightest ones around the clock values that the run really
passes through, so x = 3/2 becomes 1 < x < 2, and the order of the clocks' fractions is kept.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.interpreter.window import Time
from tacheck.model.runs.named import Move, Trace
from tacheck.model.runs.run import state_of


class Bound(NamedTuple):
    """Clock `left` less clock `right` is at most `value`, or below it. They are numbered as in `Listing.clocks`."""

    left: int
    right: int
    value: int
    strict: bool


class Stay(NamedTuple):
    """`first` and `last` are the clocks on arrival and on leaving by `moves`. The last stay has no moves."""

    cells: Sequence[int]
    first: Sequence[Time]
    last: Sequence[Time]
    moves: Sequence[Move]
    is_endless: bool = False

    @property
    def delay(self) -> Time:
        return self.last[1] - self.first[1]

    def bounds(self, pairs: Sequence[tuple[int, int]] | None = None) -> Iterator[Bound]:
        """For these pairs, or else for few from which the others follow. A pair without a bound is left out."""
        for left, right in self._telling_pairs() if pairs is None else pairs:
            before, after = (clocks[left] - clocks[right] for clocks in (self.first, self.last))
            if not (self.is_endless and after > before):
                most = max(before, after)
                yield Bound(left, right, ceil(most), ceil(most) != most)

    def _telling_pairs(self) -> list[tuple[int, int]]:
        clocks = range(1, len(self.first))
        pairs = [(0, clock) for clock in clocks]
        for runs in (True, False):  # stopped clocks keep their distances among themselves
            alike = (clock for clock in clocks if (self.last[clock] != self.first[clock]) == runs)
            ring = sorted(alike, key=lambda clock: self.first[clock] % 1)
            pairs += pairwise(ring + ring[:1] * (len(ring) > 2))
        return sorted({pair for left, right in pairs for pair in ((left, right), (right, left))})


def stays_of(trace: Trace) -> list[Stay]:
    semantics = Semantics(trace.initial._network)
    stays, state = list[Stay](), state_of(trace.initial._state)
    now: Time = 0

    def stay(delay: Time, moves: Sequence[Move] = ()) -> Stay:
        later = semantics.at(state).after(delay).clocks if delay else state.clocks
        return Stay(state.cells, (0, now, *state.clocks), (0, now + delay, *later), moves)

    closing: Time = 0
    for step in trace.steps:
        closing += step.delay
        if step.moves:
            stays.append(stay(closing, step.moves))
            state, now, closing = state_of(step.state._state), step.time, 0
    if trace._waits_for_ever:
        return [*stays, stay(closing or 1)._replace(is_endless=True)]
    return [*stays, stay(closing)]
