"""The pages of `check`, `solve` and `simulate`."""

from __future__ import annotations

from base64 import b64encode
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import repeat

from tacheck.language.loading import Loaded
from tacheck.render.changes import Titled
from tacheck.render.pages.frame import Page, page
from tacheck.render.pages.viewer import Shown, Viewer
from tacheck.render.text import STYLES, Line, answer_text, as_text, doubts, effort_text, expectation_text, outcome_word
from tacheck.tools.expected import Expectation
from tacheck.verify.result import Result


def answers_page(
    loaded: Loaded,
    results: Sequence[Result],
    traces: Mapping[int, Titled],
    rows: Collection[str] = (),
    expected: Sequence[Expectation] | None = None,
) -> Page:
    """`traces` are by the number of their query. Where answers are `expected`, green and red say whether they came."""
    answers, counts = [], Counter[tuple[str, str]]()
    for result, wanted in zip(results, expected or repeat(None), strict=False):
        word = outcome_word(result)
        tone, is_met = word.replace(" ", "-"), wanted.judge(result) if wanted else None
        if is_met is not None:
            word, tone = ("as expected", "satisfied") if is_met else ("not as expected", "not-satisfied")
        comparison = expectation_text(result, wanted) if wanted and result._is_answered else ""
        answers.append(
            (result, answer_text(result), tone, comparison, effort_text(result), _plot(result, loaded.label))
        )
        counts[word, tone] += 1
    shown = [
        Shown(number, traces[number].trace, traces[number].title, result.query, result.explanations, result.error)
        for number, result in enumerate(results, 1)
        if number in traces
    ]
    return page(
        "answers.html",
        loaded.label,
        Viewer(loaded, shown, rows),
        answers=answers,
        counts=dict(sorted(counts.items(), key=lambda count: list(STYLES).index(count[0][1].replace("-", " ")))),
        doubts=doubts,
        titles={number: titled.title for number, titled in traces.items()},
        warnings=[*loaded.system.warnings, *(warning for result in results for warning in result.warnings)],
    )


def _plot(result: Result, label: str) -> str | None:
    """The plot of a statistical result, as a data: URL."""
    if not result._sample:
        return None
    from tacheck.render.plots import has_data, plot

    return f"data:image/png;base64,{b64encode(plot(result, label, 'png')).decode()}" if has_data(result) else None


def run_page(
    loaded: Loaded,
    title: str,
    shown: Shown | None,
    rows: Collection[str] = (),
    summary: str = "",
    story: Sequence[Line] = (),
) -> Page:
    """One run, or the lack of one. The `story` is a table in plain text."""
    lines = as_text(story).splitlines()
    viewer = Viewer(loaded, [shown] if shown else [], rows)
    return page("run.html", title, viewer, summary=summary, story=lines, warnings=loaded.system.warnings)
