"""The set of states of one shard.

An open-addressed table leads from a key to the first record that has it. A slot holds the record's index, and in the
bits left over some of the hash, which spares most comparisons; a state is only ever recognised by its whole key.
Records with one key differ in their loose clocks. Those that no other covers form its *chain*: an array of their loose
words.
"""

from tacheck.native.jit.buffers import release
from tacheck.native.jit.memory import U32, U64, Array, Struct, as_u16, as_u64, prefetch, storage_of
from tacheck.native.kernel.grid import Grid
from tacheck.native.kernel.words import LOW_HALF, copy_words, hash_words, same_words, zeroed
from tacheck.native.signal import Signal, check_stop
from tacheck.verify.engines.states.kernel.packing import (
    BELOW_LOWER,
    BELOW_UPPER,
    EVICTED,
    LINK,
    RESUMED,
    Field,
    Layout,
    loose_field,
)
from tacheck.verify.engines.states.kernel.shards import Shard, record_at

_LOOK_AHEAD = 24


class Store(Struct):
    """What a thread needs to put a record into a shard."""

    signal: Signal
    grid: Grid
    layout: Layout
    fields: Array[Field]
    evicts: bool  # a waiting state that is covered need not be expanded
    replaces: bool  # ... and states wait in the order of their records, so that another can have its place
    tied_clocks: Array[int]  # for comparing two orders of fractions


def key_hash(layout: Layout, record: Array[U32]) -> int:
    return hash_words(record, layout.key_start, layout.loose_start)


def _home(hashed: int, size: int) -> int:
    """By the high bits of 32, so that the keys stay in order when the table grows."""
    return (hashed * size) >> 32


def make_room(store: Store, shard: Shard, more: int) -> None:
    """Keep the table at most 70% full, with `more` new keys."""
    layout, size, bits = store.layout, max(shard.table.count, 16), shard.index_bits
    while (shard.keys + more) * 10 > size * 7:  # it doubles
        size *= 2
    while max(shard.count + more, size - 1) >> bits:  # at most 32
        bits += 1
    if size == shard.table.count and bits == shard.index_bits:
        return
    fresh, old, old_mask = zeroed(shard.spare, size, store.signal), shard.table.data, (1 << shard.index_bits) - 1
    for index in range(shard.table.count):
        if not index & 0xFFFF:
            check_stop(store.signal)
        ahead = old[min(index + _LOOK_AHEAD, shard.table.count - 1)] & old_mask
        prefetch(shard.records.data + ((ahead - 1) * layout.record_words + layout.key_start))
        if old[index]:
            hashed = key_hash(layout, record_at(layout, shard, (old[index] & old_mask) - 1)) & LOW_HALF
            position = _home(hashed, size)
            while fresh[position]:  # the table is at most 70% full
                position = (position + 1) & (size - 1)
            fresh[position] = (hashed << (bits & 63)) | (old[index] & old_mask)
    shard.index_bits = bits
    table, spare = storage_of(shard.table), storage_of(shard.spare)
    release(table, 4)
    table.data, table.count, table.capacity = spare.data, spare.count, spare.capacity
    spare.data, spare.count, spare.capacity = 0, 0, 0


def _append(layout: Layout, shard: Shard, record: Array[U32]) -> int:
    copy_words(shard.records.extend(layout.record_words), record, layout.record_words)
    shard.count += 1
    return shard.count - 1


def _replace(layout: Layout, shard: Shard, index: int, record: Array[U32]) -> int:
    """A state that is covered before it has been expanded is nobody's parent, so the new one can have its place."""
    old = record_at(layout, shard, index)
    link = old[LINK] & ~EVICTED
    copy_words(old, record, layout.record_words)
    old[LINK] = link
    return index


def prefetch_slot(shard: Shard, hashed: int) -> None:
    prefetch(shard.table.data + _home(hashed, shard.table.count))


def locate(layout: Layout, shard: Shard, hashed: int) -> int:
    """The first slot that is free or may have the key. The record there is fetched for `insert`."""
    table, mask = shard.table.data, shard.table.count - 1
    position, bits = _home(hashed, mask + 1), shard.index_bits & 63
    while table[position]:  # the table is at most 70% full
        rest = table[position] ^ ((hashed << bits) & LOW_HALF)
        if not rest >> bits:
            record = record_at(layout, shard, rest - 1)
            prefetch(record)
            prefetch(record + (layout.record_words - 1))
            break
        position = (position + 1) & mask
    return position


def insert(store: Store, shard: Shard, hashed: int, position: int, record: Array[U32]) -> int:
    """The index of a record that covers this one; it is new if the shard has grown."""
    layout, table, mask = store.layout, shard.table.data, shard.table.count - 1
    bits = shard.index_bits & 63
    while table[position]:  # the table is at most 70% full
        rest = table[position] ^ ((hashed << bits) & LOW_HALF)
        if not rest >> bits:
            head = rest - 1
            if same_words(record_at(layout, shard, head), record, layout.key_start, layout.loose_start):
                return _join_chain(store, shard, head, record) if layout.has_chains else head
        position = (position + 1) & mask
    index = _append(layout, shard, record)
    table[position] = (hashed << bits) | (index + 1)
    shard.keys += 1
    return index


