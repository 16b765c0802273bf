"""Makes the values of clocks alike where no constraint can tell them apart any more."""

from tacheck.native.jit.memory import I32, Array, Struct
from tacheck.native.kernel.grid import Bound, Bounds

NO_LIMIT = -(1 << 62)  # for a clock that is not compared that way
ENDLESS = 1 << 61


class Caps(Struct):
    count: int
    everywhere: Array[Bound]  # for each clock
    processes: Array[Bounds]
    process_count: int
    unit: int  # points of the grid
    differences: Array[int]  # the clocks that are compared with each other
    gap_count: int
    gap: int  # a difference above this is as good as any other
    lower: Array[int]  # for each clock: the constants that it can still be compared with
    upper: Array[int]


def find_limits(caps: Caps, cells: Array[I32]) -> None:
    for clock in range(caps.count):  # one for each clock
        caps.lower[clock], caps.upper[clock] = caps.everywhere[clock].lower, caps.everywhere[clock].upper
    for index in range(caps.process_count):
        process = caps.processes[index]
        location = cells[process.slot]
        for entry in range(process.starts[location], process.starts[location + 1]):  # one for each clock
            limit = process.entries[entry]
            caps.lower[limit.clock] = max(caps.lower[limit.clock], limit.lower)
            caps.upper[limit.clock] = max(caps.upper[limit.clock], limit.upper)


def is_capped(caps: Caps, clock: int, value: int) -> bool:
    return value > max(caps.lower[clock], caps.upper[clock])


def _close_wide_gaps(caps: Caps, values: Array[int]) -> None:
    for index in range(caps.gap_count):
        value, below = values[caps.differences[index]], 0
        for other in range(caps.gap_count):
            theirs = values[caps.differences[other]]
            below = max(below, theirs) if theirs < value else below
        excess = max(value - below - caps.gap, 0) // caps.unit * caps.unit
        for other in range(caps.gap_count):
            if values[caps.differences[other]] >= value:
                values[caps.differences[other]] -= excess


def cap(caps: Caps, values: Array[int]) -> None:
    """After `find_limits`."""
    _close_wide_gaps(caps, values)
    for clock in range(caps.count):  # one for each clock
        if is_capped(caps, clock, values[clock]):
            values[clock] = max(caps.lower[clock] + caps.unit, caps.upper[clock] + caps.unit, 0)
