"""Asks a question of any processes in the place of those that it names, where that leaves more to symmetry."""

from __future__ import annotations

from dataclasses import replace

from tacheck.verify import tuning
from tacheck.verify.portfolio.problem import Means, Problem
from tacheck.verify.portfolio.searcher import Searcher
from tacheck.verify.portfolio.turns import Account, Task
from tacheck.verify.proof.anyone import nor_those_named
from tacheck.verify.proof.terms import Conclusion


def by_symmetry(problem: Problem) -> float:
    """Finding out what there is to gain takes as long as a small search."""
    effort, share = tuning.ANYONE_SHARE
    return share * (sum(account.spent for account in problem.running.values()) >= effort and problem.anyone_gains)


def for_anyone(means: Means, account: Account) -> Task[Conclusion | None]:
    problem, own = means.problem, means.problem.searcher
    assert problem.decide_part and problem.for_anyone
    searcher = Searcher(own.prepared, replace(own.options, engine="states"), own.budget)
    searcher.longest_run = own.longest_run
    try:
        return nor_those_named((yield from problem.decide_part(searcher, problem.for_anyone, account)))
    finally:
        own.states = max(own.states, searcher.states)
