"""Generated models have thousands of `else if` or `?:` in a row. Every pass recurses, so these are made shallow."""

from __future__ import annotations

from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck.places import may_write
from tacheck.language.typecheck.scope import Scope

_LONGEST = 100  # links that stay as they are


def shallow_if(s: n.If) -> n.If | n.Block:
    """One piece of the chain after the other, each under a flag that the piece before sets if it has no true test."""
    links = [s]
    while isinstance(links[-1].otherwise, n.If):
        links.append(links[-1].otherwise)
    if len(links) <= _LONGEST:
        return s
    span = s.test[0].span
    flag = n.Name(span, "else if")  # no name that a model can have
    lower, raise_ = (n.Evaluate(n.Assignment(span, "=", flag, n.Number(span, value))) for value in (0, 1))
    pieces = []
    for start in range(0, len(links), _LONGEST):
        rest: n.Statement | None = raise_ if start + _LONGEST < len(links) else links[-1].otherwise
        for link in reversed(links[start : start + _LONGEST]):
            rest = link.but(otherwise=rest)
        assert rest
        pieces.append(n.If((flag,), n.Block(span, (), (lower, rest)), None))
    return n.Block(span, (n.Declared(n.Type(span, "bool"), flag, (), n.Number(span, 1)),), tuple(pieces))


def shallow_choice(e: n.Conditional, scope: Scope) -> n.Conditional:
    """Asks whether any test of the first half is true, and takes that half or the other. Tests are then run twice."""
    links = [e]
    while isinstance(links[-1].otherwise, n.Conditional):
        links.append(links[-1].otherwise)
    if len(links) <= _LONGEST:
        return e
    half = links[: len(links) // 2]
    tests = tuple(link.test for link in half)
    if may_write(tests, scope):
        return e
    first = half[-1].then
    for link in reversed(half[:-1]):
        first = link.but(otherwise=first)
    return n.Conditional(e.span, n.Logical(tests[0].span.to(tests[-1].span), "||", tests), first, half[-1].otherwise)
