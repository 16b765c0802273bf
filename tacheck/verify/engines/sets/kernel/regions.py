"""Operations on sets that are unions of regions: the last `fineness` bits of each slot only count by their order."""

from tacheck.native.jit.memory import Array
from tacheck.native.signal import check_stop
from tacheck.verify.engines.sets.kernel.operations import ending_in, join, meet, minus
from tacheck.verify.engines.sets.kernel.table import MISS, Table, branch, high, level, low, make, recall, remember

MOST_SLOTS = 31
_AFTER, _SLOTS, _RAISED = range(10, 13)  # these follow those of operations.py


def just_after(table: Table, a: int, fineness: int) -> int:
    """The points that are in the set after a delay too small to reach the next point. It changes no integer part."""
    if a <= 1:
        return a
    result = recall(table, _AFTER, a)
    if result != MISS:
        return result
    if level(table, a) >> table.slot_bits < table.bits - fineness:
        zero = just_after(table, low(table, a), fineness)
        result = make(table, level(table, a), zero, just_after(table, high(table, a), fineness))
    else:
        result = _fractions_after(table, a, fineness)
    return remember(table, _AFTER, a, result)


def _fractions_after(table: Table, a: int, fineness: int) -> int:
    """Where a fraction is 0, one of the highest is free. Raising all below that by a point keeps their order."""
    slots, result, top = _slots_in(table, a), a, (1 << fineness) - 1
    gap = top
    for slot in range(MOST_SLOTS):
        if slots >> slot & 1:
            result, gap = minus(table, result, ending_in(table, slot, 0, fineness)), gap - 1
    for free in range(gap + 1, top + 1):  # one for each clock
        check_stop(table.signal)
        moved = a
        for slot in range(MOST_SLOTS):
            if slots >> slot & 1:
                moved = _raised_below(table, moved, slot, free, fineness)
        result = join(table, result, moved)
    return result


def _raised_below(table: Table, a: int, slot: int, free: int, fineness: int) -> int:
    above = 0
    for fraction in range(free + 1, 1 << fineness):  # one for each clock
        check_stop(table.signal)
        above = join(table, above, ending_in(table, slot, fraction, fineness))
    raised = minus(table, _raised(table, a, slot, table.bits - fineness, 0), ending_in(table, slot, free, fineness))
    return join(table, minus(table, raised, above), meet(table, a, above))


def _slots_in(table: Table, a: int) -> int:
    if a <= 1:
        return 0
    result = recall(table, _SLOTS, a)
    if result != MISS:
        return result
    own = 1 << (level(table, a) & ((1 << table.slot_bits) - 1))
    return remember(table, _SLOTS, a, own | _slots_in(table, low(table, a)) | _slots_in(table, high(table, a)))


def _raised(table: Table, a: int, slot: int, position: int, carry: int) -> int:
    """The tuples that are in the set with 1 added to the slot, given that this carries so much out of the position."""
    if a == 0 or position == table.bits:
        return a if carry else 0
    operands = (position << 1 | carry) << 32 | a
    result = recall(table, slot << 4 | _RAISED, operands)
    if result != MISS:
        return result
    at, own = level(table, a), position << table.slot_bits | slot
    if at < own:
        zero = _raised(table, low(table, a), slot, position, carry)
        result = make(table, at, zero, _raised(table, high(table, a), slot, position, carry))
    elif carry:
        result = make(table, own, 0, _raised(table, branch(table, a, own, 0), slot, position + 1, 1))
    else:
        zero = _raised(table, branch(table, a, own, 0), slot, position + 1, 0)
        zero = join(table, zero, _raised(table, branch(table, a, own, 1), slot, position + 1, 1))
        result = make(table, own, zero, _raised(table, branch(table, a, own, 1), slot, position + 1, 0))
    return remember(table, slot << 4 | _RAISED, operands, result)


def stretch(table: Table, a: int, numbers: Array[int], first: int, end: int) -> int:
    """Adds delays to the numbers. Twice the last up to `end` that is like the first, plus 1 if they are in the set."""
    delay, was_in, largest = first, -1, (1 << table.bits) - 1
    while delay <= end:
        check_stop(table.signal)
        node, jump = a, end + 1 - delay
        while node > 1:  # the levels of a diagram
            bit = table.bits - 1 - (level(table, node) >> table.slot_bits)
            number = min(numbers[level(table, node) & ((1 << table.slot_bits) - 1)] + delay, largest)
            jump = jump if number == largest else min(jump, (1 << bit) - (number & ((1 << bit) - 1)))
            node = high(table, node) if number >> bit & 1 else low(table, node)
        if was_in == 1 - node:
            break
        delay, was_in = delay + jump, node
    return 2 * (delay - 1) + was_in
