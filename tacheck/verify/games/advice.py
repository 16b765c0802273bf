"""What a strategy allows in a state with real clock values; and runs that follow it, on the interpreter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from tacheck.model import code as c
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.interpreter.window import End, Time, Window
from tacheck.model.network import Action
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.model.runs.run import Run, Taken
from tacheck.verify.engines.boards.protocol import Board, Moves, Sides, States
from tacheck.verify.engines.boards.zones import Line, Tops
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.query.question import FALSE, Reach
from tacheck.verify.witness.replay import NotARun, replay


class _Page(NamedTuple):
    tops: Tops
    ways: Mapping[Action, Set]
    halts: Set
    fence: Set
    ends: Set


class Advice:
    """For one state. Each window is of delays."""

    def __init__(self, page: _Page, line: Line):
        self._page, self.line, self.actions = page, line, page.ways.keys()

    def windows(self, action: Action) -> list[Window]:
        """Whether time can get there or not."""
        return [Window(End(*first), End(*last)) for first, last, _ in self.line.stretches(self._page.ways[action])]

    def _onset(self, values: Set) -> Window | None:
        """The first region of them that time gets to."""
        return next((Window(End(*first), End(*last)) for first, _, last in self.line.stretches(values)), None)

    @cached_property
    def end(self) -> Window | None:
        """When the strategy has done its work, if it gets there by waiting."""
        return end if (end := self._onset(self._page.ends)) and end.first <= self._limit else None

    @cached_property
    def _limit(self) -> End:
        halt, fence = self._onset(self._page.halts), self._onset(self._page.fence)
        ends = [halt.last] if halt else []
        return min([Window().last, *ends, *([End(fence.first.at, fence.first.side - 1)] if fence else [])])

    @property
    def delays(self) -> Window:
        return Window() if self.end else Window(last=max(self._limit, End(0)))

    def first(self, actions: Sequence[Action]) -> tuple[Action, Window] | None:
        onsets = ((action, own) for action in actions if (own := self._onset(self._page.ways[action])))
        return min(onsets, key=lambda pair: pair[1].first, default=None)


class Guide:
    """It has no advice for a place that the board lacks."""

    def __init__(self, board: Board, moves: Moves, sides: Sides, ends: States):
        self.board, self._moves, self._sets = board, moves, (sides.halts, sides.fence, ends)
        self._pages: dict[tuple[int, ...], _Page | None] = {}

    def at(self, cells: tuple[int, ...], clocks: Sequence[Time | float]) -> Advice | None:
        if cells not in self._pages:
            self._pages[cells] = self._page(cells)
        page = self._pages[cells]
        return page and Advice(page, self.board.zones.line(clocks, page.tops))

    def _page(self, cells: tuple[int, ...]) -> _Page | None:
        if (place := self.board.place_of(cells)) is None:
            return None
        ways = {way.action: way.values for way in self.board.ways(self._moves, place)}
        return _Page(self.board.zones.tops(cells), ways, *(self.board.local(own, place) for own in self._sets))


class Walk:
    def __init__(self, board: Board):
        self._board, self.semantics = board, Semantics(board.setting.facts.network, board.setting.budget.check_time)
        self._moment, self._steps = self.semantics.at(self.semantics.initial()), list[Taken]()
        self._run = Run(self.semantics.initial(), self._steps)

    def follow(self, takes: Moves, until: States) -> None:
        """Makes each of those moves as soon as it can, up to those states; or until it repeats, or has no move."""
        board, seen = self._board, dict[object, int]()
        guide = Guide(board, takes, board.sides, until)
        while not self._run.error:
            self.semantics.pulse()
            cells, clocks = self._moment.state
            advice = guide.at(cells, clocks)
            assert advice
            count, has_waited = len(self._steps), self._steps and not self._steps[-1].transition
            if not has_waited and (loop := seen.setdefault(self._region(advice), count)) < count:
                self._run = self._run._replace(ending=Outcome.CYCLE, loop=loop)
                return
            move, delays = advice.first(list(advice.actions)), self._moment.delays
            if advice.end and advice.end.first <= min(delays.last, move[1].first if move else delays.last):
                self._take(advice.end.earliest(), ())
                return
            if not move or move[1].first > delays.last:
                self._run = self._run._replace(ending=Outcome.WAITS if delays.is_endless else Outcome.STOPS)
                self._take(0 if delays.is_endless else Window(delays.last).earliest(), ())
                return
            self._take(move[1].earliest(), move[0])

    def _region(self, advice: Advice) -> object:
        zones, cells = self._board.zones, self._moment.cells
        return self._board.place_of(cells), zones.region(advice.line.point, zones.tops(cells))

    def _take(self, delay: Time, action: Action) -> None:
        moment = self._moment
        assert moment.delays.admits(delay), "the interpreter rejects a delay of a strategy"
        taken = next((way for way in moment.transitions(action) if way.window.admits(delay)), None) if action else None
        if action and not taken:  # a counter fails, which no board follows
            self._run = self._replayed(Hop(delay, action), FALSE)
        elif action or delay:
            waited = self._steps.pop().delay if self._steps and not self._steps[-1].transition else 0
            self._moment = moment.next(delay, taken)
            self._steps.append(Taken(waited + delay, taken, self._moment.state))

    def _replayed(self, last: Hop, predicate: c.Expr) -> Run:
        hops = [Hop(step.delay, step.transition.action if step.transition else ()) for step in self._steps]
        return replay(self.semantics, Path([*hops, last], Outcome.FAULT, 1), Reach(predicate))

    def is_in(self, states: States) -> bool:
        advice = Guide(self._board, self._board.sides.mine, self._board.sides, states).at(*self._moment.state)
        return bool(advice and advice.end and advice.end.first == End(0))

    def holds(self, predicate: c.Expr) -> bool:
        return self._moment.holds(predicate)

    @property
    def run(self) -> Run:
        return self._run

    def failing(self, predicates: Sequence[c.Expr]) -> Run:
        """It has come to where an action or one of the predicates fails."""
        for predicate in predicates[:-1]:
            with suppress(NotARun):
                return self._replayed(Hop(0, ()), predicate)
        return self._replayed(Hop(0, ()), predicates[-1])
