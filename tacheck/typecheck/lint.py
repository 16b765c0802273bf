"""Advice that only `tacheck lint` gives: what is declared but not used, and channels with one end missing."""

from collections.abc import Iterator

from tacheck.errors import Remark
from tacheck.network import code as c
from tacheck.network.types import Channel, size
from tacheck.typecheck.system import System


def unused_declarations(system: System) -> Iterator[Remark]:
    """Call it after the queries have been checked: a use in a query counts."""
    declared = system.context.declared
    used = {name for symbol, name in declared.items() if symbol in system.context.used}
    for name in dict.fromkeys(declared.values()):
        if name not in used:
            yield Remark(f"'{name.text}' is never used", name.span)


def one_sided_channels(system: System) -> Iterator[Remark]:
    ends: dict[bool, set[int]] = {True: set(), False: set()}
    uses: list[tuple[c.Expr, bool, range]] = []
    for process in system.network.processes:
        for edge in process.template.edges:
            for variable in c.roots(edge.channel) if edge.channel else ():
                start = process.address_of(variable)
                channels = range(start, start + size(variable.type))
                if edge.channel and (edge.channel, edge.sends, channels) not in uses[-len(process.template.edges) :]:
                    ends[edge.sends].update(channels)
                    uses.append((edge.channel, edge.sends, channels))
    reported = set()
    for channel, sends, channels in uses:
        if channels not in reported and ends[not sends].isdisjoint(channels):
            reported.add(channels)
            name = c.roots(channel)[0].name
            harmless = sends and isinstance(channel.type, Channel) and channel.type.broadcast
            message = f"nothing {'receives' if sends else 'sends'} on the channel '{name}'"
            yield Remark(message if harmless else f"{message}, so this edge can never be taken", channel.span)
