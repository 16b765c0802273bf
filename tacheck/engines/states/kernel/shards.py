"""What the threads of one search share."""

from tacheck.engines.states.kernel.packing import Layout
from tacheck.jit.memory import U32, U64, Array, Buffer, Shared, Struct

SHARDS = 16
INDEX_BITS = 28  # a node's number is its shard, then its index there
INDEX_MASK = (1 << INDEX_BITS) - 1
NO_NODE = (1 << 32) - 1

# What a search can come to. FOUND and those after it name a node and a delay.
PAUSED, EXHAUSTED, HALT, CROWDED, EXCEEDED, CYCLE, FOUND, WAITS, STOPS, FAULT = range(10)


class Waiting(Struct):
    priority: int
    index: int


class Box(Struct):
    """Successors on their way from one shard to another."""

    words: Buffer[U32]


class Shard(Struct):
    """One sixteenth of the states, by hash. At any moment only one thread works on it."""

    spacing = 8

    records: Buffer[U32]
    count: int
    table: Buffer[U64]  # hash and index, for each key
    spare: Buffer[U64]  # the table while it grows
    keys: int
    chains: Buffer[U64]  # see store.py
    cursor: int  # the next record to expand, first in and first out
    arrivals: Buffer[U32]  # the footprints of the edges that led to the last states
    heap: Buffer[Waiting]
    edges: Buffer[U32]  # pairs of nodes, for finding cycles
    boxes: Array[Box]  # one for each shard, with the successors that it owns
    receivers: int  # a bit for each box that is not empty
    sent: int  # in this round
    effort: int
    comparisons: int  # within chains

    event: int  # the first that this shard has met
    event_node: int
    event_delay: int
    best: int  # the lowest score so far
    best_node: int
    best_delay: int
    exceeded_site: int  # as in Frame
    exceeded_value: int
    lacks_exit: bool  # a state that matters may be stuck for some values of its clocks
    time_stops: bool  # a state has been seen in which time stops


class Search(Struct):
    spacing = 8

    shards: Array[Shard]
    stored: int
    effort: int
    comparisons: int
    rounds: int
    most_states: int
    pause_at_states: int
    pause_at_effort: int
    best: int
    best_node: int
    best_delay: int
    reporter: Shard  # the one with the event

    senders: int  # a bit for each shard that expands in this round
    threshold: int  # the priority of the states that it expands
    batch: int  # ... and how many at most
    throttle: int  # how often the room for their successors is halved, while storing them is slow
    inserting: bool  # which half of the round it is
    ticket: Shared  # the next shard that a thread may take
    done: Shared  # how many are finished
    over: Shared  # the helper threads can go


def record_at(layout: Layout, shard: Shard, index: int) -> Array[U32]:
    return shard.records.data + index * layout.record_words


def record_of(layout: Layout, search: Search, node: int) -> Array[U32]:
    return record_at(layout, search.shards[node >> INDEX_BITS], node & INDEX_MASK)
