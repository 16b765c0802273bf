"""The questions that are asked together, and which of them may share a search."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from tacheck.base.errors import UnsupportedError
from tacheck.model import code as c
from tacheck.model.types import Other
from tacheck.verify.analysis.bounds import measured_clock
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.scratch import slots_read
from tacheck.verify.analysis.termination import may_not_end
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.portfolio import effort
from tacheck.verify.portfolio.effort import Account
from tacheck.verify.proof.reductions import common_to
from tacheck.verify.query.question import Aim, Question
from tacheck.verify.query.spec import Spec

_LEAST_HEDGE, _DOUBT = 1 / 8, 30_000_000


def _is_timed(question: Question) -> bool:
    return question.measures_time or any(isinstance(node, c.Constraint) for node in c.walk(question.target))


class Company:
    """Nothing is worked out until the questions together have taken more than a first turn of the `account`."""

    def __init__(self, facts: Facts, questions: Callable[[], Iterable[Question]], account: Account):
        self._facts, self._questions, self._account = facts, questions, account
        self.answered: set[Question] = set()
        self.effort = 0  # of the shared searches

    @cached_property
    def _groups(self) -> dict[Question, tuple[frozenset[int], frozenset[int]]]:
        """By the clocks and `meta` cells that only the query looks at: each multiplies the states for all.

        One that might hang in a state would hold all the others up there, and so has no group.
        """
        network, groups = self._facts.network, {}
        compared = {clock for atom in self._facts.usage.atoms for clock in (*atom.left, *atom.right)}
        for question in self._questions():
            predicates = Spec(question).predicates
            if (clocks := self._clocks(question)) is not None and not may_not_end(*predicates):
                groups[question] = clocks - compared, network.forgotten & slots_read(network, *predicates)
        return groups

    def _clocks(self, question: Question) -> frozenset[int] | None:
        """None if it needs an order, a clock or a kind of state of its own."""
        is_live = question.stay is not None
        if question.aim not in (None, Aim.LEAST, Aim.GREATEST) or question.divergent:
            return None
        if is_live and any(e and e.type is Other.TIMED for e in (question.target, question.stay)):
            return None
        try:
            measured = measured_clock(self._facts, question)
        except UnsupportedError:
            return None
        atoms = list(Folder(self._facts.network).atoms(question.target))
        diagonals = [atom for atom in (*atoms, *self._facts.usage.atoms) if atom.is_diagonal]
        if any(atom.is_diagonal for atom in atoms) or (measured is not None and (diagonals or question.asks_deadlock)):
            return None
        return frozenset(x for atom in atoms for x in (*atom.left, *atom.right)) | (
            {measured} if measured is not None else set()
        )

    def admits(self, question: Question) -> bool:
        return self._account.spent >= effort.FIRST_TURN and question in self._groups

    @property
    def hedge(self) -> float:
        """The share of a question's own search, which may be far smaller. It grows as the shared one fails to end."""
        return min(_LEAST_HEDGE + self.effort / _DOUBT, 1)

    def joined(self, spec: Spec) -> Spec:
        """With the open questions that are likely to want such a search too, and the reductions that all allow."""
        group = self._groups[spec.question]
        members = [each for each, own in self._groups.items() if own == group and each not in self.answered]
        if spec.ignored:
            members = [each for each in members if each.is_monotone and not _is_timed(each)]
        elif not self._facts.usage.atoms and not group[0]:
            spec = spec._replace(dominance=False)  # there is no clock to judge by
        elif not spec.dominance:
            members = [each for each in members if not each.is_monotone]
        return common_to(self._facts, spec._replace(company=tuple(members))) if spec.question in members else spec
