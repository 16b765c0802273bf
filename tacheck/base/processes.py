"""Calls functions in other processes, one call to a process at a time.

Unlike with ProcessPoolExecutor, a process that dies fails only its own call, a running call can be stopped, the
caller's main script is not run again, and no process outlives its parent, however that ends.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_START = "import sys; sys.path[:] = sys.argv[2:]; from tacheck.base.processes import serve; serve(int(sys.argv[1]))"
_IDLE_SECONDS = 5  # until a process without work is ended
_LOOK_SECONDS = 0.05


class Died(Exception):
    """The process ended before its call returned. The argument says how."""


class Raised(Exception):
    """The function raised an exception. The argument is its traceback."""


def serve(descriptor: int) -> None:
    """The main function of a process."""
    connection, calls = Connection(descriptor), SimpleQueue[bytes]()

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                calls.put(connection.recv_bytes())
        os._exit(0)  # the parent is gone

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            reply = pickle.dumps(pickle.loads(calls.get())())
        except Exception:
            import traceback

            reply = pickle.dumps(Raised(traceback.format_exc()))
        with suppress(OSError):
            connection.send_bytes(reply)


class _Process:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        command = [sys.executable, "-P", "-c", _START, str(theirs.fileno()), *map(os.path.abspath, sys.path)]
        # It inherits the mask, so that from its first instruction on it leaves Ctrl-C to the parent.
        usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            # What a model's library prints must not get into the results.
            self._child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2, pass_fds=[theirs.fileno()])
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, usual)
            theirs.close()

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def call(self, function: Callable[[], object], look: Callable[[], None]) -> Any:
        try:
            self._connection.send_bytes(pickle.dumps(function))
            while not self._connection.poll(_LOOK_SECONDS):
                look()
            return pickle.loads(self._connection.recv_bytes())
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(1)
            self.end()
            raise Died(_ending(self._child.returncode)) from None

    def end(self) -> None:
        self._child.kill()
        self._child.wait()
        self._connection.close()


def _ending(status: int) -> str:
    if status == -signal.SIGKILL:
        return "its process was killed, perhaps for lack of memory"
    if status < 0:
        return f"its process died of signal {-status} ({signal.strsignal(-status)})"
    return f"its process ended with status {status}"


class Pool:
    """Has as many processes as there are calls at once. Any thread may call."""

    def __init__(self, idle_seconds: float = _IDLE_SECONDS) -> None:
        self._idle_seconds = idle_seconds
        self._idle: dict[_Process, threading.Timer] = {}
        self._lock = threading.Lock()

    def call(self, function: Callable[[], T], look: Callable[[], None], *, reuse: bool = True) -> T:
        """Raises Died or Raised. While it waits it calls `look`, which can stop it by raising."""
        process = self._take()
        try:
            value: T = process.call(function, look)
        except BaseException:
            process.end()
            raise
        if isinstance(value, Raised):
            process.end()
            raise value
        if reuse:
            with self._lock:
                self._idle[process] = timer = threading.Timer(self._idle_seconds, self._retire, [process])
                timer.daemon = True
                timer.start()
        else:
            process.end()
        return value

    def close(self) -> None:
        for process in list(self._idle):
            self._retire(process)

    def _take(self) -> _Process:
        with self._lock:
            while self._idle:
                process, timer = self._idle.popitem()
                timer.cancel()
                if process.is_alive:
                    return process
                process.end()
        return _Process()

    def _retire(self, process: _Process) -> None:
        with self._lock:
            if timer := self._idle.pop(process, None):
                timer.cancel()
                process.end()


class LocalProcesses(ThreadPoolExecutor):
    """An Executor over a Pool. Shutting it down stops the calls that are running."""

    def __init__(self, count: int, *, reuse: bool = True):
        super().__init__(count, "tacheck-job")
        self._pool, self._closing, self._reuse = Pool(), threading.Event(), reuse

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(self._pool.call, partial(fn, *args, **kwargs), self._look, reuse=self._reuse)

    def _look(self) -> None:
        if self._closing.is_set():
            raise CancelledError

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._closing.set()
        super().shutdown(cancel_futures=True)
        self._pool.close()
