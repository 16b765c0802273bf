"""For each location, whom its edges can interfere with; and for each edge, whether it may be put first.

proof/persistence.py has the argument that these facts serve.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.network import Edge, Network, Process, Template
from tacheck.model.types import Other
from tacheck.verify.analysis.cells import Cell
from tacheck.verify.analysis.influence import Influence
from tacheck.verify.analysis.usage import Folder, receives_broadcast


class Noise(IntEnum):
    QUIET = 0
    QUIET_IF_COMMITTED = 1  # it enters a committed location, which holds the others back
    LOUD = 2  # the query can see it, or it closes a cycle


class Place(NamedTuple):
    rivals: frozenset[Process]
    is_timeless: bool


def back_edges(template: Template) -> set[Edge]:
    """The edges that go back up in a depth-first search. Every cycle has one."""
    found, seen, inside = set[Edge](), {template.initial}, {template.initial}
    stack = [(template.initial, iter(template.leaving[template.initial]))]
    while stack:
        edge = next(stack[-1][1], None)
        if edge is None:
            inside.remove(stack.pop()[0])
        elif edge.target in inside:
            found.add(edge)
        elif edge.target not in seen:
            seen.add(edge.target)
            inside.add(edge.target)
            stack.append((edge.target, iter(template.leaving[edge.target])))
    return found


def _can_bound_time(template: Template, location: int) -> bool:
    own = template.locations[location]
    is_timed = own.invariant is not None and own.invariant.type is Other.TIMED
    return is_timed or own.urgent or own.committed or any(edge.is_urgent for edge in template.leaving[location])


class Interference:
    """A `scratch` variable carries nothing from one process to another."""

    def __init__(self, network: Network, influence: Influence, scratch: frozenset[int]):
        self._network, self._influence = network, influence
        self._scratch = {(Space.STATE, slot) for slot in scratch}
        self._back_edges = {edge for template in network.templates for edge in back_edges(template)}
        self.places = {
            process: [self._place(process, location) for location in range(len(process.template.locations))]
            for process in network.processes
        }

    def _place(self, process: Process, location: int) -> Place:
        template, parts, influence = process.template, self._influence.parts[process], self._influence
        edges = template.leaving[location]
        ends = {location, *(edge.target for edge in edges)}
        own = [*(parts.edges[edge] for edge in edges), *(parts.invariants[end] for end in ends)]
        changes = set[Cell]().union(*(use.changes for use in own))
        uses = changes.union(*(use.needs for use in own))
        is_timeless = not any(space is Space.CLOCK for space, _ in uses)
        is_timeless &= not any(_can_bound_time(template, end) for end in ends)
        # By moving early, the process would come to hear a broadcast that it should have missed.
        listening = [edge for end in ends for edge in template.leaving[end] if receives_broadcast(edge)]
        uses.update(cell for edge in listening for cell in parts.edges[edge].needs if cell[0] is Space.CHANNEL)
        rivals = {other for cell in uses - self._scratch for other in influence.changers.get(cell, ())}
        rivals.update(other for cell in changes - self._scratch for other in influence.needers.get(cell, ()))
        return Place(frozenset(rivals - {process}), is_timeless)

    def noise(self, predicates: Sequence[c.Expr]) -> dict[Process, list[Noise]]:
        """For each edge of each process, how much it matters to the query and to the others when it is taken."""
        read, folder = self._influence.read_by(*predicates), Folder(self._network)
        watched: set[tuple[c.Instance, int]] = set()
        for at in (node for node in c.walk(*predicates) if isinstance(node, c.At)):
            named = folder.instance(at.owner)
            watched.update((member, at.location) for member in ([named] if named else at.owner.members))

        def of(process: Process, edge: Edge) -> Noise:
            is_seen = not watched.isdisjoint([(process, edge.source), (process, edge.target)])
            if is_seen or edge in self._back_edges or read & self._influence.parts[process].edges[edge].changes:
                return Noise.LOUD
            return Noise.QUIET_IF_COMMITTED if process.template.locations[edge.target].committed else Noise.QUIET

        return {process: [of(process, edge) for edge in process.template.edges] for process in self._network.processes}
