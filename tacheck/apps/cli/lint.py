"""tacheck lint"""

from __future__ import annotations

from collections.abc import Sequence

import click

from tacheck.apps.cli.arguments import chosen_formulas, load_model, model_to_read, query_arguments
from tacheck.apps.cli.status import Status
from tacheck.apps.cli.terminal import complain, show, show_json
from tacheck.base.errors import Error, Errors, Remark
from tacheck.language.loading import Loaded
from tacheck.render.report import message_json, report
from tacheck.render.text import plain, plural
from tacheck.tools import linting


@click.command(short_help="Report errors and likely mistakes.")
@model_to_read
@query_arguments
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def lint(model: str, defines: Sequence[str], queries: str | None, formulas: Sequence[str], as_json: bool) -> Status:
    """Report a model's errors and warnings, and those of its queries, without answering them."""
    try:
        loaded = load_model(model, defines, to_run=False)
    except Errors as found:
        errors, warnings = list(found.errors), list(found.warnings)
    else:
        errors, warnings = _findings(loaded, formulas, queries)
    if as_json:
        show_json({**report(model, warnings, (), next(iter(errors), None)), "errors": list(map(message_json, errors))})
    else:
        complain(
            *sorted([*errors, *warnings], key=lambda m: (m.file != model, m.file or "", m.line or 0, m.column or 0))
        )
        show([plain(f"{model}: {plural(len(errors), 'error')}, {plural(len(warnings), 'warning')}")])
    return Status.BAD_INPUT if errors else Status.SATISFIED


def _findings(loaded: Loaded, formulas: Sequence[str], queries: str | None) -> tuple[list[Error], list[Remark]]:
    try:
        asked, unread = chosen_formulas(loaded, formulas, queries), []
    except Error as error:
        asked, unread = [], [error]
    errors, warnings = linting.lint(loaded.system, asked)
    return [*unread, *errors], warnings
