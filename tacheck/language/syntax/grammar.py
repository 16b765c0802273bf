"""Runs lark over a piece of text, and words its complaints."""

from __future__ import annotations

import pickle
import re
import sys
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import lark
from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput

from tacheck.base.cache import fingerprint, read_cached, write_cached
from tacheck.base.errors import suggestion
from tacheck.language.syntax.derivation import NO_JUMPS, Derivation, Derived, Dialect, Fault, grammar_files
from tacheck.language.syntax.recovery import END, Mender
from tacheck.language.syntax.tables import stretch_at

_LABELS = [
    "document", "locals", "parameters", "condition", "binders", "synchronisation", "expressions", "initialiser", "rate"
]  # fmt: skip
_BARE_INVARIANT = "an invariant has no keyword and no ';', as in state a { x <= 5 }"
# What people type out of habit from C or from the XML format, with the advice for it. Each ends at the fault.
_HABITS = (
    (r"\bswitch\s*\(.*\)\s*\{$|\b(break|continue)\s*\}$", NO_JUMPS),
    (r"\bfor\s*\(\s*int$", "declare the counter at the top of the block, or write for (i : int[0,N])"),
    (r"\bcommitted$", "the keyword is 'commit'"),
    (r"(^|[{;])\s*(update|reset)$", "the keyword is 'assign'"),
    (r"(^|[{;])\s*weight$", "the keyword is 'probability'"),
    (r"(^|,|\bstate)\s*\w+\s*\{(?!\s*(select|guard|sync|assign)\b)[^{};]*<[^{};]*;\s*\}$", "an invariant has no ';'"),
    (r"^\s*[AE](<>|\[\]).*;$", "a query has no ';'"),
    (r"\bbroadcast\s+urgent$", "write 'urgent broadcast'"),
    (r"\bsystem\b.*\($", "name the process first: 'P1 = P(1); system P1;'"),
    (r"\b0x\w*$", "numbers are decimal"),
    (r"(?<!<)=>$", "write 'imply', or '>=' to compare"),
    (r"=<$", "write '<='"),
    (r"\w\s*<>$", "write '!='"),
    (r"<->$|<=>$", "to say that two conditions agree, write (p) == (q)"),
    (
        r"^\s*[AE](<>|\[\]).*-->$",
        "'leads to' is a whole query, p --> q, with nothing before it; inside one, write 'imply'",
    ),
    (r"--->$", "write p --> q"),
    (r"(^|\{)\s*(invariant|inv)\b\s*(\w+|:)$|\bstate\b[^;]*\{\s*guard$", _BARE_INVARIANT),
    (r"\b(select|guard|sync|assign)\s*:$", "leave out the ':'"),
    (r"->\s*\w+\s*[;,]$", "an edge needs braces, even empty ones: { }"),
)
_LABELS_IN_ORDER = ("select", "guard", "sync", "assign")
_STRAY = "$STRAY"  # a character that begins no token
_MOST_FAULTS = 100
_WORTH_MENDING = 200_000  # characters after the first fault


class _Refused(Exception):
    def __init__(self, token: Token):
        self.token = token


def _refuse_extensions(token: Token) -> Token:
    if token == "dynamic":
        raise _Refused(token)
    return token


@cache
def parser_of(dialect: Dialect) -> Lark:
    """Not with lark's own cache, which unpickles a damaged file, and logs a traceback when the disk is full."""
    grammar = "\n".join(file.read_text(encoding="utf-8") for file in grammar_files(dialect))
    name = f"{dialect}-{fingerprint(str(pickle.HIGHEST_PROTOCOL), lark.__version__, grammar, Path(__file__))}.lalr"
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


