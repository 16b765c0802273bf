"""Finds a cycle among the edges that a liveness search has recorded. Nothing here recurses."""

from tacheck.engines.signal import Signal, check_stop
from tacheck.engines.states.kernel.packing import PROGRESSED, Layout, zeroed
from tacheck.engines.states.kernel.shards import INDEX_BITS, INDEX_MASK, SHARDS, Search, record_of
from tacheck.jit.memory import U32, Array, Buffer, Struct

_UNSEEN, _ON_STACK, _DONE = 0, 1, 2


class Graph(Struct):
    """The stored states, numbered without gaps. The edges out of v lead to `targets[starts[v] : starts[v + 1]]`."""

    signal: Signal
    search: Search
    layout: Layout
    needs_progress: bool  # only a cycle through a state with the tag PROGRESSED counts
    memory: Buffer[U32]
    firsts: Array[U32]  # the first vertex of each shard
    starts: Array[U32]
    targets: Array[U32]
    came_from: Array[U32]
    queue: Array[U32]
    cycle: Buffer[int]  # its nodes, the last first


def _vertex(graph: Graph, node: int) -> int:
    return graph.firsts[node >> INDEX_BITS] + (node & INDEX_MASK)


def _node(graph: Graph, vertex: int) -> int:
    number = SHARDS - 1
    while graph.firsts[number] > vertex:  # over the shards
        number -= 1
    return (number << INDEX_BITS) | (vertex - graph.firsts[number])


def find_cycle(graph: Graph) -> bool:
    """It is a shortest one through its first node. Progress is sought by nested search, in the order of finishing."""
    shards, vertices, edges = graph.search.shards, 0, 0
    for number in range(SHARDS):
        vertices, edges = vertices + shards[number].count, edges + (shards[number].edges.count >> 1)
    graph.firsts = zeroed(graph.memory, SHARDS + (5 + graph.needs_progress) * vertices + 2 + edges, graph.signal)
    graph.starts = graph.firsts + SHARDS
    graph.targets = graph.starts + (vertices + 2)
    graph.came_from = graph.targets + edges
    marks, cursors, stack = graph.came_from + vertices, graph.came_from + 2 * vertices, graph.came_from + 3 * vertices
    graph.queue = stack + graph.needs_progress * vertices
    for number in range(SHARDS):
        graph.firsts[number] = graph.firsts[number - 1] + shards[number - 1].count if number else 0
    _sort_edges(graph, vertices)

    for root in range(vertices):
        check_stop(graph.signal)
        depth = 0
        if marks[root] == _UNSEEN:
            stack[0], cursors[0], marks[root], depth = root, graph.starts[root], _ON_STACK, 1
        while depth:
            check_stop(graph.signal)
            vertex = stack[depth - 1]
            if cursors[depth - 1] == graph.starts[vertex + 1]:
                marks[vertex], depth = _DONE, depth - 1
                if graph.needs_progress and _has_progressed(graph, vertex) and _leads_back(graph, vertex):
                    return True
                continue
            target = graph.targets[cursors[depth - 1]]
            cursors[depth - 1] += 1
            if marks[target] == _UNSEEN:
                stack[depth], cursors[depth], marks[target] = target, graph.starts[target], _ON_STACK
                depth += 1
            elif marks[target] == _ON_STACK and not graph.needs_progress:
                # A low index means an early state, and so a short way there.
                while stack[depth - 1] != target:
                    check_stop(graph.signal)
                    depth -= 1
                    if _node(graph, stack[depth - 1]) & INDEX_MASK < _node(graph, vertex) & INDEX_MASK:
                        vertex = stack[depth - 1]
                return _leads_back(graph, vertex)
    return False


def _has_progressed(graph: Graph, vertex: int) -> bool:
    return record_of(graph.layout, graph.search, _node(graph, vertex))[graph.layout.key_start] & PROGRESSED != 0


def _sort_edges(graph: Graph, vertices: int) -> None:
    starts = graph.starts
    for number in range(SHARDS):
        pairs = graph.search.shards[number].edges
        for index in range(0, pairs.count, 2):
            check_stop(graph.signal)
            starts[_vertex(graph, pairs[index]) + 2] += 1
    for vertex in range(vertices):
        check_stop(graph.signal)
        starts[vertex + 2] += starts[vertex + 1]
    for number in range(SHARDS):
        pairs = graph.search.shards[number].edges
        for index in range(0, pairs.count, 2):
            check_stop(graph.signal)
            source = _vertex(graph, pairs[index])
            graph.targets[starts[source + 1]] = _vertex(graph, pairs[index + 1])
            starts[source + 1] += 1


def _leads_back(graph: Graph, root: int) -> bool:
    """Breadth first, leaving out what earlier calls have visited."""
    graph.queue[0] = root
    head, tail = 0, 1
    while head < tail:
        check_stop(graph.signal)
        vertex, head = graph.queue[head], head + 1
        for index in range(graph.starts[vertex], graph.starts[vertex + 1]):  # the successors of one state
            target = graph.targets[index]
            if target == root:
                while vertex != root:
                    check_stop(graph.signal)
                    graph.cycle.append(_node(graph, vertex))
                    vertex = graph.came_from[vertex] - 1
                graph.cycle.append(_node(graph, root))
                return True
            if not graph.came_from[target]:
                graph.came_from[target], graph.queue[tail], tail = vertex + 1, target, tail + 1
    return False
