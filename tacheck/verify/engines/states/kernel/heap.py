"""The waiting states of a shard, for the orders that are not first in, first out."""

from tacheck.verify.engines.states.kernel.shards import Shard, Waiting


def _put(entry: Waiting, priority: int, index: int) -> None:
    entry.priority, entry.index = priority, index


def push(shard: Shard, priority: int, index: int) -> None:
    position = shard.heap.count
    shard.heap.extend(1)
    while position and shard.heap[(position - 1) >> 1].priority > priority:  # the height of the heap
        parent = shard.heap[(position - 1) >> 1]
        _put(shard.heap[position], parent.priority, parent.index)
        position = (position - 1) >> 1
    _put(shard.heap[position], priority, index)


def pop(shard: Shard) -> int:
    heap = shard.heap
    top, position = heap[0].index, 0
    priority, index = heap[heap.count - 1].priority, heap[heap.count - 1].index
    heap.count -= 1
    while 2 * position + 1 < heap.count:  # the height of the heap
        child = 2 * position + 1
        if child + 1 < heap.count and heap[child + 1].priority < heap[child].priority:
            child += 1
        if heap[child].priority >= priority:
            break
        _put(heap[position], heap[child].priority, heap[child].index)
        position = child
    if heap.count:
        _put(heap[position], priority, index)
    return top
