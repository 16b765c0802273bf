"""The set of states of one shard.

An open-addressed table leads from a key to the first record that has it. A slot holds 32 bits of the hash, which
spares most comparisons, and the record's index; a state is only ever recognised by its whole key. Records with one key
differ in their loose clocks. Those that no other covers form its *chain*: an array of their loose words.
"""

from tacheck.engines.native.kernel.data import (
    EVICTED,
    INDEX_BITS,
    INDEX_MASK,
    LINK,
    OLDEST,
    RESUMED,
    Plan,
    Shard,
    Worker,
)
from tacheck.engines.native.kernel.packing import BELOW_LOWER, BELOW_UPPER, copy_words, loose_field, same_words
from tacheck.jit.buffers import release
from tacheck.jit.memory import U32, U64, Array, as_u16, as_u64, prefetch, storage_of

LOW_HALF = 0xFFFFFFFF


def record_at(plan: Plan, shard: Shard, index: int) -> Array[U32]:
    return shard.records.data + index * plan.record_words


def record_of(w: Worker, node: int) -> Array[U32]:
    return record_at(w.plan, w.search.shards[node >> INDEX_BITS], node & INDEX_MASK)


def make_room(shard: Shard, more: int) -> None:
    """Keep the table at most 70% full, with `more` new keys."""
    size = max(shard.table.count, 16)
    while (shard.keys + more) * 10 > size * 7:
        size *= 2
    if size == shard.table.count:
        return
    fresh = shard.spare.extend(size)
    for index in range(size):
        fresh[index] = 0
    for slot in shard.table:
        if slot:
            position = (slot >> 32) & (size - 1)
            while fresh[position]:
                position = (position + 1) & (size - 1)
            fresh[position] = slot
    table, spare = storage_of(shard.table), storage_of(shard.spare)
    release(table, 8)
    table.data, table.count, table.capacity = spare.data, spare.count, spare.capacity
    spare.data, spare.count, spare.capacity = 0, 0, 0


def _append(plan: Plan, shard: Shard, record: Array[U32]) -> int:
    copy_words(shard.records.extend(plan.record_words), record, plan.record_words)
    shard.count += 1
    return shard.count - 1


def _replace(plan: Plan, shard: Shard, index: int, record: Array[U32]) -> int:
    """A state that is covered before it has been expanded is nobody's parent, so the new one can have its place."""
    old = record_at(plan, shard, index)
    link = old[LINK] & ~EVICTED
    copy_words(old, record, plan.record_words)
    old[LINK] = link
    return index


def prefetch_slot(shard: Shard, hashed: int) -> None:
    prefetch(shard.table.data + (hashed & (shard.table.count - 1)))


def locate(plan: Plan, shard: Shard, hashed: int) -> int:
    """The first slot that is free or may have the key. The record there is fetched for `insert`."""
    table, mask = shard.table.data, shard.table.count - 1
    position = hashed & mask
    while table[position]:
        if (table[position] >> 32) & LOW_HALF == hashed:
            record = record_at(plan, shard, (table[position] & LOW_HALF) - 1)
            prefetch(record)
            prefetch(record + (plan.record_words - 1))
            break
        position = (position + 1) & mask
    return position


def insert(w: Worker, shard: Shard, hashed: int, position: int, record: Array[U32]) -> int:
    """The index of a record that covers this one; it is new if the shard has grown."""
    plan, table, mask = w.plan, shard.table.data, shard.table.count - 1
    while table[position]:
        slot = table[position]
        if (slot >> 32) & LOW_HALF == hashed:
            head = (slot & LOW_HALF) - 1
            if same_words(record_at(plan, shard, head), record, plan.key_start, plan.loose_start):
                return _join_chain(w, shard, head, record) if plan.has_chains else head
        position = (position + 1) & mask
    index = _append(plan, shard, record)
    table[position] = (hashed << 32) | (index + 1)
    shard.keys += 1
    return index


def _no_larger(plan: Plan, a: Array[U64], b: Array[U64]) -> bool:
    """Compares all the fields of a word at once: each has a spare bit on top, which a borrow clears."""
    for index in range(plan.loose_count):
        guards = plan.guard_bits[index]
        if ((b[index] | guards) - a[index]) & guards != guards:
            return False
    return True


