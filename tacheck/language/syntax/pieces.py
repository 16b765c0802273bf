"""Reads an .xta that is being edited, and parses only the pieces that have changed.

The text is cut between declarations and between edges. A piece from inside a template gets a made-up beginning and end,
so that each is a document to the parser. Its nodes are used again wherever the piece moves: only its `Place` changes.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple
from zlib import crc32

from tacheck.base.errors import Error, Position, Source, Span
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.derivation import Derived, Dialect
from tacheck.language.syntax.grammar import derive
from tacheck.language.syntax.parser import Mended, built
from tacheck.language.syntax.queries import is_blank
from tacheck.language.syntax.xta import in_either_syntax, without_queries

Level = Literal["global", "local", "edge"]
_BEFORE = {"global": "", "local": "process _(){", "edge": "process _(){state _;init _;trans "}
_AFTER = {"global": "", "local": " state _;init _;}", "edge": " _->_{};}"}
_LANDMARKS = re.compile(
    r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"|(?<![\w$#])(?:process|state|trans|system)(?![\w$#])|[{}();]'
    r"|,(?=\s*\w+\s*->)",
    re.DOTALL,
)
# By the part of the text, a landmark, and the depth of brackets after it: the next part; the level of a possible cut.
_PARTS = {
    ("heading", "{", 1): "local",
    ("local", "state", 1): "locations",
    ("locations", "trans", 1): "edge",
    ("edge", ";", 1): "end",
}
_ENDS: dict[tuple[str, str, int], Level] = {
    ("global", ";", 0): "global",
    ("global", "}", 0): "global",
    ("local", ";", 1): "local",
    ("local", "}", 1): "local",
    ("edge", ",", 1): "edge",
}
_FOLLOWS_BRACE = re.compile(r"(?>(?:\s|//[^\n]*)*)(?:void|int|bool|const|typedef|clock|chan)\b")
_CUTS_IN = 8  # one possible cut in so many is made. A hash of its text decides, so an edit moves no other cut


class Place:
    """The `locate` of a Source that is cut from `whole`, where its offsets are greater by `shift`."""

    def __init__(self, whole: str, shift: int):
        self.whole, self.shift = whole, shift

    def __call__(self, offset: int) -> Position:
        return Position.within(self.whole, min(max(offset + self.shift, 0), len(self.whole)))


class Draft(NamedTuple):
    """With `errors`, the document is a guess. It is not what the text says between the offsets in `patched`."""

    document: n.Document
    errors: list[Error]
    patched: list[tuple[int, int]]


class _Piece(NamedTuple):
    start: int
    first: Level
    last: Level
    text: str  # with its made-up beginning and end
    number: int  # among those with this text


class _Parsed(NamedTuple):
    source: Source
    place: Place
    derived: Derived
    mended: Mended


class Reader:
    """Reads the successive versions of one file. The spans of a draft are right until the next one is read."""

    def __init__(self, file: str):
        self._file = file
        self._parsed: dict[tuple[Dialect, str, int], _Parsed] = {}  # the last used come last
        self._room = 0

    def read(self, text: str) -> Draft:
        source = Source(self._file, text)
        try:
            (rest, queries), unclosed = without_queries(source), []
        except Error as error:
            rest, queries, unclosed = source, (), [error]
        pieces, drafts = list(_pieces(rest.text)), list[Draft]()
        self._room = max(self._room, 3 * len(pieces) + 20)

        def attempt(dialect: Dialect) -> Mended:
            drafts.append(
                self._draft(pieces if dialect == "model" else self._worth_retrying(pieces, text), dialect, text)
            )
            return Mended(drafts[-1].document, drafts[-1].errors)

        document, errors = in_either_syntax(attempt)
        patched = next((draft.patched for draft in drafts if draft.errors is errors), [])
        return Draft(document.but(queries=queries, original=text), unclosed or errors, patched)

    def _worth_retrying(self, pieces: list[_Piece], whole: str) -> list[_Piece]:
        """Most mistakes are mistakes in 3.x syntax too, and then the rest need not be read in that."""
        faulty = next(piece for piece in pieces if self._parse(piece, "model", whole).mended.errors)
        current, old = self._draft([faulty], "model", whole).errors, self._draft([faulty], "old", whole).errors
        return [faulty] if old and (old[0].line or 0) <= (current[0].line or 0) else pieces

    def _draft(self, pieces: list[_Piece], dialect: Dialect, whole: str) -> Draft:
        parsed = [self._parse(piece, dialect, whole) for piece in pieces]
        return Draft(
            _joined(pieces, [own.mended.node for own in parsed]),
            [error for own in parsed for error in own.mended.errors],
            [(start + own.place.shift, end + own.place.shift) for own in parsed for start, end in own.derived[2]],
        )

    def _parse(self, piece: _Piece, dialect: Dialect, whole: str) -> _Parsed:
        key, shift = (dialect, piece.text, piece.number), piece.start - len(_BEFORE[piece.first])
        if parsed := self._parsed.pop(key, None):
            parsed.place.whole, parsed.place.shift = whole, shift
            if parsed.mended.errors:  # they have their lines and columns in them
                parsed = parsed._replace(mended=built(parsed.derived, parsed.source))
        else:
            place, derived = Place(whole, shift), derive(piece.text, "document", dialect)
            source = Source(self._file, piece.text, place)
            parsed = _Parsed(source, place, derived, built(derived, source))
        self._parsed[key] = parsed
        if len(self._parsed) > self._room:
            del self._parsed[next(iter(self._parsed))]
        return parsed


def offset_of(span: Span) -> int | None:
    """Where the span starts in its file. None for a span inside XML, which only knows its line and column."""
    place = span.source.locate
    return span.start + place.shift if isinstance(place, Place) else None if place else span.start


def last_piece(text: str) -> str:
    """A document that ends as the text does, and is quicker to parse."""
    *_, piece = _pieces(text)
    return piece.text


def _pieces(text: str) -> Iterator[_Piece]:
    seen = Counter[str]()
    ends: list[tuple[int, Level]] = [(0, "global"), *_cuts(text), (len(text), "global")]
    for (start, first), (end, last) in pairwise(ends):
        wrapped = _BEFORE[first] + text[start:end] + _AFTER[last]
        seen[wrapped] += 1
        yield _Piece(start, first, last, wrapped, seen[wrapped])


def _cuts(text: str) -> Iterator[tuple[int, Level]]:
    """A stretch from one template to the next is cut only if its brackets match: mending it needs to see it whole."""
    cuts: list[tuple[int, Level]] = []
    part, depth, previous, is_sound = "global", 0, 0, True
    for found in _LANDMARKS.finditer(text):
        word, end = found[0], found.end()
        if word in ("process", "system"):
            if is_sound and not depth and part == "global":
                yield from cuts
                if previous and is_blank(text[previous : found.start()]):
                    yield found.start(), "global"
            if word == "system":
                return
            cuts, part, depth, is_sound = [], "heading", 0, True
            continue
        depth += (word in ("{", "(")) - (word in ("}", ")"))
        is_sound &= depth >= 0 and (depth == 1 or word not in ("state", "trans"))
        part = "global" if (word, depth) == ("}", 0) else _PARTS.get((part, word, depth), part)
        if level := _ENDS.get((part, word, depth)):
            is_end = word != "}" or _FOLLOWS_BRACE.match(text, end)
            if is_end and crc32(text[previous:end].encode(errors="replace")) % _CUTS_IN == 0:
                cuts.append((end, level))
            previous = end
    if is_sound:  # whatever is still open is unfinished, and not amiss
        yield from cuts


def _joined(pieces: list[_Piece], parts: list[n.Document | None]) -> n.Document:
    declarations: list[n.Global] = []
    system: tuple[tuple[n.Name, int], ...] = ()
    for piece, part in zip(pieces, parts, strict=True):
        if part is None:
            continue
        own, system = list(part.declarations), part.system or system
        if piece.last == "edge" and own and isinstance(last := own[-1], n.Template):
            own[-1] = last.but(edges=last.edges[:-1])
        if piece.first != "global" and own and isinstance(rest := own[0], n.Template):
            del own[0]
            if declarations and isinstance(head := declarations[-1], n.Template):
                declarations[-1] = _continued(head, rest, piece.first)
        declarations += own
    return n.Document(tuple(declarations), system)


def _continued(head: n.Template, rest: n.Template, level: Level) -> n.Template:
    if level == "edge":
        return head.but(edges=head.edges + rest.edges)
    declarations = head.declarations + rest.declarations
    return rest.but(name=head.name, parameters=head.parameters, declarations=declarations, is_bare=head.is_bare)
