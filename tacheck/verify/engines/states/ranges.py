"""How much room a cell gets in a wide state.

A map or a board is mostly declared as plain `int`, and holds a few small values. So a search assumes the values seen so
far, for all the cells of an array alike, and starts again with more room when one does not fit.
"""

from __future__ import annotations

import re
from collections import defaultdict

from tacheck.model.network import Network
from tacheck.verify.analysis.bounds import Learned

MANY = 8  # cells of one kind: fewer start with the largest size
_LATE, _SET_UP = 200_000, 10_000  # effort
_SIZES = (4, 16, 256)
_INDICES = re.compile(r"[\[(][-\d,]*[\])]")


def _kind(name: str) -> str:
    return _INDICES.sub("", name)


def kinds_of(network: Network) -> dict[str, list[int]]:
    """The slots of each array, or of one variable in all processes. Locations are left out."""
    kinds = defaultdict[str, list[int]](list)
    for number, slot in enumerate(network.slots):
        if not slot.is_location:
            kinds[_kind(slot.name)].append(number)
    return kinds


def assumed_ranges(network: Network, learned: Learned) -> dict[int, tuple[int, int]]:
    """By slot, where they are narrower than declared."""
    ranges: dict[int, tuple[int, int]] = {}
    for kind, numbers in kinds_of(network).items():
        seen = [*learned.values.get(kind, ()), *(network.slots[number].initial for number in numbers)]
        sizes = (_SIZES if len(numbers) >= MANY else _SIZES[-1:])[learned.late_surprises :]
        choices = (range(low, low + size) for size in sizes for low in (0, -size // 4))
        if fitting := next((choice for choice in choices if min(seen) in choice and max(seen) in choice), None):
            wider = (number for number in numbers if len(network.slots[number].type.values) > len(fitting))
            ranges |= dict.fromkeys(wider, (fitting[0], fitting[-1]))
    return ranges


def learn_range(network: Network, learned: Learned, slot: int, value: int, effort: int) -> None:
    """Fresh starts that cost much give all cells more room, so that there are few."""
    learned.values.setdefault(_kind(network.slots[slot].name), []).append(value)
    learned.wasted += effort + _SET_UP
    if learned.wasted > _LATE:
        learned.late_surprises, learned.wasted = learned.late_surprises + 1, 0
