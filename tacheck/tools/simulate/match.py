"""A simulation of a game, in which the winner keeps to its strategy and the user has the other side."""

from __future__ import annotations

from collections.abc import Iterable

from tacheck.base.errors import InvalidError, RunError, Span, UnsupportedError
from tacheck.language.loading import Loaded
from tacheck.language.syntax.queries import is_strategic
from tacheck.model.interpreter.semantics import Transition
from tacheck.model.interpreter.window import End, Time, Window, tidy
from tacheck.model.network import is_controllable
from tacheck.native.budget import LimitReached
from tacheck.tools.batch import Verifier, budget_for
from tacheck.tools.simulate.simulation import Simulation
from tacheck.verify.games.advice import Advice, Guide
from tacheck.verify.games.solver import Solved
from tacheck.verify.query.options import Options
from tacheck.verify.result import Explanation


def match_for(model: Loaded, formula: Span) -> Match:
    if not is_strategic(formula):
        raise InvalidError("this is not a game", formula, hint="write it as in: control: A<> goal")
    budget = budget_for(model.system.network, options := Options(), None)
    games = Verifier(model).games(options, budget)
    try:
        return Match(budget.supervise(lambda: games.to_play(formula)))
    except LimitReached as limit:
        raise UnsupportedError(f"the game is too large to play: {limit}", formula) from None


class Match(Simulation):
    """The winner's next move is among the `transitions`, at the one delay at which it comes unless the user's does."""

    def __init__(self, solved: Solved):
        board, aims, strategy = solved.board, solved.aims, solved.strategy
        assert strategy
        self._solved, self.winner = solved, "controller" if solved.is_won else "environment"
        moves, over = strategy.mine if solved.is_won else strategy.theirs, board.everything - aims.safe
        self._guide = Guide(board, moves, strategy, over | aims.ends(board))
        super().__init__(board.setting.facts.network)

    def _arrive(self, error: RunError | None = None) -> None:
        super()._arrive(error)
        advice = self._guide.at(*self._moment.state)
        assert advice
        self._is_stuck, end = not self.transitions, advice.end
        self.is_over = bool(end and end.first == End(0))
        self.delays = self.delays.meet(advice.delays)
        own = [way for way in self.transitions if is_controllable(way.action) == self._solved.is_won]
        others = [way for way in self.transitions if is_controllable(way.action) != self._solved.is_won]
        before = Window(last=End(end.first.at, end.first.side - 1)) if end else Window()
        self.delays = self.delays.meet(Window(last=End(end.earliest()))) if end else self.delays
        self.answer = answer = self._planned(
            advice, _within(own, before), is_pressed=not (end or self.delays.is_endless)
        )
        if answer:
            first = answer.window.first
            self.delays = Window(last=End(delay := self._delay_in(answer.window)))
            self.answer = answer._replace(window=Window(End(delay), End(delay)))
            before = self.delays if self._solved.is_won else Window(last=End(first.at, first.side - 1))
        self.transitions = [*_within(others, before.meet(self.delays)), *filter(None, [self.answer])]
        self.faults = []  # a winner's strategy is only trusted if nothing fails before the game is over

    def _planned(self, advice: Advice, own: list[Transition], *, is_pressed: bool) -> Transition | None:
        """A permissive strategy waits as long as it may."""
        allowed = [
            piece
            for way in own
            if way.action in advice.actions
            for window in advice.windows(way.action)
            for piece in _within([way], window.meet(self.delays))
        ]
        if self._solved.is_permissive:
            return max(allowed, key=lambda way: way.window.last, default=None) if is_pressed else None
        return min(allowed, key=lambda way: way.window.first, default=None)

    def _delay_in(self, window: Window) -> Time:
        return (Window(window.last) if self._solved.is_permissive and not window.last.side else window).earliest()

    def wait(self, delay: Time) -> None:
        """It ends early where the winner moves, or the game is over."""
        if self.is_over:
            raise InvalidError("the game is over")
        if self.answer and delay >= self.answer.window.first.at:
            self.take(self.answer)
        elif self.delays.admits(delay) or self.delays.last == self._moment.delays.last:
            super().wait(delay)
        else:
            super().wait(tidy((Window(self.delays.last) if not self.delays.last.side else self.delays).earliest()))

    def deadlock(self) -> Explanation | None:
        return super().deadlock() if self._is_stuck and not self.is_over else None

    @property
    def news(self) -> str:
        if self.is_over:
            return f"The {self.winner} has won."
        if self.answer:
            return f"Unless you move first, the {self.winner} makes move {len(self.transitions)}."
        return f"The {self.winner} waits."


def _within(ways: Iterable[Transition], window: Window) -> list[Transition]:
    return [way._replace(window=both) for way in ways if not (both := way.window.meet(window)).is_empty]
