"""tacheck check"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from tacheck.api import Model
from tacheck.cli.arguments import OUTPUT, F, chosen_formulas, load_model, model_argument, query_arguments
from tacheck.cli.pictures import TracePictures, output_options
from tacheck.cli.resultfiles import ResultFiles
from tacheck.cli.status import Status, status_of, worst
from tacheck.cli.terminal import complain, progress_line, show, show_json, tell
from tacheck.engines.budget import Progress
from tacheck.engines.states.compiled import kernel
from tacheck.errors import Error, Errors, InvalidError, Span
from tacheck.loading import Loaded
from tacheck.query.options import EngineName, Options, Order, TimeMode, TraceKind, parse_size
from tacheck.query.sampling import PARAMETERS
from tacheck.render.changes import Titled, trace_title
from tacheck.render.report import report
from tacheck.render.text import result_lines, summary_lines
from tacheck.result import Result, Verdict
from tacheck.syntax.queries import formula_text, is_statistical

if TYPE_CHECKING:
    from tacheck.expected import Expectation


def _choice(name: str, choices: object, help_: str) -> Callable[[F], F]:
    return click.option(
        name, type=click.Choice(get_args(choices)), default=get_args(choices)[0], show_default=True, help=help_
    )


def _share(name: str, help_: str) -> Callable[[F], F]:
    return click.option(f"--{name}", type=float, metavar="P", help=f"{help_}  [default: {PARAMETERS[name][2]}]")


def search_options(command: F) -> F:
    """Their values are the settings for `options_of`."""
    options = (
        _choice("--trace", TraceKind, "Any run, the fewest steps, the least time, or no run."),
        _choice("--order", Order, "Breadth first, depth first, or random walks."),
        click.option("--seed", type=int, default=0, help="For random walks and statistical queries."),
        _choice(
            "--time",
            TimeMode,
            "Whole delays and then, within a budget, real ones; whole delays only; or real ones always.",
        ),
        click.option(
            "--divergent", is_flag=True, help="For E[], A<> and -->: only runs in which time grows without bound."
        ),
        click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="For each query."),
        click.option("--max-states", type=click.IntRange(1), metavar="N", help="For each query."),
        click.option(
            "--max-memory", metavar="SIZE", help="For each query, as in 500M or 2G.  [default: 3/4 of what is free]"
        ),
        click.option("--threads", type=click.IntRange(1), metavar="N", help="[default: the cores available]"),
        _choice("--engine", EngineName, "For tests and measurements."),
        _share("alpha", "Statistical queries: the chance that an interval misses, or that a true hypothesis fails."),
        _share("beta", "The chance that a false hypothesis passes."),
        _share("epsilon", "How far the ends of a probability's interval may lie from the estimate."),
        _share("delta", "How near to its threshold a probability may get either answer."),
        click.option("--runs", type=click.IntRange(1), metavar="N", help="Where a query does not say how many."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def options_of(settings: Mapping[str, Any]) -> Options:
    size = settings["max_memory"]
    return Options(**{**settings, "max_memory": None if size is None else parse_size(size)})


def required_formulas(loaded: Loaded, formulas: Sequence[str], queries: str | None) -> list[Span]:
    if asked := chosen_formulas(loaded, formulas, queries):
        if loaded.system.refusals and not any(map(is_statistical, asked)):
            raise Errors(loaded.system.refusals)
        return asked
    hint = f"give one with -q 'A[] not deadlock', or put some in {Path(loaded.name).with_suffix('.q')}"
    raise InvalidError("there are no queries", hint=hint, file=queries or loaded.name)


@click.command()
@model_argument
@query_arguments
@search_options
@click.option("--scheduler", metavar="ADDRESS", help="Spread random runs over a Dask cluster.")
@click.option("--expected", is_flag=True, help="A query passes if it has the answer of its `// expect:` comment.")
@output_options
@click.option("--junit", type=OUTPUT, metavar="FILE", help="Write a JUnit test case for each query.")
@click.option("--plot", type=OUTPUT, metavar="FILE", help="Draw trajectories and distributions: .svg, .png or .pdf")
@click.option("--csv", type=OUTPUT, metavar="FILE", help="Write the data of --plot.")
def check(
    model: str,
    defines: Sequence[str],
    queries: str | None,
    formulas: Sequence[str],
    svg: Path | None,
    timeline: Path | None,
    html: Path | None,
    show: Sequence[str],
    as_json: bool,
    expected: bool,
    junit: Path | None,
    plot: Path | None,
    csv: Path | None,
    **settings: Any,
) -> Status:
    """Answer queries about a model.

    MODEL is an .xta, .ta or .xml file, or the name of a bundled model. The queries are the first of these that there
    are: -q, QUERIES.q, those inside the XML, those of the .q file beside the model.
    """
    options = options_of(settings)
    kernel.preload()
    loaded = load_model(model, defines)
    asked = required_formulas(loaded, formulas, queries)
    inputs = loaded.inputs + ([Path(queries)] if queries else [])
    pictures = TracePictures(svg, timeline, inputs, html=html, show=show)
    pictures.choose_rows(loaded)
    files = ResultFiles(junit, plot, csv, inputs, [svg, timeline, html])
    wanted = _expectations(loaded, asked) if expected else None
    if pictures.wanted and options.trace == "none":
        raise InvalidError("--trace none leaves nothing to draw")
    if not as_json:
        complain(*loaded.system.warnings)
    results, interrupted = _answer_all(loaded, asked, options, wanted, quietly=as_json)
    failure = None
    try:
        files.write_junit(loaded, results, wanted)
        if not interrupted:
            files.write_samples(loaded, results)
            _draw(pictures, loaded, results, options)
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
    from tacheck.expected import expectations

    return expectations(asked, loaded.document.notes)


def _answer_all(
    loaded: Loaded, asked: Sequence[Span], options: Options, wanted: Sequence[Expectation] | None, *, quietly: bool
) -> tuple[list[Result], bool]:
    """Each result is shown as soon as it is there. After Ctrl-C the queries left are unknown."""
    known: dict[int, Result] = {}
    listeners: list[Callable[[Progress], None]] = []  # each result has a progress line of its own, which goes before it
    answers = Model(loaded)._answers(asked, options, lambda progress: listeners[0](progress) if listeners else None)
    try:
        for _ in asked:
            with progress_line() as listener:
                listeners[:] = [listener] if listener else []
                index, result = next(answers)
            known[index] = result
            if not quietly:
                show([[]] * (len(known) > 1))
                complain(*result.warnings)
                show(result_lines(result, index + 1 if len(asked) > 1 else None, wanted[index] if wanted else None))
                complain(*filter(None, [result.error]))
    except KeyboardInterrupt:
        unknown = [Result(formula_text(formula), Verdict.UNKNOWN, reason="interrupted") for formula in asked]
        return [known.get(index, result) for index, result in enumerate(unknown)], True
    results = [known[index] for index in range(len(asked))]
    if not quietly:
        show(summary_lines(results, wanted))
    return results, False


def _draw(pictures: TracePictures, loaded: Loaded, results: Sequence[Result], options: Options) -> None:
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

        pictures.write_page(answers_page(loaded, results, traces, pictures.shown))
