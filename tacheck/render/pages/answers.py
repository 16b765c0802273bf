"""The pages of `check`, `solve` and `simulate`."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import NamedTuple

from tacheck.base.errors import Span
from tacheck.language.loading import Loaded
from tacheck.render.changes import Titled
from tacheck.render.pages.frame import Page, page, plots
from tacheck.render.pages.viewer import Shown, Viewer
from tacheck.render.text import (
    MOST_RULES,
    Line,
    answer_text,
    as_text,
    doubts,
    effort_text,
    expectation_text,
    outcome_word,
    strategy_sentences,
)
from tacheck.tools.comments import remarks
from tacheck.tools.expected import Expectation
from tacheck.verify.result import Result

_FAILING = ("error", "not-satisfied", "unknown")  # these come first, in this order


class _Answer(NamedTuple):
    """`tone` is a class of the style, and `word` is what the summary counts it as."""

    number: int
    result: Result
    remark: str
    word: str
    tone: str
    comparison: str
    shown: Shown | None


def answers_page(
    loaded: Loaded,
    formulas: Sequence[Span],
    results: Sequence[Result],
    traces: Mapping[int, Titled],
    rows: Collection[str] = (),
    expected: Sequence[Expectation] | None = None,
) -> Page:
    """`traces` are by the number of their query. Where answers are `expected`, green and red say whether they came."""
    answers, said = [], remarks(formulas, loaded.document.notes)
    for number, (result, remark, wanted) in enumerate(zip(results, said, expected or repeat(None), strict=False), 1):
        word = outcome_word(result)
        tone, is_met = word.replace(" ", "-"), wanted.judge(result) if wanted else None
        if is_met is not None:
            word, tone = ("as expected", "satisfied") if is_met else ("not as expected", "not-satisfied")
        comparison = expectation_text(result, wanted) if wanted and result._is_answered else ""
        answers.append(_Answer(number, result, remark, word, tone, comparison, _shown(number, result, traces)))
    viewer = Viewer(loaded, [answer.shown for answer in answers if answer.shown], rows)
    answers.sort(key=lambda answer: (*_FAILING, answer.tone).index(answer.tone))
    kinds: dict[tuple[str, str], list[int]] = {}
    for answer in answers:
        kinds.setdefault((answer.word, answer.tone), []).append(answer.number)
    return page(
        "answers.html",
        loaded.label,
        viewer,
        answers=answers,
        kinds=kinds,
        answer_text=answer_text,
        effort_text=effort_text,
        rules=partial(strategy_sentences, most=MOST_RULES),
        doubts=doubts,
        plots=_plots,
        warnings=[*loaded.system.warnings, *(warning for result in results for warning in result.warnings)],
    )


def _shown(number: int, result: Result, traces: Mapping[int, Titled]) -> Shown | None:
    if number in traces:
        return Shown(
            number, traces[number].trace, traces[number].title, result.query, result.explanations, result.error
        )
    for said in result.explanations:
        if said.trace:
            title = "The earliest run to the goal" if said.kind == "earliest" else "A run that comes near"
            return Shown(number, said.trace, title, result.query, result.explanations)
    return None


def _plots(result: Result) -> tuple[str, str] | None:
    if not result._sample:
        return None
    from tacheck.render.plots import has_data, plot

    return plots(partial(plot, result, None, "png"), "image/png") if has_data(result) else None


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
