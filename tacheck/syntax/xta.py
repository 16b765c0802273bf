"""Reads a model in .xta form, in current or 3.x syntax."""

import re
from collections.abc import Callable

from tacheck.errors import Error, Errors, Source
from tacheck.syntax.derivation import Dialect, SyntaxFault
from tacheck.syntax.nodes import Document
from tacheck.syntax.parser import parse

_MOST_ERRORS = 10
_WORTH_RETRYING = 200_000  # characters: each further error costs another parse


def read_xta(source: Source) -> Document:
    return in_either_syntax(lambda dialect: _read(source, dialect))


def in_either_syntax(read: Callable[[Dialect], Document]) -> Document:
    """Try current syntax, then 3.x. If both fail, report the attempt that got further."""
    try:
        return read("model")
    except Errors as current:
        if not isinstance(current.errors[0], SyntaxFault):
            raise
        try:
            return read("old")
        except Errors as old:
            first, second = current.errors[0], old.errors[0]
            further = (second.line or 0) > (first.line or 0) and len(old.errors) <= len(current.errors)
            raise (old if further else current) from None


def _read(source: Source, dialect: Dialect) -> Document:
    errors: list[Error] = []
    text, resumes_at = source.text, -1
    while len(errors) < _MOST_ERRORS:
        try:
            document: Document = parse(Source(source.file, text), "document", dialect)
        except SyntaxFault as fault:
            if fault.reached <= resumes_at:  # caused by what was blanked out, not by the user
                break
            errors.append(fault)
            if len(text) > _WORTH_RETRYING:
                break
            text, resumes_at = _without_statement(text, fault.reached)
        except Error as error:
            errors.append(error)
            break
        else:
            if not errors:
                return document
            break
    raise Errors(errors)


def _without_statement(text: str, offset: int) -> tuple[str, int]:
    """Blank out the statement around a syntax error. Also gives the end of the word after it."""
    start = max(text.rfind(mark, 0, offset) for mark in ";{}") + 1
    end = text.find(";", offset) + 1 or len(text)
    removed = text[start:end]
    if re.search(r"[{}]|/\*|\*/|\b(state|init|trans)\b", removed):
        return text, len(text)
    following = re.compile(r"\s*[^\s;]*").match(text, end)
    return text[:start] + re.sub(r"[^\n]", " ", removed) + text[end:], following.end() if following else end
