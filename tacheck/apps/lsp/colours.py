"""Semantic tokens. Editors have no grammar for these files, so comments, numbers and keywords are among them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tacheck.apps.lsp.files import WORDS, Text
from tacheck.apps.lsp.names import TYPE_WORDS, Kind
from tacheck.apps.lsp.project import Project
from tacheck.language.syntax.grammar import keywords
from tacheck.language.typecheck.builtins import REAL_FUNCTIONS, builtin_scope
from tacheck.language.typecheck.scope import Memory, TypeName

TYPES = [
    "comment", "string", "number", "keyword", "type", "variable", "parameter", "property", "function", "class", "event",
    "enumMember",
]  # fmt: skip
MODIFIERS = ["declaration", "readonly", "defaultLibrary"]
_DECLARATION, _READONLY, _BUILT_IN = 1, 2, 4
_OF_KIND: dict[Kind, str] = {
    "constant": "variable", "variable": "variable", "clock": "variable", "channel": "event", "parameter": "parameter",
    "binder": "parameter", "field": "property", "type": "type", "function": "function", "template": "class",
    "instance": "class", "location": "enumMember",
}  # fmt: skip
_QUERY_WORDS = ("deadlock", "sup", "inf", "bounds", "Pr", "E", "simulate", "min", "max", "U", "R", "X", "query")


def colours(project: Project, uri: str) -> list[int]:
    text, data, line, column = project.texts[uri], list[int](), 0, 0
    if text is project.model and text.is_xml:
        return data
    done = at = 0  # columns are counted on from the token before, since a line may be very long
    for start, end, type_, modifiers in _tokens(project, text):
        for part in re.compile(r"[^\n]+").finditer(text.text, start, end):
            own = text.line_of(part.start())
            if own == line and data:
                at += text.units(text.text[done : part.start()])
            else:
                at, column = text.position(part.start())["character"], 0
            data += [own - line, at - column, text.units(part[0]), TYPES.index(type_), modifiers]
            line, column, done = own, at, part.start()
    return data


def _tokens(project: Project, text: Text) -> Iterator[tuple[int, int, str, int]]:
    links = {
        project.start(span): (span, own) for span, own in project.names.links.items() if span.source.file == text.uri
    }
    built_in = builtin_scope(Memory())
    for word in WORDS.finditer(text.text):
        span, definition = links.get(word.start(), (None, None))
        if word.lastgroup != "name":
            yield *word.span(), "keyword" if word["quantifier"] else str(word.lastgroup), 0
        elif definition:
            is_fixed = definition.shape.is_constant and definition.kind not in ("function", "type")
            modifiers = _DECLARATION * (span == definition.name.span) + _READONLY * is_fixed
            yield *word.span(), _OF_KIND[definition.kind], modifiers
        elif word[0] in TYPE_WORDS or isinstance(built_in.find(word[0]), TypeName):
            yield *word.span(), "type", _BUILT_IN
        elif word[0] in keywords() or (word[0] in _QUERY_WORDS and (not span or word[0] == "deadlock")):
            yield *word.span(), "keyword", 0
        elif word[0] in REAL_FUNCTIONS or word[0] == "abs":
            yield *word.span(), "function", _BUILT_IN
        elif built_in.find(word[0]):
            yield *word.span(), "variable", _BUILT_IN + _READONLY
