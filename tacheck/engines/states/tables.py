"""A plan and its clock bounds as the kernel's tables: the grid, and where each clock goes in a record."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import NamedTuple, TypeVar

from tacheck.analysis.bounds import NONE, ClockBounds, Site
from tacheck.analysis.soundness import may_evict, may_store_ticks
from tacheck.engines.native.kernel import data as k
from tacheck.engines.native.program import Program
from tacheck.jit.memory import U64, Arena, Array, signed
from tacheck.network import code as c
from tacheck.network.model import Process
from tacheck.query.spec import Aim, Clocks, Plan

T = TypeVar("T")


class _Field(NamedTuple):
    word: int = 0
    shift: int = 0
    mask: int = 0


def _place(widths: list[int], start: int, spare: int) -> tuple[list[_Field], list[int]]:
    """Fields in 64-bit words, each with `spare` bits above it; and for each word, the lowest of those bits."""
    fields, guards, used = [], [], 64
    for width in widths:
        if not width:
            fields.append(_Field())
            continue
        if used + width + spare > 64:
            guards.append(0)
            used = 0
        fields.append(_Field(start + 2 * (len(guards) - 1), used, (1 << width) - 1))
        guards[-1] |= spare << (used + width)
        used += width + spare
    return fields, guards


class PlanTables:
    def __init__(
        self,
        arena: Arena,
        program: Program,
        plan: Plan,
        bounds: ClockBounds,
        forgotten: frozenset[int],
        *,
        newest_first: bool,
    ):
        self.arena, self.bounds = arena, bounds
        question, count = plan.question, len(bounds.clocks)
        self.regions = regions = plan.clocks is Clocks.REGIONS
        self.shift = (2 * count + 1).bit_length() if regions else 1
        self.numbers = {clock: number for number, clock in enumerate(bounds.clocks)}
        zeros = (bounds.unit & -bounds.unit).bit_length() - 1
        by_score = bounds.measured is not None and (bounds.measured_only_grows or question.maximises)
        ends_at_best = by_score and not question.maximises
        ticks = may_store_ticks(plan)
        order = k.FEWEST_STEPS if question.aim is Aim.STEPS else k.NEWEST if newest_first else k.OLDEST
        self.plan = arena.new(
            k.Plan,
            clock_numbers=arena.numbers(
                [*(self.numbers.get(x, -1) for x in range(len(program.network.clocks) + 1)), count]
            ),
            clock_count=count,
            has_differences=bool(bounds.differences),
            gap=(bounds.gap + 1) << self.shift,
            shift=self.shift,
            regions=regions,
            closure=plan.clocks is Clocks.CLOSURE,
            unit=bounds.unit,
            unit_zeros=zeros,
            unit_factor=signed(pow(bounds.unit >> zeros, -1, 2**64) << self.shift),
            measured=-1 if bounds.measured is None else self.numbers[bounds.measured],
            maximises=question.maximises,
            optimises=question.aim not in (None, Aim.STEPS),
            ends_at_best=ends_at_best,
            asks_deadlock=question.asks_deadlock,
            skipping=plan.skipping,
            has_priorities=program.network.has_priorities,
            ends_only=plan.ends_only,
            ticks=ticks,
            evicts=may_evict(plan),
            order=k.BEST_SCORE if by_score else order,
        )
        self.plan.slots, self.plan.cell_words = program.packing(forgotten)
        if plan.commutes and not count and self.plan.order == k.OLDEST:
            self.plan.commutes, self.plan.footprints = True, program.footprints
        self._bounds()
        self._record(has_tag=regions or not ticks or question.stay is not None)

    def _bounds(self) -> None:
        bounds, shift = self.bounds, self.shift
        self.plan.bounds, self.plan.bounds_count = self._by_location(
            bounds.by_location, lambda pair: (pair[0] << shift, pair[1] << shift)
        )
        self.plan.ceilings, self.plan.ceilings_count = self._by_location(
            bounds.ceilings, lambda ceiling: (0, (ceiling[0] // bounds.unit << shift) - (not ceiling[1]))
        )

    def _by_location(
        self, tables: Mapping[Process, list[dict[int, T]]], on_grid: Callable[[T], tuple[int, int]]
    ) -> tuple[Array[k.Bounds], int]:
        rows = []
        for process, locations in tables.items():
            limits = [
                (self.numbers[clock], *on_grid(entry)) for location in locations for clock, entry in location.items()
            ]
            starts = self.arena.numbers(accumulate(map(len, locations), initial=0))
            rows.append((process.slot, starts.address, self.arena.table(k.Bound, limits).address))
        return self.arena.table(k.Bounds, rows), len(rows)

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
        plan, (exact_widths, loose_widths) = self.plan, self._widths()
        has_chains = any(loose_widths) or self.regions
        plan.key_start, plan.has_chains = 1 + has_chains, has_chains
        plan.cells_start = plan.key_start + has_tag
        plan.exact_start = plan.cells_start + plan.cell_words
        self._exact, words = _place(exact_widths, plan.exact_start, spare=0)
        plan.loose_start = plan.exact_start + 2 * len(words)
        self._loose, guards = _place(loose_widths, plan.loose_start, spare=1)
        plan.loose_count = max(len(guards), has_chains)
        plan.guard_bits = self.arena.numbers(map(signed, [*guards, 0]), U64)
        plan.order_start = plan.loose_start + 2 * plan.loose_count
        plan.record_words = plan.order_start + ((len(exact_widths) + 1) // 2 if self.regions else 0)

    def clocks(self) -> Array[k.Clock]:
        """A worker's own clocks, all at 0, and after them the one that stays 0."""
        table = self.arena.structs(k.Clock, len(self.numbers) + 1)
        for clock, number in self.numbers.items():
            row = table[number]
            row.base_lower, row.base_upper = (n << self.shift for n in self.bounds.everywhere.get(clock, (NONE, NONE)))
            row.key_word, row.key_shift, row.key_mask = self._exact[number]
            row.loose_word, row.loose_shift, row.loose_mask = self._loose[number]
            row.in_difference = clock in self.bounds.differences
        return table

    def set_sites(self, sites: Mapping[Site, int], ignored: frozenset[c.Constraint]) -> None:
        rows = [
            (isinstance(site, c.Constraint) and site.strict, site in ignored, self.bounds.assumed.get(site, -1))
            for site in sites
        ]
        self.plan.sites = self.arena.table(k.Site, rows)
