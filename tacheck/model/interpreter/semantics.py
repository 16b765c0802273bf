"""The transition system of a network, in dense time with exact rational clocks.

It follows "Semantics" in the system description of UPPAAL's manual. Everything about time is a Window: the delays
after which something is possible. Guards are evaluated on demand, so that taking one given action does not cost as much
as finding all that are possible.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cache, cached_property
from itertools import groupby, pairwise, product
from math import inf
from operator import attrgetter
from typing import NamedTuple, TypeVar

from tacheck.base.errors import RunError
from tacheck.model import code as c
from tacheck.model.interpreter.evaluate import Bound, Evaluator, NotConstant
from tacheck.model.interpreter.window import ALWAYS, NEVER, NOW, End, Time, Window
from tacheck.model.network import Action, Edge, Location, Move, Network, Process
from tacheck.model.types import Other

T = TypeVar("T")


class State(NamedTuple):
    cells: tuple[int, ...]
    clocks: tuple[Time, ...]


class Offer(NamedTuple):
    """A move whose guard holds, but for the `bounds` on clocks."""

    move: Move
    channel: int | None
    bounds: Sequence[Bound]


class Discrete(NamedTuple):
    """The locations and variables of a state, and what they ask of time."""

    cells: tuple[int, ...]
    timed: Sequence[Process]  # those whose location may limit a delay or stop a clock, in system order
    invariants: Sequence[Bound] | None  # None if one is false whatever the clocks are
    rates: Mapping[int, int]


class Transition(NamedTuple):
    """An action, the delays at which it can be taken, and what it does."""

    action: Action
    channel: int | None
    window: Window
    target: Discrete
    clocks_set: Mapping[int, int]
    written: Collection[int]  # slots


class Fault(NamedTuple):
    """An invalid evaluation, and the delays at which it happens."""

    error: RunError
    window: Window


class Semantics:
    def __init__(self, network: Network, pulse: Callable[[], None] = lambda: None):
        self.network, self.pulse = network, pulse
        self._constant_bounds = cache(self._bounds_if_constant)
        self.constant_receivers = cache(self._receivers_if_constant)

    def initial(self) -> State:
        clocks = (self.network.clock_starts.get(clock, 0) for clock in range(len(self.network.clocks)))
        return State(tuple(slot.initial for slot in self.network.slots), tuple(clocks))

    def at(self, state: State) -> Moment:
        return Moment(self, self.discrete(state.cells, self.network.processes), state.clocks, 0)

    def evaluator(self, cells: Sequence[int] | None, move: Move | None = None) -> Evaluator:
        """For guards, invariants and predicates, which change no cell. Without cells it reads only constants."""
        evaluator = Evaluator(self.network.constants, cells, None, self.pulse, self.network.overflows.note)
        if move:
            enter(evaluator, move)
        return evaluator

    def discrete(self, cells: Sequence[int], processes: Iterable[Process]) -> Discrete:
        """`processes` must include all whose location has a say in time."""
        timed = [process for process in processes if cells[process.slot] in process.template.timed]
        evaluator, bounds = self.evaluator(cells), list[Bound]()
        for process in timed:
            invariant = process.template.locations[cells[process.slot]].invariant
            if (constant := self._constant_bounds(process, invariant)) is not None:
                bounds += constant
                continue
            evaluator.addresses = process.addresses
            if not evaluator.require(invariant, bounds):
                return Discrete(tuple(cells), timed, None, {})
        return Discrete(tuple(cells), timed, bounds, evaluator.rates)

    def _bounds_if_constant(self, process: Process, invariant: c.Expr | None) -> list[Bound] | None:
        """Most invariants read no variable and set no rate, so they need evaluating only once."""
        evaluator = Evaluator(self.network.constants, None, process.addresses, self.pulse, self.network.overflows.note)
        bounds: list[Bound] = []
        with suppress(NotConstant):
            if evaluator.require(invariant, bounds) and not evaluator.rates:
                return bounds
        return None

    def _receivers_if_constant(self, process: Process, at: int) -> Mapping[int | None, list[Offer]] | None:
        """Likewise most edges that receive. Those of one location, by channel."""
        evaluator = self.evaluator(None)
        edges = (edge for edge in process.template.leaving[at] if edge.receives)
        own = (Move(process, edge, selection) for edge in edges for selection in edge.selections())
        with suppress(NotConstant, RunError):
            return _by_channel(filter(None, (offer_of(evaluator, move, []) for move in own)))
        return None

    def invariants(self, cells: Sequence[int]) -> tuple[Sequence[Bound] | None, Mapping[int, int]]:
        """The bounds that all invariants put on the clocks, or None if one is false outright; and the rates."""
        return self.discrete(cells, self.network.processes)[2:]

    def update(self, cells: Sequence[int], action: Action) -> tuple[tuple[int, ...], dict[int, int]]:
        """The cells after the action, and the clocks that it sets."""
        evaluator = self.evaluator(after := list(cells))
        perform(evaluator, after, action)
        return tuple(after), evaluator.clocks_set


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


def perform(evaluator: Evaluator, cells: list[int], action: Action) -> None:
    """On the evaluator's own cells. The sender's updates run first."""
    for move in action:
        enter(evaluator, move)
        for update in move.edge.updates:
            evaluator.value(update)
        cells[move.process.slot] = move.edge.target
        evaluator.written.add(move.process.slot)
    for update in action[0].edge.afterwards if action else ():
        evaluator.value(update)


def replaced(values: Sequence[T], changes: Mapping[int, T]) -> tuple[T, ...]:
    result = list(values)
    for at, value in changes.items():
        result[at] = value
    return tuple(result)


def _by_channel(offers: Iterable[Offer]) -> dict[int | None, list[Offer]]:
    grouped: dict[int | None, list[Offer]] = {}
    for offer in offers:
        grouped.setdefault(offer.channel, []).append(offer)
    return grouped


class Moment:
    """What can happen from one state. An invalid guard or update does not raise: it is collected in `faults`.

    A clock's value is its offset plus `now`, so that a delay need not touch the clocks that run.
    """

    # If it is a list, it gets all that is asked of the clocks: the arguments of each call of `window`.
    compared: list[tuple[Sequence[Bound], Mapping[int, int]]] | None = None

    def __init__(self, semantics: Semantics, discrete: Discrete, offsets: tuple[Time, ...], now: Time):
        self.semantics, self.network, self.offsets, self.now = semantics, semantics.network, offsets, now
        self.cells, self._timed, self._invariants, self.rates = discrete
        self.invariants = self._invariants or ()
        self._hurried = [process for process in self._timed if self.cells[process.slot] in process.template.hurried]
        self.committed = [process for process in self._hurried if location(process, self.cells).committed]
        self._failed_guards: dict[Move, Fault] = {}
        self._failed_actions: list[Fault] = []

    @cached_property
    def state(self) -> State:
        return State(self.cells, tuple([offset + self.now for offset in self.offsets]))

    def evaluator(self) -> Evaluator:
        return self.semantics.evaluator(self.cells)

    # Time

    def window(self, bounds: Sequence[Bound], clocks_set: Mapping[int, int] = {}) -> Window:
        """The delays after which all bounds hold, if `clocks_set` is applied at the end of the delay."""
        if not bounds:
            return ALWAYS
        if self.compared is not None:
            self.compared.append((bounds, clocks_set))
        offsets, now, rates = self.offsets, self.now, self.rates
        first: tuple[Time, int] = 0, 0
        last: tuple[Time | float, int] = inf, -1
        for left, right, value, strict, _ in bounds:
            room: Time = value  # what is left of the bound, and how fast a delay uses it up
            rate = 0
            if left is not None:
                room -= clocks_set[left] if left in clocks_set else offsets[left] + now
                rate += 0 if left in clocks_set else rates.get(left, 1)
            if right is not None:
                room += clocks_set[right] if right in clocks_set else offsets[right] + now
                rate -= 0 if right in clocks_set else rates.get(right, 1)
            if rate > 0:
                last = (room, -strict) if (room, -strict) < last else last
            elif rate < 0:
                first = (-room, +strict) if (-room, +strict) > first else first
            elif room < 0 or (room == 0 and strict):
                return NEVER
        return Window(End(*first), End(*last))

    @cached_property
    def delays(self) -> Window:
        if self._invariants is None:
            return NEVER
        window = self.window(self._invariants)
        return window.meet(NOW) if self.is_frozen else window

    @property
    def is_frozen(self) -> bool:
        urgent = any(location(process, self.cells).urgent for process in self._hurried)
        return bool(self._hurried) and (urgent or bool(self.committed) or any(self.urgent_offers()))

    def urgent_offers(self) -> Iterator[Offer]:
        """Urgency looks at guards alone: an urgent synchronisation stops time even if an invariant forbids it."""
        for offer in self._offers(self._hurried, lambda edge: edge.sends and edge.is_urgent):
            if self._is_broadcast(offer) or self._partners(offer, self._receivers):
                yield offer

    # Guards

    def _leaving(self, process: Process) -> list[Edge]:
        return process.template.leaving[self.cells[process.slot]]

    def offer(self, move: Move) -> Offer | None:
        """None if the process is elsewhere, or the guard is false or fails."""
        process, edge, selection = move
        if self.network.by_slot.get(process.slot) is not process or edge not in self._leaving(process):
            return None
        if not all(value in values for value, (_, values) in zip(selection, edge.selects, strict=True)):
            return None
        return self._offer(self.evaluator(), move)

    def _offer(self, evaluator: Evaluator, move: Move) -> Offer | None:
        bounds: list[Bound] = []
        try:
            return offer_of(evaluator, move, bounds)
        except RunError as error:
            self._failed_guards[move] = Fault(error, self.window(bounds))
            return None

    def _offers(self, processes: Iterable[Process], wanted: Callable[[Edge], bool]) -> list[Offer]:
        evaluator = self.evaluator()
        return [
            offer
            for process in processes
            for edge in filter(wanted, self._leaving(process))
            for selection in edge.selections()
            if (offer := self._offer(evaluator, Move(process, edge, selection)))
        ]

    @cached_property
    def offers(self) -> list[Offer]:
        return self._offers(self.network.processes, lambda _: True)

    @cached_property
    def _receivers(self) -> list[Mapping[int | None, list[Offer]]]:
        """Of each process, by channel."""
        constant, cells = self.semantics.constant_receivers, self.cells
        return [
            _by_channel(self._offers([process], lambda edge: edge.receives)) if own is None else own
            for process in self.network.processes
            for own in [constant(process, cells[process.slot])]
        ]

    @property
    def faults(self) -> list[Fault]:
        """Of all guards, and of the actions that have been asked about."""
        _ = self.offers
        failed = (*self._failed_guards.values(), *self._failed_actions)
        return [Fault(error, window.meet(self.delays)) for error, window in failed]

    # Actions

    def _is_broadcast(self, offer: Offer) -> bool:
        return offer.channel is not None and self.network.channels[offer.channel].kind.broadcast

    def _partners(self, sender: Offer, receivers: Iterable[Mapping[int | None, list[Offer]]]) -> list[Offer]:
        channel, process = sender.channel, sender.move.process
        return [
            offer for own in receivers if channel in own for offer in own[channel] if offer.move.process is not process
        ]

    def candidates(self, only: Action | None = None) -> Iterator[tuple[tuple[Offer, ...], Window]]:
        """Internal moves, pairs and broadcasts, with the delays at which their guards let them happen.

        With `only`, at least all that are that action.
        """
        offers = list(filter(None, map(self.offer, only))) if only else self.offers
        receivers = [_by_channel(offer for offer in offers if offer.move.edge.receives)]
        for offer in offers:
            if offer.move.edge.receives:
                continue
            window = self.delays.meet(self.window(offer.bounds))
            if offer.channel is None:
                yield (offer,), window
            elif self._is_broadcast(offer):
                partners = self._partners(offer, self._receivers if only else receivers)
                for listeners, own in self._audiences(partners, only):
                    yield (offer, *listeners), window.meet(own)
            else:
                for partner in self._partners(offer, receivers):
                    yield (offer, partner), window.meet(self.window(partner.bounds))

    def _audiences(self, partners: list[Offer], only: Action | None) -> list[tuple[tuple[Offer, ...], Window]]:
        """Who hears a broadcast: each other process by one of its edges, or not at the delays when it has none."""
        audiences: list[tuple[tuple[Offer, ...], Window]] = [((), ALWAYS)]
        for _, offers in groupby(partners, key=lambda offer: offer.move.process):
            ways: list[tuple[tuple[Offer, ...], Window]] = [((offer,), self.window(offer.bounds)) for offer in offers]
            ways += [((), gap) for gap in ALWAYS.without([window for _, window in ways])]
            ways = [(taken, window) for taken, window in ways if not (only and taken) or taken[0].move in only]
            longer = []
            for (listeners, window), (taken, own) in product(audiences, ways):
                self.semantics.pulse()
                if not (both := window.meet(own)).is_empty:
                    longer.append((listeners + taken, both))
            audiences = longer
        return audiences

    def respects_commitment(self, offers: Iterable[Offer]) -> bool:
        return not self.committed or any(offer.move.process in self.committed for offer in offers)

    def effect(self, action: Action, channel: int | None = None, window: Window = ALWAYS) -> Transition:
        """What the action would do, whether or not it is possible. This one raises on an invalid evaluation."""
        evaluator = self.semantics.evaluator(cells := list(self.cells))
        perform(evaluator, cells, action)
        timed = sorted({*self._timed, *(move.process for move in action)}, key=attrgetter("slot"))
        target = self.semantics.discrete(cells, timed)
        return Transition(action, channel, window, target, evaluator.clocks_set, evaluator.written)

    def _carry_out(self, action: Action, channel: int | None, window: Window) -> Transition | None:
        try:
            transition = self.effect(action, channel, window)
        except RunError as error:
            self._failed_actions.append(Fault(error, window))
            return None
        bounds = transition.target.invariants
        window = NEVER if bounds is None else window.meet(self.window(bounds, transition.clocks_set))
        return None if window.is_empty else Transition(action, channel, window, *transition[3:])

    def priority(self, action: Action, channel: int | None) -> tuple[int, int]:
        level = self.network.default_priority if channel is None else self.network.channels[channel].priority
        return level, max(move.process.priority for move in action)

    def unprioritised(
        self, wanted: Callable[[Action, int | None], bool] = lambda *_: True, only: Action | None = None
    ) -> list[Transition]:
        return [
            transition
            for offers, window in self.candidates(only)
            if not window.is_empty and self.respects_commitment(offers)
            if wanted(action := tuple([offer.move for offer in offers]), offers[0].channel)
            if (transition := self._carry_out(action, offers[0].channel, window))
        ]

    def transitions(self, only: Action | None = None) -> list[Transition]:
        """One action can appear several times, with the pieces that others leave of its window."""
        own = self.unprioritised(lambda action, _: only in (None, action), only)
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

    def next(self, delay: Time, transition: Transition | None = None) -> Moment:
        now, offsets = self.now + delay, self.offsets
        changed = {clock: offsets[clock] - delay for clock, rate in self.rates.items() if not rate}
        for clock, value in transition.clocks_set.items() if transition else ():
            changed[clock] = value - now
        if changed:
            offsets = replaced(offsets, changed)
        target = transition.target if transition else Discrete(self.cells, self._timed, self._invariants, self.rates)
        return Moment(self.semantics, target, offsets, now)

    def after(self, delay: Time, transition: Transition | None = None) -> State:
        return self.next(delay, transition).state

    # Predicates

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
        if e.type is not Other.TIMED:
            return [0]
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
        ordered = sorted(p for p in {*points, max(points) + 1} if p >= 0 and (until is None or p <= until))
        return sorted([*ordered, *(Fraction(a + b, 2) for a, b in pairwise(ordered))])
