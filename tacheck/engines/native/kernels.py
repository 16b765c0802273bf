"""Compiles each engine's kernel, once for the process."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tacheck.engines.machine import address_space_left
from tacheck.engines.native.kernel import hooks
from tacheck.jit import buffers, llvm
from tacheck.jit.tiers import Kernel

Entries = list[Callable[..., Any]]

HOOKS: Entries = [
    hooks.write, hooks.constrain, hooks.set_clock, hooks.set_rate, hooks.holds, hooks.deadlocked, hooks.power,
]  # fmt: skip

_loaded: dict[str, Kernel] = {}  # searches hold bare addresses in a kernel, so none is ever replaced

if address_space_left() < sys.maxsize:
    llvm.binding()  # it must have its share of `ulimit -v` before a search takes what is left


class Loader:
    """For the entry points in an engine's `kernel` package. Calling it gives the kernel."""

    def __init__(self, engine: str, entries: Entries):
        self._engine, self._entries = engine, [*HOOKS, buffers.release, *entries]
        self._loading = threading.Lock()

    def __call__(self) -> Kernel:
        with self._loading:
            if self._engine not in _loaded:
                engines = Path(__file__).parent.parent
                patterns = ["signal.py", "native/kernel/*.py", f"{self._engine}/kernel/*.py"]
                sources = [file for pattern in patterns for file in engines.glob(pattern)]
                _loaded[self._engine] = Kernel(self._engine, self._entries, sources)
            return _loaded[self._engine]

    def preload(self) -> threading.Event:
        """The very first run has to compile it, which can go on while the model is read."""
        is_over = threading.Event()

        def load() -> None:
            with suppress(Exception):  # the first search meets the same failure, and reports it
                self()
            is_over.set()

        try:
            threading.Thread(target=load, name="tacheck-loader").start()
        except RuntimeError:  # the system grants no more threads
            is_over.set()
        return is_over

    def wait(self, pulse: Callable[[], None]) -> None:
        """Until it is loaded. `pulse` is called meanwhile, and may raise."""
        if self._engine not in _loaded:
            is_over = self.preload()
            while not is_over.wait(0.05):
                pulse()
