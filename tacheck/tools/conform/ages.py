"""Takes a step for many times of the rows at once, so that its result serves again when the decimals differ.

An *age* is the time from an earlier row to the last one. It has a slot that no delay changes, and a set then relates
the clocks to the ages: "x is that age", where one with plain numbers would say "x is 2.371". Every operation of a step
treats each value of the ages by itself. So fixing them afterwards gives just what fixing them first would have, and all
that is done here is to find which ages no longer matter.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import and_
from typing import NamedTuple

from tacheck.tools.conform.rows import Label
from tacheck.tools.conform.steps import States, Stepper
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.engines.sets.kernel.operations import DELAY

Ages = Mapping[int, int]  # by slot


class Case(NamedTuple):
    """If the ages after the row are in the `domain`, the row leads to the `states`, which only read the ages `kept`."""

    domain: Set
    states: States
    kept: frozenset[int]
    depth: int


def fixed(stepper: Stepper, states: States, ages: Ages) -> States:
    """The states that these ages give."""
    for slot, age in ages.items():
        value = stepper.diagrams.equal(slot, age)
        states = {cells: values.forget(slot, value) for cells, values in states.items()}
    return {cells: values for cells, values in states.items() if values}


def general_step(stepper: Stepper, states: States, ages: Ages, label: Label, gap: int) -> Case:
    """The first slot that `ages` leaves free gets the gap. Without states in the result, no run explains the row."""
    diagrams, fresh = stepper.diagrams, next(slot for slot in stepper.ages if slot not in ages)
    most = stepper.span
    while most < gap:
        most *= 2
    stretch = stepper.stretch(states, most + stepper.slack)
    gaps = diagrams.at_most({DELAY: 1}, most) & diagrams.equal(fresh, 0)
    states = stepper.after(stretch, label, gaps, [*ages, fresh])
    ages = {slot: age + gap for slot, age in ages.items()} | {fresh: gap}
    here = reduce(and_, (diagrams.equal(slot, age) for slot, age in ages.items()))

    domain, alive = diagrams.everything, {}
    for cells, values in states.items():
        somewhere = _ages_in(stepper, [(cells, values)])
        if here <= somewhere:
            domain, alive[cells] = domain & somewhere, values
        else:
            domain -= somewhere
    states, kept, rest = alive, set(ages), domain  # `rest` is the domain without the ages that are gone
    for slot in sorted(ages, key=lambda slot: -ages[slot]):
        if here <= (level := _level(stepper, states, slot, rest)):
            without = {cells: values.forget(slot, level) for cells, values in states.items()}
            agreeing = level - _ages_in(stepper, ((cells, without[cells] - states[cells]) for cells in states))
            if here <= agreeing:
                states, domain, rest = without, domain & agreeing, agreeing.forget(slot)
                kept.remove(slot)
    return Case(domain, {cells: values & rest for cells, values in states.items()}, frozenset(kept), stretch.depth + 1)


def _ages_in(stepper: Stepper, states: Iterable[tuple[bytes, Set]]) -> Set:
    ages = stepper.diagrams.nothing
    for cells, values in states:
        ages |= stepper.without_clocks(stepper.node(cells), values).forget(stepper.since)
    return ages


def _level(stepper: Stepper, states: States, slot: int, domain: Set) -> Set:
    """The part of the domain where a point more or less of that age changes nothing. It is only a guess at where the
    age does not matter, which the caller checks.
    """
    by_one = stepper.diagrams.equal(DELAY, 1)

    def moved(values: Set, *, forward: bool = False) -> Set:
        return (values & by_one).shift(slot, forward=forward).forget(DELAY)

    pairs = ((cells, values, moved(values)) for cells, values in states.items())
    steep = _ages_in(stepper, ((cells, (a - b) | (b - a)) for cells, a, b in pairs)) & domain & moved(domain)
    return domain - steep - moved(steep, forward=True)
