"""Runs lark over a piece of text, and words its complaints."""

from __future__ import annotations

import re
import sys
from functools import cache
from io import BytesIO
from pathlib import Path

import lark
from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from tacheck.cache import fingerprint, read_cached, write_cached
from tacheck.errors import Source, Span, UnsupportedError, suggestion
from tacheck.syntax.derivation import NO_JUMPS, Derivation, Dialect, SyntaxFault, grammar_files

_LABELS = [
    "document", "locals", "parameters", "condition", "binders", "synchronisation", "expressions", "initialiser", "rate"
]  # fmt: skip
# What people type out of habit from C or from the XML format, with the advice for it. Each ends at the fault.
_HABITS = (
    (r"\bswitch\s*\(.*\)\s*\{$|\b(break|continue)\s*\}$", NO_JUMPS),
    (r"\bfor\s*\(\s*int$", "declare the counter at the top of the block, or write for (i : int[0,N])"),
    (r"\bcommitted$", "the keyword is 'commit'"),
    (r"[{;]\s*update$|^\s*update$", "the keyword is 'assign'"),
    (r"\bbroadcast\s+urgent$", "write 'urgent broadcast'"),
    (r"\bsystem\b.*\($", "name the process first: 'P1 = P(1); system P1;'"),
    (r"\b0x\w*$", "numbers are decimal"),
    (r"=>$", "write 'imply', or '>=' to compare"),
    (r"->\s*\w+\s*[;,]$", "an edge needs braces, even empty ones: { }"),
)
_LABELS_IN_ORDER = ("select", "guard", "sync", "assign")


class _Refused(Exception):
    def __init__(self, token: Token):
        self.token = token


def _refuse_extensions(token: Token) -> Token:
    if token == "dynamic":
        raise _Refused(token)
    return token


@cache
def _parser(dialect: Dialect) -> Lark:
    """Not with lark's own cache, which unpickles a damaged file, and logs a traceback when the disk is full."""
    grammar = "\n".join(file.read_text(encoding="utf-8") for file in grammar_files(dialect))
    name = f"{dialect}-{fingerprint(sys.version, lark.__version__, grammar, Path(__file__))}.lalr"
    if saved := read_cached(name):
        return Lark.load(BytesIO(saved))
    parser = Lark(
        grammar,
        parser="lalr",
        lexer="basic",
        start=_LABELS if dialect in ("model", "old") else ["query"],
        lexer_callbacks={"NAME": _refuse_extensions} if dialect == "model" else {},
    )
    parser.save(tables := BytesIO())
    write_cached(name, tables.getvalue())
    return parser


def derive(source: Source, rule: str, dialect: Dialect) -> Derivation:
    parser = _parser(dialect)
    try:
        tree = parser.parse(source.text, start=rule)
    except _Refused as refused:
        message = "dynamic templates ('dynamic', 'spawn') are not supported"
        raise UnsupportedError(message, _span(source, refused.token)) from None
    except UnexpectedCharacters as error:
        at = error.pos_in_stream or 0
        span = Span(source, at, at + 1)
        if error.char == "\ufffd":
            raise SyntaxFault("this is not UTF-8 text", span, "save the file as UTF-8", at) from None
        raise SyntaxFault(f"unexpected character {error.char!r}", span, None, at) from None
    except UnexpectedToken as error:
        raise _unexpected(error, source, parser) from None
    return _in_postfix(tree)


def _in_postfix(tree: Tree[Token]) -> Derivation:
    """Without recursion, so that no depth of nesting can overflow the stack."""
    backwards: Derivation = []
    waiting: list[Tree[Token] | Token | None] = [tree]
    while waiting:
        part = waiting.pop()
        if isinstance(part, Tree):
            backwards.append((sys.intern(str(part.data)), len(part.children)))
            waiting += part.children
        else:
            backwards.append(None if part is None else (str(part.type), part.start_pos or 0, part.end_pos or 0))
    return backwards[::-1]


def _span(source: Source, token: Token) -> Span:
    return Span(source, token.start_pos or 0, token.end_pos or 0)


def _unexpected(error: UnexpectedToken, source: Source, parser: Lark) -> SyntaxFault:
    token, text = error.token, source.text
    span = _span(source, token)
    at_end = token.type == "$END"
    reached = len(text) if at_end else span.start
    if not at_end and "/*" in (text[span.start : span.start + 2], text[max(span.start - 1, 0) : span.start + 1]):
        return SyntaxFault("this comment is never closed", span, None, reached)
    words = {terminal.name: terminal.pattern.value for terminal in parser.terminals if terminal.pattern.type == "str"}
    accepted = error.accepts or error.expected
    expected = {words[name] for name in accepted if name in words}
    previous = list(parser.lex(text[:reached]))[-2:]
    found = "the end of the text" if at_end else f"'{token[:40]}'"
    line = text[text.rfind("\n", 0, span.start) + 1 : span.end]
    hint = next((advice for habit, advice in _HABITS if re.search(habit, line)), None)
    hint = hint or _misplaced(token, expected, text[token.end_pos :])
    if not hint and token.type == "NAME":
        hint = suggestion(token, (word for word in expected if word.isalpha()))
    for word in [*(before for before in previous[::-1] if before.type == "NAME"), *re.findall(r"\w+", line)[:1]]:
        if not hint and len(word) > 3 and word not in words.values():
            hint = suggestion(word, ("process", "state", "init", "trans", "system", "commit", "typedef", "const"))
    if not hint and "NAME" in accepted and token.type != "NAME" and token.isalpha() and ";" not in expected:
        hint = f"'{token}' is a reserved word"
    if previous and (at_end or (";" in expected and previous[-1].end_line != token.line and not hint)):
        span = Span(source, previous[-1].end_pos or 0, previous[-1].end_pos or 0)
    return SyntaxFault(f"expected {_describe(expected, accepted)}, found {found}", span, hint, reached)


def _misplaced(token: Token, expected: set[str], rest: str) -> str | None:
    if "probability" in expected:
        if token in _LABELS_IN_ORDER:
            return f"labels come once each, in the order {', '.join(_LABELS_IN_ORDER)}"
        return "updates are separated by commas" if "assign" not in expected and token.type == "NAME" else None
    if token in ("urgent", "commit") and "trans" in expected:
        return "it belongs before 'init'"
    return "edges are separated by commas" if expected == {"}"} and rest.lstrip().startswith("->") else None


def _describe(expected: set[str], accepted: set[str]) -> str:
    if "INTEGER" in accepted:
        return "a statement" if "while" in expected else "an expression"
    choices = ["a declaration"] if "typedef" in expected else ["a type"] if "bool" in expected else []
    if choices:
        expected = expected & {"state", "system", "process", ")"}
    elif "NAME" in accepted:
        choices.append("a name")
    if "&&" in expected:
        expected = expected & {";", ",", ")", "]", "}", ":", "-->", *("!?" if "!" in expected else "")}
    elif "xor" in expected:  # after a dot
        expected = set()
    elif "++" in expected:
        expected = expected & {";", "!", "?", ",", "<"}
    choices += [f"'{word}'" for word in sorted(expected - {":=", "-u->"}, key=lambda word: (word != ";", word))]
    return " or ".join(filter(None, [", ".join(choices[:-1]), *choices[-1:]])) or "an operator"
