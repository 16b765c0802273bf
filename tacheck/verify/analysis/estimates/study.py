"""All that is worked out of a network and a target, as the tables in which a search looks its states up."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from tacheck.model import code as c
from tacheck.verify.analysis.estimates import resources
from tacheck.verify.analysis.estimates.alone import Form, Graph, graph_of, needs
from tacheck.verify.analysis.estimates.episodes import Episodes
from tacheck.verify.analysis.estimates.ground import Ground, Local
from tacheck.verify.analysis.estimates.pairs import Pairs
from tacheck.verify.analysis.estimates.potentials import Fact, Potentials, potentials
from tacheck.verify.analysis.estimates.resources import Debt, Resource
from tacheck.verify.analysis.estimates.trees import TooLarge, Work
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.failures import may_fail

_LOCAL_EFFORT = 8  # for each local state in one backward search
_LARGEST = 2**55  # so that the kernel's sums do not wrap


class Balance(NamedTuple):
    """Where each cell has one of its values at `rest`, the sum of their potentials is still to be paid."""

    rest: Sequence[set[int]]
    potentials: Potentials


class Estimates(NamedTuple):
    """A local state without a `time` cannot get to the target. Each unit of time costs `base_rate`, beside `cost`."""

    locals: Sequence[Sequence[Local]]
    time: Mapping[Local, Form]
    cost: Mapping[Local, tuple[int, Form]]  # with the rate
    base_rate: int
    capacities: Sequence[int]
    debts: Sequence[Mapping[Local, Debt]]  # by resource
    balance: Balance | None
    deadline: int | None  # twice the latest time for the target, less one if that itself is too late
    compared: Collection[tuple[c.Constraint, int]]  # each bound that the model's constraints can have
    can_fail: bool


def study(facts: Facts, target: c.Expr, forgotten: frozenset[int], *, is_priced: bool) -> Work[Estimates | None]:
    """None if the network is too large for it."""
    try:
        ground = Ground(facts, forgotten)
        yield from ground.build()
        pairs = Pairs(ground)
        yield from pairs.build()
        possible, ceilings = pairs.at_target(target)
    except TooLarge:
        return None
    owns = [[local for local in own if pairs.beside[local.number]] for own in ground.locals.values()]
    ends = [dict.fromkeys(local for local in own if possible >> local.number & 1) for own in owns]
    set_high = {clock for act in pairs.acts for clock, value in act.resets.items() if value}
    usable = set(range(len(facts.network.clocks))) - set_high
    graph = graph_of(pairs.acts, usable)
    time, cost, base_rate = dict[Local, Form](), dict[Local, tuple[int, Form]](), 0
    for own, last in zip(owns, ends, strict=True):
        time |= needs(graph, last, dict.fromkeys(own, 1))
        if is_priced:
            least = min(local.rate for local in own)
            rates, base_rate = {local: local.rate - least for local in own}, base_rate + least
            cost |= {local: (rates[local], form) for local, form in needs(graph, last, rates, pays=True).items()}
        yield _LOCAL_EFFORT * len(own)

    timed = [local for local, form in time.items() if form.owed]
    found = [*resources.locks(pairs, timed), *resources.semaphores(ground, pairs)]
    capacities, debts = list[int](), list[Mapping[Local, Debt]]()
    singly = 0
    for resource in [*found, *[resources.pooled(found)] * (len(found) > 1)]:
        owed = yield from _debts(resource, graph, owns, ends)
        work = sum(owed[local].work.least for local in ground.initial if local in owed)
        if len({local.process for local in owed}) > 1 and (resource in found or work > singly):
            capacities.append(resource.capacity)
            debts.append(owed)
        singly += work

    balance = None
    with suppress(TooLarge):
        balance = yield from _balance(facts, pairs, usable, pairs.values_in(possible), is_priced=is_priced)
    deadlines = [
        max((end.get(clock, _LARGEST) for end in every), default=0) - 2 * facts.network.clock_starts.get(clock, 0)
        for clock in facts.steady_clocks
        for every in ([ceilings], *([local.ceilings for local in last] for last in ends))
    ]
    deadline = min((each for each in deadlines if each < _LARGEST // 2), default=None)
    can_fail = pairs.can_fail or may_fail(target, {})
    return Estimates(owns, time, cost, base_rate, capacities, debts, balance, deadline, ground.compared, can_fail)


def _debts(
    resource: Resource, graph: Graph, owns: Sequence[Sequence[Local]], ends: Sequence[Collection[Local]]
) -> Work[dict[Local, Debt]]:
    found: dict[Local, Debt] = {}
    for own, last in zip(owns, ends, strict=True):
        found |= (owed := resources.debts(resource, graph, own, last))
        yield 4 * _LOCAL_EFFORT * len(own) * bool(owed)
    return found


def _balance(
    facts: Facts, pairs: Pairs, usable: Collection[int], goal: Mapping[int, set[int]], *, is_priced: bool
) -> Work[Balance | None]:
    def is_initial(fact: Fact) -> bool:
        return facts.network.slots[fact[0]].initial == fact[1]

    def is_final(fact: Fact) -> bool:
        return fact[1] in goal.get(fact[0], fact[1:])

    episodes = Episodes(facts, pairs, usable, goal, is_priced=is_priced)
    yield from episodes.build()
    costs: dict[frozenset[tuple[int, int, int]], int] = {}
    for change, cost in episodes.costs.items():
        if tracked := frozenset(part for part in change if part[0] not in episodes.untracked):
            costs[tracked] = min(cost, costs.get(tracked, cost))
    found = yield from potentials(costs, is_initial, is_final)
    largest = max(found.scale, sum(map(abs, found.values.values())), *found.losses)
    is_of_use = any(found.values.values()) and largest < _LARGEST
    return Balance(episodes.rest, found) if is_of_use else None
