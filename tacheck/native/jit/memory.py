"""Structs and arrays that compiled code and Python both see.

Compiled code gets their layout from the annotations. In Python the same classes are views of the same memory.
The functions at the end only exist in compiled code.
"""

from __future__ import annotations

import ctypes
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Generic,
    NamedTuple,
    Self,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)

T = TypeVar("T")
S = TypeVar("S", bound="Struct")

I32 = Annotated[int, "i32"]
U16 = Annotated[int, "u16"]
U32 = Annotated[int, "u32"]
U64 = Annotated[int, "u64"]  # may overlap U16 and U32 in memory, and need not be aligned
# What one thread writes while another reads must be one of these two. In compiled code, whoever reads such a value
# then sees all that the writer wrote before it. x86 promises that for any store, but ARM does not.
Shared = Annotated[int, "shared"]  # sequentially consistent; Python's own reads and writes of it are plain
Published = Annotated[int, "published"]  # a U32 whose loads acquire and whose stores release, which is free on x86

HALTED = -(2**63)  # what a compiled function returns when it raises Halt


class Halt(Exception):
    """The one exception of compiled code. Its cause is in the data."""


class Scalar(NamedTuple):
    name: str
    bytes: int
    code: str  # as in the array module


class Pointer(NamedTuple):
    """`form` is Array or Buffer, with its `item`; or a Struct's class."""

    form: type[Any]
    item: Kind | None = None


Kind = Scalar | Pointer
INT = Scalar("int", 8, "q")
FLOAT = Scalar("float", 8, "d")
_CODES = {"i32": "i", "u16": "H", "u32": "I", "u64": "q", "shared": "q", "published": "I"}
_SCALARS = {name: Scalar(name, array(code).itemsize, code) for name, code in _CODES.items()}


def signed(number: int) -> int:
    """Its low 64 bits, as compiled code reads them."""
    return (number + 2**63) % 2**64 - 2**63


def bits_of(number: float) -> int:
    """The integer that compiled code passes a float as."""
    return array("q", array("d", [number]).tobytes())[0]


def kind_of(annotation: Any) -> Kind:
    if annotation in (int, bool, type(None)):
        return INT
    if annotation is float:
        return FLOAT
    origin = get_origin(annotation)
    if origin is Annotated:
        return _SCALARS[get_args(annotation)[1]]
    return Pointer(origin, kind_of(get_args(annotation)[0])) if origin else Pointer(annotation)


def item_bytes(item: Kind | None) -> int:
    """An array of structs holds the structs themselves."""
    assert item is not None
    return item.bytes if isinstance(item, Scalar) else 8 * layout(item.form).words


class Layout(NamedTuple):
    """Each field is one 64-bit word, except that a Buffer lies inside its struct."""

    fields: dict[str, tuple[int, Kind]]
    words: int


def layout(struct: type[Struct]) -> Layout:
    return _layout(struct)  # type: ignore[arg-type]  # mypy does not see that a class is hashable


@cache
def _layout(struct: type[Struct]) -> Layout:
    fields, words = {}, 0
    for name, annotation in get_type_hints(struct, include_extras=True).items():
        fields[name] = (words, kind_of(annotation))
        words += layout(Storage).words if get_origin(annotation) is Buffer else 1
    return Layout(fields, words + struct.spacing)


def _word(kind: Kind) -> Any:
    return ctypes.c_double if kind is FLOAT else ctypes.c_int64


def _view(kind: Kind, address: int) -> Any:
    assert isinstance(kind, Pointer)
    return kind.form(address, kind.item) if kind.item else kind.form(address)


class Struct:
    spacing = 0  # unused words at the end, to keep two threads' structs off one cache line

    if TYPE_CHECKING:  # at run time, every annotation is a field
        address: int

    def __init__(self, address: int):
        self.__dict__["address"] = address

    def _get(self, name: str) -> Any:
        word, kind = layout(type(self)).fields[name]
        if isinstance(kind, Pointer) and kind.form is Buffer:
            return _view(kind, self.address + 8 * word)
        value: Any = _word(kind).from_address(self.address + 8 * word).value
        return value if isinstance(kind, Scalar) else _view(kind, value)

    def _set(self, name: str, value: Any) -> None:
        word, kind = layout(type(self)).fields[name]
        _word(kind).from_address(self.address + 8 * word).value = getattr(value, "address", value)

    locals().update(__getattr__=_get, __setattr__=_set)  # out of mypy's sight, which then still checks field names


