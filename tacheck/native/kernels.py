"""Compiles each engine's kernel, once for the process."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tacheck.native.jit import buffers, llvm
from tacheck.native.jit.tiers import Kernel
from tacheck.native.kernel import hooks

Entries = list[Callable[..., Any]]

HOOKS: Entries = [
    hooks.write, hooks.constrain, hooks.set_clock, hooks.set_rate, hooks.holds, hooks.deadlocked, hooks.power,
]  # fmt: skip

_loaded: dict[str, Kernel] = {}  # searches hold bare addresses in a kernel, so none is ever replaced


def sources_of(entries: Entries) -> list[Path]:
    """The files that a kernel with these entry points can be made from: theirs, those beside them, and the shared."""
    folders = {Path(entry.__code__.co_filename).parent for entry in (*HOOKS, *entries)}
    return [Path(__file__).with_name("signal.py"), *(file for folder in folders for file in folder.glob("*.py"))]


class Loader:
    """Calling it gives the compiled form of the entry points in an engine's `kernel` package."""

    def __init__(self, engine: str, entries: Entries):
        self._engine, self._entries = engine, [*HOOKS, buffers.release, *entries]
        self._loading = threading.Lock()

    def __call__(self) -> Kernel:
        with self._loading:
            if self._engine not in _loaded:
                _loaded[self._engine] = Kernel(self._engine, self._entries, sources_of(self._entries))
            return _loaded[self._engine]

    def preload(self) -> threading.Event:
        """Start loading it in the background: with an empty cache it is then compiled while the model is read."""
        is_over = threading.Event()
        # Where this loads LLVM, it must be in this thread. Windows can deadlock if its C++ library starts in one thread
        # while another is in the C library.
        with suppress(Exception):
            llvm.toolchain()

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