def _parse(parser: Lark, text: str, rule: str, stretches: dict[int, tuple[int, int]]) -> Tree[Token]:
    """Notes in `stretches` each NUMBERS token that it makes, by the end of the token before."""
    fed: Any = parser.parse_interactive(text, start=rule)
    token = Token(END, "", 0)
    for token in _lexed(fed.lexer_thread, text, stretches):
        fed.feed_token(token)
        may_follow = token.type in ("LBRACE", "COMMA") and "NUMBERS" in fed.choices()
        if may_follow and (stretch := stretch_at(text, end := token.end_pos or 0)):
            stretches[end] = stretch
    tree: Tree[Token] = fed.feed_token(Token.new_borrow_pos(END, "", token))
    return tree


def _lexed(lexer: Any, text: str, stretches: dict[int, tuple[int, int]]) -> Iterator[Token]:
    for token in lexer.lex(None):
        yield token
        if token.end_pos in stretches:
            (start, end), counter = stretches[token.end_pos], lexer.state.line_ctr
            counter.feed(text[token.end_pos : end])
            yield Token("NUMBERS", text[start:end], start, token.line, end_line=counter.line, end_pos=end)


def derive(text: str, rule: str, dialect: Dialect) -> Derived:
    parser, stretches = parser_of(dialect), dict[int, tuple[int, int]]()
    try:
        return _in_postfix(_parse(parser, text, rule, stretches)), [], []
    except _Refused as refused:
        stopped = refused.token.start_pos or 0
    except UnexpectedInput as error:
        stopped = error.pos_in_stream or 0
    tokens, last_faults = _tokens(parser, text, rule, stopped + _WORTH_MENDING, stretches)
    mender = Mender(parser, rule, tokens)
    mended, faults = mender.mend(), list[Fault]()
    for at, accepted, lacking, misspelt in mender.mistakes[:_MOST_FAULTS]:
        hint = f"did you mean '{_words(parser)[misspelt[1]]}'?" if misspelt else None
        if misspelt and (word := tokens[misspelt[0]]).line != tokens[at].line:
            faults.append(
                (f"what follows '{word}' does not fit; {hint}", word.start_pos or 0, word.end_pos or 0, False)
            )
        elif lacking:
            faults.append(_unfinished(tokens[at - 1], tokens[at], lacking[0], accepted, parser))
        elif tokens[at].type != END or tokens[at].start_pos == len(text):
            faults.append(_unexpected(tokens[at], tokens[max(at - 1, 0) : at], accepted, text, parser, hint))
    patched = [*mender.patched, *([(tokens[-1].start_pos or 0, len(text))] if last_faults else [])]
    if mended is None:
        return [], faults + last_faults, [(0, len(text))]
    fed = parser.parse_interactive(start=rule)
    for token in mended:
        fed.feed_token(token)
    return _in_postfix(fed.feed_token(tokens[-1])), faults + last_faults, patched


def words_after(text: str, rule: str, dialect: Dialect) -> set[str]:
    """The keywords that can follow a text, and NAME if a name can."""
    parser = parser_of(dialect)
    tokens, _ = _tokens(parser, text, rule, len(text), {})
    accepted = Mender(parser, rule, tokens).accepted_at_end()
    return {word for name, word in _words(parser).items() if name in accepted and word.isidentifier()} | (
        accepted & {"NAME"}
    )


@cache
def keywords() -> frozenset[str]:
    """The keywords of models, without those of queries."""
    return frozenset(filter(str.isidentifier, _words(parser_of("model")).values())) | {"dynamic"}


def _words(parser: Lark) -> dict[str, str]:
    return {terminal.name: terminal.pattern.value for terminal in parser.terminals if terminal.pattern.type == "str"}


