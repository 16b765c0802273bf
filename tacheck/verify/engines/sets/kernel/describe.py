"""Writes out what a state can do, whatever its clocks are. The grid is symbolic, so constraints are only collected.

A *list* is its length and then its items; a constraint is its two clocks and its bound.
"""

from tacheck.native.jit.memory import Array, Buffer, call
from tacheck.native.kernel.actions import (
    MOST_REFUSALS,
    UNRANKED,
    Actions,
    Candidate,
    apply,
    list_invariant,
    priority_of,
    sender_of,
    survey,
    undo,
    write_action,
)
from tacheck.native.kernel.frame import Frame
from tacheck.native.kernel.model import IS_BROADCAST, RECEIVES, SENDS
from tacheck.native.signal import check_stop


def _open_list(output: Buffer[int]) -> int:
    output.append(0)
    return output.count


def _close_list(output: Buffer[int], start: int) -> None:
    output[start - 1] = output.count - start


def _write_constraints(frame: Frame, first: int, end: int, output: Buffer[int]) -> None:
    for index in range(first, end):  # those of one guard, or of the invariants
        constraint = frame.constraints[index]
        output.append(constraint.left)
        output.append(constraint.right)
        output.append(constraint.true_bound)


def _list_constraints(frame: Frame, first: int, end: int, output: Buffer[int]) -> None:
    start = _open_list(output)
    _write_constraints(frame, first, end, output)
    _close_list(output, start)


def _list_refusals(actions: Actions, candidate: Candidate, output: Buffer[int]) -> None:
    """The guards that must be false for a broadcast to have no other receivers."""
    start, sender = _open_list(output), sender_of(actions, candidate)
    if sender.direction == SENDS and actions.model.channel_kinds[sender.channel] & IS_BROADCAST:
        for offer in actions.offers:
            check_stop(actions.frame.signal)
            stays_out = offer.direction == RECEIVES and offer.channel == sender.channel
            for index in range(candidate.start, candidate.end):
                stays_out = stays_out and actions.offers[actions.members[index]].process != offer.process
            if stays_out:
                _list_constraints(actions.frame, offer.constraints, offer.constraints_end, output)
    _close_list(output, start)


def _list_timing(actions: Actions, candidate: Candidate, is_valid: bool, output: Buffer[int]) -> None:
    """Four lists: its guards, those that must be false, the clocks that it sets, and the target's invariants."""
    frame, timing = actions.frame, _open_list(output)
    start = _open_list(output)
    for index in range(candidate.start, candidate.end):
        offer = actions.offers[actions.members[index]]
        _write_constraints(frame, offer.constraints, offer.constraints_end, output)
    _close_list(output, start)
    _list_refusals(actions, candidate, output)
    start = _open_list(output)
    for index in range(frame.set_count):
        output.append(frame.set_clocks[index])
        output.append(frame.clocks[frame.set_clocks[index]].value)
    _close_list(output, start)
    _list_constraints(frame, actions.target_constraints, frame.constraints.count if is_valid else 0, output)
    _close_list(output, timing)


def describe(actions: Actions, forgotten: Array[int], output: Buffer[int]) -> None:
    """Whether time is stopped, and lists of the stopped clocks and of the invariants. Then for each action its
    priority, a list of its timing, one of the slots that it changes with their values, and one with the action itself.
    """
    frame = actions.frame
    for index in range(frame.grid.clock_count):
        frame.clocks[index].rate, frame.clocks[index].source_rate = 1, 1
    survey(actions)
    if actions.refusals > MOST_REFUSALS:
        return
    output.count = 0
    output.append(actions.time_is_stopped)
    start = _open_list(output)
    for index in range(frame.grid.clock_count):
        if not frame.clocks[index].rate:
            output.append(index)
    _close_list(output, start)
    _list_constraints(frame, 0, actions.invariants_end, output)
    for candidate in actions.candidates:
        is_valid = apply(actions, candidate)
        check_stop(frame.signal)
        if actions.target_is_valid or not is_valid:
            output.append(priority_of(actions, candidate) if is_valid else UNRANKED)
            _list_timing(actions, candidate, is_valid, output)
            start = _open_list(output)
            for index in range(frame.changed_count):
                slot = frame.changed[index]
                if not forgotten[slot]:
                    output.append(slot)
                    output.append(frame.cells[slot])
            _close_list(output, start)
            start = _open_list(output)
            write_action(actions, candidate, output)
            _close_list(output, start)
        undo(actions)


def list_invariants(actions: Actions, output: Buffer[int]) -> None:
    """A list for each process."""
    frame, output.count = actions.frame, 0
    for index in range(actions.model.process_count):
        frame.constraints.count = 0
        list_invariant(actions, actions.model.processes[index])
        _list_constraints(frame, 0, frame.constraints.count, output)


def evaluate(frame: Frame, code: int, output: Buffer[int]) -> None:
    """The value of a part of the query, with the probe's answers; then the constraints that it asked about."""
    frame.constraints.count, output.count = 0, 0
    output.append(call(code, frame, frame.cells, 0, 0))
    check_stop(frame.signal)
    _write_constraints(frame, 0, frame.constraints.count, output)
