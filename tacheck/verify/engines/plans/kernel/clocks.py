"""The clocks of a state at a corner of a region.

A clock is a whole number and a tiny offset of either sign, of which only the order is kept. The clocks
with one offset were set by the events of one *class*; the class of the present moment has the offset 0. If its events
all came a little later, the cost would grow at some rate: the class's *debt*; see proof/priced_regions.py.
"""

from tacheck.native.jit.memory import Array, Struct
from tacheck.native.kernel.caps import ENDLESS, Caps, is_capped
from tacheck.verify.engines.plans.kernel.nodes import State

STRIDE = 4  # between two offsets, so that there is room for a class between them, and for strict bounds


class Clocks(Struct):
    caps: Caps
    unit: int  # points of the grid
    offsets: Array[int]  # for each clock; ENDLESS if it is above all its bounds


def offset_of(clocks: Clocks, value: int) -> int:
    return ((value + (clocks.unit >> 1)) & (clocks.unit - 1)) - (clocks.unit >> 1)


def note_offsets(clocks: Clocks, state: State, values: Array[int]) -> None:
    for clock in range(state.clock_count):
        value = values[clock]
        clocks.offsets[clock] = ENDLESS if is_capped(clocks.caps, clock, value) else offset_of(clocks, value)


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
