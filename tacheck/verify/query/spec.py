"""A question, and one way of searching for its answer."""

from __future__ import annotations

from enum import Enum, Flag, auto
from typing import Literal, NamedTuple

from tacheck.model import code as c
from tacheck.verify.query.question import Question, Reach, expressions_of, is_monotone, timed_parts
from tacheck.verify.query.strictness import is_one_way


class Clocks(Enum):
    INTEGER = auto()  # whole delays
    REGIONS = auto()  # integer parts and the order of the fractions
    GRID = auto()  # `1 << fineness` points to the time unit


class Reduction(Flag):
    """Each is a permission, which an engine need not use. proof/reductions.py says what they rest on."""

    NONE = 0
    DOMINANCE = auto()  # drop a state if a stored one can do all that it can
    SCALING = auto()  # count time in units of the constants' gcd
    SKIPPING = auto()  # fire only at the earliest delay where waiting afterwards comes to the same
    SCRATCH = auto()  # leave out the variables that carry nothing from one step to the next
    COMMUTING = auto()  # where no clock is followed, take independent edges in one order only
    SYMMETRY = auto()  # store one of the states that differ only in who is who
    PARTIAL_ORDER = auto()  # let processes that the others cannot disturb go first
    OFFSETS = auto()  # keep the clocks whose differences are known as one clock and some offsets
    WINDOW_ENDS = auto()  # fire at the two ends of each window of delays and not between, which loses runs


class Relaxation(NamedTuple):
    """A change to the model that only adds runs. Every engine reads clock constraints through a table that applies the
    first two (engines/frames.py), so the model's code need not be compiled again.
    """

    closed: bool = False  # < and > are read as <= and >=
    ignored: frozenset[c.Constraint] = frozenset()  # these are taken to be true
    slips: bool = False  # a stopwatch may gain or lose a point of the grid when it resumes; this needs OFFSETS
    step: int = 0  # if `closed`: bounds are rounded outwards to its multiples, and a stopwatch loses one in a pause
    boxes: bool = False  # each clock may have any value in a range, whatever the others are
    spares_targets: bool = False  # if `closed`: see `Spec.still_strict`


class Spec(NamedTuple):
    question: Question
    clocks: Clocks = Clocks.INTEGER
    fineness: int = 0
    relaxation: Relaxation = Relaxation()
    reductions: Reduction = Reduction.NONE
    seeks_exits: bool = False  # try to show of each state that it is not stuck, whatever its clocks are
    cap: int = 0  # up to where a measured clock is followed exactly
    order: Literal["bfs", "dfs", "guided", "random"] = "bfs"  # "guided": first what seems nearest to the target
    seed: int = 0
    batch: tuple[Question, ...] = ()  # all that are to share the search, this one included

    @property
    def questions(self) -> tuple[Question, ...]:
        return self.batch or (self.question,)

    @property
    def predicates(self) -> tuple[c.Expr, ...]:
        """All that the search must be able to evaluate."""
        return tuple(e for question in self.questions for e in expressions_of(question) if e)

    @property
    def is_relaxed(self) -> bool:
        return any(self.relaxation)

    @property
    def still_strict(self) -> frozenset[c.Expr]:
        """The constraints that the closure leaves as they are: those of the targets that digitization can bear."""
        spared, others = set[c.Expr](), set[c.Expr]()
        for question in self.questions if self.relaxation.spares_targets else ():
            is_spared = isinstance(question, Reach) and is_monotone(question) and is_one_way(question.target)
            (spared if is_spared else others).update(*map(timed_parts, expressions_of(question)))
        return frozenset(spared - others)

    def allows(self, reduction: Reduction) -> bool:
        return reduction in self.reductions

    def without(self, reductions: Reduction) -> Spec:
        return self._replace(reductions=self.reductions & ~reductions)
