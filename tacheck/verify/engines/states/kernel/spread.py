"""Estimates how many of the stored states differ in more than their clocks."""

from tacheck.native.jit.memory import U32, Buffer
from tacheck.native.kernel.words import hash_words, mix, zeroed
from tacheck.native.signal import check_stop
from tacheck.verify.engines.states.kernel.cells import unpack_cells
from tacheck.verify.engines.states.kernel.shards import SHARDS, record_at
from tacheck.verify.engines.states.kernel.worker import Worker

SKETCH_BITS = 1 << 16


def count_discrete_states(w: Worker, scratch: Buffer[U32], most: int) -> int:
    """How many bits of a sketch the first states of each shard set, by their cells alone."""
    layout, marks, count = w.packer.layout, zeroed(scratch, SKETCH_BITS, w.frame.signal), 0
    for number in range(SHARDS):
        shard = w.search.shards[number]
        for index in range(min(shard.count, most)):
            check_stop(w.frame.signal)
            record = record_at(layout, shard, index)
            if w.packer.cells.shape.first_leaf:
                unpack_cells(w.packer.cells, record + layout.cells_start)
                bit = mix(mix(w.packer.cells.content, 0), 0) & (SKETCH_BITS - 1)
            else:
                bit = hash_words(record, layout.cells_start, layout.exact_start) & (SKETCH_BITS - 1)
            count += 1 - marks[bit]
            marks[bit] = 1
    return count
