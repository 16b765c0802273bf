"""Brings the clocks of a new state into the form in which it is stored.

With *corners*, a clock is a whole number and a tiny offset of either sign, of which only the order is kept. The clocks
with one offset were set by the events of one *class*; the class of the present moment has the offset 0. If its events
all came a little later, the cost would grow at some rate: the class's *debt*; see proof/priced_regions.py.
"""

from tacheck.native.jit.memory import Array, Struct
from tacheck.native.kernel.grid import Bound, Bounds
from tacheck.verify.engines.plans.kernel.nodes import State

NO_LIMIT = -(1 << 62)  # for a clock that is not compared that way
ENDLESS = 1 << 61
STRIDE = 4  # between two offsets, so that there is room for a class between them, and for strict bounds


class Clocks(Struct):
    everywhere: Array[Bound]  # for each clock
    processes: Array[Bounds]
    process_count: int
    unit: int  # points of the grid
    differences: Array[int]  # the clocks that are compared with each other
    gap_count: int
    gap: int  # a difference above this is as good as any other
    offsets: Array[int]  # for each clock; ENDLESS if it is above all its bounds


def find_limits(clocks: Clocks, state: State) -> None:
    for clock in range(state.clock_count):
        state.lower[clock], state.upper[clock] = clocks.everywhere[clock].lower, clocks.everywhere[clock].upper
    for index in range(clocks.process_count):
        process = clocks.processes[index]
        location = state.cells[process.slot]
        for entry in range(process.starts[location], process.starts[location + 1]):
            limit = process.entries[entry]
            state.lower[limit.clock] = max(state.lower[limit.clock], limit.lower)
            state.upper[limit.clock] = max(state.upper[limit.clock], limit.upper)


def _close_wide_gaps(clocks: Clocks, state: State) -> None:
    for index in range(clocks.gap_count):
        value, below = state.clocks[clocks.differences[index]], 0
        for other in range(clocks.gap_count):
            theirs = state.clocks[clocks.differences[other]]
            below = max(below, theirs) if theirs < value else below
        excess = max(value - below - clocks.gap, 0) // clocks.unit * clocks.unit
        for other in range(clocks.gap_count):
            if state.clocks[clocks.differences[other]] >= value:
                state.clocks[clocks.differences[other]] -= excess


def offset_of(clocks: Clocks, value: int) -> int:
    return ((value + (clocks.unit >> 1)) & (clocks.unit - 1)) - (clocks.unit >> 1)


def cap(clocks: Clocks, state: State) -> None:
    _close_wide_gaps(clocks, state)
    for clock in range(state.clock_count):
        top, value = max(state.lower[clock], state.upper[clock]), state.clocks[clock]
        state.clocks[clock] = max(top + clocks.unit, 0) if value > top else value


def note_offsets(clocks: Clocks, state: State, values: Array[int]) -> None:
    for clock in range(state.clock_count):
        is_capped = values[clock] > max(state.lower[clock], state.upper[clock])
        clocks.offsets[clock] = ENDLESS if is_capped else offset_of(clocks, values[clock])


def rank_offsets(clocks: Clocks, state: State) -> None:
    """After `note_offsets`."""
    offsets = clocks.offsets
    for clock in range(state.clock_count):
        own, rank = offsets[clock], 0
        for other in range(state.clock_count if own != ENDLESS else 0):
            is_first = 0 < offsets[other] <= own or own <= offsets[other] < 0
            for earlier in range(other if is_first else 0):
                is_first = is_first and offsets[earlier] != offsets[other]
            rank += is_first
        if own != ENDLESS:
            state.clocks[clock] += (rank if own > 0 else -rank) * STRIDE - own


def pass_debts(clocks: Clocks, state: State, before: Array[int], delay: int, rate: int) -> bool:
    """From a state with those clocks and debts, after `note_offsets`. False if a class is gone that had a debt.

    The debts follow the clocks, and the last is that of the present.
    """
    count, shift = state.clock_count, offset_of(clocks, delay)
    debts, old_debts = state.clocks + count, before + count
    for clock in range(state.clock_count + 1):
        debts[clock] = 0
    debts[count] = rate if shift else 0
    for member in range(state.clock_count + 1):
        was = offset_of(clocks, before[member]) if member < count else 0
        debt, is_left = old_debts[member] - (rate if shift and not was else 0), was + shift == 0
        if not debt or (member < count and not was):
            continue
        if is_left:
            debts[count] = debt + (rate if shift else 0)
        for clock in range(state.clock_count):
            if clocks.offsets[clock] == was + shift and was + shift != 0:
                debts[clock], is_left = debt, True
        if not is_left:
            return False
    return True
