"""The `tacheck` command, and the one place that turns failures into messages and exit codes."""

from __future__ import annotations

import io
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

import click

from tacheck.cli.status import Status
from tacheck.cli.terminal import complain, show_json, tell
from tacheck.engines.states.compiled import finish_caching
from tacheck.errors import Error, Errors, InvalidError, RunError
from tacheck.render.report import report

_COMMANDS = ["check", "solve", "simulate", "graph", "draw", "lint", "examples"]
_MOST_ERRORS = 10


class _Commands(click.Group):
    """Imports a command's module only when it is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"tacheck.cli.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="tacheck", prog_name="tacheck")
def _tacheck() -> None:
    """Check UPPAAL's timed automata. Start with: tacheck check bridge"""


def run(arguments: Sequence[str]) -> int:
    try:
        return _run(arguments)
    except (KeyboardInterrupt, click.Abort):
        with suppress(OSError):
            tell("tacheck: interrupted")
        return Status.INTERRUPTED
    except OSError as error:  # every file has its own message, so this is stdout or stderr
        with suppress(OSError):
            tell(f"tacheck: cannot write the output: {error.strerror}")
        return Status.BAD_INPUT
    except MemoryError:
        tell("tacheck: out of memory")
        return Status.UNKNOWN
    except Exception:
        traceback.print_exc()
        tell("tacheck: this is a bug in tacheck, not in your model. Please report it, with the model.")
        return Status.BUG


def _run(arguments: Sequence[str]) -> int:
    as_json, given = "--json" in arguments, {"model": ""}
    try:
        # Not `main`, which would end a closed pipe with the exit code of a query that is not satisfied.
        with _tacheck.make_context("tacheck", list(arguments), obj=given) as context:
            return int(_tacheck.invoke(context))
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        if not as_json:
            error.show()
            return Status.BAD_INPUT
        found = Errors([InvalidError(error.format_message())])
    except Error as error:
        found = Errors([error])
    except Errors as errors:
        found = errors
    if as_json:
        show_json(report(given["model"], found.warnings, (), found.errors[0]))
    else:
        complain(*found.errors[:_MOST_ERRORS])
        if len(found.errors) > _MOST_ERRORS:
            tell(f"... and {len(found.errors) - _MOST_ERRORS} more; `tacheck lint` lists them all")
    return Status.MODEL_FAILED if isinstance(found.errors[0], RunError) else Status.BAD_INPUT


def run_and_exit() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    with suppress(OSError, KeyboardInterrupt):
        sys.stdout.flush()
        sys.stderr.flush()
        if status != Status.INTERRUPTED:
            finish_caching()
    os._exit(status)  # neither wait for an optimiser whose code is no longer needed, nor free every object
