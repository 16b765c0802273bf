"""What the front end makes of a model and its queries. Each stage is worked out when a request first needs it."""

from __future__ import annotations

import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from tacheck.apps.lsp.files import Files, Json, Text
from tacheck.apps.lsp.names import Definition, Names
from tacheck.base.errors import Error, Errors, Remark, Source, Span
from tacheck.base.limits import Limit
from tacheck.language.loading import read_document
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.derivation import Dialect
from tacheck.language.syntax.grammar import derive
from tacheck.language.syntax.parser import Mended, built
from tacheck.language.syntax.pieces import Draft, Place, Reader, offset_of
from tacheck.language.syntax.queries import (
    is_about_games,
    is_formula,
    is_statistical,
    is_strategic,
    split_formulas,
    without_under,
)
from tacheck.language.typecheck.libraries import Libraries
from tacheck.language.typecheck.scope import Memory, Symbol
from tacheck.language.typecheck.system import System, check_document

_NOTHING = n.Document((), ())


class Checked(NamedTuple):
    """`meanings` has what each declaration came to, perhaps several times: a template is checked for its arguments."""

    system: System | None
    errors: tuple[Error, ...]
    warnings: tuple[Remark, ...]
    meanings: dict[Span, list[tuple[Symbol, Memory]]]


class Project:
    def __init__(self, files: Files, reader: Reader | None = None):
        self.files = files
        self.model, self.queries = (Text(file, files.encoding) if file else None for file in files[:2])
        self.texts = {text.uri: text for text in (self.model, self.queries) if text}
        self.reader = reader or Reader(self.model.uri if self.model else "")

    @cached_property
    def draft(self) -> Draft:
        if not self.model:
            return Draft(_NOTHING, [], [])
        try:
            Limit.FILE_SIZE.enforce(len(self.model.text), None, self.model.uri)
            if not self.model.is_xml:
                return self.reader.read(self.model.text)
            # The editor has decoded it already.
            text = re.sub(r"""^(<\?xml[^>]*?)(encoding\s*=\s*["'][\w.-]*["'])""", _blanked, self.model.text)
            return Draft(read_document(text.encode(errors="replace"), self.model.uri), [], [])
        except Error as error:
            return Draft(_NOTHING, [error], [])
        except Errors as found:
            return Draft(_NOTHING, list(found.errors), [])

    @cached_property
    def formulas(self) -> list[Span]:
        """The formulas inside the model, and those in the query file beside it."""
        beside = split_formulas(Source(self.queries.uri, self.queries.text)) if self.queries else ()
        return list(filter(is_formula, [*self.draft.document.queries, *beside]))

    @cached_property
    def parsed_formulas(self) -> dict[Span, Mended]:
        """Only formulas in plain text are parsed here: those inside XML have no offset in the file."""
        return {formula: mended_formula(formula) for formula in self.formulas if offset_of(formula) is not None}

    @cached_property
    def names(self) -> Names:
        names = Names()
        with suppress(RecursionError):  # far past the limit of nesting, which the checker reports
            names.add_model(self.draft.document)
            for mended in self.parsed_formulas.values():
                names.add_query(mended.node)
        return names

    @cached_property
    def checked(self) -> Checked:
        """Runs the type checker, even on a draft that was mended after a syntax error. No library is loaded."""
        meanings = defaultdict[Span, list[tuple[Symbol, Memory]]](list)
        if not self.model:
            return Checked(None, (), (), meanings)

        def watch(memory: Memory, name: n.Name, symbol: Symbol) -> None:
            meanings[name.span].append((symbol, memory))

        try:
            system = check_document(self.draft.document, self.model.uri, {}, Libraries(False, False), watch)
        except Error as error:
            return Checked(None, (error,), (), meanings)
        except Errors as found:
            return Checked(None, found.errors, found.warnings, meanings)
        return Checked(None if self.draft.errors else system, (), system.warnings, meanings)

    def start(self, span: Span) -> int:
        if (offset := offset_of(span)) is not None:
            return offset
        position = span.position
        return self.texts[span.source.file].at(position.line, position.column)

    def extent(self, span: Span) -> tuple[int, int]:
        """The offsets of a span in its file, without the space and comments around it."""
        own = span.source.text[span.start : span.end]
        bare = re.sub(r"(?s)//[^\n]*|/\*.*?\*/", lambda comment: " " * len(comment[0]), own)
        start, end = span.end - len(bare.lstrip()), span.start + len(bare.rstrip())
        return self.start(span._replace(start=start)), self.start(span._replace(start=max(start, end)))

    def range(self, span: Span) -> Json:
        return self.texts[span.source.file].range(*self.extent(span))

    def location(self, span: Span) -> Json:
        return {"uri": span.source.file, "range": self.range(span)}

    def name_at(self, uri: str, position: Json) -> tuple[Span, Definition | None] | None:
        """The name that the cursor is in or just after, with its declaration."""
        if self.texts[uri].is_xml and self.texts[uri] is self.model:
            return None
        offset = self.texts[uri].offset(position)
        for span, definition in self.names.links.items():
            if span.source.file == uri and 0 <= offset - self.start(span) <= span.end - span.start:
                return span, definition
        return None


def _blanked(found: re.Match[str]) -> str:
    return found[1] + re.sub(".", " ", found[2])


def dialect_of(formula: Span) -> Dialect:
    return "game" if is_strategic(formula) else "statistical" if is_statistical(formula) else "query"


def mended_formula(formula: Span) -> Mended:
    whole, text = formula.source, formula.source.text[formula.start : formula.end]
    source = Source(
        whole.file,
        without_under(formula)[0].source.text if is_about_games(formula) else text,
        Place(whole.text, formula.start),
    )
    return built(derive(source.text, "query", dialect_of(formula)), source)
