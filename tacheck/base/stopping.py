"""Lets the work that prepares a search obey the query's time limit and Ctrl-C, however deep in a pass it is.

The limit belongs to the thread that works on the query, so the passes need no parameter for it. In any other thread
these functions never raise.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from typing import Protocol, TypeVar

T = TypeVar("T")

# After the limit, a little work is still needed to put the result into words. This many steps take some milliseconds.
GRACE_STEPS = 5_000


class TimeLimit(Protocol):
    @property
    def is_over(self) -> bool: ...

    @property
    def deadline(self) -> float:
        """By `time.monotonic`."""

    def check_time(self) -> None:
        """Raises if it is over."""


class _Thread(threading.local):
    limit: TimeLimit | None = None
    late_steps = 0


_thread = _Thread()


def obey(limit: TimeLimit) -> None:
    """For the rest of this thread's life."""
    _thread.limit = limit


def deadline() -> float:
    return _thread.limit.deadline if _thread.limit else math.inf


def check_stop() -> None:
    if limit := _thread.limit:
        limit.check_time()


def count_step() -> None:
    """Call it for each node in a pass over the model. A pass that is short is allowed to finish."""
    if (limit := _thread.limit) and limit.is_over:
        _thread.late_steps += 1
        if _thread.late_steps % GRACE_STEPS == 0:
            limit.check_time()


def waited_for(work: Callable[[], T]) -> T:
    """For work that cannot be stopped, such as LLVM's. It gets a thread of its own, and only the wait is stopped."""
    if _thread.limit is None:
        return work()
    from concurrent.futures import ThreadPoolExecutor, wait  # slow to import, and a run with a warm cache has no need

    check_stop()
    pool = ThreadPoolExecutor(1, "tacheck-compiler")
    try:
        future = pool.submit(work)
    except RuntimeError:
        raise MemoryError("the system would not start a thread") from None
    pool.shutdown(wait=False)
    while wait([future], 0.02).not_done:
        check_stop()
    return future.result()
