"""The states at which the measured clock passes a whole value, which proof/intervals.py compares."""

from tacheck.native.kernel.actions import survey
from tacheck.native.kernel.words import same_words
from tacheck.native.signal import check_stop
from tacheck.verify.engines.states.kernel.packing import pack_cells, pack_clocks, unpack
from tacheck.verify.engines.states.kernel.shards import SHARDS, record_at
from tacheck.verify.engines.states.kernel.worker import Worker


def _cross(w: Worker, first: int, last: int, cap: int, only_wanted: bool) -> None:
    layout, record, shift = w.packer.layout, w.packer.record, w.frame.grid.shift & 63
    clock = w.frame.clocks[w.goal.measured]
    value = clock.value
    if w.packer.fields[w.goal.measured].lower < cap << shift or value > last << shift:
        return  # it is set before the next target, or has passed
    survey(w.actions)
    pack_cells(w.packer)
    last = min(last, (value + min(w.actions.max_delay, last << shift)) >> shift) if clock.rate else -1
    for whole in range(max(first, -(-value >> shift)), last + 1):
        check_stop(w.frame.signal)
        clock.value = value - (whole << shift)
        pack_clocks(w.packer, (whole << shift) - value, 0)
        if not only_wanted:
            for index in range(layout.record_words):
                w.output.append(record[index] if index >= layout.key_start else 0)
        elif same_words(record, w.wanted, layout.key_start, layout.record_words):
            w.output.append(whole)


def write_crossings(w: Worker, first: int, last: int, cap: int, only_wanted: bool) -> None:
    """To the output: the records at the values `first..last`, with the clock at 0; or the values of the wanted one."""
    w.output.count = 0
    for number in range(SHARDS):
        for index in range(w.search.shards[number].count):
            check_stop(w.frame.signal)
            unpack(w.packer, record_at(w.packer.layout, w.search.shards[number], index))
            _cross(w, first, last, cap, only_wanted)
