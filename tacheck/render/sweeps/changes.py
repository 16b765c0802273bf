"""Where the verdicts of a sweep change, in words. Nothing is said of values that were not tried."""

from __future__ import annotations

from itertools import groupby

from tacheck.language.loading import spelled
from tacheck.render.lettering import at_most
from tacheck.render.sweeps.table import answer_text
from tacheck.tools.sweeps.grid import label, size
from tacheck.tools.sweeps.outcome import Outcome, Point

_MOST_STRETCHES, _MOST_LINES = 8, 8


def changes_of(outcome: Outcome, query: int) -> list[tuple[str, str]]:
    """Sentences along the constant with the most values, each with the other constants for which it holds."""
    swept = outcome._grid.swept
    if not swept:
        return []
    name, lines = max(reversed(swept), key=lambda name: size(swept[name])), dict[str, list[Point]]()
    for point in outcome.points:
        lines.setdefault(label({key: value for key, value in point._setting.items() if key != name}), []).append(point)
    alike: dict[str, list[str]] = {}
    for others, points in lines.items():
        alike.setdefault(_sentence(points, query, name), []).append(others)
    if len(alike) == 1:
        return [("" if len(lines) == 1 else "For all the other values", next(iter(alike)))]
    said = [("; ".join(at_most(others, 4)), sentence) for sentence, others in alike.items()]
    more = [("", f"… and {len(said) - _MOST_LINES:,} more, which the table shows.")] * (len(said) > _MOST_LINES)
    return said[:_MOST_LINES] + more


def _sentence(points: list[Point], query: int, name: str) -> str:
    def at(point: Point) -> str:
        return f"{name}={spelled(point._setting[name])}"

    stretches = [(answer, list(own)) for answer, own in groupby(points, lambda point: answer_text(point, query))]
    if len(stretches) > 3 and not all(point._has_verdict(query) for point in points):
        (first, _), (last, _) = stretches[0], stretches[-1]
        return f"It is {first} at {at(points[0])}, and {last} at {at(points[-1])}."
    parts = [
        f"{answer} " + (f"from {at(own[0])} to {at(own[-1])}" if own[1:] else f"at {at(own[0])}")
        for answer, own in stretches
    ]
    text = "; ".join(at_most(parts, _MOST_STRETCHES))
    return f"No change: {text}." if len(stretches) == 1 < len(points) else f"{text[0].upper()}{text[1:]}."
