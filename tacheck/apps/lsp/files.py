"""A model and its queries as the editor has them, and the protocol's way of counting positions."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from typing import Any, NamedTuple

from tacheck.language.syntax.files import text_source

Json = dict[str, Any]
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
# Comments, strings, numbers, names, and the operators of more than one character that matter here.
WORDS = re.compile(
    r'(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))|(?P<string>"[^"\n]*")|(?P<number>\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)'
    r"|(?P<quantifier>[AE](?:<>|\[\])|-->)|(?P<name>[A-Za-z_][\w$#]*)",
    re.DOTALL | re.ASCII,
)


class File(NamedTuple):
    uri: str
    text: str

    @property
    def is_xml(self) -> bool:
        return self.uri.lower().endswith(".xml") or self.text.lstrip("\ufeff \t\r\n").startswith("<")


class Files(NamedTuple):
    """One of the two may be missing. `encoding` is the one in whose units the editor counts columns."""

    model: File | None
    queries: File | None
    encoding: str


class Text:
    """Offsets are into `text`, which is as the front end reads it: without a BOM, and with \\n for each line's end."""

    def __init__(self, file: File, encoding: str):
        self.uri, self.text, self.is_xml = file.uri, text_source(file.text, file.uri).text, file.is_xml
        self._codec, self._unit = _UNITS[encoding]
        self._bom = self.units("\ufeff") * file.text.startswith("\ufeff")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text)), len(self.text) + 1]

    def units(self, part: str) -> int:
        return len(part) if part.isascii() else len(part.encode(self._codec, "surrogatepass")) // self._unit

    def line(self, number: int) -> tuple[int, int]:
        """Its start and end. Lines count from 0, and those past the end are empty."""
        if number >= len(self._starts) - 1:
            return len(self.text), len(self.text)
        return self._starts[number], self._starts[number + 1] - 1

    def line_of(self, offset: int) -> int:
        return bisect_right(self._starts, min(max(offset, 0), len(self.text))) - 1

    def at(self, line: int, column: int) -> int:
        """Of a line and column as tacheck's messages count them."""
        start, end = self.line(line - 1)
        return min(start + column - 1, end)

    def offset(self, position: Json) -> int:
        start, end = self.line(position["line"])
        wanted = max(position["character"] - self._bom * (not position["line"]), 0)
        line = self.text[start:end]
        return start + bisect_right(range(1, len(line) + 1), wanted, key=lambda length: self.units(line[:length]))

    def position(self, offset: int) -> Json:
        line = self.line_of(offset)
        return {"line": line, "character": self.units(self.text[self._starts[line] : offset]) + self._bom * (not line)}

    def range(self, start: int, end: int) -> Json:
        return {"start": self.position(max(start, 0)), "end": self.position(max(start, end, 0))}
