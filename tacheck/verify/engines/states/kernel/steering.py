"""Steers random walks towards an edge that none has taken yet, such as one for a missed deadline; or to the target.

An edge's *slack* in a state is how much longer time would have to pass for its guard to hold, as a part of the guard's
constant. The walk that has come nearest is kept, and other walks branch off from it. When they stop coming nearer,
that edge is set aside.

The target's slack is its distance by the guide. Of two states that are as far, the one after the rarer edge is nearer.
When walks stop coming nearer to the target, they start afresh.
"""

from tacheck.native.jit.memory import U32, Array, Buffer, Struct, call
from tacheck.native.kernel.actions import Actions, footprint_of
from tacheck.native.kernel.grid import NEVER
from tacheck.native.kernel.model import RECEIVES
from tacheck.native.kernel.words import copy_words
from tacheck.native.signal import check_stop

LAST = 1 << 16
OFTEN = 8  # times that an edge has been taken
OPEN, SET_ASIDE, TAKEN = range(3)
_WHOLE = 1 << 24  # the slack of a guard that is as far off as can be
_PATIENCE = 1 << 13  # steps that come no nearer to such a guard; for a nearer one, up to 64 times as many
_MOST_WORDS = 1 << 22  # of the states of one walk. Only a guard on a clock is worth all of them


class Trail(Struct):
    """A walk up to where it came nearest."""

    records: Buffer[U32]  # of the state before each step
    ends: Buffer[int]  # ... and how much of the output comes before that step
    choices: Buffer[int]  # for each step, where in its window it fired, from 0 to LAST; or -1 if it had no choice
    output: Buffer[int]
    slack: int
    edge: int  # its footprint; 0 for the target
    steps: int
    style: int


class Steering(Struct):
    guide: int  # its code, if the aim is the target; else 0
    rarity: int  # how often the rarest edge of the last step had been taken before, up to OFTEN
    edges: Array[int]  # by footprint: OPEN, SET_ASIDE or TAKEN
    edge_count: int
    current: Trail
    nearest: Trail
    next_choice: int  # the step of the nearest walk from which its choices have not been repeated
    failures: int  # steps since `nearest` last came nearer
    owed: int  # steps, to the walks that branch off


def note_state(steering: Steering, actions: Actions, record: Array[U32], words: int, output_count: int) -> None:
    """The state has been surveyed."""
    trail, frame = steering.current, actions.frame
    if trail.records.count > (_MOST_WORDS if frame.grid.clock_count and not steering.guide else _MOST_WORDS >> 4):
        return
    copy_words(trail.records.extend(words), record, words)
    trail.ends.append(output_count)
    trail.choices.append(-1)
    if steering.guide:
        distance = min(max(call(steering.guide, frame, frame.cells, 0, 0), 0), _WHOLE)
        slack = distance * (_WHOLE >> 2) + steering.rarity
        if slack < trail.slack + (steering.rarity < OFTEN):
            trail.slack, trail.steps = slack, trail.ends.count
        return
    for offer in actions.offers:
        check_stop(frame.signal)
        is_ahead = actions.max_delay < offer.first <= offer.last and offer.direction != RECEIVES
        if is_ahead and steering.edges[footprint_of(actions, offer)] == OPEN:
            constant = offer.first
            for index in range(offer.constraints, offer.constraints_end):
                check_stop(frame.signal)
                constant = max(constant, -frame.constraints[index].bound)
            slack = (offer.first - actions.max_delay) * _WHOLE // constant
            if slack < trail.slack:
                trail.slack, trail.edge, trail.steps = slack, footprint_of(actions, offer), trail.ends.count


def branch_off(
    steering: Steering, step: int, record: Array[U32], words: int, output: Buffer[int], actions: Actions
) -> None:
    """Sets up a walk whose first steps are those of the nearest. With none, `record` is left as it is."""
    trail, nearest = steering.current, steering.nearest
    trail.records.count, trail.ends.count, trail.choices.count, trail.slack, output.count = 0, 0, 0, NEVER, 0
    steering.next_choice, steering.rarity = step, OFTEN
    for index in range(step):
        check_stop(actions.frame.signal)
        copy_words(trail.records.extend(words), nearest.records.data + index * words, words)
        trail.ends.append(nearest.ends[index])
        trail.choices.append(nearest.choices[index])
    if step:
        copy_words(record, nearest.records.data + step * words, words)
        for index in range(nearest.ends[step]):
            check_stop(actions.frame.signal)
            output.append(nearest.output[index])


def repeated_choice(steering: Steering, actions: Actions) -> int:
    """The next that the nearest walk made, or -1."""
    choices = steering.nearest.choices
    while steering.next_choice < choices.count:
        check_stop(actions.frame.signal)
        steering.next_choice += 1
        if choices[steering.next_choice - 1] >= 0:
            return choices[steering.next_choice - 1]
    return -1


def note_choice(steering: Steering, choice: int) -> None:
    choices = steering.current.choices
    if choices.count:
        choices[choices.count - 1] = choice


def judge(steering: Steering, steps: int, output: Buffer[int], actions: Actions) -> None:
    """After a walk of that many new steps."""
    trail, nearest = steering.current, steering.nearest
    steering.failures += steps
    is_stale = steering.failures > _PATIENCE * min(max(_WHOLE // (nearest.slack + 1), 1), 64)
    if nearest.slack < NEVER and (is_stale or steering.edges[nearest.edge] == TAKEN):
        steering.edges[nearest.edge] = max(steering.edges[nearest.edge], OPEN if steering.guide else SET_ASIDE)
        nearest.slack = NEVER
    if trail.slack == NEVER and nearest.slack == NEVER and is_stale:
        steering.failures = 0
        for edge in range(steering.edge_count):
            steering.edges[edge] = TAKEN if steering.edges[edge] == TAKEN else OPEN
    elif trail.slack <= nearest.slack and trail.slack < NEVER and steering.edges[trail.edge] == OPEN:
        steering.failures = 0 if trail.slack < nearest.slack else steering.failures
        trail.output.count = 0
        for index in range(trail.ends[trail.steps - 1]):
            check_stop(actions.frame.signal)
            trail.output.append(output[index])
        steering.current, steering.nearest = nearest, trail
