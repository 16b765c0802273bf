"""Splits the values of a sort into classes within which they can be permuted at will."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from tacheck.base.stopping import check_stop, count_step
from tacheck.verify.analysis.symmetry.layout import Region
from tacheck.verify.analysis.symmetry.sorts import Term, cells

# Something that holds of some values, such as "the table has 5 at this index" or "a process has these arguments".
Fact = tuple[Hashable, tuple[int, ...]]

_MOST_TRIES = 8  # among values with like facts. In a ring no two of those can swap, and trying all pairs is quadratic


def facts_of(table: Region, offset_of: Callable[[Term], int | None]) -> Iterator[Fact]:
    """One for each cell of a region that never changes. `offset_of` is None for the terms of other sorts."""
    if not table.contents:
        return
    for at, term, path in cells(table.shape):
        count_step()
        values, rest = [], at
        for row, position in path:
            if (offset := offset_of(row.position)) is not None:
                values.append(position - offset)
                rest -= position * row.stride
        if (offset := offset_of(term)) is None:
            yield (table.variable, table.start, rest, table.contents[at]), tuple(values)
        else:
            yield (table.variable, table.start, rest), (*values, table.contents[at] - offset)


def classes(values: Iterable[int], cuts: Sequence[int], facts: Iterable[Fact]) -> Iterator[tuple[int, ...]]:
    """Swapping the first of a class with any other keeps the facts, and those swaps generate every permutation."""
    about: dict[int, list[Fact]] = {value: [] for value in sorted(values)}
    for fact in facts:
        count_step()
        for value in about.keys() & fact[1]:
            about[value].append(fact)

    def can_swap(a: int, b: int) -> bool:
        check_stop()
        swap = {a: b, b: a}
        return Counter((what, tuple(swap.get(v, v) for v in of)) for what, of in about[a]) == Counter(about[b])

    alike: defaultdict[Hashable, list[int]] = defaultdict(list)
    for value, own in about.items():
        check_stop()
        looks = frozenset((what, tuple(v == value for v in of)) for what, of in own)
        alike[bisect_right(cuts, value), looks].append(value)
    for rest in alike.values():
        for _ in range(_MOST_TRIES):
            if len(rest) < 2:
                break
            found = (rest[0], *(value for value in rest[1:] if can_swap(rest[0], value)))
            if len(found) > 1:
                yield found
            rest = sorted(set(rest).difference(found))
