"""Reads a path back out of the store."""

from tacheck.engines.native.kernel.data import (
    NO_NODE,
    PARENT,
    RETRACE,
    Worker,
)
from tacheck.engines.native.kernel.goals import inspect
from tacheck.engines.native.kernel.grid import grade
from tacheck.engines.native.kernel.packing import unpack
from tacheck.engines.native.kernel.store import record_of
from tacheck.engines.native.kernel.successors import fire_all


def ancestors(w: Worker, node: int) -> None:
    """To the trail: the node, its parent, and so on."""
    w.trail.count = 0
    while node != NO_NODE:
        w.trail.append(node)
        node = record_of(w, node)[PARENT]


def load(w: Worker, node: int) -> None:
    unpack(w, record_of(w, node))


def retrace(w: Worker, source: int, target: int) -> None:
    """To the trail: the step between two nodes. Only parents are stored, so it is found by expanding again."""
    w.purpose, w.wanted, w.trail.count = RETRACE, record_of(w, target), 0
    inspect(w, record_of(w, source))
    fire_all(w)


def write_grades(w: Worker, delay: int) -> None:
    """To the trail: each clock of the loaded state after the delay, or -1 if it was capped before."""
    w.trail.count = 0
    for index in range(w.plan.clock_count):
        clock = w.clocks[index]
        w.trail.append(grade(w.plan, clock.value + delay) if clock.value <= clock.source_top else -1)
