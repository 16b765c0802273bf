"""Advice that only `tacheck lint` gives."""

from collections.abc import Iterator

from tacheck.errors import Remark
from tacheck.network import code as c
from tacheck.network.model import Template
from tacheck.network.types import Channel, size
from tacheck.typecheck.system import System


def advice(system: System) -> Iterator[Remark]:
    """Call it after the queries have been checked: a use in a query counts."""
    yield from _unused_declarations(system)
    yield from _one_sided_channels(system)
    # One template may have been checked several times, for different arguments.
    for template in {template.name: template for template in system.network.templates}.values():
        yield from _odd_locations(template)


def _odd_locations(template: Template) -> Iterator[Remark]:
    entered = {template.initial, *(edge.target for edge in template.edges if edge.source != edge.target)}
    for index, location in enumerate(template.locations):
        if index not in entered and (template.leaving[index] or not location.committed):  # not a bypassed branchpoint
            yield Remark(f"no edge leads to the location '{location.name}'", location.span)
        for node in c.walk(location.invariant):
            if isinstance(node, c.Constraint) and node.left is None:
                yield Remark("this invariant is a lower bound", node.span, hint="to make a process wait, use a guard")


def _unused_declarations(system: System) -> Iterator[Remark]:
    declared = system.context.declared
    used = {name for symbol, name in declared.items() if symbol in system.context.used}
    for name in dict.fromkeys(declared.values()):
        if name not in used:
            yield Remark(f"'{name.text}' is never used", name.span)


def _one_sided_channels(system: System) -> Iterator[Remark]:
    uses: dict[tuple[bool, range], c.Expr] = {}
    for process in system.network.processes:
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
            message = f"nothing {'receives' if sends else 'sends'} on the channel '{name}'"
            yield Remark(message if harmless else f"{message}, so this edge can never be taken", channel.span)
