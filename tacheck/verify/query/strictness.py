"""Which strict clock constraints a predicate has, once its negations are pushed in."""

from __future__ import annotations

from enum import Flag, auto

from tacheck.model import code as c
from tacheck.model.types import Other


class _Strict(Flag):
    """The strict constraints in one disjunct of a predicate."""

    NONE = 0
    ABOVE = auto()
    BELOW = auto()
    DIFFERENCE = auto()
    MIXED = ABOVE | BELOW | DIFFERENCE


def _together(a: _Strict, b: _Strict) -> _Strict:
    if not a or not b or (a == b and a is not _Strict.DIFFERENCE):
        return a | b
    return _Strict.MIXED


def _disjuncts(e: c.Expr | None) -> set[_Strict]:
    if isinstance(e, c.Constraint) and e.strict:
        return {_Strict.DIFFERENCE if e.left and e.right else _Strict.BELOW if e.left else _Strict.ABOVE}
    if not isinstance(e, c.Logical | c.Quantified) or e.type is not Other.TIMED:
        return {_Strict.NONE}
    parts = [
        _disjuncts(part) for part in (e.operands if isinstance(e, c.Logical) else [e.body] * min(len(e.values), 2))
    ]
    if e.op in ("||", "exists"):
        return set().union(*parts)
    kinds = {_Strict.NONE}
    for part in parts:
        kinds = {_together(a, b) for a in kinds for b in part}
    return kinds


def first_strict(e: c.Expr | None) -> c.Constraint | None:
    return next((node for node in c.walk(e) if isinstance(node, c.Constraint) and node.strict), None)


def most_strict(e: c.Expr | None) -> int:
    """How many strict constraints one disjunct can have."""
    if not isinstance(e, c.Logical | c.Quantified) or e.type is not Other.TIMED:
        return int(isinstance(e, c.Constraint) and e.strict)
    counts = list(map(most_strict, e.operands if isinstance(e, c.Logical) else [e.body] * min(len(e.values), 2)))
    return max(counts, default=0) if e.op in ("||", "exists") else sum(counts)


def is_one_way(e: c.Expr | None) -> bool:
    """Whether in each disjunct the strict constraints are all `>`, or all `<`, or one single difference."""
    return _Strict.MIXED not in _disjuncts(e)
