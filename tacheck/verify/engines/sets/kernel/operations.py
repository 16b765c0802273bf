"""Operations on sets of tuples of numbers. Each recurses on the levels, and stops when `recall` says so."""

from tacheck.native.jit.memory import Array
from tacheck.verify.engines.sets.kernel.table import MISS, Table, branch, high, level, low, make, recall, remember

DELAY = 0  # the slot of the number that `shift` adds
_MEET, _JOIN, _MINUS, _WITHIN, _FORGET, _KEEP, _SPREAD, _SHIFT, _SUM = range(1, 10)  # with a slot above these 4 bits
_UNREAD = 2  # in place of the delay's bit


def meet(table: Table, a: int, b: int) -> int:
    a, b = min(a, b), max(a, b)
    if a <= 1 or a == b:
        return b if a else 0
    result = recall(table, _MEET, a << 32 | b)
    if result != MISS:
        return result
    at = min(level(table, a), level(table, b))
    zero = meet(table, branch(table, a, at, 0), branch(table, b, at, 0))
    one = meet(table, branch(table, a, at, 1), branch(table, b, at, 1))
    return remember(table, _MEET, a << 32 | b, make(table, at, zero, one))


def join(table: Table, a: int, b: int) -> int:
    a, b = min(a, b), max(a, b)
    if a <= 1 or a == b:
        return 1 if a == 1 else b
    result = recall(table, _JOIN, a << 32 | b)
    if result != MISS:
        return result
    at = min(level(table, a), level(table, b))
    zero = join(table, branch(table, a, at, 0), branch(table, b, at, 0))
    one = join(table, branch(table, a, at, 1), branch(table, b, at, 1))
    return remember(table, _JOIN, a << 32 | b, make(table, at, zero, one))


def minus(table: Table, a: int, b: int) -> int:
    if a == 0 or b == 1 or a == b:
        return 0
    if b == 0:
        return a
    result = recall(table, _MINUS, a << 32 | b)
    if result != MISS:
        return result
    at = min(level(table, a), level(table, b))
    zero = minus(table, branch(table, a, at, 0), branch(table, b, at, 0))
    one = minus(table, branch(table, a, at, 1), branch(table, b, at, 1))
    return remember(table, _MINUS, a << 32 | b, make(table, at, zero, one))


def within(table: Table, a: int, b: int) -> int:
    if a == 0 or b == 1 or a == b:
        return 1
    if b == 0 or a == 1:
        return 0
    result = recall(table, _WITHIN, a << 32 | b)
    if result != MISS:
        return result
    at = min(level(table, a), level(table, b))
    result = within(table, branch(table, a, at, 1), branch(table, b, at, 1))
    if result:
        result = within(table, branch(table, a, at, 0), branch(table, b, at, 0))
    return remember(table, _WITHIN, a << 32 | b, result)


def forget(table: Table, a: int, b: int, slot: int) -> int:
    """What the two sets share, with any number in the slot."""
    a, b = min(a, b), max(a, b)
    if a == 0 or b == 1:
        return a
    operation = slot << 4 | _FORGET
    result = recall(table, operation, a << 32 | b)
    if result != MISS:
        return result
    at = min(level(table, a), level(table, b))
    is_forgotten = at & ((1 << table.slot_bits) - 1) == slot
    result = forget(table, branch(table, a, at, 0), branch(table, b, at, 0), slot)
    if not (is_forgotten and result == 1):
        one = forget(table, branch(table, a, at, 1), branch(table, b, at, 1), slot)
        result = join(table, result, one) if is_forgotten else make(table, at, result, one)
    return remember(table, operation, a << 32 | b, result)


def keep(table: Table, a: int, slot: int) -> int:
    """With any number in each of the other slots."""
    if a <= 1:
        return a
    result = recall(table, slot << 4 | _KEEP, a)
    if result != MISS:
        return result
    at, zero, one = level(table, a), keep(table, low(table, a), slot), keep(table, high(table, a), slot)
    result = make(table, at, zero, one) if at & ((1 << table.slot_bits) - 1) == slot else join(table, zero, one)
    return remember(table, slot << 4 | _KEEP, a, result)


