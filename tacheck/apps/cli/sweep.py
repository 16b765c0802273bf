"""tacheck sweep"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from tacheck.apps.cli.arguments import (
    allows_libraries,
    model_argument,
    query_arguments,
    required_formulas,
    split_defines,
)
from tacheck.apps.cli.options import options_of, search_options
from tacheck.apps.cli.outputs import PLOT, TABLE, Writing, format_named, write_file
from tacheck.apps.cli.pictures import TracePictures, output_options
from tacheck.apps.cli.rows import Rows
from tacheck.apps.cli.status import Status, status_of, status_of_error, worst
from tacheck.apps.cli.terminal import complain, show_json, tell
from tacheck.base.errors import Error, InvalidError
from tacheck.language.syntax.queries import formula_text
from tacheck.render.report import message_json
from tacheck.render.sweeps.files import file_bytes, require_plottable
from tacheck.render.sweeps.table import document
from tacheck.render.sweeps.traces import examples
from tacheck.tools.comments import remarks
from tacheck.tools.sweeps.grid import Grid, Setting, is_range, parse_values
from tacheck.tools.sweeps.job import ModelText
from tacheck.tools.sweeps.outcome import ANSWERS, Bug, Outcome
from tacheck.tools.sweeps.runner import Runner
from tacheck.verify.query.options import Options


@click.command(cls=Writing)
@model_argument
@query_arguments
@click.option("--boundary", is_flag=True, help="Find the values at which each verdict changes.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Points at a time.  [default: the cores available]")
@click.option("--scheduler", metavar="ADDRESS", help="Run the points on a Dask cluster.")
@click.option("--csv", type=TABLE, help="Write the table for a spreadsheet.")
@click.option("--plot", type=PLOT, help="Plot one or two constants: .svg, .png or .pdf")
@search_options
@output_options
def sweep(
    model: str,
    defines: Sequence[str],
    queries: str | None,
    formulas: Sequence[str],
    boundary: bool,
    jobs: int | None,
    scheduler: str | None,
    csv: Path | None,
    plot: Path | None,
    svg: Path | None,
    timeline: Path | None,
    as_json: bool,
    html: Path | None,
    show: Sequence[str],
    span: str | None,
    **settings: Any,
) -> Status:
    """Answer queries over ranges of constants.

    -D also takes T=240..260, T=100..900:50 and N=2,3,5; several give every combination. The queries are chosen as for
    `check`. The points that run at one time share the cores and --max-memory.
    """
    options = options_of(settings)
    grid = _grid(defines, boundary)
    text = ModelText.read(model, allow_libraries=allows_libraries())
    sample = text.sample(grid)
    asked = required_formulas(sample, formulas, queries)
    pictures = TracePictures(svg, timeline, html, show, span)
    pictures.choose_rows(sample)
    if pictures.wanted and options.trace == "none":
        raise InvalidError("--trace none leaves nothing to draw")
    if plot:
        require_plottable(grid)

    rows = Rows(grid, list(map(formula_text, asked)), quietly=as_json)
    runner = Runner(text, grid, asked, rows, traces=as_json)
    failure, is_interrupted = None, False
    try:
        runner.run(options, jobs, scheduler)
    except KeyboardInterrupt:
        is_interrupted = True
    except Error as error:
        failure = error
    finally:
        rows.close()
    outcome = runner.outcome
    if outcome.points:
        rows.conclude(outcome)
        try:
            if csv:
                write_file(csv, file_bytes(outcome, "csv"))
            if plot:
                write_file(plot, file_bytes(outcome, format_named(plot)))
            _draw(pictures, outcome, text, options, remarks(asked, sample.document.notes))
        except Error as error:
            failure = failure or error
    if as_json:
        show_json(document(outcome) | {"error": failure and message_json(failure)})
    elif failure:
        complain(failure)
    if is_interrupted:
        raise click.Abort
    statuses = set(_statuses(outcome))
    return Status.BUG if Status.BUG in statuses else Status.BAD_INPUT if failure else worst(statuses)


def _grid(defines: Sequence[str], boundary: bool) -> Grid:
    texts, repeated = split_defines(defines)
    complain(*repeated)
    given = {name: parse_values(name, text.strip()) for name, text in texts.items()}
    swept = {name: values for name, values in given.items() if is_range(values) or len(values) > 1}
    fixed: Setting = {name: values[0] for name, values in given.items() if name not in swept}
    return Grid.of(swept, fixed, boundary=boundary)


def _draw(pictures: TracePictures, outcome: Outcome, model: ModelText, options: Options, said: Sequence[str]) -> None:
    if not (pictures.wanted or pictures.html):
        return
    chosen = examples(outcome, model, fastest=options.trace == "fastest")
    if pictures.wanted and not chosen:
        tell("There is no trace to draw: neither a boundary nor a failure comes with a run.")
    pictures.write(dict(sorted({example.query + 1: example.titled for example in reversed(chosen)}.items())))
    if pictures.html:
        from tacheck.render.sweeps.page import sweep_page

        pictures.write_page(sweep_page(outcome, chosen, said, pictures.shown))


def _statuses(outcome: Outcome) -> Iterator[Status]:
    """The exit codes of the points and results that have no answer. Any answer counts as success."""
    for point in outcome.points:
        if isinstance(point.error, Bug):
            yield Status.BUG
        elif point.error:
            yield status_of_error(point.error)
        yield from (status_of(result) for result in point.results if result.verdict not in ANSWERS)
