"""Windows of delays, and the points in them at which an action can happen."""

from tacheck.engines.native.kernel.data import Plan, Worker


def narrow(w: Worker, start: int, end: int) -> None:
    """Shrink `w.first..w.last` to the delays after which these constraints hold."""
    first, last = w.first, w.last
    for index in range(start, end):
        constraint = w.constraints[index]
        left, right = w.clocks[constraint.left], w.clocks[constraint.right]
        room = constraint.bound - (left.value - right.value)
        if left.rate > right.rate:
            last = min(last, room)
        elif left.rate < right.rate:
            first = max(first, -room)
        elif room < 0:
            last = -1
    w.first, w.last = first, last


def round_up(plan: Plan, delay: int) -> int:
    return delay if plan.regions else (delay + 1) & -2


def round_down(plan: Plan, delay: int) -> int:
    return delay if plan.regions else delay & -2


def next_delay(w: Worker, delay: int) -> int:
    """The next whole delay, or the next one that leads to another region."""
    if not w.plan.regions:
        return delay + 2
    unit = 1 << w.plan.shift
    if delay & (unit - 1) == 0 and w.has_whole_clock:
        return delay + 1
    first_to_turn = unit - 2 * w.fractions
    if delay & (unit - 1) < first_to_turn:
        return (delay & -unit) + first_to_turn
    if (delay + 1) & (unit - 1) == 0 and not w.has_whole_clock:
        return delay + 1 + first_to_turn
    return delay + 1


def grade(plan: Plan, value: int) -> int:
    """The integer part; with regions twice that, plus 1 if there is a fraction."""
    return ((value >> plan.shift) << plan.regions) + (value & ((1 << plan.shift) - 1) != 0)


def ungrade(plan: Plan, graded: int) -> int:
    return (graded >> plan.regions) << plan.shift
