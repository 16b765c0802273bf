"""Answers a question on slices of the network, as proof/slicing.py allows."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from tacheck.model.runs.run import Run
from tacheck.verify.analysis.influence import Processes
from tacheck.verify.portfolio.effort import Account, Task
from tacheck.verify.portfolio.inquiry import Inquiry
from tacheck.verify.proof import slicing
from tacheck.verify.proof.conclude import by_witness
from tacheck.verify.proof.slicing import Part
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Aim, Question
from tacheck.verify.witness.merge import merged

Decide = Callable[[Inquiry, Question, Account], Task[Conclusion | None]]

LARGEST_SHARE = 16
_SET_UP_EFFORT = 10_000


class Slices:
    def __init__(self, inquiry: Inquiry, question: Question, decide: Decide):
        self._inquiry, self._question, self._decide, self._facts = inquiry, question, decide, inquiry.facts

    @cached_property
    def _parts(self) -> list[Part]:
        return slicing.parts(self._facts, self._question)

    def share(self) -> float:
        """The more edges the largest slice leaves out, the more it is likely to save."""
        edges = [sum(len(process.template.edges) for process in part.processes) for part in self._parts]
        total = sum(len(process.template.edges) for process in self._facts.network.processes)
        return LARGEST_SHARE * (1 - max(edges) / total) ** 2 if edges and total else 1

    def attempt(self, account: Account) -> Task[Conclusion | None]:
        question, parts, sliced = self._question, self._parts, []
        can_carry_over = not question.asks_deadlock and not question.time_lock
        for part in parts:
            conclusion = yield from self._answer(part, account)
            if conclusion and conclusion.run and not conclusion.run.error and can_carry_over:
                return (yield from self._carry_over(parts, part, conclusion, account))
            if not conclusion or not slicing.is_empty(conclusion):
                return None
            sliced.append(conclusion)
        obliged = (yield from self._obligations(parts, account)) if parts else None
        return None if obliged is None else slicing.nothing_to_find(sliced, obliged)

    def _answer(self, part: Part, account: Account) -> Task[Conclusion | None]:
        account.spend(_SET_UP_EFFORT)
        inquiry = self._inquiry.of_part(part)
        try:
            return (yield from self._decide(inquiry, part.question, account))
        finally:
            self._inquiry.states = max(self._inquiry.states, inquiry.states)

    def _obligations(self, parts: list[Part], account: Account) -> Task[list[Conclusion] | None]:
        met, known = [], self._inquiry.prepared.obligations_met
        for part in (part for oblige in slicing.OBLIGATIONS for part in oblige(self._facts, self._question, parts)):
            key = (part.processes, part.window)
            conclusion = known.get(key) or (yield from self._answer(part, account))
            if not conclusion or not slicing.is_empty(conclusion):
                return None
            met.append(known.setdefault(key, conclusion))
        return met

    def _carry_over(
        self, parts: list[Part], part: Part, found: Conclusion, account: Account
    ) -> Task[Conclusion | None]:
        question, facts = self._question, self._facts
        assert found.run
        is_the_best = len(parts) == 1 and question.aim is not Aim.STEPS
        if (question.aim and not is_the_best) or slicing.whole_groups(facts, part.processes) != part.processes:
            return None
        others = yield from self._endless_runs((g for g in facts.influence.groups if not g & part.processes), account)
        run = None if others is None else merged(self._inquiry.semantics, found.run, others, question)
        if run is None or question.aim is None:
            return run and by_witness(run)._replace(needs_fractions=found.needs_fractions)
        obliged = yield from self._obligations(parts, account)
        return None if obliged is None else slicing.carried_over(found, run, obliged)

    def _endless_runs(self, groups: Iterable[Processes], account: Account) -> Task[list[Run] | None]:
        runs = []
        for group in groups:
            conclusion = yield from self._answer(Part(group, slicing.LETS_TIME_PASS), account)
            if not conclusion or not conclusion.run or conclusion.run.error:
                return None
            runs.append(conclusion.run)
        return runs
