"""A sweep as lines of text, as the rows of a spreadsheet, and as JSON."""

from __future__ import annotations

import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence

from tacheck.language.loading import formula_of, spelled
from tacheck.language.syntax.queries import is_statistical
from tacheck.model.network import Kind
from tacheck.render.report import FORMAT, Json, report
from tacheck.render.text import Line, Piece, explanation_lines, indented, plain, plural, so_far_text, trace_lines
from tacheck.statistical.wording import percent
from tacheck.tools.sweeps.grid import Grid, Setting, as_number, label
from tacheck.tools.sweeps.outcome import ANSWERS, Boundary, Outcome, Point, is_simulated
from tacheck.verify.result import Estimate, Result, Value, Verdict

_STYLES = {
    Verdict.SATISFIED: "green",
    Verdict.NOT_SATISFIED: "red",
    Verdict.UNKNOWN: "yellow",
    Verdict.ERROR: "bold red",
}
_ANSWER_WIDTH, _ESTIMATE_WIDTH = len("not satisfied*"), len("0.0478 [0.0428,0.0528]")


def title(outcome: Outcome) -> str:
    fixed = outcome._grid.fixed
    return os.path.basename(outcome.model) + (f" with {label(fixed)}" if fixed else "")


def _estimate_text(estimate: Estimate) -> str:
    """With about two digits of the interval's width."""
    value, low, high = estimate.value, estimate.low, estimate.high
    if low is None or high is None or not high - low > 1e-9 * abs(value):
        return f"{value:.6g}"
    digits = max(1 - math.floor(math.log10(high - low)), 0)
    form = f".{digits}f" if digits < 9 and abs(value) < 1e9 else ".6g"
    return f"{value:{form}} [{low:{form}},{high:{form}}]"


def value_text(value: Value | Estimate, result: Result | None) -> str:
    if isinstance(value, Estimate):
        return _estimate_text(value)
    if value._intervals:
        return " ".join(value._intervals)
    if isinstance(value.value, int) and not value.attained:
        return f"{'<' if result is not None and result._kind is Kind.SUP else '>'}{value.value}"
    return "none" if value.value is None else str(value.value)


def answer_text(point: Point, query: int) -> str:
    """Empty if the query was not asked."""
    if (result := point._result(query)) is None:
        return "error" * (query in point._asked)
    values = ", ".join(value_text(value, result) for value in point._values(query))
    return (values or ("simulated" if is_simulated(result) else result.verdict.value)) + "*" * result._is_unproven


def note(point: Point) -> str:
    """Why answers are missing."""
    if point.error:
        return str(point.error)
    causes: dict[str, list[str]] = {}
    for query, result in zip(point._asked, point.results, strict=True):
        if result.verdict not in ANSWERS:
            cause = str(result.error or (result.reason or "").partition("; in a sample")[0])
            cause += f" ({so_far})" if (so_far := so_far_text(result)) else ""
            cause += f", at {_estimate_text(result.estimate)}" if result.estimate else ""
            causes.setdefault(cause, []).append(str(query + 1))
    return "; ".join(
        cause if len(numbers) == len(point.results) else f"{', '.join(numbers)}: {cause}"
        for cause, numbers in causes.items()
    )


class Table:
    """The table on a terminal. Its widths are fixed in advance, so that rows can be printed as they come."""

    def __init__(self, grid: Grid, queries: Sequence[str]):
        self._queries = queries
        self._columns = [_ESTIMATE_WIDTH if is_statistical(formula_of(text)) else _ANSWER_WIDTH for text in queries]
        self._widths = {
            name: max(map(len, [name, *map(spelled, (values[0], values[-1]) if isinstance(values, range) else values)]))
            for name, values in grid.swept.items()
        }

    def head(self) -> Iterator[Line]:
        for number, query in enumerate(self._queries, 1):
            yield [Piece(f"{number}. ", "dim"), Piece(query, "bold")]
        yield []
        numbers = (Piece(f"{f'{number}.':{width}}  ", "dim") for number, width in enumerate(self._columns, 1))
        yield [*self.setting({name: name for name in self._widths}), *numbers]

    def setting(self, setting: Setting) -> Line:
        return [Piece(f"{spelled(setting[name]):>{width}}  ", "bold") for name, width in self._widths.items()]

    def row(self, point: Point) -> Line:
        row = self.setting(point._setting)
        for query, width in enumerate(self._columns):
            verdict = point._verdict(query)
            style = _STYLES[verdict] if verdict is not None and point._has_verdict(query) else ""
            row.append(Piece(f"{answer_text(point, query):{width}}  ", style))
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


