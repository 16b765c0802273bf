"""Looks for what proof/convexity.py argues from, once a search is over."""

from tacheck.native.jit.memory import U32, Buffer
from tacheck.native.kernel.actions import UNRANKED
from tacheck.native.kernel.words import hash_words, same_words, zeroed
from tacheck.native.signal import check_stop
from tacheck.verify.engines.states.kernel.goals import inspect
from tacheck.verify.engines.states.kernel.shards import INDEX_BITS, SHARDS, record_of
from tacheck.verify.engines.states.kernel.worker import DISCARD, Worker


def has_common_exits(w: Worker, scratch: Buffer[U32]) -> bool:
    """Whether, for each assignment of the cells, one action is eventually possible from all stored clock values.

    A candidate's number names the same action for all of them, as long as priorities have not cut it into pieces.
    """
    layout, actions, size = w.packer.layout, w.actions, 16
    while size < 2 * w.search.stored:  # it doubles
        size *= 2
    table = zeroed(scratch, 2 * size, w.frame.signal)  # a node plus 1, and a bit for each of its first 32 candidates
    w.purpose, w.exits.trusts_values = DISCARD, False  # a state's own exits must serve all the others too
    for number in range(SHARDS):
        for index in range(w.search.shards[number].count):
            check_stop(w.frame.signal)
            w.node = (number << INDEX_BITS) | index
            record = record_of(layout, w.search, w.node)
            inspect(w, record)
            if not w.exits.needed or w.exits.found:
                continue
            exits = 0
            for bit in range(min(actions.candidates.count, 32)):  # at most 32
                candidate = actions.candidates[bit]
                if candidate.first <= candidate.last == actions.max_delay and candidate.priority != UNRANKED:
                    exits |= 1 << bit
            position = hash_words(record, layout.cells_start, layout.exact_start) & (size - 1)
            while table[2 * position]:  # the table is at most half full
                other = record_of(layout, w.search, table[2 * position] - 1)
                if same_words(other, record, layout.cells_start, layout.exact_start):
                    exits &= table[2 * position + 1]
                    break
                position = (position + 1) & (size - 1)
            if not exits:
                return False
            table[2 * position], table[2 * position + 1] = w.node + 1, exits
    return True
