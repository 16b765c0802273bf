"""The addresses of the variables, clocks and channels that code reads and writes in one process, or in a query."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from math import prod
from typing import NamedTuple

from tacheck.base.stopping import count_step
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.network import Edge, Network, Process
from tacheck.verify.analysis.effects import LIBRARIES, LOCATION, Access, Effect, Effects, Place, Step
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.query.disjuncts import MOST_INSTANCES

Cell = tuple[Space, int]
_Shape = tuple[Space, int, tuple[range, ...]]  # an address, to which one offset out of each range is added

_ROOM = 8_000_000  # cells handled
# What it costs, in that unit, to list a cell for the first time, to look up a place, and to evaluate its indices
_FIRST_TIME, _LOOK_UP, _EVALUATING = 20, 10, 50


class TooCostly(Exception):
    """Finding out would take seconds."""


class Use(NamedTuple):
    """The cells that some code needs, and those that it may change. To count up a variable is not to need it."""

    needs: set[Cell]
    changes: set[Cell]


class Cells:
    """Of one network. Raises TooCostly when it has handled more cells than there is `room` for."""

    def __init__(self, network: Network, effects: Effects, room: float = _ROOM):
        self.network, self.effects, self.room = network, effects, room
        # All the processes of a template have the same code.
        self.of_value, self.of_update = cache(effects.of), cache(effects.of_update)
        self._uses: dict[tuple[frozenset[Access], Process | None], Use] = {}
        self._listed: dict[_Shape, frozenset[Cell]] = {}
        self._places: dict[tuple[Place, Process | None], frozenset[Cell]] = {}

    def spend(self, cells: int) -> None:
        self.room -= cells
        if self.room < 0:
            raise TooCostly

    def use(self, process: Process | None, *effects: Effect) -> Use:
        whole = Use(set(), set())
        for accesses in (effect.accesses for effect in effects if effect.accesses):
            if (key := (accesses, process)) not in self._uses:
                needs = self.of(process, (access.place for access in accesses if not access.writes))
                self._uses[key] = Use(needs, self.of(process, (access.place for access in accesses if access.writes)))
            self.add(self._uses[key], whole)
        return whole

    def add(self, part: Use, whole: Use) -> None:
        self.spend(len(part.needs) + len(part.changes))
        whole.needs.update(part.needs)
        whole.changes.update(part.changes)

    def of(self, process: Process | None, places: Iterable[Place]) -> set[Cell]:
        """All that the places can name."""
        found: set[Cell] = set()
        for place in places:
            count_step()
            if (key := (place, process if _varies(place) else None)) not in self._places:
                parts = [self._list(shape) for shape in set(self._shapes(place, process))]
                self._places[key] = parts[0] if len(parts) == 1 else frozenset().union(*parts)
            self.spend(_LOOK_UP + len(self._places[key]))
            found |= self._places[key]
        return found

    def _list(self, shape: _Shape) -> frozenset[Cell]:
        if shape not in self._listed:
            space, address, offsets = shape
            self.spend(prod(map(len, offsets), start=_FIRST_TIME))
            self._listed[shape] = frozenset((space, sum(own, address)) for own in product(*offsets))
        return self._listed[shape]

    def _shapes(self, place: Place, process: Process | None) -> Iterator[_Shape]:
        variable, owner = place.variable, place.owner
        if variable is LIBRARIES:
            yield Space.CONSTANT, -1, ()  # a cell that nothing else has
        if variable is LIBRARIES or variable.space is Space.LOCAL:
            return
        names = dict(place.quantified)
        while prod(map(len, names.values())) > MOST_INSTANCES:
            names.popitem()
        folder = Folder(self.network)
        for values in product(*names.values()):
            count_step()
            self.spend(_EVALUATING)
            folder.known = dict(zip(names, values, strict=True))
            named = folder.instance(owner) if owner and owner.arguments else None
            for member in [named] if named else owner.members if owner else [process]:
                folder.addresses = member.addresses if member else {}
                if member and variable is LOCATION:
                    yield Space.STATE, member.slot, ()
                elif (address := folder.addresses.get(variable, variable.address)) is not None:
                    offsets = [_offsets(step, folder) for step in place.path]
                    unknown = (own for own in offsets if len(own) != 1)
                    address += sum(own.start for own in offsets if len(own) == 1)
                    yield variable.space, address, (*unknown, range(place.width))


def _varies(place: Place) -> bool:
    """Whether its cells may differ from one process to another."""
    fixed = [None, *(name for name, _ in place.quantified)]
    return place.variable.address is None or any(step.base not in fixed for step in place.path)


def _offsets(step: Step, folder: Folder) -> range:
    base, amount, length, stride = step
    if isinstance(base, c.Variable):
        base = c.Read(c.NOWHERE, base.type, base)
    value = folder.value(base) if base else 0
    every = range(0, length * stride, stride or 1)
    return every[value + amount :][:1] if value is not None and 0 <= value + amount < length else every


def use_of_edge(cells: Cells, process: Process, edge: Edge) -> Use:
    """A channel counts as a cell. Its sender changes it and its receiver needs it; unless it is a broadcast, which
    does not wait for its receivers, the other way round too. A receiver that is committed can let it happen, though.
    """
    fixed = edge.fixed_selects

    def selected(place: Place) -> Place:
        return place._replace(quantified=(*place.quantified, *fixed)) if fixed else place

    effects = [*map(cells.of_value, (edge.guard, edge.channel)), *map(cells.of_update, edge.effects)]
    if fixed:
        effects = [Effect(frozenset(a._replace(place=selected(a.place)) for a in own.accesses)) for own in effects]
    use = cells.use(process, *effects)
    if edge.channel:
        channels = cells.of(process, map(selected, cells.effects.places(edge.channel)[0]))
        cells.spend(len(channels) * _FIRST_TIME)
        is_free = not edge.sends and not process.template.locations[edge.source].committed
        use.changes.update(
            cell for cell in channels if not (is_free and cells.network.channels[cell[1]].kind.broadcast)
        )
    return use


class ProcessUse:
    def __init__(self, cells: Cells, process: Process):
        template = process.template
        self.invariants = [cells.use(process, cells.of_value(place.invariant)) for place in template.locations]
        self.edges = {edge: use_of_edge(cells, process, edge) for edge in template.edges}
        self.whole = Use(set(), {(Space.STATE, process.slot)})
        for part in (*self.invariants, *self.edges.values()):
            cells.add(part, self.whole)
