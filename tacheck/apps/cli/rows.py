"""A sweep's table on the terminal, while it fills."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, islice

from tacheck.apps.cli.terminal import _is_terminal, complain, show, tell
from tacheck.render.sweeps.table import Table, closing_lines
from tacheck.render.text import Line, Piece, plain, plural
from tacheck.tools.sweeps.grid import Grid, Setting
from tacheck.tools.sweeps.outcome import Bug, Outcome, Point
from tacheck.tools.sweeps.runner import Listener, Place

_MOST_PASSING = 20
_MOST_MESSAGES = 10
_QUIET_SECONDS, _SECONDS_BETWEEN_DRAWS = 0.5, 0.1


class Rows(Listener):
    """Rows are printed in order, so the table is the same however the points were shared out.

    On a terminal, passing lines below them show the points that run, the rows that wait for those, and the progress.
    In a bisection, any row may yet get another before it, so all of them wait.
    """

    def __init__(self, grid: Grid, queries: Sequence[str], *, quietly: bool):
        self._table, self._is_quiet = Table(grid, queries), quietly
        self._total = None if grid.bisected else grid.total
        self._held: dict[Place, Point] = {}
        self._running: dict[Place, Setting] = {}
        self._first: Place | None = None
        self._told: set[str] = set()
        self._has_head, self._count, self._passing = False, 0, 0
        self._started = time.monotonic()
        self._next_draw = self._started + _QUIET_SECONDS

    def finished(self, place: Place, point: Point) -> None:
        self._count += 1
        self._running.pop(place, None)
        self._held[place] = point

    def waiting(self, running: dict[Place, Setting]) -> None:
        self._running = running
        if (first := min(running)) != self._first:
            self._first = first
            self._print(place for place in self._held if place < first and self._total)
        if _is_terminal(sys.stderr) and time.monotonic() >= self._next_draw:
            self._next_draw = time.monotonic() + _SECONDS_BETWEEN_DRAWS
            self._draw()

    def notice(self, text: str) -> None:
        self._erase()
        tell(text)

    def close(self) -> None:
        self._erase()
        if self._held:
            self._print(self._held)

    def conclude(self, outcome: Outcome) -> None:
        show(() if self._is_quiet else closing_lines(outcome))

    def _print(self, places: Iterable[Place]) -> None:
        points = [self._held.pop(place) for place in sorted(places)]
        if not self._is_quiet and (points or not self._has_head):
            self._erase()
            show([*(() if self._has_head else self._table.head()), *map(self._table.row, points)])
            self._has_head = True
        for point in points:
            self._complain(point)

    def _complain(self, point: Point) -> None:
        """Once for each place in the model, and not at each point."""
        errors = [point.error, *(result.error for result in point.results)]
        for message in filter(None, [*errors, *point._all_warnings]):
            place = f"{message.file}:{message.line}:{message.column}" if message.line else message.message
            if place not in self._told and len(self._told) < _MOST_MESSAGES:
                self._told.add(place)
                self._erase()
                if isinstance(message, Bug):
                    show(map(plain, message.traceback.splitlines()), sys.stderr)
                    tell("tacheck: this is a bug in tacheck, not in your model. Please report it, with the model.")
                elif not self._is_quiet:
                    complain(message)

    def _draw(self) -> None:
        columns, height = 80, 24
        with suppress(OSError):
            size = os.get_terminal_size(sys.stderr.fileno())
            columns, height = size.columns or columns, size.lines or height
        lines: list[Line] = []
        if not self._is_quiet:
            latest = islice(chain(self._running, reversed(self._held)), max(min(_MOST_PASSING, height - 3), 0))
            for place in sorted(set(latest)):
                if place not in self._running:
                    lines.append(self._table.row(self._held[place]))
                else:
                    lines.append([*self._table.setting(self._running[place]), Piece("...", "dim")])
        lines.append(plain(self._progress(), "dim"))
        self._erase()
        self._passing = len(lines)
        show((_cropped(line, columns - 1) for line in lines), sys.stderr)

    def _progress(self) -> str:
        seconds = time.monotonic() - self._started
        if self._total is None:
            return f"{plural(self._count, 'point')} in {seconds:,.0f} s"
        left = f", about {seconds * (self._total / self._count - 1):,.0f} s left" if self._count > 2 else ""
        return f"{self._count:,} of {plural(self._total, 'point')} in {seconds:,.0f} s{left}"

    def _erase(self) -> None:
        if self._passing:
            sys.stderr.write(f"\r\x1b[{self._passing}A\x1b[J")
            sys.stderr.flush()
            self._passing = 0


def _cropped(line: Line, columns: int) -> Line:
    """A line that wrapped could not be erased."""
    from rich.cells import cell_len, set_cell_size  # slow to import, so only for a terminal

    pieces = []
    for text, style in line:
        width = min(cell_len(text), columns)
        pieces.append(Piece(set_cell_size(text, width), style))
        columns -= width
    return pieces
