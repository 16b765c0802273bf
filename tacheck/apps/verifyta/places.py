"""Where a message points. In XML, UPPAAL names an element by its XPath, and counts the lines inside it."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from functools import cached_property
from pathlib import Path
from xml.parsers import expat

from tacheck.base.errors import Error, Located
from tacheck.language.syntax.files import read_bytes

_NUMBERED = ("template", "location", "branchpoint", "transition", "label", "query")


class Places:
    def __init__(self, model: str):
        self._model = model

    def of(self, message: Located) -> str:
        """Empty for a message about no file."""
        if message.file == self._model and message.line:
            before = bisect_right(self._starts, (message.line, message.column or 1), key=lambda start: start[:2])
            if before:
                line, _, path = self._starts[before - 1]
                return f"{message.file}:{path}:{message.line - line + 1}:"
        return "".join(f"{part}:" for part in (message.file, message.line) if part is not None)

    @cached_property
    def _starts(self) -> list[tuple[int, int, str]]:
        """The line, column and path of each element; none unless the model is well-formed XML. lxml has no columns."""
        parser, starts = expat.ParserCreate(), list[tuple[int, int, str]]()
        inside = [("", Counter[str]())]

        def enter(tag: str, _: object) -> None:
            path, children = inside[-1]
            children[tag] += 1
            inside.append((f"{path}/{tag}" + f"[{children[tag]}]" * (tag in _NUMBERED), Counter()))
            starts.append((parser.CurrentLineNumber, parser.CurrentColumnNumber + 1, inside[-1][0]))

        def refuse(*_: object) -> None:
            raise ValueError("entities are not expanded")

        parser.StartElementHandler, parser.EndElementHandler = enter, lambda _: inside.pop()
        parser.EntityDeclHandler = refuse
        try:
            parser.Parse(read_bytes(Path(self._model), self._model) if Path(self._model).is_file() else b"", True)
        except (expat.ExpatError, ValueError, LookupError, Error):
            return []
        return starts
