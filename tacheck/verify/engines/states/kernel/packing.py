"""States to records and back.

A clock that is at most both its bounds is *exact*: only a state with the same value can cover this one, so the value is
part of the key. Any other is *loose*: in one direction its value only gets better. It is stored as its distance from
the best, so that "covers" is "no field is larger".
"""

from tacheck.native.jit.memory import U32, U64, Array, Struct, as_u16, as_u64
from tacheck.native.kernel.frame import Frame
from tacheck.native.kernel.grid import Bounds, interval_of, start_of
from tacheck.native.kernel.words import hash_words, mix
from tacheck.verify.engines.states.kernel.cells import Cells, pack_all, pack_changes, unpack_cells

# A record is a run of 32-bit words:
#   parent | link | key: tag, cells, exact clocks | loose clocks | order of fractions
# The link, the tag and the last two parts are only there if the search needs them.
PARENT, LINK = 0, 1
EVICTED = 1 << 31  # in the link: a later state covers this one
STAYING = 1  # in the tag: on the part of a run where a liveness query's predicate must hold
RESUMED = 2  # in the tag: the rest of a long delay, which only an equal state may replace
PROGRESSED = 4  # in the tag: a time unit has passed since the last state with this tag
_TAG_BITS = 3

BELOW_LOWER, BELOW_UPPER = 1, 2  # in the order of fractions, under the rank
EXACT = BELOW_LOWER | BELOW_UPPER


class Layout(Struct):
    key_start: int
    cells_start: int
    exact_start: int
    loose_start: int
    loose_count: int  # of 64-bit words
    order_start: int
    record_words: int
    has_chains: bool  # a state can cover another, so a record has a link
    guard_bits: Array[U64]  # for each loose word, the spare bit above each field

    bounds: Array[Bounds]  # those that are not in a Field
    bounds_count: int
    has_differences: bool  # some clock is `in_difference`
    gap: int  # between such clocks, above which a gap is shrunk


class Field(Struct):
    """How one clock is stored."""

    lower: int  # its bounds in the cells as they are now; below 0 for none
    upper: int
    source_top: int  # the larger of the two in the state that was unpacked
    was_exact: bool  # there; then no state that it covers has another value
    next: int  # its value in the successor being packed
    origin: int  # the clock that it takes that from: itself, unless members of a symmetry change places
    own_slot: int  # the location of a process that bounds it
    own_mask: int  # 0 if there is none, else all ones
    own_bounds: Array[int]  # by that location: the larger of its bounds and the query's, lower and upper
    key_word: int  # where it is in a record if it is exact
    key_shift: int
    key_mask: int
    loose_word: int  # ... and if it is loose
    loose_shift: int
    loose_mask: int
    in_difference: bool  # it is compared with another clock, and so never capped


class Packer(Struct):
    frame: Frame
    layout: Layout
    cells: Cells
    fields: Array[Field]
    source: Array[U32]  # the record that was unpacked
    tag: int
    fractions: int  # how many different ones its clocks have, 0 apart
    has_whole_clock: bool  # one that is not capped has no fraction
    record: Array[U32]  # the successor
    marks: Array[int]  # by grid point, for ranking fractions


def find_bounds(packer: Packer) -> None:
    """Each clock's bounds in the current cells: the largest over the query and all processes."""
    frame, layout = packer.frame, packer.layout
    for index in range(frame.grid.clock_count):
        field = packer.fields[index]
        pair = field.own_bounds + 2 * (frame.cells[field.own_slot] & field.own_mask)
        field.lower, field.upper = pair[0], pair[1]
    for index in range(layout.bounds_count):
        process = layout.bounds[index]
        location = frame.cells[process.slot]
        for entry in range(process.starts[location], process.starts[location + 1]):  # one for each clock
            bound = process.entries[entry]
            field = packer.fields[bound.clock]
            field.lower, field.upper = max(field.lower, bound.lower), max(field.upper, bound.upper)


def unpack(packer: Packer, record: Array[U32]) -> None:
    frame, layout, grid = packer.frame, packer.layout, packer.frame.grid
    packer.source = record
    packer.tag = record[layout.key_start] & ((1 << _TAG_BITS) - 1) if layout.cells_start > layout.key_start else 0
    unpack_cells(packer.cells, record + layout.cells_start)
    find_bounds(packer)
    packer.fractions, packer.has_whole_clock = 0, False
    for index in range(grid.clock_count):
        clock, field = frame.clocks[index], packer.fields[index]
        top = max(field.lower, field.upper)
        exact = (as_u64(record + field.key_word)[0] >> (field.key_shift & 63)) & field.key_mask
        interval = exact - 1 if exact else loose_field(record, field)
        if not exact and field.lower >= field.upper:
            interval = interval_of(grid, top + (1 << (grid.shift & 63))) - interval
        value = start_of(grid, interval)
        if grid.regions and (exact or value <= top):
            rank = as_u16(record + layout.order_start)[index] >> 2
            value += 2 * rank
            packer.fractions, packer.has_whole_clock = max(packer.fractions, rank), packer.has_whole_clock or rank == 0
        clock.value, clock.source_value, field.source_top = value, value, top
        clock.rate, clock.source_rate, field.was_exact = 1, 1, exact != 0 and not field.in_difference


