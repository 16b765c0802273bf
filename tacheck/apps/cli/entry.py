"""The `tacheck` command, and the one place that turns failures into messages and exit codes."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module

import click

from tacheck.apps.cli.status import Status
from tacheck.apps.cli.terminal import OutputError, complain, open_streams, show_json, tell
from tacheck.base.errors import Error, Errors, InvalidError, RunError
from tacheck.render.report import report

_JOBS = {
    "Ask": ["check", "audit", "sweep"],
    "Look": ["simulate", "graph", "draw"],
    "Test the real system": ["cover", "conform"],
    "Write": ["lint", "lsp"],
    "Work with UPPAAL": ["export", "verifyta"],
    "Learn": ["examples", "solve"],
}
_COMMANDS = [name for names in _JOBS.values() for name in names]
_MOST_ERRORS = 10


class _Commands(click.Group):
    """Imports a command's module only when it is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"tacheck.apps.cli.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for job, names in _JOBS.items():
            commands = ((name, command) for name in names if (command := self.get_command(ctx, name)))
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), command.get_short_help_str(80)) for name, command in commands])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="tacheck", prog_name="tacheck")
def _tacheck() -> None:
    """Check UPPAAL's timed automata. Start with: tacheck check bridge"""


def run(arguments: Sequence[str]) -> int:
    return _reporting(lambda: _run(arguments))


def _reporting(work: Callable[[], int]) -> int:
    """Whatever goes wrong ends in an exit code that is no verdict, even if stderr cannot take the message."""
    try:
        return work()
    except (KeyboardInterrupt, click.Abort):
        status, message = Status.INTERRUPTED, "interrupted"
    except OutputError as error:
        if error.reader_left:
            return Status.BAD_INPUT
        status, message = Status.BAD_INPUT, f"cannot write the output: {error}"
    except OSError as error:
        status = Status.UNKNOWN if error.errno == errno.ENOMEM else Status.BAD_INPUT
        message = ": ".join(str(part) for part in (error.filename, error.strerror or error) if part)
    except MemoryError as error:
        status, message = Status.UNKNOWN, f"out of memory: {error}" if error.args else "out of memory"
    except Exception:
        import traceback

        with suppress(OutputError):
            sys.stderr.write(traceback.format_exc())
        status, message = Status.BUG, "this is a bug in tacheck, not in your model. Please report it, with the model."
    with suppress(OutputError):
        tell(f"tacheck: {message}")
    return status


def _run(arguments: Sequence[str]) -> int:
    as_json, given = "--json" in arguments, {"model": ""}
    try:
        # Not `main`, which would end a closed pipe with the exit code of a query that is not satisfied.
        with _tacheck.make_context("tacheck", list(arguments), obj=given) as context:
            status = int(_tacheck.invoke(context))
        sys.stdout.flush()
        return status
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


def _run_as_process() -> int:
    from tacheck.native.jit.tiers import finish_caching

    status = run(sys.argv[1:])
    if status != Status.INTERRUPTED and (libraries := sys.modules.get("tacheck.language.typecheck.libraries")):
        libraries.finish_libraries()  # os._exit runs no handlers
    if status not in (Status.INTERRUPTED, Status.UNKNOWN):  # whoever set a limit does not want to wait
        with suppress(KeyboardInterrupt):
            finish_caching()
    return status


def run_and_exit() -> None:
    open_streams()
    # Neither wait for an optimiser whose code is no longer needed, nor free every object.
    os._exit(_reporting(_run_as_process))
