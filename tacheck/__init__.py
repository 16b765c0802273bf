"""A model checker for UPPAAL's timed automata. Only the names below are public."""

from tacheck.api import Model, load, loads
from tacheck.errors import Error, InvalidError, RunError, UnsupportedError
from tacheck.verify.result import Result, Trace, Verdict

__all__ = [
    "Error",
    "InvalidError",
    "Model",
    "Result",
    "RunError",
    "Trace",
    "UnsupportedError",
    "Verdict",
    "load",
    "loads",
]
