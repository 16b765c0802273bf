"""Long tables of plain numbers, which would be slow to read as a token and several nodes for each.

Inside a list in braces, a long stretch of elements that are only numbers, or lists of numbers, is one token to lark
and one `Numbers` node. Whatever these patterns do not match is parsed as usual.
"""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from tacheck.base.errors import Span
from tacheck.language.syntax import nodes as n

SHORTEST = 200  # characters of a stretch
_DEEPEST = 5  # levels of braces within an element
_COMMENT = r"//[^\n]*+|/\*(?s:.*?)\*/"
# A repeated group is made atomic, and not possessive, which Python gets wrong before 3.11.5.
_GAP = rf"\s*+(?>(?:(?:{_COMMENT})\s*+)*)"
# Without leading zeros, which JSON refuses. Every one fits in 32 bits; the few others that do are left to lark.
_WHOLE = r"(?:[1-9][0-9]{0,8}+|0|1[0-9]{9}|20[0-9]{8}|21[0-3][0-9]{7}|2147483647)(?![0-9])"
_NUMBER = rf"(?:-?+{_WHOLE}(?>(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?)|true|false)"


@cache
def _stretch() -> re.Pattern[str]:
    element = _NUMBER
    for _ in range(_DEEPEST):
        element = rf"(?:{_NUMBER}|\{{(?>(?:{_GAP}{element}{_GAP}(?:,(?!{_GAP}\}})|(?=\}})))+)\}})"
    return re.compile(rf"{_GAP}({element}(?={_GAP}[,}}])(?:{_GAP},{_GAP}{element}(?={_GAP}[,}}])){{0,20000}})")


def stretch_at(text: str, offset: int) -> tuple[int, int] | None:
    """The start and end of a long stretch of whole elements, if one comes next."""
    found = _stretch().match(text, offset) if len(text) - offset > SHORTEST else None
    return found.span(1) if found and len(found[1]) >= SHORTEST else None


def values_of(numbers: n.Numbers) -> list[Any]:
    """Each element as an int, a float, or a list of such."""
    import json

    text = re.sub(_COMMENT, "", numbers.span.source.text[numbers.span.start : numbers.span.end])
    text = "".join(text.split()).replace("true", "1").replace("false", "0").replace("{", "[").replace("}", "]")
    values: list[Any] = json.loads(f"[{text}]")
    return values


def elements_of(braces: n.Braces) -> list[tuple[n.Name | None, n.Initialiser]]:
    """With a node for every number, as if lark had seen each."""
    elements: list[tuple[n.Name | None, n.Initialiser]] = []
    for name, value in braces.elements:
        elements += _spelt_out(value.span) if isinstance(value, n.Numbers) else [(name, value)]
    return elements


def _spelt_out(stretch: Span) -> list[tuple[n.Name | None, n.Initialiser]]:
    open_lists: list[tuple[Span, list[tuple[n.Name | None, n.Initialiser]]]] = [(stretch, [])]
    for found in re.compile(rf"{_COMMENT}|([{{}}]|{_NUMBER})").finditer(stretch.source.text, *stretch[1:]):
        word, span = found[1], Span(stretch.source, *found.span())
        if word == "{":
            open_lists.append((span, []))
        elif word == "}":
            brace, elements = open_lists.pop()
            open_lists[-1][1].append((None, n.Braces(brace, tuple(elements))))
        elif word:
            open_lists[-1][1].append((None, _number(span, word)))
    return open_lists[0][1]


def _number(span: Span, word: str) -> n.Expr:
    if word[0] == "-":
        return n.Prefix(span, "-", _number(span._replace(start=span.start + 1), word[1:]))
    if word in ("true", "false"):
        return n.Number(span, int(word == "true"), True)
    return n.Number(span, int(word)) if word.isdigit() else n.Inexact(span, word)
