"""A question, and one way of searching for its answer."""

from __future__ import annotations

from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from tacheck.network import code as c
from tacheck.network.types import Other
from tacheck.record import Record


class Aim(Enum):
    """What to minimise or maximise over the target states."""

    STEPS = auto()
    TIME = auto()  # the least time since the start
    LATEST = auto()  # ... and the greatest
    LEAST = auto()
    GREATEST = auto()


class Question(Record):
    """As in Query: a `target` state, or a maximal run along which `stay` holds. LEAST and GREATEST are of `item`."""

    target: c.Expr | None
    stay: c.Expr | None = None
    aim: Aim | None = None
    item: c.Expr | None = None

    @cached_property
    def asks_deadlock(self) -> bool:
        return any(isinstance(node, c.Deadlock) for node in c.walk(self.target))

    @property
    def maximises(self) -> bool:
        return self.aim in (Aim.GREATEST, Aim.LATEST)

    @property
    def measures_time(self) -> bool:
        return self.aim in (Aim.TIME, Aim.LATEST) or (self.item is not None and self.item.type is Other.CLOCK)

    @property
    def measures_a_clock(self) -> bool:
        """Other than for a fastest run. The delays of a path then matter beyond making it a run."""
        return self.measures_time and self.aim is not Aim.TIME

    @property
    def seeks_dead_ends(self) -> bool:
        """Then being able to do less is not harmless, and dominance alone proves nothing."""
        return self.asks_deadlock or self.stay is not None


class Clocks(Enum):
    INTEGER = auto()  # whole delays: every run found is real
    CLOSURE = auto()  # whole delays, with < and > read as <= and >=: no real run is missed
    REGIONS = auto()  # integer parts and the order of the fractions: exact


class Plan(NamedTuple):
    question: Question
    clocks: Clocks = Clocks.INTEGER
    dominance: bool = True  # drop a state if a stored one can do all that it can
    scaled: bool = False  # count time in units of the constants' gcd
    skipping: bool = True  # fire only at the earliest delay where waiting afterwards comes to the same
    forgets: bool = False  # leave out the variables that carry nothing from one step to the next
    commutes: bool = False  # where no clock is followed, take independent edges in one order only
    ends_only: bool = False  # fire at the two ends of each window and not between, which only loses runs
    ignored: frozenset[c.Constraint] = frozenset()  # taken to be true, which only adds runs
    horizon: int = 0  # up to where a measured clock is followed exactly

    @property
    def is_relaxed(self) -> bool:
        return self.clocks is Clocks.CLOSURE or bool(self.ignored)
