"""Which processes can affect which, other than by keeping time from passing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from math import inf

from tacheck.model import code as c
from tacheck.model.network import Network, Process
from tacheck.verify.analysis.access import Access, Cell, ProcessAccess, Study, TooCostly

Processes = frozenset[Process]

_LARGEST = 2_000_000  # processes times cells
_ROOM = 8_000_000  # cells handled
_INDEXING = 10  # what it costs to note that one process uses one cell, in that unit


def influence_in(network: Network) -> Influence | None:
    """None if finding out could take seconds."""
    if len(network.processes) * (len(network.slots) + len(network.channels)) <= _LARGEST:
        with suppress(TooCostly):
            return Influence(network)
    return None


class Influence:
    def __init__(self, network: Network):
        self._network, self._study = network, Study(_ROOM)
        self.parts = {process: ProcessAccess(network, process, self._study) for process in network.processes}
        self._study.spend(_INDEXING * sum(len(own.whole.needs) + len(own.whole.changes) for own in self.parts.values()))
        self._study.room = inf  # for queries
        self._access = {process: parts.whole for process, parts in self.parts.items()}
        self.needers, self.changers = defaultdict[Cell, list[Process]](list), defaultdict[Cell, list[Process]](list)
        for process, access in self._access.items():
            for cell in access.needs:
                self.needers[cell].append(process)
            for cell in access.changes:
                self.changers[cell].append(process)

    def read_by(self, *expressions: c.Expr | None) -> set[Cell]:
        """Of a query."""
        access = Access(self._network, None, self._study)
        for e in expressions:
            access.visit(e)
        return access.needs

    def cone(self, *expressions: c.Expr | None) -> Processes:
        """The processes that can affect what a query reads. There is at least one."""
        first = [process for cell in self.read_by(*expressions) for process in self.changers[cell]]
        first = first or [self._network.processes[0]]
        return self._closure(first, lambda access: access.needs, self.changers.__getitem__)

    @cached_property
    def groups(self) -> list[Processes]:
        """None can affect another, though they may count in one variable that no process needs."""
        return self._partition(lambda cell: bool(self.needers[cell] and self.changers[cell]))

    @cached_property
    def fallible(self) -> list[Processes]:
        """Unions of groups that share nothing at all, and in which an evaluation might fail."""
        parts = self._partition(lambda cell: bool(self.changers[cell]))
        return [part for part in parts if any(self._access[process].can_fail for process in part)]

    def _partition(self, couples: Callable[[Cell], bool]) -> list[Processes]:
        def users(cell: Cell) -> list[Process]:
            return self.needers[cell] + self.changers[cell] if couples(cell) else []

        parts, seen = [], set[Process]()
        for process in self._network.processes:
            if process not in seen:
                parts.append(self._closure([process], lambda access: access.needs | access.changes, users))
                seen |= parts[-1]
        return parts

    def _closure(
        self,
        first: Iterable[Process],
        cells: Callable[[Access], set[Cell]],
        users: Callable[[Cell], list[Process]],
    ) -> Processes:
        found, seen = set(first), set[Cell]()
        waiting = list(found)
        while waiting:
            new = cells(self._access[waiting.pop()]) - seen
            seen |= new
            more = {process for cell in new for process in users(cell)} - found
            found |= more
            waiting += more
        return frozenset(found)
