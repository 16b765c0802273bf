"""Which of the locations and edges that no run gets to are only out of reach because of another."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from tacheck.model import code as c
from tacheck.model.network import Edge, Process
from tacheck.model.types import Channel
from tacheck.tools.audit.survey import Survey
from tacheck.verify.analysis.cells import Cell, Cells
from tacheck.verify.analysis.effects import Effects

T = TypeVar("T", bound=Hashable)
OwnEdge = tuple[Process, Edge]


class Links:
    """Between edges, by channels and by variables. Raises TooCostly."""

    def __init__(self, survey: Survey):
        self._effects = Effects()
        self._cells = Cells(survey.network, self._effects)
        self._users = defaultdict[tuple[Cell, bool], list[OwnEdge]](list)
        self._writers = defaultdict[Cell, list[OwnEdge]](list)
        for process, edge in survey.edges:
            for channel in self._channels(process, edge):
                self._users[channel, edge.sends].append((process, edge))
            for cell in self._cells.use(process, self._effects.of_updates(edge.effects)).changes:
                self._writers[cell].append((process, edge))
        self._cells.room = float("inf")

    def _channels(self, process: Process, edge: Edge) -> set[Cell]:
        return self._cells.of(process, self._effects.places(edge.channel)[0] if edge.channel else ())

    def partners(self, process: Process, edge: Edge) -> list[OwnEdge] | None:
        """None if it needs none."""
        if not edge.channel or (edge.sends and isinstance(edge.channel.type, Channel) and edge.channel.type.broadcast):
            return None
        channels = sorted(self._channels(process, edge), key=lambda cell: cell[1])
        users = (user for channel in channels for user in self._users[channel, not edge.sends])
        return list(dict.fromkeys(user for user in users if user[0] is not process))

    def writers(self, process: Process, edge: Edge) -> list[list[OwnEdge]]:
        """For each variable that its guard reads: the other edges that may change it."""
        needs = self._cells.use(process, self._effects.of(edge.guard)).needs
        cells = sorted((cell for cell in needs if cell[0] is c.Space.STATE), key=lambda cell: cell[1])
        return [[other for other in self._writers[cell] if other != (process, edge)] for cell in cells]


def first_causes(items: Sequence[T], causes: Mapping[T, Iterable[T]], rank: Callable[[T], int]) -> dict[T, T]:
    """For each item one that it follows from, and that follows from no other; or itself.

    Where items only follow from each other, the first of the lowest rank stands for them.
    """
    effects = defaultdict[T, list[T]](list)
    for item in items:
        for cause in causes[item]:
            effects[cause].append(item)
    first: dict[T, T] = {}

    def spread(roots: list[T]) -> None:
        first.update((root, root) for root in roots)
        waiting, seen = deque(roots), set(roots)
        while waiting:
            cause = waiting.popleft()
            for effect in effects[cause]:
                if effect not in seen and first.get(effect, effect) == effect:
                    seen.add(effect)
                    first[effect] = first[cause]
                    waiting.append(effect)

    spread([item for item in items if not any(True for _ in causes[item])])
    for item in sorted(items, key=rank):
        if item not in first:
            spread([item])
    for item in items:  # one that stood for others may have turned out to follow from a later one
        while first[first[item]] != first[item]:
            first[item] = first[first[item]]
    return first
