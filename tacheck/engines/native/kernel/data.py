"""What the kernel works on."""

from tacheck.engines.signal import Signal
from tacheck.jit.memory import HALTED, I32, U32, U64, Array, Buffer, Pool, Shared, Struct

FOREVER = 1 << 62  # the end of a window that has none
NEVER = FOREVER + 2
FAILED = HALTED  # what a model's code returns after an invalid evaluation
DISABLED = -1  # what a false guard returns; a true one returns its channel

SHARDS = 16
INDEX_BITS = 28  # a node's number is its shard, then its index there
INDEX_MASK = (1 << INDEX_BITS) - 1
NO_NODE = (1 << 32) - 1

# Kinds of location, edge and channel
NORMAL, URGENT, COMMITTED = 0, 1, 2
INTERNAL, SENDS, RECEIVES, FAULTY = 0, 1, 2, 3
IS_URGENT, IS_BROADCAST = 1, 2

# A stored state is a record of 32-bit words:
#   parent | link | key: tag, cells, exact clocks | loose clocks | order of fractions
# The link, the tag and the last two parts are only there if the plan needs them.
PARENT, LINK = 0, 1
EVICTED = 1 << 31  # in the link: a later state covers this one
STAYING = 1  # in the tag: on the part of a run where a liveness query's predicate must hold
RESUMED = 2  # in the tag: the rest of a long delay, which only an equal state may replace

# What a search can come to. FOUND and those after it name a node and a delay.
PAUSED, EXHAUSTED, HALT, CROWDED, LESSON, CYCLE, FOUND, WAITS, STOPS, FAULT = range(10)

UNRANKED = -1  # the priority of a candidate whose update fails: it neither blocks nor is blocked

# What becomes of successors
STORE, RETRACE, WALK, DISCARD = range(4)

# What decides which state is expanded next
OLDEST, NEWEST, FEWEST_STEPS, BEST_SCORE = range(4)


class Slot(Struct):
    """Where a cell is in the packed key."""

    word: int
    shift: int
    mask: int
    low: int


class Edge(Struct):
    guard: int  # the address of its code, or 0 for none; likewise `update` and `invariant`
    update: int
    target: int
    choices: int  # of select values
    direction: int
    urgent: bool
    number: int  # in its template


class Location(Struct):
    invariant: int
    kind: int
    edges: Array[Edge]
    edge_count: int


class Process(Struct):
    slot: int
    member: int  # which of its template's processes it is
    priority: int
    locations: Array[Location]
    first_footprint: int


class Footprint(Struct):
    """Of one edge of one process; they are numbered in system order, from 1."""

    uses: int
    writes: int
    first_of_process: int


class Model(Struct):
    processes: Array[Process]
    process_count: int
    guarded: Array[Process]  # those with an invariant somewhere
    guarded_count: int
    width: int  # the number of cells
    channel_kinds: Array[int]
    channel_priorities: Array[int]
    default_priority: int
    has_urgent_channels: bool


class Site(Struct):
    """One clock constraint or assignment in the text."""

    strict: bool
    ignored: bool
    assumed: int  # the largest value that the plan allows for; -1 if the value never varies


class Bound(Struct):
    clock: int
    lower: int
    upper: int


class Bounds(Struct):
    """A process's clock bounds: those of location n are `entries[starts[n] : starts[n + 1]]`."""

    slot: int
    starts: Array[int]
    entries: Array[Bound]


class Clock(Struct):
    """Its value after a delay d is `value + rate * d`. An update that sets it makes the rate 0 until it is undone."""

    value: int
    rate: int
    lower: int  # its bounds in the cells as they are now; below 0 for none
    upper: int
    base_lower: int  # the query's bounds, which hold everywhere
    base_upper: int
    key_word: int  # where it is in a record if it is exact
    key_shift: int
    key_mask: int
    loose_word: int  # ... and if it is loose
    loose_shift: int
    loose_mask: int
    in_difference: bool  # it is compared with another clock, and so never capped
    next: int  # its value in the successor being packed
    is_set: bool  # by the action being tried
    source_value: int  # what `undo` goes back to
    source_rate: int
    source_top: int  # the larger of its bounds in the state being expanded
    ceiling: int  # the most that the invariants allow
    has_exit: bool  # some action is possible when it gets there


class Plan(Struct):
    sites: Array[Site]
    bounds: Array[Bounds]
    bounds_count: int
    ceilings: Array[Bounds]  # `upper` is how high the clock can be there
    ceilings_count: int
    clock_numbers: Array[int]  # from the network's numbering to ours, or -1
    clock_count: int  # the clock with this number is always 0
    has_differences: bool  # some clock is `in_difference`
    gap: int  # between such clocks, above which a gap is shrunk
    shift: int  # a time unit is `1 << shift` grid points
    regions: bool
    closure: bool  # read strict bounds as closed
    unit: int  # the time unit, in the model's own
    unit_zeros: int  # dividing a multiple of the unit is a shift and a multiplication
    unit_factor: int

    target: int  # the code of the predicate sought, or 0
    stay: int  # ... of the one that a maximal run must keep
    item: int  # ... of the integer to optimise
    measured: int  # a clock, or -1
    maximises: bool
    optimises: bool
    ends_at_best: bool  # nothing that follows a state scores better than the state itself
    asks_deadlock: bool
    certifies: bool  # try to show that no state can be stuck
    skipping: bool  # fire at the earliest delay alone, where waiting afterwards comes to the same
    has_priorities: bool
    commutes: bool  # take independent edges in one order only
    footprints: Array[Footprint]
    ends_only: bool  # leave out the inside of each window
    ticks: bool  # store the next tick instead of firing at every delay
    evicts: bool  # a waiting state that is covered need not be expanded
    order: int

    slots: Array[Slot]  # with the rest: the layout of a record
    cell_words: int
    key_start: int
    cells_start: int
    exact_start: int
    loose_start: int
    loose_count: int  # of 64-bit words
    has_chains: bool  # a state can cover another, so a record has a link
    order_start: int
    record_words: int
    guard_bits: Array[U64]  # for each loose word, the spare bit above each field


