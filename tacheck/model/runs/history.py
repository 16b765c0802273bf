"""The states of a long run of a wide network, in space that grows with what its steps change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

from tacheck.model.interpreter.semantics import State
from tacheck.model.interpreter.window import Time

T = TypeVar("T")

_LEAST_STRETCH = 32  # changes: a narrow state is not worth copying at every step


class Line(NamedTuple):
    """A clock's value as a function of the time since the run began."""

    offset: Time
    rate: int

    def at(self, now: Time) -> Time:
        return self.offset + now if self.rate else self.offset


class Snapshot(Protocol):
    """A State, or what can work one out. Reading either part may cost as much as the network is wide."""

    @property
    def cells(self) -> tuple[int, ...]: ...

    @property
    def clocks(self) -> tuple[Time, ...]: ...


def state_of(snapshot: Snapshot) -> State:
    return State(snapshot.cells, snapshot.clocks)


class _Stretch(NamedTuple):
    """A whole state, and what each step after it changed."""

    cells: tuple[int, ...]
    lines: tuple[Line, ...]
    changed_cells: list[Mapping[int, int]]
    changed_lines: list[Mapping[int, Line]]


def _changed(start: Sequence[T], changes: Sequence[Mapping[int, T]]) -> list[T]:
    values = list(start)
    for change in changes:
        for at, value in change.items():
            values[at] = value
    return values


class _Recorded:
    def __init__(self, stretch: _Stretch, now: Time):
        self._stretch, self._steps, self._now = stretch, len(stretch.changed_cells), now

    @cached_property
    def cells(self) -> tuple[int, ...]:
        return tuple(_changed(self._stretch.cells, self._stretch.changed_cells[: self._steps]))

    @cached_property
    def clocks(self) -> tuple[Time, ...]:
        lines = _changed(self._stretch.lines, self._stretch.changed_lines[: self._steps])
        return tuple(line.at(self._now) for line in lines)


class History:
    """Of two lists that its owner changes. It copies them whole once as much has changed as they hold."""

    def __init__(self, cells: Sequence[int], lines: Sequence[Line]):
        self._cells, self._lines = cells, lines
        self._begin_stretch()

    def _begin_stretch(self) -> None:
        self._stretch = _Stretch(tuple(self._cells), tuple(self._lines), [], [])
        self._room = len(self._cells) + len(self._lines)

    def record(self, now: Time, cells: Mapping[int, int], lines: Mapping[int, Line]) -> Snapshot:
        """After a step that made these changes."""
        self._stretch.changed_cells.append(cells)
        self._stretch.changed_lines.append(lines)
        snapshot = _Recorded(self._stretch, now)
        self._room -= 1 + len(cells) + len(lines)
        if self._room < -_LEAST_STRETCH:
            self._begin_stretch()
        return snapshot
