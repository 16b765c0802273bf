"""Intervals of real delays."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

Time = int | Fraction


def tidy(time: Time) -> Time:
    return time.numerator if time.denominator == 1 else time


class End(NamedTuple):
    """A point, or just before (-1) or just after (+1) it. Ends compare in time order."""

    at: Time | float
    side: int = 0


class Window(NamedTuple):
    first: End = End(0)
    last: End = End(math.inf, -1)

    @property
    def is_empty(self) -> bool:
        return self.first > self.last

    @property
    def is_endless(self) -> bool:
        return self.last.at == math.inf

    def admits(self, delay: Time) -> bool:
        return self.first <= (delay, 0) <= self.last

    def meet(self, other: Window) -> Window:
        return self if other is ALWAYS else Window(max(self.first, other.first), min(self.last, other.last))

    def without(self, others: Iterable[Window]) -> Iterator[Window]:
        rest = self
        for other in sorted(other for other in others if not other.is_empty):
            if not (before := rest.meet(Window(last=End(other.first.at, other.first.side - 1)))).is_empty:
                yield before
            rest = rest.meet(Window(first=End(other.last.at, other.last.side + 1)))
        if not rest.is_empty:
            yield rest

    def earliest(self) -> Time:
        """The first delay; or if there is none because the window is open, an early one that is simple."""
        first = Fraction(self.first.at)
        if self.first.side:
            whole = math.floor(first) + 1
            first = Fraction(whole) if self.admits(whole) else _simplest_between(first, Fraction(self.last.at))
        return tidy(first)

    def __str__(self) -> str:
        (first, after), (last, before) = self
        if first == last:
            return str(first)
        if self.is_endless:
            return f"{'>' if after else '≥'} {first}"
        return f"{'(' if after else '['}{first}, {last}{')' if before else ']'}"


def _simplest_between(low: Fraction, high: Fraction) -> Fraction:
    """The fraction with the smallest denominator, by continued fractions."""
    whole = math.floor(low)
    if whole + 1 < high:
        return Fraction(whole + 1)
    if low == whole:
        return whole + Fraction(1, math.floor(1 / (high - whole)) + 1)
    return whole + 1 / _simplest_between(1 / (high - whole), 1 / (low - whole))


ALWAYS = Window()
NOW = Window(last=End(0))
NEVER = Window(last=End(-1))
