"""If a stopwatch may slip by one point of the grid each time that it resumes, the grid covers every real run.

While a stopwatch with the value v runs at the time t, it is like a clock that was set to 0 at t - v. Round that time
like an event's, as digitization.py does, with the grid's step for a unit. Then the stopwatch's rounded value is the
point just below or just above v, so it meets each closed constraint that v meets. It advances with the rounded time,
and keeps its value in a pause. When it resumes, t - v is new, and it may change from one of the points to the other.

It does not slip when it first runs after it was set, nor after a pause in which no time can pass.

The rounding can keep one strict bound on a clock that never stops. So, as in one_processor.py, a strict guard either is
closed beforehand or is never met. Strict bounds in the query must be closed.

The search has more runs than the model. It shows that there is none, or bounds the best; a path that it finds only
counts if real delays can be found for it (witness/linear.py). A finer grid slips less.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.engines.protocol import Evidence
from tacheck.verify.proof import digitization, one_processor
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Optimise, Reach, expressions_of
from tacheck.verify.query.spec import Spec
from tacheck.verify.query.strictness import most_strict


def closed_target(facts: Facts, spec: Spec) -> str | None:
    is_open = not spec.relaxation.closed and most_strict(expressions_of(spec.question).target)
    return "the query has a strict bound" if is_open else None


ARGUMENT = Argument(
    "by slipping, as that is so even if each stopwatch may gain or lose a little whenever it resumes",
    Support((Reach, Optimise), Feature.STOPWATCHES | Feature.STRICT_BOUNDS | Feature.PRIORITIES),
    (
        closed_target,
        one_processor.no_deadlock_is_sought,
        one_processor.closing_only_adds_runs,
        digitization.no_shielded_failure,
    ),
)


def is_seen(evidence: Evidence) -> bool:
    return evidence.delays.need_no_strict_bound
