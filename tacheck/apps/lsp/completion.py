"""Offers what can stand at the cursor.

In this language a name is declared before its use, so only the text up to the cursor matters. The parser finishes that
with a stand-in for the word being typed. Where the stand-in lands in the tree decides which names fit, and the parser's
table says which keywords do.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from tacheck.apps.lsp.files import WORDS, Json
from tacheck.apps.lsp.hover import declaration
from tacheck.apps.lsp.names import CURSOR, Definition, Kind, Names, Role
from tacheck.apps.lsp.project import Project, dialect_of, mended_formula
from tacheck.base.errors import Source, Span
from tacheck.language.syntax.grammar import words_after
from tacheck.language.syntax.pieces import last_piece
from tacheck.language.syntax.queries import formula_text, split_formulas
from tacheck.language.typecheck.builtins import REAL_FUNCTIONS, builtin_scope
from tacheck.language.typecheck.scope import Memory, TypeName

_ITEM_KINDS: dict[Kind, int] = {
    "constant": 21, "variable": 6, "clock": 6, "channel": 23, "parameter": 6, "binder": 6, "field": 5, "type": 22,
    "function": 3, "template": 7, "instance": 7, "location": 20,
}  # fmt: skip
_KEYWORD, _SNIPPET = 14, 15
_FORMS = {
    "E<> p": ("E<> ${1:p}", "p can come to hold"),
    "A[] p": ("A[] ${1:p}", "p always holds"),
    "A[] not deadlock": ("A[] not deadlock", "something can always happen"),
    "A<> p": ("A<> ${1:p}", "p comes to hold in every run"),
    "E[] p": ("E[] ${1:p}", "p holds throughout some run"),
    "p --> q": ("${1:p} --> ${2:q}", "p is always followed by q"),
    "sup: e": ("sup: ${1:e}", "the greatest value of e"),
    "inf: e": ("inf: ${1:e}", "the least value of e"),
    "bounds: e": ("bounds: ${1:e}", "the values that e takes"),
    "Pr[<=T](<> p)": ("Pr[<=${1:T}](<> ${2:p})", "the probability that p comes to hold by time T"),
    "E[<=T; N](max: e)": ("E[<=${1:T}; ${2:N}](max: ${3:e})", "the mean over N runs of the greatest e"),
    "simulate [<=T] { e }": ("simulate [<=${1:T}] { ${2:e} \\}", "e over time in a random run"),
}


def complete(project: Project, uri: str, position: Json, takes_snippets: bool) -> list[Json]:
    text = project.texts[uri]
    if text is project.model and text.is_xml:
        return []
    cursor = text.offset(position)
    *_, last = None, *WORDS.finditer(text.text, 0, cursor)
    typed = last if last and last.end() == cursor else None
    if typed and (typed["number"] or (typed["comment"] and not re.fullmatch(r"(?s)/\*.*\*/", typed[0]))):
        return []
    start = typed.start() if typed and typed["name"] else cursor
    before, names = text.text[:start], Names()
    if (begun := _formula_start(project, uri, before)) is None:
        words = words_after(last_piece(before), "document", "model")
        if "NAME" not in words and before.rstrip(" \t").endswith("\n"):  # the line above may lack its semicolon
            before += ";"
            words |= words_after(last_piece(before), "document", "model")
        with suppress(RecursionError):
            names.add_model(project.reader.read(before + CURSOR).document)
        items = [*_names(names, in_query=False), *_keywords(words)]
    else:
        formula = Span(Source(uri, before + CURSOR), begun, start + len(CURSOR))
        with suppress(RecursionError):
            names.add_model(project.draft.document)
            names.add_query(mended_formula(formula).node)
        words = words_after(before[begun:], "query", dialect_of(formula))
        items = [*_names(names, in_query=True), *_keywords(words)]
        if not formula_text(formula._replace(end=start)):
            items = [*_forms(takes_snippets), *items]
    replaced = text.range(start, cursor)
    return [
        {"textEdit": {"range": replaced, "newText": item.pop("text", item["label"])}, "sortText": f"{order:05}", **item}
        for order, item in enumerate(items)
    ]


def _formula_start(project: Project, uri: str, before: str) -> int | None:
    """The offset at which the formula begins that the text ends in. None if it ends in none."""
    if project.texts[uri] is project.queries:
        *_, formula = split_formulas(Source(uri, before + CURSOR))
        return formula.start
    inside = (span for span in project.draft.document.queries if span.start <= len(before) <= span.end)
    return next((span.start for span in inside), None)


def _fits(definition: Definition, role: Role, names: Names, in_query: bool) -> bool:
    is_process = definition.kind in ("template", "instance")
    if role == "value":
        return not is_process or (in_query and (definition in names.running or not any(names.running)))
    return role == "member" or (is_process if role == "template" else definition.kind == "type")


def _names(names: Names, *, in_query: bool) -> Iterator[Json]:
    """The innermost first, and what is built in last."""
    if not names.offer:
        return
    role, known = names.offer
    if role == "member":
        known = sorted(known, key=lambda own: own.kind != "location")
    for own in known if role == "member" else reversed(known):
        if own.name.text != CURSOR and _fits(own, role, names, in_query) and getattr(own.syntax, "named", True):
            yield {"label": own.name.text, "kind": _ITEM_KINDS[own.kind], "detail": declaration(own)[:200]}
    built_in: dict[str, Kind] = {
        name: "type" if isinstance(symbol, TypeName) else "constant"
        for name, (_, symbol) in builtin_scope(Memory()).symbols.items()
    }
    built_in |= dict.fromkeys(["abs", *sorted(REAL_FUNCTIONS)], "function")
    if in_query and role == "value":
        yield {"label": "deadlock", "kind": _KEYWORD}
    taken = {own.name.text for own in known}
    for name, kind in built_in.items():
        if name not in taken and role in ("value", kind):
            yield {"label": name, "kind": _ITEM_KINDS[kind], "detail": "built in"}


def _keywords(words: set[str]) -> list[Json]:
    """After a dot the grammar takes a few keywords too, but only as names."""
    is_after_dot = {"xor", "NAME"} <= words and "and" not in words
    return [] if is_after_dot else [{"label": word, "kind": _KEYWORD} for word in sorted(words - {"NAME"})]


def _forms(takes_snippets: bool) -> Iterator[Json]:
    for label, (snippet, meaning) in _FORMS.items():
        item: Json = {"label": label, "kind": _SNIPPET, "detail": meaning}
        plain = re.sub(r"(?<= )[pe]$", "", label)
        yield item | ({"text": snippet, "insertTextFormat": 2} if takes_snippets else {"text": plain})
