"""From the evidence of one search to what it shows."""

from __future__ import annotations

from collections.abc import Callable
from typing import assert_never

from tacheck.model.runs.path import Outcome
from tacheck.model.runs.run import Run
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.scratch import slots_read
from tacheck.verify.engines.protocol import Escapes, Evidence, Noted
from tacheck.verify.proof import (
    boxes,
    closure,
    coarsening,
    convexity,
    depth,
    digitization,
    escapes,
    exits,
    grid,
    growth,
    intervals,
    one_processor,
    punctuality,
    reductions,
    regions,
    relaxation,
    slipping,
    traps,
    untaken,
    untimed,
    witness,
)
from tacheck.verify.proof.terms import Argument, Conclusion, Proof
from tacheck.verify.query.question import Lasso, Optimise, Reach, TimeLock, Values, counts_steps, seeks_dead_ends
from tacheck.verify.query.spec import Clocks, Reduction, Spec

_STUCK = "a run may get stuck between whole time units"


def conclude(facts: Facts, evidence: Evidence, replayed: Callable[[], Run]) -> Conclusion | None:
    """None if it shows nothing. `replayed` gives the run of its path, which ends at its best value if it has one."""
    spec, question, outcome = evidence.spec, evidence.spec.question, evidence.outcome
    if outcome is Outcome.PAUSED or (outcome is Outcome.CYCLE and witness.CYCLE.doubt(facts, spec)):
        return None
    if outcome is Outcome.FAULT:
        return by_witness(replayed())
    match question:
        case TimeLock() if outcome is Outcome.TRAPPED:
            return None if spec.is_relaxed else Conclusion(replayed(), Proof((witness.CLAUSE, traps.FOUND)))
        case Reach() | Lasso() | TimeLock():
            return _exhausted(facts, evidence) if outcome is Outcome.EXHAUSTED else by_witness(replayed())
        case Optimise() if outcome is Outcome.BEYOND:
            may_grow = question.maximises and not growth.ARGUMENT.doubt(facts, spec)
            return _unbounded(facts, evidence, replayed()) if may_grow else None
        case Optimise():
            conclusion = nothing_more(facts, evidence)
            return conclusion._replace(run=replayed()) if conclusion and conclusion.best else conclusion
        case Values():
            return _all_values(facts, evidence)
        case _:
            assert_never(question)


def by_witness(run: Run) -> Conclusion:
    return Conclusion(run, Proof((witness.CLAUSE,)))


def _unbounded(facts: Facts, evidence: Evidence, run: Run) -> Conclusion | None:
    if run.error:  # a counter has overflowed, which only a replay can see
        return by_witness(run)
    counters = facts.network.counters - slots_read(facts.network, *evidence.spec.predicates)
    is_unbounded = growth.can_grow_for_ever(run, evidence.bounds, counters)
    return Conclusion(run, Proof((growth.ARGUMENT.clause,)), unbounded=True) if is_unbounded else None


def nothing_more(facts: Facts, evidence: Evidence) -> Conclusion | None:
    """Of a search that has ended: no run has more than it saw. If it was relaxed, none need attain its best value."""
    is_over = evidence.outcome is Outcome.EXHAUSTED
    is_over |= evidence.outcome is Outcome.FOUND and counts_steps(evidence.spec.question)
    return _exhausted(facts, evidence) if is_over else None


def can_prove(facts: Facts, spec: Spec) -> bool:
    """Whether its way of counting time says anything about dense time."""
    return not _argument_for(facts, spec).doubt(facts, spec)


def can_conclude(facts: Facts, evidence: Evidence) -> bool:
    """Whether it would show something if it had not gone beyond its cap."""
    return _exhausted(facts, evidence) is not None


def needs_exits(spec: Spec) -> bool:
    """Of two states, the one that can do more hides that the other is stuck."""
    if spec.relaxation.boxes:  # they look for exits themselves
        return False
    return seeks_dead_ends(spec.question) and (spec.allows(Reduction.DOMINANCE) or spec.is_relaxed)


def _all_values(facts: Facts, evidence: Evidence) -> Conclusion | None:
    """Those of a relaxed search may be too many: the caller must know them to be real."""
    is_capped = evidence.outcome is Outcome.BEYOND
    found = intervals.continued(facts, evidence) if is_capped else (intervals.merged(evidence), None)
    if not found or not (conclusion := _exhausted(facts, evidence)):
        return None
    values = intervals.in_model_units(found[0], 1 if evidence.bounds.measured is None else evidence.bounds.unit)
    proof = conclusion.proof and Proof((*conclusion.proof.clauses, *[intervals.CLAUSE] * is_capped))
    return conclusion._replace(proof=proof, values=values, period=found[1])


def _exhausted(facts: Facts, evidence: Evidence) -> Conclusion | None:
    """That there is no more than the search saw: in dense time, or else at least with whole delays."""
    spec, finding, seen = evidence.spec, evidence.finding, evidence.seen
    if reductions.doubt(facts, spec) or (needs_exits(spec) and not evidence.exits.are_found):
        return None
    shown = _nothing_is_missed(facts, evidence)
    if isinstance(shown, Proof):
        conclusion = Conclusion(None, Proof((*shown.clauses, *reductions.clauses(evidence.used))))
    elif _answers_for_whole_delays(facts, evidence):
        conclusion = Conclusion(None, None, shown)
    else:
        return None
    return conclusion._replace(
        best=evidence.best,
        saw_time_stop=seen.time_stop,
        saw_dead_end=seen.dead_end and not spec.is_relaxed,
        premise_never_holds=bool(conclusion.proof) and isinstance(finding, Noted) and not finding.premise_has_held,
    )


