"""Where a struct's clocks are, and what a piece of text may change."""

from __future__ import annotations

from tacheck.base.errors import Span
from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck.compatibility import NeedsDouble
from tacheck.language.typecheck.scope import FunctionName, Scope
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.types import Other, Struct, Type, clocks_in, innermost, size


def has_clocks(type_: Type) -> bool:
    return innermost(type_) is Other.CLOCK or clocks_in(type_) is not None


def copied_clock(span: Span) -> NeedsDouble:
    hint = "set both to an integer at the same moment, or compare their difference"
    return NeedsDouble("copying one clock to another is not supported", span, hint=hint)


def clocks_of(place: c.Expr) -> c.Expr:
    """The same place in the variable that holds the clocks of a struct."""
    type_ = clocks_in(place.type)
    assert type_
    match place:
        case c.Read():
            return place.but(type=type_, variable=place.variable.clocks)
        case c.Element():
            return place.but(type=type_, base=clocks_of(place.base))
        case c.Field():
            base = clocks_of(place.base)
            assert isinstance(base.type, Struct)
            position = [name for name, _ in base.type.fields].index(place.name)
            return place.but(type=type_, base=base, offset=sum(size(own) for _, own in base.type.fields[:position]))
        case c.Choice():
            return place.but(type=type_, then=clocks_of(place.then), otherwise=clocks_of(place.otherwise))
    raise copied_clock(place.span)


def as_place(e: c.Expr) -> c.Expr:
    """Where a clock is needed, `x = 1` stands for x. It becomes `(x = 1) ? x : x`."""
    if isinstance(e, c.SetClock) and not any(isinstance(node, c.Assign) for node in c.walk(e)):
        return c.Choice(e.span, Other.CLOCK, e, e.target, e.target)
    return e


def may_write(text: object, scope: Scope, *, only_outside: bool = False) -> bool:
    """By its text alone, for what could not be checked to its end. Doubles do not count.

    With `only_outside`, nor do the local variables of the function that it is in.
    """
    for node in n.walk(text):
        match node:
            case (
                n.Assignment(target=target)
                | n.Prefix(op="++" | "--", operand=target)
                | n.Suffix(op="++" | "--", operand=target)
            ):
                if _counts(target, scope, only_outside):
                    return True
            case n.Name(text=name) if isinstance(function := scope.find(name), FunctionName):
                shared = (p for p in function.parameters if p.space is Space.REFERENCE and (size(p.type) or p.clocks))
                if not function.pure or any(parameter.writable for parameter in shared):
                    return True
    return False


def _counts(target: n.Expr, scope: Scope, only_outside: bool) -> bool:
    while isinstance(target, n.Index | n.Member):
        target = target.base
    if not isinstance(target, n.Name):
        return True
    if not isinstance(variable := scope.find(target.text), c.Variable):
        return not only_outside  # it is declared in the text itself
    return bool(size(variable.type) or variable.clocks) and not (only_outside and variable.space is Space.LOCAL)
