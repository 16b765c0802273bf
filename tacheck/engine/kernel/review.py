"""Second looks at the stored states: retracing a step, asking them another question, certificate C."""

from tacheck.engine.kernel.data import (
    DISCARD,
    EXHAUSTED,
    FAILED,
    FAULT,
    FOUND,
    INDEX_BITS,
    INDEX_MASK,
    NO_NODE,
    PARENT,
    RETRACE,
    SHARDS,
    Worker,
)
from tacheck.engine.kernel.goals import inspect
from tacheck.engine.kernel.grid import grade
from tacheck.engine.kernel.packing import hash_words, same_words, unpack
from tacheck.engine.kernel.search import gather
from tacheck.engine.kernel.store import record_at
from tacheck.engine.kernel.successors import fire_all, report
from tacheck.engine.native.memory import U32, Array, Buffer, call

SKETCH_BITS = 1 << 16


def record_of(w: Worker, node: int) -> Array[U32]:
    return record_at(w.plan, w.search.shards[node >> INDEX_BITS], node & INDEX_MASK)


def zeroed(buffer: Buffer[U32], count: int) -> Array[U32]:
    buffer.count = 0
    words = buffer.extend(count)
    for index in range(count):
        words[index] = 0
    return words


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
                load(w, w.node)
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


def has_common_exits(w: Worker) -> bool:
    """Certificate C: for each assignment of the cells, one action is eventually possible from all stored clock values.

    In a closed model the valuations from which one action is eventually possible are convex, and a real state is an
    average of its roundings. So then no real state is stuck either. Needs an exhaustive search without dominance.
    """
    plan, size = w.plan, 16
    while size < 2 * w.search.stored:
        size *= 2
    table = zeroed(w.scratch, 2 * size)  # a node plus 1, and a bit for each of its first 32 candidates
    w.purpose = DISCARD
    for number in range(SHARDS):
        for index in range(w.search.shards[number].count):
            w.node = (number << INDEX_BITS) | index
            record = record_of(w, w.node)
            inspect(w, record)
            if not w.needs_certificate or w.certified:
                continue
            exits = 0
            for bit in range(min(w.candidates.count, 32)):
                candidate = w.candidates[bit]
                if candidate.first <= candidate.last == w.horizon and candidate.priority >= 0:
                    exits |= 1 << bit
            position = hash_words(record, plan.cells_start, plan.exact_start) & (size - 1)
            while table[2 * position] and not same_words(
                record_of(w, table[2 * position] - 1), record, plan.cells_start, plan.exact_start
            ):
                position = (position + 1) & (size - 1)
            if table[2 * position]:
                exits &= table[2 * position + 1]
            if not exits:
                return False
            table[2 * position], table[2 * position + 1] = w.node + 1, exits
    return True
