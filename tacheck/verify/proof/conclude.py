"""From the evidence of one search to what it shows."""

from __future__ import annotations

from collections.abc import Callable

from tacheck.model.runs.path import Outcome
from tacheck.model.runs.run import Run
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.protocol import Evidence
from tacheck.verify.proof import (
    closure,
    convexity,
    depth,
    digitization,
    escapes,
    exits,
    grid,
    growth,
    intervals,
    persistence,
    reductions,
    regions,
    symmetry,
    traps,
    untimed,
    witness,
)
from tacheck.verify.proof.terms import Conclusion, Proof, first_doubt
from tacheck.verify.query.question import Aim
from tacheck.verify.query.spec import Clocks, Spec

_ARGUMENTS = {Clocks.INTEGER: digitization, Clocks.CLOSURE: closure, Clocks.REGIONS: regions, Clocks.GRID: depth}
_STUCK = "a run may get stuck between whole time units"


def can_prove(facts: Facts, spec: Spec) -> bool:
    """Whether its way of counting time says anything about dense time."""
    return not first_doubt(_ARGUMENTS[spec.clocks].PREMISES, facts, spec)


def can_conclude(facts: Facts, evidence: Evidence) -> bool:
    """Whether it would show something if it had not gone beyond its cap."""
    return _exhausted(facts, evidence, None) is not None


def needs_exits(spec: Spec) -> bool:
    """Of two states, the one that can do more hides that the other is stuck."""
    return spec.question.seeks_dead_ends and (spec.dominance or spec.is_relaxed)


def by_witness(run: Run) -> Conclusion:
    return Conclusion(run, Proof((witness.CLAUSE,)))


def conclude(facts: Facts, evidence: Evidence, replayed: Callable[[], Run]) -> Conclusion | None:
    """None if it shows nothing. `replayed` gives the run of its path, which ends at its best value if it has one."""
    spec, outcome = evidence.spec, evidence.outcome
    if outcome is Outcome.PAUSED or (outcome is Outcome.CYCLE and first_doubt(witness.PREMISES, facts, spec)):
        return None
    if spec.question.aim is Aim.VALUES and outcome is not Outcome.FAULT:
        return _all_values(facts, evidence)
    if outcome is Outcome.BEYOND:
        may_grow = spec.question.maximises and not first_doubt(growth.PREMISES, facts, spec)
        if may_grow and growth.can_grow_for_ever(run := replayed(), evidence.bounds):
            return Conclusion(run, Proof((growth.CLAUSE,)), unbounded=True)
        return None
    if outcome is Outcome.TRAPPED:
        return None if spec.is_relaxed else Conclusion(replayed(), Proof((witness.CLAUSE, traps.FOUND)))
    if outcome is Outcome.FAULT or (outcome is not Outcome.EXHAUSTED and spec.question.aim is not Aim.STEPS):
        return by_witness(replayed())
    return _exhausted(facts, evidence, replayed)


def _all_values(facts: Facts, evidence: Evidence) -> Conclusion | None:
    """Those of a relaxed search may be too many: the caller must know them to be real."""
    is_capped = evidence.outcome is Outcome.BEYOND
    found = intervals.continued(facts, evidence) if is_capped else (intervals.merged(evidence), None)
    if not found or not (conclusion := _exhausted(facts, evidence, None)):
        return None
    values, period = (
        intervals.in_model_units(found[0], 1 if evidence.bounds.measured is None else evidence.bounds.unit),
        found[1],
    )
    proof = conclusion.proof and Proof((*conclusion.proof.clauses, *[intervals.CLAUSE] * is_capped))
    return conclusion._replace(proof=proof, values=values, period=period)


def _exhausted(facts: Facts, evidence: Evidence, replayed: Callable[[], Run] | None) -> Conclusion | None:
    spec = evidence.spec
    if reductions.doubt(facts, spec) or (needs_exits(spec) and not evidence.has_exits):
        return None
    argument = _nothing_is_missed(facts, evidence)
    if isinstance(argument, str) and spec.question.time_lock and first_doubt(traps.PREMISES, facts, spec):
        return None
    if isinstance(argument, str) and (spec.clocks is not Clocks.INTEGER or evidence.bounds.unit > 1):
        return None  # it is not even the answer for whole delays
    proof, doubt = (None, argument) if isinstance(argument, str) else (_with_reductions(argument, evidence), None)
    best = evidence.best
    return Conclusion(replayed() if best and replayed else None, proof, doubt, best)._replace(
        saw_time_stop=evidence.saw_time_stop,
        saw_dead_end=evidence.saw_dead_end and not spec.is_relaxed,
        item_never_holds=proof is not None and spec.question.aim is None and not evidence.item_has_held,
    )


def _with_reductions(proof: Proof, evidence: Evidence) -> Proof:
    used = {symmetry.CLAUSE: evidence.used_symmetry, persistence.CLAUSE: evidence.used_persistence}
    return Proof((*proof.clauses, *(clause for clause, is_used in used.items() if is_used)))


def _nothing_is_missed(facts: Facts, evidence: Evidence) -> Proof | str:
    """The proof that dense time has no more than the search saw, or the reason why it may."""
    spec = evidence.spec
    sees_traps = not spec.question.time_lock or not first_doubt(traps.PREMISES, facts, spec)
    if sees_traps and not first_doubt(untimed.PREMISES, facts, spec):
        return Proof((untimed.CLAUSE,))
    argument = _ARGUMENTS[spec.clocks]
    if argument is depth and not first_doubt(grid.PREMISES, facts, spec):
        argument = grid
    if doubt := first_doubt(argument.PREMISES, facts, spec):
        return doubt
    if argument is depth and not depth.is_shallow(evidence):
        return "the grid is too coarse"
    clauses = (argument.CLAUSE, *[reductions.CLAUSE] * bool(spec.ignored))
    if not spec.question.seeks_dead_ends:
        return Proof(clauses)
    if argument in (regions, grid, depth) and not needs_exits(spec) and sees_traps:
        return Proof((*clauses, *[traps.CLAUSE] * spec.question.time_lock))
    if spec.question.time_lock:
        is_judged = spec.dominance or (sees_traps and argument is digitization)
        if not (is_judged and evidence.has_escapes) or first_doubt(escapes.PREMISES, facts, spec):
            return _STUCK
        clauses = (*clauses, escapes.CLAUSE)
    if evidence.has_exits:
        return Proof((*clauses, exits.CLAUSE))
    may_be_convex = argument is digitization and spec.seeks_exits and spec.question.aim is None
    if may_be_convex and convexity.sees_all_values(evidence) and evidence.has_common_exits():
        return Proof((*clauses, convexity.CLAUSE))
    return _STUCK
