"""What one run is made of."""

from tacheck.native.jit.memory import HALTED, Array, Buffer, Halt, Struct, call
from tacheck.native.signal import Signal

# Why a run has failed. A run that was only stopped has no fault.
INVALID, ZENO, ENDLESS, RUNAWAY, PAST_ZENO = 1, 2, 3, 4, 5
# What a bound is on, and what is asked of a run
TIME, CLOCK, STEPS = 0, 1, 2
NOTHING, UNTIL, MITL, LEAST, GREATEST = 0, 1, 2, 3, 4
# The operators of MITL
PREDICATE, NEGATION, BOTH, NEXT, TILL = 0, 1, 2, 3, 4

# Two more bits of `truths`: the clock that a bound is on has passed it, or has almost reached it
BEYOND, NEAR = 1 << 60, 1 << 61
# That clock's `approach`: it has never been far from the bound; it is far now; it was far, and is near now
UNSEEN, FAR, CLOSING = 0, 1, 2
MOST_GAPS = 256


class Code(Struct):
    """One of the model's functions, with its arguments."""

    entry: int
    member: int
    choice: int
    process: int  # whose invariant it is; else -1


class Part(Struct):
    """Of an MITL formula, as in experiment.py. It holds in the run's stretches from `start` up to `end`."""

    op: int
    left: int
    right: int
    first: float
    last: float
    start: int
    end: int


class Item(Struct):
    value: float
    peak: float  # the greatest magnitude so far
    last: int  # its last two points, counting from 1
    before: int


class Point(Struct):
    item: int
    measure: float
    value: float


class Moment(Struct):
    """For MITL: the initial state, that after a transition, or one in a delay at which a predicate changes."""

    time: float
    rank: int  # how many came before it at the same time
    truths: int
    is_arrival: bool  # it is not in a delay


class Mark(Struct):
    """A place in a run. Times that are within `blur` of each other count as one."""

    time: float
    rank: int
    blur: float


class Stretch(Struct):
    start: int  # a mark
    end: int


class Gap(Struct):
    """A quantity that does not change evenly: the difference of a comparison's sides, or an item."""

    value: float
    at_start: float
    halfway: float
    item: int  # or -1


class Run(Struct):
    """A model's code has it for its frame, and uses the fields up to `result`."""

    spacing = 16

    signal: Signal
    overflow: int
    imports: Array[int]
    power: int
    constrain: int  # the addresses of hooks.py, down to `report`
    compare: int
    track: int
    rounding: int
    clipped: int
    draw: int
    report: int
    result: float  # of a rate or a weight

    # After the `width` cells comes the slope of each: a clock's rate, or NaN if that is not constant during a delay.
    # After those comes the present rate of each clock, which is NaN unless an invariant sets it.
    cells: Array[int]
    reals: Array[float]  # the same memory
    width: int
    clocks: Array[int]  # their slots
    clock_count: int

    # The query
    look: int  # its code, which reports the items and gives the truth of each predicate as one bit
    is_timed: bool  # it reads clocks
    bound_kind: int
    bound: float
    aim: int
    is_always: bool
    parts: Array[Part]
    part_count: int
    items: Array[Item]  # and after them the bound's clock
    item_count: int
    precision: float  # of items between the points at which they are seen, as a share of their peaks
    is_recording: bool
    is_traced: bool  # after a transition, `origins` has the clocks as they were before it

    # How far it has come
    random0: int
    random1: int
    random2: int
    random3: int
    now: float
    horizon: float  # the time at which a delay is cut short
    steps: int
    rounds: int  # each is a delay, and as a rule a transition
    is_seen: bool  # the state that the last transition led to
    is_over: bool
    fault: int
    value: float  # the outcome so far: 1 or 0, or the extreme
    measure: float  # of what the bound is on: the time, a clock or the number of steps
    truths: int  # of the predicates, one bit each
    points: Buffer[Point]
    moments: Buffer[Moment]
    marks: Buffer[Mark]
    stretches: Buffer[Stretch]

    # Whether it gets anywhere. That is judged after each spell of work; `_before` is as of the last judgement.
    work: int
    highest: float  # of the measure
    highest_before: float
    now_before: float
    steps_before: int
    idle_spells: int  # in a row, in which the measure has not grown
    approach: int
    alarmed_at: float  # when a watched guard last changed
    hurries: int  # how often in a row it changed again in next to no time
    lapses: int  # how often the guards were skipped for that
    has_ever_lapsed: bool  # in any run so far

    # What the conditions that have just been evaluated say of time
    first: float  # the delays that their constraints allow
    last: float
    is_loose: bool  # they also have parts that can only be asked whether they hold now
    turns_at: float  # the delay until one of the query's linear comparisons next changes
    signature: int  # a hash of the other comparisons' signs
    zeros: int  # how many of those have equal sides
    nearest: float  # the smallest gap among them that is not 0
    gaps: Array[Gap]
    gap_count: int
    band: float  # a gap that is no wider counts as 0

    # A delay
    rates: Buffer[Code]
    watched: Buffer[Code]  # loose invariants, and loose guards on urgent channels
    alarm: int  # a hash of those guards' values
    blocker: int  # a process whose invariant does not hold; else -1
    began: float
    elapsed: float
    origins: Array[float]  # by clock: its value when the delay began; with an ODE, after `elapsed`
    odes: Array[int]  # clocks, by number
    ode_count: int
    stages: Array[float]
    tableau: Array[float]
    stride: float  # the next step to try
    gaps_before: int  # how many the last step had


def fail(run: Run, fault: int) -> None:
    run.fault = fault
    raise Halt


def evaluate(run: Run, address: int, member: int, choice: int) -> int:
    result = call(address, run, run.cells, member, choice)
    if result == HALTED:
        fail(run, INVALID)
    return result


def keep_clocks(run: Run) -> None:
    for clock in range(run.clock_count):
        run.origins[clock] = run.reals[run.clocks[clock]]


def add_code(codes: Buffer[Code], address: int, member: int, choice: int, process: int) -> None:
    code = codes.extend(1)[0]
    code.entry, code.member, code.choice, code.process = address, member, choice, process
