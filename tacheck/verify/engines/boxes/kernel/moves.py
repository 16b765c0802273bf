"""Which actions a box may take, and which it can take for certain."""

from tacheck.native.jit.memory import Struct
from tacheck.native.kernel.actions import (
    UNRANKED,
    Actions,
    Candidate,
    apply,
    combine_offers,
    enforce_priorities,
    gather_offers,
    priority_of,
    sender_of,
    undo,
)
from tacheck.native.kernel.model import IS_BROADCAST, RECEIVES, SENDS
from tacheck.native.signal import check_stop
from tacheck.verify.engines.boxes.kernel.box import (
    ENDLESS,
    PAUSED,
    Box,
    Window,
    is_sure,
    narrow,
    note_limits,
    open_window,
    take_rates,
)


class Moves(Struct):
    """Those of the box and the frame's cells. Windows, and `actions.max_delay`, are values of the reference."""

    actions: Actions
    box: Box
    stay: Window  # what the invariants allow
    window: Window  # of the action being tried


def survey_box(moves: Moves) -> None:
    actions, frame, box, stay, window = moves.actions, moves.actions.frame, moves.box, moves.stay, moves.window
    for index in range(box.clock_count):
        frame.clocks[index].rate, frame.clocks[index].source_rate = 1, 1
    gather_offers(actions)
    if not actions.time_is_stopped:
        take_rates(box, frame)
    open_window(stay, box.low, box.high if actions.time_is_stopped else ENDLESS)
    stay.tied_last = 0 if actions.time_is_stopped and box.is_anchored else ENDLESS
    narrow(stay, box, frame, 0, actions.invariants_end)
    note_limits(box, frame, 0, actions.invariants_end)
    actions.max_delay = stay.last
    for offer in actions.offers:
        check_stop(frame.signal)
        open_window(window, stay.first, stay.last)
        narrow(window, box, frame, offer.constraints, offer.constraints_end)
        offer.first, offer.last, offer.is_vague = window.first, window.last, not is_sure(window)
    combine_offers(actions)


def try_candidate(moves: Moves, candidate: Candidate, first: int, last: int) -> bool:
    """As `apply`, within that part of its window. The window of `moves` then says where it is possible."""
    actions, frame, window = moves.actions, moves.actions.frame, moves.window
    open_window(window, first, last)
    window.tied_first, window.tied_last = moves.stay.tied_first, moves.stay.tied_last
    for index in range(candidate.start, candidate.end):
        offer = actions.offers[actions.members[index]]
        narrow(window, moves.box, frame, offer.constraints, offer.constraints_end)
    is_valid = apply(actions, candidate)
    check_stop(frame.signal)
    if is_valid:
        narrow(window, moves.box, frame, actions.target_constraints, frame.constraints.count)
        window.last = window.last if actions.target_is_valid else -1
    return is_valid


def _may_have_other_receivers(actions: Actions, candidate: Candidate, first: int, last: int) -> bool:
    sender, others = sender_of(actions, candidate), 0
    if sender.direction != SENDS or not actions.model.channel_kinds[sender.channel] & IS_BROADCAST:
        return False
    for offer in actions.offers:
        check_stop(actions.frame.signal)
        if offer.is_vague and offer.direction == RECEIVES and offer.channel == sender.channel:
            others += offer.process != sender.process and max(first, offer.first) <= min(last, offer.last)
    for index in range(candidate.start, candidate.end):
        others -= index > candidate.start and actions.offers[actions.members[index]].is_vague
    return others > 0


def rank_candidates(moves: Moves) -> None:
    """One only blocks those of a lower priority where it is possible for all of the box."""
    actions, window = moves.actions, moves.window
    for candidate in actions.candidates:
        check_stop(actions.frame.signal)
        candidate.priority = UNRANKED
        if try_candidate(moves, candidate, candidate.first, candidate.last):
            candidate.first, candidate.last = window.first, window.last
            if is_sure(window) and not _may_have_other_receivers(actions, candidate, window.first, window.last):
                candidate.priority = priority_of(actions, candidate)
        undo(actions)
    enforce_priorities(actions)


def _has_sure_action(moves: Moves, first: int, last: int) -> bool:
    """One and the same, at all these values of the reference."""
    actions, window = moves.actions, moves.window
    for candidate in actions.candidates:
        check_stop(actions.frame.signal)
        if candidate.first <= first and last <= candidate.last:
            is_possible = try_candidate(moves, candidate, first, last) and is_sure(window)
            undo(actions)
            is_possible = is_possible and window.first == first and window.last == last
            if is_possible and not _may_have_other_receivers(actions, candidate, first, last):
                return True
    return False


def cannot_get_stuck(moves: Moves) -> bool:
    """An action is certain wherever time stops; or if it never does, in the end."""
    box, stay, is_bounded = moves.box, moves.stay, False
    if moves.actions.time_is_stopped:
        return _has_sure_action(moves, stay.first, stay.last)
    for index in range(box.clock_count):
        clock = box.ranges[index]
        if clock.form > PAUSED and clock.most < ENDLESS:
            first, last = max(stay.first, clock.most - clock.high), min(stay.last, clock.most - clock.low)
            least, clock.least, is_bounded = clock.least, clock.most, True
            has_exit = first > last or (not clock.most & 1 and _has_sure_action(moves, first, last))
            clock.least = least
            if not has_exit:
                return False
    return is_bounded or _has_sure_action(moves, ENDLESS // 2, ENDLESS // 2)
