"""Looks for the exits that proof/exits.py argues from: actions that are possible whatever values the clocks have.

A state has them if some action is possible whenever the invariants hold; or if, for each clock that an invariant
bounds, some action is possible when that clock reaches its bound.
"""

from tacheck.native.jit.memory import Array, Struct
from tacheck.native.kernel.actions import Actions, Candidate
from tacheck.native.kernel.frame import Constraint, Frame
from tacheck.native.kernel.grid import FOREVER, Bounds
from tacheck.verify.engines.states.kernel.packing import Field

ALWAYS, NOT_SURE = -1, -2


class Exits(Struct):
    inherited: Array[Bounds]  # `upper` is how high the clock can be there
    inherited_count: int
    fields: Array[Field]
    trusts_values: bool  # of exact clocks, as ceilings while time stands still

    # Of the state being expanded
    needed: bool  # being stuck here would answer the question
    found: bool
    time_is_free: bool  # nothing stops or bounds it
    ceilings: Array[int]  # by clock: the most that the invariants allow
    has_exit: Array[int]  # by clock: some action is possible when it gets there
    has_escapes: bool  # they have been chosen; see escapes.py
    ranks: Array[int]  # by cause: of one action, and the best of all
    best_ranks: Array[int]


def note_ceilings(exits: Exits, actions: Actions) -> None:
    frame = actions.frame
    exits.time_is_free = not actions.time_is_stopped
    for index in range(frame.grid.clock_count):
        is_known = exits.trusts_values and actions.time_is_stopped and exits.fields[index].was_exact
        exits.ceilings[index], exits.has_exit[index] = frame.clocks[index].value if is_known else FOREVER, False
    for index in range(exits.inherited_count):
        process = exits.inherited[index]
        location = frame.cells[process.slot]
        for entry in range(process.starts[location], process.starts[location + 1]):  # one for each clock
            bound = process.entries[entry]
            exits.ceilings[bound.clock] = min(exits.ceilings[bound.clock], bound.upper)
    for index in range(actions.invariants_end):
        constraint = frame.constraints[index]
        if constraint.right == frame.grid.clock_count:
            exits.ceilings[constraint.left] = min(exits.ceilings[constraint.left], constraint.true_bound)
            exits.time_is_free = False


def _waits_for(exits: Exits, frame: Frame, constraint: Constraint, in_target: bool, so_far: int) -> int:
    """The one clock that the action has to wait for, given that the constraints before came to `so_far`."""
    zero = frame.grid.clock_count
    left, right = frame.clocks[constraint.left], frame.clocks[constraint.right]
    left_known = constraint.left == zero or (in_target and left.is_set)
    right_known = constraint.right == zero or (in_target and right.is_set)
    if left_known and right_known:
        return so_far if left.value - right.value <= constraint.true_bound else NOT_SURE
    if constraint.right == zero:
        return so_far if exits.ceilings[constraint.left] <= constraint.true_bound else NOT_SURE
    if constraint.left != zero or so_far == NOT_SURE or -constraint.true_bound > exits.ceilings[constraint.right]:
        return NOT_SURE
    if constraint.true_bound >= 0:
        return so_far
    if exits.time_is_free:
        return so_far  # time passes without end, so any number of lower bounds will be met
    return constraint.right if so_far == ALWAYS or so_far == constraint.right else NOT_SURE


def awaited_clock(exits: Exits, actions: Actions, candidate: Candidate) -> int:
    """The clock at whose ceiling the applied action is certain to be possible; or ALWAYS, or NOT_SURE."""
    frame, clock = actions.frame, ALWAYS
    for member in range(candidate.start, candidate.end):
        offer = actions.offers[actions.members[member]]
        for index in range(offer.constraints, offer.constraints_end):  # those of one guard
            clock = _waits_for(exits, frame, frame.constraints[index], False, clock)
    for index in range(actions.target_constraints, frame.constraints.count):  # those of the invariants
        clock = _waits_for(exits, frame, frame.constraints[index], True, clock)
    return clock


def consider_exit(exits: Exits, actions: Actions, candidate: Candidate) -> None:
    """The candidate has been applied. Sets `found` once the exits seen so far suffice."""
    frame, clock = actions.frame, awaited_clock(exits, actions, candidate)
    if clock == ALWAYS:
        exits.found = True
    elif clock >= 0 and not actions.time_is_stopped:
        exits.has_exit[clock] = True
        for index in range(frame.grid.clock_count):
            if exits.ceilings[index] < FOREVER and not exits.has_exit[index]:
                return
        exits.found = True
