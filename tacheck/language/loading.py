"""Finds a model and its queries, and checks it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tacheck.base.data import MODELS
from tacheck.base.errors import Error, Errors, InvalidError, Source, Span, suggestion
from tacheck.base.limits import Limit, allow_deep_nesting
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.files import decode, read_bytes, text_source
from tacheck.language.syntax.parser import parse
from tacheck.language.syntax.queries import is_formula, split_formulas
from tacheck.language.syntax.xta import read_xta
from tacheck.language.typecheck.libraries import Libraries
from tacheck.language.typecheck.scope import Watch
from tacheck.language.typecheck.system import System, check_document
from tacheck.model.types import Data

Constant = int | float | bool | str | Sequence["Constant"]


class Loaded(NamedTuple):
    """`path` is None for a model that was given as text. The functions that make one raise Errors."""

    name: str
    path: Path | None
    document: n.Document
    system: System
    constants: dict[str, Data]  # the values of those that were overridden, in the order given
    again: Callable[[], System]  # can be pickled, and makes the system anew without reading a file

    @property
    def label(self) -> str:
        """As in "bridge.xta with N=4, PACE={1,2,5,8}"."""
        given = ", ".join(f"{name}={compact(value)}" for name, value in self.constants.items())
        return os.path.basename(self.name) + (f" with {given}" if given else "")

    @property
    def query_file(self) -> Path | None:
        """The .q file beside the model."""
        if self.path is None:
            return None
        return next((file for suffix in (".q", ".Q") if os.path.isfile(file := self.path.with_suffix(suffix))), None)

    @property
    def inputs(self) -> list[Path]:
        return list(filter(None, [self.path, self.query_file]))

    def own_formulas(self) -> list[Span]:
        inside = list(filter(is_formula, self.document.queries))
        if inside or not (beside := self.query_file):
            return inside
        return read_formulas(beside, str(Path(self.name).with_name(beside.name)))


def bundled_models() -> dict[str, Path]:
    return {file.stem: file for file in sorted(MODELS.glob("*.xta"))}


def find_model(name: str) -> tuple[Path, str]:
    """An existing file wins over a bundled model. Also gives the name to show."""
    if os.path.exists(name) and not os.path.isdir(name):
        if name.lower().endswith(".q"):
            raise InvalidError("this is a query file", hint="the model comes first: MODEL QUERIES.q", file=name)
        return Path(name), name
    bundled = bundled_models()
    if name in bundled:
        return bundled[name], bundled[name].name
    if os.path.isdir(name):
        raise InvalidError("this is a folder, not a model", file=name)
    if re.search(r"\bsystem\s[^;]*;", name):
        raise InvalidError("this is a model's text, not the name of a file", hint="in Python, `loads` reads text")
    beside = [name + suffix for suffix in (".xta", ".xml", ".ta") if os.path.isfile(name + suffix)]
    hint = f"did you mean '{beside[0]}'?" if beside else suggestion(name, bundled)
    raise InvalidError("there is no such file", hint=hint or "`tacheck examples` lists the bundled models", file=name)


def read_formulas(path: Path, name: str) -> list[Span]:
    return list(filter(is_formula, split_formulas(decode(read_bytes(path, name), name))))


def formula_of(text: str, name: str = "query") -> Span:
    source = text_source(text, name)
    return Span(source, 0, len(source.text))


def load_file(
    model: str, constants: Mapping[str, Constant], *, allow_libraries: bool = False, to_run: bool = True
) -> Loaded:
    """A model that imports is refused without `allow_libraries`. One that is not `to_run`, but only to be linted,
    drawn or exported, loads no library either way; its network then lacks what depends on one.
    """
    allow_deep_nesting()
    try:
        path, name = find_model(model)
        document = read_document(read_bytes(path, name), name)
        return checked(name, path, document, constants, Libraries(allow_libraries, to_run, path.parent))
    except Error as error:
        raise Errors([error]) from None


def load_text(
    text: str, constants: Mapping[str, Constant], *, allow_libraries: bool = False, to_run: bool = True
) -> Loaded:
    allow_deep_nesting()
    source = text_source(text, "<text>")
    try:
        Limit.FILE_SIZE.enforce(len(text), None, source.file)
        if re.fullmatch(r"[^;<\n]*\.(xta|ta|xml)", text):
            raise InvalidError(f"{text} is the name of a file, not a model's text", hint="`load` reads a file")
        if source.text.lstrip().startswith("<"):
            # A string has no encoding to declare, and may start with blank lines, which a declaration may not follow.
            document = _read_xml(
                re.sub(r"<\?xml.*?\?>", "", source.text, count=1).encode(errors="replace"), source.file
            )
        else:
            document = read_xta(source)
        return checked(source.file, None, document, constants, Libraries(allow_libraries, to_run))
    except Error as error:
        raise Errors([error]) from None


def read_document(data: bytes, name: str) -> n.Document:
    """Raises Error or Errors."""
    allow_deep_nesting()
    is_xml = name.lower().endswith(".xml") or data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
    return _read_xml(data, name) if is_xml else read_xta(decode(data, name))


def _read_xml(data: bytes, name: str) -> n.Document:
    from tacheck.language.syntax.xml import read_xml  # lxml is slow to import

    return read_xml(data, name)


def checked(
    name: str,
    path: Path | None,
    document: n.Document,
    constants: Mapping[str, Constant],
    libraries: Libraries,
    watch: Watch | None = None,
) -> Loaded:
    overrides = {
        key: parse(Source(f"the value given for {key}", spelled(value)), "initialiser")
        for key, value in constants.items()
    }
    system = check_document(document, name, overrides, libraries, watch)
    again = partial(_again, name, document.original, dict(constants), libraries.allowed, libraries.folder)
    return Loaded(name, path, document, system, {key: system.value_of(key) for key in overrides}, again)


def _again(
    name: str, text: str | bytes, constants: Mapping[str, Constant], allowed: bool, folder: Path | None
) -> System:
    allow_deep_nesting()
    document = _read_xml(text, name) if isinstance(text, bytes) else read_xta(text_source(text, name))
    return checked(name, None, document, constants, Libraries(allowed, True, folder)).system


def compact(value: Data) -> str:
    if isinstance(value, list | dict):
        return f"{{{','.join(map(compact, value.values() if isinstance(value, dict) else value))}}}"
    return f'"{value}"' if isinstance(value, str) else str(value).lower()


def spelled(value: object) -> str:
    """A constant that the user gave, as it is written after -D."""
    if isinstance(value, str):
        return value
    if isinstance(value, int | float):
        return str(value).lower()
    if isinstance(value, Sequence):
        return f"{{{','.join(map(spelled, value))}}}"
    raise InvalidError(f"a constant must be a number, a Boolean or a list of them, not {value!r}")
