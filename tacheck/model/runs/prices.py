"""What a run of a priced model costs: each delay at the sum of the processes' rates, and what each action pays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tacheck.base.errors import RunError
from tacheck.model.interpreter.semantics import Semantics, location, perform
from tacheck.model.interpreter.window import Time, tidy
from tacheck.model.network import Action
from tacheck.model.runs.run import Run


def rate_at(semantics: Semantics, cells: Sequence[int]) -> int:
    """Raises RunError."""
    evaluator = semantics.evaluator(cells)
    for process in semantics.network.processes:
        if price := location(process, cells).price:
            evaluator.addresses = process.addresses
            evaluator.value(price)
    return evaluator.paid


def price_of(semantics: Semantics, cells: Sequence[int], action: Action) -> int:
    evaluator = semantics.evaluator(after := list(cells))
    perform(evaluator, after, action)
    return evaluator.paid


def totals(semantics: Semantics, run: Run) -> Iterator[Time]:
    """The cost after each step. It ends early where a delay has no valid rate."""
    total: Time = 0
    cells = run.initial.cells
    for delay, transition, state in run.steps:
        try:
            total += delay and delay * rate_at(semantics, cells)
        except RunError:
            return
        total += price_of(semantics, cells, transition.action) if transition else 0
        cells = state.cells
        yield tidy(total)


def cost_of(semantics: Semantics, run: Run) -> Time:
    """Raises RunError if a delay has no valid rate."""
    costs = [0, *totals(semantics, run)]
    if len(costs) <= len(run.steps):
        rate_at(semantics, run._replace(steps=run.steps[: len(costs) - 1]).final.cells)
    return costs[-1]
