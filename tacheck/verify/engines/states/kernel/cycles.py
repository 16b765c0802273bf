"""Finds a cycle among the edges that a liveness search has recorded. Nothing here recurses."""

from tacheck.native.jit.memory import U32, Array, Buffer, Struct
from tacheck.native.kernel.words import zeroed
from tacheck.native.signal import Signal, check_stop
from tacheck.verify.engines.states.kernel.packing import PROGRESSED, Layout
from tacheck.verify.engines.states.kernel.shards import INDEX_BITS, INDEX_MASK, SHARDS, Search, record_of

UNSEEN, _ON_STACK, DONE = 0, 1, 2


class Graph(Struct):
    """The stored states, numbered without gaps. The edges out of v lead to `targets[starts[v] : starts[v + 1]]`."""

    signal: Signal
    search: Search
    layout: Layout
    needs_progress: bool  # only a cycle through a state with the tag PROGRESSED counts
    is_reversed: bool  # each edge is turned round
    memory: Buffer[U32]
    vertex_count: int
    firsts: Array[U32]  # the first vertex of each shard
    starts: Array[U32]
    targets: Array[U32]
    came_from: Array[U32]
    marks: Array[U32]
    cursors: Array[U32]
    stack: Array[U32]
    queue: Array[U32]
    origins: Array[U32]  # only for lanes
    cycle: Buffer[int]  # its nodes, the last first
    stem: Buffer[int]  # for a lane: the nodes from a trigger on, the last first


def vertex_of(graph: Graph, node: int) -> int:
    return graph.firsts[node >> INDEX_BITS] + (node & INDEX_MASK)


def node_of(graph: Graph, vertex: int) -> int:
    number = SHARDS - 1
    while graph.firsts[number] > vertex:  # over the shards
        number -= 1
    return (number << INDEX_BITS) | (vertex - graph.firsts[number])


def build(graph: Graph) -> None:
    extra = graph.needs_progress or graph.search.keeps_graph
    shards, vertices, edges = graph.search.shards, 0, 0
    for number in range(SHARDS):
        vertices, edges = vertices + shards[number].count, edges + (shards[number].edges.count >> 1)
    graph.firsts = zeroed(graph.memory, SHARDS + (5 + extra) * vertices + 2 + edges, graph.signal)
    graph.starts = graph.firsts + SHARDS
    graph.targets = graph.starts + (vertices + 2)
    graph.came_from = graph.targets + edges
    graph.marks, graph.cursors = graph.came_from + vertices, graph.came_from + 2 * vertices
    graph.stack, graph.origins = graph.came_from + 3 * vertices, graph.came_from + 4 * vertices
    graph.queue, graph.vertex_count = graph.stack + graph.needs_progress * vertices, vertices
    for number in range(SHARDS):
        graph.firsts[number] = graph.firsts[number - 1] + shards[number - 1].count if number else 0
    _sort_edges(graph, vertices)


def has_cycle(graph: Graph) -> bool:
    """It is a shortest one through its first node. Progress is sought by nested search, in the order of finishing."""
    marks, cursors, stack, graph.cycle.count = graph.marks, graph.cursors, graph.stack, 0
    for root in range(graph.vertex_count):
        check_stop(graph.signal)
        depth = 0
        if marks[root] == UNSEEN:
            stack[0], cursors[0], marks[root], depth = root, graph.starts[root], _ON_STACK, 1
        while depth:
            check_stop(graph.signal)
            vertex = stack[depth - 1]
            if cursors[depth - 1] == graph.starts[vertex + 1]:
                marks[vertex], depth = DONE, depth - 1
                if graph.needs_progress and _has_progressed(graph, vertex) and _leads_back(graph, vertex):
                    return True
                continue
            target = graph.targets[cursors[depth - 1]]
            cursors[depth - 1] += 1
            if marks[target] == UNSEEN:
                stack[depth], cursors[depth], marks[target] = target, graph.starts[target], _ON_STACK
                depth += 1
            elif marks[target] == _ON_STACK and not graph.needs_progress:
                # A low index means an early state, and so a short way there.
                while stack[depth - 1] != target:
                    check_stop(graph.signal)
                    depth -= 1
                    if node_of(graph, stack[depth - 1]) & INDEX_MASK < node_of(graph, vertex) & INDEX_MASK:
                        vertex = stack[depth - 1]
                return _leads_back(graph, vertex)
    return False


def _has_progressed(graph: Graph, vertex: int) -> bool:
    return record_of(graph.layout, graph.search, node_of(graph, vertex))[graph.layout.key_start] & PROGRESSED != 0


def _sort_edges(graph: Graph, vertices: int) -> None:
    starts, flip = graph.starts, graph.is_reversed
    for number in range(SHARDS):
        pairs = graph.search.shards[number].edges
        for index in range(0, pairs.count, 2):
            check_stop(graph.signal)
            starts[vertex_of(graph, pairs[index + flip]) + 2] += 1
    for vertex in range(vertices):
        check_stop(graph.signal)
        starts[vertex + 2] += starts[vertex + 1]
    for number in range(SHARDS):
        pairs = graph.search.shards[number].edges
        for index in range(0, pairs.count, 2):
            check_stop(graph.signal)
            source = vertex_of(graph, pairs[index + flip])
            graph.targets[starts[source + 1]] = vertex_of(graph, pairs[index + 1 - flip])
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
                    graph.cycle.append(node_of(graph, vertex))
                    vertex = graph.came_from[vertex] - 1
                graph.cycle.append(node_of(graph, root))
                return True
            if not graph.came_from[target]:
                graph.came_from[target], graph.queue[tail], tail = vertex + 1, target, tail + 1
    return False
