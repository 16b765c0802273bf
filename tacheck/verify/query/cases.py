"""A search measures one clock. Where variables choose it, as in `sup: age[turn]`, there is a case for each choice."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from tacheck.language.typecheck.conditions import logical, negate
from tacheck.model import code as c
from tacheck.model.types import BOOL, WIDE, Array, Other

Case = tuple[list[c.Expr], c.Expr]  # conditions, and what the place comes to under them


def cases(target: c.Expr, item: c.Expr) -> list[tuple[c.Expr, c.Expr]]:
    """Pairs of a target and an item. The last is for an index out of range: it is never true, but reports the index."""
    found = list(_cases(item)) if item.type is Other.CLOCK else []
    if not any(conditions for conditions, _ in found):
        return [(target, item)]
    choices = [(logical(item.span, "&&", conditions), place.but(span=item.span)) for conditions, place in found]
    none = negate(logical(item.span, "||", [condition for condition, _ in choices]))
    looks_at_it = c.Constraint(item.span, Other.TIMED, item, None, c.Literal(item.span, WIDE, 0), False)
    choices.append((logical(item.span, "&&", [none, looks_at_it]), choices[0][1]))
    return [(logical(target.span, "&&", [target, condition]), place) for condition, place in choices]


def _is(e: c.Expr, value: int) -> c.Expr:
    return c.Binary(e.span, BOOL, "==", e, c.Literal(e.span, WIDE, value))


def _is_in_range(index: c.Expr, array: c.Expr) -> bool:
    return isinstance(index, c.Literal) and isinstance(array.type, Array) and index.value in array.type.indices.values


def _cases(place: c.Expr) -> Iterator[Case]:
    match place:
        case c.Element(base=base, index=index) if not _is_in_range(index, base):
            assert isinstance(base.type, Array)
            for (conditions, own), value in product(_cases(base), base.type.indices.values):
                yield [*conditions, _is(index, value)], place.but(base=own, index=c.Literal(index.span, WIDE, value))
        case c.Element(base=base) | c.Field(base=base):
            yield from ((conditions, place.but(base=own)) for conditions, own in _cases(base))
        case c.Choice(test=test, then=then, otherwise=otherwise):
            for condition, branch in ((test, then), (negate(test), otherwise)):
                yield from (([condition, *conditions], own) for conditions, own in _cases(branch))
        case c.Read(owner=c.Owner(members, arguments)) if arguments:
            for member, values in zip(members, product(*(type_.values for _, type_ in arguments)), strict=True):
                conditions = [_is(argument, value) for (argument, _), value in zip(arguments, values, strict=True)]
                yield conditions, place.but(owner=c.Owner((member,)))
        case _:
            yield [], place
