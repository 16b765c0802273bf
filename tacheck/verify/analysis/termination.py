"""Tells the loops that must end from those that might not."""

from __future__ import annotations

from collections.abc import Iterator

from tacheck.model import code as c
from tacheck.model.types import Int, can_wrap
from tacheck.verify.analysis.effects import Effects


def may_not_end(*expressions: c.Expr | None) -> bool:
    effects = Effects()
    return any(isinstance(node, c.Loop) and not _counts(node, effects) for node in c.walk(*expressions))


def _counts(loop: c.Loop, effects: Effects) -> bool:
    """Each round moves a local variable the same way, and nothing else touches it. At worst it leaves its range."""
    writes = [access for access in effects.of(loop).accesses if access.writes]
    declared = {node.variable for node in c.walk(loop) if isinstance(node, c.Declare)}
    for step in _always_evaluated(loop.body):
        match step:
            case c.Assign(target=c.Read(variable=variable), op="+" | "-", value=c.Literal() as by):
                type_ = variable.type
                can_return = not isinstance(type_, Int) or type_.boolean or can_wrap(type_, abs(by.value))
                is_alone = all(access[1:] == (step.op, by) for access in writes if access.place.variable is variable)
                outlives_round = variable.space is c.Space.LOCAL and variable not in declared
                if by.value and not can_return and is_alone and outlives_round:
                    return True
    return False


def _always_evaluated(statement: c.Statement) -> Iterator[c.Expr]:
    if isinstance(statement, c.Evaluate):
        yield statement.expression
    elif isinstance(statement, c.Block):
        for inner in statement.statements:
            yield from _always_evaluated(inner)
