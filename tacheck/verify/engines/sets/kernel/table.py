"""The nodes of reduced, ordered decision diagrams, and the results of recent operations on them.

A diagram is a set of tuples of numbers, each in a *slot*. The bits of all slots are interleaved, the most significant
first: a node's level is `position << slot_bits | slot`. Node 0 is the empty set, and node 1 holds everything.
"""

from tacheck.native.jit.memory import U32, U64, Array, Buffer, Halt, Struct
from tacheck.native.signal import Signal, check_stop

_BOTTOM = 1 << 30  # the level of nodes 0 and 1
MISS = -1
_LEVEL, _LOW, _HIGH, _NEXT = range(4)  # the words of a node
_MARKED = 1 << 31
_MOST_NODES = 1 << 31
_LOW_HALF = 0xFFFFFFFF


class Table(Struct):
    signal: Signal
    bits: int  # of each number
    slot_bits: int
    steps: int  # the work done so far
    step_limit: int  # an operation halts there, and can be begun again
    nodes: Buffer[U32]
    in_use: int
    free: int  # the first of a chain of unused nodes, or 0
    buckets: Buffer[U32]
    results: Buffer[U64]  # two words each: the operands; the operation and its result


def level(table: Table, node: int) -> int:
    return table.nodes[4 * node + _LEVEL]


def low(table: Table, node: int) -> int:
    return table.nodes[4 * node + _LOW]


def high(table: Table, node: int) -> int:
    return table.nodes[4 * node + _HIGH]


def branch(table: Table, node: int, at: int, bit: int) -> int:
    """What is left of a set when the bit at a level, which is none below the node's, has that value."""
    return table.nodes[4 * node + _LOW + bit] if level(table, node) == at else node


def _hash(pair: int, tag: int) -> int:
    return ((pair + tag * 0x632BE59BD9B4E019) * 0x9E3779B97F4A7C15) >> 32


def recall(table: Table, operation: int, operands: int) -> int:
    """The result, or MISS, which counts as a step."""
    entry = table.results.data + 2 * (_hash(operands, operation) & (table.buckets.count - 1))
    if entry[0] == operands and entry[1] >> 32 == operation:
        return entry[1] & _LOW_HALF
    table.steps += 1
    if table.steps > table.step_limit or table.signal.stop:
        raise Halt
    return MISS


def remember(table: Table, operation: int, operands: int, result: int) -> int:
    entry = table.results.data + 2 * (_hash(operands, operation) & (table.buckets.count - 1))
    entry[0], entry[1] = operands, operation << 32 | result
    return result


def _bucket(table: Table, at: int, zero: int, one: int) -> Array[U32]:
    return table.buckets.data + (_hash(zero << 32 | one, at) & (table.buckets.count - 1))


def make(table: Table, at: int, zero: int, one: int) -> int:
    if zero == one:
        return zero
    bucket = _bucket(table, at, zero, one)
    node = bucket[0]
    while node:  # there are more buckets than nodes
        words = table.nodes.data + 4 * node
        if words[_LOW] == zero and words[_HIGH] == one and words[_LEVEL] == at:
            return node
        node = words[_NEXT]
    node = table.free
    if node:
        table.free = table.nodes[4 * node + _NEXT]
    else:
        node = table.nodes.count >> 2
        table.nodes.extend(4)
    words = table.nodes.data + 4 * node
    words[_LEVEL], words[_LOW], words[_HIGH], words[_NEXT] = at, zero, one, bucket[0]
    bucket[0] = node
    table.in_use += 1
    if node >= table.buckets.count:  # so none is free
        _grow(table, table.buckets.count)
    return node


def _grow(table: Table, more: int) -> None:
    if table.buckets.count + more > _MOST_NODES:
        table.signal.pool.full = True
        raise Halt
    table.results.extend(2 * more)
    table.buckets.extend(more)
    _rebuild(table, 0)


def start(table: Table) -> None:
    for node in range(2):  # the two that are always there
        words = table.nodes.extend(4)
        words[_LEVEL], words[_LOW], words[_HIGH] = _BOTTOM, node, node
    _grow(table, 1 << 12)


def _rebuild(table: Table, needed: int) -> None:
    """Forget all results, and all nodes whose level lacks the bits `needed`."""
    for index in range(table.buckets.count):
        check_stop(table.signal)
        table.buckets[index], table.results[2 * index + 1] = 0, 0
    table.free, table.in_use = 0, 0
    for node in range((table.nodes.count >> 2) - 1, 1, -1):
        check_stop(table.signal)
        words = table.nodes.data + 4 * node
        if words[_LEVEL] & needed == needed:
            words[_LEVEL] &= ~_MARKED
            bucket = _bucket(table, words[_LEVEL], words[_LOW], words[_HIGH])
            words[_NEXT], bucket[0] = bucket[0], node
            table.in_use += 1
        else:
            words[_NEXT], table.free = table.free, node


def _mark(table: Table, node: int) -> None:
    while node > 1 and not level(table, node) & _MARKED:
        check_stop(table.signal)
        table.nodes[4 * node + _LEVEL] |= _MARKED
        _mark(table, low(table, node))
        node = high(table, node)


def collect(table: Table, roots: Array[int], count: int) -> None:
    """Free the nodes that no root leads to."""
    for index in range(count):
        check_stop(table.signal)
        _mark(table, roots[index])
    _rebuild(table, _MARKED)
