"""Follows locations and variables along a path, at a cost that depends on the steps and not on the whole network.

The interpreter evaluates every guard and invariant in every state. Here its evaluator does the same work, but each
result is kept until the process moves or a cell that the evaluation read changes. Clocks have no values here.
The traces of one network often begin alike, so what was worked out along their first steps is kept too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from tacheck.base.errors import RunError
from tacheck.model.interpreter.evaluate import Bound, Evaluator
from tacheck.model.interpreter.semantics import Offer, Semantics, location, moves, offer_of, perform
from tacheck.model.network import Action, Edge, Move, Network, Process


class _Cells(list[int]):
    """Notes the slots that are read, and what those that are written held before."""

    def __init__(self, values: Iterable[int]):
        super().__init__(values)
        self.read: set[int] = set()
        self.old: dict[int, int] = {}

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, int):
            self.read.add(at)
        else:
            self.read.update(_slots(at))
        return list.__getitem__(self, at)

    def __setitem__(self, at: Any, value: Any) -> None:
        for slot in _slots(at):
            self.old.setdefault(slot, list.__getitem__(self, slot))
        list.__setitem__(self, at, value)


def _slots(at: int | slice) -> Iterable[int]:
    return range(at.start, at.stop) if isinstance(at, slice) else (at,)


class _Index:
    """Which processes have to do with which keys."""

    def __init__(self) -> None:
        self._keys: dict[Process, Iterable[Hashable]] = {}
        self._processes: defaultdict[Hashable, set[Process]] = defaultdict(set)

    def put(self, process: Process, keys: set[Any]) -> None:
        """In place of its earlier keys."""
        for key in self._keys.get(process, ()):
            self._processes[key].remove(process)
            if not self._processes[key]:
                del self._processes[key]  # a set that was large stays slow to go through
        for key in keys:
            self._processes[key].add(process)
        self._keys[process] = keys

    def find(self, keys: Iterable[Hashable]) -> set[Process]:
        return {process for key in keys for process in self._processes.get(key, ())}


def in_system_order(processes: Iterable[Process]) -> list[Process]:
    return sorted(processes, key=lambda process: process.slot)


class _Offers:
    """Those of the `wanted` edges. A process's are only worked out when a question needs them."""

    def __init__(self, tracker: Tracker, wanted: Callable[[Edge], bool]):
        self._tracker, self._wanted = tracker, wanted
        self._stale = {process for process in tracker.network.processes if any(map(wanted, process.template.edges))}
        self._offers: dict[Process, list[Offer]] = {}
        self._reads, self._channels = _Index(), _Index()

    def disturb(self, slots: Iterable[int]) -> None:
        for process in self._reads.find(slots):
            self._reads.put(process, set())
            self._stale.add(process)

    def on(self, channel: int | None) -> list[Offer]:
        """In system order. None stands for all."""
        tracker, stale, self._stale = self._tracker, self._stale, set()
        for process in stale:
            evaluator = tracker.evaluator()
            found = (_offer(evaluator, move) for move in moves(process, tracker.cells) if self._wanted(move.edge))
            own = self._offers[process] = list(filter(None, found))
            self._reads.put(process, set(tracker.cells.read))
            self._channels.put(process, {key for offer in own for key in (None, offer.channel)})
        processes = in_system_order(self._channels.find([channel]))
        return [offer for process in processes for offer in self._offers[process] if channel in (None, offer.channel)]


class Invariant(NamedTuple):
    """Of one process. `bounds` is None if it is false whatever the clocks are."""

    bounds: list[Bound] | None
    rates: Mapping[int, int]
    read: set[int]


class Effect(NamedTuple):
    """What an action would do. `invariants` has the new ones of all the processes that it disturbs."""

    cells: Mapping[int, int]
    clocks_set: Mapping[int, int]
    invariants: Mapping[Process, Invariant]
    onward: _Known


class _Known:
    """Of the state after one sequence of actions."""

    def __init__(self) -> None:
        self.offers: dict[Move, Offer | None] = {}
        self.effects: dict[Action, Effect] = {}


class _Beginnings(_Known):
    room = 10_000  # for effects


_beginnings = WeakKeyDictionary[Network, _Beginnings]()


