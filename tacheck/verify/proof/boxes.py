"""Boxes hold every real state, so what no box may do cannot happen (engines/boxes).

Each step of that search is interval arithmetic over the real numbers, with whole ends that are rounded outwards. So by
induction, each state that a real run enters lies in the box of a node, whatever clocks are stopped, and however strict
the bounds are. A constraint that allows something by being false only counts where it is true for all of the box: so
does a guarded receiver of a broadcast, and an action of a higher priority.

A real state is not stuck if, wherever its time must stop, an action is possible for all of the box. A maximal run that
keeps to a predicate waits for ever, gets stuck, or goes round a cycle of the nodes in which the predicate holds.

The search has more runs than the model. It shows that there is none, or bounds the best.
"""

from tacheck.model import code as c
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.proof import digitization
from tacheck.verify.proof.reductions import untimed_stay
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Lasso, Optimise, Reach, timed_parts
from tacheck.verify.query.spec import Spec


def one_clock_in_each_bound(facts: Facts, spec: Spec) -> str | None:
    nodes = (*(atom.node for atom in facts.usage.atoms), *(part for e in spec.predicates for part in timed_parts(e)))
    has_two = any(isinstance(node, c.Constraint) and node.left and node.right for node in nodes)
    return "two clocks are compared" if has_two else None


ARGUMENT = Argument(
    "by boxes, as that is so even if each clock may have any value in its range, whatever the others are",
    Support((Reach, Optimise, Lasso), DECIDABLE | Feature.STOPWATCHES),
    (one_clock_in_each_bound, untimed_stay, digitization.no_shielded_failure),
)