def _tokens(
    parser: Lark, text: str, rule: str, limit: int, stretches: dict[int, tuple[int, int]]
) -> tuple[list[Token], list[Fault]]:
    """Lexes up to the end of the text, the offset `limit`, or a fault after which nothing can be read."""
    lexer: Any = parser.parse_interactive(text, start=rule).lexer_thread
    tokens, faults = list[Token](), list[Fault]()
    stream, end = _lexed(lexer, text, stretches), len(text)
    while True:
        try:
            if (token := next(stream, None)) is None:
                break
        except UnexpectedCharacters as error:
            at = error.pos_in_stream or 0
            token = Token(_STRAY, text[at], at, error.line, end_line=error.line, end_pos=at + 1)
            lexer.state.line_ctr.feed(text[at])
            stream = _lexed(lexer, text, stretches)
        except _Refused as refused:
            end = refused.token.start_pos or 0
            faults.append(("dynamic templates ('dynamic', 'spawn') are not supported", end, end + len("dynamic"), True))
            break
        if text.startswith("/*", start := token.start_pos or 0):
            faults.append(("this comment is never closed", start, start + 2, False))
        if faults or start > limit:
            end = start
            break
        tokens.append(token)
    return [*tokens, Token(END, "", end, (tokens[-1].line or 0) + 1 if tokens else 1, end_pos=end)], faults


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


def _unfinished(last: Token, following: Token, lacking: str, accepted: set[str], parser: Lark) -> Fault:
    words, end = _words(parser), last.end_pos or 0
    expected = {words[name] for name in accepted if name in words}
    wanted = f"'{words[lacking]}'" if lacking in words else _describe(expected, accepted)
    if words.get(lacking, "").isalpha():  # a keyword begins a line
        return f"expected {wanted} before '{following[:40]}'", following.start_pos or 0, following.end_pos or 0, False
    return f"expected {wanted}, found the end of the line", end, end, False


def _unexpected(
    token: Token, previous: list[Token], accepted: set[str], text: str, parser: Lark, respelling: str | None
) -> Fault:
    at_end = token.type == END
    start, end = ((shown := previous[-1] if at_end and previous else token).start_pos or 0), shown.end_pos or 0
    if token == "\ufffd":
        return "this is not UTF-8 text; save the file as UTF-8", start, end, False
    if token.type == _STRAY:
        advice = "; a comment starts with //, and a constant is declared as in const int N = 3;" * (token == "#")
        return f"unexpected character {str(token)!r}{advice}", start, end, False
    words = _words(parser)
    expected = {words[name] for name in accepted if name in words}
    found = "the end of the text" if at_end else f"'{token[:40]}'"
    line = text[text.rfind("\n", 0, start) + 1 : end]
    hint = next((advice for habit, advice in _HABITS if re.search(habit, line)), None)
    if not hint and line.endswith("->") and (token == ">" or "&&" in expected):
        hint = "for an implication, write 'imply'"
    hint = hint or _misplaced(token, expected, text[end:]) or respelling
    if not hint and token.type == "NAME":
        hint = suggestion(token, (word for word in expected if word.isalpha()))
    if not hint and "NAME" in accepted and token.type != "NAME" and token.isalpha() and ";" not in expected:
        hint = f"'{token}' is a reserved word"
    if previous and (at_end or (";" in expected and previous[-1].end_line != token.line and not hint)):
        start = end = previous[-1].end_pos or 0
    message = f"expected {_describe(expected, accepted)}, found {found}"
    return f"{message}; {hint}" if hint else message, start, end, False


def _misplaced(token: Token, expected: set[str], rest: str) -> str | None:
    if "probability" in expected:
        if token in _LABELS_IN_ORDER:
            return f"labels come once each, in the order {', '.join(_LABELS_IN_ORDER)}"
        if token in ("invariant", "inv"):
            return "an invariant belongs to a location, as in state a { x <= 5 }"
        return "updates are separated by commas" if "assign" not in expected and token.type == "NAME" else None
    if token in ("urgent", "commit") and "trans" in expected:
        return "it belongs before 'init'"
    return "edges are separated by commas" if expected == {"}"} and rest.lstrip().startswith("->") else None


def _describe(expected: set[str], accepted: set[str]) -> str:
    if "SKIPPED_BLOCK" in accepted and "NAME" not in accepted:
        return "nothing after the system line"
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
