"""What a search looks for."""

from __future__ import annotations

from enum import Enum, auto
from functools import cached_property

from tacheck.base.record import Record
from tacheck.model import code as c
from tacheck.model.types import Other


class Aim(Enum):
    """What to minimise or maximise over the target states."""

    STEPS = auto()
    TIME = auto()  # the least time since the start
    LATEST = auto()  # ... and the greatest
    LEAST = auto()
    GREATEST = auto()
    VALUES = auto()  # not the best, but all


class Question(Record):
    """As in Query: a `target` state, or a maximal run along which `stay` holds. The last three aims are of `item`.

    Without an aim, an `item` is a condition without clocks, of which the search only notes whether it ever holds.
    """

    target: c.Expr | None
    stay: c.Expr | None = None
    aim: Aim | None = None
    item: c.Expr | None = None
    divergent: bool = False  # time must grow without bound on the maximal run
    time_lock: bool = False  # it seeks a state from which time cannot grow, nor `target` turn false; that has no clock
    notes_edges: bool = False  # its evidence lists the edges that were taken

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
    def seeks_dead_ends(self) -> bool:
        """A state that is stuck would answer it."""
        return self.asks_deadlock or self.time_lock or (self.stay is not None and not self.divergent)

    @property
    def is_monotone(self) -> bool:
        """Whatever answers it in one state also does in a state that can do more."""
        return not self.asks_deadlock and not self.time_lock and self.stay is None
