"""Answers one query, in a process of its own, as `tacheck check` would."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

from tacheck.apps.lsp.project import Project
from tacheck.base.errors import Error, Errors
from tacheck.language.loading import checked
from tacheck.language.syntax.queries import formula_text
from tacheck.language.typecheck.libraries import Libraries
from tacheck.render.text import answer_text, as_text, effort_text, result_lines, so_far_text
from tacheck.verify.query.options import Options
from tacheck.verify.result import Result, Verdict

_MOST_LINES = 200


class Answer(NamedTuple):
    """`report` is what the command prints. Unless it `is_good`, its verdict is not satisfied."""

    summary: str
    is_good: bool = False
    report: str = ""


def answer(project: Project, uri: str, wanted: str, seconds: float) -> Answer:
    from tacheck.tools.batch import Verifier  # the processes that only check text have no use for the engines

    draft = project.draft
    if not project.model:
        return Answer("not run: there is no model beside this file")
    if draft.document.imports:
        return Answer("not run: the model imports a library; use `tacheck check --allow-libraries` if you trust it")
    formulas = [span for span in project.formulas if (span.source.file, formula_text(span)) == (uri, wanted)][:1]
    if not formulas:
        return Answer("not run: the file has no such query")
    try:
        if draft.errors:
            raise Errors(draft.errors)
        verifier = Verifier(checked(project.model.uri, None, draft.document, {}, Libraries()))
        result = verifier.answer(formulas[0], Options(timeout=seconds))
    except (Error, Errors):
        return Answer("not run: the model has errors")
    is_good = result.verdict is Verdict.SATISFIED
    lines = list(islice(result_lines(result), _MOST_LINES + 1))
    more = "\n... `tacheck check` prints the rest" * (len(lines) > _MOST_LINES)
    return Answer(_summary(result), is_good, as_text(lines[:_MOST_LINES]) + more)


def _summary(result: Result) -> str:
    if error := result.error:
        where = f" (line {error.line} of the model)" if error.kind == "runtime" and error.line else ""
        return f"{result.verdict.value}: {error.message}{where}"
    if not result._is_answered:
        return f"{result.verdict.value}: {result.reason}" + (
            f"; so far: {so_far}" if (so_far := so_far_text(result)) else ""
        )
    return f"{answer_text(result)} ({', '.join(filter(None, [effort_text(result), f'{result.seconds:.2f} s']))})"