def _answers_for_whole_delays(facts: Facts, evidence: Evidence) -> bool:
    spec = evidence.spec
    is_whole = spec.clocks is Clocks.INTEGER and not any(spec.relaxation._replace(ignored=frozenset()))
    is_whole &= evidence.bounds.unit == 1
    return is_whole and _sees_traps(facts, spec)


def _sees_traps(facts: Facts, spec: Spec) -> bool:
    return not isinstance(spec.question, TimeLock) or not traps.ARGUMENT.doubt(facts, spec)


def _argument_for(facts: Facts, spec: Spec) -> Argument:
    """The one that carries its way of counting time over to dense time."""
    if spec.relaxation.boxes:
        return boxes.ARGUMENT
    if spec.relaxation.step:
        return coarsening.ARGUMENT
    if spec.relaxation.slips:
        return slipping.ARGUMENT
    if spec.relaxation.closed:
        return closure.ARGUMENT
    match spec.clocks:
        case Clocks.INTEGER:
            return digitization.ARGUMENT
        case Clocks.REGIONS:
            return regions.ARGUMENT
        case Clocks.GRID:
            return depth.ARGUMENT if grid.ARGUMENT.doubt(facts, spec) else grid.ARGUMENT
        case _:
            assert_never(spec.clocks)


def _nothing_is_missed(facts: Facts, evidence: Evidence) -> Proof | str:
    """The proof that dense time has no more than the search saw, or the reason why it may."""
    spec = evidence.spec
    argument = _argument_for(facts, spec)
    if argument in (boxes.ARGUMENT, coarsening.ARGUMENT):
        return argument.doubt(facts, spec) or Proof((argument.clause,))
    if _sees_traps(facts, spec) and not untimed.ARGUMENT.doubt(facts, spec):
        return Proof((untimed.ARGUMENT.clause,))
    if doubt := argument.doubt(facts, spec):
        return _by_what_was_seen(facts, evidence) or doubt
    if argument is slipping.ARGUMENT and not slipping.is_seen(evidence):
        return "a strict bound was met"
    if argument is depth.ARGUMENT and not depth.is_shallow(evidence):
        return "the grid is too coarse"
    clauses = (argument.clause, *[relaxation.ARGUMENT.clause] * bool(spec.relaxation.ignored))
    unstuck = _nothing_is_stuck(facts, evidence, argument) if seeks_dead_ends(spec.question) else ()
    if unstuck is None:
        return _by_what_was_seen(facts, evidence) or _STUCK
    return Proof((*clauses, *unstuck))


def _by_what_was_seen(facts: Facts, evidence: Evidence) -> Proof | None:
    """The arguments for whole delays whose main premise an engine checks in each state that it meets."""
    spec = evidence.spec
    if spec.clocks is not Clocks.INTEGER or spec.relaxation.ignored or spec.relaxation.slips or needs_exits(spec):
        return None
    if punctuality.is_seen(evidence) and not spec.is_relaxed and not punctuality.ARGUMENT.doubt(facts, spec):
        return Proof((punctuality.ARGUMENT.clause,))
    for module in (one_processor, untaken):
        if module.is_seen(evidence) and not module.ARGUMENT.doubt(facts, spec):
            return Proof((module.ARGUMENT.clause,))
    return None


def is_hopeless(facts: Facts, evidence: Evidence) -> bool:
    """Whether a search that is under way has seen what keeps it from proving that it has missed nothing."""
    spec = evidence.spec
    if spec.relaxation.slips:
        return not slipping.is_seen(evidence)
    if spec.allows(Reduction.OFFSETS) and spec.clocks is Clocks.INTEGER and not can_prove(facts, spec):
        return not one_processor.is_seen(evidence)
    return needs_exits(spec) and not evidence.exits.are_found


def _nothing_is_stuck(facts: Facts, evidence: Evidence, argument: Argument) -> tuple[str, ...] | None:
    """The further clauses by which no state is stuck between those that the search saw; None if one may be."""
    spec, finding = evidence.spec, evidence.finding
    is_digitized, sees_traps = argument is digitization.ARGUMENT, _sees_traps(facts, spec)
    if spec.clocks is not Clocks.INTEGER and not needs_exits(spec) and sees_traps:
        return (traps.ARGUMENT.clause,) * isinstance(spec.question, TimeLock)
    clauses: tuple[str, ...] = ()
    if isinstance(finding, Escapes):
        is_judged = spec.allows(Reduction.DOMINANCE) or (sees_traps and is_digitized)
        if not (is_judged and finding.are_found) or escapes.ARGUMENT.doubt(facts, spec):
            return None
        clauses = (escapes.ARGUMENT.clause,)
    if evidence.exits.are_found:
        return (*clauses, exits.ARGUMENT.clause)
    may_be_convex = is_digitized and spec.seeks_exits and not convexity.ARGUMENT.doubt(facts, spec)
    if may_be_convex and convexity.sees_all_values(evidence) and evidence.exits.are_common():
        return (*clauses, convexity.ARGUMENT.clause)
    return None
