"""Whether two checked networks are the same but for names, positions, and the order of their locations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import zip_longest

from tacheck.base.errors import Span
from tacheck.base.record import Record
from tacheck.model.network import Network, Template
from tacheck.model.types import Int


def are_same(old: Network, new: Network, locations: Mapping[tuple[str, str], str]) -> bool:
    """`locations` has the new name of each one that was renamed, by its template's name and its own."""
    missing = object()
    pairs = zip_longest(_atoms(old, locations), _atoms(new, {}), fillvalue=missing)
    return all(first == second for first, second in pairs)


def _atoms(network: Network, renamed: Mapping[tuple[str, str], str]) -> Iterator[object]:
    """All that it is made of, in a fixed order. What occurs again is given as the number of its first occurrence."""
    slots = [(slot.type, None if slot.is_location else slot.initial) for slot in network.slots]
    channels = [channel[1:] for channel in network.channels]
    waiting: list[object] = [network.processes, slots, channels, len(network.clocks), network.constants]
    waiting += [network.default_priority, sorted(network.counters), network.clock_starts]
    seen: dict[Record, int] = {}
    while waiting:
        part = waiting.pop()
        if isinstance(part, Record) and part in seen:
            yield "again", seen[part]
        elif isinstance(part, Record):
            seen[part] = len(seen)
            yield type(part)
            waiting += _of_template(part, renamed) if isinstance(part, Template) else _fields(part)
        elif isinstance(part, Int):
            yield part._replace(scalar=part.scalar is None)
        elif isinstance(part, tuple | list | Mapping) and not isinstance(part, Span):
            yield len(part)
            waiting += part.items() if isinstance(part, Mapping) else part
        elif not isinstance(part, Span | frozenset | set) and not callable(part):
            yield part


def _fields(record: Record, *but: str) -> list[object]:
    return [getattr(record, name, None) for name in record.__match_args__ if name not in ("name", *but)]


def _of_template(template: Template, renamed: Mapping[tuple[str, str], str]) -> list[object]:
    names = [renamed.get((template.name, location.name), location.name) for location in template.locations]
    locations = sorted(zip(names, map(_fields, template.locations), strict=True), key=lambda pair: pair[0])
    edges = [(names[edge.source], names[edge.target], _fields(edge, "source", "target")) for edge in template.edges]
    return [locations, names[template.initial], edges]
