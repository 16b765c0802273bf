"""The portfolio: every search that can answer a question. They take turns in this order, until one has an answer."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from tacheck.verify.portfolio import shares as s
from tacheck.verify.portfolio import specs
from tacheck.verify.portfolio.problem import Problem, Search
from tacheck.verify.portfolio.refine import refine
from tacheck.verify.portfolio.slices import by_slices


class Stage(Enum):
    WHOLE = auto()  # until the answer for whole delays is known
    DENSE = auto()  # after that, unless it is proven; and with a small share before, if it will not be
    BOTH = auto()


class Shows(Enum):
    ANSWER = auto()  # given the time. The others only run beside one of these
    EITHER = auto()  # a run, or that there is none; but perhaps neither
    RUN = auto()


class Row(NamedTuple):
    name: str
    engine: str | None  # None: it goes through the whole table again, on parts of the network
    stage: Stage
    shows: Shows
    applies: Callable[[Problem], bool]
    search: Search
    share: s.Share


WHOLE, DENSE, BOTH = Stage
ANSWER, EITHER, RUN = Shows

# fmt: off
TABLE = (
    Row("whole delays",   "states", WHOLE, ANSWER, s.always,   specs.whole,          s.one),
    Row("closure",        "states", DENSE, ANSWER, s.always,   specs.closure,        s.one),
    Row("regions",        "states", DENSE, ANSWER, s.always,   specs.regions,        s.after("closure", s.one)),
    Row("window ends",    "states", WHOLE, RUN,    s.any_run,  specs.window_ends,    s.timed(1 / 2)),
    Row("region ends",    "states", DENSE, RUN,    s.any_run,  specs.region_ends,    s.timed(1 / 8)),
    Row("relaxation",     "states", WHOLE, EITHER, s.reduced,  refine,               s.timed(2)),
    Row("relaxed dense",  "states", DENSE, EITHER, s.reduced,  refine,               s.late(s.timed(2))),
    Row("guided",         "states", WHOLE, RUN,    s.aimed,    specs.guided,         s.fading("guided")),
    Row("guided regions", "states", DENSE, RUN,    s.aimed,    specs.guided_regions, s.fading("guided regions")),
    Row("random walks",   "states", WHOLE, RUN,    s.any_run,  specs.walks,          s.by_width),
    Row("offsets",        "sets",   BOTH,  ANSWER, s.periodic, specs.offsets,        s.by_periods),
    Row("closed offsets", "sets",   DENSE, ANSWER, s.periodic, specs.closed_offsets, s.after("offsets", s.by_periods)),
    Row("slipping",       "sets",   BOTH,  ANSWER, s.slips,    specs.slipping,       s.after("offsets", s.by_periods)),
    Row("sets",           "sets",   WHOLE, ANSWER, s.always,   specs.whole,          s.by_spread),
    Row("closed sets",    "sets",   DENSE, ANSWER, s.always,   specs.closure,        s.by_spread),
    Row("grids",          "sets",   DENSE, ANSWER, s.always,   specs.grids,          s.finer),
    Row("relaxed sets",   "sets",   WHOLE, EITHER, s.reduced,  refine,               s.spare),
    Row("slices",         None,     BOTH,  EITHER, s.unsliced, by_slices,            s.by_saving),
)
# fmt: on
