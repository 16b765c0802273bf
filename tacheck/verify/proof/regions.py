"""Clock values with the same integer parts and the same order of fractions can do the same (Alur and Dill, 1994).

A search over these regions is therefore exact, for every kind of query. A stopped clock changes the order of the
fractions in a way that depends on the length of the delay, which a region does not know.
"""

from tacheck.verify.analysis.support import DECIDABLE, Support
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Lasso, Optimise, Reach, TimeLock, Values

ARGUMENT = Argument(
    "by an exhaustive search of the regions, which is exact",
    Support((Reach, Optimise, Values, Lasso, TimeLock), DECIDABLE),
)
