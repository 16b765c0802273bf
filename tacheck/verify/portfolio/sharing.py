"""Which of the questions that are asked together may share a search."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from tacheck.verify import tuning
from tacheck.verify.analysis.bounds import measured_clock
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.scratch import slots_read
from tacheck.verify.analysis.termination import may_not_end
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.portfolio.turns import Account
from tacheck.verify.proof import untimed
from tacheck.verify.proof.reductions import common_to_batch
from tacheck.verify.query.question import (
    Lasso,
    Objective,
    Optimise,
    Question,
    Reach,
    asks_deadlock,
    expressions_of,
    is_monotone,
    timed_parts,
)
from tacheck.verify.query.spec import Reduction, Spec


def _fits_a_batch(question: Question) -> bool:
    """Any other needs an order, a clock or a kind of state of its own."""
    if isinstance(question, Lasso):
        return not (question.divergent or timed_parts(question.stay) or timed_parts(question.trigger))
    return isinstance(question, Reach) or (
        isinstance(question, Optimise) and not isinstance(question.objective, Objective)
    )


class Sharing:
    """Nothing is worked out until the questions together have taken more than a first turn of the `account`."""

    def __init__(self, facts: Facts, questions: Callable[[], Iterable[Question]], account: Account):
        self._facts, self._questions, self._account = facts, questions, account
        self.answered: set[Question] = set()
        self.effort = 0  # of the shared searches

    @cached_property
    def _groups(self) -> dict[Question, tuple[frozenset[int], frozenset[int]]]:
        """By the clocks and counters that only the query looks at: each multiplies the states for all.

        One that might hang in a state would hold all the others up there, and so has no group.
        """
        network, groups = self._facts.network, {}
        compared = {clock for atom in self._facts.usage.atoms for clock in (*atom.left, *atom.right)}
        for question in filter(_fits_a_batch, self._questions()):
            predicates = Spec(question).predicates
            if (clocks := self._clocks(question)) is not None and not may_not_end(*predicates):
                groups[question] = clocks - compared, network.counters & slots_read(network, *predicates)
        return groups

    def _clocks(self, question: Question) -> frozenset[int] | None:
        """Those that it reads. None if it would change how differences are kept."""
        measured = measured_clock(self._facts, question)
        atoms = list(Folder(self._facts.network).atoms(expressions_of(question).target))
        has_diagonals = any(atom.is_diagonal for atom in self._facts.usage.atoms)
        if any(atom.is_diagonal for atom in atoms) or (
            measured is not None and (has_diagonals or asks_deadlock(question))
        ):
            return None
        compared = frozenset(clock for atom in atoms for clock in (*atom.left, *atom.right))
        return compared if measured is None else compared | {measured}

    def admits(self, question: Question) -> bool:
        return self._account.spent >= tuning.SEARCH_TURNS[0] and question in self._groups

    @property
    def own_share(self) -> float:
        """Of a question's own search. It grows as the shared one fails to end."""
        least, equal_at = tuning.OWN_SHARE
        return min(least + self.effort / equal_at, 1)

    def joined(self, spec: Spec) -> Spec:
        """With the open questions that are likely to want such a search too, and the reductions that all allow."""
        facts, group = self._facts, self._groups[spec.question]
        members = [each for each, own in self._groups.items() if own == group and each not in self.answered]
        if spec.relaxation.ignored:
            members = [each for each in members if is_monotone(each) and not untimed.untimed_query(facts, Spec(each))]
        elif not facts.usage.atoms and not group[0]:
            spec = spec.without(Reduction.DOMINANCE)  # there is no clock to judge by
        elif not spec.allows(Reduction.DOMINANCE):
            members = [each for each in members if not is_monotone(each)]
        return common_to_batch(facts, spec._replace(batch=tuple(members))) if spec.question in members else spec
