"""A run that the interpreter has taken, with exact delays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tacheck.base.errors import RunError
from tacheck.model.interpreter.semantics import State, Transition
from tacheck.model.interpreter.window import Time, tidy
from tacheck.model.runs.cursor import Fired
from tacheck.model.runs.history import Snapshot, state_of
from tacheck.model.runs.path import Outcome


class Taken(NamedTuple):
    delay: Time
    transition: Transition | Fired | None
    state: Snapshot


class Run(NamedTuple):
    """`onset` is the number of steps before a liveness query's predicate starts to hold for good."""

    initial: State
    steps: Sequence[Taken]
    ending: Outcome = Outcome.FOUND
    loop: int | None = None
    onset: int = 0
    error: RunError | None = None

    @property
    def final(self) -> State:
        return state_of(self.steps[-1].state) if self.steps else self.initial

    @property
    def duration(self) -> Time:
        return tidy(sum(step.delay for step in self.steps))

    @property
    def is_whole(self) -> bool:
        return all(step.delay.denominator == 1 for step in self.steps)
