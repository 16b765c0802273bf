"""How large the share of a row of the table is. The search with whole delays has 1."""

from __future__ import annotations

from collections.abc import Callable

from tacheck.verify import tuning
from tacheck.verify.portfolio.problem import Problem
from tacheck.verify.portfolio.slices import part_left_out
from tacheck.verify.query.question import FALSE, Reach

Share = Callable[[Problem], float]


def one(problem: Problem) -> float:
    return 1


def if_spread(share: float) -> Share:
    """Only if the clocks are what makes the search large."""
    return lambda problem: share * (problem.searcher.spread > tuning.TIMED_SPREAD)


def of_relaxed(problem: Problem) -> float:
    """A small spread leaves less to gain, but a long search is worth making several times shorter."""
    whole, spread = problem.running.get("whole delays"), problem.searcher.spread
    is_long = whole is not None and whole.spent > tuning.HEAD_START
    return 2 if spread > tuning.TIMED_SPREAD else 1 / 2 if is_long and spread > tuning.LEAST_SPREAD else 0


def once_whole(share: Share) -> Share:
    """Not before the answer for whole delays is known."""
    return lambda problem: share(problem) if problem.known.whole else 0


def after(names: str, share: Share) -> Share:
    """Once each of those rows has ended, or has had its head start."""

    def later(problem: Problem) -> float:
        others = (problem.running[name] for name in names.split(", ") if name in problem.running)
        return 0 if any(other.spent < tuning.HEAD_START for other in others) else share(problem)

    return later


def fading(name: str) -> Share:
    effort, early, later = tuning.GUIDED_SHARE
    return lambda problem: early if problem.running[name].spent < effort else later


def _ties_clocks(problem: Problem) -> bool:
    return not problem.running.keys().isdisjoint(("offsets", "slipping"))


def of_walks(problem: Problem) -> float:
    """It grows with the width of a state. But walks are all that an audit's search for unused edges needs, if every
    edge is used; and where no search that is left can prove anything, a run is all there is to hope for.
    """
    if problem.facts.stopwatch and problem.searcher.spread > tuning.TIMED_SPREAD and not _ties_clocks(problem):
        return 1 / 4 if problem.whole_delays_can_prove or not problem.options.is_dense else tuning.STOPWATCH_SHARE
    seeks_edges = isinstance(problem.question, Reach) and problem.question.target is FALSE
    early, factor = tuning.EARLY_WALKS
    width = max(problem.facts.width, tuning.USUAL_WIDTH)
    width *= factor if problem.running["random walks"].spent < early else 1
    return (1 if seeks_edges else min(width / tuning.HOPELESS_WIDTH, 1)) / 4


def _of_sets(problem: Problem) -> float:
    searcher, (least, equal) = problem.searcher, tuning.SETS_SPREAD
    if "states" not in searcher.engines:
        return 1
    cost = max(1, searcher.effort_per_set / tuning.USUAL_SET_EFFORT) ** 2
    return min(searcher.spread / equal / cost, tuning.SETS_SHARE) * (searcher.spread >= least)


def by_spread(problem: Problem) -> float:
    """Of `sets`. With stopwatches, the rows that use offsets do the same work with fewer clocks."""
    return _of_sets(problem) * (tuning.SPARE_SHARE if problem.facts.stopwatch and _ties_clocks(problem) else 1)


def spare(problem: Problem) -> float:
    """For a row of `sets` that `states` has too."""
    return by_spread(problem) * tuning.SPARE_SHARE if "states" in problem.searcher.engines else 2


def by_periods(problem: Problem) -> float:
    """With stopwatches only these rows can prove much. Otherwise they pay if nearly all the clocks are periodic."""
    facts, is_timed = problem.facts, problem.searcher.spread > tuning.TIMED_SPREAD
    if facts.stopwatch:
        return max(_of_sets(problem), tuning.STOPWATCH_SHARE) if is_timed or problem.known.whole else 0
    compared = {clock for atom in facts.usage.atoms for clock in (*atom.left, *atom.right)}
    return _of_sets(problem) * (len(facts.periodic_clocks) / max(len(compared), 1)) ** 3


def of_boxes(problem: Problem) -> float:
    """They do the work of the search with offsets far more cheaply, and end soon if they are too coarse."""
    is_timed = problem.searcher.spread > tuning.TIMED_SPREAD or problem.known.whole
    return tuning.BOXES_SHARE * by_periods(problem) + 1 / 2 if is_timed else 0


def of_corners(problem: Problem) -> float:
    """Most once boxes have given a bound for a run to meet."""
    boxes = problem.running.get("boxes")
    if boxes and boxes.spent < tuning.BOXES_HEAD_START:
        return 0
    return of_boxes(problem) / (1 if problem.known.bound or boxes else tuning.BOXES_SHARE)


def by_saving(problem: Problem) -> float:
    """This one is relative to all the others together."""
    return tuning.SLICES_SHARE * part_left_out(problem) ** 2
