"""Types with their bounds worked out. A value is a run of `size` cells, laid out in declaration order."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1


class Int(NamedTuple):
    """An integer range, a Boolean, or a member of the scalar set that `scalar` identifies."""

    low: int
    high: int
    boolean: bool = False
    scalar: object = None
    bounded: bool = True  # false for a plain int, whose range the user never chose

    @property
    def values(self) -> range:
        return range(self.low, self.high + 1)


class Channel(NamedTuple):
    urgent: bool
    broadcast: bool


class Array(NamedTuple):
    element: Type
    indices: Int
    size: int


class Struct(NamedTuple):
    fields: tuple[tuple[str, Type], ...]
    size: int


class Other(Enum):
    CLOCK = "clock"
    CLOCK_SUM = "clock expression"  # x - y or x + 1, on its way into a comparison
    TIMED = "clock constraint"  # a condition whose truth can change while time passes
    IGNORED = "double"  # double, string, hybrid clock: only UPPAAL's other engines give them values
    CLOCK_FIELD = "clock field"  # in a struct. It has no cell there: see `clocks_in`
    VOID = "void"


Type = Int | Channel | Array | Struct | Other
Data = int | float | str | list["Data"] | dict[str, "Data"] | None

INT = Int(-32768, 32767, bounded=False)
WIDE = Int(INT32_MIN, INT32_MAX, bounded=False)
BOOL = Int(0, 1, boolean=True)
# Where doubles are kept: see reals.py. Like members of a scalar set, they do not pass for integers.
REAL = Int(-(10**309), 10**309, scalar="double")
REAL_CLOCK = REAL._replace(bounded=False)


def is_real(type_: Type) -> bool:
    return isinstance(type_, Int) and type_.scalar == "double"


def size(type_: Type) -> int:
    if isinstance(type_, Int):
        return 1
    if isinstance(type_, (Array, Struct)):
        return type_.size
    return 0 if type_ is Other.IGNORED or type_ is Other.VOID or type_ is Other.CLOCK_FIELD else 1


def innermost(type_: Type) -> Type:
    while isinstance(type_, Array):
        type_ = type_.element
    return type_


def clocks_in(type_: Type) -> Type | None:
    """A struct's clocks are kept apart from its integers, as a value of this type, which has only those fields."""
    if isinstance(type_, Array):
        element = clocks_in(type_.element)
        return element and Array(element, type_.indices, len(type_.indices.values) * size(element))
    if isinstance(type_, Struct):
        fields = tuple((name, own) for name, field in type_.fields if (own := clocks_in(field)))
        return Struct(fields, sum(size(own) for _, own in fields)) if fields else None
    return Other.CLOCK if type_ is Other.CLOCK_FIELD else None


def clocks_as(type_: Type, new: Type) -> Type:
    """With another type for each clock, if it is made of clocks."""
    if isinstance(type_, Array):
        element = clocks_as(type_.element, new)
        return Array(element, type_.indices, len(type_.indices.values) * size(element))
    if isinstance(type_, Struct) and is_numbered(type_):
        fields = tuple((name, clocks_as(field, new)) for name, field in type_.fields)
        return Struct(fields, sum(size(field) for _, field in fields))
    return new if type_ is Other.CLOCK else type_


def is_numbered(type_: Type) -> bool:
    """Whether it is made of clocks or of channels, which have numbers but no memory."""
    while isinstance(type_ := innermost(type_), Struct):
        type_ = type_.fields[0][1]
    return type_ is Other.CLOCK or isinstance(type_, Channel)


def can_wrap(type_: Int, amount: int) -> bool:
    """Whether adding or subtracting that much can take one of its values beyond 32 bits."""
    return type_.high + amount > INT32_MAX or type_.low - amount < INT32_MIN


def cell_of(text: str) -> int:
    """A string is only ever handed to a library, and until then it is one number."""
    return int.from_bytes(text.encode(), "little")


def text_of(cell: int) -> bytes:
    return cell.to_bytes((cell.bit_length() + 7) // 8, "little")


def leaves(type_: Type, name: str = "") -> Iterator[tuple[str, Type]]:
    """Each cell's name and type, in address order."""
    if not size(type_):
        return
    if isinstance(type_, Array):
        inner = list(leaves(type_.element))
        yield from ((f"{name}[{index}]{rest}", leaf) for index in type_.indices.values for rest, leaf in inner)
    elif isinstance(type_, Struct):
        for field, field_type in type_.fields:
            yield from leaves(field_type, f"{name}.{field}")
    else:
        yield name, type_


def as_data(type_: Type, cells: Iterator[int]) -> Data:
    """The value in the next cells, as JSON has it."""
    match type_:
        case Int(scalar="string"):
            return text_of(next(cells)).decode()
        case Int():
            return bool(next(cells)) if type_.boolean else next(cells)
        case Array():
            return [as_data(type_.element, cells) for _ in type_.indices.values]
        case Struct():
            return {name: as_data(field, cells) for name, field in type_.fields}
    return None


def describe(type_: Type) -> str:
    match type_:
        case Int(boolean=True):
            return "bool"
        case Int(scalar=str(name)):
            return name
        case Int(scalar=None):
            return f"int[{type_.low},{type_.high}]" if type_.bounded else "int"
        case Int():
            return f"scalar[{type_.high + 1}]"
        case Channel(urgent, broadcast):
            return "urgent " * urgent + "broadcast " * broadcast + "chan"
        case Array(element, indices):
            return f"array of {len(indices.values)} {describe(element)}"
        case Struct(fields):
            return f"struct {{{', '.join(name for name, _ in fields)}}}"
        case _:
            return type_.value
