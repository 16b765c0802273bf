"""Passes over all stored states."""

from tacheck.engines.native.kernel.data import (
    EXHAUSTED,
    FAILED,
    FAULT,
    FOUND,
    INDEX_BITS,
    SHARDS,
    Worker,
)
from tacheck.engines.native.kernel.packing import hash_words, unpack, zeroed
from tacheck.engines.native.kernel.search import gather
from tacheck.engines.native.kernel.store import record_at, record_of
from tacheck.engines.native.kernel.successors import report
from tacheck.jit.memory import call

SKETCH_BITS = 1 << 16


def scan(w: Worker) -> int:
    """Look for a clock-free target among the stored states, the oldest first."""
    longest = 0
    for number in range(SHARDS):
        longest = max(longest, w.search.shards[number].count)
    w.shard = w.search.shards[0]
    for index in range(longest):
        for number in range(SHARDS):
            if index < w.search.shards[number].count and not w.signal.stop:
                w.node = (number << INDEX_BITS) | index
                unpack(w, record_of(w, w.node))
                result = call(w.plan.target, w, w.cells, 0, 0)
                if result:
                    report(w, FAULT if result == FAILED else FOUND, 0)
                    return gather(w.search)
    return EXHAUSTED


def count_discrete_states(w: Worker) -> int:
    """How many bits of a sketch the stored states set, by their cells alone."""
    plan, marks, count = w.plan, zeroed(w.scratch, SKETCH_BITS), 0
    for number in range(SHARDS):
        shard = w.search.shards[number]
        for index in range(min(shard.count, SKETCH_BITS)):
            bit = hash_words(record_at(plan, shard, index), plan.cells_start, plan.exact_start) & (SKETCH_BITS - 1)
            count += 1 - marks[bit]
            marks[bit] = 1
    return count
