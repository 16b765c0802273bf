"""Recognises the prices of UPPAAL CORA: `cost += e` in an update, and `cost' == e` in an invariant.

A model that declares the name `cost` keeps its own meaning of it.
"""

from __future__ import annotations

from collections.abc import Iterator

from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck.scope import Scope
from tacheck.model.code import COST


def bare(e: n.Expr) -> n.Expr:
    while isinstance(e, n.Parenthesised):
        e = e.inner
    return e


def is_cost(e: n.Expr, scope: Scope) -> bool:
    return isinstance(e := bare(e), n.Name) and e.text == COST.name and not scope.declares(e.text)


def amount_paid(update: n.Expr, scope: Scope) -> n.Expr | None:
    """What `cost += e`, `cost++` or `cost = cost + e` adds."""
    match update:
        case n.Assignment(op="+=") if is_cost(update.target, scope):
            return update.value
        case n.Assignment(op="=") if is_cost(update.target, scope):
            return _beside_cost(bare(update.value), scope)
        case n.Prefix(op="++") | n.Suffix(op="++") if is_cost(update.operand, scope):
            return n.Number(update.span, 1, False)
    return None


def _beside_cost(e: n.Expr, scope: Scope) -> n.Expr | None:
    if not isinstance(e, n.Binary) or e.op not in ("+", "-"):
        return None
    for one, other in ((e.left, e.right), (e.right, e.left)) if e.op == "+" else ():
        if is_cost(one, scope):
            return other
    return (rest := _beside_cost(e.left, scope)) and e.but(left=rest)


def rates_in(invariant: n.Expr, scope: Scope) -> Iterator[tuple[n.Expr, n.Expr]]:
    """Each conjunct that gives the cost a rate, with that rate."""
    match e := bare(invariant):
        case n.Logical(op="&&"):
            for operand in e.operands:
                yield from rates_in(operand, scope)
        case n.Binary(op="=="):
            for side, other in ((bare(e.left), e.right), (bare(e.right), e.left)):
                if isinstance(side, n.Suffix) and side.op == "'" and is_cost(side.operand, scope):
                    yield e, other


def without(invariant: n.Expr, conjunct: n.Expr) -> n.Expr | None:
    if (e := bare(invariant)) is conjunct:
        return None
    if not (isinstance(e, n.Logical) and e.op == "&&"):
        return invariant
    rest = tuple(kept for operand in e.operands if (kept := without(operand, conjunct)) is not None)
    return e.but(operands=rest) if len(rest) > 1 else rest[0]
