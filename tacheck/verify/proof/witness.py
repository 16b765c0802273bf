"""A run that the interpreter has replayed, with exact fractions, is a run in dense time.

The replay checks every step and the ending. Of a cycle it checks that the locations, variables and clocks come back so
that it can be repeated for ever (witness/loops.py). None of that rests on the search. The premises below only say which
searches find cycles that are worth replaying: the others find many that the replay would refuse.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Lasso
from tacheck.verify.query.spec import Reduction, Spec

CLAUSE = "by a witness, which the interpreter has replayed with exact clock values"


def cycle_returns_to_itself(facts: Facts, spec: Spec) -> str | None:
    return "the cycle may only come back to a state that covers its start" if spec.allows(Reduction.DOMINANCE) else None


def cycle_obeys_all_constraints(facts: Facts, spec: Spec) -> str | None:
    return "the cycle may only repeat without the constraints that were relaxed" if spec.is_relaxed else None


CYCLE = Argument(
    CLAUSE, Support((Lasso,), DECIDABLE | Feature.STOPWATCHES), (cycle_returns_to_itself, cycle_obeys_all_constraints)
)
