"""Reading < and > as <= and >=, in the model and in the query, only adds runs; and the result is closed.

So what whole delays do not find there (digitization.py) is not in the model either. A target that digitization can bear
as it is may stay strict: then `A[] x <= 5` holds although x gets to 5. A constraint that allows something by being
false would take runs away when it is closed.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Support
from tacheck.verify.proof.digitization import no_list_of_clock_values, no_shielded_failure
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Lasso, Optimise, Reach, TimeLock, Values
from tacheck.verify.query.spec import Spec


def nothing_negated(facts: Facts, spec: Spec) -> str | None:
    return "a broadcast or a priority depends on a clock constraint being false" if facts.negated else None


ARGUMENT = Argument(
    "by the closure, in which whole delays cover every real run",
    Support((Reach, Optimise, Values, Lasso, TimeLock), DECIDABLE, prices=True),
    (nothing_negated, no_shielded_failure, no_list_of_clock_values),
)
