"""The portfolio: every search that can answer a question. They take turns in this order, until one has an answer."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from tacheck.verify import tuning
from tacheck.verify.portfolio import specs
from tacheck.verify.portfolio.problem import Problem, Search, each_of
from tacheck.verify.portfolio.refine import refine
from tacheck.verify.portfolio.slices import by_slices, part_left_out
from tacheck.verify.query.question import FALSE, Reach, is_monotone, measure_of


class Stage(Enum):
    WHOLE = auto()  # until the answer for whole delays is known
    DENSE = auto()  # after that, unless it is proven; and with a small share before, if it will not be
    BOTH = auto()


class Shows(Enum):
    ANSWER = auto()  # given the time. The others only run beside one of these
    EITHER = auto()  # a run, or that there is none; but perhaps neither
    RUN = auto()


Share = Callable[[Problem], float]


class Row(NamedTuple):
    name: str
    engine: str | None  # None for all that the options allow
    stage: Stage
    shows: Shows
    applies: Callable[[Problem], bool]
    search: Search
    share: Share


def always(problem: Problem) -> bool:
    return True


def helps(problem: Problem) -> bool:
    return problem.options.reduced


def any_run(problem: Problem) -> bool:
    """No best run is wanted, and the user has not chosen the order."""
    return helps(problem) and problem.options.order == "bfs" and measure_of(problem.question) is None


def has_heading(problem: Problem) -> bool:
    return any_run(problem) and is_monotone(problem.question) and problem.options.uses("guidance")


def can_slice(problem: Problem) -> bool:
    return helps(problem) and problem.decide_part is not None


def one(problem: Problem) -> float:
    return 1


def if_timed(share: float) -> Share:
    return lambda problem: share * (problem.searcher.spread > tuning.TIMED_SPREAD)


def by_spread(factor: float = 1, alone: float = 1) -> Share:
    """Of `sets`; it has the second if the user has switched `states` off."""

    def share(problem: Problem) -> float:
        (least, equal), spread = tuning.SETS_SPREAD, problem.searcher.spread
        cost = max(1, problem.searcher.effort_per_set / tuning.USUAL_SET_EFFORT) ** 2
        if "states" not in problem.searcher.engines:
            return alone
        return factor * min(spread / equal / cost, tuning.SETS_SHARE) * (spread >= least)

    return share


def by_width(problem: Problem) -> float:
    """Walks are all that an audit's search for unused edges needs, if every edge is used."""
    seeks_edges = isinstance(problem.question, Reach) and problem.question.target is FALSE
    return (1 if seeks_edges else min(max(problem.width, tuning.USUAL_WIDTH) / tuning.HOPELESS_WIDTH, 1)) / 4


def fading(name: str, share: float) -> Share:
    return lambda problem: share if problem.running[name].spent < tuning.GUIDED_EFFORT else share / 24


def after(name: str, share: Share) -> Share:
    """Once that row has ended, or has had its head start."""

    def later(problem: Problem) -> float:
        is_ahead = name in problem.running and problem.running[name].spent < tuning.CLOSURE_HEAD_START
        return 0 if is_ahead else share(problem)

    return later


def once_whole(share: Share) -> Share:
    return lambda problem: share(problem) if problem.known.whole else 0


def by_saving(problem: Problem) -> float:
    """This one is relative to all the others together."""
    return tuning.SLICES_SHARE * part_left_out(problem) ** 2


WHOLE, DENSE, BOTH = Stage
ANSWER, EITHER, RUN = Shows

# fmt: off
TABLE = (
    Row("whole delays",        "states", WHOLE, ANSWER, always,      each_of(specs.whole),    one),
    Row("closure",             "states", DENSE, ANSWER, always,      each_of(specs.closure),  one),
    Row("regions",             "states", DENSE, ANSWER, always,      each_of(specs.regions),  after("closure", one)),
    Row("window ends",         "states", WHOLE, RUN,    any_run,     each_of(specs.ends),     if_timed(1 / 2)),
    Row("region ends",         "states", DENSE, RUN,    any_run,     each_of(specs.region_ends), if_timed(1 / 8)),
    Row("relaxation",          "states", WHOLE, EITHER, helps,       refine,                  if_timed(2)),
    Row("relaxed regions",     "states", DENSE, EITHER, helps,       refine,                  once_whole(if_timed(2))),
    Row("guided",              "states", WHOLE, RUN,    has_heading, each_of(specs.guided),   fading("guided", 1 / 2)),
    Row("guided regions",      "states", DENSE, RUN,    has_heading, each_of(specs.guided_regions),
                                                                                       fading("guided regions", 1 / 2)),
    Row("random walks",        "states", WHOLE, RUN,    any_run,     each_of(specs.walks),    by_width),
    Row("sets",                "sets",   WHOLE, ANSWER, always,      each_of(specs.whole),    by_spread()),
    Row("closure on sets",     "sets",   DENSE, ANSWER, always,      each_of(specs.closure),  by_spread()),
    Row("grids",               "sets",   DENSE, ANSWER, always,      each_of(specs.grids),
                                                                                 after("closure on sets", by_spread())),
    Row("relaxation on sets",  "sets",   WHOLE, EITHER, helps,       refine,                  by_spread(1 / 16, 2)),
    Row("slices",              None,     BOTH,  EITHER, can_slice,   by_slices,               by_saving),
)
# fmt: on
