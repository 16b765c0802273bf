"""No state is stuck, whatever real values its clocks have, if its locations and variables give it *exits*.

That is so if some action is possible whenever the invariants hold. It is also so if, for each clock that an invariant
bounds, some action is possible when that clock reaches its bound: time can pass until the first one does. With
sets, different actions may serve different values of the other clocks.

This looks at no clock value. So it holds for the states that dominance dropped, for those between whole time units, and
for all that a relaxed search stands for. Priorities do no harm, since an action is only blocked by a possible one.

But where time stands still, a search with whole delays takes the value of a clock that dominance leaves alone as one
more bound on it. Digitization can round all clocks up at one moment, so for each real state there, the search sees one
in which such clocks are no smaller. That shows an exit right after a clock was set, as in a committed location.
"""

from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Lasso, Optimise, Reach, TimeLock, Values

ARGUMENT = Argument(
    "by exits, as wherever it matters an action is possible before time stops",
    Support(
        (Reach, Optimise, Values, Lasso, TimeLock),
        Feature.STRICT_BOUNDS | Feature.PRIORITIES | Feature.TIMED_PRIORITIES,
    ),
)
