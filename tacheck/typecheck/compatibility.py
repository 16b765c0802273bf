"""Which values fit where."""

from tacheck.errors import InvalidError, UnsupportedError
from tacheck.network import code as c
from tacheck.network.types import Array, Channel, Int, Other, Struct, Type, describe


class NeedsDouble(UnsupportedError):
    """An integer or a condition depends on a value that a symbolic check does not have."""


def alike(a: Type, b: Type, *, same_ranges: bool = False) -> bool:
    """Whether two values have the same cells. Ranges are checked when the cells are copied, unless they are shared."""
    match a, b:
        case _ if a is b:
            return True
        case Int(), Int():
            return a.scalar is b.scalar and (not same_ranges or a[:3] == b[:3])
        case Array(), Array():
            same_length = len(a.indices.values) == len(b.indices.values) and a.indices.scalar is b.indices.scalar
            return same_length and alike(a.element, b.element, same_ranges=same_ranges)
        case Struct(), Struct():
            return [name for name, _ in a.fields] == [name for name, _ in b.fields] and all(
                alike(x, y, same_ranges=same_ranges) for (_, x), (_, y) in zip(a.fields, b.fields, strict=True)
            )
        case Channel(), Channel():
            return any(a) or not any(b)  # a plain `chan &` takes only plain channels
    return False


def mismatch(e: c.Expr, wanted: str) -> InvalidError | UnsupportedError:
    if e.type is Other.IGNORED:
        message = f"'{e.span.text}' needs the value of a double or a hybrid clock, which tacheck does not compute"
        return NeedsDouble(
            message, e.span, hint="scale the constants to whole numbers" if e.span.text[0].isdigit() else None
        )
    hint = None
    if isinstance(e.type, Array):
        hint = f"give an index, as in {e.span.text}[{e.type.indices.low}]"
    elif e.type is Other.TIMED:
        hint = "comparisons do not chain: write 1 <= x && x <= 3"
    elif e.type in (Other.CLOCK, Other.CLOCK_SUM):
        hint = "a clock can only be compared with an integer, in a guard, an invariant or a query"
    return InvalidError(f"expected {wanted}, but '{e.span.text}' has type {describe(e.type)}", e.span, hint=hint)


def as_number(e: c.Expr) -> c.Expr:
    if not isinstance(e.type, Int) or e.type.scalar:
        raise mismatch(e, "an integer")
    return e


def as_condition(e: c.Expr) -> c.Expr:
    if e.type is not Other.TIMED and (not isinstance(e.type, Int) or e.type.scalar):
        raise mismatch(e, "a condition")
    return e


def as_value_of(type_: Type, e: c.Expr) -> c.Expr:
    if not alike(type_, e.type):
        raise mismatch(e, describe(type_))
    return e


def is_writable(e: c.Expr) -> bool:
    variables = c.roots(e)
    return bool(variables) and all(variable.writable for variable in variables)


def as_reference_to(type_: Type, e: c.Expr) -> c.Expr:
    if not alike(type_, e.type, same_ranges=True):
        if alike(type_, e.type):
            message = f"a reference to {describe(type_)} needs exactly that range, not {describe(e.type)}"
            raise InvalidError(message, e.span)
        raise mismatch(e, describe(type_))
    if not is_writable(e):
        raise InvalidError(f"'{e.span.text}' is passed by reference, so it must be a variable", e.span)
    return e
