"""The words of a text that is known to parse, for cutting and patching it without losing its comments."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from textwrap import dedent
from typing import NamedTuple

from tacheck.language.syntax.queries import COMMENT

_TOKEN = re.compile(
    rf'({COMMENT})|\\[ \t]*\n|("[^"\n]*"|[\w$#]+|-u->|->|<<=|>>=|=<|=>|[-+*/%&|^<>=!:]=|&&|\|\||\S)', re.S
)
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class Token(NamedTuple):
    """`depth` counts the brackets around it; a bracket is not inside itself."""

    text: str
    start: int
    end: int
    depth: int


Edit = tuple[int, int, str]


def tokens(text: str) -> list[Token]:
    found, depth = [], 0
    for match in _TOKEN.finditer(text):
        if word := match[2]:
            change = _DEPTH.get(word, 0)
            found.append(Token(word, *match.span(), min(depth, depth + change)))
            depth += change
    return found


def comments(text: str) -> list[re.Match[str]]:
    return [match for match in _TOKEN.finditer(text) if match[1]]


def prose(found: Iterable[re.Match[str]]) -> str:
    """What the comments say, without their marks."""
    lines: list[str] = []
    for comment in (match[0] for match in found):
        if comment.startswith("//"):
            lines.append(comment[2:].removeprefix(" ").rstrip())
            continue
        first, _, rest = comment[2:-2].strip("*").partition("\n")
        if all(re.match(r"\s*(\*|$)", line) for line in rest.splitlines()):
            rest = re.sub(r"(?m)^[ \t]*\*+", "", rest)
        lines += f"{first.strip()}\n{dedent(rest)}".strip().splitlines()
    return "\n".join(line.rstrip() for line in lines).strip("\n")


def commented(text: str) -> list[str]:
    """The text as `//` lines, which, unlike a block comment, nothing in it can end early."""
    lines = dedent(text).strip("\n").rstrip().splitlines()
    return [(line if line.startswith("//") else f"// {line}").rstrip() for line in lines]


def on_one_line(text: str) -> str:
    """Without comments, and with its strings as they are."""
    words = tokens(text)
    return "".join(" " * (at > 0 and words[at - 1].end < word.start) + word.text for at, word in enumerate(words))


def split(words: Sequence[Token], *separators: str) -> list[list[Token]]:
    """Splits at the separators that are in no more brackets than the first word."""
    parts: list[list[Token]] = [[]]
    for word in words:
        if word.text in separators and word.depth == words[0].depth:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def statements(words: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """Each ends with its semicolon, or with the brace of a function, a template or a block such as `progress`."""
    start, has_body = 0, False
    for at, word in enumerate(words):
        if word.depth != words[0].depth:
            continue
        if word.text == "{":
            head = [before.text for before in words[start:at] if before.depth == word.depth]
            is_value = "=" in head or ":=" in head or (head[0] == "const" and head[-1] != ")")
            has_body = not is_value and head[-1] != "struct" and head[0] not in ("state", "trans")
        is_last = at + 1 == len(words) or words[at + 1].text != ";"
        if word.text == ";" or (word.text == "}" and has_body and is_last):
            yield words[start : at + 1]
            start, has_body = at + 1, False


def between(text: str, words: Sequence[Token]) -> str:
    return text[words[0].start : words[-1].end] if words else ""


def edited(text: str, edits: Iterable[Edit]) -> str:
    """The text with the edits made. They must not overlap."""
    parts, done = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        parts += [text[done:start], new]
        done = end
    return "".join([*parts, text[done:]])
