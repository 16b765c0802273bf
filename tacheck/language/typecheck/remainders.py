"""Warns of `1/2` where a half is meant."""

from __future__ import annotations

from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck.calls import CallChecker
from tacheck.model import code as c
from tacheck.model.types import Int, is_real


def warn_of_lost_fractions(checker: CallChecker, e: n.Expr) -> None:
    """Warns where the value of a double has a division of integers in it, such as 1/2, which is 0."""
    for operand in _operands(e):
        warn_of_lost_fractions(checker, operand)
    if isinstance(e, n.Binary) and e.op == "/" and _is_whole_constant(checker, e):
        match [checker.check(part) for part in (e.left, e.right, e)]:
            case [c.Literal(value=a), c.Literal(value=b), c.Literal(value=quotient)] if a % b:
                hint = f"to keep the fraction, write 1.0 * {e.span.text}"
                checker.context.warn(f"{e.span.text} is {quotient}, as it divides integers", e.span, hint)


def _operands(e: n.Expr) -> tuple[n.Expr, ...]:
    if isinstance(e, n.Binary) and e.op in ("+", "-", "*", "/"):
        return e.left, e.right
    if isinstance(e, n.Prefix) and e.op in ("+", "-"):
        return (e.operand,)
    return (e.inner,) if isinstance(e, n.Parenthesised) else ()


def _is_whole_constant(checker: CallChecker, e: n.Expr) -> bool:
    """Checking one of these again neither fails nor changes anything."""
    if isinstance(e, n.Name):
        match checker.scope.find(e.text):
            case c.Variable(space=c.Space.CONSTANT, type=Int() as type_):
                return not type_.scalar and not is_real(type_)
    operands = _operands(e)
    return all(_is_whole_constant(checker, part) for part in operands) if operands else isinstance(e, n.Number)
