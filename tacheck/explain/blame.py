"""Says why a condition is false: which part, for which index, with which values."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from tacheck.errors import RunError
from tacheck.network import code as c
from tacheck.network.code import Space
from tacheck.network.types import Int, Other
from tacheck.reference.evaluate import Evaluator, NotConstant
from tacheck.reference.semantics import Moment, location

_MOST_VALUES = 8
_LONGEST_TEXT = 200


class Blame(NamedTuple):
    part: str
    indices: dict[str, int]
    values: list[str]
    truth: bool = False

    def __str__(self) -> str:
        values = f" ({', '.join(self.values)})" if self.values else ""
        return f"{self.part} is {'true' if self.truth else 'false'}{values}"

    @property
    def for_indices(self) -> str:
        return f"for {', '.join(f'{name} = {value}' for name, value in self.indices.items())}" if self.indices else ""


def blame(e: c.Expr, moment: Moment, evaluator: Evaluator, indices: dict[str, int] | None = None) -> Blame:
    """`e` is false in the moment's state."""
    indices, truth = dict(indices or {}), False
    while True:
        # Below a negated clock condition the nodes no longer mean what their text says.
        if e.type is Other.TIMED and re.match(r"!|not\b", e.span.text) and not _starts_with_operand(e):
            break
        if isinstance(e, c.Unary) and e.op == "!" and isinstance(e.operand, c.Quantified | c.Logical):
            e, truth = e.operand, not truth
        elif isinstance(e, c.Logical | c.Quantified) and e.op in (("||", "exists") if truth else ("&&", "forall")):
            if truth and " imply " in e.span.text:
                break
            part = next(part for part in evaluator.parts(e) if moment.holds(part, 0, evaluator) == truth)
            if isinstance(e, c.Quantified):
                indices[e.variable.name] = evaluator.value(c.Read(e.span, e.variable.type, e.variable))
            e = part
        elif (
            not truth
            and _is_implication(e)
            and isinstance(e, c.Logical)
            and isinstance(e.operands[1], c.Quantified | c.Logical)
        ):
            e = e.operands[1]
        else:
            break
    return Blame(with_indices(e.span.text, indices), indices, values_in(e, moment, evaluator, indices), truth)


def _starts_with_operand(e: c.Expr) -> bool:
    """Tells `!a && x < 1` from `!(a && x < 1)`."""
    return isinstance(e, c.Logical) and e.operands[0].span.start == e.span.start and e.operands[0].span.end < e.span.end


def _is_implication(e: c.Expr) -> bool:
    if not isinstance(e, c.Logical) or len(e.operands) != 2:
        return False
    return "imply" in e.span.source.text[e.operands[0].span.end : e.operands[1].span.start]


def with_indices(text: str, indices: dict[str, int]) -> str:
    text = re.sub(r"(?<![.\w])\w+", lambda word: str(indices.get(word[0], word[0])), text)
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def _observables(e: c.Expr) -> Iterator[c.Expr]:
    match e:
        case c.Read() | c.Element() | c.Field() | c.Call() | c.At() | c.Quantified(op="sum"):
            yield e
        case c.Literal() if re.fullmatch(r"[A-Za-z_][\w.\[\]()]*", e.span.text) and e.span.text not in (
            "true",
            "false",
        ):
            yield c.Literal(e.span, e.type, e.value)
        case c.Constraint():
            yield from (clock for clock in (e.left, e.right) if clock)
            if not isinstance(e.bound, c.Literal):
                yield from _observables(e.bound)
        case c.Unary():
            yield from _observables(e.operand)
        case c.Binary():
            yield from (*_observables(e.left), *_observables(e.right))
        case c.Logical():
            yield from (part for operand in e.operands for part in _observables(operand))
        case c.Choice():
            yield from (part for operand in (e.test, e.then, e.otherwise) for part in _observables(operand))


def values_in(e: c.Expr, moment: Moment, evaluator: Evaluator, indices: dict[str, int]) -> list[str]:
    shown: dict[str, None] = {}
    for part in _observables(e):
        name = with_indices(part.span.text, indices)
        try:
            if isinstance(part, c.At):
                process = moment.network.by_slot[evaluator.process(part.owner).slot]
                shown[f"{process.name} is in {location(process, moment.state.cells).name}"] = None
            elif part.type is Other.CLOCK:
                shown[f"{name} = {moment.state.clocks[evaluator.value(part)]}"] = None
            elif isinstance(part.type, Int) and not (isinstance(part, c.Read) and part.variable.space is Space.LOCAL):
                value = evaluator.value(part)
                shown[f"{name} = {str(bool(value)).lower() if part.type.boolean else value}"] = None
        except (RunError, NotConstant):  # a part that short-circuiting never reached
            continue
    return list(shown)[:_MOST_VALUES]
