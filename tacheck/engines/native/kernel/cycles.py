"""Finds a cycle among the edges that a liveness search has recorded. Nothing here recurses."""

from tacheck.engines.native.kernel.actions import check_stop
from tacheck.engines.native.kernel.data import INDEX_BITS, INDEX_MASK, SHARDS, Worker
from tacheck.engines.native.kernel.packing import zeroed
from tacheck.jit.memory import U32, Array

_UNSEEN, _ON_STACK, _DONE = 0, 1, 2


def _vertex(firsts: Array[U32], node: int) -> int:
    return firsts[node >> INDEX_BITS] + (node & INDEX_MASK)


def _node(firsts: Array[U32], vertex: int) -> int:
    number = SHARDS - 1
    while firsts[number] > vertex:
        number -= 1
    return (number << INDEX_BITS) | (vertex - firsts[number])


def find_cycle(w: Worker) -> bool:
    """If there is one, the trail gets its nodes, the last first. It is a shortest one through its first node."""
    vertices, edges = 0, 0
    for number in range(SHARDS):
        vertices, edges = vertices + w.search.shards[number].count, edges + w.search.shards[number].edges.count // 2
    firsts = zeroed(w.scratch, SHARDS + 4 * vertices + 2 + edges)
    starts = firsts + SHARDS
    targets = starts + (vertices + 2)
    marks = targets + edges
    stack, cursors = marks + vertices, marks + 2 * vertices
    for number in range(1, SHARDS):
        firsts[number] = firsts[number - 1] + w.search.shards[number - 1].count
    _sort_edges(w, firsts, starts, targets, vertices)

    for root in range(vertices):
        depth = 0
        if marks[root] == _UNSEEN:
            stack[0], cursors[0], marks[root], depth = root, starts[root], _ON_STACK, 1
        while depth:
            check_stop(w)
            vertex = stack[depth - 1]
            if cursors[depth - 1] == starts[vertex + 1]:
                marks[vertex], depth = _DONE, depth - 1
                continue
            target = targets[cursors[depth - 1]]
            cursors[depth - 1] += 1
            if marks[target] == _UNSEEN:
                stack[depth], cursors[depth], marks[target], depth = target, starts[target], _ON_STACK, depth + 1
            elif marks[target] == _ON_STACK:
                # A low index means an early state, and so a short way there.
                while stack[depth - 1] != target:
                    depth -= 1
                    if _node(firsts, stack[depth - 1]) & INDEX_MASK < _node(firsts, vertex) & INDEX_MASK:
                        vertex = stack[depth - 1]
                for index in range(vertices):
                    marks[index] = 0
                _shortest_cycle(w, firsts, starts, targets, vertex, marks, stack)
                return True
    return False


def _sort_edges(w: Worker, firsts: Array[U32], starts: Array[U32], targets: Array[U32], vertices: int) -> None:
    """Afterwards the edges out of v lead to `targets[starts[v] : starts[v + 1]]`."""
    for number in range(SHARDS):
        pairs = w.search.shards[number].edges
        for index in range(0, pairs.count, 2):
            starts[_vertex(firsts, pairs[index]) + 2] += 1
    for vertex in range(vertices):
        starts[vertex + 2] += starts[vertex + 1]
    for number in range(SHARDS):
        check_stop(w)
        pairs = w.search.shards[number].edges
        for index in range(0, pairs.count, 2):
            source = _vertex(firsts, pairs[index])
            targets[starts[source + 1]] = _vertex(firsts, pairs[index + 1])
            starts[source + 1] += 1


def _shortest_cycle(
    w: Worker,
    firsts: Array[U32],
    starts: Array[U32],
    targets: Array[U32],
    root: int,
    came_from: Array[U32],
    queue: Array[U32],
) -> None:
    queue[0] = root
    head, tail = 0, 1
    while True:
        vertex, head = queue[head], head + 1
        for index in range(starts[vertex], starts[vertex + 1]):
            target = targets[index]
            if target == root:
                w.trail.count = 0
                while vertex != root:
                    w.trail.append(_node(firsts, vertex))
                    vertex = came_from[vertex] - 1
                w.trail.append(_node(firsts, root))
                return
            if not came_from[target]:
                came_from[target], queue[tail], tail = vertex + 1, target, tail + 1
