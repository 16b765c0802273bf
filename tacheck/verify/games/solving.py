"""Solves a game on a board, and checks the winner's strategy by asking of the runs that it allows."""

from __future__ import annotations

from typing import NamedTuple

from tacheck.model.network import Aim, Game
from tacheck.verify.engines.boards.protocol import Board, Moves, Sides, States
from tacheck.verify.engines.boards.zones import Limit


class Aims(NamedTuple):
    """A game's predicates on a board. In `unknown` states the game is neither over, nor known how it goes on."""

    aim: Aim
    safe: States
    goal: States
    unknown: States

    def ends(self, board: Board) -> States:
        """Where the game is won for good."""
        return board.nothing if self.aim is Aim.RECUR else self.goal


class Solution(NamedTuple):
    """`takes` bring the controller nearer to its goal where it has `won`, and `strikes` make it lose elsewhere."""

    won: States
    takes: Moves
    strikes: Moves


def aims_of(board: Board, game: Game) -> Aims:
    (safe, unsafe), (goal, failing) = board.where(game.safe), board.where(game.goal)
    if game.deadline is not None:
        goal &= by_time(board, game.deadline)
    if game.aim is Aim.RECUR:
        unknown = unsafe | (safe & (failing | board.unknown))
        return Aims(game.aim, safe - unknown, (goal & safe) - unknown, unknown)
    unknown = (failing | unsafe | (safe & board.unknown)) - goal
    return Aims(game.aim, safe - unknown, goal, unknown)


def by_time(board: Board, deadline: int) -> States:
    """The last clock of a game with a deadline is the time since the start."""
    return board.among(None, [Limit(len(board.setting.facts.network.clocks) - 1, None, 2 * deadline)])


# What is left to the players


def helped(board: Board, sides: Sides) -> Sides:
    """The controller makes all moves: what it can then bring about is what some run does."""
    return sides._replace(mine=sides.mine | sides.theirs, theirs=no_moves(sides), forced=board.nothing)


def no_moves(sides: Sides) -> Moves:
    return sides.mine - sides.mine


def staying_in(board: Board, sides: Sides, states: States) -> Sides:
    """The controller may do all that keeps it there."""
    return sides._replace(mine=board.into(sides.mine, states), fence=sides.fence | (board.everything - states))


def taking(board: Board, sides: Sides, takes: Moves) -> Sides:
    """The controller makes these moves at once, and otherwise waits."""
    return sides._replace(mine=takes, halts=sides.halts | board.sources(takes))


def striking(board: Board, sides: Sides, strikes: Moves) -> Sides:
    """The environment makes these moves at once, and no others. It wins ties."""
    stops = board.sources(strikes)
    return sides._replace(mine=sides.mine - board.out_of(sides.mine, stops), theirs=strikes, halts=sides.halts | stops)


# Solving


def solve(board: Board, aims: Aims, sides: Sides, given: States) -> Solution:
    """The controller wins in the `given` states too."""
    if aims.aim is Aim.KEEP:
        won, strikes = board.keep(aims.goal | given, aims.safe, sides)
        return Solution(won, no_moves(sides), strikes)
    if aims.aim is Aim.REACH:
        return _reach(board, aims.goal | given, aims.safe, sides)
    won, strikes, endless = aims.safe, no_moves(sides), sides._replace(dead=board.nothing)
    while True:
        kept, sooner = board.keep(given, won, endless)
        inner, takes, later = _reach(board, (aims.goal & kept) | given, kept, sides)
        strikes |= sooner | later
        if not won - inner:
            return Solution(inner, takes | board.out_of(board.into(sides.mine, inner), aims.goal & inner), strikes)
        won = inner


def _reach(board: Board, goal: States, safe: States, sides: Sides) -> Solution:
    won, takes = board.attract(goal, safe, sides)
    strikes = board.out_of(sides.theirs, safe - won)
    return Solution(won, takes, strikes - board.into(strikes, won))


def at_risk(board: Board, aims: Aims, strategy: Sides, within: States) -> States:
    """From where some run under the controller's strategy loses, leaves those states, or leaves it without a move."""
    ends, runs = aims.ends(board), helped(board, strategy)
    able = strategy._replace(theirs=no_moves(strategy), dead=strategy.dead if aims.aim is Aim.KEEP else board.nothing)
    fine, _ = board.keep(ends, aims.safe & within, able)
    if aims.aim is not Aim.KEEP:
        fine -= board.keep(board.nothing, fine - aims.goal, runs._replace(dead=board.nothing))[0]
    return board.attract(board.everything - fine, fine - ends, runs)[0]


def can_escape(board: Board, aims: Aims, counter: Sides) -> States:
    """From where some run under the environment's strategy wins, or forces it where it has no move."""
    unanswered = (counter.forced & aims.safe) - aims.ends(board) - board.sources(counter.theirs)
    return solve(board, aims, helped(board, counter), aims.unknown | unanswered).won


def needs_time_to_stop(board: Board, aims: Aims, sides: Sides, won: States) -> bool:
    """Whether a controller that keeps safe can be made to get where no run that it allows lets more time pass."""
    while board.has_start(won):
        runs = helped(board, staying_in(board, sides, won))
        going_on, _ = board.attract(board.passing(won) | aims.goal, won, runs)
        if not won - going_on:
            return False
        won, _ = board.keep(aims.goal, going_on, sides)
    return True
