"""tacheck export"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from tacheck.apps.cli.arguments import load_model, model_to_read
from tacheck.apps.cli.status import Status
from tacheck.apps.cli.terminal import complain


@click.command()
@model_to_read
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    required=True,
    metavar="FILE",
    help=".xml or .xta",
)
@click.option("--force", is_flag=True, help="Replace a file that exists. The model and its queries never are.")
def export(model: str, defines: Sequence[str], output: Path, force: bool) -> Status:
    """Write a model as UPPAAL's XML, or as .xta.

    XML holds the queries, and is laid out for UPPAAL's editor. The queries of an .xta go into a .q file beside it.
    """
    from tacheck.render.export.files import save_as_source  # lxml is slow to import

    complain(*save_as_source(load_model(model, defines, to_run=False), output, replace=force))
    return Status.SATISFIED
