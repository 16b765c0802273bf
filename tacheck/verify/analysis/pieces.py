"""Takes processes apart, for slices that are finer than whole processes.

One process often serves many others, with a loop and a part of its invariant for each. So each loop, for each of its
select values, is a *piece*; so is each conjunct of an invariant; and all the edges that change the location are one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tacheck.language.typecheck.conditions import logical
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.network import Edge, Process, Processes
from tacheck.verify.analysis.cells import Cell, Cells, Use, use_of_edge
from tacheck.verify.query.disjuncts import MOST_INSTANCES


class Piece(NamedTuple):
    process: Process
    edges: tuple[Edge, ...] = ()
    conjunct: tuple[int, c.Expr] | None = None  # with its location

    def expressions(self) -> Iterator[c.Expr]:
        own = (e for edge in self.edges for e in (edge.guard, edge.channel, *edge.effects))
        return filter(None, self.conjunct[1:] if self.conjunct else own)


def _instances(edge: Edge) -> list[Edge]:
    if not 1 < edge.choices <= MOST_INSTANCES:
        return [edge]
    names = [name for name, _ in edge.selects]
    ranges = ([range(value, value + 1) for value in values] for values in edge.selections())
    return [edge.but(selects=tuple(zip(names, own, strict=True))) for own in ranges]


def _conjuncts(e: c.Expr | None) -> list[c.Expr]:
    if isinstance(e, c.Logical) and e.op == "&&":
        return [part for operand in e.operands for part in _conjuncts(operand)]
    if isinstance(e, c.Quantified) and e.op == "forall" and len(e.values) <= MOST_INSTANCES:
        return [e.but(values=range(n, n + 1)) for n in e.values]
    return [e] if e else []


def _pieces(process: Process) -> Iterator[Piece]:
    edges, locations = process.template.edges, process.template.locations
    yield Piece(process, tuple(edge for edge in edges if edge.source != edge.target))
    yield from (Piece(process, (one,)) for edge in edges if edge.source == edge.target for one in _instances(edge))
    for at, location in enumerate(locations):
        yield from (Piece(process, conjunct=(at, part)) for part in _conjuncts(location.invariant))


class Pieces:
    """Raises TooCostly as `cells` does."""

    def __init__(self, cells: Cells):
        self.of = {process: list(_pieces(process)) for process in cells.network.processes}
        self.uses: dict[Piece, Use] = {}
        self._bearing_on = defaultdict[Cell, list[Piece]](list)
        self._trimmed: dict[frozenset[Piece], Process] = {}
        for process, pieces in self.of.items():
            location = Space.STATE, process.slot
            for piece in pieces:
                use = self.uses[piece] = Use({location}, {location} if piece is pieces[0] else set())
                for edge in piece.edges:
                    cells.add(use_of_edge(cells, process, edge), use)
                if piece.conjunct:
                    cells.add(cells.use(process, cells.of_value(piece.conjunct[1])), use)
                self._index(piece, use, pieces[0])

    def _index(self, piece: Piece, use: Use, moving: Piece) -> None:
        """An invariant holds back what it reads. A loop that receives a broadcast lets its process stay where another
        edge would take it away.
        """
        also = {cell for cell in use.needs if cell[0] is Space.CHANNEL} if piece is not moving else set()
        if piece.conjunct:
            also = {cell for cell in use.needs if cell[0] is Space.CLOCK} or use.needs
        for cell in use.changes | also:
            self._bearing_on[cell].append(piece)

    def slice(self, cells: Iterable[Cell], within: Processes, first: Iterable[Piece] = ()) -> Processes:
        """The pieces that bear on the cells, and the first ones, put together again.

        `within` has all the processes that can affect those. It is the answer unless one of them can be left out.
        """
        kept, seen, waiting = set(first), set[Cell](), set(cells)
        waiting.update(*(self.uses[piece].needs for piece in kept))
        while waiting:
            seen.add(cell := waiting.pop())
            for piece in self._bearing_on[cell]:
                if piece not in kept and piece.process in within:
                    kept.add(piece)
                    waiting |= self.uses[piece].needs - seen
        owners = {piece.process for piece in kept}
        if not owners or len(owners) == len(within):
            return within
        return frozenset(self._together([piece for piece in self.of[owner] if piece in kept]) for owner in owners)

    def _together(self, pieces: list[Piece]) -> Process:
        process, template = pieces[0].process, pieces[0].process.template
        if len(pieces) == len(self.of[process]):
            return process
        if (key := frozenset(pieces)) not in self._trimmed:
            conjuncts = [piece.conjunct for piece in pieces if piece.conjunct]
            parts = ([part for where, part in conjuncts if where == at] for at in range(len(template.locations)))
            locations = tuple(
                location.but(invariant=logical(own[0].span, "&&", own) if own else None)
                for location, own in zip(template.locations, parts, strict=True)
            )
            edges = tuple(edge for piece in pieces for edge in piece.edges)
            self._trimmed[key] = process.but(template=template.but(locations=locations, edges=edges))
        return self._trimmed[key]
