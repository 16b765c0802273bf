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
    from tacheck.api import Model, load, loads
    from tacheck.errors import Error, InvalidError, RunError, UnsupportedError
    from tacheck.public import Result, Trace
    from tacheck.result import Verdict
    from tacheck.sweeps.api import sweep
else:

    def __getattr__(name):
        """Loaded on use, so that the command is ready for Ctrl-C before the slow imports start."""
        if name not in __all__:
            raise AttributeError(f"module 'tacheck' has no attribute '{name}'")
        if name == "sweep":
            from tacheck.sweeps.api import sweep

            return sweep
        from tacheck import api, errors, result

        return (vars(errors) | vars(result) | vars(api))[name]

    def __dir__():
        return __all__
