"""The best plan for a bridge that holds two, without a search (G. Rote, "Crossing the Bridge at Night", 2002)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tacheck.apps.puzzles.bridge import Bridge
from tacheck.apps.puzzles.plan import Plan
from tacheck.base.errors import InvalidError


def greedy_plan(bridge: Bridge) -> Plan:
    if bridge.capacity != 2:
        raise InvalidError(f"the greedy rule is for a capacity of 2, not {bridge.capacity}", hint="use --method search")
    groups = enumerate(_groups(bridge.times))
    return Plan([bridge.crossing(group, forward=number % 2 == 0) for number, group in groups], is_best=True)


def _groups(times: Sequence[int]) -> Iterator[Sequence[int]]:
    """Who walks, forward and back in turn."""
    waiting = sorted(range(len(times)), key=times.__getitem__)
    while len(waiting) > 3:
        first, second, slowest, slow = waiting[0], waiting[1], waiting.pop(), waiting.pop()
        together = times[first] + 2 * times[second] + times[slowest]
        escorted = 2 * times[first] + times[slow] + times[slowest]
        if together <= escorted:
            yield from ([first, second], [first], [slow, slowest], [second])
        else:
            yield from ([first, slowest], [first], [first, slow], [first])
    if len(waiting) == 3:
        yield from ([waiting[0], waiting.pop()], [waiting[0]])
    yield waiting
