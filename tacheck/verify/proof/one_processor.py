"""Whole delays miss nothing if, whenever time passes, at most one clock runs that is not tied to whole times.

A clock is tied if it never stops and was last set at a time that the path fixes (engines/sets/ties.py). One that will
be set before anything reads it does not count. So a periodic task set on one processor qualifies: its period clocks are
tied, and of its stopwatches one runs at a time.

Fix the actions of a run, and take its delays as unknowns. A constraint on a tied clock bounds the sum of a prefix of
the delays. One on another clock bounds the sum of those during which it has run since it was set; two such sets are
nested or disjoint. A matrix whose rows come from two such *laminar* families is totally unimodular (Edmonds). So the
solutions of the closed constraints are a polyhedron with whole corners: if there is one there is a whole one, and a
clock has its least and its greatest value in a whole one.

One strict constraint does no harm, since its slack too is greatest in a corner. So the target may have one in each
alternative. A strict guard either is closed beforehand, or is never met: the first action that a real run takes with
a strict guard is also taken with whole delays.

In each state that it meets, the engine checks that one free clock runs at most and that no strict guard is met. That is
enough: the shortest real run that breaks this obeys it until its last state, so whole delays get there too.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.engines.protocol import Evidence
from tacheck.verify.proof import closure, digitization
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Optimise, Reach, asks_deadlock, expressions_of, measures_time
from tacheck.verify.query.spec import Spec
from tacheck.verify.query.strictness import most_strict


def one_strict_bound_in_the_target(facts: Facts, spec: Spec) -> str | None:
    """None at all if a clock is measured: its value takes the place of that slack."""
    count = 0 if spec.relaxation.closed and not spec.still_strict else most_strict(expressions_of(spec.question).target)
    return (
        "the query's strict bounds may only hold between whole time units"
        if count + measures_time(spec.question) > 1
        else None
    )


def no_deadlock_is_sought(facts: Facts, spec: Spec) -> str | None:
    return "a run may get stuck between whole time units" if asks_deadlock(spec.question) else None


def closing_only_adds_runs(facts: Facts, spec: Spec) -> str | None:
    return closure.nothing_negated(facts, spec) if spec.relaxation.closed else None


ARGUMENT = Argument(
    "by one processor, as at most one clock that is not tied to whole times runs at once",
    Support((Reach, Optimise), Feature.STOPWATCHES | Feature.STRICT_BOUNDS | Feature.PRIORITIES),
    (one_strict_bound_in_the_target, no_deadlock_is_sought, closing_only_adds_runs, digitization.no_shielded_failure),
)


def is_seen(evidence: Evidence) -> bool:
    return evidence.delays.have_one_free_clock and evidence.delays.need_no_strict_bound
