"""The nodes of a search, each with its box, and the order in which they are expanded.

A node's key is the numbers of its cells and of its tied offsets, its tag, and the forms of its clocks.
"""

from tacheck.native.jit.memory import U32, Array, Buffer, Struct, as_u64
from tacheck.native.kernel.frame import Frame
from tacheck.native.kernel.heap import Waiting, push
from tacheck.native.kernel.table import Table, number_of, words_of
from tacheck.verify.engines.boxes.kernel.box import BEYOND, ENDLESS, PAUSED, TIED, Box

CELLS, TIES, TAG, FORMS = range(4)
ANCHORED, STAYING, LATE = 1, 2, 4  # in the tag. Of real states, a node has the earliest, and its LATE twin the latest
_TICKETS = 1 << 22  # nodes that are due at the same time are expanded in the order of their arrival


class Node(Struct):
    start: int  # in `ends`: the reference, and each clock that is PAUSED or RUNNING
    time: int  # of its anchor, on some run
    is_waiting: bool
    visit: int  # of a real state: how it was reached
    lateness: int


class Store(Struct):
    frame: Frame
    forgotten: Array[int]  # by slot
    cells: Table
    ties: Table
    keys: Table
    key: Array[U32]
    words: Array[U32]
    nodes: Buffer[Node]
    ends: Buffer[int]
    waiting: Buffer[Waiting]
    tickets: int
    horizon: int  # an end that grows past it is made ENDLESS, so that the search ends


def _form(key: Array[U32], index: int) -> int:
    return (key[FORMS + (index >> 4)] >> (2 * (index & 15))) & 3


def unpack(store: Store, number: int, box: Box) -> int:
    """Into the frame and the box. Gives the tag."""
    key, frame, ends = words_of(store.keys, number), store.frame, store.ends.data + store.nodes[number].start
    cells, offsets = words_of(store.cells, key[CELLS]), as_u64(words_of(store.ties, key[TIES]))
    for slot in range(frame.width):
        frame.cells[slot] = cells[slot]
    box.low, box.high, box.is_anchored = ends[0], ends[1], key[TAG] & ANCHORED != 0
    for index in range(box.clock_count):
        clock = box.ranges[index]
        clock.form, clock.low, clock.high, clock.least, clock.most = _form(key, index), ENDLESS, ENDLESS, 0, ENDLESS
        if clock.form == TIED:
            clock.low, clock.high, offsets = offsets[0], offsets[0], offsets + 1
        elif clock.form != BEYOND:
            ends += 2
            clock.low, clock.high = ends[0], ends[1]
    return key[TAG]


def make_key(store: Store, box: Box) -> None:
    """Of the frame's cells and the box, but for the tag."""
    frame, key, count = store.frame, store.key, 0
    for slot in range(frame.width):
        store.words[slot] = 0 if store.forgotten[slot] else frame.cells[slot]
    key[CELLS] = number_of(store.cells, store.words, frame.width)
    for index in range(box.clock_count):
        clock, word = box.ranges[index], FORMS + (index >> 4)
        key[word] = (key[word] if index & 15 else 0) | clock.form << (2 * (index & 15))
        if clock.form == TIED:
            as_u64(store.words)[count] = clock.low
            count += 1
    key[TIES] = number_of(store.ties, store.words, 2 * count)


def node_of(store: Store, box: Box, tag: int) -> int:
    """The one with the key that has just been made. If it is new, its box is empty."""
    store.key[TAG] = tag | box.is_anchored * ANCHORED
    number = number_of(store.keys, store.key, FORMS + ((box.clock_count + 15) >> 4))
    if number == store.nodes.count:
        node = store.nodes.extend(1)[0]
        node.start, node.is_waiting, node.visit = store.ends.count, False, -1
        for index in range(-1, box.clock_count):
            if index < 0 or BEYOND < box.ranges[index].form < TIED:
                store.ends.append(ENDLESS)
                store.ends.append(-ENDLESS)
    return number


def _widen(store: Store, ends: Array[int], low: int, high: int, replaces: bool) -> bool:
    if replaces or ends[0] > ends[1]:
        ends[0], ends[1] = low, high
        return True
    grows = low < ends[0] or high > ends[1]
    if low < ends[0]:
        ends[0] = low if low >= -store.horizon else -ENDLESS
    if high > ends[1]:
        ends[1] = high if high <= store.horizon else ENDLESS
    return grows


def put(store: Store, number: int, box: Box, time: int, replaces: bool) -> None:
    """Adds the box to the node's, or `replaces` that. If it changes, the node has to be expanded again."""
    node = store.nodes[number]
    ends = store.ends.data + node.start
    has_changed = _widen(store, ends, box.low, box.high, replaces)
    for index in range(box.clock_count):
        clock = box.ranges[index]
        if BEYOND < clock.form < TIED:
            ends += 2
            has_changed |= _widen(store, ends, clock.low, clock.high, replaces)
    if has_changed and not node.is_waiting:
        node.is_waiting, node.time, store.tickets = True, time, (store.tickets + 1) % _TICKETS
        push(store.waiting, (time + box.low) * _TICKETS + store.tickets, number)


def lateness(box: Box) -> int:
    """Of a real state: the more time has passed, and the less the clocks show of it, the later it is."""
    total = box.low
    for index in range(box.clock_count):
        if PAUSED <= box.ranges[index].form < TIED:
            total -= box.ranges[index].low
    return total
