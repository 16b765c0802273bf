"""Calls functions in other processes, one call to a process at a time.

Unlike with multiprocessing and the pools that are built on it, a process that dies fails only its own call, a running
call can be stopped, the caller's main script is not run again, the caller may be a daemon such as a Dask worker, and no
process outlives its parent, however that ends. Calls and replies are pickled through the standard streams, which are
the pipes that every system can hand to a child.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, BinaryIO, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_START = """
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
sys.path[:] = sys.argv[1:]
from tacheck.base.processes import serve
serve()
"""
_READY = b"tacheck is ready\n"  # what comes before it, Python printed as it started
_IDLE_SECONDS = 5  # until a process without work is ended
_LOOK_SECONDS = 0.05


class Died(Exception):
    """The process ended before its call returned. The argument says how."""


class Raised(Exception):
    """The function raised an exception. The argument is its traceback."""


def private_streams() -> tuple[BinaryIO, BinaryIO]:
    """Takes stdin and stdout for a protocol. All other code then reads nothing, and prints to stderr.

    Windows needs that for stdin too: while one thread waits to read it, another would hang in loading a library.
    """
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return requests, replies


def serve() -> None:
    """The main function of a process."""
    (requests, replies), calls = private_streams(), SimpleQueue[bytes]()

    def listen() -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                calls.put(pickle.load(requests))
        os._exit(0)  # the parent is gone

    threading.Thread(target=listen, daemon=True).start()
    replies.write(_READY)
    while True:
        try:
            reply = pickle.dumps(pickle.loads(calls.get())())
        except Exception:
            import traceback

            reply = pickle.dumps(Raised(traceback.format_exc()))
        with suppress(OSError):
            pickle.dump(reply, replies)
            replies.flush()


class _Process:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-c", _START, *map(os.path.abspath, sys.path)]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._thread = ThreadPoolExecutor(1, "tacheck-pipe")  # on Windows a pipe cannot be read with a time limit
        self._is_ready = False

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def _exchange(self, call: bytes) -> Any:
        requests, replies = self._child.stdin, self._child.stdout
        assert requests and replies
        pickle.dump(call, requests)
        requests.flush()
        self._is_ready = self._is_ready or any(line.endswith(_READY) for line in replies)
        return pickle.load(replies)

    def call(self, function: Callable[[], object], look: Callable[[], None]) -> Any:
        reply = self._thread.submit(self._exchange, pickle.dumps(function))
        while wait([reply], _LOOK_SECONDS).not_done:
            look()
        if reply.exception():
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(1)
            self._child.kill()
            raise Died(_ending(self._child.wait()))
        return pickle.loads(reply.result())

    def end(self) -> None:
        self._child.kill()
        self._child.wait()
        with suppress(OSError), self._child:  # which closes the pipes
            self._thread.shutdown()


def _ending(status: int) -> str:
    if status == -9:  # SIGKILL
        return "its process was killed, perhaps for lack of memory"
    if status < 0:
        return f"its process died of signal {-status} ({signal.strsignal(-status)})"
    return f"its process ended with status {status if status < 256 else hex(status)}"  # as Windows names a crash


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
