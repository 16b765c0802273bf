"""tacheck check"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tacheck.apps.cli.arguments import load_model, model_argument, query_arguments, required_formulas
from tacheck.apps.cli.options import options_of, search_options
from tacheck.apps.cli.outputs import JUNIT, PLOT, TABLE, Output, Writing, format_named, write_file
from tacheck.apps.cli.pictures import TracePictures, output_options
from tacheck.apps.cli.status import Status, status_of, worst
from tacheck.apps.cli.terminal import complain, progress_line, show, show_json, tell
from tacheck.base.errors import Error, InvalidError, Span
from tacheck.language.loading import Loaded
from tacheck.language.syntax.queries import formula_text
from tacheck.native.budget import Progress
from tacheck.render.changes import Titled, trace_title
from tacheck.render.report import report
from tacheck.render.text import result_lines, so_far_text, summary_lines
from tacheck.tools.batch import Verifier
from tacheck.verify.engines.states.compiled import kernel
from tacheck.verify.query.options import Options
from tacheck.verify.result import STRATEGY_FORMATS, Result, Verdict

if TYPE_CHECKING:
    from tacheck.tools.expected import Expectation


@click.command(cls=Writing)
@model_argument
@query_arguments
@search_options
@click.option("--scheduler", metavar="ADDRESS", help="Spread random runs over a Dask cluster.")
@click.option("--expected", is_flag=True, help="A query passes if it has the answer of its `// expect:` comment.")
@output_options
@click.option("--junit", type=JUNIT, help="Write a JUnit test case for each query.")
@click.option("--plot", type=PLOT, help="Draw trajectories and distributions: .svg, .png or .pdf")
@click.option("--csv", type=TABLE, help="Write the data of --plot.")
@click.option(
    "--strategy", "plan", type=Output(*STRATEGY_FORMATS), help="Write how a game is won: .txt, .json, or a picture."
)
def check(
    model: str,
    defines: Sequence[str],
    queries: str | None,
    formulas: Sequence[str],
    svg: Path | None,
    timeline: Path | None,
    html: Path | None,
    show: Sequence[str],
    span: str | None,
    as_json: bool,
    expected: bool,
    junit: Path | None,
    plot: Path | None,
    csv: Path | None,
    plan: Path | None,
    **settings: Any,
) -> Status:
    """Answer queries about a model.

    MODEL is an .xta, .ta or .xml file, or the name of a bundled model. The queries are the first of these that there
    are: -q, QUERIES.q, those inside the XML, those of the .q file beside the model.
    """
    detail = "brief" if not plan else "rules" if format_named(plan) in ("txt", "json") else "places"
    options = options_of(settings | {"strategy": detail})
    kernel.preload()
    loaded = load_model(model, defines)
    asked = required_formulas(loaded, formulas, queries)
    pictures = TracePictures(svg, timeline, html, show, span)
    pictures.choose_rows(loaded)
    wanted = _expectations(loaded, asked) if expected else None
    if pictures.wanted and options.trace == "none":
        raise InvalidError("--trace none leaves nothing to draw")
    if not as_json:
        complain(*loaded.system.warnings)
    results, interrupted = _answer_all(loaded, asked, options, wanted, quietly=as_json)
    failure = None
    try:
        if junit:
            from tacheck.render.junit import junit as as_junit

            write_file(junit, as_junit(loaded.label, results, wanted))
        if not interrupted:
            _write_samples(plot, csv, loaded, results)
            _write_strategies(plan, results)
            _draw(pictures, loaded, asked, results, options, wanted)
    except Error as error:
        failure = error
    if as_json:
        warnings = [*loaded.system.warnings, *(warning for result in results for warning in result.warnings)]
        show_json(report(loaded.name, warnings, results, failure, constants=loaded.constants, expected=wanted))
    elif failure:
        complain(failure)
    if interrupted:
        raise click.Abort
    return Status.BAD_INPUT if failure else worst(map(status_of, results, wanted or repeat(None)))


def _expectations(loaded: Loaded, asked: Sequence[Span]) -> list[Expectation]:
    from tacheck.tools.expected import expectations

    return expectations(asked, loaded.document.notes)


def _answer_all(
    loaded: Loaded, asked: Sequence[Span], options: Options, wanted: Sequence[Expectation] | None, *, quietly: bool
) -> tuple[list[Result], bool]:
    """Each result is shown as soon as it is there. After Ctrl-C the queries left have what is known so far."""
    known: dict[int, Result] = {}
    listeners: list[Callable[[Progress], None]] = []  # each result has a progress line of its own, which goes before it
    verifier = Verifier(loaded)
    answers = verifier.answer_all(asked, options, lambda progress: listeners[0](progress) if listeners else None)

    def note(index: int, result: Result) -> None:
        known[index] = result
        if not quietly:
            show([[]] * (len(known) > 1))
            complain(*result.warnings)
            show(result_lines(result, index + 1 if len(asked) > 1 else None, wanted[index] if wanted else None))
            complain(*filter(None, [result.error]))

    try:
        for _ in asked:
            with progress_line() as listener:
                listeners[:] = [listener] if listener else []
                index, result = next(answers)
            note(index, result)
    except KeyboardInterrupt:
        for index, result in verifier.unfinished.items():
            if so_far_text(result):
                note(index, result)
        unknown = [Result(formula_text(formula), Verdict.UNKNOWN, reason="interrupted") for formula in asked]
        return [known.get(index, result) for index, result in enumerate(unknown)], True
    results = [known[index] for index in range(len(asked))]
    if not quietly:
        show(summary_lines(results, wanted))
    return results, False


def _write_samples(plot: Path | None, csv: Path | None, loaded: Loaded, results: Sequence[Result]) -> None:
    """If several queries have data, their numbers go into the names."""
    if not (plot or csv):
        return
    from tacheck.render import plots
    from tacheck.render.spreadsheet import csv_bytes

    sampled = {number: result for number, result in enumerate(results, 1) if plots.has_data(result)}
    if not sampled:
        tell("There is nothing to plot: that takes a statistical query, and for `simulate` a run that it keeps.")
    for number, result in sampled.items():
        if plot:
            write_file(plot, plots.plot(result, loaded.label, format_named(plot)), number * (len(sampled) > 1))
        if csv:
            write_file(csv, csv_bytes(plots.rows(result)), number * (len(sampled) > 1))


def _write_strategies(path: Path | None, results: Sequence[Result]) -> None:
    if not path:
        return
    from tacheck.render.strategy import strategy_bytes

    strategies = {number: result.strategy for number, result in enumerate(results, 1) if result.strategy}
    if not strategies:
        tell("There is no strategy to write: that takes a `control:` query that is answered.")
    for number, strategy in strategies.items():
        write_file(path, strategy_bytes(strategy, format_named(path)), number * (len(strategies) > 1))


def _draw(
    pictures: TracePictures,
    loaded: Loaded,
    asked: Sequence[Span],
    results: Sequence[Result],
    options: Options,
    wanted: Sequence[Expectation] | None,
) -> None:
    traces = {
        number: Titled(
            result.trace,
            trace_title(result, fastest=options.trace == "fastest"),
            f"{result.query}    {loaded.label}",
        )
        for number, result in enumerate(results, 1)
        if result.trace
    }
    if pictures.wanted and not traces:
        tell("There is no trace to draw: no answer comes with a run, such as a witness or a counterexample.")
    pictures.write(traces)
    if pictures.html:
        from tacheck.render.pages.answers import answers_page

        pictures.write_page(answers_page(loaded, asked, results, traces, pictures.shown, wanted))
