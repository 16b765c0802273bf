"""The certificate of common exits; exits.py has the other one, and docs/time.md says what they prove."""

from tacheck.engines.native.kernel.data import (
    DISCARD,
    INDEX_BITS,
    SHARDS,
    UNRANKED,
    Worker,
)
from tacheck.engines.native.kernel.goals import inspect
from tacheck.engines.native.kernel.packing import hash_words, same_words, zeroed
from tacheck.engines.native.kernel.store import record_of


def has_common_exits(w: Worker) -> bool:
    """Whether, for each assignment of the cells, one action is eventually possible from all stored clock values.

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
                if candidate.first <= candidate.last == w.horizon and candidate.priority != UNRANKED:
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
