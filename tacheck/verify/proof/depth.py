"""A search on a grid is exact, in any model, if it needed fewer steps than the grid has points to the time unit.

A dense run with fewer events than that can be moved to the grid: keep the integer parts of their times and the order of
the fractions. It then passes the same regions, so every constraint comes out the same, strict and negated ones too.

Let no state that the search stored need more than d actions. A dense run of d + 1 has a twin on the grid, which ends in
a stored state or one that a stored state dominates. So one action more leads to nothing new, in dense time, and by
induction no number of them does. Likewise, if on the grid no run stays within a liveness predicate for j actions, nor
ends there, then no dense run does: its first d + j actions, its trigger and its end would have a twin.
"""

from tacheck.verify.analysis.support import DECIDABLE, Support
from tacheck.verify.engines.protocol import Evidence
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Lasso, Optimise, Reach, TimeLock, Values

ARGUMENT = Argument(
    "by depth, as the search took fewer steps than its grid has points to the time unit",
    Support((Reach, Optimise, Values, Lasso, TimeLock), DECIDABLE),
)

OTHER_EVENTS = 5  # the start, one more action, a trigger, an end, and one more action after that


def is_shallow(evidence: Evidence) -> bool:
    return evidence.depth is not None and evidence.depth + OTHER_EVENTS <= 1 << evidence.spec.fineness
