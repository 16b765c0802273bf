"""The transition system of a network, in dense time with exact rational clocks.

It follows "Semantics" in the system description of UPPAAL's manual. Everything about time is a Window: the delays
after which something is possible.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise, product
from typing import NamedTuple

from tacheck.base.errors import RunError
from tacheck.model import code as c
from tacheck.model.interpreter.evaluate import Bound, Evaluator
from tacheck.model.interpreter.window import NEVER, NOW, End, Time, Window
from tacheck.model.network import Action, Location, Move, Network, Process
from tacheck.model.types import Other


class State(NamedTuple):
    cells: tuple[int, ...]
    clocks: tuple[Time, ...]


class Offer(NamedTuple):
    """A move whose guard holds, but for the `bounds` on clocks."""

    move: Move
    channel: int | None
    bounds: Sequence[Bound]


class Transition(NamedTuple):
    """An action, the delays at which it can be taken, and what it does."""

    action: Action
    channel: int | None
    window: Window
    cells: tuple[int, ...]
    clocks_set: Mapping[int, int]


class Fault(NamedTuple):
    """An invalid evaluation, and the delays at which it happens."""

    error: RunError
    window: Window


class Semantics:
    def __init__(self, network: Network, pulse: Callable[[], None] = lambda: None):
        self.network, self.pulse = network, pulse

    def initial(self) -> State:
        clocks = (self.network.clock_starts.get(clock, 0) for clock in range(len(self.network.clocks)))
        return State(tuple(slot.initial for slot in self.network.slots), tuple(clocks))

    def at(self, state: State) -> Moment:
        return Moment(self, state)

    def evaluator(self, cells: Sequence[int], move: Move | None = None) -> Evaluator:
        evaluator = Evaluator(self.network.constants, list(cells), None, self.pulse, self.network.overflows.note)
        if move:
            enter(evaluator, move)
        return evaluator

    def invariants(self, cells: Sequence[int]) -> tuple[list[Bound] | None, dict[int, int]]:
        """The bounds that all invariants put on the clocks, or None if one is false outright; and the rates."""
        evaluator = self.evaluator(cells)
        bounds: list[Bound] = []
        for process in self.network.processes:
            evaluator.addresses = process.addresses
            if not evaluator.require(location(process, cells).invariant, bounds):
                return None, {}
        return bounds, evaluator.rates

    def update(self, cells: Sequence[int], action: Action) -> tuple[tuple[int, ...], dict[int, int]]:
        """The cells after the action, and the clocks that it sets."""
        evaluator = self.evaluator(cells)
        assert evaluator.cells is not None
        perform(evaluator, action)
        return tuple(evaluator.cells), evaluator.clocks_set


def location(process: Process, cells: Sequence[int]) -> Location:
    return process.template.locations[cells[process.slot]]


def enter(evaluator: Evaluator, move: Move) -> None:
    evaluator.addresses = move.process.addresses
    for (variable, _), value in zip(move.edge.selects, move.selection, strict=True):
        evaluator.bind(variable, value)


def moves(process: Process, cells: Sequence[int]) -> Iterator[Move]:
    for edge in process.template.leaving[cells[process.slot]]:
        for selection in edge.selections():
            yield Move(process, edge, selection)


def offer_of(evaluator: Evaluator, move: Move, bounds: list[Bound]) -> Offer | None:
    """If the guard fails, `bounds` has those that came before the failure."""
    enter(evaluator, move)
    if not evaluator.require(move.edge.guard, bounds):
        return None
    return Offer(move, evaluator.value(move.edge.channel) if move.edge.channel else None, bounds)


def perform(evaluator: Evaluator, action: Action) -> None:
    """The sender's updates run first."""
    assert evaluator.cells is not None
    for move in action:
        enter(evaluator, move)
        for update in move.edge.updates:
            evaluator.value(update)
        evaluator.cells[move.process.slot] = move.edge.target
    for update in action[0].edge.afterwards if action else ():
        evaluator.value(update)