def doubts(outcome: Outcome) -> Iterator[str]:
    """The footnotes of the table."""
    if any(result._is_unproven for point in outcome.points for result in point.results):
        yield "* Not proven for dense time."
    seeds, levels = dict[int, int](), set[float]()
    for point in outcome.points:
        for query, result in zip(point._asked, point.results, strict=False):
            if result._sample and result._is_answered:
                seeds[query] = result._sample.seed
                levels.update(value.confidence for value in point._values(query) if isinstance(value, Estimate))
    if seeds:
        numbers = ", ".join(str(query + 1) for query in sorted(seeds))
        who = f"Queries {numbers} rest" if len(seeds) > 1 else f"Query {numbers} rests"
        intervals = f" The intervals have {' or '.join(map(percent, sorted(levels)))} confidence." * bool(levels)
        yield f"{who} on random runs, with seed {min(seeds.values())}.{intervals}"


def closing_lines(outcome: Outcome) -> Iterator[Line]:
    yield []
    yield from (plain(doubt, "yellow") for doubt in doubts(outcome))
    yield plain(summary(outcome), "bold")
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
    (point, result), failing = boundary._shown, boundary._sides[0]
    if result._sample:
        return f"A random run that speaks against it at {label(point._setting)}"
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


def values_of(outcome: Outcome, query: int) -> tuple[Value | Estimate, ...]:
    """The query's values at the first point that has any. They tell how many columns it needs, and of what kind."""
    return next(filter(None, (point._values(query) for point in outcome.points)), ())


def _cells(value: Value | Estimate, result: Result | None) -> list[str | float]:
    if isinstance(value, Estimate):
        return ["" if part is None else part for part in (value.value, value.low, value.high, value.runs)]
    return [value.value if isinstance(value.value, int) and value.attained else value_text(value, result)]


def _headings(text: str, values: Sequence[Value | Estimate]) -> list[str]:
    if values and isinstance(values[0], Estimate):
        return [text, *(f"{text} [{part}]" for part in ("low", "high", "runs"))]
    return [f"{text} [{own.expression}]" for own in values if isinstance(own, Value)] if len(values) > 1 else [text]


def sheet(outcome: Outcome) -> Iterator[list[str | float]]:
    """A row for each point, and a column for each verdict or value. Numbers stay numbers."""
    headings = [_headings(text, values_of(outcome, query)) for query, text in enumerate(outcome.queries)]
    yield [*outcome._grid.swept, *(each for own in headings for each in own), "not proven", "seconds", "note"]
    for point in outcome.points:
        row = [spelled(own) if (number := as_number(own)) is None else number for own in point._setting.values()]
        for query, own in enumerate(headings):
            if values := point._values(query):
                row += (cell for value in values for cell in _cells(value, point._result(query)))
            else:
                row += [answer_text(point, query).removesuffix("*")] * len(own)
        results = zip(point._asked, point.results, strict=False)
        unproven = " ".join(
            str(query + 1)
            for query, result in results
            if result._is_unproven or (result._is_answered and result._sample)
        )
        yield [*row, unproven, round(sum(result.seconds for result in point.results), 3), note(point)]


def _point_json(point: Point) -> Json:
    checked = report("", point._all_warnings, point.results, point.error, constants=point.constants)
    return {name: checked[name] for name in ("constants", "results", "error", "warnings")}


def document(outcome: Outcome) -> Json:
    boundaries = [
        {
            **{
                name: getattr(boundary, name)
                for name in ("query", "constant", "between", "changes", "exact", "complete", "dense")
            },
            "verdicts": boundary.verdicts and [verdict.value for verdict in boundary.verdicts],
            "constants": boundary.constants,
            "message": boundary.message,
        }
        for boundary in outcome.boundaries
    ]
    whole = {"format": FORMAT, "model": outcome.model, "complete": outcome.complete}
    return {**whole, "points": list(map(_point_json, outcome.points)), "boundaries": boundaries, "error": None}
