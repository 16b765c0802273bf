"""Checks the body of a template: its declarations, locations and edges."""

from __future__ import annotations

from collections.abc import Sequence

from tacheck.base.errors import InvalidError, UnsupportedError, suggestion
from tacheck.base.limits import Limit
from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck.branchpoints import bypass, with_hooks
from tacheck.language.typecheck.compatibility import as_condition, mismatch
from tacheck.language.typecheck.conditions import as_conjunction, count_constraints, is_timed
from tacheck.language.typecheck.declarations import Blueprint, declare
from tacheck.language.typecheck.expressions import Checker
from tacheck.language.typecheck.prices import rates_in, without
from tacheck.language.typecheck.scope import AlreadyReported, Context, LocationName
from tacheck.model import code as c
from tacheck.model.network import Edge, Location, Process, Template
from tacheck.model.types import Channel, size


def check_template(checker: Checker, syntax: n.Template, *, is_used: bool) -> tuple[Template, Blueprint]:
    """The checker's scope already holds the parameters."""
    context, name = checker.context, syntax.name
    blueprint: Blueprint = []
    for declaration in syntax.declarations:
        declare(checker, declaration, blueprint)
    locations = [_location(checker, location) for location in syntax.locations]
    indices = {location.name: index for index, location in enumerate(locations)}
    edges = []
    context.hidden = {symbol for own in indices if not checker.scope.own(own) and (symbol := checker.scope.find(own))}
    try:
        for edge in syntax.edges:
            with context.recovering():
                edges.append(_edge(checker, edge, indices))
    finally:
        context.hidden = set()
    start = syntax.initial.text if syntax.initial else None
    for index, location in enumerate(syntax.locations):
        with context.recovering():
            checker.scope.declare(location.name, LocationName(index))
        if location.branchpoint:
            edges = [edge.but(is_controllable=False) if edge.source == index else edge for edge in edges]
        if location.branchpoint and not checker.keeps_chances:
            is_chosen = checker.is_for_games and any(edge.is_controllable and edge.target == index for edge in edges)
            edges = edges if is_chosen else bypass(index, edges, is_initial=location.name.text == start)
            if syntax.initial and location.name.text == start:
                context.tolerate("this process starts at a branchpoint", syntax.initial.span)
    if context.hooks and not checker.keeps_chances:
        midway = {edge.target for edge in edges if syntax.locations[edge.target].branchpoint and not edge.channel}
        edges = [with_hooks(edge, context.hooks, midway) for edge in edges]
    if syntax.initial is None:
        if not syntax.locations and not is_used:
            raise AlreadyReported  # it is yet to be written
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
        if what == "an invariant" and is_timed(condition):
            _warn_of_lower_bounds(checker.context, condition)
        return condition
    return None


def _warn_of_lower_bounds(context: Context, invariant: c.Expr) -> None:
    equalities = set()  # each has become two constraints with its span
    for node in c.walk(invariant):
        if (
            isinstance(node, c.Logical)
            and isinstance(first := node.operands[0], c.Constraint)
            and first.span == node.span
        ):
            equalities.add(node.span)
            context.tolerate("this invariant compares a clock with ==", node.span)
        elif isinstance(node, c.Constraint) and node.left is None and node.span not in equalities:
            context.warn("this invariant is a lower bound", node.span, "to make a process wait, use a guard")


def _location(checker: Checker, location: n.Location) -> Location:
    name = location.name
    if location.urgent and location.committed:
        with checker.context.recovering():
            raise InvalidError(f"'{name.text}' cannot be both urgent and committed", name.span)
    written, price = location.invariant, None
    if written and len(rates := list(rates_in(written, checker.scope))) == 1:
        ((conjunct, amount),), writes = rates, len(checker.context.writes)
        with checker.context.recovering():
            written, price = without(written, conjunct), checker.price(conjunct.span, amount)
            written = written if price and not checker.context.writes[writes:] else location.invariant
    invariant = _condition(checker, written, "an invariant")
    committed, rate = location.committed or location.branchpoint, checker.chance(location.rate, "a rate")
    return Location(name.span, name.text, invariant, location.urgent, committed, rate, location.branchpoint, price)


def _edge(checker: Checker, edge: n.Edge, indices: dict[str, int]) -> Edge:
    context = checker.context
    selects = []
    for binder in edge.selects:
        if isinstance(checker.scope.find(binder.name.text), c.Variable):
            context.warn(f"this select name hides the variable '{binder.name.text}'", binder.name.span)
        checker = checker.nested()
        selects.append(checker.bind(binder))
    guard = _condition(checker, edge.guard, "a guard")
    channel = None
    with context.recovering():
        channel = _channel(checker, edge.synchronisation, guard) if edge.synchronisation else None
    updates: list[c.Expr] = []
    for update in edge.updates:
        with context.recovering():
            updates += checker.effects([update])
    weight = checker.chance(edge.weight, "a weight")
    ends = []
    for end in (edge.source, edge.target):
        with context.recovering():
            ends.append(_index(end, indices))
    if len(ends) < 2:
        raise AlreadyReported
    sends = bool(edge.synchronisation and edge.synchronisation.direction == "!")
    checked = Edge(edge.span, ends[0], ends[1], tuple(selects), guard, channel, sends, tuple(updates), (), weight)
    checked = checked if edge.is_controllable else checked.but(is_controllable=False)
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
        checker.context.warn("UPPAAL's manual allows no clock guard on an urgent channel", guard.span)
    return channel


def check_urgency(context: Context, processes: Sequence[Process]) -> None:
    """Whether time can pass must not depend on a clock. A guard that cannot decide that does no harm."""
    ends = [(p, edge) for p in processes for edge in p.template.edges if edge.is_urgent]

    def channels(process: Process, edge: Edge) -> set[int]:
        assert edge.channel
        variables = c.roots(edge.channel)
        return {process.address_of(own) + offset for own in variables for offset in range(size(own.type))}

    for process, edge in ends:
        if edge.guard and is_timed(edge.guard) and edge.channel and isinstance(edge.channel.type, Channel):
            own = channels(process, edge)
            partners = (other for other in ends if other[0] is not process and other[1].sends != edge.sends)
            if edge.sends if edge.channel.type.broadcast else any(own & channels(*other) for other in partners):
                error = InvalidError("an edge on an urgent channel cannot have a clock guard", edge.guard.span)
                context.errors[str(error)] = error
                return
