"""Which processes can affect which, other than by keeping time from passing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from math import inf

from tacheck.model import code as c
from tacheck.model.network import Network, Process, Processes
from tacheck.verify.analysis.cells import Cell, Cells, ProcessUse, TooCostly, Use
from tacheck.verify.analysis.effects import Effects
from tacheck.verify.analysis.pieces import Pieces
from tacheck.verify.analysis.ranges import Ranges
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.query.disjuncts import MOST_INSTANCES

_LARGEST = 2_000_000  # processes times cells
_ROOM_FOR_PIECES = 200_000
_INDEXING = 10  # what it costs to note that one process uses one cell, in the unit of `Cells.room`


def influence_in(network: Network, effects: Effects) -> Influence | None:
    """None if finding out could take seconds."""
    if len(network.processes) * (len(network.slots) + len(network.channels)) <= _LARGEST:
        with suppress(TooCostly):
            return Influence(network, effects)
    return None


class Influence:
    def __init__(self, network: Network, effects: Effects):
        self._network, self._cells = network, Cells(network, effects)
        self.parts = {process: ProcessUse(self._cells, process) for process in network.processes}
        self._cells.spend(_INDEXING * sum(len(own.whole.needs) + len(own.whole.changes) for own in self.parts.values()))
        self._cells.room = inf  # for queries
        self._uses = {process: parts.whole for process, parts in self.parts.items()}
        self.needers, self.changers = defaultdict[Cell, list[Process]](list), defaultdict[Cell, list[Process]](list)
        for process, use in self._uses.items():
            for cell in use.needs:
                self.needers[cell].append(process)
            for cell in use.changes:
                self.changers[cell].append(process)

    def read_by(self, *expressions: c.Expr | None) -> set[Cell]:
        """The cells that a query's expressions read."""
        return self._cells.use(None, *map(self._cells.effects.of, expressions)).needs

    def cone(self, *expressions: c.Expr | None) -> Processes:
        """The processes that can affect what a query reads. There is at least one."""
        first = [process for cell in self.read_by(*expressions) for process in self.changers[cell]]
        first = first or [self._network.processes[0]]
        return self._with_all_that_affect(first)

    @cached_property
    def _pieces(self) -> Pieces | None:
        """None if no process has loops to choose from, or if finding out could take a noticeable time."""
        loops = (sum(e.choices for e in own.edges if e.source == e.target) for own in self._network.templates)
        if 1 < max(loops) <= MOST_INSTANCES:
            with suppress(TooCostly):
                return Pieces(Cells(self._network, self._cells.effects, _ROOM_FOR_PIECES))
        return None

    def fine_cone(self, target: c.Expr) -> Processes:
        """As `cone`, but processes may lack the loops and the parts of invariants that do not bear on the target."""
        cone = self.cone(target)
        return self._pieces.slice(self.read_by(target), cone) if self._pieces and len(cone) > 1 else cone

    @cached_property
    def groups(self) -> list[Processes]:
        """Sets of processes that cannot affect each other. Two may add to a counter that no process reads."""

        def users(cell: Cell) -> list[Process]:
            return self.needers[cell] + self.changers[cell] if self.needers[cell] and self.changers[cell] else []

        parts, seen = [], set[Process]()
        for process in self._network.processes:
            if process not in seen:
                parts.append(self._closure([process], lambda use: use.needs | use.changes, users))
                seen |= parts[-1]
        return parts

    @cached_property
    def fallible(self) -> list[Processes]:
        """For each process in which an evaluation might fail, one has it and all that can bear on whether it does."""
        parts = list[Processes]()
        for process in (each for each in self._network.processes if self._may_fail(each, each.template.expressions())):
            first = [process, *(other for cell in self._uses[process].changes for other in self.changers[cell])]
            for own in self._where_it_fails(process, self._with_all_that_affect(first)):
                if not any(own <= part for part in parts):
                    parts = [*(part for part in parts if not part <= own), own]
        return parts

    def _where_it_fails(self, process: Process, cone: Processes) -> list[Processes]:
        if not (pieces := self._pieces):
            return [cone]
        risky = (piece for piece in pieces.of[process] if self._may_fail(process, piece.expressions()))
        slices = [pieces.slice(pieces.uses[piece].changes, cone, [piece]) for piece in risky]
        return [cone] if cone in slices else slices

    def _may_fail(self, process: Process, expressions: Iterable[c.Expr | None]) -> bool:
        ranges = Ranges(self._cells.effects, Folder(self._network, process.addresses).value)
        return any(map(ranges.may_fail, filter(None, expressions)))

    def _with_all_that_affect(self, first: Iterable[Process]) -> Processes:
        return self._closure(first, lambda use: use.needs, self.changers.__getitem__)

    def _closure(
        self,
        first: Iterable[Process],
        cells: Callable[[Use], set[Cell]],
        users: Callable[[Cell], list[Process]],
    ) -> Processes:
        found, seen = set(first), set[Cell]()
        waiting = list(found)
        while waiting:
            new = cells(self._uses[waiting.pop()]) - seen
            seen |= new
            more = {process for cell in new for process in users(cell)} - found
            found |= more
            waiting += more
        return frozenset(found)
