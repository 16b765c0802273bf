"""Machine code that gets better while it runs.

Most searches are over before an optimiser would be. So code is first compiled without one; once it has run for about
as long as optimising takes, that is done in the background, and the faster code takes over.

Three environment variables serve tests and debugging:

    TACHECK_OPTIMISE=0 or 1    never optimise, or optimise everything from the start
    TACHECK_CHECK_BOUNDS=1     check all kernels (see bounds.py); it is read on import, before any Arena is made
    TACHECK_DUMP_IR=folder     write each module's IR there, as it is before optimising
"""

from __future__ import annotations

import ctypes
import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

from tacheck.base.cache import fingerprint, read_cached, write_cached
from tacheck.base.stopping import deadline, waited_for
from tacheck.native.jit import llvm
from tacheck.native.jit.emit import symbol

P = ParamSpec("P")
R = TypeVar("R")

_SECONDS_PER_CHARACTER = 1e-6  # of IR, to optimise it
_SECONDS_TO_LOAD = 0.1  # LLVM
_WORTH_WAITING = 0.2  # for an optimiser that is expected to take no more seconds
_CHECKS_BOUNDS = os.environ.get("TACHECK_CHECK_BOUNDS") == "1"

if _CHECKS_BOUNDS:
    from tacheck.native.jit.bounds import check_all_arenas

    check_all_arenas()


def _dump(name: str, make_ir: Callable[[], str]) -> None:
    if folder := os.environ.get("TACHECK_DUMP_IR"):
        ir = make_ir().encode()
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, f"{name}-{fingerprint(ir)[:12]}.ll").write_bytes(ir)


# Each with the deadline of the query that started it.
_quick_optimisers = WeakKeyDictionary[threading.Thread, float]()
_compiling: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()  # by the name of the entry in the cache


def finish_caching() -> None:
    """Wait until what is being optimised is on disk, so that no later run has to start on it.

    Not for a large model, nor past a query's time limit.
    """
    for thread, end in list(_quick_optimisers.items()):
        thread.join(min(end - time.monotonic(), threading.TIMEOUT_MAX))


class Tiered:
    """Code that is compiled quickly at first, and again with the optimiser once it has run for `patience` seconds.

    Both versions are cached under `key`, which must determine the IR. A later run starts with the better one.
    """

    def __init__(self, name: str, key: str, make_ir: Callable[[], str], patience: float, *, optimised: bool = False):
        _dump(name, make_ir)
        self._make_ir, self._patience, self._is_quick = make_ir, patience, patience <= _WORTH_WAITING
        self._stem = f"{name}-{fingerprint(llvm.toolchain(), key)}"
        forced = {"0": False, "1": True}.get(os.environ.get("TACHECK_OPTIMISE", ""))
        best = read_cached(f"{self._stem}-O2") if forced is None else None
        optimised = optimised or bool(best) if forced is None else forced
        # Each with the addresses looked up so far. All are kept: a thread may still be running an old one.
        self._tiers: list[tuple[llvm.Library, dict[str, int]]] = [(llvm.load(best or self._object(optimised)), {})]
        self._is_final = optimised or forced is not None

    @staticmethod
    def of(ir: str) -> Tiered:
        """The IR must hold no address of this process."""
        return Tiered("module", ir, lambda: ir, 0.01 + len(ir) * _SECONDS_PER_CHARACTER)

    def _object(self, optimised: bool) -> bytes:
        name = f"{self._stem}-O{2 * optimised}"
        return read_cached(name) or waited_for(partial(self._compile, name, optimised))

    def _compile(self, name: str, optimised: bool) -> bytes:
        with _compiling.setdefault(name, threading.Lock()):  # an earlier query may have given up waiting for it
            if not (code := read_cached(name)):
                code = llvm.compile_object(self._make_ir(), optimise=optimised)
                write_cached(name, code)
            return code

    @property
    def version(self) -> int:
        return len(self._tiers)

    def address(self, name: str) -> int:
        """It may replace an older address while other threads call through that, with no ordering, also on ARM.

        An aligned word is read whole, both versions stay valid and do the same, and the code was in place and the
        instruction caches cleared before its library was listed here.
        """
        library, addresses = self._tiers[-1]
        if name not in addresses:
            addresses[name] = library.address(name)
        return addresses[name]

    def ran_for(self, seconds: float) -> None:
        self._patience -= seconds
        if self._patience < (0 if llvm.is_loaded() else -_SECONDS_TO_LOAD) and not self._is_final:
            self._is_final = True
            with suppress(RuntimeError, MemoryError):  # the system grants no more threads
                thread = threading.Thread(target=self._optimise, name="tacheck-optimiser")
                thread.start()
                if self._is_quick:
                    _quick_optimisers[thread] = deadline()

    def _optimise(self) -> None:
        with suppress(Exception):  # the code that is running gives the same answers
            self._tiers.append((llvm.load(self._object(True)), {}))


class Kernel(Tiered):
    """Python functions as machine code. It depends only on `sources`, so finding it in the cache takes no IR.

    A `checked` kernel raises BoundsError rather than do anything undefined. Its arrays must be from a CheckedArena.
    """

    def __init__(
        self,
        name: str,
        entries: Sequence[Callable[..., Any]],
        sources: Iterable[Path],
        *,
        optimised: bool = False,
        checked: bool = False,
    ):
        self._symbols = {entry: symbol(entry) for entry in entries}
        self._run: Callable[..., int] | None = None
        if checked := checked or _CHECKS_BOUNDS:
            from tacheck.native.jit.bounds import run

            self._run = run
        files = sorted([*sources, *Path(__file__).parent.glob("*.py")], key=str)
        key = fingerprint(f"{checked} {sorted(self._symbols.values())}", *files)
        super().__init__(name, key, self._lower, 0.1, optimised=optimised)

    def _lower(self) -> str:
        from tacheck.native.jit.lower import lower  # slow to import, and seldom needed

        return lower(self._symbols, checked=self._run is not None)

    def address(self, name: str) -> int:
        """Of an entry point. Where two have the same name, put the module's name and a dot before it."""
        found = [full for entry, full in self._symbols.items() if name in (entry.__name__, full)]
        if len(found) != 1:
            raise LookupError(f"{len(found)} entry points are named {name}")
        return super().address(found[0])

    def __getitem__(self, function: Callable[P, R]) -> Callable[P, R]:
        """The compiled form of an entry point. It runs without Python's global lock."""
        native = self.bare(function)
        return lambda *arguments: native(*(getattr(a, "address", a) for a in arguments))  # type: ignore[return-value]

    def bare(self, function: Callable[..., Any]) -> Callable[..., int]:
        """The same, but quicker to call, as it takes addresses in place of structs and arrays."""
        native: Callable[..., int] = _signature(function.__code__.co_argcount)(super().address(self._symbols[function]))
        return partial(self._run, native) if self._run else native


@cache
def _signature(arguments: int) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arguments)
