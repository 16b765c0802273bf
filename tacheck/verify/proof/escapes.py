"""Time can always go on if no state is stuck, and a run that only acts when it must cannot act for ever at one moment.

Let a run wait until a clock reaches its ceiling, or is within half a unit of a strict one, and then take an exit (see
exits.py). Which exits it may take depends only on the locations and variables, and none sets a clock above 0. One that
resets the very clock that forced it needs half a unit before it is taken again. If the others form no cycle among the
stored states, which can do all that any real state can, the run's time grows without bound.

A search of a closed model that keeps every whole clock value need not choose. A real run that acts for ever at one
moment, in states where time cannot pass, is still such a run when it is rounded (see digitization.py): the clocks at
their ceilings have no fraction. So it is enough that those states form no cycle.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import TimeLock
from tacheck.verify.query.spec import Reduction, Spec


def chosen_exits_are_not_blocked(facts: Facts, spec: Spec) -> str | None:
    may_block = spec.allows(Reduction.DOMINANCE) and facts.network.has_priorities
    return "a priority may block the exit that was chosen" if may_block else None


ARGUMENT = Argument(
    "by escapes, as the actions that are forced at one moment always come to an end",
    Support((TimeLock,), DECIDABLE | Feature.STOPWATCHES),
    (chosen_exits_are_not_blocked,),
)
