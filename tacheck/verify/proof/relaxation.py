"""Taking some clock constraints to be true only adds runs. So what is out of reach without them is out of reach."""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Optimise, Reach
from tacheck.verify.query.spec import Spec


def nothing_negated_is_ignored(facts: Facts, spec: Spec) -> str | None:
    is_ignored = spec.relaxation.ignored & facts.negated
    return "a constraint that allows something by being false is ignored" if is_ignored else None


# For other questions witness/timing.py cannot tell which constraints rule a path out.
ARGUMENT = Argument(
    "by relaxation, as that is so even with some clock constraints left out",
    Support((Reach, Optimise), DECIDABLE | Feature.STOPWATCHES),
    (nothing_negated_is_ignored,),
)
