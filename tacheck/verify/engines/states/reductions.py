"""Symmetry and partial order as the kernel's tables."""

from __future__ import annotations

from collections.abc import Collection
from itertools import accumulate, chain

from tacheck.model.network import Network
from tacheck.native.jit.memory import Arena
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.persistence import Noise
from tacheck.verify.analysis.symmetry.group import Symmetry
from tacheck.verify.engines.states.kernel.persistence import MOST_MEMBERS, Persistence, Place
from tacheck.verify.engines.states.kernel.symmetry import NO_OFFSET, Group, Holder
from tacheck.verify.engines.states.kernel.worker import Worker
from tacheck.verify.engines.states.shape import scattered
from tacheck.verify.query.spec import Reduction, Spec


def _stored(symmetry: Symmetry, forgotten: frozenset[int], clocks: Collection[int]) -> Symmetry | None:
    """Without the columns that a search leaves out. None if it leaves out part of one."""
    cells = [*symmetry.cells, *symmetry.crossed]
    kinds = [
        *({slot in forgotten for slot in own} for own in cells),
        *({x in clocks for x in own} for own in symmetry.clocks),
    ]
    if any(len(kind) > 1 for kind in kinds):
        return None
    return symmetry._replace(
        cells=tuple(column for column in symmetry.cells if column[0] not in forgotten),
        crossed=tuple(column for column in symmetry.crossed if column[0] not in forgotten),
        clocks=tuple(column for column in symmetry.clocks if column[0] in clocks),
        holders=tuple(holder for holder in symmetry.holders if holder[0] not in forgotten),
    )


def _keeps_the_start(network: Network, symmetry: Symmetry) -> bool:
    starts = [{network.slots[slot].initial for slot in column} for column in (*symmetry.cells, *symmetry.crossed)]
    starts += [{network.clock_starts.get(clock, 0) for clock in column} for column in symmetry.clocks]
    names_one = any(network.slots[slot].initial - offset in symmetry.values for slot, offset in symmetry.holders)
    return all(len(values) == 1 for values in starts) and not names_one


class Reductions:
    """Those that a spec allows, and that have something to work on."""

    def __init__(self, facts: Facts, spec: Spec, forgotten: frozenset[int], clocks: list[int]):
        self._network, self._numbers = facts.network, {clock: number for number, clock in enumerate(clocks)}
        found = facts.symmetries(spec.predicates) if spec.allows(Reduction.SYMMETRY) else []
        usable = filter(None, (_stored(symmetry, forgotten, self._numbers) for symmetry in found))
        self.symmetries = sorted(usable, key=lambda symmetry: -len(symmetry.values))
        self.starts_symmetric = all(_keeps_the_start(self._network, symmetry) for symmetry in self.symmetries)
        self._places: list[list[tuple[list[int], bool, bool]]] = []  # the rivals, and the rest as in Place
        self._noise: list[Noise] = []
        if spec.allows(Reduction.PARTIAL_ORDER) and len(self._network.processes) > 1:
            self._study_interference(facts, spec)
        self._leaders = [number for number, own in enumerate(self._places) if any(place[2] for place in own)]

    def _study_interference(self, facts: Facts, spec: Spec) -> None:
        if (interference := facts.interference) is None:
            return
        numbers = {process: number for number, process in enumerate(self._network.processes)}
        for process, noise in interference.noise(spec.predicates).items():
            template, places = process.template, []
            quiet = {edge.source for edge, own in zip(template.edges, noise, strict=True) if own is not Noise.LOUD}
            for index, (rivals, is_timeless) in enumerate(interference.places[process]):
                timeless, location = is_timeless or not self._numbers, template.locations[index]
                is_small = len(rivals) < min(MOST_MEMBERS, len(numbers) - 1)
                may_lead = index in quiet and is_small and (timeless or location.urgent or location.committed)
                places.append((sorted(map(numbers.__getitem__, rivals)), timeless, may_lead))
            self._places.append(places)
            self._noise += noise

    @property
    def has_persistence(self) -> bool:
        return bool(self._leaders)

    def equip(self, arena: Arena, worker: Worker) -> None:
        worker.groups, worker.group_count = arena.structs(Group, len(self.symmetries)), len(self.symmetries)
        for number, symmetry in enumerate(self.symmetries):
            self._fill(arena, worker.groups[number], symmetry)
        if self._leaders:
            worker.persistence = self._persistence(arena)

    def _persistence(self, arena: Arena) -> Persistence:
        rows = [
            (arena.numbers(rivals).address, len(rivals), *rest) if len(rivals) < MOST_MEMBERS else (0, -1, *rest)
            for rivals, *rest in chain.from_iterable(self._places)
        ]
        return arena.new(
            Persistence,
            leaders=arena.numbers(self._leaders),
            leader_count=len(self._leaders),
            first_places=arena.numbers(accumulate(map(len, self._places), initial=0)),
            places=arena.table(Place, rows),
            edges=arena.numbers([0, *self._noise]),
            members=arena.zeros(len(self._places)),
            is_member=arena.zeros(len(self._places)),
        )

    def _fill(self, arena: Arena, group: Group, symmetry: Symmetry) -> None:
        count, values, offsets = len(symmetry.values), symmetry.values, dict(symmetry.holders)
        of_process = {process: member for column in symmetry.processes for member, process in enumerate(column)}
        group.member_count, group.values = count, arena.numbers(values)
        group.of_process = arena.numbers(of_process.get(process, -1) for process in self._network.processes)
        group.cells = arena.numbers(chain(*symmetry.cells, *symmetry.crossed))
        group.key_count, group.column_count = len(symmetry.cells), len(symmetry.cells) + len(symmetry.crossed)
        group.offsets = arena.numbers(offsets.get(column[0], NO_OFFSET) for column in symmetry.cells)
        group.clocks = arena.numbers(self._numbers[clock] for column in symmetry.clocks for clock in column)
        group.clock_count = len(symmetry.clocks)
        weights = dict(zip(offsets, scattered(len(offsets)), strict=True))
        weights |= {slot: weights[column[0]] for column in symmetry.cells if column[0] in offsets for slot in column}
        weights |= {slot: 1 for column in symmetry.crossed for slot in column}
        group.holders = arena.table(Holder, [(slot, offset, weights[slot]) for slot, offset in symmetry.holders])
        group.holder_count, group.keys = len(offsets), arena.zeros(count * (1 + len(symmetry.clocks)))
        group.order, group.places, group.moving, group.is_twin = (arena.zeros(count) for _ in range(4))
