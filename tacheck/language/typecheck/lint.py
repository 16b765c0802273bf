"""Advice that only `tacheck lint` gives."""

from collections.abc import Iterator
from contextlib import suppress

from tacheck.base.errors import Error, Remark, Span
from tacheck.language.typecheck.system import System
from tacheck.model import code as c
from tacheck.model.interpreter.evaluate import Bound, Evaluator, NotConstant
from tacheck.model.network import Network, Template
from tacheck.model.types import Channel, size


def advice(system: System, for_runs: System | None = None) -> Iterator[Remark]:
    """Call it after the queries have been checked: a use in a query counts, also in a statistical one `for_runs`."""
    if system.context.lacks_libraries:  # what was left out may be what uses a name or enters a location
        return
    yield from _unused_declarations(system, for_runs or system)
    yield from _edges_too_late(system.checked)
    yield from _one_sided_channels(system)
    # One template may have been checked several times, for different arguments.
    for template in {template.name: template for template in system.checked.templates}.values():
        yield from _odd_locations(template)


def _odd_locations(template: Template) -> Iterator[Remark]:
    entered = {template.initial, *(edge.target for edge in template.edges if edge.source != edge.target)}
    for index, location in enumerate(template.locations):
        if index not in entered and (template.leaving[index] or not location.branchpoint):  # nor bypassed
            yield Remark(f"no edge leads to the location '{location.name}'", location.span)


def _edges_too_late(network: Network) -> Iterator[Remark]:
    """Warns of an edge whose guard contradicts itself or its source's invariant, in every process."""
    reasons: dict[Span, list[tuple[Bound, Bound] | None]] = {}
    for process in network.processes:
        evaluator = Evaluator(network.constants, None, process.addresses)
        for location, edges in zip(process.template.locations, process.template.leaving, strict=True):
            held = list(_fixed_bounds(location.invariant, evaluator))
            for edge in edges:
                asked = list(_fixed_bounds(edge.guard, evaluator))
                clashes = ((a, b) for a in held + asked for b in asked if _exclude_each_other(a, b))
                reasons.setdefault(edge.guard.span if edge.guard else edge.span, []).append(next(clashes, None))
    for clashes_in_each in reasons.values():
        if all(clashes_in_each) and (clash := clashes_in_each[0]):
            first, second = (bound.node.span for bound in clash)
            yield Remark(f"this edge can never be taken: {second.text} cannot hold while {first.text} does", second)


def _fixed_bounds(e: c.Expr | None, evaluator: Evaluator) -> Iterator[Bound]:
    """The constant clock bounds among the conjuncts of a guard or an invariant."""
    if isinstance(e, c.Logical) and e.op == "&&":
        for operand in e.operands:
            yield from _fixed_bounds(operand, evaluator)
    elif isinstance(e, c.Constraint) and not any(isinstance(node, c.Call | c.Quantified) for node in c.walk(e)):
        with suppress(NotConstant, Error):
            yield evaluator.bound(e)


def _exclude_each_other(a: Bound, b: Bound) -> bool:
    return (a.left, a.right) == (b.right, b.left) and a.value + b.value < (a.strict or b.strict)


def _unused_declarations(system: System, for_runs: System) -> Iterator[Remark]:
    contexts = (system.context, for_runs.context)
    used = {name for context in contexts for symbol, name in context.declared.items() if symbol in context.used}
    for name in dict.fromkeys(system.context.declared.values()):
        if name not in used:
            yield Remark(f"'{name.text}' is never used", name.span)


def _one_sided_channels(system: System) -> Iterator[Remark]:
    uses: dict[tuple[bool, range], c.Expr] = {}
    for process in system.checked.processes:
        for edge in process.template.edges:
            if edge.channel:
                for variable in c.roots(edge.channel):
                    start = process.address_of(variable)
                    uses.setdefault((edge.sends, range(start, start + size(variable.type))), edge.channel)
    ends = {end: {number for sends, channels in uses if sends == end for number in channels} for end in (True, False)}
    reported = set()
    for (sends, channels), channel in uses.items():
        if channel not in reported and ends[not sends].isdisjoint(channels):
            reported.add(channel)
            name = c.roots(channel)[0].name
            harmless = sends and isinstance(channel.type, Channel) and channel.type.broadcast
            if harmless and isinstance(channel.type, Channel) and channel.type.urgent:  # the way to hurry an edge
                continue
            message = f"nothing {'receives' if sends else 'sends'} on the channel '{name}'"
            yield Remark(message if harmless else f"{message}, so this edge can never be taken", channel.span)
