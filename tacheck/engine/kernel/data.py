"""What the kernel works on."""

from tacheck.engine.native.memory import HALTED, I32, U32, U64, Array, Buffer, Pool, Shared, Struct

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
    guard: int
    update: int
    target: int
    choices: int
    direction: int
    urgent: bool
    number: int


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
    width: int
    channel_kinds: Array[int]
    channel_priorities: Array[int]
    default_priority: int
    has_urgent_channels: bool


class Site(Struct):
    """One clock constraint or assignment in the text."""

    strict: bool
    ignored: bool
    assumed: int  # the largest value that the plan allows for; -1 if the value never varies


class Limit(Struct):
    clock: int
    lower: int
    upper: int


class Limits(Struct):
    """A process's clock bounds: those of location n are `limits[starts[n] : starts[n + 1]]`."""

    slot: int
    starts: Array[int]
    limits: Array[Limit]


class Clock(Struct):
    """Its value after a delay d is `value + rate * d`. An update that sets it makes the rate 0 until it is undone."""

    value: int
    rate: int
    lower: int
    upper: int
    base_lower: int
    base_upper: int
    key_word: int
    key_shift: int
    key_mask: int
    loose_word: int
    loose_shift: int
    loose_mask: int
    in_difference: bool
    next: int
    is_set: bool
    source_value: int
    source_rate: int
    source_top: int
    ceiling: int
    has_exit: bool


class Plan(Struct):
    sites: Array[Site]
    limits: Array[Limits]
    limits_count: int
    ceilings: Array[Limits]  # `upper` is how high the clock can be there
    ceilings_count: int
    clock_numbers: Array[int]  # from the network's numbering to ours, or -1
    clock_count: int  # the clock with this number is always 0
    has_differences: bool
    gap: int
    shift: int
    regions: bool
    closure: bool
    unit: int
    unit_zeros: int  # dividing a multiple of the unit is a shift and a multiplication
    unit_factor: int

    target: int
    stay: int
    item: int
    measured: int  # a clock, or -1
    maximises: bool
    optimises: bool
    ends_at_best: bool  # nothing that follows a state scores better than the state itself
    asks_deadlock: bool
    certifies: bool
    fires_early: bool
    has_priorities: bool
    commutes: bool
    footprints: Array[Footprint]
    ends_only: bool
    ticks: bool
    evicts: bool
    order: int

    slots: Array[Slot]
    cell_words: int
    key_start: int
    cells_start: int
    exact_start: int
    loose_start: int
    loose_count: int
    order_start: int
    record_words: int
    guard_bits: Array[U64]


class Constraint(Struct):
    left: int
    right: int
    bound: int
    true_bound: int  # strict even in the closure


class Offer(Struct):
    """An edge whose guard holds but for its constraints, which allow the delays `first..last`."""

    process: int
    edge: Edge
    choice: int
    direction: int
    channel: int
    constraints: int
    constraints_end: int
    first: int
    last: int
    next_receiver: int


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
    """Successors on their way from one shard to another: hash, priority, record."""

    words: Buffer[U32]


class Shard(Struct):
    """One sixteenth of the states, by hash. At any moment only one thread works on it."""

    spacing = 8

    records: Buffer[U32]
    count: int
    table: Buffer[U64]
    spare: Buffer[U64]
    keys: int
    chains: Buffer[U64]
    cursor: int
    arrivals: Buffer[U32]  # the footprints of the edges that led to the last states
    heap: Buffer[Waiting]
    edges: Buffer[U32]
    boxes: Array[Box]
    receivers: int  # a bit for each box that is not empty
    sent: int
    effort: int
    comparisons: int

    event: int
    event_node: int
    event_delay: int
    best: int
    best_node: int
    best_delay: int
    lesson_site: int
    lesson_value: int
    uncertified: bool
    time_stops: bool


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

    senders: int
    threshold: int
    batch: int
    inserting: bool
    ticket: Shared
    done: Shared
    over: Shared


class Signal(Struct):
    stop: Shared


class Worker(Struct):
    """One thread's scratch space. A model's code reads the fields up to `power`."""

    signal: Signal
    write: int
    constrain: int
    set_clock: int
    set_rate: int
    holds: int
    deadlocked: int
    power: int

    model: Model
    plan: Plan
    search: Search
    shard: Shard
    purpose: int

    # The state being expanded
    source: Array[U32]
    node: int
    priority: int
    arrival: int
    tag: int
    cells: Array[I32]
    clocks: Array[Clock]
    fractions: int
    has_whole_clock: bool
    horizon: int  # the longest delay allowed
    keep: int  # ... and the longest that a liveness query allows
    frozen: int  # how many processes are in urgent or committed locations
    time_is_stopped: bool  # by such a location or by an urgent channel
    enabled_until: int
    resume: int
    certified: bool
    needs_certificate: bool
    reading_source: bool
    invariants_end: int
    constraints: Buffer[Constraint]
    offers: Buffer[Offer]
    first_receiver: Array[int]
    members: Buffer[int]
    chosen: Array[int]
    candidates: Buffer[Candidate]

    # The action being tried
    candidate: int
    first: int
    last: int
    freezes: int
    target_constraints: int
    target_is_valid: bool
    dirty: Array[int]
    changed: Array[int]
    old_values: Array[int]
    changed_count: int
    set_clocks: Array[int]
    set_count: int
    record: Array[U32]
    marks: Array[int]

    # The predicate being evaluated
    delay: int
    changes_at: int
    optimistic: bool  # take every constraint, and `deadlock`, to be true
    failed: bool

    # Retracing, walking and analysing
    wanted: Array[U32]
    trail: Buffer[int]
    scratch: Buffer[U32]
    random: int
    trigger: int
    loop: int
    walks: int
