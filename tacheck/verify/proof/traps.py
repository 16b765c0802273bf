"""Time can grow without bound from every reachable state unless some reachable state is stuck, or is in a *trap*.

Follow a run from a time-lock into a part of the region graph that it cannot leave. Unless that is a dead end, it is a
trap of one of two kinds (Alur and Dill, 1994, call the other parts progressive):

- no delay at all is possible, whatever actions are taken first;
- or some clock stays between the same two whole numbers for ever. Then the one with the largest fraction is held there
  by a strict invariant.

The first kind involves no delay, so any search that counts time in any way judges it exactly for the values that it
has reached. The second is decided by the regions. On a grid it is ruled out by showing a real way on from each value.

So a search that reaches every region, and finds neither, shows that there is no time-lock. If no two clocks are
compared, a trap of the first kind depends only on each clock's integer part and on whether it has a fraction.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import TimeLock
from tacheck.verify.query.spec import Reduction, Spec

FOUND = "by a backward search, which shows that time cannot go on from the end of that run"


def every_state_is_its_own(facts: Facts, spec: Spec) -> str | None:
    return "a state that is trapped may be covered by one that is not" if spec.allows(Reduction.DOMINANCE) else None


def every_delay_is_tried(facts: Facts, spec: Spec) -> str | None:
    return "a state may only be trapped after a wait" if spec.allows(Reduction.SKIPPING) else None


ARGUMENT = Argument(
    "by a backward search from the states in which time goes on, which leaves none out",
    Support((TimeLock,), DECIDABLE | Feature.STOPWATCHES),
    (every_state_is_its_own, every_delay_is_tried),
)
