"""What a search looks for. The kinds are a closed union: code that tells them apart matches on all of them, and
engines, reductions and arguments list those that they support.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple, assert_never

from tacheck.base.record import Record
from tacheck.model import code as c
from tacheck.model.types import BOOL, Other

FALSE, TRUE = c.Literal(c.NOWHERE, BOOL, 0), c.Literal(c.NOWHERE, BOOL, 1)


class Reach(Record):
    """A state in which `target` holds. On the way the search notes whether `premise`, which has no clock, ever does."""

    target: c.Expr
    premise: c.Expr | None = None
    notes_edges: bool = False  # ... and which edges are taken


class Objective(Enum):
    STEPS = auto()
    TIME = auto()  # since the start
    COST = auto()  # of a priced model; it is only ever minimised


class Optimise(Record):
    """The least or the greatest value of the objective, which may be an integer or a clock, where `target` holds."""

    target: c.Expr
    objective: Objective | c.Expr
    maximises: bool = False


class Values(Record):
    """All the values that an integer or a clock has where `target` holds."""

    target: c.Expr
    item: c.Expr


class Lasso(Record):
    """A maximal run along which `stay` holds: from the initial state, or from one in which `trigger` holds."""

    stay: c.Expr
    trigger: c.Expr | None = None
    divergent: bool = False  # time must grow without bound on it
    premise: c.Expr | None = None  # as for Reach


class TimeLock(Record):
    """A state from which time cannot grow without bound, nor `within` turn false, which has no clock.

    The search also notes which edges are taken.
    """

    within: c.Expr


Question = Reach | Optimise | Values | Lasso | TimeLock


class Expressions(NamedTuple):
    """What an engine evaluates: in each state, along a maximal run, and to measure or to note."""

    target: c.Expr | None
    stay: c.Expr | None = None
    item: c.Expr | None = None


def expressions_of(question: Question) -> Expressions:
    match question:
        case Reach(target, premise):
            return Expressions(target, item=premise)
        case Optimise(target, objective):
            return Expressions(target, item=None if isinstance(objective, Objective) else objective)
        case Values(target, item):
            return Expressions(target, item=item)
        case Lasso(stay, trigger, _, premise):
            return Expressions(trigger, stay, premise)
        case TimeLock(within):
            return Expressions(within)
        case _:
            assert_never(question)


def measure_of(question: Question) -> Objective | c.Expr | None:
    match question:
        case Optimise(_, measure) | Values(_, measure):
            return measure
        case Reach() | Lasso() | TimeLock():
            return None
        case _:
            assert_never(question)


def is_monotone(question: Question) -> bool:
    """Whatever answers it in one state also does in a state that can do more."""
    match question:
        case Reach() | Optimise() | Values():
            return not asks_deadlock(question)
        case Lasso() | TimeLock():
            return False
        case _:
            assert_never(question)


def seeks_dead_ends(question: Question) -> bool:
    """A state that is stuck would answer it."""
    return not question.divergent if isinstance(question, Lasso) else not is_monotone(question)


def asks_deadlock(question: Question) -> bool:
    return any(isinstance(node, c.Deadlock) for node in timed_parts(expressions_of(question).target))


def measures_time(question: Question) -> bool:
    measure = measure_of(question)
    return measure is Objective.TIME or (isinstance(measure, c.Node) and measure.type is Other.CLOCK)


def counts_steps(question: Question) -> bool:
    return measure_of(question) is Objective.STEPS


def counts_cost(question: Question) -> bool:
    return measure_of(question) is Objective.COST


def maximises(question: Question) -> bool:
    return isinstance(question, Optimise) and question.maximises


def notes_edges(question: Question) -> bool:
    return isinstance(question, TimeLock) or (isinstance(question, Reach) and question.notes_edges)


def timed_parts(e: c.Expr | None) -> list[c.Expr]:
    """The clock constraints and the tests for `deadlock` in a predicate."""
    if e is None or e.type is not Other.TIMED:
        return []
    if isinstance(e, c.Logical):
        return [part for operand in e.operands for part in timed_parts(operand)]
    return timed_parts(e.body) if isinstance(e, c.Quantified) else [e]
