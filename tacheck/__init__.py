"""A model checker for UPPAAL's timed automata. Only the names in `__all__` are public."""

from typing import TYPE_CHECKING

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
    "sweep",
]

if TYPE_CHECKING:
    from tacheck.api.model import Model, load, loads
    from tacheck.api.results import Result, Trace
    from tacheck.api.sweep import sweep
    from tacheck.base.errors import Error, InvalidError, RunError, UnsupportedError
    from tacheck.verify.result import Verdict
else:

    def __getattr__(name):
        """Loaded on use, so that the command is ready for Ctrl-C before the slow imports start."""
        if name not in __all__:
            raise AttributeError(f"module 'tacheck' has no attribute '{name}'")
        if name == "sweep":
            from tacheck.api.sweep import sweep

            return sweep
        from tacheck.api import model, results
        from tacheck.base import errors
        from tacheck.verify import result

        return (vars(errors) | vars(result) | vars(results) | vars(model))[name]

    def __dir__():
        return __all__
