"""tacheck audit"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from tacheck.apps.cli.arguments import chosen_formulas, load_model, model_argument, query_arguments
from tacheck.apps.cli.options import limit_options, options_of, time_option
from tacheck.apps.cli.outputs import PAGE, Writing
from tacheck.apps.cli.pictures import TracePictures
from tacheck.apps.cli.status import Status, status_of_error
from tacheck.apps.cli.terminal import complain, progress_line, show, show_json
from tacheck.base.errors import Error
from tacheck.render.findings import audit_json, audit_lines
from tacheck.tools.audit import auditor
from tacheck.tools.audit.findings import Audit
from tacheck.tools.batch import Verifier
from tacheck.verify.query.options import EngineName


@click.command(cls=Writing)
@model_argument
@query_arguments
@time_option
@click.option("--html", type=PAGE, help="Write a page: the findings, their traces, and the coverage.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document, errors included.")
@click.option("--max-states", type=click.IntRange(1), metavar="N", help="For each search.")
@limit_options("the whole audit")
@click.option("--engine", type=click.Choice(get_args(EngineName)), default="auto", help="For tests and measurements.")
def audit(
    model: str,
    defines: Sequence[str],
    queries: str | None,
    formulas: Sequence[str],
    html: Path | None,
    as_json: bool,
    **settings: Any,
) -> Status:
    """Find the usual modelling mistakes, with no query needed.

    These are states from which time cannot go on, deadlocks, locations that no run enters, edges that none takes, and
    queries that pass only because their premise never holds. The queries, if any, are chosen as for `check`.
    """
    options = options_of(settings)
    loaded = load_model(model, defines)
    asked = chosen_formulas(loaded, formulas, queries)
    pictures = TracePictures(None, None, html)
    if not as_json:
        complain(*loaded.system.warnings)
    results: list[Audit] = []
    try:
        with progress_line() as listener:
            results.append(auditor.audit(Verifier(loaded), asked, options, listener, results.append))
        if html:
            from tacheck.render.pages.audit import audit_page

            try:
                pictures.write_page(audit_page(loaded, results[0]))
            except Error as error:
                results[0] = replace(results[0], error=error)
    finally:  # after Ctrl-C too
        for result in results:
            if as_json:
                show_json(audit_json(loaded.name, loaded.system.warnings, result, loaded.constants))
            else:
                complain(*result.warnings)
                show(audit_lines(result))
                complain(*filter(None, [result.error]))
    return _status(results[0])


def _status(result: Audit) -> Status:
    if result.error:
        return status_of_error(result.error)
    return Status.NOT_SATISFIED if result.findings else Status.SATISFIED if result.complete else Status.UNKNOWN