class Array(Generic[T]):
    """A pointer to the first item. Only checked code checks an index."""

    def __init__(self, address: int, item: Kind):
        self.address, self._item = address, item

    def __add__(self, count: int) -> Self:
        return type(self)(self.address + count * item_bytes(self._item), self._item)

    def __getitem__(self, index: int) -> T:
        rest = self + index
        item: T = rest.first(1)[0] if isinstance(self._item, Scalar) else _view(self._item, rest.address)
        return item

    def __setitem__(self, index: int, value: T) -> None:
        (self + index).first(1, writable=True)[0] = value

    def first(self, count: int, *, writable: bool = False) -> Any:
        """In Python only: that many numbers as a list, or as a view that writes through."""
        assert isinstance(self._item, Scalar)
        raw = (ctypes.c_char * (count * self._item.bytes)).from_address(self.address)
        view = memoryview(raw).cast("B").cast(self._item.code)  # type: ignore[call-overload]
        return view if writable else view.tolist()


class Pool(Struct):
    """The memory that buffers have taken, in bytes."""

    used: Shared
    limit: int
    full: Shared
    advise: int  # madvise, where asking for huge pages helps


class Storage(Struct):
    """A Buffer without its item type."""

    data: int
    count: int
    capacity: int
    pool: Pool


class Buffer(Generic[T]):
    """An array that grows. Growing moves its items, and raises Halt when the pool is used up."""

    def __init__(self, address: int, item: Kind):
        self.address, self._item = address, item

    @property
    def data(self) -> Array[T]:
        return Array(Storage(self.address).data, self._item)

    @property
    def count(self) -> int:
        return Storage(self.address).count

    @count.setter
    def count(self, count: int) -> None:
        Storage(self.address).count = count

    def __getitem__(self, index: int) -> T:
        return self.data[index]

    def __setitem__(self, index: int, value: T) -> None:
        self.data[index] = value

    def __iter__(self) -> Iterator[T]:
        """In Python a copy of the numbers. Compiled code goes through it as through a list, which may change."""
        return iter(self.data.first(self.count) if self.count else ())

    def extend(self, count: int) -> Array[T]:
        """In compiled code only: add that many items, with no value yet, and point to the first."""
        raise NotImplementedError

    def append(self, value: T) -> None:
        """In compiled code only."""
        raise NotImplementedError


class Arena:
    """Memory that Python allocates. It lasts as long as the arena does."""

    def __init__(self, pool: Pool | None = None):
        self._blocks: list[array[int]] = []
        self._pool = pool
        self.buffers: list[tuple[int, int]] = []  # the address of each, and the size of its items

    def _keep(self, block: array[int]) -> int:
        block.frombytes(bytes(256))  # never empty, and apart from the next block: cache lines are fetched in runs
        self._blocks.append(block)
        return block.buffer_info()[0]

    def numbers(self, values: Iterable[int], annotation: Any = int) -> Array[int]:
        kind = kind_of(annotation)
        assert isinstance(kind, Scalar)
        return Array(self._keep(array(kind.code, values)), kind)

    def zeros(self, count: int, annotation: Any = int) -> Array[Any]:
        return self.numbers(bytes(count * item_bytes(kind_of(annotation))), annotation)

    def table(self, struct: type[S], rows: Iterable[Sequence[int]]) -> Array[S]:
        """Each row has a word for every field, in order."""
        return Array(self._keep(array("q", chain.from_iterable(rows))), Pointer(struct))

    def structs(self, struct: type[S], count: int) -> Array[S]:
        fields, words = layout(struct)
        row = [0] * words
        buffers = {
            word: item_bytes(kind.item)
            for word, kind in fields.values()
            if isinstance(kind, Pointer) and kind.form is Buffer
        }
        for word in buffers:
            assert self._pool
            row[word + layout(Storage).fields["pool"][0]] = self._pool.address
        made = self.table(struct, [row * count])
        for word, size in buffers.items():
            self.buffers += [(made.address + 8 * (index * words + word), size) for index in range(count)]
        return made

    def new(self, struct: type[S], **fields: object) -> S:
        made = self.structs(struct, 1)[0]
        for name, value in fields.items():
            setattr(made, name, value)
        return made


def call(address: int, *arguments: object) -> int:
    """Call the function at that address. If it raises Halt, that is just the result HALTED.

    Where the same source runs as Python, a callable stands for the address.
    """
    return address(*arguments)  # type: ignore[operator, no-any-return]


def add_atomically(field: Shared, amount: int) -> int:
    """Gives the value before."""
    raise NotImplementedError


def address_of(pointer: object) -> int:
    raise NotImplementedError


def storage_of(buffer: Buffer[T]) -> Storage:
    raise NotImplementedError


def as_u64(words: Array[U32]) -> Array[U64]:
    raise NotImplementedError


def as_u16(words: Array[U32]) -> Array[U16]:
    raise NotImplementedError


def as_published(words: Array[U32]) -> Array[Published]:
    raise NotImplementedError


def prefetch(pointer: Array[T]) -> None:
    raise NotImplementedError


def realloc(address: int, size: int) -> int:
    raise NotImplementedError


def free(address: int) -> None:
    raise NotImplementedError
