"""Works out a long table without a node for each number. It gives no errors: initialisers.py words those."""

from __future__ import annotations

from itertools import chain
from typing import Any

from tacheck.base.errors import Error
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.tables import values_of
from tacheck.language.typecheck.expressions import Checker
from tacheck.language.typecheck.initialisers import checked_value
from tacheck.language.typecheck.scope import NeedsArguments
from tacheck.model.types import REAL, Array, Int, Other, Struct, Type, clocks_in, size


class _Irregular(Exception):
    """The table has a mistake, or something else that calls for a message."""


def table_cells(checker: Checker, given: n.Initialiser | None, type_: Type) -> list[Any] | None:
    """None unless the initial value is a long table that fits its type exactly."""
    if not isinstance(given, n.Braces) or not _has_numbers(given) or clocks_in(type_):
        return None
    depth = checker.context.depth
    try:
        return _cells(checker, given, type_)
    except (_Irregular, Error, NeedsArguments):
        checker.context.depth = depth
        return None


def _has_numbers(given: n.Initialiser | n.Numbers) -> bool:
    if isinstance(given, n.Braces):
        return any(_has_numbers(value) for _, value in given.elements)
    return isinstance(given, n.Numbers)


def _cells(checker: Checker, given: n.Initialiser, type_: Type) -> list[Any]:
    if not isinstance(given, n.Braces) or not _has_numbers(given):
        value = checked_value(checker, given, type_)
        return checker.constant(value, type_) if value else []
    parts = _parts(type_)
    cells, count = list[Any](), 0
    for name, element in given.elements:
        if name or count >= len(parts):
            raise _Irregular
        if not isinstance(element, n.Numbers):
            cells += _cells(checker, element, parts[count])
            count += 1
            continue
        values = values_of(element)
        if isinstance(type_, Array):
            cells += _flattened(values, type_.element)
        else:
            for plain, field in zip(values, parts[count:], strict=False):
                cells += _flattened([plain], field)
        count += len(values)
    if count != len(parts):
        raise _Irregular
    return cells


def _parts(type_: Type) -> list[Type]:
    if isinstance(type_, Array) and not type_.indices.scalar:
        return [type_.element] * len(type_.indices.values)
    if isinstance(type_, Struct):
        return [field for _, field in type_.fields]
    raise _Irregular


def _flattened(values: list[Any], type_: Type) -> list[Any]:
    """The cells of many values of one type."""
    kinds = set(map(type, values))
    if type_ in (REAL, Other.IGNORED) and list not in kinds:
        return list(map(float, values)) if size(type_) else []
    if isinstance(type_, Int) and not type_.scalar and kinds == {int}:
        if min(values) < type_.low or max(values) > type_.high:
            raise _Irregular
        return values
    parts = _parts(type_)
    if kinds != {list} or set(map(len, values)) != {len(parts)}:
        raise _Irregular
    if isinstance(type_, Array):
        return _flattened(list(chain.from_iterable(values)), type_.element)
    columns = []  # one for each cell of the struct
    for position, field in enumerate(parts):
        cells = _flattened([value[position] for value in values], field)
        columns += [cells[offset :: size(field)] for offset in range(size(field))]
    return list(chain.from_iterable(zip(*columns, strict=True)))
