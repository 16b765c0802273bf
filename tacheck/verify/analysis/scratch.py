"""Finds the variables that carry nothing from one step to the next, such as a loop counter declared globally.

Every read of such a variable comes after a write in the same update. States that differ only in them behave alike, so
a search need not store them.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from tacheck.model import code as c
from tacheck.model.network import Network, cells_of


class _Effect(NamedTuple):
    needs: frozenset[c.Variable] = frozenset()  # may be read before it is written
    sets: frozenset[c.Variable] = frozenset()  # is certain to be written
    may_return: bool = False


class _Analysis:
    def __init__(self) -> None:
        self._functions: dict[c.Function, _Effect] = {}

    def sequence(self, parts: Iterable[c.Expr | c.Statement | None]) -> _Effect:
        needs: set[c.Variable] = set()
        written: set[c.Variable] = set()
        before_return = None
        for part in filter(None, parts):
            effect = self.effect(part)
            needs |= effect.needs - written
            written |= effect.sets
            if effect.may_return and before_return is None:
                before_return = frozenset(written)
        return _Effect(
            frozenset(needs), frozenset(written) if before_return is None else before_return, before_return is not None
        )

    def maybe(self, *parts: c.Expr | c.Statement | None) -> _Effect:
        """Parts of which any may be evaluated, in any order."""
        effects = [self.effect(part) for part in parts if part]
        return _Effect(frozenset().union(*(e.needs for e in effects)), may_return=any(e.may_return for e in effects))

    def effect(self, node: c.Expr | c.Statement) -> _Effect:
        match node:
            case c.Read():
                arguments = [argument for argument, _ in node.owner.arguments] if node.owner else []
                return _Effect(self.maybe(*arguments).needs | {node.variable})
            case c.Assign(target=c.Read(variable=variable), op=None):
                value = self.effect(node.value)
                return value._replace(sets=value.sets | {variable})
            case c.Call(function=function):
                if function not in self._functions:
                    self._functions[function] = self.effect(function.body)
                body = self._functions[function]
                return _Effect(self.maybe(*c.children(node)).needs | body.needs, body.sets)
            case c.Block() | c.Evaluate():
                return self.sequence(c.children(node))
            case c.Return():
                return self.maybe(node.value)._replace(may_return=True)
        return self.maybe(*c.children(node))


def scratch_slots(network: Network) -> frozenset[int]:
    analysis, needed = _Analysis(), set[int]()
    for template, members in network.templates.items():
        variables = set(analysis.maybe(*(location.invariant for location in template.locations)).needs)
        for edge in template.edges:
            variables |= analysis.maybe(edge.guard, edge.channel).needs | analysis.sequence(edge.updates).needs
            variables |= analysis.sequence(edge.afterwards).needs
        for variable in variables:
            needed |= cells_of(variable, members)
    return frozenset(n for n, slot in enumerate(network.slots) if n not in needed and not slot.is_location)


def slots_read(network: Network, *predicates: c.Expr | None) -> set[int]:
    """A query can name a process that a slice has left out, and read a global variable through its parameter."""
    nodes = list(c.walk(*predicates))
    named = {
        member for node in nodes if isinstance(node, c.Read | c.Call) and node.owner for member in node.owner.members
    }
    variables = {node.variable for node in nodes if isinstance(node, c.Read)}
    return set().union(*(cells_of(variable, {*network.processes, *named}) for variable in variables))
