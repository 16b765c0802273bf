"""Partial-order reduction: where some processes cannot be disturbed by the rest, their actions can go first.

Take a set of processes such that no other ever touches a variable, clock or channel of the edges that they can take
next. Until one of them moves, their actions stay as they are, and commute with all that the others do. So in a run to
a target, the first action of the set can be moved to the front; and if the run has none, any can be put there.

That must not change the run's timing. Either a member is urgent or committed, so that no time passes before the set
moves; or none of the edges has anything to do with time, so that moving early loses nothing. The action must be
invisible to the query, and must not hold the others back by entering a committed location, unless the set does so
already. Nor may it close a cycle of its automaton: then only finitely many can be put in front of a run.

analysis/persistence.py finds these facts, and the engine checks them in each state.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Optimise, Reach, Values, asks_deadlock, counts_steps
from tacheck.verify.query.spec import Spec


def no_deadlock_is_sought(facts: Facts, spec: Spec) -> str | None:
    return "`deadlock` sees every action" if asks_deadlock(spec.question) else None


def length_does_not_count(facts: Facts, spec: Spec) -> str | None:
    return "an action that is put first may be needless" if counts_steps(spec.question) else None


ARGUMENT = Argument(
    "by partial order, as actions that nothing else could disturb were taken first",
    Support((Reach, Optimise, Values), Feature.STRICT_BOUNDS | Feature.GUARDED_RECEIVERS | Feature.STOPWATCHES),
    (no_deadlock_is_sought, length_does_not_count),
)
