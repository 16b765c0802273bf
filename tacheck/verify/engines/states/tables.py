"""A spec and its clock bounds as the kernel's tables: what to look for, and where each value goes in a record."""

from __future__ import annotations

from typing import NamedTuple, assert_never

from tacheck.model.network import Process
from tacheck.native.jit.memory import U32, U64, Arena, Array, signed
from tacheck.native.kernel.actions import Actions
from tacheck.native.kernel.grid import NEVER, Grid
from tacheck.native.signal import Signal
from tacheck.verify.analysis.bounds import NONE, ClockBounds, measured_clock
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.failures import shield_of
from tacheck.verify.engines.frames import by_location
from tacheck.verify.engines.states.kernel.cells import Shape
from tacheck.verify.engines.states.kernel.exits import Exits
from tacheck.verify.engines.states.kernel.packing import Field, Layout, Packer
from tacheck.verify.engines.states.kernel.persistence import Persistence
from tacheck.verify.engines.states.kernel.shards import SHARDS, Findings, Goal
from tacheck.verify.engines.states.kernel.store import Store
from tacheck.verify.engines.states.kernel.worker import (
    BEST_SCORE,
    FEWEST_STEPS,
    NEAREST,
    NEWEST,
    OLDEST,
    Policy,
    Worker,
)
from tacheck.verify.engines.states.shape import new_cells
from tacheck.verify.query.question import (
    Lasso,
    Optimise,
    Question,
    Reach,
    TimeLock,
    Values,
    asks_deadlock,
    counts_steps,
    maximises,
    measures_time,
)
from tacheck.verify.query.spec import Clocks, Reduction, Spec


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
    covers = spec.allows(Reduction.DOMINANCE) or any(measures_time(question) for question in spec.questions)
    return not counts_steps(spec.question) and not (covers and (spec.clocks is Clocks.REGIONS or seeks_cycles(spec)))


def seeks_cycles(spec: Spec) -> bool:
    return any(isinstance(question, Lasso) for question in spec.questions) or (
        isinstance(spec.question, TimeLock) and _is_thorough(spec)
    )


def _is_thorough(spec: Spec) -> bool:
    return (
        not spec.allows(Reduction.WINDOW_ENDS)
        and spec.order != "random"
        and (spec.seeks_exits or not spec.allows(Reduction.DOMINANCE))
    )


def _may_evict(spec: Spec) -> bool:
    """A covered state may be nearer the start than what covers it; and a search for cycles needs all its edges."""
    return not counts_steps(spec.question) and not seeks_cycles(spec)


def _owners(bounds: ClockBounds) -> dict[int, Process]:
    """For each clock a process that bounds it; but not one whose table would be mostly empty."""
    owners: dict[int, Process] = {}
    for process, own in bounds.by_location.items():
        clocks = {clock for limits in own for clock in limits}
        if len(clocks) * len(own) <= 16 * sum(map(len, own)):
            owners |= dict.fromkeys(clocks, process)
    return owners


