"""A sweep as the bytes of a file."""

from __future__ import annotations

from tacheck.base.errors import InvalidError
from tacheck.render.spreadsheet import csv_bytes
from tacheck.render.sweeps.table import document, sheet
from tacheck.tools.sweeps.grid import Grid
from tacheck.tools.sweeps.outcome import Outcome


def can_plot(grid: Grid) -> bool:
    return len(grid.swept) <= 2


def require_plottable(grid: Grid) -> None:
    if not can_plot(grid):
        message = f"a plot shows one or two constants, and {len(grid.swept)} are swept"
        raise InvalidError(message, hint="give the others one value, or write a CSV file")


def file_bytes(outcome: Outcome, format_: str) -> bytes:
    """As CSV, as JSON, or plotted."""
    if format_ == "csv":
        return csv_bytes(sheet(outcome))
    if format_ == "json":
        import json

        return f"{json.dumps(document(outcome))}\n".encode()
    require_plottable(outcome._grid)
    from tacheck.render.sweeps.plot import plot  # matplotlib is slow to import

    return plot(outcome, format_)
