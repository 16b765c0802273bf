"""The pages of `check`, `solve` and `simulate`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from tacheck.loading import Loaded
from tacheck.render.changes import Titled
from tacheck.render.pages.frame import Page, page
from tacheck.render.pages.viewer import Shown, Viewer
from tacheck.render.text import Line, result_lines
from tacheck.result import Result, Verdict


def answers_page(
    loaded: Loaded, results: Sequence[Result], traces: Mapping[int, Titled], rows: Collection[str] = ()
) -> Page:
    """`traces` are by the number of their query."""
    shown = [
        Shown(number, traces[number].trace, traces[number].title, result.query, result.explanations, result.error)
        for number, result in enumerate(results, 1)
        if number in traces
    ]
    counts = Counter(result.verdict for result in results)
    return page(
        "answers.html",
        loaded.label,
        Viewer(loaded, shown, rows),
        answers=[(result, _answer(result)) for result in results],
        counts={verdict.value: counts[verdict] for verdict in Verdict if counts[verdict]},
        titles={number: titled.title for number, titled in traces.items()},
        warnings=[*loaded.system.warnings, *(warning for result in results for warning in result.warnings)],
    )


def _answer(result: Result) -> str:
    """As the command words it: the verdict, or the values that stand for it."""
    _, line, *_ = result_lines(result)
    return line[1].text


def run_page(
    loaded: Loaded,
    title: str,
    shown: Shown | None,
    rows: Collection[str] = (),
    summary: str = "",
    story: Sequence[Line] = (),
) -> Page:
    """One run, or the lack of one. The `story` is a table in plain text."""
    lines = ["".join(piece.text for piece in line).rstrip() for line in story]
    viewer = Viewer(loaded, [shown] if shown else [], rows)
    return page("run.html", title, viewer, summary=summary, story=lines, warnings=loaded.system.warnings)
