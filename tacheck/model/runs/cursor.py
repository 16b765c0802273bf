"""Takes the steps of a run, and refuses exactly those that the interpreter does, without its look at every process.

Which offers make an action, commitment and priorities are the interpreter's own code, which is shown only the offers
that can matter. No clock is touched by a delay, and each invariant has the time at which it runs out in a heap.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from heapq import heappop, heappush
from itertools import count
from typing import Any, NamedTuple, cast

from tacheck.base.errors import RunError
from tacheck.model.interpreter.evaluate import Bound, Evaluator
from tacheck.model.interpreter.semantics import Moment, Offer, Semantics, State, Transition
from tacheck.model.interpreter.window import NOW, End, Time, Window
from tacheck.model.network import Action, Process
from tacheck.model.runs.history import History, Line, Snapshot
from tacheck.model.runs.tracker import Effect, Tracker, in_system_order


class Fired(NamedTuple):
    """A Transition without the cells that it leads to."""

    action: Action
    channel: int | None
    clocks_set: Mapping[int, int]


class _Clocks:
    """By number, their values now."""

    def __init__(self, starts: Iterable[Time]):
        self.now: Time = 0
        self.lines = [Line(start, 1) for start in starts]
        self.rates: dict[int, int] = {}

    def __getitem__(self, clock: int) -> Time:
        return self.lines[clock].at(self.now)

    def satisfy(self, bounds: Iterable[Bound], clocks_set: Mapping[int, int] = {}) -> bool:
        def value(clock: int | None) -> Time:
            return 0 if clock is None else clocks_set[clock] if clock in clocks_set else self[clock]

        rooms = ((bound.value - value(bound.left) + value(bound.right), bound.strict) for bound in bounds)
        return all(room > 0 if strict else room >= 0 for room, strict in rooms)


class Cursor:
    """Starts in the initial state. After it has refused a step it is of no more use."""

    def __init__(self, semantics: Semantics):
        self._tracker, self._clocks = Tracker(semantics), _Clocks(semantics.initial().clocks)
        self.moment: Moment = _Present(self._tracker, self._clocks)  # for predicates; it moves with the cursor
        self._deadlines: list[tuple[End, int, Process]] = []
        self._numbers, self._latest = count(), dict[Process, int]()  # any other deadline of a process is void
        invariants = self._tracker.invariants
        self._retime({}, {clock for invariant in invariants.values() for clock in invariant.rates})
        self._watch(invariants)
        self._unchecked = list(invariants.values())  # later ones hold when they begin, and so until their deadlines
        self._history = History(self._tracker.cells, self._clocks.lines)

    def wait(self, delay: Time) -> bool:
        if delay < 0 or (delay and self._tracker.is_frozen):
            return False
        self._clocks.now += delay
        unchecked, self._unchecked, deadlines = self._unchecked, [], self._deadlines
        while deadlines and deadlines[0][1] != self._latest[deadlines[0][2]]:
            heappop(deadlines)
        if deadlines and deadlines[0][0] < End(self._clocks.now):
            return False
        return all(bounds is not None and self._clocks.satisfy(bounds) for bounds, _, _ in unchecked)

    def take(self, action: Action) -> tuple[Fired | None, Snapshot] | None:
        """After `wait`: the action, which may be empty, and the state after it. None if it is not possible."""
        if not action:
            return None, self._history.record(self._clocks.now, {}, {})
        instant = _Instant(self._tracker, self._clocks, action)
        if not (transitions := instant.transitions(action)):
            return None
        effect = instant.effects[action]
        before = [self._tracker.invariants[process] for process in effect.invariants]
        self._tracker.apply(effect)
        rated = {clock for invariant in (*before, *effect.invariants.values()) for clock in invariant.rates}
        lines = self._retime(effect.clocks_set, rated)
        self._watch({*effect.invariants, *self._tracker.users_of(lines)})
        fired = Fired(action, transitions[0].channel, effect.clocks_set)
        return fired, self._history.record(self._clocks.now, effect.cells, lines)

    def _retime(self, clocks_set: Mapping[int, int], rated: set[int]) -> dict[int, Line]:
        """Gives the lines that change. Where invariants disagree on a rate, the last process has its way."""
        clocks, changed = self._clocks, {}
        for clock in rated:
            rates = (self._tracker.invariants[user].rates for user in in_system_order(self._tracker.users_of([clock])))
            clocks.rates[clock] = [1, *(own[clock] for own in rates if clock in own)][-1]
        for clock in (*clocks_set, *rated):
            rate = clocks.rates.get(clock, 1)
            line = Line(clocks_set.get(clock, clocks[clock]) - rate * clocks.now, rate)
            if line != clocks.lines[clock]:
                clocks.lines[clock] = changed[clock] = line
        return changed

    def _watch(self, processes: Iterable[Process]) -> None:
        for process in processes:
            self._latest[process] = number = next(self._numbers)
            if bounds := self._tracker.invariants[process].bounds:
                window = self.moment.window(bounds)
                if not window.is_endless:
                    heappush(
                        self._deadlines, (End(self._clocks.now + window.last.at, window.last.side), number, process)
                    )


class _Present(Moment):
    """Has what `window`, `holds` and `telling_delays` need."""

    def __init__(self, tracker: Tracker, clocks: _Clocks):
        self._tracker, self._clocks = tracker, clocks
        self.state, self.rates = State(cast("Any", tracker.cells), cast("Any", clocks)), clocks.rates

    def evaluator(self) -> Evaluator:
        return self._tracker.evaluator()

    def deadlocked(self) -> Window:
        """This does depend on every process."""
        values = tuple(line.at(self._clocks.now) for line in self._clocks.lines)
        return self._tracker.semantics.at(State(tuple(self._tracker.cells), values)).deadlocked()


class _Instant(Moment):
    """Has what `transitions` needs to judge one action without delay. Its offers are those that the clocks allow."""

    def __init__(self, tracker: Tracker, clocks: _Clocks, action: Action):
        self._tracker, self._clocks = tracker, clocks
        self.semantics, self.network, self.delays = tracker.semantics, tracker.network, NOW
        self.committed = cast("Any", tracker.committed)
        self.effects: dict[Action, Effect] = {}
        own = list(self._allowed(map(tracker.offer, action)))
        self._named = [offer for offer in own[1:] if not offer.move.edge.sends]
        self.offers = list(self._allowed(tracker.leaders())) if self.network.has_priorities else own[:1]

    def _allowed(self, offers: Iterable[Offer | None]) -> Iterator[Offer]:
        return (Offer(*offer[:2], ()) for offer in offers if offer and self._clocks.satisfy(offer.bounds))

    def partners(self, sender: Offer) -> list[Offer]:
        assert sender.channel is not None
        if self.network.has_priorities or self.network.channels[sender.channel].kind.broadcast:
            listening = list(self._allowed(self._tracker.receivers(sender.channel)))
        else:
            listening = [offer for offer in self._named if offer.channel == sender.channel]
        return [offer for offer in listening if offer.move.process is not sender.move.process]

    def _carry_out(self, offers: tuple[Offer, ...], window: Window) -> Transition | None:
        action = tuple(offer.move for offer in offers)
        try:
            effect = self.effects[action] = self._tracker.effect(action)
        except RunError:
            return None
        for bounds, _, _ in effect.invariants.values():
            if bounds is None or not self._clocks.satisfy(bounds, effect.clocks_set):
                return None
        return Transition(action, offers[0].channel, window, (), effect.clocks_set)
