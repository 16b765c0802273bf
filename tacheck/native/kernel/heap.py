"""Numbers that wait for their turn: the one with the least priority goes first."""

from tacheck.native.jit.memory import Buffer, Struct


class Waiting(Struct):
    priority: int
    index: int


def _put(entry: Waiting, priority: int, index: int) -> None:
    entry.priority, entry.index = priority, index


def push(heap: Buffer[Waiting], priority: int, index: int) -> None:
    position = heap.count
    heap.extend(1)
    while position and heap[(position - 1) >> 1].priority > priority:  # the height of the heap
        parent = heap[(position - 1) >> 1]
        _put(heap[position], parent.priority, parent.index)
        position = (position - 1) >> 1
    _put(heap[position], priority, index)


def pop(heap: Buffer[Waiting]) -> int:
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