class Constraint(Struct):
    left: int
    right: int
    bound: int
    true_bound: int  # as written, even if it is closed or ignored


class Offer(Struct):
    """An edge whose guard holds but for its constraints, which allow the delays `first..last`."""

    process: int
    edge: Edge
    choice: int
    direction: int
    channel: int
    constraints: int  # its range in `Worker.constraints`
    constraints_end: int
    first: int
    last: int
    next_receiver: int  # on the same channel: an index plus 1, or 0


class Candidate(Struct):
    """An action: the offers `members[start : end]`."""

    start: int
    end: int
    first: int
    last: int
    priority: int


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
    lesson_site: int  # -1 for none
    lesson_value: int
    uncertified: bool  # a state that matters may be stuck for some values of its clocks
    time_stops: bool  # a state has been seen in which time stops


class Search(Struct):
    spacing = 8

    shards: Array[Shard]
    pool: Pool
    stored: int
    effort: int
    rounds: int
    most_states: int
    pause_at_states: int
    pause_at_effort: int
    best: int
    best_node: int
    best_delay: int
    reporter: Shard  # the one with the event or the lesson

    senders: int  # a bit for each shard that expands in this round
    threshold: int  # the priority of the states that it expands
    batch: int  # ... and how many at most
    inserting: bool  # which half of the round it is
    ticket: Shared  # the next shard that a thread may take
    done: Shared  # how many are finished
    over: Shared  # the helper threads can go


class Worker(Struct):
    """One thread's scratch space. A model's code reads the fields up to `power`."""

    signal: Signal  # for a timeout or Ctrl-C
    write: int  # the addresses of hooks.py, down to `power`
    constrain: int
    set_clock: int
    set_rate: int
    holds: int
    deadlocked: int
    power: int

    model: Model
    plan: Plan
    search: Search
    shard: Shard  # gets the reports and the successors
    purpose: int

    # The state being expanded
    source: Array[U32]
    node: int
    priority: int  # with which it waited
    arrival: int  # the footprint of the edge that led to it; 0 unless edges commute
    tag: int
    cells: Array[I32]
    clocks: Array[Clock]
    fractions: int  # how many different ones its clocks have, 0 apart
    has_whole_clock: bool  # one that is not capped has no fraction
    horizon: int  # the longest delay allowed
    keep: int  # ... and the longest that a liveness query allows
    frozen: int  # how many processes are in urgent or committed locations
    time_is_stopped: bool  # by such a location or by an urgent channel
    enabled_until: int  # the last delay after which any action is possible
    resume: int  # the delay from which a successor takes over the rest of the windows
    time_is_free: bool  # nothing stops or bounds it
    certified: bool  # it cannot be stuck, whatever its clocks are
    needs_certificate: bool  # being stuck here would answer the question
    reading_source: bool  # the invariants being evaluated are its own, not a target's
    invariants_end: int  # its invariants are the constraints before this
    constraints: Buffer[Constraint]
    offers: Buffer[Offer]
    first_receiver: Array[int]  # by channel, as in `Offer.next_receiver`
    members: Buffer[int]
    chosen: Array[int]  # the offers of the candidate being put together
    candidates: Buffer[Candidate]

    # The action being tried
    candidate: int
    first: int  # its window
    last: int
    frozen_after: int  # as `frozen`
    target_constraints: int  # where those of the target's invariants start
    target_is_valid: bool  # the target's invariants hold, clocks apart
    dirty: Array[int]  # by slot: whether it is in `changed`
    changed: Array[int]  # the slots written, and what they held
    old_values: Array[int]
    changed_count: int
    set_clocks: Array[int]
    set_count: int
    record: Array[U32]  # the successor
    marks: Array[int]  # by grid point, for ranking fractions
    tied_clocks: Array[int]  # for comparing two orders of fractions

    # The predicate being evaluated
    delay: int
    changes_at: int  # the next delay at which a constraint in it turns
    optimistic: bool  # take every constraint, and `deadlock`, to be true
    failed: bool

    # Retracing, walking and analysing
    wanted: Array[U32]  # the record to which a step is sought
    walk: Array[U32]  # three records: the initial state, the current one, and an earlier one to compare it with
    trail: Buffer[int]
    scratch: Buffer[U32]
    random: int
    trigger: int  # the delay at which a leads-to is triggered
    loop: int  # the step at which the earlier state was met
    walks: int  # so far
