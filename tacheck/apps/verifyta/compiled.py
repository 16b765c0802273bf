"""The compiled model, which says what the numbers in an .xtr file stand for. It has no instructions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.queries import formula_text
from tacheck.model.network import Edge, Location, Network, Template


class Labels(NamedTuple):
    """On one line each, without comments. Empty where the edge has none."""

    guard: str
    synchronisation: str
    updates: Sequence[str]


class Listing:
    """A network with the words of its labels. Clock 0 is the constant zero, and clock 1 the time since the start."""

    def __init__(self, network: Network, document: n.Document):
        self.network = network
        self.clocks = ["#t(0)", "#time", *network.clocks]
        self.variables = [(index, slot) for index, slot in enumerate(network.slots) if not slot.is_location]
        self.numbers = {process.name: number for number, process in enumerate(network.processes)}
        self._edges = {edge.span: edge for template in document.templates for edge in template.edges}
        self._invariants = {place.name.span: place.invariant for own in document.templates for place in own.locations}

    def invariant(self, location: Location) -> str:
        written = self._invariants[location.span]
        return formula_text(written.span) if written else ""

    def labels(self, template: Template, edge: Edge) -> Labels:
        written = self._edges[edge.span]
        updates = [_update(update) for update in written.updates]
        if written.target.text != template.locations[edge.target].name:  # it was joined with one out of a branchpoint
            updates = [formula_text(span) for span in dict.fromkeys(update.span for update in edge.updates)]
        channel = written.synchronisation.channel if written.synchronisation else edge.channel
        return Labels(
            formula_text(written.guard.span) if written.guard else "",
            formula_text(channel.span) + "?!"[edge.sends] if channel else "",
            updates,
        )

    def compiled(self) -> Iterator[str]:
        keys = {"1": 0, "0": 1}

        def key(text: str) -> int:
            return keys.setdefault(text, len(keys))

        layout = [f"{number}:clock:{number}:{name}" for number, name in enumerate(self.clocks)]
        for number, (_, slot) in enumerate(self.variables):
            layout.append(f"{len(layout)}:var:{slot.type.low}:{slot.type.high}:{slot.initial}:{number}:{slot.name}")
        processes, locations, edges = list[str](), list[str](), list[str]()
        for number, process in enumerate(self.network.processes):
            template, first = process.template, len(layout)
            processes.append(f"{number}:{template.initial}:{process.name}")
            for location in template.locations:
                locations.append(f"{len(layout)}:{number}:{key(self.invariant(location) or '1')}")
                flag = "committed" if location.committed else "urgent" * location.urgent
                layout.append(f"{len(layout)}:location:{flag}:{'_'.join(location.name.split())}")
            for edge in template.edges:
                guard, synchronisation, updates = self.labels(template, edge)
                labels = f"{key(guard or '1')}:{key(synchronisation or '0')}:{key(', '.join(updates) or '1')}"
                edges.append(f"{number}:{first + edge.source}:{first + edge.target}:{labels}")
        for name, rows in (("layout", layout), ("processes", processes), ("locations", locations), ("edges", edges)):
            yield from (name, *rows, "")
        yield from ("expressions", *(f"{number}:::{text}" for text, number in keys.items()), "")


def _update(update: n.Expr) -> str:
    if isinstance(update, n.Assignment) and update.op == "=":
        return f"{formula_text(update.target.span)} := {formula_text(update.value.span)}"
    return formula_text(update.span)
