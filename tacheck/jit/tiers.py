"""Machine code that gets better while it runs.

Most searches are over before an optimiser would be. So code is first compiled without one; once it has run for about
as long as optimising takes, that is done in the background, and the faster code takes over.
"""

from __future__ import annotations

import ctypes
import hashlib
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from tacheck.cache import read_cached, write_cached
from tacheck.jit import llvm

P = ParamSpec("P")
R = TypeVar("R")

_SECONDS_PER_CHARACTER = 1e-6  # of IR, to optimise it


class Tiered:
    def __init__(self, build: Callable[[bool], bytes], patience: float, *, optimised: bool = False):
        self._build, self._patience = build, patience
        # Each with the addresses looked up so far. All are kept: a thread may still be running an old one.
        self._tiers: list[tuple[llvm.Library, dict[str, int]]] = [(llvm.Library(build(optimised)), {})]
        self.upgrade: threading.Thread | None = None
        self._is_final = optimised

    @staticmethod
    def of(ir: str) -> Tiered:
        return Tiered(
            lambda optimise: llvm.compile_object(ir, optimise=optimise), 0.01 + len(ir) * _SECONDS_PER_CHARACTER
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
        self._tiers.append((llvm.Library(self._build(True)), {}))


class Kernel(Tiered):
    """Python functions as machine code. It depends only on `sources`, so both its tiers are kept on disk."""

    def __init__(
        self, name: str, entries: Sequence[Callable[..., Any]], sources: Iterable[Path], *, optimised: bool = False
    ):
        self._entries = entries
        files = sorted([*sources, *Path(__file__).parent.glob("*.py")])
        digest = hashlib.sha256(b"".join([llvm.toolchain().encode(), *(file.read_bytes() for file in files)]))
        self._names = {fast: f"{name}-{digest.hexdigest()[:24]}-O{2 * fast}" for fast in (False, True)}
        super().__init__(self._object, 0.1, optimised=optimised or read_cached(self._names[True]) is not None)

    def _object(self, optimised: bool) -> bytes:
        if code := read_cached(self._names[optimised]):
            return code
        from tacheck.jit.lower import lower  # slow to import, and seldom needed

        code = llvm.compile_object(lower(self._entries), optimise=optimised)
        write_cached(self._names[optimised], code)
        return code

    def __getitem__(self, function: Callable[P, R]) -> Callable[P, R]:
        """The compiled form of an entry point. It runs without Python's global lock."""
        native = _signature(function.__code__.co_argcount)(self.address(function.__name__))
        return lambda *arguments: native(*(getattr(a, "address", a) for a in arguments))  # type: ignore[return-value]


@cache
def _signature(arguments: int) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arguments)
