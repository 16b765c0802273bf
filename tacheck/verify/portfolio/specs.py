"""The searches of the table that go through a list of specs, from cheap to thorough."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from tacheck.verify import tuning
from tacheck.verify.analysis.support import Feature
from tacheck.verify.portfolio.problem import Problem, each_of
from tacheck.verify.proof import escapes, grid, one_processor
from tacheck.verify.proof.conclude import can_prove
from tacheck.verify.query.question import (
    Lasso,
    Objective,
    TimeLock,
    expressions_of,
    is_monotone,
    measure_of,
    seeks_dead_ends,
)
from tacheck.verify.query.spec import Clocks, Reduction, Relaxation, Spec
from tacheck.verify.query.strictness import most_strict

# The bits of the grids for a model that is not closed. A cycle that needs ever smaller delays takes a step for each
# point. With stopwatches a grid can only find runs, and each bit makes the sets larger.
_FINENESS, _FINENESS_FOR_LIVENESS, _FINENESS_FOR_STOPWATCHES = (8, 12, 20), (8, 12), (3, 6, 10)


def _undominated(spec: Spec) -> Spec:
    spec = spec.without(Reduction.DOMINANCE)
    return spec.without(Reduction.SKIPPING) if isinstance(spec.question, TimeLock) else spec


def _may_prove_with_dominance(problem: Problem, spec: Spec) -> bool:
    question = spec.question
    if isinstance(question, TimeLock) and escapes.ARGUMENT.doubt(problem.facts, spec):
        return False
    return not seeks_dead_ends(question) or (spec.seeks_exits and measure_of(question) is None)


@each_of
def whole(problem: Problem) -> Iterator[Spec]:
    """The last one gives the answer for whole delays, whatever the others leave open."""
    spec, question = problem.spec(), problem.question
    if is_monotone(question) or not problem.options.reduced:
        yield spec
        return
    if _may_prove_with_dominance(problem, spec) and problem.facts.usage.atoms:
        if isinstance(question, TimeLock) and problem.options.is_dense and not problem.whole_delays_can_prove:
            yield from _to_prove(
                problem, problem.spec(closed=True)
            )  # it is far cheaper than the search for traps, which would prove nothing
        yield spec
    if spec.allows(Reduction.SCALING) and measure_of(question) is None:
        yield _undominated(spec)
    yield _undominated(spec).without(Reduction.SCALING)


def _to_prove(problem: Problem, spec: Spec) -> Iterator[Spec]:
    if not can_prove(problem.facts, spec):
        return
    has_dominance = spec.allows(Reduction.DOMINANCE)
    if has_dominance and _may_prove_with_dominance(problem, spec):
        yield spec
    if not (is_monotone(spec.question) and has_dominance) and not (spec.is_relaxed and seeks_dead_ends(spec.question)):
        yield _undominated(spec)


@each_of
def closure(problem: Problem) -> Iterator[Spec]:
    return _to_prove(problem, problem.spec(closed=True))


@each_of
def regions(problem: Problem) -> Iterator[Spec]:
    return _to_prove(problem, problem.spec(Clocks.REGIONS))


@each_of
def grids(problem: Problem) -> Iterator[Spec]:
    facts, question = problem.facts, problem.question
    spec = problem.spec(Clocks.GRID)._replace(fineness=grid.fineness_for(facts, question))
    spec = spec if is_monotone(question) else _undominated(spec)
    if not grid.ARGUMENT.doubt(facts, spec):
        yield spec
    elif can_prove(facts, spec):
        for bits in _FINENESS_FOR_LIVENESS if isinstance(question, Lasso) else _FINENESS:
            yield spec._replace(fineness=bits)
    elif isinstance(measure_of(question), Objective | None):  # any run settles the verdict
        spec = _with_offsets(spec) if problem.can_tie and problem.options.reduced else spec
        yield from (spec._replace(fineness=bits) for bits in _FINENESS_FOR_STOPWATCHES if not problem.known.run)


def _has_strict(problem: Problem) -> bool:
    return Feature.STRICT_BOUNDS in problem.facts.features or most_strict(expressions_of(problem.question).target) > 0


def _with_offsets(spec: Spec) -> Spec:
    return spec._replace(reductions=spec.reductions | Reduction.OFFSETS)


@each_of
def offsets(problem: Problem) -> Iterator[Spec]:
    yield _with_offsets(problem.spec())


@each_of
def closed_offsets(problem: Problem) -> Iterator[Spec]:
    """The closure, or with stopwatches the argument for one processor once strict bounds are closed."""
    facts, spec = problem.facts, _with_offsets(problem.spec(closed=True))
    if _has_strict(problem) and (can_prove(facts, spec) or not one_processor.ARGUMENT.doubt(facts, spec)):
        yield spec


@each_of
def slipping(problem: Problem) -> Iterator[Spec]:
    """On finer and finer grids. A strict guard is kept at first: many only lead to an error, and are never met."""
    for bits, closed in product((0, *_FINENESS_FOR_STOPWATCHES), (False, True) if _has_strict(problem) else (False,)):
        spec = problem.spec(Clocks.GRID if bits else Clocks.INTEGER)
        spec = _with_offsets(spec)._replace(fineness=bits, relaxation=Relaxation(closed, slips=True))
        if can_prove(problem.facts, spec):
            yield spec


@each_of
def coarsening(problem: Problem) -> Iterator[Spec]:
    """From a coarse step to a fine one. They are round numbers, which divide the periods that people choose."""
    facts, atoms = problem.facts, problem.facts.usage.atoms
    stopwatches, periodic = facts.usage.stopwatches.keys(), facts.periodic_clocks
    kept = {atom.node for atom in atoms if stopwatches.isdisjoint(atom.right) and periodic.isdisjoint(atom.left)}
    ignored = frozenset(atom.node for atom in atoms) - kept
    spec = Spec(problem.question, reductions=Reduction.DOMINANCE | Reduction.SCRATCH)
    largest, (fewest, most) = max((abs(atom.bound or 0) for atom in atoms), default=0), tuning.COARSE_POINTS
    for step in (digit * 10**power for power in range(9, -1, -1) for digit in (5, 2, 1)):
        coarse = spec._replace(relaxation=Relaxation(closed=True, ignored=ignored, step=step))
        if (step == 1 or largest >= fewest * step) and largest <= most * step and can_prove(facts, coarse):
            yield coarse


def _in_boxes(problem: Problem) -> Spec:
    return Spec(problem.question, reductions=problem.spec().reductions & Reduction.SCRATCH)


@each_of
def boxes(problem: Problem) -> Iterator[Spec]:
    yield _in_boxes(problem)._replace(relaxation=Relaxation(boxes=True))


@each_of
def corners(problem: Problem) -> Iterator[Spec]:
    """Of all the states that boxes would merge, only the earliest and the latest."""
    yield _at_window_ends(_in_boxes(problem))


def _at_window_ends(spec: Spec) -> Spec:
    """It can only find a run, but its cost does not grow with the length of the windows."""
    spec = spec._replace(reductions=spec.reductions | Reduction.WINDOW_ENDS)
    return spec.without(Reduction.DOMINANCE) if isinstance(spec.question, Lasso) else spec


@each_of
def window_ends(problem: Problem) -> Iterator[Spec]:
    yield _at_window_ends(problem.spec())


@each_of
def region_ends(problem: Problem) -> Iterator[Spec]:
    if can_prove(problem.facts, spec := problem.spec(Clocks.REGIONS)):
        yield _at_window_ends(spec)


def _guided(spec: Spec) -> Spec:
    return _at_window_ends(spec)._replace(order="guided").without(Reduction.SYMMETRY | Reduction.PARTIAL_ORDER)


@each_of
def guided(problem: Problem) -> Iterator[Spec]:
    yield _guided(problem.spec())


@each_of
def guided_regions(problem: Problem) -> Iterator[Spec]:
    if can_prove(problem.facts, spec := problem.spec(Clocks.REGIONS)):
        yield _guided(spec)


@each_of
def walks(problem: Problem) -> Iterator[Spec]:
    yield Spec(problem.question, order="random", seed=problem.options.seed)
