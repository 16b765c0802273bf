"""One thread's part in a search."""

from tacheck.engines.native.kernel.actions import Actions
from tacheck.engines.native.kernel.frame import Frame
from tacheck.engines.states.kernel.exits import Exits
from tacheck.engines.states.kernel.packing import Packer
from tacheck.engines.states.kernel.shards import Search, Shard
from tacheck.engines.states.kernel.store import Store
from tacheck.jit.memory import U32, Array, Buffer, Struct

# What becomes of successors
STORE, RETRACE, WALK, DISCARD = range(4)

# What decides which state is expanded next
OLDEST, NEWEST, FEWEST_STEPS, BEST_SCORE = range(4)


class Goal(Struct):
    target: int  # the code of the predicate sought, or 0
    stay: int  # ... of the one that a maximal run must keep
    item: int  # ... of the integer to optimise
    measured: int  # a clock, or -1
    progress: int  # if time must diverge, the clock that shows a unit to have passed; else -1
    maximises: bool
    optimises: bool
    ends_at_best: bool  # nothing that follows a state scores better than the state itself
    asks_deadlock: bool


class Policy(Struct):
    order: int
    skipping: bool  # fire at the earliest delay alone, where waiting afterwards comes to the same
    commutes: bool  # take independent edges in one order only
    ends_only: bool  # leave out the inside of each window
    ticks: bool  # store the next tick instead of firing at every delay


class Worker(Struct):
    goal: Goal
    policy: Policy
    search: Search
    frame: Frame
    actions: Actions
    packer: Packer
    store: Store
    exits: Exits

    shard: Shard  # gets the reports and the successors
    purpose: int
    wanted: Array[U32]  # the record to which a step is sought
    output: Buffer[int]  # what an entry point leaves for Python to read

    # The state being expanded
    node: int
    priority: int  # with which it waited
    arrival: int  # the footprint of the edge that led to it; 0 unless edges commute
    keep: int  # the longest delay that it and a liveness query allow
    resume: int  # the delay from which a successor takes over the rest of the windows
    trigger: int  # on a walk: the delay at which a leads-to is triggered
    candidate: int  # the one being fired
    failed: bool  # a predicate could not be evaluated


def report(w: Worker, event: int, delay: int) -> None:
    shard = w.shard
    if not shard.event:
        shard.event, shard.event_node, shard.event_delay = event, w.node, delay


def has_news(w: Worker) -> bool:
    """Whether the search must end or start again. Passes a bound that was exceeded on to the shard."""
    frame, shard = w.frame, w.shard
    if frame.exceeded_site >= 0:
        shard.exceeded_site, shard.exceeded_value, frame.exceeded_site = frame.exceeded_site, frame.exceeded_value, -1
    return shard.event != 0 or shard.exceeded_site >= 0
