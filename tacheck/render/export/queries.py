"""Queries with their comments, between a .q file, `query { }` blocks and the XML's <queries>."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tacheck.base.errors import Source, Span
from tacheck.language.syntax.queries import is_formula, split_formulas
from tacheck.language.syntax.xml import saved_with
from tacheck.render.export.elements import Element, add, set_text, text_of
from tacheck.render.export.tokens import commented, comments, on_one_line, prose, statements, tokens
from tacheck.tools.expected import is_stated, saved_answer


def _span(text: str) -> Span:
    return Span(Source("", text), 0, len(text))


def has_queries(root: Element) -> bool:
    return any(is_formula(_span(text_of(formula))) for formula in root.iterfind("queries/query/formula"))


def _add(root: Element, formula: str, comment: str, position: int | None = None) -> None:
    holder = root.find("queries")
    query = add(add(root, "queries") if holder is None else holder, "query")
    add(query, "formula", formula)
    add(query, "comment", comment)
    if position is not None and holder is not None:
        holder.insert(len(holder.findall("option")) + position, query)


def move_blocks(root: Element) -> None:
    """UPPAAL's editor does not list the `query { }` blocks after the system line, so they become its kind of query."""
    for system in root.iterfind("system"):
        text, kept, done, moved = text_of(system), list[str](), 0, 0
        parts = statements(tokens(text))
        for words in parts:
            if words[0].text == "system":
                kept.append(text[: (done := words[-1].end)])
                break
        for words in parts:
            if words[0].text == "query":
                formula = on_one_line(text[words[1].end : words[-1].start])
                rest = re.match(r"[ \t]*//.*", text[words[-1].end :])
                end = words[-1].end + (rest.end() if rest else 0)
                _add(root, formula, prose(comments(text[done:end])), moved)
                done, moved = end, moved + 1
            else:
                kept.append(text[done : (done := words[-1].end)])
        if moved:
            set_text(system, "".join([*kept, text[done:]]))


def add_query_file(root: Element, source: Source) -> None:
    """A heading is an entry of its own, as in the editor. So are the comments after the last query."""
    done = 0
    for line in split_formulas(source):
        if formula := on_one_line(source.text[line.start : line.end]):
            comment = prose(comments(source.text[done : line.end]))
            if is_formula(line):
                _add(root, formula, comment)
            else:
                _add(root, "", f"{comment}\n{formula}".strip())
            done = line.end
    if comment := prose(comments(source.text[done:])):
        _add(root, "", comment)


def query_file(root: Element) -> str:
    return "\n".join("".join(f"{line}\n" for line in lines) for lines in _entries(root) if lines)


def _entries(root: Element) -> Iterator[list[str]]:
    for query in root.iterfind("queries/query"):
        for text in [text_of(formula) for formula in query.iterfind("formula")] or [""]:
            formula = on_one_line(text)
            lines = [*commented(text_of(query.find("comment"))), *commented(prose(comments(text)))]
            if not is_formula(_span(text)):
                yield [*commented(formula), *lines]
                continue
            # A .q file has no place for <expect> and <result>, but `check --expected` is to go on finding them.
            saved = saved_answer(saved_with(query), _span(text))
            if saved and not is_stated(_span(text), _span(text_of(query.find("comment")))):
                lines.append(f"// expect: {' '.join(saved.split())}")
            yield [*lines, formula]


def drop_results(root: Element) -> bool:
    """Removes what UPPAAL saved of its answers, and says whether there was any."""
    saved = [(query, result) for query in root.iterfind("queries/query") for result in query.findall("result")]
    for query, result in saved:
        query.remove(result)
    return bool(saved)
