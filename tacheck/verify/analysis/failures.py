"""Whether a query's own evaluation can fail, and whether the clocks decide if it gets that far."""

from __future__ import annotations

from collections.abc import Mapping

from tacheck.model import code as c
from tacheck.model.types import Other
from tacheck.verify.analysis.effects import Effects
from tacheck.verify.query.question import Objective, Question, Reach, expressions_of, maximises, measure_of, timed_parts


def may_fail(e: c.Expr, known: Mapping[c.Variable, int]) -> bool:
    return _may_fail(e, {variable: range(value, value + 1) for variable, value in known.items()})


def _may_fail(e: c.Expr, bound: Mapping[c.Variable, range]) -> bool:
    from tacheck.verify.analysis.ranges import Ranges, interval_of  # most queries never get here

    known = {variable: interval_of(values) for variable, values in bound.items()}
    return Ranges(Effects(), may_overflow=True).may_fail(e, known)


def shield_of(question: Question) -> c.Expr | None:
    """A clock constraint, or `deadlock`, that must be *false* for a part of the query that may fail to be evaluated.

    A state that can do more satisfies it, and so hides the failure of one that it covers. That does no harm where
    satisfying it ends the search: in the outermost alternatives of a target of which one run is wanted.
    """
    target, stay, _ = expressions_of(question)
    ends_search = isinstance(question, Reach) or (
        isinstance(measure_of(question), Objective) and not maximises(question)
    )
    return _shield(target, {}, is_outermost=ends_search) or _shield(stay, {}, is_outermost=False)


def turns_on_clocks(question: Question) -> bool:
    """Whether it may fail in a state but not in one that this covers, or the other way round."""
    target = expressions_of(question).target
    is_choice = isinstance(target, c.Logical | c.Quantified) and target.op in ("||", "exists")
    return bool(shield_of(question) or (target and is_choice and target.type is Other.TIMED and _may_fail(target, {})))


def _shield(e: c.Expr | None, bound: dict[c.Variable, range], *, is_outermost: bool) -> c.Expr | None:
    if not isinstance(e, c.Logical | c.Quantified) or e.type is not Other.TIMED:
        return None
    operands = e.operands if isinstance(e, c.Logical) else (e.body,)
    bound = bound if isinstance(e, c.Logical) else bound | {e.variable: e.values}
    is_choice = e.op in ("||", "exists")
    if is_choice and not is_outermost:
        first = next((index for index, operand in enumerate(operands) if operand.type is Other.TIMED), len(operands))
        later = operands[first + isinstance(e, c.Logical) :]  # a quantifier's body follows itself
        if any(_may_fail(operand, bound) for operand in later):
            return timed_parts(operands[first])[0]
    inner = (_shield(operand, bound, is_outermost=is_outermost and is_choice) for operand in operands)
    return next(filter(None, inner), None)
