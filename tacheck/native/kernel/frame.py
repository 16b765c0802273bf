"""What a model's own code works on."""

from tacheck.native.jit.memory import I32, Array, Buffer, Struct
from tacheck.native.kernel.grid import Grid
from tacheck.native.signal import Signal


class Clock(Struct):
    """Its value after a delay d is `value + rate * d`. An update that sets it makes the rate 0 until it is undone."""

    value: int
    rate: int
    is_set: bool  # by the action being tried
    source_value: int  # what `undo` goes back to
    source_rate: int


class Constraint(Struct):
    """`left - right <= bound`."""

    left: int
    right: int
    bound: int
    true_bound: int  # even if it is ignored; and as written even if it is closed, unless the grid is symbolic


class Probe(Struct):
    """The moment at which a query's predicate is evaluated."""

    delay: int
    changes_at: int  # the next delay at which a constraint in it turns
    max_delay: int
    enabled_until: int  # the last delay after which any action is possible
    optimistic: bool  # take every constraint, and `deadlock`, to be true
    answers: Array[int]  # on a symbolic grid: the truth of each constraint in turn; those after them are false
    answer_count: int


class Frame(Struct):
    """One for each thread. A model's code reads the fields up to `power`."""

    signal: Signal
    overflow: int  # the address of the model's record of them
    imports: Array[int]  # the addresses of its external functions
    paid: int  # it adds each price to this
    write: int  # the addresses of hooks.py, down to `power`
    constrain: int
    set_clock: int
    set_rate: int
    holds: int
    deadlocked: int
    power: int

    grid: Grid
    probe: Probe
    cells: Array[I32]
    width: int  # the number of cells
    clocks: Array[Clock]
    constraints: Buffer[Constraint]
    reading_source: bool  # the invariants being evaluated are the state's own, not a target's
    rates_given: Array[
        int
    ]  # by the network's clocks: `evaluation` when an invariant last gave it a rate, plus that rate
    evaluation: int  # goes up by 2 for each evaluation of a state's invariants
    rates_clash: bool  # in this one
    exceeded_site: int  # a bound that varies is larger than assumed, so the search is void; else -1
    exceeded_value: int

    # What the action being tried has changed
    dirty: Array[int]  # by slot: whether it is in `changed`
    changed: Array[int]  # the slots written, and what they held
    old_values: Array[int]
    changed_count: int
    set_clocks: Array[int]
    set_count: int