class Moment:
    """What can happen from one state. Invalid evaluations do not raise: they are collected in `faults`."""

    def __init__(self, semantics: Semantics, state: State):
        self.semantics, self.network, self.state = semantics, semantics.network, state
        bounds, self.rates = semantics.invariants(state.cells)
        self.invariants = bounds or []
        self.committed = [p for p in self.network.processes if location(p, state.cells).committed]
        self.faults: list[Fault] = []
        self.offers = list(self._offers())
        self.receivers: dict[int | None, list[Offer]] = {}
        for offer in self.offers:
            if offer.move.edge.receives:
                self.receivers.setdefault(offer.channel, []).append(offer)
        self.delays = NEVER if bounds is None else self.window(bounds).meet(NOW if self.is_frozen else Window())
        self.faults = [Fault(error, window.meet(self.delays)) for error, window in self.faults]

    def window(self, bounds: Iterable[Bound], clocks_set: Mapping[int, int] = {}) -> Window:
        """The delays after which all bounds hold, if `clocks_set` is applied at the end of the delay."""

        def line(clock: int | None) -> tuple[Time, int]:
            if clock is None or clock in clocks_set:
                return 0 if clock is None else clocks_set[clock], 0
            return self.state.clocks[clock], self.rates.get(clock, 1)

        window = Window()
        for bound in bounds:
            (left, left_rate), (right, right_rate) = line(bound.left), line(bound.right)
            room = bound.value - (left - right)
            if left_rate > right_rate:
                window = window.meet(Window(last=End(room, -bound.strict)))
            elif left_rate < right_rate:
                window = window.meet(Window(first=End(-room, +bound.strict)))
            elif room < 0 or (room == 0 and bound.strict):
                return NEVER
        return window

    def evaluator(self) -> Evaluator:
        return self.semantics.evaluator(self.state.cells)

    def _offers(self) -> Iterator[Offer]:
        evaluator = self.evaluator()
        for process in self.network.processes:
            for move in moves(process, self.state.cells):
                bounds: list[Bound] = []
                try:
                    if offer := offer_of(evaluator, move, bounds):
                        yield offer
                except RunError as error:
                    self.faults.append(Fault(error, self.window(bounds)))

    def partners(self, sender: Offer) -> list[Offer]:
        return [o for o in self.receivers.get(sender.channel, ()) if o.move.process is not sender.move.process]

    def urgent_offers(self) -> Iterator[Offer]:
        """Urgency looks at guards alone: an urgent synchronisation stops time even if an invariant forbids it."""
        for offer in self.offers:
            if offer.channel is not None and offer.move.edge.sends:
                kind = self.network.channels[offer.channel].kind
                if kind.urgent and (kind.broadcast or self.partners(offer)):
                    yield offer

    @property
    def is_frozen(self) -> bool:
        urgent = any(location(process, self.state.cells).urgent for process in self.network.processes)
        return urgent or bool(self.committed) or any(True for _ in self.urgent_offers())

    def candidates(self) -> Iterator[tuple[tuple[Offer, ...], Window]]:
        """Internal moves, pairs and broadcasts, with the delays at which their guards let them happen."""
        for offer in self.offers:
            if offer.channel is None:
                yield (offer,), self.delays.meet(self.window(offer.bounds))
            elif offer.move.edge.sends and self.network.channels[offer.channel].kind.broadcast:
                yield from self._broadcasts(offer)
            elif offer.move.edge.sends:
                for partner in self.partners(offer):
                    yield (offer, partner), self.delays.meet(self.window([*offer.bounds, *partner.bounds]))

    def _broadcasts(self, sender: Offer) -> Iterator[tuple[tuple[Offer, ...], Window]]:
        """Each other process takes one of its receiving edges, or none at the delays when it has none."""
        options: dict[Process, list[tuple[Offer | None, Window]]] = {}
        for offer in self.partners(sender):
            options.setdefault(offer.move.process, []).append((offer, self.window(offer.bounds)))
        for ways in options.values():
            ways += [(None, gap) for gap in Window().without([window for _, window in ways])]
        for combination in product(*options.values()):
            self.semantics.pulse()
            window = self.delays.meet(self.window(sender.bounds))
            for _, own in combination:
                window = window.meet(own)
            yield (sender, *(offer for offer, _ in combination if offer)), window

    def respects_commitment(self, offers: Iterable[Offer]) -> bool:
        return not self.committed or any(offer.move.process in self.committed for offer in offers)

    def _carry_out(self, offers: tuple[Offer, ...], window: Window) -> Transition | None:
        action = tuple(offer.move for offer in offers)
        try:
            cells, clocks_set = self.semantics.update(self.state.cells, action)
            bounds, _ = self.semantics.invariants(cells)
        except RunError as error:
            self.faults.append(Fault(error, window))
            return None
        window = NEVER if bounds is None else window.meet(self.window(bounds, clocks_set))
        return None if window.is_empty else Transition(action, offers[0].channel, window, cells, clocks_set)

    def priority(self, action: Action, channel: int | None) -> tuple[int, int]:
        level = self.network.default_priority if channel is None else self.network.channels[channel].priority
        return level, max(move.process.priority for move in action)

    def unprioritised(self, wanted: Callable[[Action, int | None], bool] = lambda *_: True) -> list[Transition]:
        return [
            transition
            for offers, window in self.candidates()
            if not window.is_empty and self.respects_commitment(offers)
            if wanted(tuple(offer.move for offer in offers), offers[0].channel)
            if (transition := self._carry_out(offers, window))
        ]

    def transitions(self, only: Action | None = None) -> list[Transition]:
        """One action can appear several times, with the pieces that others leave of its window."""
        own = self.unprioritised(lambda action, _: only in (None, action))
        if not own or not self.network.has_priorities:
            return own

        def rank(transition: Transition) -> tuple[int, int]:
            return self.priority(transition.action, transition.channel)

        rivals = self.unprioritised(lambda *rival: self.priority(*rival) > rank(own[0])) if only else own
        return [
            low._replace(window=piece)
            for low in own
            for piece in low.window.without(high.window for high in rivals if rank(high) > rank(low))
        ]

    def after(self, delay: Time, transition: Transition | None = None) -> State:
        clocks = [value + delay * self.rates.get(clock, 1) for clock, value in enumerate(self.state.clocks)]
        for clock, value in transition.clocks_set.items() if transition else ():
            clocks[clock] = value
        return State(transition.cells if transition else self.state.cells, tuple(clocks))

    def deadlocked(self) -> Window:
        """The delays after which no action is possible, at once or after any further delay."""
        windows = [transition.window for transition in self.unprioritised()] + [f.window for f in self.faults]
        last = max((window.last for window in windows if not window.is_empty), default=NEVER.last)
        return self.delays.meet(Window(first=End(last.at, last.side + 1)))

    def holds(self, e: c.Expr, delay: Time = 0, evaluator: Evaluator | None = None) -> bool:
        """Whether a query's predicate is true after the delay. This one raises on an invalid evaluation."""
        evaluator = evaluator or self.evaluator()
        if e.type is not Other.TIMED:
            return bool(evaluator.value(e))
        match e:
            case c.Constraint():
                return self.window([evaluator.bound(e)]).admits(delay)
            case c.Deadlock():
                return self.deadlocked().admits(delay) != e.negated
            case c.Logical() | c.Quantified():
                decisive = e.op in ("||", "exists")
                for part in evaluator.parts(e):
                    if self.holds(part, delay, evaluator) == decisive:
                        return decisive
                return not decisive
        raise AssertionError(f"{e} in a query")

    def telling_delays(self, e: c.Expr, until: Time | None) -> list[Time]:
        """Delays up to `until` among which a predicate without `deadlock` takes every value that it does in between."""
        evaluator = self.evaluator()
        points: set[Time] = {0, until or 0}

        def visit(part: c.Expr) -> None:
            if isinstance(part, c.Constraint):
                with suppress(RunError):  # then what stands before it keeps it from being evaluated
                    points.update(end.at for end in self.window([evaluator.bound(part)]) if isinstance(end.at, Time))
            elif part.type is Other.TIMED and isinstance(part, c.Logical | c.Quantified):
                for inner in evaluator.parts(part):
                    visit(inner)

        visit(e)
        if e.type is not Other.TIMED:
            return [0]
        ordered = sorted(p for p in {*points, max(points) + 1} if p >= 0 and (until is None or p <= until))
        return sorted([*ordered, *(Fraction(a + b, 2) for a, b in pairwise(ordered))])