class Tables:
    def __init__(self, arena: Arena, facts: Facts, grid: Grid, spec: Spec, bounds: ClockBounds, shape: Shape):
        self.arena, self.grid, self.bounds, self.shape = arena, grid, bounds, shape
        self.regions, question, shift = grid.regions, spec.question, grid.shift
        self.numbers = {clock: number for number, clock in enumerate(bounds.clocks)}
        by_score = bounds.measured is not None and (bounds.measured_only_grows or maximises(question))
        by_score &= isinstance(question, Optimise)
        goals = arena.structs(Goal, 1 + len(spec.batch))
        self.goal, self.batch_goals = goals[0], goals + 1
        for number, each in enumerate((question, *spec.batch)):
            self._aim(goals[number], each, measured_clock(facts, each), number - 1 if isinstance(each, Lasso) else -1)
        if facts.notes_edges(spec):
            self.goal.notes_edges = True
            self.goal.fired = arena.zeros(1 + sum(len(each.template.edges) for each in facts.network.processes))
        self.goal.ends_at_best = by_score and not maximises(question)
        order = OLDEST if self.goal.seeks_time_lock else {"guided": NEAREST, "dfs": NEWEST}.get(spec.order, OLDEST)
        order = BEST_SCORE if by_score else FEWEST_STEPS if counts_steps(question) else order
        self.policy = arena.new(
            Policy,
            order=order,
            skipping=spec.allows(Reduction.SKIPPING),
            commutes=spec.allows(Reduction.COMMUTING) and not bounds.clocks and order == OLDEST,
            ends_only=spec.allows(Reduction.WINDOW_ENDS),
            ticks=_may_store_ticks(spec),
            chooses_escapes=self.goal.seeks_time_lock and spec.allows(Reduction.DOMINANCE) and _is_thorough(spec),
        )
        self._evicts = _may_evict(spec)
        self.layout = layout = arena.new(Layout, has_differences=bool(bounds.differences), gap=bounds.gap + 1 << shift)
        self._owners = _owners(bounds)
        rest = {
            process: [{x: pair for x, pair in limits.items() if self._owners.get(x) is not process} for limits in own]
            for process, own in bounds.by_location.items()
        }
        layout.bounds, layout.bounds_count = by_location(
            arena,
            bounds,
            {process: own for process, own in rest.items() if any(own)},
            lambda pair: (pair[0] << shift, pair[1] << shift),
        )
        self._inherited = by_location(
            arena, bounds, bounds.ceilings, lambda ceiling: (0, (ceiling[0] // bounds.unit << shift) - (not ceiling[1]))
        )
        self._record(has_tag=self.regions or not self.policy.ticks or isinstance(question, Lasso))

    def _aim(self, goal: Goal, question: Question, measured: int | None, mark_bit: int) -> None:
        goal.measured = -1 if measured is None else self.numbers[measured]
        goal.progress = -1 if self.bounds.progress is None else self.numbers[self.bounds.progress]
        goal.mark_bit, goal.asks_deadlock, goal.may_fail = mark_bit, asks_deadlock(question), bool(shield_of(question))
        match question:
            case Optimise():
                goal.maximises, goal.optimises = question.maximises, not counts_steps(question)
            case Values():
                goal.optimises = goal.lists_values = True
            case TimeLock():
                goal.seeks_time_lock = True
            case Reach() | Lasso():  # their code says all
                pass
            case _:
                assert_never(question)
        blank = (0, 0, 0, NEVER, 0, 0, 0, 0, *[0] * Findings.spacing)
        goal.findings = self.arena.table(Findings, [blank] * (SHARDS + 1))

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
        layout.exact_start = layout.cells_start + self.shape.root_words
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
            owner = self._owners.get(clock)
            pairs = (limits.get(clock, everywhere) for limits in (self.bounds.by_location[owner] if owner else [{}]))
            row.own_bounds = self.arena.numbers(
                max(both) << self.grid.shift for pair in pairs for both in zip(pair, everywhere, strict=True)
            )
            row.own_slot, row.own_mask = (owner.slot, -1) if owner else (0, 0)
            row.key_word, row.key_shift, row.key_mask = self._exact[number]
            row.loose_word, row.loose_shift, row.loose_mask = self._loose[number]
            row.in_difference, row.origin = clock in self.bounds.differences, number
        return table

    def worker(self, actions: Actions, signal: Signal) -> Worker:
        """The signal is the one that can stop it while it stores states."""
        arena, frame, fields, count = self.arena, actions.frame, self._fields(), len(self.numbers)
        record, marks = arena.zeros(self.layout.record_words, U32), arena.zeros(1 << self.grid.shift)
        store = arena.new(Store, signal=signal, grid=self.grid, layout=self.layout, fields=fields)
        store.evicts, store.replaces = self._evicts, self._evicts and self.policy.order == OLDEST
        store.tied_clocks = arena.zeros(count)
        exits = arena.new(Exits, ceilings=arena.zeros(count + 1), has_exit=arena.zeros(count + 1))
        exits.ranks, exits.best_ranks = arena.zeros(count + 1), arena.zeros(count + 1)
        exits.fields, exits.trusts_values = fields, not (self.regions or self.goal.seeks_time_lock)
        exits.inherited, exits.inherited_count = self._inherited
        packer = arena.new(Packer, frame=frame, layout=self.layout, fields=fields, record=record, marks=marks)
        packer.cells = new_cells(arena, self.shape, frame)
        return arena.new(
            Worker,
            goal=self.goal,
            policy=self.policy,
            frame=frame,
            actions=actions,
            packer=packer,
            findings=self.goal.findings[0],
            persistence=arena.new(Persistence),
            store=store,
            exits=exits,
        )
