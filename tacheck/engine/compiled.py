"""Machine code that gets better while it runs.

Most searches are over before an optimiser would be. So code is first compiled without one; once it has run for about
as long as optimising takes, that is done in the background, and the faster code takes over.
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from tacheck.cache import cache_file
from tacheck.engine.kernel import certificate, cycles, hooks, paths, review, search, walks
from tacheck.engine.native import buffers, jit

P = ParamSpec("P")
R = TypeVar("R")

HOOKS: list[Callable[..., Any]] = [
    hooks.write, hooks.constrain, hooks.set_clock, hooks.set_rate, hooks.holds, hooks.deadlocked, hooks.power,
]  # fmt: skip
_ENTRIES: list[Callable[..., Any]] = [
    *HOOKS, buffers.release, search.pack_initial, search.begin, search.lead, search.assist, walks.wander,
    cycles.find_cycle, paths.ancestors, paths.load, paths.retrace, paths.write_grades,
    review.scan, review.count_discrete_states, certificate.has_common_exits,
]  # fmt: skip
_SECONDS_PER_CHARACTER = 1e-6  # of IR, to optimise it


class Tiered:
    def __init__(self, build: Callable[[bool], bytes], patience: float, *, optimised: bool = False):
        self._build, self._patience = build, patience
        # Each with the addresses looked up so far. All are kept: a thread may still be running an old one.
        self._tiers: list[tuple[jit.Library, dict[str, int]]] = [(jit.Library(build(optimised)), {})]
        self.upgrade: threading.Thread | None = None
        self._is_final = optimised

    @staticmethod
    def of(ir: str) -> Tiered:
        return Tiered(
            lambda optimise: jit.compile_object(ir, optimise=optimise), 0.01 + len(ir) * _SECONDS_PER_CHARACTER
        )

    @property
    def version(self) -> int:
        return len(self._tiers)

    def address(self, name: str) -> int:
        library, addresses = self._tiers[-1]
        if name not in addresses:
            addresses[name] = library.address(name)
        return addresses[name]

    def ran_for(self, seconds: float) -> None:
        self._patience -= seconds
        if self._patience < 0 and not self._is_final:
            self._is_final = True
            self.upgrade = threading.Thread(target=self._optimise, name="tacheck-optimiser")
            self.upgrade.start()

    def _optimise(self) -> None:
        self._tiers.append((jit.Library(self._build(True)), {}))


class Kernel(Tiered):
    """Depends on no model, so both its tiers are kept on disk."""

    def __init__(self) -> None:
        engine = Path(__file__).parent
        sources = [*sorted(engine.glob("kernel/*.py")), *sorted(engine.glob("native/*.py")), Path(__file__)]
        digest = hashlib.sha256(b"".join([jit.toolchain().encode(), *(source.read_bytes() for source in sources)]))
        self._files = {fast: cache_file(f"kernel-{digest.hexdigest()[:24]}-O{2 * fast}") for fast in (False, True)}
        super().__init__(self._object, 0.1, optimised=self._cached(True) is not None)

    def _cached(self, optimised: bool) -> bytes | None:
        """A file starts with the hash of the rest: running a damaged one could do anything."""
        with suppress(OSError):
            data = file.read_bytes() if (file := self._files[optimised]) else b""
            if data[:32] == hashlib.sha256(data[32:]).digest():
                return data[32:]
        return None

    def _object(self, optimised: bool) -> bytes:
        if code := self._cached(optimised):
            return code
        from tacheck.engine.native.lower import lower  # slow to import, and seldom needed

        code = jit.compile_object(lower(_ENTRIES), optimise=optimised)
        if file := self._files[optimised]:
            with suppress(OSError):
                partial = file.with_suffix(f".{os.getpid()}")
                partial.write_bytes(hashlib.sha256(code).digest() + code)
                partial.replace(file)
        return code

    def __getitem__(self, function: Callable[P, R]) -> Callable[P, R]:
        """The compiled form of an entry point. It runs without Python's global lock."""
        native = _signature(function.__code__.co_argcount)(self.address(function.__name__))
        return lambda *arguments: native(*(getattr(a, "address", a) for a in arguments))  # type: ignore[return-value]


@cache
def _signature(arguments: int) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arguments)


_loading = threading.Lock()
_loaded: list[Kernel] = []


def kernel() -> Kernel:
    """The one kernel of this process. Searches hold bare addresses in it, so it must never be replaced."""
    with _loading:
        if not _loaded:
            _loaded.append(Kernel())
        return _loaded[0]


def preload_kernel() -> None:
    """The very first run has to compile it, which can go on while the model is read."""
    threading.Thread(target=kernel, name="tacheck-loader").start()


def finish_caching() -> None:
    """Wait until the optimised kernel is on disk, if it is being made, so that no later run has to."""
    if _loaded and (upgrade := _loaded[0].upgrade):
        upgrade.join()
