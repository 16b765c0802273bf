"""The states of a search, each with the best way to it that is known; and a heap of those that wait."""

from tacheck.native.jit.memory import I32, Array, Buffer, Struct
from tacheck.native.kernel.words import MIXER, mix
from tacheck.native.signal import Signal, check_stop

NO_NODE, DROPPED = -1, -2


class Node(Struct):
    """`time` and `cost` are those of its path, in the model's units. No run that starts so costs less than `bound`."""

    parent: int
    delay: int  # from the parent, on the grid
    candidate: int  # of the parent's actions; or -1 after a delay alone
    time: int
    cost: int
    bound: int
    weight: int  # against the width of a beam
    hash: int
    next: int  # with the same place in the table; DROPPED if a later one covers it


class Waiting(Struct):
    """The least goes first."""

    rank: int
    tie: int
    node: int


class State(Struct):
    """One that is being put together. For each clock it has the constants that it can still be compared with."""

    node: Node
    cells: Array[I32]
    width: int
    kept: Array[I32]  # for each cell: -1 if it tells states apart, else 0
    clocks: Array[int]
    clock_count: int
    clock_words: int  # any after the clocks must be equal
    lower: Array[int]
    upper: Array[int]
    may_wait: bool  # nothing is lost by waiting, so an earlier state is compared as it will be at the same time
    is_exact: bool  # no state covers another with other clocks
    points: int  # to the model's unit of time, where it may wait


class Store(Struct):
    signal: Signal
    nodes: Buffer[Node]
    cells: Buffer[I32]
    clocks: Buffer[int]
    table: Buffer[I32]
    heap: Buffer[Waiting]
    probes: int  # how many states have been compared


def hash_of(state: State) -> int:
    """Of what two states must share for one to cover the other."""
    total = 0
    for slot in range(state.width):
        total = (total + (state.cells[slot] & state.kept[slot])) * MIXER
        total ^= (total >> 29) & 0x7FFFFFFFF
    for clock in range(0 if state.may_wait else state.clock_count):
        value = state.clocks[clock]
        is_fixed = state.is_exact or value <= min(state.lower[clock], state.upper[clock])
        total = mix(total, value if is_fixed else -1)
    return mix(total, 1)


def _covers(state: State, node: Node, clocks: Array[int], other: Node, others: Array[int]) -> bool:
    """Whether the first can do all that the second can, for no more. They have the same cells."""
    if node.cost > other.cost or (state.may_wait and node.time > other.time):
        return False
    waited = (other.time - node.time) * state.points if state.may_wait else 0
    for clock in range(state.clock_count):
        own, theirs = clocks[clock] + waited, others[clock]
        if own < theirs and (state.is_exact or own <= state.lower[clock]):
            return False
        if own > theirs and not state.may_wait and (state.is_exact or theirs <= state.upper[clock]):
            return False
    difference = 0
    for word in range(state.clock_count, state.clock_words):
        difference |= clocks[word] ^ others[word]
    return difference == 0


def _has_same_cells(store: Store, state: State, number: int) -> bool:
    cells, difference = store.cells.data + number * state.width, 0
    for slot in range(state.width):
        difference |= (cells[slot] ^ state.cells[slot]) & state.kept[slot]
    return difference == 0


def is_covered(store: Store, state: State, evicts: bool) -> bool:
    """By a stored state. If it `evicts`, those that it covers are dropped on the way."""
    if not store.table.count:
        return False
    place, before = state.node.hash & (store.table.count - 1), NO_NODE
    number = store.table[place]
    while number != NO_NODE:
        check_stop(store.signal)
        node, clocks = store.nodes[number], store.clocks.data + number * state.clock_words
        following = node.next
        store.probes += 1
        if node.hash == state.node.hash:
            if _covers(state, node, clocks, state.node, state.clocks) and _has_same_cells(store, state, number):
                return True
            if (
                evicts
                and _covers(state, state.node, state.clocks, node, clocks)
                and _has_same_cells(store, state, number)
            ):
                node.next = DROPPED
                if before == NO_NODE:
                    store.table[place] = following
                else:
                    store.nodes[before].next = following
        before, number = before if node.next == DROPPED else number, following
    return False


def copy_node(to: Node, node: Node) -> None:
    to.parent, to.delay, to.candidate, to.time = node.parent, node.delay, node.candidate, node.time
    to.cost, to.bound, to.weight, to.hash = node.cost, node.bound, node.weight, node.hash


def _link(store: Store, number: int) -> None:
    node = store.nodes[number]
    place = node.hash & (store.table.count - 1)
    node.next, store.table[place] = store.table[place], number


def _spread_out(store: Store) -> None:
    size, store.table.count = max(4 * store.table.count, 64), 0
    table = store.table.extend(size)
    for place in range(size):
        if place & 0xFFFF == 0:
            check_stop(store.signal)
        table[place] = NO_NODE
    for number in range(store.nodes.count):
        check_stop(store.signal)
        if store.nodes[number].next != DROPPED:
            _link(store, number)


def add(store: Store, state: State, node: Node, cells: Array[I32], clocks: Array[int]) -> int:
    if store.nodes.count >= store.table.count:
        _spread_out(store)
    own_cells, own_clocks = store.cells.extend(state.width), store.clocks.extend(state.clock_words)
    for slot in range(state.width):
        own_cells[slot] = cells[slot]
    for word in range(state.clock_words):
        own_clocks[word] = clocks[word]
    copy_node(store.nodes.extend(1)[0], node)
    _link(store, store.nodes.count - 1)
    return store.nodes.count - 1


def clear(store: Store) -> None:
    store.nodes.count, store.cells.count, store.clocks.count, store.table.count, store.heap.count = 0, 0, 0, 0, 0


def _precedes(rank: int, tie: int, node: int, other: Waiting) -> bool:
    if rank != other.rank:
        return rank < other.rank
    return tie < other.tie if tie != other.tie else node > other.node


def _put(entry: Waiting, rank: int, tie: int, node: int) -> None:
    entry.rank, entry.tie, entry.node = rank, tie, node


def enqueue(store: Store, rank: int, tie: int, node: int) -> None:
    heap, position = store.heap, store.heap.count
    heap.extend(1)
    while position and _precedes(rank, tie, node, heap[(position - 1) >> 1]):
        parent = heap[(position - 1) >> 1]
        _put(heap[position], parent.rank, parent.tie, parent.node)
        position = (position - 1) >> 1
    _put(heap[position], rank, tie, node)


def dequeue(store: Store) -> int:
    heap, position = store.heap, 0
    heap.count -= 1
    top, last = heap[0].node, heap.data[heap.count]
    while 2 * position + 1 < heap.count:
        child = 2 * position + 1
        if child + 1 < heap.count and _precedes(
            heap[child + 1].rank, heap[child + 1].tie, heap[child + 1].node, heap[child]
        ):
            child += 1
        if _precedes(last.rank, last.tie, last.node, heap[child]):
            break
        _put(heap[position], heap[child].rank, heap[child].tie, heap[child].node)
        position = child
    _put(heap[position], last.rank, last.tie, last.node)
    return top
