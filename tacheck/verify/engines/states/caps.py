"""The kernel's caps on clock values, for a state that comes from elsewhere."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import NamedTuple

from tacheck.model.interpreter.window import Time
from tacheck.verify.engines.states.base import Base
from tacheck.verify.engines.states.compiled import kernel
from tacheck.verify.engines.states.kernel import paths


class Capped(NamedTuple):
    """For each clock its value, and the value that stands for all later ones too. Both are 0 for an inactive clock."""

    clocks: tuple[Time, ...]
    tops: tuple[int, ...]


class Caps(Base):
    """For a spec with whole delays."""

    def capped(self, cells: Sequence[int], clocks: Sequence[Time]) -> Capped:
        """As a search would store them."""
        frame, unit, followed = self._w.frame, self.bounds.unit, self.bounds.clocks
        frame.cells.first(len(cells), writable=True)[:] = array("i", cells)
        for number, clock in enumerate(followed):
            frame.clocks[number].value = 2 * int(clocks[clock] // unit)
        self._checked(kernel()[paths.cap](self._w))
        values, tops, numbers = [0] * len(clocks), [0] * len(clocks), iter(self._w.output)
        for clock, value, top in zip(followed, numbers, numbers, strict=True):
            values[clock], tops[clock] = (value // 2 * unit, (top // 2 + 1) * unit) if top >= 0 else (0, 0)
        return Capped(tuple(values), tuple(tops))

    def hold_in(self, cells: Sequence[int], clocks: Sequence[Time]) -> bool:
        """False if a bound that varies outgrows them in this state. They are then raised, and all so far is void."""
        self.capped(cells, clocks)
        self._checked(kernel()[paths.try_bounds](self._w))
        if (site := self._w.frame.exceeded_site) >= 0:
            self._learn(site, self._w.frame.exceeded_value)
        return site < 0
