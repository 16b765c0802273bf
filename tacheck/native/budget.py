"""The limits on each query, and the thread that enforces them while another does the work."""

from __future__ import annotations

import ctypes
import math
import sys
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from tacheck.base.machine import available_cores, c_library, default_memory
from tacheck.base.stopping import obey
from tacheck.native.jit.memory import Arena, Pool
from tacheck.native.signal import Signal

T = TypeVar("T")

_STACK_BYTES = 32 << 20  # a model's functions keep their arrays on the stack
_PROVISIONAL_BYTES = 96 << 20  # the memory limit until a search is large enough to ask the system for the real one
_starting = threading.Lock()


class LimitReached(Exception):
    """The search was cut short, and has shown nothing."""


class Progress(NamedTuple):
    states: int
    seconds: float
    memory: int
    note: str = ""  # says more than the figures, if it is not empty


def start_thread(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, name="tacheck-search")
    with _starting:
        usual = threading.stack_size(_STACK_BYTES)
        try:
            thread.start()
        except RuntimeError:
            raise MemoryError("the system would not start a thread") from None
        finally:
            threading.stack_size(usual)
    return thread


class Budget:
    def __init__(
        self,
        *,
        timeout: float | None = None,
        max_states: int | None = None,
        max_memory: int | None = None,
        threads: int | None = None,
        progress: Callable[[Progress], None] | None = None,
    ):
        self.timeout, self.max_states = timeout, max_states
        self.threads = threads or available_cores()
        self._max_memory, self._progress = max_memory, progress
        self._arena = Arena()
        advise = ctypes.cast(c_library().madvise, ctypes.c_void_p).value if sys.platform == "linux" else 0
        self.pool = self._arena.new(Pool, limit=max_memory or _PROVISIONAL_BYTES, advise=advise)
        self.signal = self._arena.new(Signal, pool=self.pool)
        self.states = self.memory_failures = 0
        self.note = ""
        self._started = time.monotonic()
        self._stopped = False

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def deadline(self) -> float:
        return math.inf if self.timeout is None else self._started + self.timeout

    @property
    def is_over(self) -> bool:
        return self._stopped

    def prepare_to_grow(self) -> bool:
        """Work out the default memory limit, which a small search need not wait for. False if there is one already."""
        if self._max_memory is not None:
            return False
        self._max_memory = self.pool.limit = default_memory()
        self.pool.full = False
        return True

    def check_time(self) -> None:
        if self._stopped:
            raise LimitReached(f"the time limit of {self.timeout or 0:g} s was reached")

    def check(self) -> None:
        self.check_time()
        if self.pool.full:
            raise self.out_of_memory()

    def out_of_memory(self) -> LimitReached:
        self.memory_failures += 1
        used, limit = (f"{n >> 20:,} MB" if n >= 1 << 20 else f"{n:,} bytes" for n in (self.pool.used, self.pool.limit))
        return LimitReached(f"memory ran out at {used}; the limit is {limit}")

    def _stop(self) -> None:
        self._stopped = True
        self.signal.stop = True

    def supervise(self, work: Callable[[], T], spent: float = 0) -> T:
        """Runs `work` in a new thread, and sets the stop flag at the time limit or on Ctrl-C.

        Python only sees Ctrl-C on its main thread, and not during a call into machine code, so that thread only waits.
        `spent` is the seconds that the query has used in its earlier turns.
        """
        self._started, self._stopped, self.signal.stop, self.pool.full = time.monotonic() - spent, False, False, False
        results: list[T] = []
        errors: list[BaseException] = []
        finished = threading.Event()

        def attempt() -> None:
            obey(self)
            try:
                results.append(work())
            except BaseException as error:
                errors.append(error)
            finally:
                finished.set()

        try:
            try:
                start_thread(attempt)
            except MemoryError:
                finished.set()
                raise
            while not finished.wait(0.05):
                if time.monotonic() >= self.deadline:
                    self._stop()
                if self._progress:
                    self._progress(Progress(self.states, self.seconds, self.pool.used, self.note))
        except BaseException:
            self._stop()
            finished.wait(0.3)
            raise
        if errors:
            raise errors.pop()
        return results.pop()