def spread(table: Table, a: int, slot: int, upward: int, position: int) -> int:
    """With every larger number in the slot too, or every smaller one. The bits before `position` are settled."""
    if a <= 1 or position == table.bits:
        return a
    operands = (position << 1 | upward) << 32 | a
    result = recall(table, slot << 4 | _SPREAD, operands)
    if result != MISS:
        return result
    at, own = level(table, a), position << table.slot_bits | slot
    if at < own:
        zero = spread(table, low(table, a), slot, upward, position)
        result = make(table, at, zero, spread(table, high(table, a), slot, upward, position))
    else:
        behind = branch(table, a, own, 1 - upward)
        near = spread(table, behind, slot, upward, position + 1)
        far = spread(table, branch(table, a, own, upward), slot, upward, position + 1)
        far = join(table, far, forget(table, behind, 1, slot))
        result = make(table, own, near, far) if upward else make(table, own, far, near)
    return remember(table, slot << 4 | _SPREAD, operands, result)


def shift(table: Table, a: int, slot: int, forward: int) -> int:
    """With the delay added to the slot's number, or taken from it; without the tuples in which that does not fit."""
    return _shifted(table, a, slot << 1 | forward, 0, 0, _UNREAD)


def _shifted(table: Table, a: int, how: int, position: int, carry: int, delay: int) -> int:
    """From a position down, given that the addition must carry that much out of it, and the delay's bit there."""
    if a == 0 or position == table.bits:
        return 0 if carry else a
    operands = (position << 3 | delay << 1 | carry) << 32 | a
    result = recall(table, how << 4 | _SHIFT, operands)
    if result != MISS:
        return result
    own, of_delay = position << table.slot_bits | how >> 1, position << table.slot_bits | DELAY
    at = min(level(table, a), of_delay if delay == _UNREAD else own)
    if at < own:
        zero = _shifted(table, branch(table, a, at, 0), how, position, carry, 0 if at == of_delay else delay)
        one = _shifted(table, branch(table, a, at, 1), how, position, carry, 1 if at == of_delay else delay)
    else:
        zero, one = 0, 0
        for case in range(4):  # the bit before the addition, and the carry into it
            before, total = case & 1, (case & 1) + delay + (case >> 1)
            if total >> 1 == carry:
                rest = branch(table, a, own, before if how & 1 else total & 1)
                rest = _shifted(table, rest, how, position + 1, case >> 1, _UNREAD)
                if total & 1 if how & 1 else before:
                    one = join(table, one, rest)
                else:
                    zero = join(table, zero, rest)
    return remember(table, how << 4 | _SHIFT, operands, make(table, at, zero, one))


def sum_at_most(table: Table, terms: Array[int], name: int, done: int, room: int) -> int:
    """The tuples in which a sum is at most `room`, after `done` of its bits.

    `terms` has their count, then in the order of the slots each one and its sign. `name` tells them from all others.
    """
    count, least, most = terms[0], 0, 0
    position, current = done // count, done % count
    for term in range(count):  # at most three
        span = ((1 << (table.bits - position - (term < current))) - 1) * terms[2 * term + 2]
        least, most = least + min(span, 0), most + max(span, 0)
    if not least <= room < most:
        return 1 if room >= most else 0
    operation = (name << 8 | done) << 4 | _SUM
    result = recall(table, operation, room)
    if result != MISS:
        return result
    weight = terms[2 * current + 2] << (table.bits - 1 - position)
    zero = sum_at_most(table, terms, name, done + 1, room)
    one = sum_at_most(table, terms, name, done + 1, room - weight)
    return remember(
        table, operation, room, make(table, position << table.slot_bits | terms[2 * current + 1], zero, one)
    )


def ending_in(table: Table, slot: int, number: int, count: int) -> int:
    """The tuples in which the last `count` bits of the slot are those of the number."""
    result = 1
    for bit in range(count):  # of one number
        at = (table.bits - 1 - bit) << table.slot_bits | slot
        result = make(table, at, 0, result) if number >> bit & 1 else make(table, at, result, 0)
    return result


def extreme(table: Table, a: int, slot: int, greatest: int) -> int:
    """The least or greatest number in a slot of a set that is not empty."""
    node, number = keep(table, a, slot), 0
    for position in range(table.bits):  # of one number
        at = position << table.slot_bits | slot
        bit = greatest if branch(table, node, at, greatest) else 1 - greatest
        node, number = branch(table, node, at, bit), number << 1 | bit
    return number


def has(table: Table, first: int, node: int, a: int, b: int, c: int, d: int) -> int:
    """Whether these numbers are in a set that only reads the four slots from `first` on."""
    if (a | b | c | d) >> table.bits:
        return 0
    for position in range(table.bits):  # of one number
        for slot in range(4):
            number = a if slot == 0 else b if slot == 1 else c if slot == 2 else d
            at = position << table.slot_bits | first + slot
            node = branch(table, node, at, number >> (table.bits - 1 - position) & 1)
    return node
