"""States to records and back.

A clock that is at most both its bounds is *exact*: only a state with the same value can cover this one, so the value is
part of the key. Any other is *loose*: in one direction its value only gets better. It is stored as its distance from
the best, so that "covers" is "no field is larger".
"""

from tacheck.engines.native.kernel.data import RESUMED, Clock, Worker
from tacheck.engines.native.kernel.grid import grade, ungrade
from tacheck.jit.memory import U32, Array, Buffer, as_u16, as_u64

BELOW_LOWER, BELOW_UPPER = 1, 2  # in the order of fractions, under the rank
EXACT = BELOW_LOWER | BELOW_UPPER
_MIXER = 0x9E3779B97F4A7C15


def copy_words(to: Array[U32], source: Array[U32], count: int) -> None:
    for index in range(count):
        to[index] = source[index]


def zeroed(buffer: Buffer[U32], count: int) -> Array[U32]:
    buffer.count = 0
    words = buffer.extend(count)
    for index in range(count):
        words[index] = 0
    return words


def same_words(a: Array[U32], b: Array[U32], start: int, end: int) -> bool:
    difference = 0
    for index in range(start, end):
        difference |= a[index] ^ b[index]
    return difference == 0


def mix(state: int, word: int) -> int:
    state = (state ^ word) * _MIXER
    return state ^ ((state >> 32) & 0xFFFFFFFF)


def hash_words(words: Array[U32], start: int, end: int) -> int:
    state = words[start] if (end - start) & 1 else 0
    for index in range(start + ((end - start) & 1), end, 2):
        state = mix(state, 0) + (words[index] | words[index + 1] << 32)
    return mix(mix(state, 1), 0)


def find_bounds(w: Worker) -> None:
    """Each clock's bounds in the current cells: the largest over the query and all processes."""
    plan = w.plan
    for index in range(plan.clock_count):
        clock = w.clocks[index]
        clock.lower, clock.upper = clock.base_lower, clock.base_upper
    for index in range(plan.bounds_count):
        process = plan.bounds[index]
        location = w.cells[process.slot]
        for entry in range(process.starts[location], process.starts[location + 1]):
            bound = process.entries[entry]
            clock = w.clocks[bound.clock]
            clock.lower, clock.upper = max(clock.lower, bound.lower), max(clock.upper, bound.upper)


def unpack(w: Worker, record: Array[U32]) -> None:
    plan, model = w.plan, w.model
    w.source = record
    w.tag = record[plan.key_start] & 3 if plan.cells_start > plan.key_start else 0
    packed = record + plan.cells_start
    for index in range(model.width):
        slot = plan.slots[index]
        w.cells[index] = slot.low + ((packed[slot.word] >> slot.shift) & slot.mask)
    find_bounds(w)
    w.fractions, w.has_whole_clock = 0, False
    for index in range(plan.clock_count):
        clock = w.clocks[index]
        top = max(clock.lower, clock.upper)
        exact = (as_u64(record + clock.key_word)[0] >> clock.key_shift) & clock.key_mask
        graded = exact - 1 if exact else loose_field(record, clock)
        if not exact and clock.lower >= clock.upper:
            graded = grade(plan, top + (1 << plan.shift)) - graded
        value = ungrade(plan, graded)
        if plan.regions and (exact or value <= top):
            rank = as_u16(record + plan.order_start)[index] >> 2
            value += 2 * rank
            w.fractions, w.has_whole_clock = max(w.fractions, rank), w.has_whole_clock or rank == 0
        clock.value, clock.source_value, clock.source_top = value, value, top
        clock.rate, clock.source_rate = 1, 1


def loose_field(record: Array[U32], clock: Clock) -> int:
    return (as_u64(record + clock.loose_word)[0] >> clock.loose_shift) & clock.loose_mask


def pack_cells(w: Worker) -> None:
    """The source's packed cells, with the logged changes."""
    start = w.plan.cells_start
    packed = w.record + start
    copy_words(packed, w.source + start, w.plan.cell_words)
    for index in range(w.changed_count):
        slot = w.plan.slots[w.changed[index]]
        bits = ((w.cells[w.changed[index]] - slot.low) & slot.mask) << slot.shift
        packed[slot.word] = (packed[slot.word] & ~(slot.mask << slot.shift)) | bits


def pack_clocks(w: Worker, delay: int, tag: int) -> None:
    """Complete `w.record` with the clocks as they are after the delay, capped by the current bounds."""
    plan, record = w.plan, w.record
    for index in range(plan.exact_start, plan.order_start, 2):
        as_u64(record + index)[0] = 0
    unit = 1 << plan.shift
    for index in range(plan.clock_count):
        clock = w.clocks[index]
        clock.next = clock.value + clock.rate * delay
    if plan.has_differences:
        _close_gaps(w)
    for index in range(plan.clock_count):
        clock = w.clocks[index]
        top = max(clock.lower, clock.upper)
        if top < 0:
            clock.next = 0
        elif clock.next <= min(clock.lower, clock.upper) or clock.in_difference:
            as_u64(record + clock.key_word)[0] |= (grade(plan, clock.next) + 1) << clock.key_shift
        else:
            if clock.next > top:
                clock.next = top + unit
            distance = grade(plan, clock.next)
            if clock.lower >= clock.upper:
                distance = grade(plan, top + unit) - distance
            as_u64(record + clock.loose_word)[0] |= distance << clock.loose_shift
    if plan.cells_start > plan.key_start:
        # The digest only spreads states over the table; those that share it are still compared in full.
        digest = _rank_fractions(w) if plan.regions else 0
        if tag & RESUMED:
            digest = hash_words(record, plan.loose_start, plan.record_words)
        record[plan.key_start] = (digest << 2) | tag


def _close_gaps(w: Worker) -> None:
    """Clocks that are compared with each other cannot be capped. Shrink the gaps that are too wide to matter."""
    plan, floor = w.plan, 0
    while True:
        above = -1
        for index in range(plan.clock_count):
            clock = w.clocks[index]
            if clock.in_difference and clock.upper >= 0 and clock.next > floor and (above < 0 or clock.next < above):
                above = clock.next
        if above < 0:
            return
        excess = max(0, above - floor - plan.gap - 1) & -(1 << plan.shift)
        for index in range(plan.clock_count):
            clock = w.clocks[index]
            if clock.in_difference and clock.next >= above:
                clock.next -= excess
        floor = above - excess


def _rank_fractions(w: Worker) -> int:
    """Write each clock's rank among the fractions. Gives a digest of the order among the exact clocks alone."""
    plan, marks = w.plan, w.marks
    mask, order = (1 << plan.shift) - 1, as_u16(w.record + plan.order_start)
    for index in range(plan.clock_count):
        clock = w.clocks[index]
        flags = (clock.next <= clock.lower) * BELOW_LOWER | (clock.next <= clock.upper) * BELOW_UPPER
        order[index] = EXACT if clock.in_difference else flags
        marks[clock.next & mask] |= 1 | (order[index] == EXACT) << 32
    marks[0] = 0
    for point in range(1, mask + 1):
        marks[point] += marks[point - 1]
    digest = 0
    for index in range(plan.clock_count):
        ranks = marks[w.clocks[index].next & mask]
        if ranks and order[index] == EXACT:
            digest = mix(digest, (index << 16) + (ranks >> 32))
        order[index] = ((ranks & 0xFFFF) << 2) | order[index] if ranks else 0
    for point in range(mask + 1):
        marks[point] = 0
    return digest
