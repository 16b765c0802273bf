"""From the definition of a game to its winner and a checked strategy."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from tacheck.base.errors import InvalidError, UnsupportedError
from tacheck.language.typecheck.conditions import logical, negate
from tacheck.model import code as c
from tacheck.model.network import Aim, Game, Network
from tacheck.model.runs.run import Run
from tacheck.model.types import WIDE, Other
from tacheck.native.budget import Budget
from tacheck.verify.analysis.bounds import Learned, clock_bounds
from tacheck.verify.engines.boards.protocol import Board, Setting, Sides, States
from tacheck.verify.engines.sets.graph import Exceeded
from tacheck.verify.games.advice import Walk
from tacheck.verify.games.definitions import Definition
from tacheck.verify.games.race import race
from tacheck.verify.games.rules import strategy_of
from tacheck.verify.games.solving import (
    Aims,
    Solution,
    aims_of,
    at_risk,
    by_time,
    can_escape,
    helped,
    solve,
    staying_in,
    striking,
    taking,
)
from tacheck.verify.games.wording import numbered_rules
from tacheck.verify.portfolio.searcher import Prepared
from tacheck.verify.proof import games
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import FALSE, TRUE, Reach
from tacheck.verify.query.spec import Clocks, Spec

T = TypeVar("T")

TIME = "#time"  # the clock that a game with a deadline adds


class Solved(NamedTuple):
    """`sides` are what the players could do, and `strategy` what is left of that if the winner keeps to it.

    Without a strategy, the answer rests on a state in which the model fails, and the `run` leads there.
    """

    board: Board
    aims: Aims
    sides: Sides
    is_won: bool
    won: States
    strategy: Sides | None = None
    is_permissive: bool = False
    run: Run | None = None
    deadline: int | None = None


class Solver:
    """For the queries of one batch. It keeps the boards of the strategies that have names."""

    def __init__(self, network: Network, prepared: Prepared | None, options: Options, budget: Budget):
        self._network, self._options, self._budget = network, options, budget
        self._prepared = {False: prepared} if prepared else {}
        self._kept: dict[tuple[Definition, bool], Solved] = {}
        self._learned = Learned()

    def prepared(self, game: Game) -> Prepared:
        if (is_timed := game.is_fastest) not in self._prepared:
            self._prepared[is_timed] = Prepared(self._network.but(clocks=(*self._network.clocks, *[TIME] * is_timed)))
        return self._prepared[is_timed]

    def close(self) -> None:
        while self._kept:
            self._kept.popitem()[1].board.close()

    def largest(self, definition: Definition) -> int:
        return self._setting(definition, (), is_dense=True).bounds.largest

    def use(
        self,
        definition: Definition,
        asked: Sequence[c.Expr],
        work: Callable[[Solved], T],
        *,
        is_dense: bool,
        keeps: bool = False,
    ) -> T:
        """The board tells apart all that the `asked` predicates do too. It closes after the `work`, or else `keeps`."""
        key = definition, is_dense
        while True:
            solved = self._kept.pop(key, None)
            try:
                solved = self._solved(definition, asked, solved, is_dense)
                return work(solved)
            except Exceeded as exceeded:
                self._learned.learn(exceeded.site, exceeded.value)
            finally:
                if solved and (keeps or definition.is_named):
                    self._kept[key] = solved
                elif solved:
                    solved.board.close()

    def _solved(self, definition: Definition, asked: Sequence[c.Expr], known: Solved | None, is_dense: bool) -> Solved:
        game, engine = definition.game, self._options.engine
        if known and known.deadline is not None:
            definition = definition.but(game=game.but(deadline=known.deadline))
        setting = self._setting(definition, asked, is_dense=is_dense)
        if known:
            if _serves(known.board, setting):
                return known
            known.board.close()
        solved = race(setting, engine, partial(_play, definition))
        deadline = setting.bounds.largest
        while definition.game.is_fastest and solved.is_won and solved.deadline is None:  # it has a winner, but no time
            solved.board.close()
            timed = definition.but(game=game.but(deadline=(deadline := 2 * deadline + 1)))
            attempt = race(self._setting(timed, asked, is_dense=is_dense), engine, partial(_play, timed))
            solved = attempt if attempt.is_won else attempt._replace(is_won=True, deadline=None)
        return solved

    def _setting(self, definition: Definition, asked: Sequence[c.Expr], *, is_dense: bool) -> Setting:
        game, prepared = definition.game, self.prepared(definition.game)
        predicates = [*asked, game.safe, game.goal, *_bases(definition)]
        unfinished = [] if game.aim is Aim.RECUR else [negate(game.goal)]
        alive = [game.safe, *unfinished]
        if game.deadline is not None:
            clock = c.Variable(None, TIME, Other.CLOCK, c.Space.CLOCK, len(self._network.clocks))
            bound = c.Literal(c.NOWHERE, WIDE, game.deadline)
            predicates.append(
                c.Constraint(c.NOWHERE, Other.TIMED, c.Read(c.NOWHERE, Other.CLOCK, clock), None, bound, False)
            )
            alive.append(predicates[-1])
        goes_on = game.is_helped or (definition.is_named and game.has_goal)
        live = TRUE if goes_on else logical(c.NOWHERE, "&&", [*alive, *_bases(definition)[::2]])
        spec = Spec(Reach(live), Clocks.REGIONS, batch=tuple(map(Reach, predicates)))
        if objection := games.objection(prepared.facts, spec):
            raise UnsupportedError(f"games are not supported on this model: {objection}")
        bounds = clock_bounds(prepared.facts, spec, self._learned)
        lost = (
            FALSE
            if game.is_helped or isinstance(game.safe, c.Literal)
            else logical(c.NOWHERE, "&&", [negate(game.safe), *unfinished])
        )
        return Setting(
            prepared.program, prepared.facts, spec, bounds, live, lost, self._learned, self._budget, not is_dense
        )


def _serves(board: Board, setting: Setting) -> bool:
    """Whether it tells apart all that one with that setting would, in each of its places."""
    old, new, forgotten = board.setting.bounds, setting.bounds, setting.facts.forgotten
    if not {*forgotten(board.setting.spec)} <= {*forgotten(setting.spec)}:
        return False
    if old == new or old._replace(everywhere=new.everywhere, by_location=new.by_location) != new:
        return old == new
    slots = [process.slot for process in setting.facts.network.processes]
    return all(
        max(pair) <= max(old.at(cells).get(clock, (-1,)))
        for cells in board.cells[np.unique(board.cells[:, slots], axis=0, return_index=True)[1]].tolist()
        for clock, pair in new.at(cells).items()
    )


def _bases(definition: Definition) -> list[c.Expr]:
    """The two predicates of each strategy that it is under."""
    return [base.game.safe, base.game.goal, *_bases(base)] if (base := definition.under) else []


def _play(definition: Definition, board: Board) -> Solved:
    """It stops exploring as soon as the start is decided, unless more will be asked of the strategy."""
    while True:
        is_complete = board.grow(fully=definition.is_named or definition.under is not None)
        if (solved := _on(board, definition)).strategy:
            return solved
        if is_complete:
            return solved._replace(run=_failure(board, solved, definition.game))


def _on(board: Board, definition: Definition) -> Solved:
    """Without a strategy if the answer depends on the unknown states."""
    game, sides = definition.game, board.sides
    if definition.under:
        base = _on(board, definition.under)
        if not base.is_won:
            raise InvalidError("there is no such strategy, as its game is not won")
        assert base.strategy
        sides = base.strategy
    aims = aims_of(board, game)
    if definition.loaded:
        rules, is_permissive = (
            numbered_rules(board.setting.facts.network, definition.loaded.rules),
            definition.loaded.is_permissive,
        )
        strategy = strategy_of(board, list(rules), is_mine=True, is_permissive=is_permissive)
        won = board.everything - at_risk(board, aims, strategy, board.everything)
        if not board.has_start(won):
            raise InvalidError("the strategy that was loaded does not win its game")
        return Solved(board, aims, sides, True, won, strategy, is_permissive, deadline=game.deadline)
    sure = solve(board, aims, sides, board.nothing)
    if game.is_helped:
        return _with_help(board, aims, sides, sure)
    if board.has_start(sure.won):
        if game.deadline is None:
            return _won(board, aims, sides, sure, definition.is_named)

        def by(time: int) -> Aims:
            return aims._replace(goal=aims.goal & by_time(board, time))

        least = bisect_left(
            range(game.deadline),
            True,
            key=lambda time: board.has_start(solve(board, by(time), sides, board.nothing).won),
        )
        return _won(
            board, by(least), sides, solve(board, by(least), sides, board.nothing), definition.is_named
        )._replace(deadline=least)
    hope = solve(board, aims, sides, aims.unknown) if aims.unknown else sure
    if board.has_start(hope.won):
        return Solved(board, aims, sides, False, sure.won)
    counter = striking(board, sides, hope.strikes)
    assert not board.has_start(can_escape(board, aims, counter)), "the environment's strategy does not win"
    return Solved(board, aims, sides, False, hope.won, counter)


def _won(
    board: Board, aims: Aims, sides: Sides, sure: Solution, is_named: bool, starts: States | None = None
) -> Solved:
    """A strategy with a name allows all that keeps the game won, if that is enough to win it."""
    for is_permissive in [True] if aims.aim is Aim.KEEP else [True, False] if is_named else [False]:
        strategy = staying_in(board, sides, sure.won) if is_permissive else taking(board, sides, sure.takes)
        risky = at_risk(board, aims, strategy, sure.won)
        if not (board.has_start(risky) if starts is None else risky & starts):
            return Solved(board, aims, sides, True, sure.won, strategy, is_permissive)
    raise AssertionError("the controller's strategy does not win")


def _with_help(board: Board, aims: Aims, sides: Sides, sure: Solution) -> Solved:
    runs = helped(board, sides)
    before, takes = board.attract(sure.won, board.everything, runs)
    if board.has_start(before):
        (walk := Walk(board)).follow(takes, sure.won)
        return _won(board, aims, sides, sure, False, sure.won)._replace(run=walk.run)
    if board.has_start(board.attract(aims.unknown | board.unknown, board.everything, runs)[0]):
        return Solved(
            board, aims._replace(unknown=aims.unknown | board.unknown, safe=board.everything), sides, False, sure.won
        )
    counter = striking(board, sides, sure.strikes)
    escapes = can_escape(board, aims, counter)
    assert not board.has_start(board.attract(escapes, board.everything, runs)[0]), (
        "the environment's strategy does not win"
    )
    return Solved(board, aims, sides, False, sure.won, counter)


def _failure(board: Board, solved: Solved, game: Game) -> Run:
    aims, walk = solved.aims, Walk(board)
    walk.follow(board.attract(aims.unknown, aims.safe, helped(board, solved.sides))[1], aims.unknown)
    return walk.run if walk.run.error else walk.failing([game.safe, game.goal])
