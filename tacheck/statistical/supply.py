"""The batches of runs for one query, in order: from this machine's threads, or from a cluster's workers."""

from __future__ import annotations

import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, wait
from functools import lru_cache
from itertools import islice

from tacheck.base.cluster import Cluster, ClusterError, WorkersDied, stop_if_unwanted
from tacheck.base.errors import Source, Span
from tacheck.language.typecheck.system import System
from tacheck.native.budget import Budget, LimitReached
from tacheck.statistical.runs.experiment import check_experiment
from tacheck.statistical.runs.sampler import Batch, Sampler

_FEWEST, _MOST = 8, 32_768  # runs in a batch
_GROWTH = 16  # a batch has that many times fewer runs than all before it, so that few are drawn in vain
_WAIT_FOR_WORKERS = 10.0  # seconds

Batches = Generator[list[Batch], None, None]  # one for each trial


def _schedule(most: int | None) -> Iterator[tuple[int, int]]:
    """The first run of each batch, and how many. It is the same everywhere, so that sums are rounded alike."""
    first = 0
    while first != most:
        count = min(max(first // _GROWTH, _FEWEST), _MOST, (most or first + _MOST) - first)
        yield first, count
        first += count


def local(samplers: list[Sampler], seed: int, most: int | None) -> Batches:
    for first, count in _schedule(most):
        yield [sampler.sample(seed, first, count) for sampler in samplers]


def remote(
    address: str, again: Callable[[], System], formula: str, seed: int, most: int | None, budget: Budget
) -> Batches:
    """`again` loads the model, and can be pickled."""
    job, waiting, schedule = pickle.dumps((again, formula)), deque[Future[list[Batch]]](), _schedule(most)
    with Cluster(address, lambda _: None) as cluster:
        while True:
            for first, count in islice(schedule, max(2 * _slots(cluster, address, budget) - len(waiting), 0)):
                waiting.append(cluster.submit(_on_worker, job, seed, first, count))
            if not waiting:
                return
            if wait([waiting[0]], 0.05).done:
                try:
                    yield waiting.popleft().result()
                except WorkersDied as error:
                    raise LimitReached(f"a batch of runs was lost, as {error}") from None


def _slots(cluster: Cluster, address: str, budget: Budget) -> int:
    until = time.monotonic() + _WAIT_FOR_WORKERS
    while True:
        budget.check_time()
        if slots := cluster.slots():
            return slots
        if time.monotonic() > until:
            raise ClusterError("the scheduler has no workers", hint=f"start one with: dask worker {address}")
        time.sleep(0.05)


class _Station:
    """What one thread of a worker keeps from one batch to the next."""

    def __init__(self, job: bytes):
        again, formula = pickle.loads(job)
        experiment = check_experiment(Span(Source("", formula), 0, len(formula)), again())
        self.budget = Budget(threads=1, progress=lambda _: stop_if_unwanted())
        self.samplers = [Sampler(experiment, trial, self.budget) for trial in range(len(experiment.trials))]


@lru_cache(64)
def _station(job: bytes, _thread: int) -> _Station:
    return _Station(job)


def _on_worker(job: bytes, seed: int, first: int, count: int) -> list[Batch]:
    station = _station(job, threading.get_ident())
    try:
        return station.budget.supervise(lambda: [sampler.sample(seed, first, count) for sampler in station.samplers])
    except BaseException:
        _station.cache_clear()  # its runs may be slow to stop
        raise
