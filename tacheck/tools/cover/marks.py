"""Makes "some run takes one of these edges" a question for the searches.

Each edge sets a mark of its own. The marks are counters, so a search only keeps those that its question reads, and one
compiled network serves for all such questions.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from tacheck.model import code as c
from tacheck.model.code import NOWHERE
from tacheck.model.network import Edge, Move, Network, Process, Slot
from tacheck.model.runs.path import Hop
from tacheck.model.runs.run import Run
from tacheck.model.types import BOOL
from tacheck.tools.audit.survey import at, joined
from tacheck.verify.portfolio.searcher import Prepared
from tacheck.verify.query.question import TRUE, Reach

Taking = tuple[Process, Edge]


class Marked:
    def __init__(self, network: Network, edges: Collection[Taking]):
        slots, self._own = list(network.slots), dict[Process, Process]()
        self._marks = {edge: c.Variable(None, "taken", BOOL, c.Space.STATE, writable=True) for _, edge in edges}
        self._edges: dict[Edge, Edge] = {}  # of the network, by their marked forms
        for template, members in network.templates.items():
            marked = template.but(edges=tuple(map(self._marking, template.edges)))
            self._edges.update(zip(marked.edges, template.edges, strict=True))
            marks = [self._marks[edge] for edge in template.edges if edge in self._marks]
            for process in members:
                addresses = {mark: len(slots) + number for number, mark in enumerate(marks)}
                slots += [Slot(f"{process.name}.taken {number}", BOOL, 0) for number in range(len(marks))]
                self._own[process] = process.but(template=marked, addresses={**process.addresses, **addresses})
        counters = network.counters | set(range(len(network.slots), len(slots)))
        processes = tuple(self._own[process] for process in network.processes)
        self.prepared = Prepared(network.but(processes=processes, slots=tuple(slots), counters=counters))
        self._by_slot = network.by_slot

    def _marking(self, edge: Edge) -> Edge:
        if edge not in self._marks:
            return edge
        mark = c.Assign(NOWHERE, BOOL, c.Read(NOWHERE, BOOL, self._marks[edge]), TRUE)
        return edge.but(updates=(*edge.updates, mark))

    def question(self, edges: Collection[Taking]) -> Reach:
        """Naming each edge's target gives a guided search something to head for."""

        def taken(process: Process, edge: Edge) -> c.Expr:
            mark = c.Read(NOWHERE, BOOL, self._marks[edge], c.Owner((process,)))
            return joined("&&", [at(process, edge.target), mark])

        return Reach(joined("||", [taken(self._own[process], edge) for process, edge in edges]))

    def hops(self, run: Run) -> Iterator[Hop]:
        """The same steps, in the network without marks."""
        for delay, transition, _ in run.steps:
            moves = transition.action if transition else ()
            yield Hop(delay, tuple(Move(self._by_slot[p.slot], self._edges[edge], chosen) for p, edge, chosen in moves))
