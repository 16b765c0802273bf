"""A box of clock values, and what a constraint, a delay and an action do to it.

The *reference* is the time since the last *anchor*: an action whose time the path fixes, or one after which no clock is
tied. A running clock is the reference plus an offset, so a delay only raises the reference. A box has a range for the
reference, one for the offset of each running clock, and one for the value of each paused clock. Their ends are even.
"""

from tacheck.native.jit.memory import Array, Struct
from tacheck.native.kernel.frame import Constraint, Frame
from tacheck.native.kernel.grid import Bounds

ENDLESS = 1 << 52  # an end of a range that has none; all from half of it on stand for it

# How a clock is kept. One that is tied runs, and has the same offset in all of the box.
BEYOND, PAUSED, RUNNING, TIED = range(4)


class Range(Struct):
    """Of one clock. Above its cap, where values do not matter, it is BEYOND and both ends are ENDLESS."""

    form: int
    low: int
    high: int
    least: int  # what the invariants, and then the guards, say of its value
    most: int
    is_stopwatch: bool
    cap: int


class Box(Struct):
    ranges: Array[Range]
    clock_count: int
    low: int  # of the reference
    high: int
    is_anchored: bool  # it was entered by an anchor


class Window(Struct):
    """Values of the reference: at which some constraints may hold, must hold, and hold as far as tied clocks go."""

    first: int
    last: int
    sure_first: int
    sure_last: int
    tied_first: int
    tied_last: int


class Caps(Struct):
    everywhere: Array[int]
    bounds: Array[Bounds]
    bounds_count: int


def down(number: int) -> int:
    return -ENDLESS if number <= -ENDLESS // 2 else number & -2


def up(number: int) -> int:
    return ENDLESS if number >= ENDLESS // 2 else (number + 1) & -2


def open_window(window: Window, first: int, last: int) -> None:
    window.first, window.last, window.sure_first, window.sure_last = first, last, first, last
    window.tied_first, window.tied_last = 0, ENDLESS


def is_sure(window: Window) -> bool:
    return window.sure_first <= window.first <= window.last <= window.sure_last


def _keep_within(window: Window, first: int, last: int, sure_first: int, sure_last: int) -> None:
    window.first, window.last = max(window.first, first), min(window.last, last)
    window.sure_first, window.sure_last = max(window.sure_first, sure_first), min(window.sure_last, sure_last)


def narrow_by(window: Window, box: Box, constraint: Constraint) -> None:
    is_ceiling = constraint.right == box.clock_count
    clock = box.ranges[constraint.left if is_ceiling else constraint.right]
    least, most = (
        -2 * ENDLESS if is_ceiling else -constraint.true_bound,
        constraint.true_bound if is_ceiling else 2 * ENDLESS,
    )
    if clock.form == TIED:
        window.tied_first = max(window.tied_first, least - clock.low)
        window.tied_last = min(window.tied_last, most - clock.low)
    if least > clock.most or most < clock.least or (clock.form <= PAUSED and (least > clock.high or most < clock.low)):
        window.last = -1
    elif least <= clock.least and clock.most <= most:
        return
    elif clock.form > PAUSED:
        _keep_within(window, least - clock.high, most - clock.low, least - clock.low, most - clock.high)
    elif least > clock.low or most < clock.high:
        window.sure_last = -1


def narrow(window: Window, box: Box, frame: Frame, start: int, end: int) -> None:
    """By those of the frame's constraints. A clock that the action has set has that value."""
    for index in range(start, end):
        constraint = frame.constraints[index]
        left, right = frame.clocks[constraint.left], frame.clocks[constraint.right]
        if not (left.is_set or right.is_set):
            narrow_by(window, box, constraint)
        elif left.value - right.value > constraint.true_bound:
            window.last = -1


