"""Reads a model in .xta form, in current or 3.x syntax."""

import re
from collections.abc import Callable

from tacheck.base.errors import Errors, InvalidError, Remark, Source, Span
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.derivation import Dialect, SyntaxFault
from tacheck.language.syntax.nodes import Document
from tacheck.language.syntax.parser import Mended, mend

_LANDMARKS = r'(?s)//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"|(?<![\w$#])(?:system|query)(?![\w$#])|[{};]'
_MIXED = "this is 3.x syntax, which UPPAAL refuses in a model that also uses current syntax"


def read_xta(source: Source) -> Document:
    rest, queries = without_queries(source)
    document = faultless(in_either_syntax(lambda dialect: mend(rest, "document", dialect)))
    return document.but(queries=queries, original=source.text)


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


def in_either_syntax(read: Callable[[Dialect], Mended]) -> Mended:
    """Try current syntax, then 3.x. If both fail, give the attempt that got further."""
    document, errors = current = read("model")
    if not errors:
        bare = next((part for part in document.templates if part.is_bare), None)
        return (
            Mended(_warned_if_current(document, Remark(_MIXED, bare.name.span, hint="add ()")), []) if bare else current
        )
    if not isinstance(errors[0], SyntaxFault):
        return current
    if (old := read("old")).errors:
        is_further = (old.errors[0].line or 0) > (errors[0].line or 0) and len(old.errors) <= len(errors)
        return old if is_further else current
    remark = Remark.of(errors[0])
    remark.message = _MIXED
    return Mended(_warned_if_current(old.node, remark), [])


def faultless(mended: Mended) -> Document:
    if mended.errors:
        raise Errors(mended.errors)
    document: Document = mended.node
    return document


def _warned_if_current(document: Document, warning: Remark) -> Document:
    """Adds the warning if the document has anything that 3.x syntax lacks."""
    for node in n.walk(document.declarations):
        is_typed_constant = isinstance(node, n.Type) and "const" in node.qualifiers and node.span.text == node.word
        is_struct = isinstance(node, n.Type) and node.fields
        if isinstance(node, n.Typedef | n.Function | n.Binder | n.Hook | n.Import) or is_typed_constant or is_struct:
            return document.but(warnings=(*document.warnings, warning))
    return document
