"""What the threads of one search share."""

from tacheck.native.jit.memory import U32, U64, Array, Buffer, Shared, Struct
from tacheck.native.kernel.heap import Waiting
from tacheck.verify.engines.states.kernel.packing import Layout

SHARDS = 16
INDEX_BITS = 28  # a node's number is its shard, then its index there
INDEX_MASK = (1 << INDEX_BITS) - 1
NO_NODE = (1 << 32) - 1

# What a search can come to. FOUND and those after it name a node and a delay.
PAUSED, EXHAUSTED, HALT, CROWDED, EXCEEDED, CYCLE, FOUND, WAITS, STOPS, TRAPPED, FAULT = range(11)


class Box(Struct):
    """Successors on their way from one shard to another."""

    words: Buffer[U32]


class Findings(Struct):
    """What one shard has seen of one goal; or all of them, up to the last whole round."""

    spacing = 8

    event: int  # the first
    node: int
    delay: int
    best: int  # the lowest score so far
    best_node: int
    best_delay: int
    lacks_exit: bool  # a state that matters may be stuck for some values of its clocks
    may_idle: bool  # ... or, in a search for a time-lock, one in which time goes on


class Goal(Struct):
    target: int  # the code of the predicate sought, or 0
    stay: int  # ... of the one that a maximal run must keep
    item: int  # ... of the integer to optimise
    guide: int  # ... of the guess at how far the target is
    measured: int  # a clock, or -1
    progress: int  # if time must diverge, the clock that shows a unit to have passed; else -1
    mark_bit: int  # of a liveness question in a batch (batch.py); else -1
    maximises: bool
    optimises: bool
    premise_has_held: Shared  # `item` is that premise, unless it optimises. Any thread may set it
    lists_values: bool  # in the marks, as pairs
    ends_at_best: bool  # nothing that follows a state scores better than the state itself
    asks_deadlock: bool
    may_fail: bool  # ... and whether the target is evaluated without a failure can depend on that
    seeks_time_lock: bool
    notes_edges: bool
    fired: Array[Shared]  # by footprint, if it does. Any thread may set one, and none clears it
    is_open: bool
    findings: Array[Findings]  # of each shard, and then of all


class Shard(Struct):
    """One sixteenth of the states, by hash. At any moment only one thread works on it."""

    spacing = 32

    records: Buffer[U32]
    count: int
    table: Buffer[U32]  # for each key, some bits of its hash and then `index_bits` of its index plus 1
    spare: Buffer[U32]  # the table while it grows
    index_bits: int
    keys: int
    chains: Buffer[U64]  # see store.py
    cursor: int  # the next record to expand, first in and first out
    level_end: int  # no shard goes past it until all have come to theirs
    first_of_round: int  # where the cursor was when the round began
    arrivals: Buffer[U32]  # the footprints of the edges that led to the last states
    heap: Buffer[Waiting]
    edges: Buffer[U32]  # pairs of nodes, for finding cycles
    marks: Buffer[int]  # see batch.py, traps.py and `lists_values`
    boxes: Array[Box]  # one for each shard, with the successors that it owns
    receivers: int  # a bit for each box that is not empty
    sent: int  # in this round
    effort: int
    comparisons: int  # within chains
    narrowed: int  # states in which some processes went first

    exceeded_site: int  # as in Frame
    exceeded_value: int
    has_choice: bool  # an action has been seen that is possible after some delay which is not whole
    time_stops: bool  # a state has been seen in which time seems to stop
    has_dead_end: bool  # ... and one in which it does


class Search(Struct):
    spacing = 32

    shards: Array[Shard]
    goal: Goal
    batch_goals: Array[Goal]  # the questions that share the search; then its own goal seeks nothing
    batch_count: int
    non_monotone_count: int  # the first of them, which are about liveness or deadlock
    keeps_graph: bool  # the edges and marks of some states, for liveness in a batch or for time-locks
    stored: int
    effort: int
    comparisons: int
    rounds: int
    most_states: int
    pause_at_states: int
    pause_at_effort: int
    reporter: Shard  # the one in which a bound was exceeded
    has_news: bool  # for a question of the batch

    senders: int  # a bit for each shard that expands in this round
    threshold: int  # the priority of the states that it expands
    batch: int  # ... and how many at most
    throttle: int  # how often the room for their successors is halved, while storing them is slow
    is_expanding: bool  # the first half of a round, which can be taken back
    ticket: Shared  # the next shard that a thread may take
    done: Shared  # how many are finished
    over: Shared  # the helper threads can go


def record_at(layout: Layout, shard: Shard, index: int) -> Array[U32]:
    return shard.records.data + index * layout.record_words


def record_of(layout: Layout, search: Search, node: int) -> Array[U32]:
    return record_at(layout, search.shards[node >> INDEX_BITS], node & INDEX_MASK)
