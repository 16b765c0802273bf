"""Mends a run of tokens that the grammar rejects, so that the parser can go on and find the next mistake.

At each mistake it tries small patches against lark's parse table: close what is open, drop some tokens, put in a
separator, or respell a keyword. The cheapest one after which the parser gets on wins. It knows the grammar only by
the table and by the few words below. A token that it makes up has no width, so a made-up name is "".
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import islice, takewhile
from math import inf, pow
from typing import Any, NamedTuple

from lark import Lark, Token
from lark.parsers.lalr_analysis import Shift

END = "$END"
# Taking the first of these that fits, again and again, finishes any text.
_CLOSERS = (
    ")", "]", "}", ";", "state", "init", "-->", ":", ",", "NAME", "{", "=", "(", "->", "while", "STRING", "INTEGER",
)  # fmt: skip
_OMITTED = (",", ";", "{", "(", ":", "->", "guard", "assign", "state", "init", "trans", "process", "NAME")
_MISSPELT = (
    "process", "state", "commit", "urgent", "init", "trans", "select", "guard", "sync", "assign", "system",
    "typedef", "const", "struct", "return",
)  # fmt: skip
_LOOK_AHEAD, _LOOK_BACK, _MOST_DROPPED, _MOST_CLOSED = 30, 300, 60, 16  # tokens
_LIKELY, _UNLIKELY = 4, 12  # what it costs, in dropped tokens, to assume a further mistake
_MOST_STEPS = 1_000_000  # of the parser, in trying patches

Stack = tuple[int, Any]  # the parser's state, and the stack below it


class Mistake(NamedTuple):
    """The parser stopped at the token numbered `at`, where it would have taken one of the types `accepted`.

    If the real trouble is that the line before was left unfinished, `lacking` are the types that would finish it.
    If it is a `misspelt` keyword, that has the token's number and the keyword's type.
    """

    at: int
    accepted: set[str]
    lacking: tuple[str, ...] = ()
    misspelt: tuple[int, str] | None = None


class _Patch(NamedTuple):
    """Puts tokens of the types `put` in place of those from `start` up to `end`."""

    start: int
    end: int
    put: tuple[str, ...]
    is_respelt: bool = False


class _GivenUp(Exception):
    pass


class Mender:
    """`tokens` end with one of type END. After `mend`, `patched` has the offsets between which it changed something."""

    def __init__(self, parser: Lark, rule: str, tokens: Sequence[Token]):
        table = parser.parse_interactive(start=rule).parser_state.parse_conf
        self._states, self._final = table.states, table.end_state
        self._types = {t.pattern.value if t.pattern.type == "str" else t.name: t.name for t in parser.terminals}
        self._tokens = tokens
        self._stacks: dict[int, Stack] = {0: (table.start_state, None)}  # before each token since the last patch
        self._steps, self._floor = 0, 0  # the floor is the first token after the last patch
        self._mended: list[Token] = []  # up to the floor
        self.mistakes: list[Mistake] = []
        self.patched: list[tuple[int, int]] = []

    def mend(self) -> list[Token] | None:
        """None if that takes too long. The mistakes up to there still count."""
        quiet_until = -1
        try:
            while (at := self._advance()) < len(self._tokens):
                if is_new := not self.mistakes or (at > quiet_until and self._has_got_on(at)):
                    self.mistakes.append(Mistake(at, self._accepted(at)))
                patch = self._best(at)
                if is_new and self._finishes_line(patch, at):
                    self.mistakes[-1] = Mistake(patch.start, self._accepted(patch.start), patch.put)
                elif is_new and patch.is_respelt:
                    self.mistakes[-1] = self.mistakes[-1]._replace(misspelt=(patch.start, patch.put[0]))
                self._apply(patch, at)
                changed = {*patch.put, *(token.type for token in self._tokens[patch.start : patch.end])}
                if changed & {"LBRACE", "RBRACE"} or self._doubt(self._stacks[patch.end], patch.end, at) > _UNLIKELY:
                    quiet_until = max(quiet_until, self._end_of_guess(at))
        except _GivenUp:
            return None
        return [*self._mended, *self._tokens[self._floor : -1]]

    def accepted_at_end(self) -> set[str]:
        """The types that could follow the last token."""
        try:
            while (at := self._advance()) < len(self._tokens) - 1:
                self._apply(self._best(at), at)
        except _GivenUp:
            return set()
        return self._accepted(len(self._tokens) - 1)

    def _accepted(self, at: int) -> set[str]:
        stack = self._stacks[at]
        return {type_ for type_ in self._states[stack[0]] if type_.isupper() and self._shift(stack, type_)}

    def _apply(self, patch: _Patch, at: int) -> None:
        tokens, before = self._tokens, self._tokens[max(patch.start - 1, 0)]
        place = before.end_pos if patch.start else 0
        self._mended += tokens[self._floor : patch.start]
        self._mended += [Token(type_, "", place, end_pos=place) for type_ in patch.put]
        self.patched.append((before.start_pos or 0, tokens[max(at, patch.end)].start_pos or 0))
        stack = self._after(self._stacks[patch.start], patch.put)
        assert stack
        self._stacks, self._floor = {patch.end: stack}, patch.end

    def _shift(self, stack: Stack, type_: str) -> Stack | None:
        while move := self._states[stack[0]].get(type_):
            self._steps += 1
            if move[0] is Shift:
                return move[1], stack
            for _ in move[1].expansion:
                stack = stack[1]
            stack = self._states[stack[0]][move[1].origin.name][1], stack
            if type_ == END and stack[0] == self._final:
                return stack
        return None

    def _after(self, stack: Stack | None, types: Sequence[str]) -> Stack | None:
        for type_ in types:
            stack = stack and self._shift(stack, type_)
        return stack

    def _advance(self) -> int:
        """Parses on from the last patch, and gives the number of the next token that does not fit."""
        steps, at = self._steps, self._floor
        while at < len(self._tokens) and (stack := self._shift(self._stacks[at], self._tokens[at].type)):
            at += 1
            self._stacks[at] = stack
        self._steps = steps
        return at

    def _finishes_line(self, patch: _Patch, at: int) -> bool:
        start, closers = patch.start, self._closers(self._stacks[patch.start])
        return (
            0 < start == patch.end < len(self._tokens) - 1
            and (start < at or len(patch.put) > 1)
            and self._line(start - 1) < self._line(start)
            and patch.put[0] == next(closers, None)
            and self._doubt(self._after(self._stacks[start], patch.put), start, at) < _UNLIKELY
        )

    def _has_got_on(self, at: int) -> bool:
        """A mistake in the statement that has just been patched may be the patch's own."""
        return self._is_later(max(self._floor - 1, 0), at) and self._tokens[at].type != END

    def _is_later(self, start: int, end: int) -> bool:
        """Whether a statement ends between two tokens, or the second is well down the text."""
        is_far = end - start > 8 and self._line(end) > self._line(start)
        return is_far or any(token in (";", "}") for token in self._tokens[start:end])

    def _end_of_guess(self, at: int) -> int:
        """Up to which token mistakes go unreported: the template's end, if a patch left its braces unmatched."""
        tokens, heads = self._tokens, (self._types.get("process"), self._types.get("system"), END)
        end = next(i for i in range(max(at, self._floor), len(tokens)) if tokens[i].type in heads)
        around = [*takewhile(lambda token: token.type not in heads, reversed(self._mended)), *tokens[self._floor : end]]
        self._steps += len(around) // 10
        return end if sum((token.type == "LBRACE") - (token.type == "RBRACE") for token in around) else at

    def _closers(self, stack: Stack) -> Iterator[str]:
        closers = [self._types[word] for word in _CLOSERS if word in self._types]
        while not self._shift(stack, END):
            for type_ in closers:
                if after := self._shift(stack, type_):
                    stack = after
                    yield type_
                    break
            else:
                return
            if self._steps > _MOST_STEPS:
                raise _GivenUp

    def _best(self, at: int) -> _Patch:
        if self._tokens[at].type == END:
            closers = tuple(self._closers(self._stacks[at]))
            if not self._after(self._stacks[at], [*closers, END]):
                raise _GivenUp
            return _Patch(at, at, closers)
        best, least = _Patch(at, min(at + _MOST_DROPPED, len(self._tokens) - 1), ()), inf
        for patch, stack in self._patches(at):
            if (cost := self._cost(patch, at)) < least and (cost := cost + self._doubt(stack, patch.end, at)) < least:
                best, least = patch, cost
            if self._steps > _MOST_STEPS:
                raise _GivenUp
        return best

    def _patches(self, at: int) -> Iterator[tuple[_Patch, Stack]]:
        """The patches to try, each with the stack after it. A mistake may lie before the token at which it shows."""
        tokens, last = self._tokens, len(self._tokens) - 1
        behind = range(at, max(self._floor, at - _LOOK_BACK) - 1, -1)
        openers = [i for i in behind if i == 0 or tokens[i - 1] in (";", "{", "}") or self._line(i - 1) < self._line(i)]
        braces = (i for i in behind if tokens[i] in ("{", "}"))
        for start in dict.fromkeys([*behind[:3], *openers[:2], *islice(braces, 2)]):
            closers = tuple(islice(self._closers(self._stacks[start]), _MOST_CLOSED))
            omitted = [(self._types[word],) for word in _OMITTED if word in self._types]
            closings = [closers[:count] for count in range(len(closers) + 1)]
            next_items = [(*closing, "COMMA") for closing in closings if closing[-1:] == ("RBRACE",)]
            for put in dict.fromkeys([*closings, *next_items, *omitted]):
                if stack := self._after(self._stacks[start], put):
                    for end in dict.fromkeys([start, start + 1, *range(at, min(at + _MOST_DROPPED, last) + 1)]):
                        if tokens[end].type in self._states[stack[0]]:
                            yield _Patch(start, end, put), stack
        for start in (i for i in openers if tokens[i].type == "NAME"):
            for word in get_close_matches(tokens[start].lower(), _MISSPELT, 1, 0.7):
                if word in self._types and (stack := self._shift(self._stacks[start], self._types[word])):
                    yield _Patch(start, start + 1, (self._types[word],), is_respelt=True), stack

    def _line(self, at: int) -> int:
        return self._tokens[at].line or 0

    def _cost(self, patch: _Patch, at: int) -> float:
        """A mistake seldom spans lines, and it is better to keep what was written than to drop it."""
        if patch.is_respelt:
            return 0.5
        lines = self._line(patch.end - 1) - self._line(patch.start) if patch.end > patch.start else 0
        is_midway = len(patch.put) > 1 and self._line(patch.start - 1) == self._line(patch.start)
        size = 0.9 * pow(len(patch.put), 0.7) + patch.end - patch.start
        return size + 3 * lines + 0.3 * (patch.start < at) + is_midway

    def _doubt(self, stack: Stack | None, resumed: int, at: int) -> float:
        """A penalty for a patch: 0 if the parser then gets far, and small if it stops at a separate mistake."""
        tokens, start = self._tokens, max(resumed, at)
        for reached in range(resumed, min(start + _LOOK_AHEAD, len(tokens))):
            if not (stack := stack and self._shift(stack, tokens[reached].type)):
                if reached <= start:
                    return inf
                is_another = self._is_later(start, reached) or tokens[reached].type == END
                return (_LIKELY if is_another else _UNLIKELY) + 1 / (reached - start)
        return 0
