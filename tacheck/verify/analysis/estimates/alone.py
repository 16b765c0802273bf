"""What one process still needs, by a backward search of its local states.

Each local state has a rate, and each edge a price. With rates of 1 and no prices the search bounds time; with a rate
only where the process holds a resource, the work that it owes to it.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from tacheck.verify.analysis.estimates.ground import Act, Local
from tacheck.verify.analysis.estimates.trees import Values


class Form(NamedTuple):
    """The need is at least `least`; and for each clock at least its `owed`, less the state's rate times its value."""

    least: int
    owed: Values


NO_NEED = Form(0, {})


class Step(NamedTuple):
    """What all the actions from one local state to another have in common. Any clock that they set, they set to 0."""

    source: Local
    floors: Values
    resets: frozenset[int]
    price: int


Graph = Mapping[Local, list[Step]]  # by target


def graph_of(acts: Iterable[Act], usable: Collection[int]) -> Graph:
    """Of all processes. It keeps the bounds on the `usable` clocks."""
    steps: dict[tuple[Local, Local, frozenset[int], frozenset[int]], Step] = {}
    for act in acts:
        floors = {clock: floor for clock, floor in act.floors.items() if clock in usable and floor > 0}
        resets = frozenset(act.resets)
        for source, target, price in zip(act.sources, act.targets, act.prices, strict=True):
            step = Step(source, floors, resets, price)
            if (other := steps.setdefault(key := (source, target, frozenset(floors), resets), step)) is not step:
                least = {clock: min(floor, other.floors[clock]) for clock, floor in floors.items()}
                steps[key] = Step(source, least, resets, min(price, other.price))
    graph = defaultdict[Local, list[Step]](list)
    for (_, target, _, _), step in steps.items():
        graph[target].append(step)
    return graph


def after(step: Step, form: Form) -> int:
    """The need just after the step, where only the clocks that it has set are known."""
    least, owed = form
    for clock in step.resets if owed else ():
        least = max(least, owed.get(clock, 0))
    return least


def needs(
    graph: Graph,
    ends: Iterable[Local],
    rates: Mapping[Local, int],
    *,
    pays: bool = False,
    avoided: Collection[Local] = (),
) -> dict[Local, Form]:
    """To get to one of the ends. A local state that cannot is missing."""
    forms = dict.fromkeys(ends, NO_NEED)
    waiting = deque(forms)
    while waiting:
        target = waiting.popleft()
        form = forms[target]
        for step in graph[target]:
            if (source := step.source) in avoided or (known := forms.get(source)) is NO_NEED:
                continue
            rate, price, owed = rates.get(source, 0), step.price * pays, {}
            least = price + after(step, form)
            if rate:
                owed = {clock: least + rate * floor for clock, floor in step.floors.items()}
                for clock, amount in form.owed.items() if rate >= rates.get(target, 0) else ():
                    if clock not in step.resets and price + amount > owed.get(clock, least):
                        owed[clock] = price + amount
            if known:
                clocks, old = {*owed, *known.owed}, known
                both = {clock: min(owed.get(clock, least), old.owed.get(clock, old.least)) for clock in clocks}
                least = min(least, old.least)
                owed = {clock: amount for clock, amount in both.items() if amount > least}
            if (new := Form(least, owed)) != known:
                forms[source] = new
                waiting.append(source)
    return forms
