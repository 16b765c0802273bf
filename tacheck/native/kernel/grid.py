"""How one search counts time."""

from tacheck.native.jit.memory import Array, Struct

FOREVER = 1 << 62  # the end of a window that has none
NEVER = FOREVER + 2


class Site(Struct):
    """One clock constraint or assignment in the text."""

    strict: bool
    closed: bool  # ... but read as if it were not
    ignored: bool
    assumed: int  # the largest value that the clock bounds allow for; -1 if the value never varies


class Bound(Struct):
    clock: int
    lower: int
    upper: int


class Bounds(Struct):
    """A process's clock bounds: those of location n are `entries[starts[n] : starts[n + 1]]`."""

    slot: int
    starts: Array[int]
    entries: Array[Bound]


class Grid(Struct):
    sites: Array[Site]
    clock_numbers: Array[int]  # from the network's numbering to the search's, or -1
    clock_count: int  # the clock with this number is always 0
    starts: Array[int]  # each clock's value in the initial state
    shift: int  # a time unit is `1 << shift` grid points
    regions: bool
    symbolic: bool  # clocks have no values here: constraints are only collected
    keeps_all: bool  # also the ignored constraints, and the actions that these clock values rule out
    unit: int  # the time unit, in the model's own
    unit_zeros: int  # dividing a multiple of the unit is a shift and a multiplication
    unit_factor: int
    is_coarse: bool  # a bound need not be a multiple of the unit, and is rounded outwards
    stopwatches: Array[int]  # ... and then these of the network's clocks lose a unit when they pause
    stopwatch_count: int


def round_up(grid: Grid, delay: int) -> int:
    return delay if grid.regions else (delay + 1) & -2


def round_down(grid: Grid, delay: int) -> int:
    return delay if grid.regions else delay & -2


def interval_of(grid: Grid, value: int) -> int:
    """The integer part; with regions twice that, plus 1 if there is a fraction."""
    shift = grid.shift & 63
    return ((value >> shift) << (grid.regions & 1)) + (value & ((1 << shift) - 1) != 0)


def start_of(grid: Grid, interval: int) -> int:
    return (interval >> (grid.regions & 1)) << (grid.shift & 63)
