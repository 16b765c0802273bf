"""The command line: the only code that prints or exits."""

from tacheck.cli.entry import main

__all__ = ["main"]
