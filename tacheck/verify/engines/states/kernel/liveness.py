"""Answers one liveness question from the marks and the edges of a shared search."""

from tacheck.native.kernel.words import LOW_HALF
from tacheck.native.signal import check_stop
from tacheck.verify.engines.states.kernel.batch import ENDS_HERE, LACKS_EXIT, MOST_LIVENESS
from tacheck.verify.engines.states.kernel.cycles import DONE, UNSEEN, Graph, has_cycle, node_of, vertex_of
from tacheck.verify.engines.states.kernel.shards import CYCLE, EXHAUSTED, SHARDS, STOPS, Goal

_OUTSIDE, _INSIDE = LOW_HALF, LOW_HALF - 1  # in place of an origin; the second is yet to be reached


def _find_triggers(graph: Graph, bit: int) -> int:
    """They start the queue, each its own origin. A state that waits to be expanded has no marks."""
    count = 0
    for number in range(SHARDS):
        shard = graph.search.shards[number]
        for index in range(shard.count):
            check_stop(graph.signal)
            vertex, marks = graph.firsts[number] + index, shard.marks[index] if index < shard.marks.count else 0
            graph.origins[vertex] = _INSIDE if (marks >> (bit & 63)) & 1 else _OUTSIDE
            graph.marks[vertex], graph.came_from[vertex] = DONE, 1
            graph.cursors[vertex] = marks >> 2 * MOST_LIVENESS
            if (marks >> ((MOST_LIVENESS + bit) & 63)) & 1:
                graph.origins[vertex], graph.queue[count], count = vertex, vertex, count + 1
    return count


def _trace_back(graph: Graph, vertex: int) -> None:
    graph.stem.count = 0
    graph.stem.append(node_of(graph, vertex))
    while graph.origins[vertex] != vertex:
        check_stop(graph.signal)
        vertex = graph.origins[vertex]
        graph.stem.append(node_of(graph, vertex))


def find_lasso(graph: Graph, goal: Goal) -> int:
    """STOPS if a run can end, or CYCLE, at the first node of the stem; else EXHAUSTED, as far as the graph goes."""
    head, tail = 0, _find_triggers(graph, goal.mark_bit)
    while head < tail:
        check_stop(graph.signal)
        vertex, head = graph.queue[head], head + 1
        graph.marks[vertex], graph.came_from[vertex] = UNSEEN, 0
        if graph.cursors[vertex] & LACKS_EXIT >> 2 * MOST_LIVENESS:
            goal.findings[SHARDS].lacks_exit = True
        if graph.cursors[vertex] & ENDS_HERE >> 2 * MOST_LIVENESS:
            _trace_back(graph, vertex)
            return STOPS
        for index in range(graph.starts[vertex], graph.starts[vertex + 1]):  # the successors of one state
            target = graph.targets[index]
            if graph.origins[target] == _INSIDE:
                graph.origins[target], graph.queue[tail], tail = vertex, target, tail + 1
    if not has_cycle(graph):
        return EXHAUSTED
    _trace_back(graph, vertex_of(graph, graph.cycle[graph.cycle.count - 1]))
    return CYCLE
