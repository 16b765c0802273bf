"""The portfolio: every search that can answer a question. They take turns in this order, until one has an answer.

With the numbers of tuning.py, the shares are:

    if_spread   The number, if there are over 8 clock values to a discrete state (the spread); else 0
    of_relaxed  As if_spread(2); but 1/2 in a long search with a spread over 3
    fading      1/2 at first, and then 1/48
    of_walks    From 1/80 for a narrow state to 1/4 for a wide one, and more at first; 4 if nothing else can answer
    by_spread   0 up to a spread of 32, 1 at 128, at most 64; less if sets prove dear
    by_periods  The same, times the cube of the part of the clocks that are periodic; with stopwatches, at least 4
    of_boxes    Four times by_periods, plus 1/2
    of_corners  The same, once boxes have had a head start; a quarter if they ended with no bound
    spare       A sixteenth of by_spread
    by_symmetry 4 once the search is not small, if symmetry gains by naming nobody
    by_saving   Up to 16 times all others together, as the slice leaves out more

A DENSE row waits for the answer with whole delays, or has an eighth of its share if that cannot be a proof. If no
ANSWER row has a share, each that is left gets 1.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from tacheck.verify.portfolio import plans, specs, when
from tacheck.verify.portfolio.anyone import by_symmetry, for_anyone
from tacheck.verify.portfolio.problem import Problem, Search
from tacheck.verify.portfolio.refine import refine
from tacheck.verify.portfolio.shares import (
    Share,
    after,
    by_periods,
    by_saving,
    by_spread,
    fading,
    if_spread,
    of_boxes,
    of_corners,
    of_relaxed,
    of_walks,
    once_whole,
    one,
    spare,
)
from tacheck.verify.portfolio.slices import by_slices


class Stage(Enum):
    WHOLE = auto()  # until the answer for whole delays is known
    DENSE = auto()  # after that, unless it is proven; and with a small share before, if it will not be
    BOTH = auto()


class Shows(Enum):
    ANSWER = auto()  # it ends with an answer unless a limit stops it. The others only run beside such a row
    EITHER = auto()  # a run, or that there is none; but perhaps neither
    RUN = auto()


class Row(NamedTuple):
    name: str
    engine: str | None  # None: it goes through the whole table again, on parts of the network
    stage: Stage
    shows: Shows
    applies: Callable[[Problem], bool]
    search: Search
    share: Share


WHOLE, DENSE, BOTH = Stage
ANSWER, EITHER, RUN = Shows
COARSER = "closed sets, slipping"

# fmt: off
TABLE = (
    #   name              engine    stage  shows   applies        search                share
    Row("whole delays",   "states", WHOLE, ANSWER, when.always,   specs.whole,          one),
    Row("closure",        "states", DENSE, ANSWER, when.always,   specs.closure,        one),
    Row("regions",        "states", DENSE, ANSWER, when.always,   specs.regions,        after("closure", one)),
    Row("window ends",    "states", WHOLE, RUN,    when.any_run,  specs.window_ends,    if_spread(1 / 2)),
    Row("region ends",    "states", DENSE, RUN,    when.any_run,  specs.region_ends,    if_spread(1 / 8)),
    Row("relaxation",     "states", WHOLE, EITHER, when.reduced,  refine,               of_relaxed),
    Row("relaxed dense",  "states", DENSE, EITHER, when.reduced,  refine,               once_whole(if_spread(2))),
    Row("guided",         "states", WHOLE, RUN,    when.aimed,    specs.guided,         fading("guided")),
    Row("guided regions", "states", DENSE, RUN,    when.aimed,    specs.guided_regions, fading("guided regions")),
    Row("random walks",   "states", WHOLE, RUN,    when.any_run,  specs.walks,          of_walks),
    Row("boxes",          "boxes",  BOTH,  ANSWER, when.boxed,    specs.boxes,          of_boxes),
    Row("corners",        "boxes",  BOTH,  ANSWER, when.boxed,    specs.corners,        of_corners),
    Row("coarsening",     "states", BOTH,  EITHER, when.slips,    specs.coarsening,     after("boxes", of_boxes)),
    Row("offsets",        "sets",   BOTH,  ANSWER, when.periodic, specs.offsets,        by_periods),
    Row("closed offsets", "sets",   DENSE, ANSWER, when.periodic, specs.closed_offsets, after("offsets", by_periods)),
    Row("slipping",       "sets",   BOTH,  ANSWER, when.slips,    specs.slipping,       after("offsets", by_periods)),
    Row("sets",           "sets",   WHOLE, ANSWER, when.always,   specs.whole,          by_spread),
    Row("closed sets",    "sets",   DENSE, ANSWER, when.always,   specs.closure,        by_spread),
    Row("grids",          "sets",   DENSE, ANSWER, when.always,   specs.grids,          after(COARSER, by_spread)),
    Row("relaxed sets",   "sets",   WHOLE, EITHER, when.reduced,  refine,               spare),
    Row("beams",          "states", BOTH,  RUN,    plans.to_plan, plans.beams,          plans.by_bounds),
    Row("earliest times", "states", BOTH,  EITHER, plans.if_free, plans.at_earliest,    plans.by_bounds),
    Row("best first",     "states", WHOLE, ANSWER, plans.to_plan, plans.best_first,     plans.unless_earliest),
    Row("closed first",   "states", DENSE, ANSWER, plans.if_open, plans.closed_first,   plans.unless_earliest),
    Row("priced regions", "states", DENSE, ANSWER, plans.if_cost, plans.at_corners,     after("closed first", one)),
    Row("first run",      "states", BOTH,  RUN,    plans.to_best, plans.first_run,      plans.until_a_run),
    Row("anyone",         "states", BOTH,  EITHER, when.unsliced, for_anyone,           by_symmetry),
    Row("slices",         None,     BOTH,  EITHER, when.unsliced, by_slices,            by_saving),
)
# fmt: on
