"""A target as alternatives, each of which can be sought by itself."""

from __future__ import annotations

from collections.abc import Iterator

from tacheck.model import code as c
from tacheck.model.types import BOOL, Other

MOST_INSTANCES = 1_000  # of nested quantifiers, that are worth looking at one by one


def instances(node: c.Expr | c.Statement) -> int:
    inner = max(map(instances, c.children(node)), default=1)
    return inner * len(node.values) if isinstance(node, c.Quantified) else inner


def disjuncts(e: c.Expr, *, positive: bool = True) -> Iterator[c.Expr]:
    """Looks through the negations that turning a query into a target leaves on its clock-free parts."""
    if isinstance(e, c.Unary) and e.op == "!":
        yield from disjuncts(e.operand, positive=not positive)
    elif isinstance(e, c.Logical) and e.op == ("||" if positive else "&&"):
        for operand in e.operands:
            yield from disjuncts(operand, positive=positive)
    elif (
        isinstance(e, c.Quantified) and e.op == ("exists" if positive else "forall") and instances(e) <= MOST_INSTANCES
    ):
        for part in disjuncts(e.body, positive=positive):
            type_ = Other.TIMED if part.type is Other.TIMED else BOOL
            yield from (c.Quantified(e.span, type_, "exists", e.variable, range(n, n + 1), part) for n in e.values)
    else:
        yield e if positive else c.Unary(e.span, BOOL, "!", e)


def implies_deadlock(e: c.Expr) -> bool:
    if isinstance(e, c.Logical):
        return (any if e.op == "&&" else all)(map(implies_deadlock, e.operands))
    return isinstance(e, c.Deadlock) and not e.negated
