"""What a model's own code calls."""

from tacheck.engines.native.kernel.data import FAILED, FOREVER, Site, Worker
from tacheck.jit.memory import I32, Array, address_of


def write(w: Worker, cell: Array[I32], value: int) -> None:
    """A change to the state is logged, so that it can be packed and undone without looking at the other cells."""
    slot = (address_of(cell) - address_of(w.cells)) >> 2
    if 0 <= slot < w.model.width and not w.dirty[slot]:
        w.dirty[slot] = True
        w.changed[w.changed_count], w.old_values[w.changed_count] = slot, cell[0]
        w.changed_count += 1
    cell[0] = value


def _on_grid(w: Worker, site: Site, number: int, value: int) -> int:
    """A value that the plan did not allow for is a lesson: the search is void, and starts again."""
    plan = w.plan
    if site.assumed >= 0 and (abs(value) > site.assumed or (plan.unit > 1 and value % plan.unit != 0)):
        if w.shard.lesson_site < 0:
            w.shard.lesson_site, w.shard.lesson_value = number, value
        return 0
    return (value >> plan.unit_zeros) * plan.unit_factor


def constrain(w: Worker, left: int, right: int, bound: int, number: int) -> None:
    plan = w.plan
    site = plan.sites[number]
    if not site.ignored or plan.certifies:
        constraint = w.constraints.extend(1)[0]
        constraint.left, constraint.right = plan.clock_numbers[left], plan.clock_numbers[right]
        constraint.true_bound = _on_grid(w, site, number, bound) - site.strict
        constraint.bound = constraint.true_bound + (site.strict & plan.closure)
        if site.ignored:  # it is only there for the certificate
            constraint.bound = FOREVER + FOREVER // 2


def set_clock(w: Worker, which: int, value: int, number: int) -> None:
    index = w.plan.clock_numbers[which]
    if index >= 0:
        clock = w.clocks[index]
        if not clock.is_set:
            clock.is_set = True
            w.set_clocks[w.set_count] = index
            w.set_count += 1
        clock.value, clock.rate = _on_grid(w, w.plan.sites[number], number, value), 0


def set_rate(w: Worker, which: int, rate: int) -> None:
    index = w.plan.clock_numbers[which]
    if w.reading_source and index >= 0:
        w.clocks[index].rate, w.clocks[index].source_rate = rate, rate


def holds(w: Worker, left: int, right: int, bound: int, number: int) -> bool:
    """A query's constraint after `w.delay`. Notes when it next changes, so that the delays between are skipped."""
    plan = w.plan
    site, a, b = plan.sites[number], w.clocks[plan.clock_numbers[left]], w.clocks[plan.clock_numbers[right]]
    room = _on_grid(w, site, number, bound) - (site.strict > plan.closure) - (a.value - b.value)
    if w.optimistic:
        return True
    if a.rate == b.rate:
        return room >= 0
    turning_point = room + 1 if a.rate > b.rate else -room
    if w.delay < turning_point:
        w.changes_at = min(w.changes_at, turning_point)
    return (w.delay < turning_point) == (a.rate > b.rate)


def deadlocked(w: Worker, negated: bool) -> bool:
    if w.optimistic:
        return True
    if w.delay <= w.enabled_until < w.horizon:
        w.changes_at = min(w.changes_at, w.enabled_until + 1)
    return (w.delay > w.enabled_until) != negated


def power(base: int, exponent: int) -> int:
    if exponent < 0:
        return FAILED
    result = 1
    for _ in range(min(exponent, 32 + (exponent & 1))):
        result *= base
        if abs(result) > 1 << 31:
            return FAILED
    return result
