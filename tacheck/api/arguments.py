"""A script's arguments, checked and turned into what the tools take."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import UnionType
from typing import Any, TypedDict, TypeVar

from tacheck.base.errors import Errors, InvalidError, Span
from tacheck.language.loading import Loaded, formula_of
from tacheck.verify.query.options import EngineName, Options, Order, TimeMode, TraceKind, parse_size

T = TypeVar("T")


class Limits(TypedDict, total=False):
    timeout: float | None
    max_memory: int | str | None
    threads: int | None


class AuditKeywords(Limits, total=False):
    time: TimeMode
    max_states: int | None
    engine: EngineName


class SweepKeywords(AuditKeywords, total=False):
    trace: TraceKind
    order: Order
    seed: int
    divergent: bool
    alpha: float | None
    beta: float | None
    epsilon: float | None
    delta: float | None
    runs: int | None


class Keywords(SweepKeywords, total=False):
    scheduler: str | None
    strategy: bool


def options_of(function: str, given: Mapping[str, Any], allowed: type) -> Options:
    """`allowed` is one of the classes above."""
    if unknown := sorted(given.keys() - allowed.__annotations__.keys()):
        raise TypeError(f"{function}() got an unexpected keyword argument '{unknown[0]}'")
    memory = given.get("max_memory")
    detail = "places" if given.get("strategy") else "brief"
    return Options(**{**given, "max_memory": None if memory is None else parse_size(memory), "strategy": detail})


def expect(value: T, kind: type | UnionType, what: str) -> T:
    if not isinstance(value, kind):
        raise InvalidError(f"{what} cannot be of type {type(value).__name__}")
    return value


def formulas_of(queries: Iterable[str] | None, loaded: Loaded) -> list[Span]:
    if queries is None:
        return loaded.own_formulas()
    if isinstance(queries, str) or not isinstance(queries, Iterable):
        raise InvalidError("the queries must be a list of strings", hint="put even a single one in a list")
    return [formula_of(expect(query, str, "a query")) for query in queries]


def path_of(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise InvalidError(f"{path!r} is not the name of a file")
    return Path(os.fsdecode(path))


@contextmanager
def raising_first_error() -> Iterator[None]:
    """Loading finds several errors at once, but a script catches one Error."""
    try:
        yield
    except Errors as found:
        raise found.errors[0] from None
