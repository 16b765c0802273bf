"""A target as alternatives, each of which can be sought by itself."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce
from itertools import combinations
from math import comb

from tacheck.model import code as c
from tacheck.model.types import BOOL, WIDE, Other

MOST_INSTANCES = 1_000  # of nested quantifiers, that are worth looking at one by one
_AT_LEAST = {(">=", True): 0, (">", True): 1, ("<", False): 0, ("<=", False): 1}  # what to add to the bound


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
    elif enough := _enough(e, positive=positive):
        yield from enough
    else:
        yield e if positive else c.Unary(e.span, BOOL, "!", e)


def _enough(e: c.Expr, *, positive: bool) -> list[c.Expr]:
    """If it says that at least k of some conditions hold: for each choice of k, that those do."""
    if not (isinstance(e, c.Binary) and isinstance(e.right, c.Literal) and (e.op, positive) in _AT_LEAST):
        return []
    least, terms = e.right.value + _AT_LEAST[e.op, positive], _terms(e.left)
    if not 0 < least < len(terms) or comb(len(terms), least) > MOST_INSTANCES:
        return []
    bound = c.Literal(e.span, WIDE, least)  # a sum evaluates every term, and so fails where the whole does
    sums = (reduce(partial(c.Binary, e.span, WIDE, "+"), chosen) for chosen in combinations(terms, least))
    return [c.Binary(e.span, BOOL, ">=", total, bound) for total in sums]


def _terms(e: c.Expr) -> list[c.Expr]:
    """Empty unless it is a sum of terms that are each 0 or 1."""
    if isinstance(e, c.Binary) and e.op == "+":
        left, right = _terms(e.left), _terms(e.right)
        return left + right if left and right else []
    if isinstance(e, c.Quantified) and e.op == "sum" and instances(e) <= MOST_INSTANCES:
        return [e.but(values=range(n, n + 1), body=term) for term in _terms(e.body) for n in e.values]
    return [e] * (isinstance(e, c.At | c.Read | c.Element | c.Field | c.Logical | c.Binary) and e.type == BOOL)


def implies_deadlock(e: c.Expr) -> bool:
    if isinstance(e, c.Logical):
        return (any if e.op == "&&" else all)(map(implies_deadlock, e.operands))
    return isinstance(e, c.Deadlock) and not e.negated
