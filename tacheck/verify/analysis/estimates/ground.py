"""The network with its clocks left aside, as lists: the local states of each process, and the actions between them.

A local state is a location, with the values of the cells that only this process writes. Any other cell is taken to have
any of the values that it is ever given. So the lists hold all that a run can meet, and more.

A broadcast is taken apart: the sender acts alone, and then each receiver may, at any time.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

from tacheck.model import code as c
from tacheck.model.interpreter.evaluate import Bound, Evaluator
from tacheck.model.interpreter.semantics import enter, offer_of
from tacheck.model.network import Location, Move, Process
from tacheck.verify.analysis.estimates.trees import NOTHING, Choices, TooLarge, Tree, Values, Work
from tacheck.verify.analysis.facts import Facts

T = TypeVar("T")

_MOST_LOCALS = (
    2_000  # of one process, beside its locations. Past that, its arrays and then all its cells count as shared
)
_MOST_CASES = 2_000_000
_CASE_EFFORT = 40


class Local:
    """`values` has its location too. `ceilings` are the most that its invariant ever allows each clock."""

    def __init__(self, number: int, process: Process, values: Values):
        self.number, self.process, self.values = number, process, values
        self.location = process.template.locations[values[process.slot]]
        self.rate = 0  # of the cost, at least
        self.ceilings: dict[int, int] = {}


class Act(NamedTuple):
    """An action of one or two processes. It needs the values `pre`, and the clocks at least at their `floors`.

    A broadcast's receiver takes part if its guard held before the sender moved: for that, `heard_if` had to hold.
    """

    sources: tuple[Local, ...]
    targets: tuple[Local, ...]
    pre: Values
    post: Values
    floors: Values
    resets: Values
    prices: tuple[int, ...]  # by process
    writes: tuple[Values, ...]  # `post`, by process
    broadcast: int | None = None
    heard_if: Values | None = None


class _Offer(NamedTuple):
    source: Local
    move: Move
    pre: Values
    bounds: Sequence[Bound]


class _Crowded(Exception):
    def __init__(self, process: Process):
        self.process = process


class Ground:
    """`build` fills it in. `faults` are the values with which an evaluation fails.

    A *tally* is a shared cell that is always its initial value plus what each process *holds* of it in its local state,
    as a semaphore is, or a count of finished jobs. Each pass assumes that of the holdings which the one before found.
    The last pass finds the same again, which is the step of an induction.
    """

    def __init__(self, facts: Facts, forgotten: frozenset[int]):
        self.network = network = facts.network
        self.fixed = {cell: network.slots[cell].initial for cell in forgotten}
        if not facts.affordable_influence or network.imports or facts.stopwatch:
            raise TooLarge
        if any(edge.afterwards for template in network.templates for edge in template.edges if edge.sends):
            raise TooLarge
        self.owners = {process.slot: process for process in network.processes}
        for (space, cell), changers in facts.influence.changers.items():
            if space is c.Space.STATE and len(changers) == 1 and cell not in forgotten and cell < len(network.slots):
                self.owners[cell] = changers[0]
        self.compared: set[tuple[c.Constraint, int]] = set()
        self._trees: dict[object, Tree[Any]] = {}
        self._cases = self._charged = 0

    def build(self) -> Work[None]:
        while True:
            try:
                return (yield from self._settle())
            except _Crowded as crowded:
                own = [cell for cell, owner in self.owners.items() if owner is crowded.process and cell != owner.slot]
                for cell in [cell for cell in own if "[" in self.network.slots[cell].name] or own:
                    del self.owners[cell]

    def _settle(self) -> Work[None]:
        slots = self.network.slots
        self.domains = [{slot.initial: None} for slot in slots]
        self.holdings: dict[int, dict[Local, int]] = {}
        self._untallied = set(self.owners)
        self._interned: dict[tuple[tuple[int, int], ...], Local] = {}
        while True:
            before = list(map(len, self.domains)), self.holdings
            yield from self._pass()
            self.holdings = self._holdings()
            if before == (list(map(len, self.domains)), self.holdings):
                return

    def _pass(self) -> Work[None]:
        self.acts: list[Act] = []
        self.faults: list[tuple[tuple[Local, ...], Values]] = []
        self.locals: dict[Process, list[Local]] = {process: [] for process in self.network.processes}
        self._met: set[Local] = set()
        self._waiting: list[Local] = []
        self._offers = defaultdict[tuple[int, bool], list[_Offer]](list)
        self._spans = {cell: self._spans_of(held) for cell, held in self.holdings.items()}
        own = defaultdict[Process, dict[int, int]](dict)
        for cell, process in self.owners.items():
            own[process][cell] = self.network.slots[cell].initial
        self.initial = [self._local(process, own[process]) for process in self.network.processes]
        for local in self._waiting:
            self._look_at(local)
            for edge in local.process.template.leaving[local.values[local.process.slot]]:
                for selection in edge.selections():
                    self._try(local, Move(local.process, edge, selection))
                    if self._cases > _MOST_CASES:
                        raise TooLarge
                    if self._cases > self._charged + 100:
                        yield _CASE_EFFORT * (self._cases - self._charged)
                        self._charged = self._cases

    def _local(self, process: Process, values: Values) -> Local:
        if (local := self._interned.get(key := tuple(values.items()))) is None:
            local = self._interned[key] = Local(len(self._interned), process, values)
        if local not in self._met:
            self._met.add(local)
            self._waiting.append(local)
            self.locals[process].append(local)
            if len(self.locals[process]) > _MOST_LOCALS + len(process.template.locations):
                raise _Crowded(process)
        return local

    # Evaluating

    def _cases_of(
        self,
        evaluate: Callable[[Evaluator], T],
        key: object,
        sources: tuple[Local, ...],
        pre: Values,
        post: Values = NOTHING,
    ) -> Iterator[tuple[Values, T, Values]]:
        """Those that do not fail: what each needs, its result, and what it writes."""
        tree = self._trees.get(key) or self._trees.setdefault(key, Tree(self.network, self.fixed, evaluate))
        self._cases += 1
        for count, (known, (result, written)) in enumerate(tree.cases(pre, self.choices(sources), post)):
            self._cases += 1
            if count > _MOST_CASES // 20:
                raise TooLarge
            if result is None:
                self.faults.append((sources, known))
            else:
                yield known, result, written

    def choices(self, sources: Sequence[Local]) -> Choices:
        """While some processes are in these local states."""

        def of(cell: int) -> list[int]:
            if (held := self.holdings.get(cell)) is None or not all(source in held for source in sources):
                return list(self.domains[cell])
            spans, low, high = self._spans[cell]
            for source in sources:
                least, most = spans[source.process]
                low, high = low + held[source] - least, high + held[source] - most
            return [value for value in self.domains[cell] if low <= value - self.network.slots[cell].initial <= high]

        return of

    def _look_at(self, local: Local) -> None:
        process, place = local.process, local.location
        if place.invariant:
            cases = self._cases_of(partial(_invariant, process, place), (process, place), (local,), local.values)
            every = [bounds for _, bounds, _ in cases if bounds is not False]
            self.compared.update((bound.node, bound.value) for bounds in every for bound in bounds)
            limits = [ceilings_in(bounds) for bounds in every] or [{}]
            local.ceilings = {x: max(own[x] for own in limits) for x in limits[0] if all(x in own for own in limits)}
        if place.price:
            rates = self._cases_of(partial(_rate, process, place), (process, place.price), (local,), local.values)
            local.rate = min((rate for _, rate, _ in rates), default=0)

    def _try(self, source: Local, move: Move) -> None:
        for pre, found, _ in self._cases_of(partial(_guard, move), move, (source,), source.values):
            if not found:
                continue
            channel, bounds = found
            self.compared.update((bound.node, bound.value) for bound in bounds)
            offer = _Offer(source, move, pre, bounds)
            if channel is None:
                self._act((offer,), pre)
            elif self.network.channels[channel].kind.broadcast:
                self._act((offer,), pre if move.edge.sends else source.values, channel)
            else:
                self._offers[channel, move.edge.sends].append(offer)
                for other in self._offers[channel, not move.edge.sends]:
                    self._cases += 1
                    if other.source.process is not source.process and agree(pre, other.pre):
                        self._act((offer, other) if move.edge.sends else (other, offer), {**pre, **other.pre})

    def _act(self, offers: tuple[_Offer, ...], pre: Values, broadcast: int | None = None) -> None:
        sources = tuple([offer.source for offer in offers])
        heard_if = offers[0].pre if offers[0].move.edge.receives else None
        ways = [Act(sources, (), pre, NOTHING, _floors(offers), NOTHING, (), (), broadcast, heard_if)]
        for _, move, *_ in offers:
            earlier, ways = ways, []
            for act in earlier:
                cases = self._cases_of(partial(_update, move), (move, "update"), sources, act.pre, act.post)
                for pre, (resets, price), written in cases:
                    written = {**written, move.process.slot: move.edge.target}
                    post, resets = {**act.post, **written}, {**act.resets, **resets}
                    prices, writes = (*act.prices, price), (*act.writes, written)
                    ways.append(Act(sources, (), pre, post, act.floors, resets, prices, writes, broadcast, heard_if))
        for act in ways:
            owns = [{cell: act.post.get(cell, old) for cell, old in source.values.items()} for source in sources]
            targets = [self._local(source.process, own) for source, own in zip(sources, owns, strict=True)]
            self.acts.append(Act(sources, tuple(targets), *act[2:]))
            for cell, value in act.post.items():
                self.domains[cell][value] = None

    # Tallies

    def _holdings(self) -> dict[int, dict[Local, int]]:
        """The source of each action was met by an earlier one, or is initial."""
        for act in self.acts:
            self._untallied.update(act.post.keys() - act.pre.keys())
        cells = {cell for act in self.acts for cell in act.post} - self._untallied
        found = {}
        for cell in sorted(cells):
            held = dict.fromkeys(self.initial, 0)
            if all(held.setdefault(*pair) == pair[1] for act in self.acts for pair in _passed_on(act, cell, held)):
                found[cell] = held
            else:
                self._untallied.add(cell)
        return found

    @staticmethod
    def _spans_of(held: Mapping[Local, int]) -> tuple[dict[Process, tuple[int, int]], int, int]:
        """The least and the most that each process holds, and the sums of those."""
        spans: dict[Process, tuple[int, int]] = {}
        for local, amount in held.items():
            least, most = spans.get(local.process, (amount, amount))
            spans[local.process] = min(least, amount), max(most, amount)
        return spans, sum(least for least, _ in spans.values()), sum(most for _, most in spans.values())


def _passed_on(act: Act, cell: int, held: Mapping[Local, int]) -> Iterator[tuple[Local, int]]:
    value = act.pre.get(cell, 0)
    for source, target, written in zip(act.sources, act.targets, act.writes, strict=True):
        before, value = value, written.get(cell, value)
        yield target, held[source] + value - before


def agree(one: Values, other: Values) -> bool:
    return all(other.get(cell, value) == value for cell, value in one.items())


def ceilings_in(bounds: Sequence[Bound]) -> dict[int, int]:
    """Each is twice the constant, less one if the bound is strict."""
    found: dict[int, int] = {}
    for left, right, value, strict, _ in bounds:
        if left is not None and right is None:
            found[left] = min(2 * value - strict, found.get(left, 2 * value))
    return found


def _floors(offers: Sequence[_Offer]) -> Values:
    found: dict[int, int] = {}
    for offer in offers:
        for left, right, value, _, _ in offer.bounds:
            if left is None and right is not None:
                found[right] = max(-value, found.get(right, 0))
    return found


def _guard(move: Move, evaluator: Evaluator) -> tuple[int | None, Sequence[Bound]] | Literal[False]:
    offer = offer_of(evaluator, move, [])
    return (offer.channel, offer.bounds) if offer else False


def _update(move: Move, evaluator: Evaluator) -> tuple[Values, int]:
    enter(evaluator, move)
    for update in move.edge.updates:
        evaluator.value(update)
    return evaluator.clocks_set, evaluator.paid


def _invariant(process: Process, place: Location, evaluator: Evaluator) -> list[Bound] | Literal[False]:
    evaluator.addresses, bounds = process.addresses, list[Bound]()
    return evaluator.require(place.invariant, bounds) and bounds


def _rate(process: Process, place: Location, evaluator: Evaluator) -> int:
    assert place.price
    evaluator.addresses = process.addresses
    return evaluator.value(place.price)
