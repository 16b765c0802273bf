"""Answers a question on slices of the network, as proof/slicing.py allows. Each slice gets all the other searches."""

from __future__ import annotations

from tacheck.verify import tuning
from tacheck.verify.portfolio.problem import Means, Problem
from tacheck.verify.portfolio.turns import Account, Task
from tacheck.verify.proof import slicing
from tacheck.verify.proof.conclude import by_witness
from tacheck.verify.proof.slicing import Part
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Optimise, TimeLock, asks_deadlock, counts_steps
from tacheck.verify.witness.merge import merged


def part_left_out(problem: Problem) -> float:
    """Of the edges, by the largest slice."""
    by_slot = problem.facts.network.by_slot
    edges = [sum(len(by_slot[process.slot].template.edges) for process in part.processes) for part in problem.parts]
    total = sum(len(process.template.edges) for process in by_slot.values())
    return 1 - max(edges) / total if edges and total else 1


def by_slices(means: Means, account: Account) -> Task[Conclusion | None]:
    problem, sliced = means.problem, []
    can_carry_over = not asks_deadlock(problem.question) and not isinstance(problem.question, TimeLock)
    for part in problem.parts:
        conclusion = yield from _answer(problem, part, account)
        if conclusion.run and not conclusion.run.error and can_carry_over:
            return (yield from _carry_over(problem, part, conclusion, account))
        if not slicing.is_empty(conclusion):
            return None
        sliced.append(conclusion)
    obliged = (yield from _obligations(problem, account)) if sliced else None
    return None if obliged is None else slicing.nothing_to_find(sliced, obliged)


def _answer(problem: Problem, part: Part, account: Account) -> Task[Conclusion]:
    assert problem.decide_part
    account.spend(tuning.SLICE_EFFORT)
    searcher = problem.searcher.of_part(part)
    try:
        return (yield from problem.decide_part(searcher, part.question, account))
    finally:
        problem.searcher.states = max(problem.searcher.states, searcher.states)


def _obligations(problem: Problem, account: Account) -> Task[list[Conclusion] | None]:
    met, known = [], problem.searcher.prepared.obligations_met
    for oblige in slicing.OBLIGATIONS:
        for part in oblige(problem.facts, problem.question, problem.parts):
            key = (part.processes, part.window)
            conclusion = known.get(key) or (yield from _answer(problem, part, account))
            if not slicing.is_empty(conclusion):
                return None
            met.append(known.setdefault(key, conclusion))
    return met


def _carry_over(problem: Problem, part: Part, found: Conclusion, account: Account) -> Task[Conclusion | None]:
    """The run of one slice, beside a run of each other group in which time goes on for ever."""
    question, facts = problem.question, problem.facts
    assert found.run
    may_be_beaten = isinstance(question, Optimise) and (len(problem.parts) > 1 or counts_steps(question))
    is_whole = part.processes.issubset(facts.network.processes)
    if may_be_beaten or not is_whole or slicing.whole_groups(facts, part.processes) != part.processes:
        return None
    others = []
    for group in (group for group in facts.influence.groups if not group & part.processes):
        endless = (yield from _answer(problem, Part(group, slicing.LETS_TIME_PASS), account)).run
        if not endless or endless.error:
            return None
        others.append(endless)
    run = merged(problem.searcher.semantics, found.run, others, question)
    if run is None or not isinstance(question, Optimise):
        return run and by_witness(run)._replace(needs_fractions=found.needs_fractions)
    obliged = yield from _obligations(problem, account)
    return None if obliged is None else slicing.carried_over(found, run, obliged)
