"""One thread's part in a search."""

from tacheck.native.jit.memory import U32, Array, Buffer, Struct
from tacheck.native.kernel.actions import Actions
from tacheck.native.kernel.frame import Frame
from tacheck.verify.engines.states.kernel.exits import Exits
from tacheck.verify.engines.states.kernel.packing import Packer
from tacheck.verify.engines.states.kernel.persistence import Persistence
from tacheck.verify.engines.states.kernel.shards import Findings, Goal, Search, Shard
from tacheck.verify.engines.states.kernel.store import Store
from tacheck.verify.engines.states.kernel.symmetry import Group

# What becomes of successors
STORE, RETRACE, WALK, DISCARD = range(4)

# What decides which state is expanded next
OLDEST, NEWEST, FEWEST_STEPS, BEST_SCORE, NEAREST = range(5)


class Policy(Struct):
    order: int
    skipping: bool  # fire at the earliest delay alone, where waiting afterwards comes to the same
    commutes: bool  # take independent edges in one order only
    ends_only: bool  # leave out the inside of each window
    ticks: bool  # store the next tick instead of firing at every delay
    chooses_escapes: bool  # keep their edges, and not those of all the states in which time does not go on


class Worker(Struct):
    goal: Goal
    policy: Policy
    search: Search
    frame: Frame
    actions: Actions
    packer: Packer
    store: Store
    exits: Exits
    persistence: Persistence
    groups: Array[Group]
    group_count: int

    shard: Shard  # gets the successors
    findings: Findings  # gets the reports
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
    distance: int  # of the successor from the target, by the guide
    keeps_edges: bool  # it has a mark of some lane, or may be in a trap
    failed: bool  # a predicate could not be evaluated


def report(w: Worker, event: int, delay: int) -> None:
    findings = w.findings
    if not findings.event:
        findings.event, findings.node, findings.delay = event, w.node, delay


def has_news(w: Worker) -> bool:
    """Whether the search must end or start again. Passes a bound that was exceeded on to the shard."""
    frame, shard = w.frame, w.shard
    if frame.exceeded_site >= 0:
        shard.exceeded_site, shard.exceeded_value, frame.exceeded_site = frame.exceeded_site, frame.exceeded_value, -1
    return w.findings.event != 0 or shard.exceeded_site >= 0
