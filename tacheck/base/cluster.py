"""A Dask cluster as an Executor, whose workers are known to have this very tacheck."""

from __future__ import annotations

import logging
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from tacheck.base.cache import fingerprint
from tacheck.base.data import GRAMMARS
from tacheck.base.errors import InvalidError

P = ParamSpec("P")
T = TypeVar("T")

SECONDS_TO_ANSWER = 5.0
_SECONDS_BETWEEN_COUNTS = 1.0
# They would add tracebacks to what the errors here say, and print one for a result that is on its way at the end.
_NOISY_LOGS = ("distributed", "distributed.client", "tornado.application")
_SAME_VERSION = "install the same one on every worker, and restart them"


class ClusterError(InvalidError):
    """No more work can be done on the cluster."""


class WorkersDied(Exception):
    """Dask gave a job to several workers in turn, and each of them died."""


@cache
def version() -> str:
    """With a digest of the code, since two checkouts can differ under one number."""
    from importlib import metadata

    files = [*sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix), *sorted(GRAMMARS.glob("*.lark"))]
    digest = fingerprint(*(file.read_text(encoding="utf-8") for file in files))  # as text: line ends do not count
    return f"{metadata.version('tacheck')} ({digest[:8]})"


def _checking() -> Callable[[str, bytes | None], tuple[str | None, Any]]:
    """Dask sends a nested function by value. So the scheduler needs no tacheck, and a worker may have any."""

    def tacheck_job(wanted: str, call: bytes | None) -> tuple[str | None, Any]:
        """The worker's version, and if that is the one wanted, the pickled value of the call."""
        try:
            own = import_module("tacheck.base.cluster").version()
        except ImportError:
            return None, None
        return own, pickle.dumps(pickle.loads(call)()) if call and own == wanted else None

    return tacheck_job


def _require_same(theirs: str | None, worker: str) -> None:
    if theirs != version():
        has = f"tacheck {theirs}" if theirs else "no tacheck that can work for a cluster"
        raise ClusterError(f"{worker} has {has}, and this is tacheck {version()}", hint=_SAME_VERSION)


class Cluster(Executor):
    """It and its futures raise ClusterError. `tell` hears that there are no workers."""

    def __init__(self, address: str, tell: Callable[[str], None]):
        if not isinstance(address, str) or not address.strip():  # Dask would start a cluster of its own
            raise InvalidError(f"{address!r} is not the address of a scheduler", hint="write it as in tcp://HOST:8786")
        try:
            from distributed import Client
        except ImportError:
            hint = "in tacheck's folder, run: pip install '.[cluster]'"
            raise ClusterError("a scheduler needs Dask, which is not installed", hint=hint) from None
        self._address, self._tell = address, tell
        self._slots: int | None = None
        self._counted = 0.0
        self._levels = {log: log.level for log in map(logging.getLogger, _NOISY_LOGS)}
        for log in self._levels:
            log.setLevel(logging.CRITICAL)
        try:
            self._client: Any = Client(address, timeout=SECONDS_TO_ANSWER, set_as_default=False)  # type: ignore[no-untyped-call]
        except Exception as error:  # Dask has no one class for a wrong address, or for what is no scheduler
            self._restore_logs()
            cause = f"no answer in {SECONDS_TO_ANSWER:g} s" if isinstance(error, OSError) else str(error)
            hint = "give the address that `dask scheduler` prints"
            raise ClusterError(f"cannot reach a scheduler at {address} ({cause})", hint=hint) from None
        self._executor = self._client.get_executor(pure=False)  # type: ignore[no-untyped-call]
        try:
            found = {}
            with self._connected(), suppress(TimeoutError):  # a worker that is slow to tell is checked by its first job
                found = self._client.run(
                    _checking(), version(), None, on_error="ignore", callback_timeout=SECONDS_TO_ANSWER
                )
            for worker, (theirs, _) in sorted(found.items()):
                _require_same(theirs, f"the worker at {worker}")
        except BaseException:
            self.shutdown()
            raise

    def _restore_logs(self) -> None:
        for log, level in self._levels.items():
            log.setLevel(level)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise ClusterError(f"lost the connection to the scheduler at {self._address}") from None

    def slots(self) -> int:
        """How many jobs the workers can run at once. They come and go."""
        if not self._slots or time.monotonic() > self._counted + _SECONDS_BETWEEN_COUNTS:
            with self._connected():
                slots = sum(self._client.nthreads(callback_timeout=12 * SECONDS_TO_ANSWER).values())
            if not slots and self._slots != 0:
                self._tell(f"The scheduler has no workers; waiting for one. To start it: dask worker {self._address}")
            self._slots, self._counted = slots, time.monotonic()
        return self._slots

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Each job checks the version again, for the sake of workers that join later."""
        call, outer = pickle.dumps(partial(fn, *args, **kwargs)), Future[T]()

        def pass_on(inner: Future[tuple[str | None, bytes]]) -> None:
            from distributed import KilledWorker

            if outer.set_running_or_notify_cancel():
                try:
                    if inner.cancelled():
                        raise ClusterError(f"lost the connection to the scheduler at {self._address}")
                    theirs, value = inner.result()
                    _require_same(theirs, "a worker that has joined")
                    outer.set_result(pickle.loads(value))
                except KilledWorker as error:
                    outer.set_exception(WorkersDied(f"{error.allowed_failures + 1} workers died while they had it"))
                except Exception as error:
                    outer.set_exception(error)

        with self._connected():
            inner = self._executor.submit(_checking(), version(), call)
        inner.add_done_callback(pass_on)
        outer.add_done_callback(lambda _: outer.cancelled() and inner.cancel())
        return outer

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """The scheduler drops the jobs of a client that leaves."""
        try:
            self._client.close(timeout=SECONDS_TO_ANSWER)
        except (OSError, CancelledError):
            pass
        finally:
            self._restore_logs()


def stop_if_unwanted() -> None:
    """For a job to call now and then. Dask cannot stop a running task, but marks it as cancelled if its client leaves.

    What this raises makes Dask run the job elsewhere, if it is only the worker that is leaving.
    """
    from distributed import Reschedule, Status, get_worker

    worker = get_worker()
    if worker.status in (Status.closing, Status.closed):
        raise Reschedule
    if worker.state.tasks[worker.get_current_task()].state == "cancelled":
        raise Reschedule


def memory_share() -> int | None:
    """In a job: the worker's memory limit, if it has one, divided among its threads."""
    from distributed import get_worker

    worker = get_worker()
    limit = worker.memory_manager.memory_limit
    return limit // worker.state.nthreads if limit else None
