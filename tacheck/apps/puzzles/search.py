"""Finds a plan with the checker, and turns a plan back into a run of the model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from tacheck.apps.puzzles.bridge import Bridge
from tacheck.apps.puzzles.plan import LARGEST, Crossing, Cue, Plan, far_banks
from tacheck.apps.puzzles.river import River
from tacheck.base.errors import Errors, UnsupportedError
from tacheck.base.limits import LimitError
from tacheck.language.loading import Loaded, bundled_models, formula_of, load_file
from tacheck.model.runs.named import Trace
from tacheck.native.budget import LimitReached
from tacheck.tools.batch import Listener, Verifier
from tacheck.tools.simulate.simulation import Simulation
from tacheck.verify.query.options import Options
from tacheck.verify.result import Between, Result, Verdict

Puzzle = Bridge | River


@contextmanager
def _within_limits() -> Iterator[None]:
    """The user chose the numbers, so a position in the bundled model would be of no help."""
    try:
        yield
    except (LimitError, Errors) as found:
        error = found.errors[0] if isinstance(found, Errors) else found
        if not isinstance(error, LimitError):
            raise
        raise UnsupportedError(f"the puzzle is too large: its model is {error.message}") from None


def loaded_model(puzzle: Puzzle) -> Loaded:
    with _within_limits():  # by its path, or a file of that name in the current folder would win
        return load_file(str(bundled_models()[puzzle.model]), puzzle.constants)


def find_plan(
    puzzle: Puzzle, options: Options, limit: int | None = None, progress: Listener | None = None
) -> Plan | None:
    """The best plan; or, depth first or at random, the first one within the limit if there is any.

    None is a proof that there is no plan, however long it may take. Raises LimitReached if that is unknown.
    Ctrl-C ends the search for a better plan, as a limit does.
    """
    verifier = Verifier(loaded_model(puzzle))

    def ask(goal: str, options: Options) -> Result:
        try:
            result = verifier.answer(formula_of(f"E<> {goal}"), options, progress)
        except KeyboardInterrupt:
            if not (verifier.unfinished and (result := verifier.unfinished[0]).trace):
                raise
        with _within_limits():
            if result.error:
                raise result.error
        return result

    if options.order != "bfs":
        deadline = f" && now <= {limit}" if limit is not None and limit <= LARGEST else ""
        if trace := ask(puzzle.goal + deadline, options).trace:
            plan = Plan(_without_detours(puzzle.crossings(trace)), is_best=False)
            if plan.fits(limit):
                return plan
    result = ask(puzzle.goal, replace(options, order="bfs", trace="fastest"))
    if result.verdict is Verdict.UNKNOWN:
        raise LimitReached(result.reason)
    if not result.trace:
        return None
    plan = Plan(
        list(puzzle.crossings(result.trace)),
        result.dense,
        result.so_far.low if isinstance(result.so_far, Between) else None,
    )
    if not (plan.is_best or plan.fits(limit)):
        raise LimitReached(f"the best plan so far takes {plan.total}, and {result.reason}")
    return plan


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


def trace_of(puzzle: Puzzle, plan: Plan, loaded: Loaded | None = None) -> Trace:
    """The run in which the plan is carried out and nobody dawdles."""
    simulation = Simulation((loaded or loaded_model(puzzle)).system.network)
    for crossing in plan.crossings:
        for cue in puzzle.cues(crossing):
            by_cue = {Cue(t.action[0].process.name, t.action[0].selection): t for t in simulation.transitions}
            simulation.take(by_cue[cue])
    return simulation.trace()
