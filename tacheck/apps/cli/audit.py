"""tacheck audit"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from tacheck.api.model import Model
from tacheck.apps.cli.arguments import OUTPUT, chosen_formulas, load_model, model_argument, query_arguments
from tacheck.apps.cli.options import options_of
from tacheck.apps.cli.pictures import TracePictures
from tacheck.apps.cli.status import Status
from tacheck.apps.cli.terminal import complain, progress_line, show, show_json
from tacheck.base.errors import Error, RunError
from tacheck.render.findings import audit_json, audit_lines
from tacheck.tools.audit.findings import Audit
from tacheck.verify.query.options import EngineName, TimeMode


@click.command()
@model_argument
@query_arguments
@click.option(
    "--time",
    type=click.Choice(get_args(TimeMode)),
    default="auto",
    show_default=True,
    help="Whole delays and then, within a budget, real ones; whole delays only; or only what is proven for real ones.",
)
@click.option("--html", type=OUTPUT, metavar="FILE", help="Write a page: the findings, their traces, and the coverage.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document, errors included.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="For the whole audit.")
@click.option("--max-states", type=click.IntRange(1), metavar="N", help="For each search.")
@click.option("--max-memory", metavar="SIZE", help="As in 500M or 2G.  [default: 3/4 of what is free]")
@click.option("--threads", type=click.IntRange(1), metavar="N", help="[default: the cores available]")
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
    pictures = TracePictures(None, None, loaded.inputs + ([Path(queries)] if queries else []), html=html)
    if not as_json:
        complain(*loaded.system.warnings)
    results: list[Audit] = []
    try:
        with progress_line() as listener:
            results.append(Model(loaded)._audit(asked, options, listener, results.append))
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
        return Status.MODEL_FAILED if isinstance(result.error, RunError) else Status.BAD_INPUT
    return Status.NOT_SATISFIED if result.findings else Status.SATISFIED if result.complete else Status.UNKNOWN
