"""A network as tables, which point to its compiled code."""

from tacheck.native.jit.memory import HALTED, Array, Struct

FAILED = HALTED  # what a model's code returns after an invalid evaluation
DISABLED = -1  # what a false guard returns; a true one returns its channel

# Kinds of location, edge and channel
NORMAL, URGENT, COMMITTED = 0, 1, 2
INTERNAL, SENDS, RECEIVES, FAULTY = 0, 1, 2, 3
IS_URGENT, IS_BROADCAST = 1, 2


class Edge(Struct):
    guard: int  # the address of its code, or 0 for none; likewise `update`, `afterwards` and `invariant`
    update: int
    afterwards: int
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
    price: int  # code that pays for one unit of time, or 0


class Process(Struct):
    slot: int
    member: int  # which of its template's processes it is
    priority: int
    locations: Array[Location]
    first_footprint: int
    is_exposed: bool  # its invariants read a variable or clock that is not its own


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
    channel_kinds: Array[int]
    channel_priorities: Array[int]
    default_priority: int
    has_urgent_channels: bool
    has_priorities: bool
