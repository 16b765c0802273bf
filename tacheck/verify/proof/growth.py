"""A clock's supremum is infinite if a part of a replayed run can be repeated or stretched at will, and adds to it.

A run that takes the clock high enough must have such a part, since there are only so many regions. Only what comes
after the clock was last set counts.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from itertools import combinations

from tacheck.model.interpreter.window import Time
from tacheck.model.runs.run import Run
from tacheck.verify.analysis.bounds import ClockBounds
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Optimise
from tacheck.verify.query.spec import Clocks, Spec


def all_constants_are_known(facts: Facts, spec: Spec) -> str | None:
    return "a constraint that was ignored may end the repetition" if spec.relaxation.ignored else None


def stopwatches_stay_whole(facts: Facts, spec: Spec) -> str | None:
    has_fractions = spec.is_relaxed or spec.clocks is not Clocks.INTEGER
    return "a region does not tell what a stopwatch can do" if facts.stopwatch and has_fractions else None


ARGUMENT = Argument(
    "by growth, as a part of a replayed run can be repeated or stretched at will",
    Support((Optimise,), DECIDABLE | Feature.STOPWATCHES),
    (all_constants_are_known, stopwatches_stay_whole),
)


def can_grow_for_ever(run: Run, bounds: ClockBounds, counters: Collection[int] = ()) -> bool:
    """The slots of `counters` need not come back."""
    clock, top = bounds.measured, bounds.largest
    assert clock is not None
    seen: dict[Hashable, int] = {}
    found, before = False, (*run.initial.clocks, 0)
    for delay, transition, state in run.steps:
        values = (*state.clocks, before[-1] + delay)  # the last clock is the time since the start
        if transition and clock in transition.clocks_set:
            seen.clear()
            found = False
        else:
            found |= delay > top + 2 and values[clock] > before[clock]
            if (whole := values[clock] // 1) > top:
                cells = tuple(value for slot, value in enumerate(state.cells) if slot not in counters)
                found |= seen.setdefault((cells, _region(values, bounds)), whole) < whole
        before = values
    return found


def _region(values: Sequence[Time], bounds: ClockBounds) -> Hashable:
    """The fraction of the measured clock always counts: a cycle must carry it past a whole number to make progress."""
    top = bounds.largest
    ranked = [x for x in bounds.clocks if values[x] <= top or x in bounds.differences or x == bounds.measured]
    fractions = sorted({0, *(values[x] % 1 for x in ranked)})
    return (
        tuple(values[x] // 1 if values[x] <= top else None for x in bounds.clocks),
        tuple(fractions.index(values[x] % 1) for x in ranked),
        tuple(
            max(-top - 2, min((values[x] - values[y]) // 1, top + 1))
            for x, y in combinations(sorted(bounds.differences), 2)
        ),
    )
