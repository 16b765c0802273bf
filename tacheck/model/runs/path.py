"""A path as an engine finds it, before the interpreter has replayed it."""

from enum import Enum, auto
from typing import NamedTuple

from tacheck.model.interpreter.window import Time
from tacheck.model.network import Action


class Outcome(Enum):
    PAUSED = auto()
    EXHAUSTED = auto()
    FOUND = auto()  # a target
    BEYOND = auto()  # a target at which the measured clock is above its cap
    CYCLE = auto()
    WAITS = auto()  # for ever
    STOPS = auto()  # neither time nor an action can go on
    TRAPPED = auto()  # actions go on, but time cannot grow without bound
    FAULT = auto()  # an invalid evaluation


class Hop(NamedTuple):
    """A delay, then an action or none. With regions the delay is not known yet; `intervals` say where it must lead.

    An interval is twice a clock's integer part, plus 1 if it has a fraction, in the path's unit.
    """

    delay: Time
    action: Action
    intervals: dict[int, int] | None = None


class Path(NamedTuple):
    """`loop` is the hop with which a cycle starts. Without a cycle the last hop is a delay."""

    hops: list[Hop]
    ending: Outcome
    unit: int
    loop: int | None = None
