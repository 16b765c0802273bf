"""tacheck lint"""

from __future__ import annotations

from collections.abc import Sequence

import click

from tacheck.analysis.usage import Usage
from tacheck.cli.arguments import load_model, model_argument
from tacheck.cli.check import chosen_formulas
from tacheck.cli.status import Status
from tacheck.cli.terminal import complain, show, show_json
from tacheck.errors import Error, Errors, Remark, UnsupportedError
from tacheck.limits import LimitError
from tacheck.loading import Loaded
from tacheck.render.report import message_json, report
from tacheck.render.text import plain, plural
from tacheck.syntax.queries import parse_query
from tacheck.typecheck.lint import one_sided_channels, unused_declarations
from tacheck.typecheck.queries import check_query


@click.command()
@model_argument
@click.argument("queries", required=False, metavar="[QUERIES.q]")
@click.option("-q", "--query", "formulas", multiple=True, metavar="FORMULA", help="A query; may be repeated.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def lint(model: str, defines: Sequence[str], queries: str | None, formulas: Sequence[str], as_json: bool) -> Status:
    """Report a model's errors and warnings, and those of its queries, without answering them."""
    try:
        loaded = load_model(model, defines)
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
    system, errors, warnings = loaded.system, list[Error](), list(loaded.system.warnings)
    try:
        Usage(system.network)
    except Error as error:
        errors.append(error)
    for formula in chosen_formulas(loaded, formulas, queries):
        try:
            warnings += check_query(parse_query(formula), system)[2]
        except Error as error:
            if isinstance(error, UnsupportedError) and not isinstance(error, LimitError):
                warnings.append(Remark(error.message, error.span))  # it is valid, though `check` cannot answer it
            else:
                errors.append(error)
    return errors, [*warnings, *unused_declarations(system), *one_sided_channels(system)]
