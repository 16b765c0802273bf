"""Sets up the kernel's records for one search, and reads back what they hold."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from typing import TypeVar

from tacheck.model import code as c
from tacheck.model.network import Action, Move, Network, Process
from tacheck.native.budget import Budget
from tacheck.native.jit import buffers
from tacheck.native.jit.memory import I32, Arena, Array, signed
from tacheck.native.jit.tiers import Kernel
from tacheck.native.kernel.actions import Actions
from tacheck.native.kernel.caps import ENDLESS, NO_LIMIT, Caps
from tacheck.native.kernel.frame import Clock, Frame, Probe
from tacheck.native.kernel.grid import Bound, Bounds, Grid, Site
from tacheck.native.kernels import HOOKS
from tacheck.verify.analysis.bounds import ClockBounds
from tacheck.verify.engines.program import Predicates, Program
from tacheck.verify.query.spec import Clocks, Spec

T = TypeVar("T")


def release_with(owner: object, arena: Arena, kernel: Kernel, budget: Budget) -> Callable[[], object]:
    """Frees the arena's buffers when it is called, or when the owner goes."""
    release = weakref.finalize(owner, _release, arena, kernel, budget)
    release.atexit = False
    return release


def _release(arena: Arena, kernel: Kernel, _budget: Budget) -> None:
    """The budget owns the pool, so it must last until here."""
    release = kernel.bare(buffers.release)
    for address, item_bytes in arena.buffers:
        release(address, item_bytes)


def new_grid(arena: Arena, network: Network, predicates: Predicates, spec: Spec, bounds: ClockBounds) -> Grid:
    count, regions = len(bounds.clocks), spec.clocks is Clocks.REGIONS
    shift = (2 * count + 1).bit_length() if regions else 1
    numbers = {clock: number for number, clock in enumerate(bounds.clocks)}
    zeros = (bounds.unit & -bounds.unit).bit_length() - 1
    strict = {site for site in predicates.sites if isinstance(site, c.Constraint) and site.strict}
    closed = strict - spec.still_strict if spec.relaxation.closed else set()
    sites = [
        (site in strict, site in closed, site in spec.relaxation.ignored, bounds.assumed.get(site, -1))
        for site in predicates.sites
    ]
    slipping = bounds.stopwatches.intersection(numbers) if spec.relaxation.step else frozenset()
    return arena.new(
        Grid,
        sites=arena.table(Site, sites),
        clock_numbers=arena.numbers([*(numbers.get(x, -1) for x in range(len(network.clocks) + 1)), count]),
        clock_count=count,
        starts=arena.numbers(bounds.starts.get(clock, 0) << shift for clock in bounds.clocks),
        shift=shift,
        regions=regions,
        unit=bounds.unit,
        unit_zeros=zeros,
        unit_factor=signed(pow(bounds.unit >> zeros, -1, 2**64) << shift),
        is_coarse=bool(spec.relaxation.step),
        stopwatches=arena.numbers(slipping),
        stopwatch_count=len(slipping),
    )


def by_location(
    arena: Arena,
    bounds: ClockBounds,
    tables: Mapping[Process, list[dict[int, T]]],
    on_grid: Callable[[T], tuple[int, int]],
) -> tuple[Array[Bounds], int]:
    """What the locations of each process say of some clocks; and the number of processes."""
    numbers, rows = {clock: number for number, clock in enumerate(bounds.clocks)}, []
    for process, locations in tables.items():
        limits = [(numbers[clock], *on_grid(entry)) for location in locations for clock, entry in location.items()]
        starts = arena.numbers(accumulate(map(len, locations), initial=0))
        rows.append((process.slot, starts.address, arena.table(Bound, limits).address))
    return arena.table(Bounds, rows), len(rows)


def new_caps(arena: Arena, grid: Grid, bounds: ClockBounds) -> Caps:
    """The clocks that are compared with each other have no cap, and cover no other value."""
    numbers, unit = {clock: number for number, clock in enumerate(bounds.clocks)}, 1 << grid.shift

    def on_grid(pair: tuple[int, int]) -> tuple[int, int]:
        lower, upper = (NO_LIMIT if each < 0 else each * unit for each in pair)
        return lower, upper

    everywhere = [
        (number, *((ENDLESS, ENDLESS) if x in bounds.differences else on_grid(bounds.everywhere.get(x, (-1, -1)))))
        for x, number in numbers.items()
    ]
    processes, process_count = by_location(arena, bounds, bounds.by_location, on_grid)
    return arena.new(
        Caps,
        everywhere=arena.table(Bound, everywhere),
        processes=processes,
        process_count=process_count,
        unit=unit,
        differences=arena.numbers(numbers[clock] for clock in sorted(bounds.differences)),
        gap_count=len(bounds.differences),
        gap=(bounds.gap + 2) * unit,
        count=len(numbers),
        lower=arena.zeros(len(numbers)),
        upper=arena.zeros(len(numbers)),
    )


def new_actions(arena: Arena, program: Program, grid: Grid, budget: Budget) -> Actions:
    """With a frame that holds the initial state. After its clocks comes the one that stays 0."""
    network, width = program.network, len(program.network.slots)
    frame = arena.new(
        Frame,
        signal=budget.signal,
        overflow=network.overflows.address,
        imports=arena.numbers(function.address for function in network.imports),
        grid=grid,
        probe=arena.new(Probe),
        cells=arena.numbers((slot.initial for slot in network.slots), I32),
        width=width,
        clocks=arena.structs(Clock, grid.clock_count + 1),
        exceeded_site=-1,
        dirty=arena.zeros(width),
        changed=arena.zeros(width),
        old_values=arena.zeros(width),
        set_clocks=arena.zeros(grid.clock_count),
        rates_given=arena.zeros(len(network.clocks)),
    )
    for number in range(grid.clock_count if network.clock_starts and not grid.symbolic else 0):
        frame.clocks[number].value = grid.starts[number]
    return arena.new(
        Actions,
        frame=frame,
        model=program.model,
        first_receiver=arena.zeros(len(network.channels)),
        chosen=arena.zeros(len(network.processes) + 1),
    )


def link_hooks(frame: Frame, kernel: Kernel) -> None:
    for hook in HOOKS:
        setattr(frame, hook.__name__, kernel.address(hook.__name__))


def read_action(network: Network, numbers: Iterator[int]) -> Action:
    """What `write_action` wrote."""
    moves = []
    for _ in range(next(numbers)):
        process = network.processes[next(numbers)]
        edge = process.template.edges[next(numbers)]
        moves.append(Move(process, edge, edge.selection(next(numbers))))
    return tuple(moves)
