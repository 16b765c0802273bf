"""The rows that look for good runs. Most questions are settled before they start, so the planner is loaded on use."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from tacheck.base.errors import RunError
from tacheck.verify import tuning
from tacheck.verify.analysis.bounds import measured_clock
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.engines.protocol import Declined
from tacheck.verify.portfolio import specs
from tacheck.verify.portfolio.known import Known
from tacheck.verify.portfolio.problem import Means, Problem
from tacheck.verify.portfolio.searcher import CountersMatter
from tacheck.verify.portfolio.shares import by_spread, fading
from tacheck.verify.portfolio.turns import UNLIMITED, Account, Task, within
from tacheck.verify.proof import earliest, priced_regions
from tacheck.verify.proof.conclude import can_prove
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Objective, Optimise, Reach, asks_deadlock, counts_cost, notes_edges
from tacheck.verify.query.spec import Relaxation, Spec
from tacheck.verify.witness.realise import value_of

if TYPE_CHECKING:
    from tacheck.verify.portfolio.planner import Planner


def _planner(means: Means) -> Planner:
    from tacheck.verify.portfolio.planner import Planner

    if means.is_shared:
        raise Declined
    problem = means.problem
    problem.planner = problem.planner or Planner(problem.searcher, problem.known)
    return problem.planner


# Searches


def beams(means: Means, account: Account) -> Task[Conclusion | None]:
    return _planner(means).beams(account)


def at_earliest(means: Means, account: Account) -> Task[Conclusion | None]:
    return _planner(means).earliest(account)


def best_first(means: Means, account: Account) -> Task[Conclusion | None]:
    return _planner(means).every_unit(account)


def closed_first(means: Means, account: Account) -> Task[Conclusion | None]:
    return _planner(means).every_unit(account, closed=True)


def at_corners(means: Means, account: Account) -> Task[Conclusion | None]:
    return _planner(means).corners(account)


def first_run(means: Means, account: Account) -> Task[Conclusion | None]:
    """Any run to the target, by the searches that head for it: it is the first to improve on."""
    problem, question = means.problem, means.problem.question
    assert isinstance(question, Optimise)
    searcher, reach = problem.searcher, Known(Reach(question.target))
    means = Means(Problem(searcher, reach, None), means.engine)
    for search, most in ((specs.guided, tuning.FIRST_RUN_EFFORT), (specs.walks, UNLIMITED)):
        with suppress(CountersMatter):
            found = yield from within(most, partial(search, means), account)
            if found and found.run and not found.run.error and (found.run.is_whole or problem.options.is_dense):
                with suppress(RunError):
                    problem.known.note_run(found.run, value_of(searcher.semantics, found.run, question))
            if found:
                break
    return problem.known.optimum


# When they apply


def to_best(problem: Problem) -> bool:
    question, options = problem.question, problem.options
    is_aimed = isinstance(question, Optimise) and not asks_deadlock(question) and options.uses("guidance")
    return is_aimed and options.order == "bfs"


def to_plan(problem: Problem) -> bool:
    """The question is for the least cost or time, or may have a deadline."""
    question, facts = problem.question, problem.facts
    if not isinstance(question, Reach | Optimise) or asks_deadlock(question) or notes_edges(question):
        return False
    if counts_cost(question):
        return True
    if not problem.options.reduced or problem.options.order != "bfs" or facts.stopwatch:
        return False
    if isinstance(question, Optimise):
        is_time = question.objective is Objective.TIME or measured_clock(facts, question) in facts.steady_clocks
        return is_time and not question.maximises
    invariants = (atom for use in facts.usage.processes.values() for atoms in use.invariants for atom in atoms)
    atoms = chain(invariants, Folder(facts.network).atoms(question.target) if facts.steady_clocks else ())
    return any(not atom.right and facts.steady_clocks.issuperset(atom.left) for atom in atoms)


def if_free(problem: Problem) -> bool:
    return to_plan(problem) and not earliest.ARGUMENT.doubt(problem.facts, Spec(problem.question))


def if_open(problem: Problem) -> bool:
    closure = Spec(problem.question, relaxation=Relaxation(closed=True))
    is_open = to_plan(problem) and problem.options.is_dense and not problem.whole_delays_can_prove
    return is_open and can_prove(problem.facts, closure)


def if_cost(problem: Problem) -> bool:
    is_priced = counts_cost(problem.question) and to_plan(problem)
    return is_priced and not priced_regions.ARGUMENT.doubt(problem.facts, Spec(problem.question))


# Shares


def by_bounds(problem: Problem) -> float:
    """Against the other rows, whose shares grow with the spread. With prices there are no others."""
    if counts_cost(problem.question):
        return 1
    planner, (studying, strong, weak) = problem.planner, tuning.PLANS_SHARE
    share = studying if not (planner and planner.is_studied) else strong if planner.has_strong_bounds else weak
    return share * (1 + by_spread(problem))


def unless_earliest(problem: Problem) -> float:
    """That row does the same with far fewer states, unless upper bounds matter."""
    return by_bounds(problem) * (tuning.SPARE_SHARE if "earliest times" in problem.running else 1) / 2


def until_a_run(problem: Problem) -> float:
    """Once the other rows have had time to show one."""
    is_due = max(other.spent for other in problem.running.values()) >= tuning.WORTH_SHOWING[0]
    if problem.known.run or not is_due:
        return 0
    return fading("first run")(problem) * (1 + by_bounds(problem) if problem.planner else 1)
