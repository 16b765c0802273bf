"""When a row of the table applies to a question."""

from tacheck.verify.portfolio.problem import Problem
from tacheck.verify.proof.conclude import can_prove
from tacheck.verify.query.question import is_monotone, measure_of
from tacheck.verify.query.spec import Relaxation, Spec


def always(problem: Problem) -> bool:
    return True


def reduced(problem: Problem) -> bool:
    return problem.options.reduced


def any_run(problem: Problem) -> bool:
    """No best run is wanted, and the user has not chosen the order."""
    return reduced(problem) and problem.options.order == "bfs" and measure_of(problem.question) is None


def aimed(problem: Problem) -> bool:
    """There is a target to head for."""
    return any_run(problem) and is_monotone(problem.question) and problem.options.uses("guidance")


def periodic(problem: Problem) -> bool:
    return reduced(problem) and (paused(problem) or (len(problem.facts.periodic_clocks) > 1 and problem.can_tie))


def paused(problem: Problem) -> bool:
    return bool(problem.facts.stopwatch) and problem.can_tie


def slips(problem: Problem) -> bool:
    return paused(problem) and problem.options.is_dense and not problem.whole_delays_can_prove


def boxed(problem: Problem) -> bool:
    """Boxes keep little unless some clocks are tied. A run with whole delays may be stuck where no real one is."""
    facts, spec = problem.facts, Spec(problem.question, relaxation=Relaxation(boxes=True))
    suits = facts.stopwatch or facts.periodic_clocks or problem.options.engine == "boxes"
    is_wanted = reduced(problem) and (problem.options.is_dense or is_monotone(problem.question))
    return is_wanted and bool(suits) and can_prove(facts, spec)


def unsliced(problem: Problem) -> bool:
    return reduced(problem) and problem.decide_part is not None
