"""Gives each board a thread on which to do the same work. They take turns, and the first to finish is kept."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

from tacheck.native.budget import LimitReached
from tacheck.verify import tuning
from tacheck.verify.engines.boards.explicit import Explicit
from tacheck.verify.engines.boards.protocol import Board, Setting
from tacheck.verify.engines.boards.symbolic import Symbolic, suits
from tacheck.verify.engines.sets.turns import Turns
from tacheck.verify.query.options import EngineName

T = TypeVar("T")


class TooDear(Exception):
    """Work that only adds to an answer has had its effort."""


class Meter:
    """Counts a board's effort, and calls `when_spent` past the `most`."""

    def __init__(self) -> None:
        self.spent, self.most = 0, 0.0
        self.when_spent: Callable[[], None] = lambda: None

    def __call__(self, effort: int) -> None:
        self.spent += effort
        while self.spent > self.most:
            self.when_spent()


class _Runner(Generic[T]):
    def __init__(self, kind: Callable[[Setting], Board], setting: Setting, work: Callable[[Board], T]):
        self.kind, self.meter, self.boards, self.results = kind, Meter(), list[Board](), list[T]()

        def run() -> None:
            self.boards.append(kind(setting._replace(spend=self.meter)))
            self.results.append(work(self.boards[0]))

        self.turns = Turns(run)
        self.meter.when_spent = self.turns.pause

    def give_up(self) -> None:
        self.turns.abandon()
        for board in self.boards:
            board.close()


def race(setting: Setting, engine: EngineName, work: Callable[[Board], T]) -> T:
    """The more regions there are to a place, the larger the share of the sets."""
    kinds: list[Callable[[Setting], Board]] = [Explicit] * (engine != "sets")
    kinds += [Symbolic] * (engine != "states" and not setting.is_whole and suits(setting.bounds))
    if not kinds:
        raise LimitReached("the sets engine solves no game in integer time, nor one that compares two clocks")
    runners, (total, growth) = [_Runner(kind, setting, work) for kind in kinds], tuning.GAME_TURNS
    spread, (least, most) = 1.0, tuning.GAME_SHARES
    try:
        while True:
            for runner in list(runners):
                share = min(max(spread / tuning.GAME_SPREAD, least), most) if runner.kind is Symbolic else 1
                runner.meter.most = total * share
                try:
                    if runner.meter.most > runner.meter.spent:
                        runner.turns.resume()
                except (LimitReached, MemoryError):
                    setting.budget.check_time()
                    if len(runners) == 1:
                        raise
                    setting.budget.pool.full = False
                    runners.remove(runner)
                    runner.give_up()
                if runner.results:
                    runners.remove(runner)
                    runner.meter.most = float("inf")
                    return runner.results[0]
                spread = next((board.spread for board in runner.boards if isinstance(board, Explicit)), spread)
            total *= growth
    finally:
        for runner in runners:
            runner.give_up()
