"""Generates a call into a library. The address comes from the frame, so the code can still be cached."""

from __future__ import annotations

import struct
from collections.abc import Callable

from tacheck.model import code as c
from tacheck.model.types import REAL, is_real, size, text_of
from tacheck.native.jit import floats
from tacheck.native.values import Arithmetic, Value, constant, of_type

_RESULTS = {"bool": "i8", "int": "i32", "double": "double", "void": "void"}


def call(code: Arithmetic, e: c.Foreign, pointer_to: Callable[[c.Expr], str]) -> Value:
    assert e.function.address, "a model that was not loaded to be run is being run"
    out, arguments, narrowed = code.out, [], []
    for (kind, is_pointer), given in zip(e.function.parameters, e.arguments, strict=True):
        if isinstance(given, tuple):
            data = text_of(int(given[0])) if kind == "string" else struct.pack(f"{len(given)}d", *given)
            pointer = _stored(code, data)
        else:
            pointer = pointer_to(given)
        if not is_pointer:
            type_ = "double" if kind == "double" else "i32"  # a bool is 0 or 1, and goes in a whole register
            arguments.append(f"{type_} {out.value(f'load {type_}, ptr {pointer}')}")
            continue
        if kind in ("bool", "int") and (own := _RESULTS[kind]) != code.cell and not isinstance(given, tuple):
            cells, pointer = pointer, out.slot(own, size(given.type))
            _convert(code, cells, code.cell, pointer, own, size(given.type))
            narrowed.append((pointer, own, cells, size(given.type)))
        arguments.append(f"ptr {pointer}")
    entry = out.value(f"getelementptr ptr, ptr {code.frame_field('imports')}, i64 {e.function.number}")
    type_ = _RESULTS[e.function.result]
    text = f"call {type_} {out.value(f'load ptr, ptr {entry}')}({', '.join(arguments)})"
    if type_ in ("i8", "i32"):
        result = Value(out.value(f"sext {type_} {out.value(text)} to i64"))
    elif is_real(e.type):
        result = of_type(floats.result(out, text), REAL)
    else:
        out.do(text) if type_ == "void" else out.value(text)
        result = constant(0)
    for passed, own, cells, count in narrowed:
        _convert(code, passed, own, cells, code.cell, count)
    return result


def _stored(code: Arithmetic, data: bytes) -> str:
    """On the stack, aligned for doubles, and with a 0 after it."""
    words = len(data) // 8 + 1
    table = code.tables.name(
        struct.unpack(f"{2 * words}i" if code.cell == "i32" else f"{words}q", data.ljust(8 * words, b"\0"))
    )
    pointer = code.out.slot("i64", words)
    code.out.do(f"call void @llvm.memmove.p0.p0.i64(ptr {pointer}, ptr {table}, i64 {8 * words}, i1 0)")
    return pointer


def _convert(code: Arithmetic, source: str, source_type: str, target: str, target_type: str, count: int) -> None:
    """C has a byte for a Boolean and four for an integer, and a model a cell for either."""
    out = code.out
    with out.counting(0, count) as (index, _, _):
        at = out.value(f"getelementptr {source_type}, ptr {source}, i64 {index}")
        value = f"{source_type} {out.value(f'load {source_type}, ptr {at}')}"
        if "i8" in (source_type, target_type):
            cast = f"zext i1 {out.value(f'icmp ne {value}, 0')}"
        else:
            cast = f"{'sext' if target_type == 'i64' else 'trunc'} {value}"
        to = out.value(f"getelementptr {target_type}, ptr {target}, i64 {index}")
        out.do(f"store {target_type} {out.value(f'{cast} to {target_type}')}, ptr {to}")
