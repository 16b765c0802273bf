"""Sorts the members of a symmetry, so that states which differ only in who is who get one record.

Any order would be sound. This one tells members apart by their cells, by who refers to them, and last by their clocks,
so that states which may cover each other line up.
"""

from tacheck.native.jit.memory import Array, Struct
from tacheck.native.kernel.actions import Actions, Candidate, sender_of
from tacheck.native.kernel.hooks import write
from tacheck.native.kernel.words import mix
from tacheck.verify.engines.states.kernel.packing import Packer

NO_OFFSET = 1 << 40
_ITSELF, _ANOTHER = 1 << 41, 1 << 42


class Holder(Struct):
    """A cell that can name a member."""

    slot: int
    offset: int
    weight: int  # the same for holders that can change places


class Group(Struct):
    """A Symmetry as tables, with one thread's room to work. Column c of member k is at `c * member_count + k`."""

    member_count: int
    values: Array[int]  # ascending
    of_process: Array[int]  # its member, or -1
    cells: Array[int]
    key_count: int  # the first columns, whose cells each belong to one member
    column_count: int
    offsets: Array[int]  # by such a column: that of its holders, or NO_OFFSET
    clocks: Array[int]
    clock_count: int
    holders: Array[Holder]
    holder_count: int

    keys: Array[int]  # for each member, one for its cells and one for each clock
    order: Array[int]  # the member that comes to each place
    places: Array[int]  # ... and the other way round
    moving: Array[int]
    is_twin: Array[int]  # in the state being expanded, nothing tells it from the member before


def _member(group: Group, value: int) -> int:
    """The one with this identity, or -1. Identities mostly have no gaps, and then the first try is right."""
    low, high = 0, min(value - group.values[0], group.member_count - 1)
    middle = high
    while low <= high:  # it halves
        if group.values[middle] == value:
            return middle
        if group.values[middle] < value:
            low = middle + 1
        else:
            high = middle - 1
        middle = (low + high) >> 1
    return -1


def _make_keys(group: Group, packer: Packer, delay: int) -> None:
    cells, count, keys, stride = packer.frame.cells, group.member_count, group.keys, 1 + group.clock_count
    for member in range(group.member_count):
        keys[member * stride] = 0
    for index in range(group.holder_count):
        named = _member(group, cells[group.holders[index].slot] - group.holders[index].offset)
        if named >= 0:
            keys[named * stride] += group.holders[index].weight
    for column in range(group.key_count):
        for member in range(group.member_count):
            value = cells[group.cells[column * count + member]]
            named = _member(group, value - group.offsets[column])
            value = value if named < 0 else _ITSELF if named == member else _ANOTHER
            keys[member * stride] = mix(keys[member * stride], value)
    for column in range(group.clock_count):
        for member in range(group.member_count):
            origin = packer.fields[group.clocks[column * count + member]].origin
            clock, field = packer.frame.clocks[origin], packer.fields[origin]
            key, top = 2 * (clock.value + clock.rate * delay) + clock.rate, max(field.lower, field.upper)
            keys[member * stride + 1 + column] = 0 if top < 0 else key if field.in_difference else min(key, 2 * top + 2)


def _precedes(group: Group, a: int, b: int) -> bool:
    stride = 1 + group.clock_count
    for index in range(stride):  # the clocks of one member
        if group.keys[a * stride + index] != group.keys[b * stride + index]:
            return group.keys[a * stride + index] < group.keys[b * stride + index]
    return False


def _sort(group: Group) -> bool:
    """By insertion, as the source was in order. False if nothing moves."""
    order, moves = group.order, False
    for member in range(group.member_count):
        place = member
        while place and _precedes(group, member, order[place - 1]):  # over the members
            order[place], place, moves = order[place - 1], place - 1, True
        order[place] = member
    return moves


def put_in_order(group: Group, packer: Packer, delay: int) -> None:
    """The successor in the frame, whose bounds are known. Its cells are rewritten, and its clocks' origins."""
    _make_keys(group, packer, delay)
    if not _sort(group):
        return
    frame, count, order, moving = packer.frame, group.member_count, group.order, group.moving
    for column in range(group.column_count):
        slots = group.cells + column * count
        for place in range(group.member_count):
            moving[place] = frame.cells[slots[order[place]]]
        for place in range(group.member_count):
            if frame.cells[slots[place]] != moving[place]:
                write(frame, frame.cells + slots[place], moving[place])
    for column in range(group.clock_count):
        clocks = group.clocks + column * count
        for place in range(group.member_count):
            moving[place] = packer.fields[clocks[order[place]]].origin
        for place in range(group.member_count):
            packer.fields[clocks[place]].origin = moving[place]
    for place in range(group.member_count):
        group.places[order[place]] = place
    for index in range(group.holder_count):
        holder = group.holders[index]
        named = _member(group, frame.cells[holder.slot] - holder.offset)
        if named >= 0:
            write(frame, frame.cells + holder.slot, group.values[group.places[named]] + holder.offset)


def find_twins(group: Group, packer: Packer) -> None:
    frame, count, is_twin = packer.frame, group.member_count, group.is_twin
    for member in range(group.member_count):
        is_twin[member] = member > 0 and group.key_count == group.column_count
        for column in range(group.key_count if is_twin[member] else 0):  # the cells of one member
            slots = group.cells + (column * count + member - 1)
            is_twin[member] &= frame.cells[slots[0]] == frame.cells[slots[1]]
        for column in range(group.clock_count if is_twin[member] else 0):  # ... and its clocks
            clocks = group.clocks + (column * count + member - 1)
            is_twin[member] &= frame.clocks[clocks[0]].value == frame.clocks[clocks[1]].value
    for index in range(group.holder_count):
        named = _member(group, frame.cells[group.holders[index].slot] - group.holders[index].offset)
        if named >= 0:
            is_twin[named], is_twin[min(named + 1, count - 1)] = False, False


def has_mirror_image(group: Group, actions: Actions, candidate: Candidate) -> bool:
    """Swapping twins leaves the state as it is, and turns this action into one of an earlier process."""
    member = group.of_process[sender_of(actions, candidate).process]
    if member < 0 and candidate.end - candidate.start == 2:
        member = group.of_process[actions.offers[actions.members[candidate.start + 1]].process]
    return member >= 0 and group.is_twin[member] != 0
