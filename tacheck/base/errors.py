"""Positions in the user's files, and everything that a user can cause."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple

from tacheck.base.record import Record


class Position(Record):
    """A place in a file. Lines and columns count from 1; `source` is that whole line."""

    line: int
    column: int
    source: str

    @staticmethod
    def within(text: str, offset: int) -> Position:
        start = text.rfind("\n", 0, offset) + 1
        end = text.find("\n", offset)
        return Position(text.count("\n", 0, start) + 1, offset - start + 1, text[start : end if end >= 0 else None])


class Source(Record):
    """Text to parse: a whole file, or a piece of one whose `locate` maps offsets back into the file."""

    file: str
    text: str
    locate: Callable[[int], Position] | None = None


class Span(NamedTuple):
    source: Source
    start: int
    end: int

    @property
    def position(self) -> Position:
        locate = self.source.locate
        return locate(self.start) if locate else Position.within(self.source.text, self.start)

    @property
    def line(self) -> int:
        return self.position.line

    @property
    def text(self) -> str:
        """What the user wrote, on one line."""
        return " ".join(self.source.text[self.start : self.end].replace("\\\n", " ").split())

    def to(self, other: Span) -> Span:
        return Span(self.source, self.start, other.end)


class Located:
    """A message about a place in a file."""

    def __init__(self, message: str, span: Span | None = None, *, hint: str | None = None, file: str | None = None):
        position = span.position if span else None
        self.message = f"{message}; {hint}" if hint else message
        self.file = span.source.file if span else file
        self.line = position.line if position else None
        self.column = position.column if position else None
        self.source_line = position.source if position else None
        self._width = span.end - span.start if span else 0

    def __str__(self) -> str:
        where = ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)
        return f"{where}: {self.message}" if where else self.message

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the arguments, which refer to the whole text of the model."""
        return type(self).__new__, (type(self),), vars(self)


class Remark(Located):
    """A warning: legal, but probably not what was meant."""

    @staticmethod
    def of(error: Error) -> Remark:
        remark = Remark(error.message)
        vars(remark).update(vars(error))
        return remark


class Error(Located, Exception):
    """Anything that a user can cause. Has `kind`, `message`, `file`, `line` and `column`."""

    kind: ClassVar[str] = "invalid"
    _is_bad_input: ClassVar[bool] = True  # else a query with this error is valid, and merely has no answer


class InvalidError(Error):
    """A model, query, option or file is wrong."""


class UnsupportedError(Error):
    """Legal in UPPAAL, but beyond tacheck or one of its limits."""

    kind = "unsupported"
    _is_bad_input = False


class RunError(Error):
    """The model failed while running: a range, an index, a division by zero."""

    kind = "runtime"
    trace: Any = None  # the tacheck.Trace that leads to the failure


class Errors(Exception):
    """Every error that one stage found, in the order of the text."""

    def __init__(self, errors: Iterable[Error], warnings: Iterable[Remark] = ()):
        self.errors = tuple(errors)
        self.warnings = tuple(warnings)


def suggestion(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches  # only a mistake needs it

    by_lower_case = {name.lower(): name for name in known if name != word}
    near = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.65)
    return f"did you mean '{by_lower_case[near[0]]}'?" if near else None
