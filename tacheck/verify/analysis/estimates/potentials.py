"""Gives each value of each cell a *potential*, so that no episode lowers their sum by more than it costs.

The best ones for the initial state solve the dual of a linear program: how often to take each episode, so that each
cell leaves each value as often as it gets there, but for the first and the last (Pommerening and others, "From
non-negative to general operator cost partitioning", 2015). The dual simplex method has valid potentials after every
pivot.

At its end many episodes lose nothing against the potentials, and yet lead a search into dead ends. So it runs again,
with a small discount on each episode that its solution does not take. Those then lose at least the discount.

The program may take an episode half a time, and no run can. So each value also gets a *residue*, from a row that has
such a fraction. What episodes must lose to bring the sum of the residues to 0 comes on top (Gomory, "On the relation
between integer and noninteger solutions to linear programs", 1965).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from heapq import heappop, heappush
from math import gcd
from typing import NamedTuple

from tacheck.verify.analysis.estimates.episodes import Change
from tacheck.verify.analysis.estimates.trees import Work

Fact = tuple[int, int]  # a cell and a value
Test = Callable[[Fact], bool]

_PIVOTS = 20  # at most, for each fact
_LARGEST_MODULUS = 64
_PARTS = 64  # of a unit, for each fact; the discount is one


class Residues(NamedTuple):
    """One that is missing is 0."""

    values: Mapping[Fact, int]
    modulus: int


class Potentials(NamedTuple):
    """`values` and `losses` count in parts of a unit, of which there are `scale`. A value that is missing is 0."""

    values: Mapping[Fact, int]
    scale: int
    residues: Mapping[Fact, int] = {}
    losses: Sequence[int] = (0,)  # for each sum of residues


class _Solution(NamedTuple):
    potentials: Potentials
    taken: set[Change]
    fractions: list[Residues]


def potentials(costs: Mapping[Change, int], is_initial: Test, is_final: Test) -> Work[Potentials]:
    first = yield from _solved(costs, is_initial, is_final)
    parts = _PARTS * len(first.potentials.values)
    discounted = {change: max(parts * cost - (change not in first.taken), 0) for change, cost in costs.items()}
    second = yield from _solved(discounted, is_initial, is_final)
    sharper = second.potentials._replace(scale=second.potentials.scale * max(parts, 1))
    found = []
    for own, fractions in ((sharper, second.fractions), (first.potentials, first.fractions)):
        for residues in (Residues({}, 1), *fractions):
            found.append(_with_losses(own, residues, costs, is_final))
            yield len(costs)

    def bound(own: Potentials) -> int:
        initial = list(filter(is_initial, own.values))
        loss = own.losses[sum(own.residues.get(fact, 0) for fact in initial) % len(own.losses)]
        return -(-(sum(own.values[fact] for fact in initial) + loss) // own.scale)

    return max(found, key=bound)


def _with_losses(own: Potentials, residues: Residues, costs: Mapping[Change, int], is_final: Test) -> Potentials:
    """A run sheds its residues by its episodes, and by the values that it ends with."""
    values, of, modulus = own.values, Counter(residues.values), residues.modulus
    steps = [(of[fact], -value) for fact, value in values.items() if is_final(fact)]
    for change, cost in costs.items():
        gain = sum(values[cell, old] - values[cell, new] for cell, old, new in change)
        steps.append((sum(of[cell, old] - of[cell, new] for cell, old, new in change), own.scale * cost - gain))
    least = {shift % modulus: loss for shift, loss in sorted(steps, key=lambda step: -step[1])}
    assert own.scale > 0 and min(least.values(), default=0) >= 0, "the potentials are no lower bound"
    losses, waiting = dict[int, int](), [(0, 0)]
    while waiting:
        loss, residue = heappop(waiting)
        if residue not in losses:
            losses[residue] = loss
            for shift, more in least.items():
                heappush(waiting, (loss + more, (residue + shift) % modulus))
    return own._replace(residues=residues.values, losses=[losses.get(residue, 0) for residue in range(modulus)])


def _solved(costs: Mapping[Change, int], is_initial: Test, is_final: Test) -> Work[_Solution]:
    """A row is an equation in whole numbers, with its right side last. A fact's column: that the run ends in it."""
    facts = sorted({(cell, value) for change in costs for cell, *both in change for value in both})
    index, start = {fact: number for number, fact in enumerate(facts)}, len(costs)
    rows = [[0] * (start + len(facts)) + [int(is_initial(fact))] for fact in facts]
    for column, change in enumerate(costs):
        for cell, old, new in change:
            rows[index[cell, old]][column], rows[index[cell, new]][column] = 1, -1
    for number, row in enumerate(rows):
        row[start + number] = 1
    barred = {start + number for number, fact in enumerate(facts) if not is_final(fact)}  # these must come to 0
    basis = [start + number for number in range(len(facts))]
    reduced = [*costs.values(), *[0] * len(facts), 1]  # the last is their denominator
    for _ in range(_PIVOTS * len(facts)):
        wrong = (n for n, row in enumerate(rows) if row[-1] < 0 or (row[-1] and basis[n] in barred))
        if (leaving := max(wrong, key=lambda n: abs(rows[n][-1] / rows[n][basis[n]]), default=None)) is None:
            break
        pivot = rows[leaving] if rows[leaving][-1] > 0 else [-factor for factor in rows[leaving]]
        entering = None
        for column, factor in enumerate(pivot[:-1]):
            if factor > 0 and column not in barred:
                is_less = entering is None or reduced[column] * pivot[entering] < reduced[entering] * factor
                entering = column if is_less else entering
        if entering is None:
            break
        touched = [number for number, row in enumerate(rows) if row[entering] and number != leaving]
        terms = [(column, factor) for column, factor in enumerate(pivot) if factor]
        for number in touched:
            rows[number] = _eliminated(rows[number], terms, pivot[entering], entering)
        reduced = _eliminated(reduced, terms[:-1], pivot[entering], entering)
        rows[leaving], basis[leaving] = pivot, entering
        yield (len(pivot) + len(terms) * len(touched)) // 3
    values = {fact: -reduced[start + number] for number, fact in enumerate(facts)}
    taken = {column for column, row in zip(basis, rows, strict=True) if row[-1]}
    fractions = [
        Residues({fact: row[start + number] % modulus for number, fact in enumerate(facts)}, modulus)
        for column, row in zip(basis, rows, strict=True)
        if (modulus := abs(row[column])) <= _LARGEST_MODULUS and row[-1] % modulus
    ]
    changes = {change for column, change in enumerate(costs) if column in taken}
    return _Solution(Potentials(values, reduced[-1]), changes, fractions)


def _eliminated(row: list[int], terms: list[tuple[int, int]], pivot: int, column: int) -> list[int]:
    """The row, less the multiple of the terms that clears the column."""
    common = gcd(row[column], pivot)
    times, scale = row[column] // common, pivot // common
    row = row if scale == 1 else [scale * factor for factor in row]
    for at, factor in terms:
        row[at] -= times * factor
    return row if scale == 1 or (divisor := gcd(*row)) == 1 else [factor // divisor for factor in row]