def loose_field(record: Array[U32], field: Field) -> int:
    return (as_u64(record + field.loose_word)[0] >> (field.loose_shift & 63)) & field.loose_mask


def next_delay(packer: Packer, delay: int) -> int:
    """From the unpacked state: the next whole delay, or the next one that leads to another region."""
    grid = packer.frame.grid
    if not grid.regions:
        return delay + 2
    unit = 1 << (grid.shift & 63)
    if delay & (unit - 1) == 0 and packer.has_whole_clock:
        return delay + 1
    first_to_turn = unit - 2 * packer.fractions
    if delay & (unit - 1) < first_to_turn:
        return (delay & -unit) + first_to_turn
    if (delay + 1) & (unit - 1) == 0 and not packer.has_whole_clock:
        return delay + 1 + first_to_turn
    return delay + 1


def pack_afresh(packer: Packer, tag: int) -> None:
    """The frame's cells and clocks as they are, from no source."""
    pack_all(packer.cells, packer.record + packer.layout.cells_start)
    find_bounds(packer)
    pack_clocks(packer, 0, tag)


def pack_cells(packer: Packer) -> None:
    """The source's packed cells, with the logged changes. Also finds their clock bounds."""
    find_bounds(packer)
    pack_changes(packer.cells, packer.record + packer.layout.cells_start)


def pack_clocks(packer: Packer, delay: int, tag: int) -> None:
    """Complete the record with the clocks as they are after the delay, capped by the current bounds."""
    layout, record, grid = packer.layout, packer.record, packer.frame.grid
    for index in range(layout.exact_start, layout.order_start, 2):  # of one record
        as_u64(record + index)[0] = 0
    unit = 1 << (grid.shift & 63)
    for index in range(grid.clock_count):
        clock = packer.frame.clocks[packer.fields[index].origin]
        packer.fields[index].next = clock.value + clock.rate * delay
    if layout.has_differences:
        _close_gaps(packer)
    for index in range(grid.clock_count):
        field = packer.fields[index]
        top = max(field.lower, field.upper)
        if top < 0:
            field.next = 0
        elif field.next <= min(field.lower, field.upper) or field.in_difference:
            as_u64(record + field.key_word)[0] |= (interval_of(grid, field.next) + 1) << (field.key_shift & 63)
        else:
            if field.next > top:
                field.next = top + unit
            distance = interval_of(grid, field.next)
            if field.lower >= field.upper:
                distance = interval_of(grid, top + unit) - distance
            as_u64(record + field.loose_word)[0] |= distance << (field.loose_shift & 63)
    if layout.cells_start > layout.key_start:
        # The digest only spreads states over the table; those that share it are still compared in full.
        digest = _rank_fractions(packer) if grid.regions else 0
        if tag & RESUMED:
            digest = hash_words(record, layout.loose_start, layout.record_words)
        record[layout.key_start] = (digest << _TAG_BITS) | tag


def _close_gaps(packer: Packer) -> None:
    """Clocks that are compared with each other cannot be capped. Shrink the gaps that are too wide to matter."""
    grid, floor = packer.frame.grid, 0
    while True:  # once for each clock
        above = -1
        for index in range(grid.clock_count):
            field = packer.fields[index]
            if field.in_difference and field.upper >= 0 and field.next > floor and (above < 0 or field.next < above):
                above = field.next
        if above < 0:
            return
        excess = max(0, above - floor - packer.layout.gap - 1) & -(1 << (grid.shift & 63))
        for index in range(grid.clock_count):
            field = packer.fields[index]
            if field.in_difference and field.next >= above:
                field.next -= excess
        floor = above - excess


def _rank_fractions(packer: Packer) -> int:
    """Write each clock's rank among the fractions. Gives a digest of the order among the exact clocks alone."""
    grid, marks = packer.frame.grid, packer.marks
    mask, order = (1 << (grid.shift & 63)) - 1, as_u16(packer.record + packer.layout.order_start)
    for index in range(grid.clock_count):
        field = packer.fields[index]
        flags = (field.next <= field.lower) * BELOW_LOWER | (field.next <= field.upper) * BELOW_UPPER
        order[index] = EXACT if field.in_difference else flags
        marks[field.next & mask] |= 1 | (order[index] == EXACT) << 32
    marks[0] = 0
    for point in range(1, mask + 1):  # a few for each clock
        marks[point] += marks[point - 1]
    digest = 0
    for index in range(grid.clock_count):
        ranks = marks[packer.fields[index].next & mask]
        if ranks and order[index] == EXACT:
            digest = mix(digest, (index << 16) + (ranks >> 32))
        order[index] = ((ranks & 0xFFFF) << 2) | order[index] if ranks else 0
    for point in range(mask + 1):  # a few for each clock
        marks[point] = 0
    return digest