class Tracker:
    """Starts in the initial state. It judges no action: it raises RunError where the model fails, and that is all."""

    def __init__(self, semantics: Semantics):
        self.semantics, self.network = semantics, semantics.network
        self.cells = _Cells(semantics.initial().cells)
        self._beginnings = _beginnings.setdefault(self.network, _Beginnings())
        self._known: _Known = self._beginnings
        self.invariants: dict[Process, Invariant] = {}
        self.committed: set[Process] = set()
        self._urgent: set[Process] = set()
        self._invariant_reads, self._clock_uses = _Index(), _Index()
        self._leaders = _Offers(self, lambda edge: not edge.receives)
        self._urgent_senders = _Offers(self, lambda edge: edge.sends and edge.is_urgent)
        self._receivers = _Offers(self, lambda edge: edge.receives)
        for process in self.network.processes:
            self._settle(process, self._invariant(process))

    def evaluator(self) -> Evaluator:
        """On the cells themselves, so it is only for what has no side effects."""
        self.cells.read = set()
        return Evaluator(self.network.constants, self.cells, pulse=self.semantics.pulse)

    # Invariants and updates

    def _invariant(self, process: Process) -> Invariant:
        evaluator, bounds = self.evaluator(), list[Bound]()
        evaluator.addresses = process.addresses
        holds = evaluator.require(location(process, self.cells).invariant, bounds)
        return Invariant(bounds if holds else None, evaluator.rates, set(self.cells.read))

    def _settle(self, process: Process, invariant: Invariant) -> None:
        self.invariants[process] = invariant
        self._invariant_reads.put(process, invariant.read)
        compared = (clock for bound in invariant.bounds or () for clock in (bound.left, bound.right))
        self._clock_uses.put(process, {*compared, *invariant.rates} - {None})
        place = location(process, self.cells)
        for members, belongs in ((self.committed, place.committed), (self._urgent, place.urgent)):
            (members.add if belongs else members.discard)(process)

    def users_of(self, clocks: Iterable[int]) -> set[Process]:
        """The processes whose invariants bound one of them, or give it a rate."""
        return self._clock_uses.find(clocks)

    @contextmanager
    def _undoing(self) -> Iterator[Mapping[int, int]]:
        old = self.cells.old = {}
        try:
            yield old
        finally:
            self._write(old)

    def _write(self, values: Mapping[int, int]) -> None:
        for slot, value in values.items():
            list.__setitem__(self.cells, slot, value)

    def effect(self, action: Action) -> Effect:
        """Leaves the state as it is."""
        if action in self._known.effects:
            return self._known.effects[action]
        evaluator = self.evaluator()
        with self._undoing() as old:
            perform(evaluator, action)
            changed = {slot: new for slot in old if (new := self.cells[slot]) != old[slot]}
            disturbed = self._invariant_reads.find(changed) | self.users_of(evaluator.clocks_set)
            invariants = {process: self._invariant(process) for process in in_system_order(disturbed)}
        effect = Effect(changed, evaluator.clocks_set, invariants, _Known())
        if self._beginnings.room:
            self._beginnings.room -= 1
            self._known.effects[action] = effect
        return effect

    def apply(self, effect: Effect) -> None:
        self._write(effect.cells)
        self._known = effect.onward
        for process, invariant in effect.invariants.items():
            self._settle(process, invariant)
        for offers in (self._leaders, self._urgent_senders, self._receivers):
            offers.disturb(effect.cells)

    # Offers

    def offer(self, move: Move) -> Offer | None:
        """None if the process is elsewhere, or the guard is false or fails."""
        process, edge, selection = move
        if process not in self.invariants or edge not in process.template.leaving[self.cells[process.slot]]:
            return None
        if not all(value in values for value, (_, values) in zip(selection, edge.selects, strict=True)):
            return None
        if move not in self._known.offers:
            self._known.offers[move] = _offer(self.evaluator(), move)
        return self._known.offers[move]

    def leaders(self) -> list[Offer]:
        """Those that send, and those without a channel."""
        return self._leaders.on(None)

    def receivers(self, channel: int) -> list[Offer]:
        return self._receivers.on(channel)

    @property
    def is_frozen(self) -> bool:
        return bool(self.committed or self._urgent) or any(map(self._finds_an_ear, self._urgent_senders.on(None)))

    def _finds_an_ear(self, sender: Offer) -> bool:
        assert sender.channel is not None
        others = (other for other in self.receivers(sender.channel) if other.move.process is not sender.move.process)
        return self.network.channels[sender.channel].kind.broadcast or any(others)


def _offer(evaluator: Evaluator, move: Move) -> Offer | None:
    with suppress(RunError):
        return offer_of(evaluator, move, [])
    return None
