"""Whether some arcs form a cycle: that is what is left when nodes with no arc into them are taken away."""

from tacheck.native.jit.memory import U32, Buffer, Struct
from tacheck.native.kernel.words import zeroed
from tacheck.native.signal import Signal, check_stop


class Sorting(Struct):
    entering: Buffer[U32]  # by node: how many arcs
    leaving: Buffer[U32]  # by node, the first arc; then by arc, the next from the same node. They count from 1
    free: Buffer[int]


def has_cycle(sorting: Sorting, arcs: Buffer[int], nodes: int, signal: Signal) -> bool:
    count = arcs.count // 2
    entering, leaving = zeroed(sorting.entering, nodes, signal), zeroed(sorting.leaving, nodes + count, signal)
    for arc in range(count):
        check_stop(signal)
        entering[arcs[2 * arc + 1]] += 1
        leaving[nodes + arc], leaving[arcs[2 * arc]] = leaving[arcs[2 * arc]], arc + 1
    for node in range(nodes):
        check_stop(signal)
        if not entering[node]:
            sorting.free.append(node)
    for node in sorting.free:
        check_stop(signal)
        link = leaving[node]
        while link:
            check_stop(signal)
            target, link = arcs[2 * link - 1], leaving[nodes + link - 1]
            entering[target] -= 1
            if not entering[target]:
                sorting.free.append(target)
    return sorting.free.count < nodes
