"""What must hold at some time for a query to test anything."""

from __future__ import annotations

from typing import NamedTuple

from tacheck.language.typecheck.conditions import logical, negate
from tacheck.model import code as c
from tacheck.model.network import Kind, Query
from tacheck.model.types import BOOL, Other


class Premise(NamedTuple):
    """The query is satisfied if this never `holds`. `text` says so, in the user's terms."""

    holds: c.Expr
    text: str


def premise_of(query: Query) -> Premise | None:
    """Not of `deadlock imply p`: that there is no deadlock is no cause for concern."""
    if query.kind is Kind.LEADS_TO:
        assert isinstance(query.target, c.Logical)
        trigger = query.target.operands[0]
        return Premise(trigger, f"its trigger {trigger.span.text} never holds")
    found = None if query.items else _premise(query.written)
    if not found or any(isinstance(node, c.Deadlock) for node in c.walk(found.holds)):
        return None
    return Premise(found.holds, f"its premise {found.text} never holds")


def _premise(e: c.Expr) -> Premise | None:
    if isinstance(e, c.Logical) and e.form == "imply" and e.op == "||":
        unless = e.operands[0]
        holds = unless.operand if isinstance(unless, c.Unary) and unless.op == "!" else negate(unless)
        if inner := _premise(e.operands[1]):
            return Premise(logical(e.span, "&&", [holds, inner.holds]), f"({unless.span.text}) && ({inner.text})")
        return Premise(holds, unless.span.text)
    if isinstance(e, c.Logical) and e.op == "||":  # `p imply q || r` groups as `(p imply q) || r`
        return _premise(e.operands[0])
    if isinstance(e, c.Quantified) and e.op == "forall" and (inner := _premise(e.body)):
        return Premise(e.but(op="exists", type=inner.holds.type, body=inner.holds), inner.text)
    if isinstance(e, c.Logical) and e.op == "&&":
        parts = list(filter(None, map(_premise, e.operands)))
        if len(parts) == len(e.operands):
            text = " || ".join(f"({part.text})" for part in parts)
            return Premise(logical(e.span, "||", [part.holds for part in parts]), text)
    return None


def without_clocks(e: c.Expr) -> c.Expr:
    """True wherever the condition holds for some values of the clocks."""
    if e.type is not Other.TIMED:
        return e
    if isinstance(e, c.Logical):
        return e.but(type=BOOL, operands=tuple(map(without_clocks, e.operands)))
    return e.but(type=BOOL, body=without_clocks(e.body)) if isinstance(e, c.Quantified) else c.Literal(e.span, BOOL, 1)
