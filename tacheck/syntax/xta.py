"""Reads a model in .xta form, in current or 3.x syntax."""

import re
from collections.abc import Callable

from tacheck.errors import Error, Errors, InvalidError, Remark, Source, Span
from tacheck.syntax import nodes as n
from tacheck.syntax.derivation import Dialect, SyntaxFault
from tacheck.syntax.nodes import Document
from tacheck.syntax.parser import parse

_MOST_ERRORS = 10
_WORTH_RETRYING = 200_000  # characters: each further error costs another parse
_LANDMARKS = r'(?s)//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"|(?<![\w$#])(?:system|query)(?![\w$#])|[{};]'
_MIXED = "this is 3.x syntax, which UPPAAL refuses in a model that also uses current syntax"


def read_xta(source: Source) -> Document:
    rest, queries = without_queries(source)
    return in_either_syntax(lambda dialect: _read(rest, dialect)).but(queries=queries, original=source.text)


def without_queries(source: Source) -> tuple[Source, tuple[Span, ...]]:
    """Blank out the `query { ... }` blocks after the system line, and give their formulas."""
    text, kept, formulas = source.text, list[str](), list[Span]()
    depth, has_system, is_after_system, keyword, start, done = 0, False, False, None, 0, 0
    for found in re.finditer(_LANDMARKS, text) if "query" in text else ():
        word = found[0]
        has_system |= word == "system"
        is_after_system |= has_system and word == ";"
        depth += (word == "{") - (word == "}")
        if word == "query" and is_after_system and not depth and keyword is None:
            keyword = found
        elif keyword and word == "{" and depth == 1:
            start = found.end()
        elif keyword and word == "}" and not depth:
            formulas.append(Span(source, start, found.start()))
            kept += [text[done : keyword.start()], re.sub(r"[^\n]", " ", text[keyword.start() : found.end()])]
            keyword, done = None, found.end()
    if keyword:
        raise InvalidError("this query is never closed", Span(source, *keyword.span()), hint="write query { E<> p }")
    return source.but(text="".join([*kept, text[done:]])), tuple(formulas)


def in_either_syntax(read: Callable[[Dialect], Document]) -> Document:
    """Try current syntax, then 3.x. If both fail, report the attempt that got further."""
    try:
        document = read("model")
    except Errors as current:
        if not isinstance(current.errors[0], SyntaxFault):
            raise
        try:
            document = read("old")
        except Errors as old:
            first, second = current.errors[0], old.errors[0]
            further = (second.line or 0) > (first.line or 0) and len(old.errors) <= len(current.errors)
            raise (old if further else current) from None
        remark = Remark.of(current.errors[0])
        remark.message = _MIXED
        return _warned_if_current(document, remark)
    bare = next((part for part in document.declarations if isinstance(part, n.Template) and part.is_bare), None)
    return _warned_if_current(document, Remark(_MIXED, bare.name.span, hint="add ()")) if bare else document


def _warned_if_current(document: Document, warning: Remark) -> Document:
    """If it has anything that 3.x lacks."""
    for node in n.walk(document.declarations):
        is_typed_constant = isinstance(node, n.Type) and "const" in node.qualifiers and node.span.text == node.word
        is_struct = isinstance(node, n.Type) and node.fields
        if isinstance(node, n.Typedef | n.Function | n.Binder | n.Hook | n.Import) or is_typed_constant or is_struct:
            return document.but(warnings=(*document.warnings, warning))
    return document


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
