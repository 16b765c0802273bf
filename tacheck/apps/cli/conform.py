"""tacheck conform"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from tacheck.apps.cli.arguments import load_model, model_argument, require_timed_automata
from tacheck.apps.cli.options import limit_options, options_of
from tacheck.apps.cli.outputs import JUNIT, Writing, write_file
from tacheck.apps.cli.pictures import TracePictures, output_options
from tacheck.apps.cli.status import Status
from tacheck.apps.cli.terminal import complain, progress_line, show, show_json, tell
from tacheck.language.loading import Loaded
from tacheck.render.changes import Titled
from tacheck.render.conformance import cause_of, conformance_json, conformance_lines, in_decimals, verdict_word
from tacheck.tools.batch import Verifier
from tacheck.tools.conform import checker
from tacheck.tools.conform.times import timing_of


@click.command(cls=Writing)
@model_argument
@click.argument("log")
@click.option(
    "--observe",
    multiple=True,
    metavar="NAMES",
    help="The channels that the log records in full; all else may happen unseen.  [default: those in the log]",
)
@click.option(
    "--unit",
    metavar="DURATION",
    help="The log's time for one unit of the model: 0.001, or 1ms for dates.  [default: 1, or a second]",
)
@click.option("--tolerance", default="0", metavar="T", help="How far each time may be off, in the model's units.")
@click.option("--start", metavar="TIME", help="The log's time when the model starts.  [default: 0, or the first date]")
@limit_options("the whole log")
@output_options
@click.option("--junit", type=JUNIT, help="Write a JUnit test case.")
def conform(
    model: str,
    defines: Sequence[str],
    log: str,
    observe: Sequence[str],
    unit: str | None,
    tolerance: str,
    start: str | None,
    as_json: bool,
    junit: Path | None,
    **settings: Any,
) -> Status:
    """Could a run of the model have produced this log?

    LOG is CSV or JSON Lines, or - to read it from stdin as it arrives. Each row has a `time` and an `event`, which is a
    channel or empty. A column that names a variable gives its value after the event.
    """
    options = options_of({name: settings.pop(name) for name in ("timeout", "max_memory", "threads")})
    timing, pictures = timing_of(unit, tolerance, start), TracePictures(**settings)
    loaded = load_model(model, defines)
    require_timed_automata(loaded, "exact steps")
    pictures.choose_rows(loaded)
    if not as_json:
        complain(*loaded.system.warnings)
    source, wants_trace = sys.stdin if log == "-" else Path(log), as_json or pictures.wanted or bool(pictures.html)
    with progress_line() as listener:
        found = checker.conform(
            Verifier(loaded), source, timing, observe or None, options, listener, wants_trace=wants_trace
        )
    if not as_json:
        complain(*found.warnings)
        show(conformance_lines(found))
        complain(*filter(None, [found.error]))
    if junit:
        from tacheck.render.junit import junit_of_log

        write_file(junit, junit_of_log(loaded.label, found))
    _draw(pictures, loaded, found)
    if as_json:
        show_json(conformance_json(loaded, found))
    if found.conforms is None:
        return Status.MODEL_FAILED if found.error else Status.UNKNOWN
    return Status.SATISFIED if found.conforms else Status.NOT_SATISFIED


def _draw(pictures: TracePictures, loaded: Loaded, found: checker.Conformance) -> None:
    name, cause = os.path.basename(found.log), cause_of(found)
    end = f" before line {found.line}" if found.line else "" if found.conforms else " as far as one does"
    title, trace = f"A run that explains {name}{end}", found.trace and in_decimals(found.trace)
    if trace:
        pictures.write({1: Titled(trace, title, f"{cause}    {loaded.label}".strip())})
    elif pictures.wanted:
        tell("There is no run to draw.")
    if pictures.html:
        from tacheck.render.pages.answers import run_page
        from tacheck.render.pages.viewer import Shown

        shown = Shown(1, trace, title, "", error=found.error) if trace else None
        heading = f"{name} and {loaded.label}: {verdict_word(found)}"
        pictures.write_page(run_page(loaded, heading, shown, pictures.shown, cause))
