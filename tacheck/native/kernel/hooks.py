"""What a model's own code calls."""

from tacheck.native.jit.memory import I32, Array, address_of
from tacheck.native.kernel.frame import Frame
from tacheck.native.kernel.grid import FOREVER, Site

DEADLOCK = -1  # in place of both clocks of a constraint


def write(frame: Frame, cell: Array[I32], value: int) -> None:
    """A change to the state is logged, so that it can be packed and undone without looking at the other cells."""
    slot = (address_of(cell) - address_of(frame.cells)) >> 2
    if 0 <= slot < frame.width and not frame.dirty[slot]:
        frame.dirty[slot] = True
        frame.changed[frame.changed_count], frame.old_values[frame.changed_count] = slot, cell[0]
        frame.changed_count += 1
    cell[0] = value


def _on_grid(frame: Frame, site: Site, number: int, value: int) -> int:
    grid = frame.grid
    if grid.is_coarse:
        value += -value % grid.unit
    if site.assumed >= 0 and (abs(value) > site.assumed or (grid.unit > 1 and abs(value) % grid.unit != 0)):
        if frame.exceeded_site < 0:
            frame.exceeded_site, frame.exceeded_value = number, value
        return 0
    return (value >> (grid.unit_zeros & 63)) * grid.unit_factor


def constrain(frame: Frame, left: int, right: int, bound: int, number: int) -> None:
    grid = frame.grid
    site = grid.sites[number]
    if not site.ignored or grid.keeps_all:
        constraint = frame.constraints.extend(1)[0]
        constraint.left, constraint.right = grid.clock_numbers[left], grid.clock_numbers[right]
        constraint.true_bound = _on_grid(frame, site, number, bound) - site.strict
        constraint.bound = constraint.true_bound + site.closed
        if grid.symbolic:
            constraint.true_bound = constraint.bound
        if site.ignored or grid.symbolic:
            constraint.bound = FOREVER + (FOREVER >> 1)


def set_clock(frame: Frame, which: int, value: int, number: int) -> None:
    index = frame.grid.clock_numbers[which]
    if index >= 0:
        clock = frame.clocks[index]
        if not clock.is_set:
            clock.is_set = True
            frame.set_clocks[frame.set_count] = index
            frame.set_count += 1
        clock.value, clock.rate = _on_grid(frame, frame.grid.sites[number], number, value), 0


def set_rate(frame: Frame, which: int, rate: int) -> None:
    frame.rates_clash |= frame.rates_given[which] == frame.evaluation + 1 - rate
    frame.rates_given[which] = frame.evaluation + rate
    index = frame.grid.clock_numbers[which]
    if frame.reading_source and index >= 0:
        frame.clocks[index].rate, frame.clocks[index].source_rate = rate, rate


def _answer(frame: Frame) -> bool:
    """For the constraint that has just been added."""
    asked = frame.constraints.count - 1
    return asked < frame.probe.answer_count and frame.probe.answers[asked] != 0


def holds(frame: Frame, left: int, right: int, bound: int, number: int) -> bool:
    """A query's constraint after the probe's delay. Notes when it next changes, so that those between are skipped."""
    grid, probe = frame.grid, frame.probe
    if grid.symbolic:
        constrain(frame, left, right, bound, number)
        return _answer(frame)
    site, a, b = grid.sites[number], frame.clocks[grid.clock_numbers[left]], frame.clocks[grid.clock_numbers[right]]
    room = _on_grid(frame, site, number, bound) - (site.strict > site.closed) - (a.value - b.value)
    if probe.optimistic:
        return True
    if a.rate == b.rate:
        return room >= 0
    turning_point = room + 1 if a.rate > b.rate else -room
    if probe.delay < turning_point:
        probe.changes_at = min(probe.changes_at, turning_point)
    return (probe.delay < turning_point) == (a.rate > b.rate)


def deadlocked(frame: Frame, negated: bool) -> bool:
    probe = frame.probe
    if frame.grid.symbolic:
        constraint = frame.constraints.extend(1)[0]
        constraint.left, constraint.right, constraint.true_bound = DEADLOCK, DEADLOCK, 0
        return _answer(frame) != negated
    if probe.optimistic:
        return True
    if probe.delay <= probe.enabled_until < probe.max_delay:
        probe.changes_at = min(probe.changes_at, probe.enabled_until + 1)
    return (probe.delay > probe.enabled_until) != negated


def power(base: int, exponent: int) -> int:
    """If that does not fit in 32 bits, a number that does not either, with the same low 32 bits."""
    result, fits = 1, True
    for bit in range(30, -1, -1):  # of the exponent, which is not negative
        for turn in range(1 + ((exponent >> bit) & 1)):  # at most 2
            exact = result * (base if turn else result)
            result = ((exact + (1 << 31)) & 0xFFFFFFFF) - (1 << 31)
            fits = fits and result == exact
    return result if fits else result + (1 << 32)
