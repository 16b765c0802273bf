"""tacheck lsp"""

from __future__ import annotations

import signal
import sys

import click

from tacheck.apps.cli.terminal import tell

_SECONDS = click.FloatRange(0, min_open=True)


@click.command(short_help="Serve an editor: errors as you type, and more.")
@click.option(
    "--timeout", type=_SECONDS, default=60, show_default=True, metavar="SECONDS", help="For a query that you run."
)
@click.option(
    "--lint-timeout", type=_SECONDS, default=30, show_default=True, metavar="SECONDS", help="For checking a text."
)
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors add it
def lsp(timeout: float, lint_timeout: float) -> int:
    """Be a language server for .xta, .q and .xml files, on standard input and output. An editor starts it."""
    from tacheck.apps.lsp.server import serve  # pygls is slow to import, and `tacheck --help` imports this module
    from tacheck.base.processes import private_streams

    if sys.stdin.isatty():
        tell("This is a language server, for an editor to start. Ctrl-C ends it.")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # pygls would wait for one more line of input
    return 0 if serve(*private_streams(), lint_timeout, timeout) else 1  # the protocol's own exit codes
