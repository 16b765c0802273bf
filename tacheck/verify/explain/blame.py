"""Says why a condition is false: which part, for which index, with which values."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tacheck.base.errors import RunError, Source, Span
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.interpreter.evaluate import Evaluator, NotConstant
from tacheck.model.interpreter.semantics import Moment, location
from tacheck.model.types import Int, Other

_MOST_VALUES = 8
_LONGEST_TEXT = 200


class Blame(NamedTuple):
    part: str
    indices: dict[str, int]
    values: list[str]
    truth: bool = False

    def __str__(self) -> str:
        truth = "true" if self.truth else "false"
        values = ", ".join(value for value in self.values if value != f"{self.part} = {truth}")
        return f"{self.part} is {truth}{f' ({values})' if values else ''}"

    @property
    def for_indices(self) -> str:
        return f"for {', '.join(f'{name} = {value}' for name, value in self.indices.items())}" if self.indices else ""


def blame(
    e: c.Expr, moment: Moment, evaluator: Evaluator, indices: dict[str, int] | None = None, *, may_wait: bool = False
) -> Blame:
    """`e` is false in the moment's state. If one `may_wait`, it is a guard that is false whatever the clocks are."""
    indices, truth = dict(indices or {}), False

    def holds(part: c.Expr) -> bool:
        return evaluator.require(part, []) if may_wait else moment.holds(part, 0, evaluator)

    while True:
        if isinstance(e, c.Unary) and e.op == "!" and isinstance(e.operand, c.Quantified | c.Logical):
            e, truth = e.operand, not truth
        elif not isinstance(e, c.Logical | c.Quantified) or e.form == "not":  # its parts no longer read as written
            break
        elif isinstance(e, c.Logical) and e.form == "imply":
            if truth or not isinstance(e.operands[1], c.Quantified | c.Logical):
                break
            e = e.operands[1]
        elif e.op in (("||", "exists") if truth else ("&&", "forall")):
            part = next(part for part in evaluator.parts(e) if holds(part) == truth)
            if isinstance(e, c.Quantified):
                indices[e.variable.name] = evaluator.value(c.Read(e.span, e.variable.type, e.variable))
            e = part
        else:
            break
    return Blame(with_indices(e, indices), indices, values_in(e, moment, evaluator, indices), truth)


def with_indices(e: c.Expr, indices: dict[str, int]) -> str:
    """As it is written, but with the values of the select names and quantifiers that it lies in."""
    source, start, end = e.span
    nodes, pieces = list(c.walk(e)) if indices else [], []
    inner = {node.variable for node in nodes if isinstance(node, c.Quantified)}
    reads = {
        node.span[1:]: str(indices[node.variable.name])
        for node in nodes
        if isinstance(node, c.Read) and node.variable.space is Space.LOCAL and node.variable.name in indices
        if node.variable not in inner and node.span.source is source and start <= node.span.start < end
    }
    for (first, last), value in sorted(reads.items()):
        pieces += [source.text[start:first], value]
        start = last
    whole = "".join([*pieces, source.text[start:end]])
    text = Span(Source(source.file, whole), 0, len(whole)).text
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


def _observables(e: c.Expr) -> Iterator[c.Expr]:
    match e:
        case c.Read() | c.Element() | c.Field() | c.Call() | c.At() | c.Quantified(op="sum"):
            yield e
        case c.Literal() if e.span.text not in (str(e.value), "true", "false"):  # a constant, folded
            yield e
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
        name = with_indices(part, indices)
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
