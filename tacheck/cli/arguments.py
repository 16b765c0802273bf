"""The arguments and options that several commands take."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from tacheck.errors import InvalidError
from tacheck.loading import Loaded, load_file

F = TypeVar("F", bound=Callable[..., Any])

OUTPUT = click.Path(path_type=Path, readable=False)


def _remember_model(context: click.Context, _: click.Parameter, model: str) -> str:
    """For the JSON document that reports an error."""
    context.ensure_object(dict)["model"] = model
    return model


def model_argument(command: F) -> F:
    help_ = "Replace the value of a global constant, as in -D N=4 or -D 'PACE={1,2,5}'."
    defines = click.option("-D", "defines", multiple=True, metavar="NAME=VALUE", help=help_)
    return click.argument("model", callback=_remember_model, is_eager=True)(defines(command))


def output_options(command: F) -> F:
    for option in (
        click.option("--json", "as_json", is_flag=True, help="Print one JSON document, errors included."),
        click.option("--timeline", type=OUTPUT, metavar="FILE", help="Draw the trace as a timeline, in SVG."),
        click.option("--svg", type=OUTPUT, metavar="FILE", help="Draw the trace step by step, with Graphviz."),
    ):
        command = option(command)
    return command


def load_model(model: str, defines: Sequence[str]) -> Loaded:
    constants = {}
    for define in defines:
        name, equals, value = define.partition("=")
        if not equals:
            raise InvalidError(f"-D {define} has no value", hint="write -D NAME=VALUE")
        constants[name.strip()] = value
    return load_file(model, constants)
