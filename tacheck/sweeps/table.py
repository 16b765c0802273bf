"""A sweep as lines of text, as the rows of a spreadsheet, and as JSON."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from tacheck.network.model import Kind
from tacheck.render.report import FORMAT, Json, report
from tacheck.render.text import Line, Piece, explanation_lines, indented, plain, plural, trace_lines
from tacheck.result import Estimate, Result, Value, Verdict
from tacheck.sweeps.grid import Grid, Setting, label, spelled
from tacheck.sweeps.outcome import ANSWERS, Boundary, Outcome, Point

ASSUMPTION = "Bisection assumes that each verdict changes at most once in the range."
UNPROVEN = "* Not proven for dense time."
_STYLES = {
    Verdict.SATISFIED: "green",
    Verdict.NOT_SATISFIED: "red",
    Verdict.UNKNOWN: "yellow",
    Verdict.ERROR: "bold red",
}
_ANSWER_WIDTH = len("not satisfied*")


def title(outcome: Outcome) -> str:
    fixed = outcome._grid.fixed
    return os.path.basename(outcome.model) + (f" with {label(fixed)}" if fixed else "")


def is_unproven(result: Result) -> bool:
    return result.verdict in ANSWERS and not result.dense


def value_text(value: Value | Estimate, result: Result | None) -> str:
    if isinstance(value, Estimate):
        return f"{value.value:.4g}"
    if isinstance(value.value, tuple) and isinstance(value.attained, tuple):
        return " ".join(
            f"{'[' if has_low else '('}{low},{'∞' if high == 'unbounded' else high}{']' if has_high else ')'}"
            for (low, high), (has_low, has_high) in zip(value.value, value.attained, strict=True)
        )
    if isinstance(value.value, int) and not value.attained:
        return f"{'<' if result is not None and result._kind is Kind.SUP else '>'}{value.value}"
    return "none" if value.value is None else str(value.value)


def answer_text(point: Point, query: int) -> str:
    """Empty if the query was not asked."""
    if (result := point._result(query)) is None:
        return "error" * (query in point._asked)
    values = ", ".join(value_text(value, result) for value in point._values(query))
    return (values or result.verdict.value) + "*" * is_unproven(result)


def note(point: Point) -> str:
    """Why answers are missing."""
    if point.error:
        return str(point.error)
    causes: dict[str, list[str]] = {}
    for query, result in zip(point._asked, point.results, strict=True):
        if result.verdict not in ANSWERS:
            cause = str(result.error or (result.reason or "").partition("; in a sample")[0])
            causes.setdefault(cause, []).append(str(query + 1))
    return "; ".join(
        cause if len(numbers) == len(point.results) else f"{', '.join(numbers)}: {cause}"
        for cause, numbers in causes.items()
    )


class Table:
    """Its columns are fixed before the first row is known."""

    def __init__(self, grid: Grid, queries: Sequence[str]):
        self._queries = queries
        self._widths = {
            name: max(map(len, [name, *map(spelled, (values[0], values[-1]) if isinstance(values, range) else values)]))
            for name, values in grid.swept.items()
        }

    def head(self) -> Iterator[Line]:
        for number, query in enumerate(self._queries, 1):
            yield [Piece(f"{number}. ", "dim"), Piece(query, "bold")]
        yield []
        numbers = (Piece(f"{f'{number}.':{_ANSWER_WIDTH}}  ", "dim") for number in range(1, len(self._queries) + 1))
        yield [*self.setting({name: name for name in self._widths}), *numbers]

    def setting(self, setting: Setting) -> Line:
        return [Piece(f"{spelled(setting[name]):>{width}}  ", "bold") for name, width in self._widths.items()]

    def row(self, point: Point) -> Line:
        row = self.setting(point._setting)
        for query in range(len(self._queries)):
            verdict = point._verdict(query)
            style = "" if verdict is None or point._values(query) else _STYLES[verdict]
            row.append(Piece(f"{answer_text(point, query):{_ANSWER_WIDTH}}  ", style))
        return [*row, Piece(note(point), "dim")]


def summary(outcome: Outcome) -> str:
    verdicts = ({point._verdict(query) for query in point._asked} for point in outcome.points)
    counts = Counter(
        "an error" if Verdict.ERROR in own else "an unknown answer" * (Verdict.UNKNOWN in own) for own in verdicts
    )
    grid, points = outcome._grid, plural(len(outcome.points), "point")
    if not outcome.complete:
        points = f"Stopped after {points}" + f" of {grid.total:,}" * (not grid.bisected)
    return ", ".join([points, *(f"{count:,} with {what}" for what, count in sorted(counts.items()) if what)])


def has_unproven(outcome: Outcome) -> bool:
    return any(is_unproven(result) for point in outcome.points for result in point.results)


def closing_lines(outcome: Outcome) -> Iterator[Line]:
    yield []
    if has_unproven(outcome):
        yield plain(UNPROVEN, "yellow")
    yield plain(summary(outcome), "bold")
    if outcome.boundaries:
        yield plain(ASSUMPTION)
    for query, text in enumerate(outcome.queries):
        if own := [boundary for boundary in outcome.boundaries if boundary._index == query]:
            yield []
            yield [Piece(f"{query + 1}. ", "dim"), Piece(text, "bold")]
            for boundary in own:
                where = f"{label(boundary.constants)}: " if boundary.constants else ""
                yield plain(f"   {where}{boundary.message}", "bold" if boundary.between else "")
            if first := next((boundary for boundary in own if boundary._shown), None):
                yield from indented(_trace_lines(first))


def trace_caption(boundary: Boundary) -> str:
    assert boundary._shown
    point, failing = boundary._shown[0], boundary._sides[0]
    if point is failing:
        return f"The run that breaks it at {label(point._setting)}"
    return f"There is no such run at {label(failing._setting)}. The one at {label(point._setting)}"


def _trace_lines(boundary: Boundary) -> Iterator[Line]:
    assert boundary._shown
    result = boundary._shown[1]
    assert result.trace
    yield from ([], plain(f"{trace_caption(boundary)}:"))
    yield from trace_lines(result.trace)
    for explanation in result.explanations:
        yield from explanation_lines(explanation)


def all_lines(outcome: Outcome) -> Iterator[Line]:
    table = Table(outcome._grid, outcome.queries)
    yield from table.head()
    yield from map(table.row, outcome.points)
    yield from closing_lines(outcome)


def items_of(outcome: Outcome, query: int) -> list[str]:
    """The expressions of a query that gives values."""
    values = next(filter(None, (point._values(query) for point in outcome.points)), ())
    return [value.expression if isinstance(value, Value) else "estimate" for value in values]


def _cell(value: Value | Estimate, result: Result | None) -> str | float:
    if isinstance(value, Estimate):
        return value.value
    return value.value if isinstance(value.value, int) and value.attained else value_text(value, result)


def sheet(outcome: Outcome) -> Iterator[list[str | float]]:
    """A row for each point, and a column for each verdict or value. Numbers stay numbers."""
    items = [items_of(outcome, query) for query in range(len(outcome.queries))]
    headings = (
        [f"{text} [{item}]" for item in own] if len(own) > 1 else [text]
        for text, own in zip(outcome.queries, items, strict=True)
    )
    yield [*outcome._grid.swept, *(each for own in headings for each in own), "not proven", "seconds", "note"]
    for point in outcome.points:
        row: list[str | float] = [value if type(value) is int else spelled(value) for value in point._setting.values()]
        for query, own in enumerate(items):
            result, verdict = point._result(query), point._verdict(query)
            if values := point._values(query):
                row += (_cell(value, result) for value in values)
            else:
                row += ["" if verdict is None else verdict.value] * max(len(own), 1)
        results = zip(point._asked, point.results, strict=False)
        unproven = " ".join(str(query + 1) for query, result in results if is_unproven(result))
        yield [*row, unproven, round(sum(result.seconds for result in point.results), 3), note(point)]


def _point_json(point: Point) -> Json:
    checked = report("", point._all_warnings, point.results, point.error, constants=point.constants)
    return {name: checked[name] for name in ("constants", "results", "error", "warnings")}


def document(outcome: Outcome) -> Json:
    boundaries = [
        {
            **{name: getattr(boundary, name) for name in ("query", "constant", "between", "exact", "dense")},
            "verdicts": boundary.verdicts and [verdict.value for verdict in boundary.verdicts],
            "constants": boundary.constants,
            "message": boundary.message,
        }
        for boundary in outcome.boundaries
    ]
    whole = {"format": FORMAT, "model": outcome.model, "complete": outcome.complete}
    return {**whole, "points": list(map(_point_json, outcome.points)), "boundaries": boundaries, "error": None}
