"""The one loop that gives turns: to the searches for a question, to the queries of a batch, and to an audit's probes.

Turns are measured in effort and not in seconds, so every run has the same outcome.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Generic, TypeVar

from tacheck.native.budget import Budget, LimitReached

T = TypeVar("T")

UNLIMITED = 2**60

# It works until its account is empty, then yields, and goes on when it is resumed.
Task = Generator[None, None, T]


class Account:
    """What is spent from it is spent from its parent too."""

    def __init__(self, parent: Account | None = None, granted: int = UNLIMITED):
        self._parent, self.granted, self.spent = parent, granted, 0

    @property
    def left(self) -> int:
        return min(self.granted - self.spent, self._parent.left if self._parent else UNLIMITED)

    def spend(self, effort: int) -> None:
        self.spent += effort
        if self._parent:
            self._parent.spend(effort)


Work = Callable[[Account], Task[T]]


class Job(Generic[T]):
    """Its work starts with its first turn. `share` is asked anew before each; with 0 it waits."""

    def __init__(self, work: Work[T], parent: Account, share: Callable[[], float] = lambda: 1):
        self.account, self.share = Account(parent, 0), share
        self.task = work(self.account)


class Turns(Generic[T]):
    """In each round every job works until it has spent its share of a total, which grows from round to round."""

    def __init__(self, jobs: Iterable[Job[T]], account: Account, pace: tuple[int, float]):
        self.jobs, self._account, self._pace = list(jobs), account, pace

    def until_one_ends(self) -> Task[tuple[Job[T], T]]:
        """Some job must have a share. The total starts small again, since the end of one job can wake others."""
        total, growth = self._pace
        while True:
            for job in self.jobs:
                own = job.account
                own.granted = int(total * job.share())
                try:
                    while own.spent < own.granted:
                        while self._account.left <= 0:
                            yield
                        next(job.task)
                except StopIteration as done:
                    self.jobs.remove(job)
                    return job, done.value
            total = int(total * growth) + 1

    def cancel(self, jobs: Iterable[Job[T]]) -> None:
        for job in list(jobs):
            self.jobs.remove(job)
            job.task.close()

    def close(self) -> None:
        self.cancel(self.jobs)


def up_to_a_limit(work: Work[T], budget: Budget, account: Account) -> Task[T | LimitReached]:
    """A limit on memory or states ends this work alone, and leaves the field to the rest. The time limit ends all."""
    try:
        return (yield from work(account))
    except (LimitReached, MemoryError) as limit:
        budget.check_time()
        budget.pool.full = False
        return LimitReached(str(limit)) if isinstance(limit, LimitReached) else budget.out_of_memory()


def within(most: int, work: Work[T], account: Account) -> Task[T | None]:
    """Gives up after that much effort."""
    own = Account(account, most)
    with closing(work(own)) as task:
        while True:
            try:
                next(task)
            except StopIteration as done:
                result: T = done.value
                return result
            if own.spent >= most:
                return None
            yield


def finish(task: Task[T]) -> T:
    """One whose account is unlimited."""
    try:
        next(task)
    except StopIteration as done:
        result: T = done.value
        return result
    raise AssertionError("an unlimited account is empty")
