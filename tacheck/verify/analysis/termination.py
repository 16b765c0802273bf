"""Tells the loops that must end from those that might not."""

from __future__ import annotations

from collections.abc import Iterator

from tacheck.model import code as c
from tacheck.model.types import Int, can_wrap


def may_not_end(*expressions: c.Expr | None) -> bool:
    return any(isinstance(node, c.Loop) and not _counts(node) for node in c.walk(*expressions))


def _counts(loop: c.Loop) -> bool:
    """Each round moves a local variable the same way, and nothing else touches it. At worst it leaves its range."""
    written = list(c.variables_written(loop))
    written += [node.variable for node in c.walk(loop) if isinstance(node, c.Declare)]
    for step in _always_evaluated(loop.body):
        match step:
            case c.Assign(target=c.Read(variable=variable), op="+" | "-", value=c.Literal() as by):
                type_ = variable.type
                can_return = not isinstance(type_, Int) or type_.boolean or can_wrap(type_, abs(by.value))
                if by.value and not can_return and variable.space is c.Space.LOCAL and written.count(variable) == 1:
                    return True
    return False


def _always_evaluated(statement: c.Statement) -> Iterator[c.Expr]:
    if isinstance(statement, c.Evaluate):
        yield statement.expression
    elif isinstance(statement, c.Block):
        for inner in statement.statements:
            yield from _always_evaluated(inner)
