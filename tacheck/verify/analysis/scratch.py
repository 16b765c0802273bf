"""Finds the variables that carry nothing from one step to the next, such as a loop counter declared globally.

Every read of such a variable comes after a write in the same update. States that differ only in them behave alike, so
a search need not store them.
"""

from __future__ import annotations

from tacheck.model import code as c
from tacheck.model.network import Network, cells_of
from tacheck.verify.analysis.effects import Effects


def scratch_slots(network: Network, effects: Effects) -> frozenset[int]:
    needed: set[int] = set()
    for template, members in network.templates.items():
        parts = [effects.of(e) for location in template.locations for e in (location.invariant, location.price)]
        for edge in template.edges:
            parts += map(effects.of, (edge.guard, edge.channel))
            parts += map(effects.of_updates, (edge.updates, edge.afterwards))
        for variable in set[c.Variable]().union(*(part.inputs for part in parts)):
            needed |= cells_of(variable, members)
    return frozenset(n for n, slot in enumerate(network.slots) if n not in needed and not slot.is_location)


def slots_read(network: Network, *predicates: c.Expr | None) -> set[int]:
    """A query can name a process that a slice has left out, and read a global variable through its parameter."""
    places = [access.place for effect in map(Effects().of, predicates) for access in effect.accesses]
    owners = {place.owner for place in places if place.owner}
    processes = {*network.processes, *(member for owner in owners for member in owner.members)}
    return set().union(*(cells_of(variable, processes) for variable in {place.variable for place in places}))
