"""If permuting like processes maps steps to steps, and no predicate can tell, one state serves for all its images.

It is a bisimulation, so it suits every question and every way of counting time. analysis/symmetry finds the
permutations from the text of the model and the query together; the initial state need not respect them. A search may
store any image of a state, so nothing rests on its choosing the same one each time.
"""

from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Lasso, Optimise, Reach, TimeLock, Values

ARGUMENT = Argument(
    "by symmetry, as one state stands for all that differ only in which of some like processes is which",
    Support((Reach, Optimise, Values, Lasso, TimeLock), DECIDABLE | Feature.STOPWATCHES),
)
