"""Shows that a state cannot be stuck, whatever real values its clocks have.

That is so if some action is possible whenever the invariants hold. It is also so if, for each clock that an invariant
bounds, some action is possible when that clock reaches its bound: time can pass until the first one does. Since this
looks at no clock value, it may be combined with dominance and with the closure.
"""

from tacheck.engines.native.kernel.data import FOREVER, Candidate, Constraint, Worker

_ALWAYS, _NOT_SURE = -1, -2


def note_ceilings(w: Worker) -> None:
    zero, w.time_is_free = w.plan.clock_count, not w.time_is_stopped
    for index in range(zero):
        w.clocks[index].ceiling, w.clocks[index].has_exit = FOREVER, False
    for index in range(w.plan.ceilings_count):
        process = w.plan.ceilings[index]
        location = w.cells[process.slot]
        for entry in range(process.starts[location], process.starts[location + 1]):
            clock = w.clocks[process.entries[entry].clock]
            clock.ceiling = min(clock.ceiling, process.entries[entry].upper)
    for index in range(w.invariants_end):
        constraint = w.constraints[index]
        if constraint.right == zero:
            clock = w.clocks[constraint.left]
            clock.ceiling = min(clock.ceiling, constraint.true_bound)
            w.time_is_free = False


def _waits_for(w: Worker, constraint: Constraint, in_target: bool, so_far: int) -> int:
    """The one clock that the action has to wait for, given that the constraints before came to `so_far`."""
    zero = w.plan.clock_count
    left, right = w.clocks[constraint.left], w.clocks[constraint.right]
    left_known = constraint.left == zero or (in_target and left.is_set)
    right_known = constraint.right == zero or (in_target and right.is_set)
    if left_known and right_known:
        return so_far if left.value - right.value <= constraint.true_bound else _NOT_SURE
    if constraint.right == zero:
        return so_far if left.ceiling <= constraint.true_bound else _NOT_SURE
    if constraint.left != zero or so_far == _NOT_SURE or -constraint.true_bound > right.ceiling:
        return _NOT_SURE
    if constraint.true_bound >= 0:
        return so_far
    if w.time_is_free:
        return so_far  # time passes without end, so any number of lower bounds will be met
    return constraint.right if so_far == _ALWAYS or so_far == constraint.right else _NOT_SURE


def consider_exit(w: Worker, candidate: Candidate) -> None:
    """The candidate has been applied. Sets `w.certified` once the exits seen so far suffice."""
    clock = _ALWAYS
    for member in range(candidate.start, candidate.end):
        offer = w.offers[w.members[member]]
        for index in range(offer.constraints, offer.constraints_end):
            clock = _waits_for(w, w.constraints[index], False, clock)
    for index in range(w.target_constraints, w.constraints.count):
        clock = _waits_for(w, w.constraints[index], True, clock)
    if clock == _ALWAYS:
        w.certified = True
    elif clock >= 0 and not w.time_is_stopped:
        w.clocks[clock].has_exit = True
        for index in range(w.plan.clock_count):
            if w.clocks[index].ceiling < FOREVER and not w.clocks[index].has_exit:
                return
        w.certified = True
