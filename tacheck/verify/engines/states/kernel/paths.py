"""Reads states and paths back out of the store."""

from tacheck.native.kernel.grid import interval_of
from tacheck.native.signal import check_stop
from tacheck.verify.engines.states.kernel.goals import inspect
from tacheck.verify.engines.states.kernel.packing import PARENT, unpack
from tacheck.verify.engines.states.kernel.shards import NO_NODE, record_of
from tacheck.verify.engines.states.kernel.successors import fire_all
from tacheck.verify.engines.states.kernel.worker import DISCARD, RETRACE, Worker


def ancestors(w: Worker, node: int) -> None:
    """To the output: the node, its parent, and so on."""
    w.output.count = 0
    while node != NO_NODE:
        check_stop(w.frame.signal)
        w.output.append(node)
        node = record_of(w.packer.layout, w.search, node)[PARENT]


def load(w: Worker, node: int) -> None:
    unpack(w.packer, record_of(w.packer.layout, w.search, node))


def retrace(w: Worker, source: int, target: int) -> None:
    """To the output: the step between two nodes, and the order into which it puts each symmetry's members.

    Only parents are stored, so it is found by expanding again.
    """
    w.purpose, w.wanted, w.output.count = RETRACE, record_of(w.packer.layout, w.search, target), 0
    inspect(w, record_of(w.packer.layout, w.search, source))
    fire_all(w)


def look_again(w: Worker, node: int) -> None:
    """For what the worker's goal makes of it."""
    w.purpose = DISCARD
    inspect(w, record_of(w.packer.layout, w.search, node))


def write_intervals(w: Worker, delay: int) -> None:
    """To the output: each clock of the loaded state after the delay, or -1 if it was capped before."""
    w.output.count = 0
    for index in range(w.frame.grid.clock_count):
        value = w.frame.clocks[index].value
        w.output.append(interval_of(w.frame.grid, value + delay) if value <= w.packer.fields[index].source_top else -1)
