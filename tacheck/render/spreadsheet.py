"""CSV in which no cell starts a formula."""

import csv
import io
from collections.abc import Iterable

from tacheck.render.lettering import printable

_FORMULA_MARKS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")  # some spreadsheets take the full-width forms too


def _inert(cell: str | float) -> str | float:
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_MARKS) else text


def csv_bytes(rows: Iterable[Iterable[str | float]]) -> bytes:
    """In UTF-8. All text is quoted, and numbers are not."""
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    return out.getvalue().encode()
