"""Solves sparse linear inequalities exactly, by the simplex method of Dutertre and de Moura (2006)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from fractions import Fraction
from math import inf

Row = dict[int, Fraction | int]  # a coefficient for each variable


def solve(
    count: int, sums: Mapping[tuple[tuple[int, int], ...], Fraction], pulse: Callable[[], None]
) -> list[Fraction] | None:
    """Values for the variables 0 to count - 1, none negative, with which each sum is at most its bound; or None.

    Each sum gets a variable of its own. Those in `rows` are worked out from the others, which are within their bounds.
    """
    lows: list[float] = [0] * count + [-inf] * len(sums)
    highs: list[Fraction | float] = [*[inf] * count, *sums.values()]
    values = [Fraction(0)] * len(lows)
    rows: dict[int, Row] = {count + number: dict(terms) for number, terms in enumerate(sums)}
    users = defaultdict[int, set[int]](set)
    for own, row in rows.items():
        for variable in row:
            users[variable].add(own)
    suspects = set(rows)
    while suspects := {own for own in suspects if own in rows and not lows[own] <= values[own] <= highs[own]}:
        pulse()
        broken = min(suspects)  # always the least, here and below, so that it cannot cycle (Bland's rule)
        is_low, row = values[broken] < lows[broken], rows.pop(broken)
        free = (
            x for x, factor in row.items() if (values[x] < highs[x] if (factor > 0) == is_low else values[x] > lows[x])
        )
        if (entering := min(free, default=None)) is None:
            return None
        factor = Fraction(row.pop(entering))
        change = (Fraction(lows[broken] if is_low else highs[broken]) - values[broken]) / factor
        values[broken] += change * factor
        values[entering] += change
        solved: Row = {x: -own / factor for x, own in (*row.items(), (broken, -1))}
        for x in row:
            users[x].remove(broken)
        touched = users.pop(entering) - {broken}
        for other in touched:
            weight = rows[other].pop(entering)
            values[other] += change * weight
            _add(rows[other], other, solved, weight, users)
        rows[entering] = {}
        _add(rows[entering], entering, solved, 1, users)
        suspects |= {entering, *touched}
    return values[:count]


def _add(row: Row, own: int, other: Row, weight: Fraction | int, users: Mapping[int, set[int]]) -> None:
    for variable, factor in other.items():
        if total := row.get(variable, 0) + weight * factor:
            row[variable] = total
            users[variable].add(own)
        else:
            del row[variable]
            users[variable].remove(own)
