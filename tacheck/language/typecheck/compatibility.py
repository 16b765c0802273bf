"""Which values fit where."""

from collections.abc import Iterator

from tacheck.base.errors import InvalidError, UnsupportedError
from tacheck.model import code as c
from tacheck.model.types import REAL, WIDE, Array, Channel, Int, Other, Struct, Type, describe, innermost, is_real

# A string while a constant is worked out
TEXT = Int(0, 1 << 8 * 4096, scalar="string")


class NeedsDouble(UnsupportedError):
    """An integer or a condition depends on a value that a symbolic check does not have."""


def alike(a: Type, b: Type, *, same_ranges: bool = False) -> bool:
    """Whether two values have the same cells. Ranges are checked when the cells are copied, unless they are shared."""
    match a, b:
        case _ if a is b:
            return True
        case Int(), Int():
            is_widened = is_real(a) and b.scalar is None
            return (a.scalar is b.scalar or is_widened) and (not same_ranges or a[:3] == b[:3])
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


def _pairs(a: Type, b: Type) -> Iterator[tuple[Type, Type]]:
    """The parts of two types that are alike, side by side."""
    yield a, b
    if isinstance(a, Array) and isinstance(b, Array):
        yield from _pairs(a.element, b.element)
    elif isinstance(a, Struct) and isinstance(b, Struct) and a is not b:
        for (_, x), (_, y) in zip(a.fields, b.fields, strict=True):
            yield from _pairs(x, y)


def is_equivalent(a: Type, b: Type) -> bool:
    """Of types that are alike: whether UPPAAL takes one array or struct for the other. A `const int` fits any range."""
    for x, y in _pairs(a, b):
        if isinstance(x, Array) and isinstance(y, Array) and x.indices[:2] != y.indices[:2]:
            return False
        if (
            isinstance(x, Int)
            and isinstance(y, Int)
            and x[:3] != y[:3]
            and (x.boolean or y.boolean or WIDE not in (x, y))
        ):
            return False
    return True


def includes(a: Type, b: Type) -> bool:
    """Of types that are alike: whether every value of `b` is, cell for cell, one of `a`."""
    integers = [(x, y) for x, y in _pairs(a, b) if isinstance(x, Int) and isinstance(y, Int)]
    return all(x.low <= y.low and y.high <= x.high and is_real(x) == is_real(y) for x, y in integers)


def common(a: Type, b: Type) -> Type | None:
    """A type that includes two that are alike, if there is one."""
    if a == b:
        return a
    if isinstance(a, Int) and isinstance(b, Int):
        return REAL if is_real(a) or is_real(b) else WIDE
    if isinstance(a, Array) and isinstance(b, Array) and a.indices[:2] == b.indices[:2]:
        element = common(a.element, b.element)
        return element and a._replace(element=element)
    if isinstance(a, Struct) and isinstance(b, Struct):
        pairs = zip(a.fields, b.fields, strict=True)
        fields = tuple((name, both) for (name, x), (_, y) in pairs if (both := common(x, y)))
        return a._replace(fields=fields) if len(fields) == len(a.fields) else None
    return None


def has_double(type_: Type) -> bool:
    leaf = innermost(type_)
    return any(has_double(field) for _, field in leaf.fields) if isinstance(leaf, Struct) else leaf is Other.IGNORED


def mismatch(e: c.Expr, wanted: str) -> InvalidError | UnsupportedError:
    if isinstance(e, c.Read) and e.variable is c.COST:
        message = "nothing can depend on 'cost': as in UPPAAL CORA, no state holds it"
        return NeedsDouble(message, e.span, hint="for the least cost, ask inf{goal}: cost")
    if e.type is Other.IGNORED:
        message = f"'{e.span.text}' needs the value of a double or a hybrid clock, which only statistical queries keep"
        if isinstance(e, c.Literal) and e.span.text.replace(".", "", 1).isdigit():
            message = f"expected {wanted}, but {e.span.text} is a double"
            return NeedsDouble(message, e.span, hint="scale the constants to whole numbers")
        return NeedsDouble(message, e.span)
    hint = None
    if isinstance(e.type, Array) and "array" not in wanted:
        hint = f"give an index, as in {e.span.text}[{e.type.indices.low}]"
    elif e.type is Other.TIMED:
        hint = "only a guard, an invariant or a query can compare a clock, so put the comparison there"
    elif e.type in (Other.CLOCK, Other.CLOCK_SUM) and wanted.startswith(("an integer", "a condition", "int", "bool")):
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
    while isinstance(e, c.Element | c.Field):
        e = e.base
    if isinstance(e, c.Choice):
        return (
            alike(e.then.type, e.otherwise.type, same_ranges=True) and is_writable(e.then) and is_writable(e.otherwise)
        )
    return any(variable.writable for variable in c.roots(e))


def as_reference_for(parameter: c.Variable, e: c.Expr) -> c.Expr:
    type_ = parameter.type
    if not is_writable(as_value_of(type_, e)):
        raise InvalidError(f"the reference '{parameter.name}' needs a variable, and '{e.span.text}' is not one", e.span)
    if not alike(type_, e.type, same_ranges=True):
        raise InvalidError(f"a reference to {describe(type_)} needs exactly that range, not {describe(e.type)}", e.span)
    return e
