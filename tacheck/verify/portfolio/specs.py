"""The searches that are worth trying for a question, from cheap to thorough. An engine takes those that it can."""

from __future__ import annotations

from collections.abc import Iterator

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.proof import escapes, grid
from tacheck.verify.proof.conclude import can_prove
from tacheck.verify.proof.reductions import most_reduced
from tacheck.verify.proof.terms import first_doubt
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import Question
from tacheck.verify.query.spec import Clocks, Spec

# Of the grids for a model that is not closed. A cycle that needs ever smaller delays takes a step for each point.
_FINENESS, _FINENESS_FOR_LIVENESS = (8, 12, 20), (8, 12)
_FINENESS_FOR_STOPWATCHES = 3


def reduced(facts: Facts, question: Question, clocks: Clocks, options: Options) -> Spec:
    spec = most_reduced(facts, question, clocks) if options.reduced else Spec(question, clocks)
    return spec._replace(
        order="dfs" if options.order == "dfs" else "bfs",
        symmetry=spec.symmetry and options.uses("symmetry"),
        persistence=spec.persistence and options.uses("partial-order"),
    )


def _undominated(spec: Spec) -> Spec:
    return spec._replace(dominance=False, skipping=spec.skipping and not spec.question.time_lock)


def _may_prove_with_dominance(facts: Facts, spec: Spec) -> bool:
    question = spec.question
    if question.time_lock and first_doubt(escapes.PREMISES, facts, spec):
        return False
    return not question.seeks_dead_ends or (spec.seeks_exits and question.aim is None)


def whole_specs(facts: Facts, question: Question, options: Options) -> Iterator[Spec]:
    """The last one gives the answer for whole delays, whatever the others leave open."""
    spec = reduced(facts, question, Clocks.INTEGER, options)
    if question.is_monotone or not options.reduced:
        yield spec
        return
    if _may_prove_with_dominance(facts, spec) and facts.usage.atoms:
        if question.time_lock and options.time != "integer" and not can_prove(facts, spec):
            yield from (each for each in dense_specs(facts, question, options) if each.is_relaxed)
        yield spec
    if spec.scaled and question.aim is None:
        yield _undominated(spec)
    yield _undominated(spec)._replace(scaled=False)


def dense_specs(facts: Facts, question: Question, options: Options) -> Iterator[Spec]:
    for clocks in (Clocks.CLOSURE, Clocks.REGIONS):
        spec = reduced(facts, question, clocks, options)
        if not can_prove(facts, spec):
            continue
        if spec.dominance and _may_prove_with_dominance(facts, spec):
            yield spec
        if not (question.is_monotone and spec.dominance) and not (spec.is_relaxed and question.seeks_dead_ends):
            yield _undominated(spec)
    spec = reduced(facts, question, Clocks.GRID, options)._replace(fineness=grid.fineness_for(facts, question))
    spec = spec if question.is_monotone else _undominated(spec)
    if not first_doubt(grid.PREMISES, facts, spec):
        yield spec
    elif can_prove(facts, spec):
        yield from (spec._replace(fineness=bits) for bits in (_FINENESS_FOR_LIVENESS if question.stay else _FINENESS))


def with_stopwatches(facts: Facts, question: Question, options: Options) -> list[Spec]:
    """No search is exact then, but a run that needs fractions may lie on a grid."""
    spec = reduced(facts, question, Clocks.GRID, options)
    spec = (spec if question.is_monotone else _undominated(spec))._replace(fineness=_FINENESS_FOR_STOPWATCHES)
    return [spec] if facts.stopwatch and question.aim is None else []


def shortcuts(facts: Facts, question: Question, options: Options) -> Iterator[Spec]:
    """Searches that can only find a run, but whose cost does not grow with the length of the windows."""
    whole = reduced(facts, question, Clocks.INTEGER, options)._replace(ends_only=True, dominance=question.stay is None)
    yield whole
    regions = whole._replace(clocks=Clocks.REGIONS)
    if options.time != "integer" and not can_prove(facts, whole) and can_prove(facts, regions):
        yield regions


def guided(facts: Facts, question: Question, options: Options) -> Iterator[Spec]:
    """As the shortcuts, but heading for the target."""
    if question.is_monotone and options.uses("guidance"):
        for spec in shortcuts(facts, question, options):
            yield spec._replace(guided=True, symmetry=False, persistence=False)
