"""A spec and its clock bounds as the kernel's tables: what to look for, and where each value goes in a record."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import NamedTuple, TypeVar

from tacheck.analysis.bounds import NONE, ClockBounds
from tacheck.engines.native.kernel.actions import Actions
from tacheck.engines.native.kernel.grid import Grid
from tacheck.engines.states.kernel.exits import Exits
from tacheck.engines.states.kernel.packing import Bound, Bounds, Field, Layout, Packer, Slot
from tacheck.engines.states.kernel.store import Store
from tacheck.engines.states.kernel.worker import BEST_SCORE, FEWEST_STEPS, NEWEST, OLDEST, Goal, Policy, Worker
from tacheck.jit.memory import U32, U64, Arena, Array, signed
from tacheck.network.model import Network, Process
from tacheck.query.question import Aim
from tacheck.query.spec import Clocks, Spec

T = TypeVar("T")


class _Place(NamedTuple):
    word: int = 0
    shift: int = 0
    mask: int = 0


def _place(widths: list[int], start: int, spare: int) -> tuple[list[_Place], list[int]]:
    """Fields in 64-bit words, each with `spare` bits above it; and for each word, the lowest of those bits."""
    fields, guards, used = [], [], 64
    for width in widths:
        if not width:
            fields.append(_Place())
            continue
        if used + width + spare > 64:
            guards.append(0)
            used = 0
        fields.append(_Place(start + 2 * (len(guards) - 1), used, (1 << width) - 1))
        guards[-1] |= spare << (used + width)
        used += width + spare
    return fields, guards


def _may_store_ticks(spec: Spec) -> bool:
    """A tick can be covered by the state that it starts from. In whole units that is harmless, as the two then keep
    in step. With regions it would stop time, and in a search for cycles it would be one. Nor is a tick a step.
    """
    question = spec.question
    covers = spec.dominance or question.measures_time
    return question.aim is not Aim.STEPS and not (covers and (spec.clocks is Clocks.REGIONS or question.stay))


def _may_evict(spec: Spec) -> bool:
    """A covered state may be nearer the start than what covers it; and a search for cycles needs all its edges."""
    return spec.question.aim is not Aim.STEPS and spec.question.stay is None


class Tables:
    def __init__(
        self, arena: Arena, network: Network, grid: Grid, spec: Spec, bounds: ClockBounds, forgotten: frozenset[int]
    ):
        self.arena, self.grid, self.bounds = arena, grid, bounds
        self.regions, question, shift = grid.regions, spec.question, grid.shift
        self.numbers = {clock: number for number, clock in enumerate(bounds.clocks)}
        by_score = bounds.measured is not None and (bounds.measured_only_grows or question.maximises)
        self.goal = arena.new(
            Goal,
            measured=-1 if bounds.measured is None else self.numbers[bounds.measured],
            progress=-1 if bounds.progress is None else self.numbers[bounds.progress],
            maximises=question.maximises,
            optimises=question.aim not in (None, Aim.STEPS),
            ends_at_best=by_score and not question.maximises,
            asks_deadlock=question.asks_deadlock,
        )
        order = NEWEST if spec.order == "dfs" else OLDEST
        order = BEST_SCORE if by_score else FEWEST_STEPS if question.aim is Aim.STEPS else order
        self.policy = arena.new(
            Policy,
            order=order,
            skipping=spec.skipping,
            commutes=spec.commutes and not bounds.clocks and order == OLDEST,
            ends_only=spec.ends_only,
            ticks=_may_store_ticks(spec),
        )
        self._evicts = _may_evict(spec)
        self.layout = layout = arena.new(Layout, has_differences=bool(bounds.differences), gap=bounds.gap + 1 << shift)
        layout.bounds, layout.bounds_count = self._by_location(
            bounds.by_location, lambda pair: (pair[0] << shift, pair[1] << shift)
        )
        self._inherited = self._by_location(
            bounds.ceilings, lambda ceiling: (0, (ceiling[0] // bounds.unit << shift) - (not ceiling[1]))
        )
        self._cells(network, forgotten)
        self._record(has_tag=self.regions or not self.policy.ticks or question.stay is not None)

    def _cells(self, network: Network, forgotten: frozenset[int]) -> None:
        """None straddles two words, and a forgotten one unpacks to a constant."""
        rows, word, used = [], 0, 0
        for number, slot in enumerate(network.slots):
            low, high = (slot.initial, slot.initial) if number in forgotten else slot.type[:2]
            bits = (high - low).bit_length()
            if used + bits > 32:
                word, used = word + 1, 0
            rows.append((word, used, (1 << bits) - 1, low))
            used += bits
        self.layout.slots, self.layout.cell_words = self.arena.table(Slot, rows), word + 1

    def _by_location(
        self, tables: Mapping[Process, list[dict[int, T]]], on_grid: Callable[[T], tuple[int, int]]
    ) -> tuple[Array[Bounds], int]:
        rows = []
        for process, locations in tables.items():
            limits = [
                (self.numbers[clock], *on_grid(entry)) for location in locations for clock, entry in location.items()
            ]
            starts = self.arena.numbers(accumulate(map(len, locations), initial=0))
            rows.append((process.slot, starts.address, self.arena.table(Bound, limits).address))
        return self.arena.table(Bounds, rows), len(rows)

    def _widths(self) -> tuple[list[int], list[int]]:
        """The bits that each clock needs when it is exact, and when it is loose."""
        bounds = self.bounds
        largest = dict.fromkeys(bounds.clocks, (NONE, NONE))
        one_sided = set()
        for limits in (bounds.everywhere, *(limits for own in bounds.by_location.values() for limits in own)):
            for clock, (lower, upper) in limits.items():
                largest[clock] = (max(largest[clock][0], lower), max(largest[clock][1], upper))
                if lower != upper:
                    one_sided.add(clock)
        exact, loose = [], []
        for clock, pair in largest.items():
            most = (bounds.gap + 2) * (len(bounds.differences) + 1) if clock in bounds.differences else min(pair)
            exact.append(((most << self.regions) + 1).bit_length() if most >= 0 else 0)
            loose.append(((max(pair) + 1) << self.regions).bit_length() if clock in one_sided else 0)
        return exact, loose

    def _record(self, *, has_tag: bool) -> None:
        layout, (exact_widths, loose_widths) = self.layout, self._widths()
        has_chains = any(loose_widths) or self.regions
        layout.key_start, layout.has_chains = 1 + has_chains, has_chains
        layout.cells_start = layout.key_start + has_tag
        layout.exact_start = layout.cells_start + layout.cell_words
        self._exact, words = _place(exact_widths, layout.exact_start, spare=0)
        layout.loose_start = layout.exact_start + 2 * len(words)
        self._loose, guards = _place(loose_widths, layout.loose_start, spare=1)
        layout.loose_count = max(len(guards), has_chains)
        layout.guard_bits = self.arena.numbers(map(signed, [*guards, 0]), U64)
        layout.order_start = layout.loose_start + 2 * layout.loose_count
        layout.record_words = layout.order_start + ((len(exact_widths) + 1) // 2 if self.regions else 0)

    def _fields(self) -> Array[Field]:
        table = self.arena.structs(Field, len(self.numbers))
        for clock, number in self.numbers.items():
            row, everywhere = table[number], self.bounds.everywhere.get(clock, (NONE, NONE))
            row.base_lower, row.base_upper = (bound << self.grid.shift for bound in everywhere)
            row.key_word, row.key_shift, row.key_mask = self._exact[number]
            row.loose_word, row.loose_shift, row.loose_mask = self._loose[number]
            row.in_difference = clock in self.bounds.differences
        return table

    def worker(self, actions: Actions) -> Worker:
        arena, frame, fields, count = self.arena, actions.frame, self._fields(), len(self.numbers)
        record, marks = arena.zeros(self.layout.record_words, U32), arena.zeros(1 << self.grid.shift)
        store = arena.new(Store, signal=frame.signal, grid=self.grid, layout=self.layout, fields=fields)
        store.evicts, store.replaces = self._evicts, self._evicts and self.policy.order == OLDEST
        store.tied_clocks = arena.zeros(count)
        exits = arena.new(Exits, ceilings=arena.zeros(count + 1), has_exit=arena.zeros(count + 1))
        exits.inherited, exits.inherited_count = self._inherited
        return arena.new(
            Worker,
            goal=self.goal,
            policy=self.policy,
            frame=frame,
            actions=actions,
            packer=arena.new(Packer, frame=frame, layout=self.layout, fields=fields, record=record, marks=marks),
            store=store,
            exits=exits,
        )
