"""Chooses the delays of a way through sets of values."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from tacheck.model.interpreter.window import tidy
from tacheck.model.runs.path import Hop
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.engines.sets.kernel.operations import DELAY
from tacheck.verify.engines.sets.reach import Leg
from tacheck.verify.engines.sets.valuations import Valuations


def hops(valuations: Valuations, legs: list[Leg], unit: int, *, ends_anywhere: bool = False) -> Iterator[Hop]:
    """From the initial state. Each event is at the earliest of the times with the smallest denominator."""
    now, clocks = 0, valuations.starts()
    for leg in legs:
        node, anywhere = leg.node, ends_anywhere and leg is legs[-1]
        point = valuations.point(clocks, leg.time)
        delays = valuations.delayed(point, leg.time, node.bounded_by, anywhere=anywhere) & leg.values
        delay = _simplest(valuations, delays, now)
        now += delay
        clocks.update({slot: clocks[slot] + delay for slot in leg.time.running})
        if move := leg.move:
            clocks.update(
                {x + 1: valuations.points(value) for x, value in zip(move.values[::2], move.values[1::2], strict=True)}
            )
        yield Hop(tidy(Fraction(delay * unit, 1 << valuations.shift)), move.action if move else ())


def _simplest(valuations: Valuations, delays: Set, now: int) -> int:
    choices = (delays & valuations.diagrams.ending_in(DELAY, -now, bits) for bits in range(valuations.shift, -1, -1))
    return next(filter(None, choices)).extreme(DELAY)
