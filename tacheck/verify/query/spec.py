"""A question, and one way of searching for its answer."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from tacheck.model import code as c
from tacheck.verify.query.options import Order
from tacheck.verify.query.question import Question


class Clocks(Enum):
    INTEGER = auto()  # whole delays: every run found is real
    CLOSURE = auto()  # whole delays, with < and > read as <= and >=: no real run is missed
    REGIONS = auto()  # integer parts and the order of the fractions: exact
    GRID = auto()  # `1 << fineness` points to the time unit: every run found is real


class Spec(NamedTuple):
    """Each reduction is a permission, which an engine need not use. proof/reductions.py says what they rest on."""

    question: Question
    clocks: Clocks = Clocks.INTEGER
    fineness: int = 0
    dominance: bool = False  # drop a state if a stored one can do all that it can
    scaled: bool = False  # count time in units of the constants' gcd
    skipping: bool = False  # fire only at the earliest delay where waiting afterwards comes to the same
    forgets: bool = False  # leave out the variables that carry nothing from one step to the next
    commutes: bool = False  # where no clock is followed, take independent edges in one order only
    symmetry: bool = False  # store one of the states that differ only in who is who
    persistence: bool = False  # let processes that the others cannot disturb go first
    seeks_exits: bool = False  # try to show of each state that it is not stuck, whatever its clocks are
    ends_only: bool = False  # fire at the two ends of each window and not between, which only loses runs
    ignored: frozenset[c.Constraint] = frozenset()  # taken to be true, which only adds runs
    cap: int = 0  # up to where a measured clock is followed exactly
    order: Order = "bfs"
    seed: int = 0
    guided: bool = False  # expand first the states that seem nearest to the target
    company: tuple[Question, ...] = ()  # all that are to share the search, this one included

    @property
    def questions(self) -> tuple[Question, ...]:
        return self.company or (self.question,)

    @property
    def predicates(self) -> tuple[c.Expr, ...]:
        """All that the search must be able to evaluate."""
        return tuple(e for each in self.questions for e in (each.target, each.stay, each.item) if e)

    @property
    def is_relaxed(self) -> bool:
        return self.clocks is Clocks.CLOSURE or bool(self.ignored)