def _no_larger(layout: Layout, a: Array[U64], b: Array[U64]) -> bool:
    """Compares all the fields of a word at once: each has a spare bit on top, which a borrow clears."""
    for index in range(layout.loose_count):
        guards = layout.guard_bits[index]
        if ((b[index] | guards) - a[index]) & guards != guards:
            return False
    return True


def _fractions_allow(store: Store, strong: Array[U32], weak: Array[U32]) -> bool:
    """A clock that still has a lower bound to reach must be no further behind one with an upper bound to keep."""
    layout = store.layout
    if same_words(strong, weak, layout.order_start, layout.record_words):
        return True
    strong_order, weak_order = as_u16(strong + layout.order_start), as_u16(weak + layout.order_start)
    count = 0
    for index in range(store.grid.clock_count):
        field = store.fields[index]
        if weak_order[index] and loose_field(strong, field) == loose_field(weak, field):
            store.tied_clocks[count] = index
            count += 1
    for first in range(count):
        check_stop(store.signal)
        x = store.tied_clocks[first]
        if weak_order[x] & BELOW_UPPER:
            for second in range(count):  # one for each clock
                y = store.tied_clocks[second]
                lead, needed = (
                    (strong_order[y] >> 2) - (strong_order[x] >> 2),
                    (weak_order[y] >> 2) - (weak_order[x] >> 2),
                )
                if weak_order[y] & BELOW_LOWER and (lead > 0) - (lead < 0) < (needed > 0) - (needed < 0):
                    return False
    return True


def _details_allow(store: Store, strong: Array[U32], weak: Array[U32]) -> bool:
    """The rest of "covers", for two records whose loose clocks allow it."""
    layout = store.layout
    if layout.cells_start > layout.key_start and weak[layout.key_start] & RESUMED:
        return same_words(strong, weak, layout.loose_start, layout.record_words)
    return not store.grid.regions or _fractions_allow(store, strong, weak)


def _add_to_chain(layout: Layout, shard: Shard, head: int, index: int) -> None:
    """A chain is a word with its capacity and length, then for each member its index and its loose words."""
    stride = 1 + layout.loose_count
    link = record_at(layout, shard, head)[LINK]
    start = (link & ~EVICTED) - 1
    header = shard.chains[start] if start >= 0 else 0
    capacity, length = header >> 32, header & LOW_HALF
    if length == capacity:
        capacity, moved = max(2 * capacity, 2), shard.chains.count
        shard.chains.extend(1 + capacity * stride)
        for word in range(1, 1 + length * stride):  # less work than searching the chain was
            shard.chains[moved + word] = shard.chains[start + word]
        start = moved
        record_at(layout, shard, head)[LINK] = (link & EVICTED) | (start + 1)
    shard.chains[start] = (capacity << 32) | (length + 1)
    entry, loose = (
        shard.chains.data + (start + 1 + length * stride),
        as_u64(record_at(layout, shard, index) + layout.loose_start),
    )
    entry[0] = index
    for word in range(layout.loose_count):
        entry[1 + word] = loose[word]


def _join_chain(store: Store, shard: Shard, head: int, record: Array[U32]) -> int:
    layout, first = store.layout, record_at(store.layout, shard, head)
    loose, stride = as_u64(record + layout.loose_start), 1 + layout.loose_count
    if not first[LINK] & ~EVICTED:
        if _no_larger(layout, as_u64(first + layout.loose_start), loose) and _details_allow(store, first, record):
            return head
        is_waiting = store.replaces and head >= shard.cursor
        if (
            is_waiting
            and _no_larger(layout, loose, as_u64(first + layout.loose_start))
            and _details_allow(store, record, first)
        ):
            return _replace(layout, shard, head, record)
        _add_to_chain(layout, shard, head, head)
    chain = shard.chains.data + ((first[LINK] & ~EVICTED) - 1)
    vacant = -1
    for member in range((chain[0] & LOW_HALF) - 1, -1, -1):  # a recent state is the likeliest to cover this one
        if member & 255 == 255:
            check_stop(store.signal)
        entry = chain + (1 + member * stride)
        other = record_at(layout, shard, entry[0])
        shard.comparisons += 1
        if _no_larger(layout, entry + 1, loose) and _details_allow(store, other, record):
            return entry[0]
        if _no_larger(layout, loose, entry + 1) and _details_allow(store, record, other):
            if store.evicts:
                other[LINK] |= EVICTED
                if store.replaces and entry[0] >= shard.cursor:
                    vacant = entry[0]
            chain[0] -= 1
            last = chain + (1 + (chain[0] & LOW_HALF) * stride)
            for word in range(stride):  # of one record
                entry[word] = last[word]
    index = _append(layout, shard, record) if vacant < 0 else _replace(layout, shard, vacant, record)
    _add_to_chain(layout, shard, head, index)
    return index
