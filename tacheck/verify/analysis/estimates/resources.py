"""Finds the resources of a network: sets of local states that only so many processes can be in at once."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from tacheck.model.network import Process
from tacheck.verify.analysis.estimates.alone import NO_NEED, Form, Graph, after, needs
from tacheck.verify.analysis.estimates.ground import Ground, Local
from tacheck.verify.analysis.estimates.pairs import Pairs, bits

_MOST_LOCKS = 200


class Resource(NamedTuple):
    """In every state, the amounts of the processes' local states add up to no more than the capacity."""

    amounts: Mapping[Local, int]
    capacity: int


class Debt(NamedTuple):
    """What a process in some local state still needs of a resource. `work` counts time times the amount.

    None of the work can start before `head` has passed; or if it holds the resource, it does so until then. After the
    last of it, the process needs the time `tail`.
    """

    amount: int
    head: Form
    work: Form
    tail: int


def locks(pairs: Pairs, timed: Sequence[Local]) -> Iterator[Resource]:
    """Sets of the local states in which time must pass, of which no two can hold together. Greedily, each such two."""
    by_number, own = {local.number: local for local in timed}, defaultdict[Process, int](int)
    for local in timed:
        own[local.process] |= 1 << local.number
    every = sum(own.values())
    apart = {number: every & ~pairs.beside[number] for number in by_number}
    uncovered = {number: apart[number] & ~own[local.process] for number, local in by_number.items()}
    count = 0
    for first in by_number:
        while uncovered[first] and (count := count + 1) <= _MOST_LOCKS:
            members, candidates, taken = [first], apart[first], own[by_number[first].process]
            while candidates:
                preferred = candidates & ~taken  # another process says more than another state of the same one
                members.append(member := next(bits(preferred & uncovered[first] or preferred or candidates)))
                candidates, taken = candidates & apart[member], taken | own[by_number[member].process]
            together = sum(1 << member for member in members)
            for member in members:
                uncovered[member] &= ~together
            yield Resource({by_number[member]: 1 for member in members}, 1)


def semaphores(ground: Ground, pairs: Pairs) -> Iterator[Resource]:
    """The tallies that processes only borrow from, or only lend to, and of which there is not enough for all."""
    values = pairs.values_in(sum(1 << fact for fact, own in enumerate(pairs.beside) if own))
    for cell, held in ground.holdings.items():
        for sign in (1, -1):
            amounts = {local: sign * amount for local, amount in held.items() if amount}
            if amounts and min(amounts.values()) > 0:
                capacity = max(sign * (value - ground.network.slots[cell].initial) for value in values[cell])
                wanted = {local.process: amounts[local] for local in sorted(amounts, key=amounts.__getitem__)}
                if 1 < capacity < sum(wanted.values()):  # one of 1 is a lock
                    yield Resource(amounts, capacity)


def pooled(resources: Sequence[Resource]) -> Resource:
    """For work that may go to any of them."""
    amounts = Counter[Local]()
    for resource in resources:
        amounts.update(resource.amounts)
    return Resource(amounts, sum(resource.capacity for resource in resources))


def debts(resource: Resource, graph: Graph, own: Sequence[Local], ends: Collection[Local]) -> dict[Local, Debt]:
    """Of the local states of one process in which it owes some work, or holds the resource."""
    holding = {local: resource.amounts[local] for local in own if local in resource.amounts}
    if not holding:
        return {}
    time = dict.fromkeys(own, 1)
    work, until_held = needs(graph, ends, holding), needs(graph, holding, time)
    until_free = needs(graph, [local for local in own if local in ends or local not in holding], time)
    afterwards = needs(graph, [end for end in ends if end not in holding], time, avoided=holding)
    lasts = [(0, end) for end in ends if end in holding]
    for target, form in afterwards.items():
        lasts += [(after(step, form), step.source) for step in graph[target] if step.source in holding]
    tails: dict[Local, int] = {}
    for tail, last in sorted(lasts, key=lambda pair: pair[0]):
        waiting = [last]
        while waiting:
            if (local := waiting.pop()) not in tails:
                tails[local] = tail
                waiting += [step.source for step in graph[local]]
    heads = {**until_held, **{local: until_free.get(local, NO_NEED) for local in holding}}
    return {
        local: Debt(holding.get(local, 0), heads[local], work[local], tail)
        for local, tail in tails.items()
        if work[local] != NO_NEED
    }
