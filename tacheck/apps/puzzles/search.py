"""Finds a plan with the checker, and turns a plan back into a run of the model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tacheck.api.model import load
from tacheck.apps.puzzles.plan import LARGEST, Crossing, Cue, Plan, Puzzle, far_banks
from tacheck.base.errors import UnsupportedError
from tacheck.base.limits import LimitError
from tacheck.language.loading import Loaded, bundled_models, formula_of
from tacheck.model.runs.named import Trace
from tacheck.tools.simulate import DEFAULT_STATES
from tacheck.verify.query.options import Order
from tacheck.verify.result import Verdict

if TYPE_CHECKING:
    from tacheck.tools.simulate.statespace import StateSpace


class Undecided(Exception):
    """The search was cut short, so there may or may not be a plan. The message says what stopped it."""


def _path(puzzle: Puzzle) -> str:
    """By its name alone, a file in the current folder would win."""
    return str(bundled_models()[puzzle.model])


@contextmanager
def _within_limits() -> Iterator[None]:
    """The user chose the numbers, so a position in the bundled model would be of no help."""
    try:
        yield
    except LimitError as error:
        raise UnsupportedError(f"the puzzle is too large: its model is {error.message}") from None


def find_plan(puzzle: Puzzle, order: Order, limit: int | None = None) -> Plan | None:
    """The best plan; or, depth first or at random, the first one within the limit if there is any.

    None is a proof that there is no plan, however long it may take.
    """
    with _within_limits():
        model = load(_path(puzzle), puzzle.constants)
        if order != "bfs":
            deadline = f" && now <= {limit}" if limit is not None and limit <= LARGEST else ""
            if trace := model.check(f"E<> {puzzle.goal}{deadline}", order=order).trace:
                plan = Plan(_without_detours(puzzle.crossings(trace)), is_best=False)
                if plan.fits(limit):
                    return plan
        result = model.check(f"E<> {puzzle.goal}", trace="fastest")
    if result.verdict is Verdict.UNKNOWN:
        raise Undecided(result.reason)
    return Plan(list(puzzle.crossings(result.trace)), is_best=True) if result.trace else None


def _without_detours(crossings: Iterable[Crossing]) -> list[Crossing]:
    """A random walk keeps coming back to where it has been. Leave out what lies in between."""
    every = list(crossings)
    situations = [(False, frozenset[tuple[str, int]]())]
    situations += [(c.forward, frozenset(far.items())) for c, far in zip(every, far_banks(every), strict=True)]
    last_visit = {situation: index for index, situation in enumerate(situations)}
    kept, index = [], last_visit[situations[0]]
    while index < len(every):
        kept.append(every[index])
        index = last_visit[situations[index + 1]]
    return kept


def trace_of(puzzle: Puzzle, plan: Plan) -> Trace:
    """The run in which the plan is carried out and nobody dawdles."""
    with _within_limits():
        simulation = load(_path(puzzle), puzzle.constants)._simulation()
    for crossing in plan.crossings:
        for cue in puzzle.cues(crossing):
            by_cue = {Cue(t.action[0].process.name, t.action[0].selection): t for t in simulation.transitions}
            simulation.take(by_cue[cue])
    return simulation.trace()


def loaded_model(puzzle: Puzzle) -> Loaded:
    with _within_limits():
        return load(_path(puzzle), puzzle.constants)._loaded


def state_space(puzzle: Puzzle) -> StateSpace:
    """The situations in which nobody is on the way."""
    with _within_limits():
        model = load(_path(puzzle), puzzle.constants)
        return model._state_space(DEFAULT_STATES, folding=model._folding(formula_of(puzzle.at_rest), []))
