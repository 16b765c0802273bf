"""Settles states one after another. Each counts down the edges of two kinds that lead from it to settled ones."""

from tacheck.native.jit.memory import I32, Array, Struct
from tacheck.native.signal import Signal, check_stop

CLOSED, FIRST, SECOND = range(3)  # kinds of edge


class Spreading(Struct):
    signal: Signal
    count: int  # of states
    starts: Array[I32]  # the edges at a state are `edges[starts[state] : starts[state + 1]]`
    edges: Array[I32]
    ends: Array[I32]  # for each edge, the state at its other end
    kinds: Array[I32]
    first_left: Array[I32]
    second_left: Array[I32]
    needs_both: bool  # counts to have run out; else either will do
    levels: Array[I32]  # how many rounds it took to settle; -1 if it is not
    queue: Array[I32]


def _is_due(s: Spreading, state: int) -> bool:
    return (s.first_left[state] <= 0) + (s.second_left[state] <= 0) > s.needs_both


def spread(s: Spreading) -> None:
    head, tail = 0, 0
    for state in range(s.count):
        check_stop(s.signal)
        s.levels[state] = -1
        if _is_due(s, state):
            s.levels[state], s.queue[tail], tail = 0, state, tail + 1
    while head < tail:
        settled, head = s.queue[head], head + 1
        for index in range(s.starts[settled], s.starts[settled + 1]):
            check_stop(s.signal)
            edge = s.edges[index]
            state, kind = s.ends[edge], s.kinds[edge]
            if kind != CLOSED and s.levels[state] < 0:
                s.first_left[state] -= kind == FIRST
                s.second_left[state] -= kind == SECOND
                if _is_due(s, state):
                    s.levels[state], s.queue[tail], tail = s.levels[settled] + 1, state, tail + 1
        check_stop(s.signal)