def _fractions_allow(w: Worker, strong: Array[U32], weak: Array[U32]) -> bool:
    """A clock that still has a lower bound to reach must be no further behind one with an upper bound to keep."""
    plan = w.plan
    if same_words(strong, weak, plan.order_start, plan.record_words):
        return True
    strong_order, weak_order = as_u16(strong + plan.order_start), as_u16(weak + plan.order_start)
    count = 0
    for index in range(plan.clock_count):
        clock = w.clocks[index]
        if weak_order[index] and loose_field(strong, clock) == loose_field(weak, clock):
            w.tied_clocks[count] = index
            count += 1
    for first in range(count):
        x = w.tied_clocks[first]
        if weak_order[x] & BELOW_UPPER:
            for second in range(count):
                y = w.tied_clocks[second]
                lead, needed = (
                    (strong_order[y] >> 2) - (strong_order[x] >> 2),
                    (weak_order[y] >> 2) - (weak_order[x] >> 2),
                )
                if weak_order[y] & BELOW_LOWER and (lead > 0) - (lead < 0) < (needed > 0) - (needed < 0):
                    return False
    return True


def _details_allow(w: Worker, strong: Array[U32], weak: Array[U32]) -> bool:
    """The rest of "covers", for two records whose loose clocks allow it."""
    plan = w.plan
    if plan.cells_start > plan.key_start and weak[plan.key_start] & RESUMED:
        return same_words(strong, weak, plan.loose_start, plan.record_words)
    return not plan.regions or _fractions_allow(w, strong, weak)


def _add_to_chain(plan: Plan, shard: Shard, head: int, index: int) -> None:
    """A chain is a word with its capacity and length, then for each member its index and its loose words."""
    stride = 1 + plan.loose_count
    link = record_at(plan, shard, head)[LINK]
    start = (link & ~EVICTED) - 1
    header = shard.chains[start] if start >= 0 else 0
    capacity, length = header >> 32, header & LOW_HALF
    if length == capacity:
        capacity, moved = max(2 * capacity, 2), shard.chains.count
        shard.chains.extend(1 + capacity * stride)
        for word in range(1, 1 + length * stride):
            shard.chains[moved + word] = shard.chains[start + word]
        start = moved
        record_at(plan, shard, head)[LINK] = (link & EVICTED) | (start + 1)
    shard.chains[start] = (capacity << 32) | (length + 1)
    entry, loose = (
        shard.chains.data + (start + 1 + length * stride),
        as_u64(record_at(plan, shard, index) + plan.loose_start),
    )
    entry[0] = index
    for word in range(plan.loose_count):
        entry[1 + word] = loose[word]


def _join_chain(w: Worker, shard: Shard, head: int, record: Array[U32]) -> int:
    plan, first = w.plan, record_at(w.plan, shard, head)
    loose, stride = as_u64(record + plan.loose_start), 1 + plan.loose_count
    if not first[LINK] & ~EVICTED:
        if _no_larger(plan, as_u64(first + plan.loose_start), loose) and _details_allow(w, first, record):
            return head
        is_waiting = plan.evicts and plan.order == OLDEST and head >= shard.cursor
        if (
            is_waiting
            and _no_larger(plan, loose, as_u64(first + plan.loose_start))
            and _details_allow(w, record, first)
        ):
            return _replace(plan, shard, head, record)
        _add_to_chain(plan, shard, head, head)
    chain = shard.chains.data + ((first[LINK] & ~EVICTED) - 1)
    vacant = -1
    for member in range((chain[0] & LOW_HALF) - 1, -1, -1):  # a recent state is the likeliest to cover this one
        entry = chain + (1 + member * stride)
        other = record_at(plan, shard, entry[0])
        shard.comparisons += 1
        if _no_larger(plan, entry + 1, loose) and _details_allow(w, other, record):
            return entry[0]
        if _no_larger(plan, loose, entry + 1) and _details_allow(w, record, other):
            if plan.evicts:
                other[LINK] |= EVICTED
                if plan.order == OLDEST and entry[0] >= shard.cursor:
                    vacant = entry[0]
            chain[0] -= 1
            last = chain + (1 + (chain[0] & LOW_HALF) * stride)
            for word in range(stride):
                entry[word] = last[word]
    index = _append(plan, shard, record) if vacant < 0 else _replace(plan, shard, vacant, record)
    _add_to_chain(plan, shard, head, index)
    return index
