"""If each action that is possible at all is possible after one whole delay only, then dense time has no other runs.

By induction every event is at a whole time, and every clock, stopped or not, has a whole value then. So the search has
seen each state that an action leads to, and judged each window over real delays, strict and negated bounds included.
The engine checks this in each state that it stores. One that it dropped can do no more, after any real delay.

What is left are the moments between two events. The query must be as for digitization, so that one of the whole moments
beside them serves as well; and no strict invariant may keep time from getting to the later one. `deadlock` begins just
after the last action that is possible, so it is a strict bound itself.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.engines.protocol import Evidence
from tacheck.verify.proof import digitization
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Lasso, Optimise, Reach, Values, asks_deadlock, measures_time
from tacheck.verify.query.spec import Spec
from tacheck.verify.query.strictness import first_strict


def waits_end_at_whole_times(facts: Facts, spec: Spec) -> str | None:
    return "a strict invariant ends a wait between whole time units" if facts.has_strict_ceiling else None


def deadlock_is_the_only_strict_bound(facts: Facts, spec: Spec) -> str | None:
    has_other = measures_time(spec.question) or any(map(first_strict, spec.predicates))
    return "a run may get stuck between whole time units" if has_other and asks_deadlock(spec.question) else None


ARGUMENT = Argument(
    "by punctuality, as each action is possible after one whole delay only",
    Support((Reach, Optimise, Values, Lasso), DECIDABLE | Feature.STOPWATCHES),
    (*digitization.OF_THE_QUERY, waits_end_at_whole_times, deadlock_is_the_only_strict_bound),
)


def is_seen(evidence: Evidence) -> bool:
    return evidence.delays.are_forced
