"""Passes over the stored states."""

from tacheck.engines.native.kernel.model import FAILED
from tacheck.engines.signal import check_stop
from tacheck.engines.states.kernel.packing import hash_words, unpack, zeroed
from tacheck.engines.states.kernel.search import gather
from tacheck.engines.states.kernel.shards import EXHAUSTED, FAULT, FOUND, INDEX_BITS, SHARDS, record_at
from tacheck.engines.states.kernel.worker import Worker, report
from tacheck.jit.memory import U32, Buffer, call

SKETCH_BITS = 1 << 16


def scan(w: Worker) -> int:
    """Look for a clock-free target among the stored states, the oldest first."""
    frame, shards, longest = w.frame, w.search.shards, 0
    for number in range(SHARDS):
        longest = max(longest, shards[number].count)
    w.shard = shards[0]
    for index in range(longest):
        check_stop(frame.signal)
        for number in range(SHARDS):
            if index < shards[number].count:
                w.node = (number << INDEX_BITS) | index
                unpack(w.packer, record_at(w.packer.layout, shards[number], index))
                result = call(w.goal.target, frame, frame.cells, 0, 0)
                if result:
                    report(w, FAULT if result == FAILED else FOUND, 0)
                    return gather(w.search)
    return EXHAUSTED


def count_discrete_states(w: Worker, scratch: Buffer[U32]) -> int:
    """How many bits of a sketch the stored states set, by their cells alone."""
    layout, marks, count = w.packer.layout, zeroed(scratch, SKETCH_BITS, w.frame.signal), 0
    for number in range(SHARDS):
        shard = w.search.shards[number]
        for index in range(min(shard.count, SKETCH_BITS)):
            check_stop(w.frame.signal)
            record = record_at(layout, shard, index)
            bit = hash_words(record, layout.cells_start, layout.exact_start) & (SKETCH_BITS - 1)
            count += 1 - marks[bit]
            marks[bit] = 1
    return count
