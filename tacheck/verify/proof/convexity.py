"""In a closed model no real state is stuck if, for each assignment of locations and variables, one and the same action
is eventually possible from all the whole clock values reached.

The clock values from which one action is eventually possible are a convex set, and a reachable real state is an
average of its roundings, which digitization.py shows to be reachable. One action for all is essential: a union of
convex sets is not convex. Priorities only ever put another possible action in its place.

Its premises are those of digitization, and a search that has kept every rounding: see `needs_exits` in conclude.py.
"""

from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.engines.protocol import Evidence
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Lasso, Reach, TimeLock
from tacheck.verify.query.spec import Reduction

ARGUMENT = Argument(
    "by convexity, as one action serves all whole clock values of a state and so those in between",
    Support((Reach, Lasso, TimeLock), Feature.PRIORITIES),
)


def sees_all_values(evidence: Evidence) -> bool:
    """Symmetry keeps one order of like clocks, and an action that suits it may not suit another."""
    return Reduction.SYMMETRY not in evidence.used
