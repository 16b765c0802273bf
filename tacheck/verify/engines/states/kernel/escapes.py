"""Chooses the exits that proof/escapes.py argues from: one way on for each cause that can stop time in a state.

A cause is a clock at its ceiling, or urgency. Of the actions that are certain to be possible then, those of the highest
rank are chosen. The rank looks at no clock value, and like processes get like ranks.
"""

from tacheck.native.jit.memory import call
from tacheck.native.kernel.actions import Actions, Candidate, apply, undo
from tacheck.native.kernel.grid import FOREVER
from tacheck.native.kernel.model import NORMAL
from tacheck.native.signal import check_stop
from tacheck.verify.engines.states.kernel.exits import ALWAYS, NOT_SURE, Exits, awaited_clock

# The ranks. Only the last has a meaning for the argument; the others guess which action gets nearer to a delay.
_NO_EXIT, _ANY, _MOVES_ON, _RELIEVES, _RESTARTS = range(5)


def _is_cause(exits: Exits, actions: Actions, cause: int) -> bool:
    """A clock, or after the last one urgency."""
    if cause == actions.frame.grid.clock_count:
        return actions.time_is_stopped
    return not actions.time_is_stopped and exits.ceilings[cause] < FOREVER


def _moves_on(actions: Actions, candidate: Candidate) -> bool:
    """A process that may be the one to hold time back goes elsewhere. The action has been applied."""
    frame = actions.frame
    for member in range(candidate.start, candidate.end):
        offer = actions.offers[actions.members[member]]
        process = actions.model.processes[offer.process]
        if offer.edge.urgent and actions.time_is_stopped and not actions.frozen:
            return True
        for index in range(frame.changed_count):
            if frame.changed[index] == process.slot and frame.old_values[index] != offer.edge.target:
                source = process.locations[frame.old_values[index]]
                if (source.kind != NORMAL) if actions.time_is_stopped else (source.invariant != 0):
                    return True
    return False


def _rank(exits: Exits, actions: Actions, candidate: Candidate) -> None:
    """Fills in `ranks` for the action that has been applied."""
    frame, count = actions.frame, actions.frame.grid.clock_count
    awaited = awaited_clock(exits, actions, candidate) if actions.target_is_valid else NOT_SURE
    for index in range(frame.set_count):
        if frame.clocks[frame.set_clocks[index]].value:
            awaited = NOT_SURE
    plain = _MOVES_ON if _moves_on(actions, candidate) else _ANY
    for cause in range(count + 1):  # one for each clock
        exits.ranks[cause] = _NO_EXIT
        is_exit = awaited == cause if awaited >= 0 else awaited == ALWAYS
        if is_exit and _is_cause(exits, actions, cause):
            if cause == count:
                exits.ranks[cause] = _RELIEVES if actions.frozen_after < actions.frozen else plain
            else:
                exits.ranks[cause] = _RESTARTS if frame.clocks[cause].is_set and exits.ceilings[cause] else _RELIEVES
    if awaited == NOT_SURE or actions.time_is_stopped:
        return
    start = frame.constraints.count
    for index in range(actions.model.guarded_count):
        process = actions.model.guarded[index]
        invariant = process.locations[frame.cells[process.slot]].invariant
        if invariant:
            call(invariant, frame, frame.cells, process.member, 0)
    for index in range(start, frame.constraints.count):  # those of the invariants
        bound = frame.constraints[index]
        still_binds = bound.right == count and bound.true_bound <= exits.ceilings[bound.left]
        if still_binds and exits.ranks[bound.left] == _RELIEVES:
            exits.ranks[bound.left] = plain
    frame.constraints.count = start


def choose_escapes(exits: Exits, actions: Actions) -> bool:
    """False if some cause has none. The ceilings have been noted."""
    count = actions.frame.grid.clock_count
    for cause in range(count + 1):  # one for each clock
        exits.best_ranks[cause] = _NO_EXIT
    for candidate in actions.candidates:
        if apply(actions, candidate):
            _rank(exits, actions, candidate)
            for cause in range(count + 1):  # one for each clock
                exits.best_ranks[cause] = max(exits.best_ranks[cause], exits.ranks[cause])
        undo(actions)
        check_stop(actions.frame.signal)
    for cause in range(count + 1):  # one for each clock
        if _is_cause(exits, actions, cause) and exits.best_ranks[cause] == _NO_EXIT:
            return False
    return True


def may_repeat(exits: Exits, actions: Actions, candidate: Candidate) -> bool:
    """Whether the action that has been applied is chosen for a cause that it does not put off."""
    _rank(exits, actions, candidate)
    for cause in range(actions.frame.grid.clock_count + 1):  # one for each clock
        if _NO_EXIT < exits.ranks[cause] == exits.best_ranks[cause] < _RESTARTS:
            return True
    return False
