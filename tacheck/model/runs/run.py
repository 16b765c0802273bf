"""A run that the interpreter has taken, with exact delays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from tacheck.base.errors import RunError
from tacheck.model.interpreter.semantics import Moment, State, Transition, replaced
from tacheck.model.interpreter.window import Time, tidy
from tacheck.model.network import Action
from tacheck.model.runs.path import Outcome


class Fired(NamedTuple):
    """What a run keeps of a Transition."""

    action: Action
    channel: int | None
    clocks_set: Mapping[int, int]


class Changed:
    """A state, kept as what has changed since an earlier one, so that a long run of a wide network fits in memory."""

    def __init__(self, before: Changed | Moment, after: Moment, slots: Iterable[int], clocks: Iterable[int]):
        self._before = before if isinstance(before, Changed) else State(before.cells, before.offsets)
        self._cells = {slot: after.cells[slot] for slot in slots}
        self._offsets = {clock: after.offsets[clock] for clock in clocks}
        self._now = after.now

    @cached_property
    def _state(self) -> State:
        cells, offsets, at = self._cells, self._offsets, self._before
        while isinstance(at, Changed):
            cells, offsets, at = at._cells | cells, at._offsets | offsets, at._before
        return State(replaced(at.cells, cells), tuple([offset + self._now for offset in replaced(at.clocks, offsets)]))

    @property
    def cells(self) -> tuple[int, ...]:
        return self._state.cells

    @property
    def clocks(self) -> tuple[Time, ...]:
        return self._state.clocks


Snapshot = State | Changed


def state_of(snapshot: Snapshot) -> State:
    return State(snapshot.cells, snapshot.clocks)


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
