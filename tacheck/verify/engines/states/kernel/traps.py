"""Finds a state from which no way leads to one in which time goes on."""

from tacheck.native.signal import check_stop
from tacheck.verify.engines.states.kernel.cycles import Graph
from tacheck.verify.engines.states.kernel.shards import INDEX_BITS, NO_NODE, SHARDS


def find_trap(graph: Graph) -> int:
    """The earliest, or NO_NODE. The edges are reversed; a state's mark says that time goes on, or it has none yet."""
    is_free, tail = graph.came_from, 0
    for number in range(SHARDS):
        shard = graph.search.shards[number]
        for index in range(shard.count):
            check_stop(graph.signal)
            if index >= shard.marks.count or shard.marks[index]:
                vertex = graph.firsts[number] + index
                is_free[vertex], graph.queue[tail], tail = True, vertex, tail + 1
    head = 0
    while head < tail:
        check_stop(graph.signal)
        vertex, head = graph.queue[head], head + 1
        for index in range(graph.starts[vertex], graph.starts[vertex + 1]):  # the predecessors of one state
            source = graph.targets[index]
            if not is_free[source]:
                is_free[source], graph.queue[tail], tail = True, source, tail + 1
    trap, earliest = NO_NODE, NO_NODE
    for number in range(SHARDS):
        for index in range(graph.search.shards[number].count):
            check_stop(graph.signal)
            if index < earliest and not is_free[graph.firsts[number] + index]:
                trap, earliest = (number << INDEX_BITS) | index, index
            is_free[graph.firsts[number] + index] = False
    return trap
