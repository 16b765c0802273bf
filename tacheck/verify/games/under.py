"""Answers an ordinary question about the runs that a strategy allows. Once it has reached its goal it allows all.

So a run has one or two *phases*. In each, what some run can do is what a controller can that makes all the moves.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tacheck.base.errors import UnsupportedError
from tacheck.model import code as c
from tacheck.model.runs.path import Outcome
from tacheck.model.runs.run import Run
from tacheck.model.types import BOOL, WIDE, Other
from tacheck.native.budget import LimitReached
from tacheck.native.kernel.model import FAILED
from tacheck.verify.analysis.bounds import measured_clock
from tacheck.verify.engines.boards.protocol import Board, Moves, Sides, States
from tacheck.verify.engines.boards.zones import Limit
from tacheck.verify.engines.protocol import Best
from tacheck.verify.games.advice import Walk
from tacheck.verify.games.solving import helped, no_moves
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Lasso, Objective, Optimise, Question, Reach, asks_deadlock, expressions_of

_CAP = 4  # times the largest constant: up to where a measured clock is followed


class _Phase(NamedTuple):
    runs: Sides
    ends: States


class _Leg(NamedTuple):
    """In one phase: from where it can be done, by which moves, and up to which states."""

    won: States
    takes: Moves
    until: States


def predicates_of(question: Question, largest: int) -> list[c.Expr]:
    """All that a board must tell apart for it. Raises UnsupportedError."""
    if not isinstance(question, Reach | Optimise | Lasso) or (isinstance(question, Lasso) and question.divergent):
        raise UnsupportedError("`bounds` and --divergent are not supported under a strategy")
    target, stay, item = expressions_of(question)
    if isinstance(question, Optimise) and item and item.type is Other.CLOCK:
        item = c.Constraint(item.span, Other.TIMED, item, None, c.Literal(item.span, WIDE, _CAP * (largest + 1)), False)
    measured = item if isinstance(question, Optimise) else None
    return [_with_deadlock(e, True) for e in (target, stay, measured) if e]


def _with_deadlock(e: c.Expr, truth: bool) -> c.Expr:
    match e:
        case c.Deadlock():
            return c.Literal(e.span, BOOL, int(truth != e.negated))
        case c.Logical() if e.type is Other.TIMED and asks_deadlock(Reach(e)):
            return e.but(operands=tuple(_with_deadlock(operand, truth) for operand in e.operands))
        case c.Quantified() if e.type is Other.TIMED and asks_deadlock(Reach(e)):
            return e.but(body=_with_deadlock(e.body, truth))
    return e


class Under:
    def __init__(self, board: Board, strategy: Sides, ends: States):
        self._board, self._failing = board, board.unknown
        self._phases = [_Phase(helped(board, strategy), ends)]
        self._phases += [_Phase(helped(board, board.sides), board.nothing)] * bool(ends)

    def conclude(self, question: Question) -> Conclusion:
        """It has no proof yet. A failure counts unless a run has settled the question."""
        target, stay, item = expressions_of(question)
        targets = [self._board.everything] * 2 if target is None else self._where(target)
        if isinstance(question, Lasso):
            found = Conclusion(self._maximal(targets if target else None, self._where(question.stay)[0]), None)
        elif isinstance(question, Optimise) and not isinstance(question.objective, Objective):
            found = self._extreme(question, question.objective, targets)
        else:
            found = Conclusion(self._run_to(targets, None if asks_deadlock(question) else target), None)
        if (found.best or not found.run) and self._failing and (legs := self._reaching([self._failing] * 2)):
            asked = [e for e in (target, stay, item) if e and e.type is not Other.CLOCK]
            return Conclusion(self._walked(legs).failing(asked), None)
        return found

    def _where(self, e: c.Expr) -> list[States]:
        """For each phase, since a deadlock depends on what is allowed."""
        board = self._board
        holds, fails = board.where(_with_deadlock(e, False))
        self._failing |= fails
        if not asks_deadlock(Reach(e)):
            return [holds] * 2
        if_stuck, fails = board.where(_with_deadlock(e, True))
        self._failing |= fails
        waiting = [phase._replace(runs=phase.runs._replace(mine=no_moves(phase.runs))) for phase in self._phases]
        able = self._backwards(waiting, [board.sources(runs.mine) | board.unknown for runs, _ in self._phases])
        return [(holds & leg.won) | (if_stuck - leg.won) for leg in able]

    def _backwards(self, phases: Sequence[_Phase], targets: Sequence[States]) -> list[_Leg]:
        board, legs = self._board, list[_Leg]()
        for (runs, ends), target in reversed(list(zip(phases, targets, strict=False))):
            until = (target - ends) | (ends & legs[0].won) if legs else target
            legs.insert(0, _Leg(*board.attract(until, board.everything - ends, runs), until))
        return legs

    def _reaching(self, targets: Sequence[States]) -> list[_Leg] | None:
        legs = self._backwards(self._phases, targets)
        return legs if self._board.has_start(legs[0].won) else None

    def _walked(self, legs: Sequence[_Leg], then: Sequence[_Leg] = ()) -> Walk:
        """Along the legs, and from the phase in which that ends along the others."""
        walk, phase = Walk(self._board), 0
        for own in filter(None, (legs, then)):
            walk.follow(*own[phase][1:])
            if walk.run.ending is Outcome.FOUND and phase + 1 < len(own) and walk.is_in(self._phases[phase].ends):
                walk.follow(*own[phase := 1][1:])
        return walk

    def _run_to(self, targets: Sequence[States], predicate: c.Expr | None) -> Run | None:
        if not (legs := self._reaching(targets)):
            return None
        walk = self._walked(legs)
        assert walk.run.error or not predicate or walk.holds(predicate), "a run does not end in the target"
        return walk.run

    def _maximal(self, triggers: Sequence[States] | None, stay: States) -> Run | None:
        board, staying = self._board, list[_Leg]()
        for runs, ends in reversed(self._phases):
            until = ends & staying[0].won if staying else board.nothing
            won, _ = board.keep(until, stay - ends - board.unknown, runs)
            staying.insert(0, _Leg(won, board.out_of(board.into(runs.mine, won), won - until), until))
        if triggers is None:
            return self._walked(staying).run if board.has_start(staying[0].won) else None
        legs = self._reaching([trigger & leg.won for trigger, leg in zip(triggers, staying, strict=False)])
        return self._walked(legs, staying).run if legs else None

    def _extreme(self, question: Optimise, item: c.Expr, targets: Sequence[States]) -> Conclusion:
        """Bisects the values, from the best to the worst, for the first that some run is as good as."""
        board, sign = self._board, -1 if question.maximises else 1
        as_good: Callable[[int], States]
        if (clock := measured_clock(board.setting.facts, question)) is None:
            places = board.places(targets[0] | targets[-1])
            values, own = np.full(len(board.cells), FAILED), board.values(item, places)
            values[places], choices = own, sorted(set(own.tolist()) - {FAILED}, key=lambda value: sign * value)
            self._failing |= (targets[0] | targets[-1]) & board.among(values == FAILED)

            def as_good(value: int) -> States:
                return board.among((values != FAILED) & (values >= value if question.maximises else values <= value))
        else:
            top = 2 * max(board.setting.bounds.everywhere[clock]) + 1
            choices = range(top, -1, -1) if question.maximises else range(top)  # type: ignore[assignment]

            def as_good(value: int) -> States:
                return board.among(
                    None, [Limit(None, clock, -value) if question.maximises else Limit(clock, None, value)]
                )

        def within(value: int) -> list[States]:
            return [target & as_good(value) for target in targets]

        runs, ends = self._phases[0]
        if clock is None:  # what a forward search meets is mostly all there is
            met = values[board.places(board.reached(None, runs, ends) & (targets[0] - ends))].tolist()
            index = min((choices.index(value) for value in {*met} - {FAILED}), default=len(choices))
        else:
            index = len(choices)
        if index and self._reaching(within(choices[index - 1])):
            index = bisect_left(choices, True, hi=index - 1, key=lambda value: bool(self._reaching(within(value))))
        if index == len(choices) and not (clock is not None and self._reaching(targets)):
            return Conclusion(None, None)
        if clock is not None and index == (0 if question.maximises else len(choices)):
            return self._beyond(question, targets)
        run, value = self._run_to(within(choices[index]), None), choices[index]
        assert run
        best = Best(value, True) if clock is None else Best((value + question.maximises) // 2, value % 2 == 0)
        return Conclusion(run, None, best=best)

    def _beyond(self, question: Optimise, targets: Sequence[States]) -> Conclusion:
        board = self._board
        waiting = (runs._replace(mine=no_moves(runs), dead=board.nothing) for runs, _ in self._phases)
        endless = [board.keep(board.nothing, target, runs)[0] for target, runs in zip(targets, waiting, strict=False)]
        if question.maximises and (run := self._run_to(endless, None)):
            return Conclusion(run, None, unbounded=True)
        raise LimitReached(f"under a strategy, a clock is only followed to {_CAP} times the largest constant")
