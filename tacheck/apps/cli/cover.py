"""tacheck cover"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from tacheck.apps.cli.arguments import load_model, model_argument, require_timed_automata
from tacheck.apps.cli.options import limit_options, options_of
from tacheck.apps.cli.outputs import clear_folder, fill_folder
from tacheck.apps.cli.status import Status
from tacheck.apps.cli.terminal import complain, progress_line, show, show_json, tell
from tacheck.render.cover import cover_json, cover_lines
from tacheck.render.text import plural
from tacheck.tools.batch import Verifier
from tacheck.tools.cover import coverer


@click.command()
@model_argument
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(path_type=Path, readable=False),
    metavar="FOLDER",
    help="Write each run as a log, and as test code if the model has UPPAAL's labels for it.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document, errors included.")
@limit_options("the whole command")
def cover(model: str, defines: Sequence[str], folder: Path | None, as_json: bool, **settings: Any) -> Status:
    """Find a few short runs that take every edge, to make tests from.

    An edge that none of them takes is proven to be unreachable, or else is listed as unknown.
    """
    options = options_of(settings)
    if folder:
        clear_folder(folder)
    loaded = load_model(model, defines)
    require_timed_automata(loaded, "exact steps")
    if not as_json:
        complain(*loaded.system.warnings)
    if folder:
        from tacheck.render.testcases import Labels  # lxml is slow to import

        labels = Labels(loaded)
    with progress_line() as listener:
        found = coverer.cover(Verifier(loaded), options, listener)
    files = {folder / name: data for name, data in labels.files(found).items()} if folder else {}
    if folder:
        fill_folder(folder, files)
    if as_json:
        show_json(cover_json(loaded, found, list(map(str, files))))
    else:
        complain(*found.warnings)
        show(cover_lines(found, with_runs=not folder))
        complain(*filter(None, [found.error]))
    if folder:
        tests = f" and {plural(len(found.traces), 'test')}" if labels.are_given else ""
        tell(f"Wrote {plural(len(found.traces), 'log')}{tests} to {folder}")
    return Status.MODEL_FAILED if found.error else Status.SATISFIED if found.complete else Status.UNKNOWN
