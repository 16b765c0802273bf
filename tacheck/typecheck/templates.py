"""Checks the body of a template: its declarations, locations and edges."""

from __future__ import annotations

from tacheck.errors import InvalidError, UnsupportedError, suggestion
from tacheck.limits import Limit
from tacheck.network import code as c
from tacheck.network.model import Edge, Location, Template
from tacheck.network.types import Channel
from tacheck.syntax import nodes as n
from tacheck.typecheck.compatibility import as_condition, mismatch
from tacheck.typecheck.conditions import as_conjunction, count_constraints, is_timed
from tacheck.typecheck.declarations import Blueprint, declare
from tacheck.typecheck.expressions import Checker
from tacheck.typecheck.scope import AlreadyReported, LocationName


def check_template(checker: Checker, syntax: n.Template) -> tuple[Template, Blueprint]:
    """The checker's scope already holds the parameters."""
    context, name = checker.context, syntax.name
    blueprint: Blueprint = []
    for declaration in syntax.declarations:
        declare(checker, declaration, blueprint)
    locations = [_location(checker, location) for location in syntax.locations]
    indices = {location.name: index for index, location in enumerate(locations)}
    edges = []
    for edge in syntax.edges:
        with context.recovering():
            edges.append(_edge(checker.nested(), edge, indices))
    for index, location in enumerate(syntax.locations):
        with context.recovering():
            checker.scope.declare(location.name, LocationName(index))
        if location.branchpoint:
            edges = _bypass(index, edges)
    if syntax.initial is None:
        raise InvalidError(f"the template '{name.text}' has no initial location", name.span)
    return Template(name.text, tuple(locations), _index(syntax.initial, indices), tuple(edges)), blueprint


def _index(name: n.Name, indices: dict[str, int]) -> int:
    if name.text not in indices:
        raise InvalidError(f"unknown location '{name.text}'", name.span, hint=suggestion(name.text, indices))
    return indices[name.text]


def _condition(checker: Checker, e: n.Expr | None, what: str) -> c.Expr | None:
    with checker.context.recovering():
        if e is None:
            return None
        reads = len(checker.context.reads)
        condition = as_conjunction(as_condition(checker.pure(e, what)), what)
        Limit.CONSTRAINTS.enforce(count_constraints(condition), e.span)
        for variable in checker.context.reads[reads:]:
            if variable.meta:
                message = f"{what} reads the meta variable '{variable.name}'"
                checker.context.warn(message, e.span, "tacheck keeps it in the state, and UPPAAL may answer otherwise")
        if what == "a guard" and is_timed(condition):
            for node in c.walk(condition):
                if isinstance(node, c.Rate):
                    raise InvalidError("a rate belongs in an invariant", node.span)
        return condition
    return None


def _location(checker: Checker, location: n.Location) -> Location:
    name = location.name
    if location.urgent and location.committed:
        with checker.context.recovering():
            raise InvalidError(f"'{name.text}' cannot be both urgent and committed", name.span)
    invariant = _condition(checker, location.invariant, "an invariant")
    return Location(name.span, name.text, invariant, location.urgent, location.committed or location.branchpoint)


def _edge(checker: Checker, edge: n.Edge, indices: dict[str, int]) -> Edge:
    context = checker.context
    for binder in edge.selects:
        if isinstance(checker.scope.find(binder.name.text), c.Variable):
            context.warn(f"this select name hides the variable '{binder.name.text}'", binder.name.span)
    selects = tuple(checker.bind(binder) for binder in edge.selects)
    guard = _condition(checker, edge.guard, "a guard")
    channel = None
    with context.recovering():
        channel = _channel(checker, edge.synchronisation, guard) if edge.synchronisation else None
    updates: list[c.Expr] = []
    for update in edge.updates:
        with context.recovering():
            updates += checker.effects([update])
    ends = []
    for end in (edge.source, edge.target):
        with context.recovering():
            ends.append(_index(end, indices))
    if len(ends) < 2:
        raise AlreadyReported
    sends = bool(edge.synchronisation and edge.synchronisation.direction == "!")
    checked = Edge(edge.span, ends[0], ends[1], selects, guard, channel, sends, tuple(updates))
    Limit.SELECT.enforce(checked.choices, edge.selects[0].name.span if edge.selects else None)
    return checked


def _channel(checker: Checker, synchronisation: n.Synchronisation, guard: c.Expr | None) -> c.Expr:
    channel = checker.pure(synchronisation.channel, "a synchronisation")
    if not isinstance(channel.type, Channel):
        raise mismatch(channel, "a channel")
    if synchronisation.direction is None:
        raise UnsupportedError(
            "a synchronisation without ! or ? is not supported",
            synchronisation.span,
            hint="write ! to send, or ? to receive",
        )
    if channel.type.urgent and guard and is_timed(guard):
        raise InvalidError("an edge on an urgent channel cannot have a clock guard", guard.span)
    return channel


def _bypass(branchpoint: int, edges: list[Edge]) -> list[Edge]:
    """Join each edge into a branchpoint with each edge out of it, so that no query sees a process in between.

    Where two edges do not make one, the branchpoint stays, as a committed location.
    """
    into, out = ([edge for edge in edges if getattr(edge, end) == branchpoint] for end in ("target", "source"))
    if not out or not all(_can_join(edge, branch) for edge in into for branch in out):
        return edges
    joined = []
    for edge in edges:
        for branch in out if edge.target == branchpoint else ():
            channel = {"channel": branch.channel, "sends": branch.sends} if branch.channel else {}
            joined.append(edge.but(target=branch.target, updates=edge.updates + branch.updates, **channel))
        if branchpoint not in (edge.source, edge.target):
            joined.append(edge)
    return joined


def _can_join(edge: Edge, branch: Edge) -> bool:
    if branch.guard or branch.selects or branch.target == branch.source:
        return False
    if branch.channel is None:
        return True
    return not (edge.channel or branch.is_urgent or (edge.updates and not isinstance(branch.channel, c.Read)))
