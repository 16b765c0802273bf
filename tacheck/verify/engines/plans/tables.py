"""Estimates as the kernel's tables."""

from __future__ import annotations

from collections.abc import Sequence

from tacheck.native.jit.memory import Arena, signed
from tacheck.native.kernel.grid import Grid
from tacheck.verify.analysis.bounds import ClockBounds
from tacheck.verify.analysis.estimates.alone import NO_NEED, Form
from tacheck.verify.analysis.estimates.ground import Local
from tacheck.verify.analysis.estimates.potentials import Potentials
from tacheck.verify.analysis.estimates.study import Estimates
from tacheck.verify.engines.plans.kernel import estimate as k

_WIDEST = 1 << 16  # of the range of a cell's values at rest


def new_tables(
    arena: Arena, estimates: Estimates | None, grid: Grid, bounds: ClockBounds, forgotten: frozenset[int]
) -> k.Tables:
    tables = arena.new(k.Tables, shift=grid.shift, unit=grid.unit)
    if estimates:
        _Writer(arena, estimates, bounds).fill(tables, forgotten)
    return tables


class _Writer:
    def __init__(self, arena: Arena, estimates: Estimates, bounds: ClockBounds):
        self._arena, self._estimates = arena, estimates
        self._numbers = {clock: n for n, clock in enumerate(bounds.clocks) if clock not in bounds.differences}
        self._forms, self._debts = [0, 0], list[tuple[int, ...]]()

    def fill(self, tables: k.Tables, forgotten: frozenset[int]) -> None:
        arena, estimates = self._arena, self._estimates
        count = tables.process_count = len(estimates.locals)
        tables.parts = arena.table(k.Part, [self._part(own) for own in estimates.locals])
        tables.forms, tables.debts = arena.numbers(self._forms), arena.table(k.Debt, self._debts)
        resources = [(capacity, arena.structs(k.Item, count).address, 0, 0) for capacity in estimates.capacities]
        tables.resources, tables.resource_count = arena.table(k.Resource, resources), len(resources)
        tables.base_rate = estimates.base_rate
        if (balance := estimates.balance) and all(max(own) - min(own) < _WIDEST for own in balance.rest):
            rest = [(slot, own) for slot, own in enumerate(balance.rest) if slot not in forgotten]
            rows = [self._potential(slot, own, balance.potentials) for slot, own in rest]
            tables.potentials, tables.potential_count = arena.table(k.Potential, rows), len(rows)
            tables.scale, losses = balance.potentials.scale, balance.potentials.losses
            tables.losses, tables.modulus = arena.numbers(losses), len(losses)

    def _potential(self, slot: int, rest: set[int], potentials: Potentials) -> tuple[int, ...]:
        low, high = min(rest), max(rest)
        facts = [(slot, value) for value in range(low, high + 1)]
        values = self._arena.numbers(
            potentials.values.get(fact, 0) if fact[1] in rest else k.HOPELESS for fact in facts
        )
        residues = self._arena.numbers(potentials.residues.get(fact, 0) for fact in facts)
        return slot, low, high, values.address, residues.address

    def _form(self, form: Form) -> int:
        if form == NO_NEED:
            return 0
        terms = [(self._numbers[clock], owed) for clock, owed in form.owed.items() if clock in self._numbers]
        start = len(self._forms)
        self._forms += [form.least, len(terms), *(number for term in terms for number in term)]
        return start

    def _part(self, own: Sequence[Local]) -> tuple[int, ...]:
        """A local state whose key is 0, or is another's too, gets the row of a free place, which says nothing."""
        size = (2 * len(own)).bit_length()
        rows: list[tuple[int, ...]] = [(0,) * 6] * (1 << size)
        by_key: dict[int, Local | None] = {0: None}
        for local in own:
            key = 0
            for value in local.values.values():
                key = signed((key + value) * k.KEY_FACTOR + 1)
            by_key[key] = None if key in by_key else local
        for key, single in by_key.items():
            if single:
                place = key >> (64 - size) & len(rows) - 1
                while rows[place][0]:
                    place = (place + 1) % len(rows)
                rows[place] = (key, *self._row(single))
        slots, table = self._arena.numbers(own[0].values.keys()), self._arena.table(k.Local, rows)
        return slots.address, len(own[0].values), table.address, 64 - size, len(rows) - 1

    def _row(self, local: Local) -> tuple[int, ...]:
        estimates, first = self._estimates, len(self._debts)
        for resource, debts in enumerate(estimates.debts):
            if debt := debts.get(local):
                self._debts.append((resource, debt.amount, self._form(debt.head), self._form(debt.work), debt.tail))
        rate, cost = estimates.cost.get(local, (0, NO_NEED))
        time = self._form(estimates.time[local]) if local in estimates.time else -1
        return time, self._form(cost), rate, first, len(self._debts)
