"""The options that name output files. Before a command starts, its files are checked and those of earlier runs removed,
so whatever goes wrong afterwards, none is left to pass for this run's.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from tacheck.apps.cli.terminal import OutputError, tell
from tacheck.base.cache import fingerprint, read_cached, write_cached
from tacheck.base.errors import Error, Errors, InvalidError
from tacheck.base.outputs import check_output, format_of, make_folder, numbered, remove_output, write_output
from tacheck.language.loading import find_model

_NOT_PICTURES = (".jpg", ".jpeg", ".xta", ".ta", ".xml", ".q")
_MOST_CLEARED_BYTES = 64 << 20  # a larger file in a folder is not even read


class Output(click.Path):
    """A file whose name must end in one of the `formats`; or, with `what`, any that does not look like another kind."""

    name = "file"

    def __init__(self, *formats: str, what: str = "", refused: Sequence[str] = (), mark: bytes | None = None):
        super().__init__(path_type=Path, readable=False)
        self._formats, self._what, self._refused, self._mark = formats, what, refused, mark

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "FILE"

    def check(self, path: Path, inputs: Sequence[Path]) -> None:
        if self._formats and not self._what:
            format_of(path, self._formats, inputs)
        else:
            check_output(path, inputs, self._mark)
        if path.name.startswith("--"):
            raise InvalidError("this looks like an option", hint="give the name of a file", file=str(path))
        if path.suffix.lower() in self._refused:
            hint = f"give it a name that ends in {' or '.join(f'.{known}' for known in self._formats)}"
            raise InvalidError(self._what, hint=hint, file=str(path))


PICTURE = Output("svg", "png", "pdf", what="this picture is SVG, PNG or PDF", refused=_NOT_PICTURES)
PAGE = Output("html", what="this page is HTML", refused=(*_NOT_PICTURES, ".svg", ".png", ".pdf", ".json"))
PLOT = Output("svg", "png", "pdf")
DRAWING = Output("svg", "png", "pdf", "dot")
GRAPH = Output("svg", "png", "pdf", "dot", "graphml")
TABLE = Output()
JUNIT = Output(mark=b"<testsuite")


def format_named(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


class Writing(click.Command):
    """A command with options of the type Output. If it fails before the queries, its JUnit file has the error."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = list(args)
        try:
            return super().parse_args(ctx, args)
        except (click.UsageError, Error) as error:
            lenient = click.Context(self, obj={}, resilient_parsing=True, ignore_unknown_options=True)
            super().parse_args(lenient, given)
            if isinstance(lenient.params.get("model", ""), str):  # without one, an option may have taken its name
                with suppress(Error):
                    self._clear(lenient.params)
                _report(lenient.params, [error if isinstance(error, Error) else InvalidError(error.format_message())])
            raise

    def invoke(self, ctx: click.Context) -> Any:
        try:
            self._clear(ctx.params)
            return super().invoke(ctx)
        except (Error, Errors) as failure:
            _report(ctx.params, failure.errors if isinstance(failure, Errors) else [failure])
            raise

    def _clear(self, params: dict[str, Any]) -> None:
        """Raises the first Error, after it has dealt with the other files."""
        inputs, options, errors = _inputs(params), dict[str, str](), []
        for option in self.params:
            if isinstance(option.type, Output) and isinstance(path := params.get(option.name or ""), Path):
                try:
                    file = os.path.normcase(os.path.realpath(path))
                    if (other := options.setdefault(file, option.opts[-1])) != option.opts[-1]:
                        raise InvalidError(f"{other} and {option.opts[-1]} name the same file", file=str(path))
                    option.type.check(path, inputs)
                    remove_output(path)
                    for stale in _written_beside(path):
                        check_output(stale, inputs)
                        remove_output(stale)
                except Error as error:
                    errors.append(error)
        if errors:
            raise errors[0]


def _inputs(params: dict[str, Any]) -> list[Path]:
    names = ("model", "queries", "load", "log")
    files = [Path(params[name]) for name in names if isinstance(params.get(name), str | Path)]
    with suppress(Error):
        model = find_model(params.get("model", ""))[0]
        files += [model, model.with_suffix(".q"), model.with_suffix(".Q")]
    return files


def _report(params: dict[str, Any], errors: Sequence[Error]) -> None:
    if isinstance(path := params.get("junit"), Path) and not os.path.isfile(path):
        from tacheck.render.junit import junit_of_errors

        with suppress(Error):
            JUNIT.check(path, _inputs(params))
            write_file(path, junit_of_errors(os.path.basename(params["model"]), errors))


def write_file(path: Path, data: bytes, number: int = 0) -> None:
    """The `number` of a query, if there is one, goes into the name."""
    path = numbered(path, number)
    try:
        (write_beside if number else write_output)(path, data)
    except BrokenPipeError as error:
        raise OutputError(error) from None
    tell(f"Wrote {path}")


def write_beside(path: Path, data: bytes) -> None:
    """Under a name that the user did not give: with a query's number, or as .dot in place of a picture.

    Another file could have such a name, so the cache notes which ones a later run may remove.
    """
    check_output(path, _inputs(click.get_current_context().params))
    write_output(path, data)
    write_cached(_receipt(path, data), b"")


def clear_folder(folder: Path) -> None:
    """Of the files that an earlier run wrote into it, and that nobody has changed since."""
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise InvalidError("cannot write into it: it is not a folder", file=str(folder))
    with suppress(FileNotFoundError):
        for path in folder.iterdir():
            is_small = os.path.isfile(path) and os.path.getsize(path) <= _MOST_CLEARED_BYTES
            if is_small and os.access(path, os.R_OK) and read_cached(_receipt(path, path)) is not None:
                remove_output(path)


def fill_folder(folder: Path, files: Mapping[Path, bytes]) -> None:
    """All are checked before the first is written."""
    make_folder(folder)
    for path in files:
        check_output(path, _inputs(click.get_current_context().params))
    for path, data in files.items():
        write_beside(path, data)


def _receipt(path: Path, content: bytes | Path) -> str:
    return f"output-{fingerprint(os.path.realpath(path), content)}"


def _written_beside(path: Path) -> Iterator[Path]:
    pattern = re.compile(rf"{re.escape(path.stem)}(-\d+{re.escape(path.suffix)}|(-\d+)?\.dot)")
    with suppress(OSError):
        for other in (path.with_name(name) for name in os.listdir(path.parent) if pattern.fullmatch(name)):
            if other.is_file() and read_cached(_receipt(other, other)) is not None:
                yield other
