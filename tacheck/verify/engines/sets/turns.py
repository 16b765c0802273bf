"""Work that can be put aside at any point, even inside an operation on diagrams, and taken up again."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from tacheck.native.budget import start_thread

T = TypeVar("T")


class lazy(Generic[T]):
    """A cached property. That of Python 3.11 has one lock for all instances, which paused work would keep."""

    def __init__(self, compute: Callable[[Any], T]):
        self._compute = compute

    def __get__(self, instance: object, _owner: type) -> T:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


class _Abandoned(Exception):
    pass


class Turns:
    """The work has a thread of its own, but only runs while the caller of `resume` waits for it."""

    def __init__(self, work: Callable[[], None]):
        self._work = work
        self._thread: threading.Thread | None = None
        self._theirs, self._ours = threading.Semaphore(0), threading.Semaphore(0)
        self._errors: list[BaseException] = []
        self._is_abandoned = self.is_done = False

    def _run(self) -> None:
        try:
            self._work()
        except BaseException as error:
            self._errors.append(error)
        finally:
            self.is_done = True
            self._ours.release()

    def resume(self) -> None:
        """Until the work pauses or ends. Raises what it raises."""
        if self._thread is None:
            self._thread = start_thread(self._run)
        else:
            self._theirs.release()
        self._ours.acquire()
        if self._errors and not self._is_abandoned:
            raise self._errors.pop()

    def pause(self) -> None:
        """For the work to call."""
        self._ours.release()
        self._theirs.acquire()
        if self._is_abandoned:
            raise _Abandoned

    def abandon(self) -> None:
        self._is_abandoned = True
        if self._thread and not self.is_done:
            self.resume()
        self._errors.clear()
