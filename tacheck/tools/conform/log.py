"""A log that can be gone through again, although only a batch of its rows is in memory. The rest is on disk."""

from __future__ import annotations

import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from itertools import chain, islice
from math import gcd
from operator import sub
from tempfile import SpooledTemporaryFile

from tacheck.model.interpreter.window import Time
from tacheck.tools.conform.rows import Reader, Row

_BATCH = 4096  # rows
_IN_MEMORY = 1 << 20  # bytes
_PAUSE = 0.02  # seconds


class Log:
    """A file is read to its end at once, and a stream as it arrives.

    Of the rows so far, `step` divides all times and `longest` is the greatest gap, both in ticks.
    """

    def __init__(self, reader: Reader, lines: Iterable[str], pulse: Callable[[], None], *, is_stream: bool):
        self.reader, self.is_stream = reader, is_stream
        self.step: Time = 0
        self.longest: Time = 0
        self._last: Time = 0
        self._pulse, self._is_closed = pulse, False
        self._spool, self._count = SpooledTemporaryFile(_IN_MEMORY), 0  # noqa: SIM115 (`close` does)
        rows = reader.rows(lines)
        self._unread = self._as_they_arrive(rows) if is_stream else iter(lambda: list(islice(rows, _BATCH)), [])

    def close(self) -> None:
        self._is_closed = True
        self._spool.close()

    def batches(self) -> Iterator[list[Row]]:
        """From the start. Each row that it gives is counted in the figures of the log and of its reader."""
        while not self.is_stream and self._read():
            pass
        self._spool.seek(0)
        for _ in range(self._count):
            yield pickle.load(self._spool)
        yield from iter(self._read, [])

    def _read(self) -> list[Row]:
        self._pulse()
        if batch := next(self._unread, []):
            ticks, finest = [row[1] for row in batch], self.reader.clock.finest
            whole = ticks if finest == 1 else [int(each * finest) for each in ticks]
            self.step = Fraction(gcd(int(self.step * finest), *whole), finest)
            self.longest = max(self.longest, *map(sub, ticks, chain([self._last], ticks)))
            self._last = ticks[-1]
            pickle.dump(batch, self._spool)
            self._count += 1
        return batch

    def _as_they_arrive(self, rows: Iterator[Row]) -> Iterator[list[Row]]:
        """Another thread waits for the stream, so that this one can be stopped."""
        arrived, failures = list[Row](), list[Exception]()

        def receive() -> None:
            try:
                for row in rows:
                    arrived.append(row)
                    while len(arrived) >= 8 * _BATCH and not self._is_closed:
                        time.sleep(_PAUSE / 10)
                    if self._is_closed:
                        return
            except Exception as failure:
                failures.append(failure)

        (thread := threading.Thread(target=receive, name="tacheck-log", daemon=True)).start()
        while thread.is_alive() or arrived:
            self._pulse()
            if len(arrived) < _BATCH:
                thread.join(_PAUSE)
            if batch := arrived[:_BATCH]:
                del arrived[: len(batch)]
                yield batch
        if failures:
            raise failures[0]
