"""tacheck draw"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from tacheck.apps.cli.arguments import load_model, model_to_read
from tacheck.apps.cli.outputs import DRAWING, Writing, format_named
from tacheck.apps.cli.pictures import write_drawing
from tacheck.apps.cli.status import Status
from tacheck.apps.cli.terminal import complain
from tacheck.render.saving import automata_source


@click.command(cls=Writing)
@model_to_read
@click.option("-o", "--output", type=DRAWING, required=True, help=".svg, .png, .pdf or .dot")
@click.option("-t", "--template", "templates", multiple=True, metavar="NAME", help="Only this one; may be repeated.")
def draw(model: str, defines: Sequence[str], output: Path, templates: Sequence[str]) -> Status:
    """Draw the automata themselves.

    An XML model keeps the layout that it was given in the editor.
    """
    loaded = load_model(model, defines, to_run=False)
    complain(*loaded.system.warnings)
    source = automata_source(loaded, templates)
    return Status.SATISFIED if write_drawing(output, source, format_named(output)) else Status.BAD_INPUT
