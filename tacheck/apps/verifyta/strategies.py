"""A strategy as UPPAAL Tiga prints it: what to do in each state that it reaches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tacheck.apps.verifyta.compiled import Listing
from tacheck.apps.verifyta.traces import edge_text
from tacheck.language.syntax.nodes import Document
from tacheck.model.network import Aim
from tacheck.verify.engines.boards.zones import Zone
from tacheck.verify.games.wording import zone_parts
from tacheck.verify.result import Strategy


def strategy_lines(strategy: Strategy, document: Document) -> Iterator[str]:
    network, aim, slots, entries = strategy._places
    listing = Listing(network, document)

    def state(cells: Sequence[int]) -> str:
        places = (f"{own.name}.{own.template.locations[cells[own.slot]].name}" for own in network.processes)
        values = (f"{slot.name}={cells[index]}" for index, slot in listing.variables if index in slots)
        return " ".join(["(", *places, ")", *values])

    def union(zones: Sequence[Zone]) -> str:
        texts = [" && ".join(part.replace(" ", "") for part in zone_parts(network, zone)) for zone in zones]
        return " || ".join(f"({text})" for text in texts) if all(texts) else "true"

    yield from ("", "Initial state:", state(entries[0].cells))
    yield f"({' && '.join(f'{clock}==0' for clock in dict.fromkeys(['#time', *network.clocks]))})"
    yield from ("Note: The conditions only tell apart the clock values that the strategy reaches.", "")
    if strategy.player == "environment":
        yield "Counter strategy to prevent from winning:"
    else:
        yield "Strategy to avoid losing:" if aim is Aim.KEEP else "Strategy to win:"
    for cells, waits, choices, _ in entries:
        lines = [f"While you are in\t{union(waits)}, wait."] * bool(waits)
        for action, zones, _, _ in (choice for choice in choices if choice.is_own):
            first, *partners = (edge_text(listing, process, edge) for process, edge, _ in action)
            lines += [f"When you are in {union(zones)}, take transition {first}", *partners]
        yield from ("", f"State: {state(cells)}", *lines) if lines else ()
