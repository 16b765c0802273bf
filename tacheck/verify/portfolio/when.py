"""When a row of the table applies to a question."""

from tacheck.verify.portfolio.problem import Problem
from tacheck.verify.query.question import is_monotone, measure_of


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


def unsliced(problem: Problem) -> bool:
    return reduced(problem) and problem.decide_part is not None
