"""Lets searches take turns. Their effort is counted in work and not in seconds, so every run has the same outcome."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import NamedTuple, TypeVar

from tacheck.native.budget import Budget, LimitReached
from tacheck.verify.proof.terms import Conclusion

T = TypeVar("T")

UNLIMITED = 2**60
FIRST_TURN = 10_000
_GROWTH = 3

# It works until its account is empty, then yields, and goes on when it is resumed.
Task = Generator[None, None, T]


class Account:
    """What is spent from it is spent from its parent too."""

    def __init__(self, parent: Account | None, granted: int):
        self._parent, self.granted, self.spent = parent, granted, 0

    @property
    def left(self) -> int:
        return min(self.granted - self.spent, self._parent.left if self._parent else UNLIMITED)

    def spend(self, effort: int) -> None:
        self.spent += effort
        if self._parent:
            self._parent.spend(effort)


Attempt = Callable[[Account], Task[Conclusion | None]]


def within(most: int, attempt: Attempt, account: Account) -> Task[Conclusion | None]:
    """Gives up after that much effort."""
    own = Account(account, most)
    with closing(attempt(own)) as task:
        while True:
            try:
                next(task)
            except StopIteration as done:
                conclusion: Conclusion | None = done.value
                return conclusion
            if own.spent >= most:
                return None
            yield


def finish(attempt: Attempt, most: int = UNLIMITED) -> Conclusion | None:
    """With nothing else to take turns with."""
    try:
        next(within(most, attempt, Account(None, UNLIMITED)))
    except StopIteration as done:
        conclusion: Conclusion | None = done.value
        return conclusion
    raise AssertionError("an unlimited account is empty")


class Runner(NamedTuple):
    """One that is not `decisive` may never end, and only runs beside one that is."""

    attempt: Attempt
    share: Callable[[], float]
    decisive: bool = False


def race(runners: Iterable[Runner], budget: Budget, account: Account) -> Task[Conclusion | None]:
    """The first conclusion of any. One that reaches a limit on memory or states leaves the field to the others."""
    accounts = {runner: Account(account, 0) for runner in runners}
    tasks = {runner: runner.attempt(own) for runner, own in accounts.items()}
    limits: list[LimitReached] = []
    turn = FIRST_TURN
    try:
        while True:
            for runner, task in list(tasks.items()):
                own = accounts[runner]
                own.granted = int(turn * runner.share()) if len(tasks) > 1 else UNLIMITED
                try:
                    while own.spent < own.granted:
                        while account.left <= 0:
                            yield
                        next(task)
                    continue
                except StopIteration as done:
                    if conclusion := done.value:
                        assert isinstance(conclusion, Conclusion)
                        return conclusion
                except (LimitReached, MemoryError) as limit:
                    budget.check_time()
                    budget.pool.full = False
                    if runner.decisive:
                        limits.append(limit if isinstance(limit, LimitReached) else budget.out_of_memory())
                del tasks[runner]
                if not any(other.decisive and other.share() for other in tasks):
                    if limits:
                        raise limits[0]
                    return None
            turn = min(turn * _GROWTH, UNLIMITED)
    finally:
        for task in tasks.values():
            task.close()
