"""Calls a function of a library, with the C types that "External Functions" in UPPAAL's manual gives."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

from tacheck.model.code import Imported
from tacheck.model.types import text_of

_TYPES: dict[str, Any] = {"bool": ctypes.c_bool, "int": ctypes.c_int32, "double": ctypes.c_double, "void": None}


def call(function: Imported, arguments: Sequence[list[Any]]) -> Any:
    """Each argument is a list of cells. Those that go as pointers get what the function left in them."""
    passed: list[Any] = []
    for (kind, is_pointer), cells in zip(function.parameters, arguments, strict=True):
        if kind == "string":
            passed.append(ctypes.create_string_buffer(text_of(cells[0])))
        else:
            passed.append((_TYPES[kind] * len(cells))(*cells) if is_pointer else _TYPES[kind](cells[0]))
    result = ctypes.CFUNCTYPE(_TYPES[function.result], *map(type, passed))(function.address)(*passed)
    for (kind, is_pointer), cells, after in zip(function.parameters, arguments, passed, strict=True):
        if is_pointer and kind != "string":
            cells[:] = [cell + 0 for cell in after]  # a bool becomes an integer
    return (result or 0) + 0