def note_limits(box: Box, frame: Frame, start: int, end: int) -> None:
    """Those of the frame's constraints are known to hold, but for the clocks that the action has set."""
    for index in range(start, end):
        constraint = frame.constraints[index]
        if constraint.right == box.clock_count and not frame.clocks[constraint.left].is_set:
            clock = box.ranges[constraint.left]
            clock.most = min(clock.most, constraint.true_bound)
        elif constraint.left == box.clock_count and not frame.clocks[constraint.right].is_set:
            clock = box.ranges[constraint.right]
            clock.least = max(clock.least, -constraint.true_bound)


def lowest(clock: Range, first: int) -> int:
    """Its least value where the reference is at least that."""
    return down(max(clock.least, clock.low + first if clock.form > PAUSED else clock.low))


def highest(clock: Range, last: int) -> int:
    return up(min(clock.most, clock.high + last if clock.form > PAUSED else clock.high))


def _run(clock: Range, form: int, first: int, last: int) -> None:
    """From its values to its offsets."""
    clock.form, clock.low, clock.high = form, down(clock.low - last), up(clock.high - first)


def take_rates(box: Box, frame: Frame) -> None:
    """Before time passes. Each change of form loses a little, so none is made where time stands still."""
    for index in range(box.clock_count):
        clock = box.ranges[index]
        if clock.form == PAUSED and frame.clocks[index].rate:
            _run(clock, RUNNING, box.low, box.high)
        elif clock.form == RUNNING and not frame.clocks[index].rate:
            clock.form, clock.low, clock.high = PAUSED, lowest(clock, box.low), highest(clock, box.high)


def copy_box(to: Box, box: Box) -> None:
    for index in range(box.clock_count):
        own, clock = to.ranges[index], box.ranges[index]
        own.form, own.low, own.high, own.least, own.most = clock.form, clock.low, clock.high, clock.least, clock.most


def find_caps(box: Box, frame: Frame, caps: Caps) -> None:
    for index in range(box.clock_count):
        box.ranges[index].cap = caps.everywhere[index]
    for index in range(caps.bounds_count):
        process = caps.bounds[index]
        location = frame.cells[process.slot]
        for entry in range(process.starts[location], process.starts[location + 1]):
            clock = box.ranges[process.entries[entry].clock]
            clock.cap = max(clock.cap, process.entries[entry].upper)


def arrive(box: Box, frame: Frame, first: int, last: int, is_punctual: bool) -> bool:
    """Turns a copy of the source into the target, of an action between these values of the reference.

    The box has the action's limits and the target's caps. False if no values are left.
    """
    has_tie = False
    for index in range(box.clock_count):
        clock = box.ranges[index]
        if frame.clocks[index].is_set:
            clock.form, clock.low, clock.high = PAUSED, frame.clocks[index].value, frame.clocks[index].value
            clock.least, clock.most = 0, ENDLESS
        if clock.form != BEYOND:
            if clock.least > clock.most or lowest(clock, first) > highest(clock, last):
                return False
            if lowest(clock, first) > clock.cap:
                clock.form, clock.low, clock.high = BEYOND, ENDLESS, ENDLESS
            has_tie |= clock.form == TIED
    box.is_anchored = is_punctual or not has_tie
    box.low, box.high = 0 if box.is_anchored else first, 0 if box.is_anchored else last
    for index in range(box.clock_count):
        clock, form = box.ranges[index], box.ranges[index].form
        is_pinned = clock.is_stopwatch and clock.least == clock.most  # its value says all that its offset does
        if form == PAUSED or (form != BEYOND and (box.is_anchored or is_pinned)):
            clock.form, clock.low, clock.high = PAUSED, lowest(clock, first), highest(clock, last)
            if not clock.is_stopwatch:
                _run(clock, TIED if box.is_anchored and form != RUNNING else RUNNING, box.low, box.high)
        elif form == RUNNING:
            clock.low, clock.high = down(max(clock.low, clock.least - last)), up(min(clock.high, clock.most - first))
    return True
