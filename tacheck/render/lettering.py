"""Users' text in pictures: made printable, measured, cut and wrapped."""

from __future__ import annotations

import re
from collections.abc import Iterable
from unicodedata import east_asian_width

FONT = "Helvetica,Arial,sans-serif"
INK, GREY, PALE = "#1a1a1a", "#555555", "#f3f3f3"
BLUE, GREEN, RED, PURPLE = "#0b5394", "#1b6e35", "#b3261e", "#7b2d8e"

_UNPRINTABLE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
# Upper estimates for Helvetica and Arial, in ems.
_WIDTHS = {
    letter: width
    for letters, width in (
        ("ijl'|", 0.26),
        (" !,./:;I[\\]ft", 0.29),
        ('()-r`{}"*', 0.37),
        ("Jcksvxyz^", 0.51),
        ("0123456789#$?L_abdeghnopqu", 0.57),
        ("+<=>~FTZ", 0.62),
        ("&ABCDEHKNPRSUVXYw", 0.73),
        ("GOQMm", 0.84),
        ("%@W…", 1.02),
    )
    for letter in letters
}


def printable(text: str) -> str:
    """The text without the characters that XML forbids or that reorder their neighbours."""
    return re.sub(_UNPRINTABLE, "\ufffd", text.replace("\t", " ").replace("\n", " "))


def width(text: str, size: float, *, bold: bool = False) -> float:
    ems = sum(_WIDTHS.get(letter) or (1.05 if east_asian_width(letter) in "WF" else 0.8) for letter in text)
    return ems * size * (1.12 if bold else 1)


def cut(text: str, most: int) -> str:
    """Shortens a text in the middle. The end stays, because that is where names differ: `Station(12)`, `queue[3]`."""
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def wrapped(text: str, columns: int, most_lines: int = 8) -> list[str]:
    import textwrap  # a trace in plain text does without it

    return textwrap.wrap(text, columns, break_on_hyphens=False, max_lines=most_lines, placeholder=" …")


def packed(items: Iterable[str], columns: int, separator: str = ", ") -> list[str]:
    """As many whole items on each line as fit."""
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(separator) + len(item) <= columns:
            lines[-1] += separator + item
        else:
            lines.append(item)
    return lines


def at_most(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else [*items[: most - 1], f"… and {len(items) - most + 1:,} more"]
