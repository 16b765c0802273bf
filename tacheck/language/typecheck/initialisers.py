"""Checks the initial value of a variable."""

from __future__ import annotations

from itertools import islice

from tacheck.base.errors import InvalidError, Span, suggestion
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.tables import elements_of
from tacheck.language.typecheck.compatibility import NeedsDouble, as_number, has_double
from tacheck.language.typecheck.expressions import Checker
from tacheck.language.typecheck.places import has_clocks
from tacheck.language.typecheck.remainders import warn_of_lost_fractions
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.types import (
    INT32_MAX,
    Array,
    Int,
    Other,
    Struct,
    Type,
    clocks_as,
    clocks_in,
    innermost,
    leaves,
    size,
)

_START = Int(0, INT32_MAX)


def stored_as(variable: c.Variable) -> Type:
    """The type of its initial value."""
    return clocks_as(variable.type, _START)


def initial_value(checker: Checker, d: n.Declared, variable: c.Variable) -> c.Expr | None:
    """None for all zeros."""
    if d.initialiser is None:
        if not variable.writable:
            raise InvalidError(f"the constant '{variable.name}' needs a value", d.name.span)
        if value := _default(variable.type, d.name.span):
            message = f"0 is outside the range of '{variable.name}', so it starts at its lowest value"
            checker.context.warn(message, d.name.span, "give it a value")
        return value
    if variable.space is Space.CHANNEL:
        raise InvalidError("a channel has no value", d.initialiser.span)
    if variable.space is Space.CLOCK:
        return _starts(checker, d.initialiser, clocks_as(variable.type, Other.CLOCK_FIELD))
    if _has_scalar(variable.type):
        checker.context.tolerate("what has a scalar set in its type has an initial value", d.name.span)
    return checked_value(checker, d.initialiser, variable.type)


def clock_starts(checker: Checker, d: n.Declared, variable: c.Variable) -> c.Expr | None:
    """The initial value of `variable.clocks`."""
    return _starts(checker, d.initialiser, variable.type) if d.initialiser else None


def _has_scalar(type_: Type) -> bool:
    if isinstance(type_, Array):
        return _has_scalar(type_.indices) or _has_scalar(type_.element)
    return isinstance(type_, Int) and isinstance(type_.scalar, Span)


def _default(type_: Type, span: Span) -> c.Expr | None:
    """The manual does not say what happens if 0 is out of range; results saved by UPPAAL do."""
    if isinstance(type_, Int):
        return None if 0 in type_.values else c.Literal(span, type_, type_.low)
    if not isinstance(type_, Array | Struct) or not any(_default(leaf, span) for _, leaf in leaves(innermost(type_))):
        return None
    cells = [(leaf, _default(leaf, span) or c.Literal(span, leaf, 0)) for _, leaf in leaves(type_)]
    return c.Aggregate(span, type_, tuple(cells))


def _filled_up(span: Span, type_: Type, parts: list[tuple[Type, c.Expr]]) -> c.Expr:
    given = sum(size(part_type) for part_type, _ in parts)
    rest = islice(leaves(type_), given, None) if given < size(type_) else ()
    return c.Aggregate(
        span, type_, (*parts, *((leaf, _default(leaf, span) or c.Literal(span, leaf, 0)) for _, leaf in rest))
    )


def checked_value(checker: Checker, given: n.Initialiser, type_: Type) -> c.Expr | None:
    """None for a type without cells."""
    if not size(type_):
        if has_double(type_):  # an initial value may not change anything, so nothing is lost
            with checker.context.advisory():
                _doubles(checker, given, type_)
        return None
    if isinstance(given, n.Braces):
        pairs = _parts(checker, given, type_)
        parts = [(part_type, part) for part_type, value in pairs if (part := checked_value(checker, value, part_type))]
        return _filled_up(given.span, type_, parts)
    return checker.copied(type_, checker.pure(given, "an initial value"))


def _doubles(checker: Checker, given: n.Initialiser, type_: Type) -> None:
    if not isinstance(given, n.Braces):
        checker.pure(given, "an initial value")
        warn_of_lost_fractions(checker, given)
        return
    for part_type, value in _parts(checker, given, type_):
        checked_value(checker, value, part_type)


def _starts(checker: Checker, given: n.Initialiser, type_: Type) -> c.Expr | None:
    if (clocks := clocks_in(type_)) is None:
        return None
    if isinstance(given, n.Braces):
        parts = [_starts(checker, value, part_type) for part_type, value in _parts(checker, given, type_)]
        typed = [(part.type if isinstance(part, c.Aggregate) else _START, part) for part in parts if part]
        return _filled_up(given.span, clocks_as(clocks, _START), typed)
    value = checker.whole(given, checker.pure(given, "an initial value"))
    if has_clocks(value.type):
        raise InvalidError("copying one clock to another is not possible in an initial value", given.span)
    if value.type is Other.IGNORED:
        raise NeedsDouble("a clock must start at a whole number, and not at any other double", given.span)
    if clocks is not Other.CLOCK:
        raise InvalidError("an array or a struct needs a list in braces", given.span)
    return as_number(value)


def _parts(checker: Checker, given: n.Braces, type_: Type) -> list[tuple[Type, n.Initialiser]]:
    """Each element or field, in order, with its value."""
    if not isinstance(type_, Array | Struct):
        raise InvalidError("a list in braces can only fill an array or a struct", given.span)
    wanted = len(type_.indices.values) if isinstance(type_, Array) else len(type_.fields)
    elements = elements_of(given)
    if len(elements) != wanted:
        message, context = f"this list has {len(elements)} values, but {wanted} are needed", checker.context
        if context.has_overrides or len(elements) > wanted or isinstance(type_, Struct):
            hint = "a size and its list must be changed together" if context.has_overrides else None
            raise InvalidError(message, given.span, hint=hint)
        context.warn(message, given.span, "the rest start as if they had no initial value")
    if isinstance(type_, Array):
        if named := next((name for name, _ in elements if name), None):
            checker.context.tolerate("an array has no fields, so the names in its list are ignored", named.span)
        return [(type_.element, value) for _, value in elements]
    order, values, position = [name for name, _ in type_.fields], dict[int, n.Initialiser](), -1
    for name, value in elements:  # a value without a name fills the field after the one filled last
        if name and name.text not in order:
            raise InvalidError(f"this struct has no field '{name.text}'", name.span, hint=suggestion(name.text, order))
        position = order.index(name.text) if name else position + 1
        values[position] = value
    if missing := [field for position, field in enumerate(order) if position not in values]:
        values = {order.index(name.text) if name else at: value for at, (name, value) in enumerate(elements)}
        if len(values) < wanted:
            raise InvalidError(f"this list has no value for the field '{missing[0]}'", given.span)
        checker.context.tolerate("the values without a name only fill this struct if they go by position", given.span)
    return [(field, values[position]) for position, (_, field) in enumerate(type_.fields)]
