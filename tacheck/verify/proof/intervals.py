"""The values of a clock make up intervals with whole ends: whatever one value with a fraction can do, the others
between the same whole numbers can too (regions.py). A search follows the clock up to a cap, and lists what it met.

Beyond the cap it has no gap if a run can wait there for ever in the target. There is another way to tell. Take a value
k above all that the clock is compared with or set to, so that any run to a higher value passes through k, and from then
on does not depend on the clock. If every state with the value k is also reached with k + d, then with each value from k
on, that value plus d is attained. If the states are the same, then so are the gaps, for ever.
"""

from __future__ import annotations

from collections.abc import Iterable

from tacheck.native.budget import LimitReached
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.protocol import Evidence, Interval, Listing
from tacheck.verify.query.spec import Clocks

CLAUSE = "by repetition, as from some value on the clock has no gap"

_PATIENCE = 64  # times the largest constant: how far to follow a clock that cannot be shown to repeat


def _listing(evidence: Evidence) -> Listing:
    assert isinstance(evidence.finding, Listing)
    return evidence.finding


def merged(evidence: Evidence) -> list[Interval]:
    are_whole = evidence.bounds.measured is None or evidence.spec.clocks is Clocks.INTEGER
    return united(_listing(evidence).values(), are_whole=are_whole)


def united(pieces: Iterable[Interval], *, are_whole: bool) -> list[Interval]:
    """Where there are only whole values, those that follow each other make one interval."""
    step = 2 if are_whole else 1
    intervals: list[Interval] = []
    for low, high in sorted(pieces, key=lambda interval: interval.low):
        last = intervals[-1] if intervals else None
        if last is None or (last.high is not None and last.high + step < low):
            intervals.append(Interval(low, high))
        elif last.high is not None:
            intervals[-1] = Interval(last.low, None if high is None else max(high, last.high))
    return intervals


def _free_from(facts: Facts, evidence: Evidence) -> int | None:
    """The value above which nothing depends on the clock, and only time takes it there."""
    clock, bounds = evidence.bounds.measured, evidence.bounds
    values = [assignment.value for assignment in facts.usage.assignments if clock in assignment.clocks]
    if clock is None or clock in bounds.differences or None in values:
        return None
    return max(bounds.largest, facts.network.clock_starts.get(clock, 0), *filter(None, values))


def continued(facts: Facts, evidence: Evidence) -> tuple[list[Interval], int | None] | None:
    """Of a search that went beyond its cap: all the intervals; or some, and the period with which they go on.

    None if it takes a higher cap to tell. Raises LimitReached if none is likely to.
    """
    intervals, unit = merged(evidence), evidence.bounds.unit
    if intervals and intervals[-1].high is None:
        return intervals, None
    start, free_from = -(-evidence.spec.cap // unit) // 2, _free_from(facts, evidence)
    if free_from is None and evidence.spec.cap > _PATIENCE * (evidence.bounds.largest + unit):
        raise LimitReached(f"the clock's values go on beyond {evidence.spec.cap:,}, and no end to them was found")
    if free_from is None or start * unit <= free_from or not (repeat := _listing(evidence).repeat(start)):
        return None
    for number, (low, high) in enumerate(intervals):
        if low <= 2 * start and high is not None and high >= 2 * (start + repeat.after):
            return [*intervals[:number], Interval(low, None)], None
    return (intervals, repeat.after * unit) if repeat.is_exact else None


def in_model_units(intervals: list[Interval], unit: int) -> tuple[Interval, ...]:
    return tuple(
        Interval(low // 2 * 2 * unit + low % 2, None if high is None else -(-high // 2) * 2 * unit - high % 2)
        for low, high in intervals
    )
