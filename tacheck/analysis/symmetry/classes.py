"""Splits the values of a sort into classes within which they can be permuted at will."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

# Something that holds of some values, such as "the table has 5 at this index" or "a process has these arguments".
Fact = tuple[Hashable, tuple[int, ...]]

_MOST_CLASSES = 8  # among values that look alike. In a ring all do and none are, and to try every pair is quadratic


def classes(values: Iterable[int], cuts: Sequence[int], facts: Iterable[Fact]) -> Iterator[tuple[int, ...]]:
    """Swapping the first of a class with any other keeps the facts, and those swaps generate every permutation."""
    about: dict[int, list[Fact]] = {value: [] for value in sorted(values)}
    for fact in facts:
        for value in about.keys() & fact[1]:
            about[value].append(fact)

    def can_swap(a: int, b: int) -> bool:
        swap = {a: b, b: a}
        return Counter((what, tuple(swap.get(v, v) for v in of)) for what, of in about[a]) == Counter(about[b])

    alike: defaultdict[Hashable, list[int]] = defaultdict(list)
    for value, own in about.items():
        looks = frozenset((what, tuple(v == value for v in of)) for what, of in own)
        alike[bisect_right(cuts, value), looks].append(value)
    for rest in alike.values():
        for _ in range(_MOST_CLASSES):
            if len(rest) < 2:
                break
            found = (rest[0], *(value for value in rest[1:] if can_swap(rest[0], value)))
            if len(found) > 1:
                yield found
            rest = sorted(set(rest).difference(found))
