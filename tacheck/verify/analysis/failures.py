"""Whether a query's own evaluation can fail, and whether the clocks decide if it gets that far."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product

from tacheck.model import code as c
from tacheck.model.types import INT32_MAX, INT32_MIN, Array, Int, Other
from tacheck.verify.query.question import Objective, Question, Reach, expressions_of, maximises, measure_of, timed_parts

_ANY = INT32_MIN, INT32_MAX
_SAFE = ("<", "<=", ">=", ">", "==", "!=", "&", "|", "^", "<?", ">?")


class _MayFail(Exception):
    pass


def may_fail(e: c.Expr, known: Mapping[c.Variable, int]) -> bool:
    """Judged by the declared ranges. A call always may."""
    try:
        _range(e, {variable: range(value, value + 1) for variable, value in known.items()})
    except _MayFail:
        return True
    return False


def _require(condition: bool) -> None:
    if not condition:
        raise _MayFail


def _range(e: c.Expr, bound: dict[c.Variable, range]) -> tuple[int, int]:
    declared = (e.type.low, e.type.high) if isinstance(e.type, Int) else _ANY
    match e:
        case c.Literal(value=value):
            return value, value
        case c.Read(variable=variable) if variable in bound:
            return bound[variable].start, bound[variable].stop - 1
        case c.Read(owner=owner) | c.At(owner=owner):
            for argument, type_ in owner.arguments if owner else ():
                _require(all(end in type_.values for end in _range(argument, bound)))
        case c.Element(base=base, index=index):
            assert isinstance(base.type, Array)
            _range(base, bound)
            _require(all(end in base.type.indices.values for end in _range(index, bound)))
        case c.Quantified(variable=variable, values=values, body=body):
            _range(body, bound | {variable: values})
        case c.Unary(op="-", operand=operand):
            return _arithmetic("-", (0, 0), _range(operand, bound), wraps=e.wraps)
        case c.Binary(op=op, left=left, right=right) if op not in _SAFE:
            return _arithmetic(op, _range(left, bound), _range(right, bound), wraps=e.wraps)
        case c.Field() | c.Unary() | c.Binary() | c.Logical() | c.Choice() | c.Constraint() | c.Deadlock():
            for child in c.children(e):
                assert isinstance(child, c.Node)
                _range(child, bound)
        case _:
            raise _MayFail
    return declared if isinstance(e, c.Read | c.Element | c.Field) else _ANY


def _arithmetic(op: str, left: tuple[int, int], right: tuple[int, int], *, wraps: bool) -> tuple[int, int]:
    if op not in ("+", "-", "*"):
        _require(right[0] > 0)  # a divisor, a shift or an exponent
        return (0, right[1] - 1) if op == "%" and left[0] >= 0 else _ANY
    ends = [a + b if op == "+" else a - b if op == "-" else a * b for a, b in product(left, right)]
    fits = min(ends) >= INT32_MIN and max(ends) <= INT32_MAX
    _require(fits or wraps)
    return (min(ends), max(ends)) if fits else _ANY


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


def _shield(e: c.Expr | None, bound: dict[c.Variable, range], *, is_outermost: bool) -> c.Expr | None:
    if not isinstance(e, c.Logical | c.Quantified) or e.type is not Other.TIMED:
        return None
    operands = e.operands if isinstance(e, c.Logical) else (e.body,)
    bound = bound if isinstance(e, c.Logical) else bound | {e.variable: e.values}
    is_choice = e.op in ("||", "exists")
    if is_choice and not is_outermost:
        first = next((index for index, operand in enumerate(operands) if operand.type is Other.TIMED), len(operands))
        try:
            for operand in operands[first + isinstance(e, c.Logical) :]:  # a quantifier's body follows itself
                _range(operand, bound)
        except _MayFail:
            return timed_parts(operands[first])[0]
    inner = (_shield(operand, bound, is_outermost=is_outermost and is_choice) for operand in operands)
    return next(filter(None, inner), None)
