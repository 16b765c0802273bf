"""Which edges of different processes can be taken in either order, with the same result.

Without clocks, a search that has entered a state by edge a need not try an independent edge b of an earlier process:
it reaches the same state by b and then a. No state is lost, whatever the order of the search (Bosnacki, Elkind, Genest
and Peled, "On commutativity based edge lean search", 2007).
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from tacheck.model import code as c
from tacheck.model.network import Edge, Network, Process, cells_of
from tacheck.verify.analysis.effects import Effects, in_any_order

_BITS = 62
_EVERYTHING = -1


class Footprint(NamedTuple):
    """The global cells that an edge may touch, folded into a word. Edges conflict if one writes what another uses."""

    uses: int
    writes: int


def footprints(network: Network) -> dict[Process, list[Footprint]]:
    """For each edge of each process. One with a channel, or at a committed location, conflicts with every other."""
    effects = Effects()
    first_private = min(process.slot for process in network.processes)

    @cache
    def bits(variable: c.Variable, owner: Process) -> int:
        return sum({1 << slot % _BITS for slot in cells_of(variable, [owner]) if slot < first_private})

    def mask(variables: set[c.Variable], process: Process) -> int:
        word = 1 << _BITS  # the bit that only `_EVERYTHING` writes
        for variable in variables:
            word |= bits(variable, process if variable.address is None else network.processes[0])
        return word

    @cache
    def touched(edge: Edge) -> tuple[set[c.Variable], set[c.Variable]]:
        effect = in_any_order([effects.of(edge.guard), effects.of_updates(edge.updates)])
        return effect.used, effect.written

    in_invariants = 0  # every step checks them all
    for template, members in network.templates.items():
        variables = in_any_order(effects.of(location.invariant) for location in template.locations).used
        for process in members:
            in_invariants |= mask(variables, process)

    def footprint(process: Process, edge: Edge) -> Footprint:
        if edge.channel or any(process.template.locations[end].committed for end in (edge.source, edge.target)):
            return Footprint(_EVERYTHING, _EVERYTHING)
        used, written = touched(edge)
        return Footprint(mask(used, process) | in_invariants, mask(written, process) ^ 1 << _BITS)

    return {process: [footprint(process, edge) for edge in process.template.edges] for process in network.processes}
