"""Expands nodes in the order of time, until no box grows any more or one may hold what is sought."""

from tacheck.native.jit.memory import Buffer, Halt, Struct, call
from tacheck.native.kernel.actions import Candidate, undo, write_action
from tacheck.native.kernel.frame import Frame
from tacheck.native.kernel.heap import pop
from tacheck.native.kernel.hooks import DEADLOCK
from tacheck.native.kernel.model import FAILED
from tacheck.native.signal import check_stop
from tacheck.verify.engines.boxes.kernel.box import (
    ENDLESS,
    Box,
    Caps,
    arrive,
    copy_box,
    down,
    find_caps,
    highest,
    lowest,
    narrow_by,
    note_limits,
    open_window,
    up,
)
from tacheck.verify.engines.boxes.kernel.moves import (
    Moves,
    cannot_get_stuck,
    rank_candidates,
    survey_box,
    try_candidate,
)
from tacheck.verify.engines.boxes.kernel.store import LATE, STAYING, Store, lateness, make_key, node_of, put, unpack

PAUSED, EXHAUSTED, FOUND, EXCEEDED, HALT = range(5)
NO_SCORE = -2 * ENDLESS


class Goal(Struct):
    target: int  # the addresses of the query's code, or 0
    stay: int
    item: int
    asks_deadlock: bool
    is_divergent: bool
    sign: int  # 1 if the greatest value is sought, -1 if the least; else 0
    measured: int  # the clock, or -1
    cap: int  # up to where it is followed


class Search(Struct):
    frame: Frame
    moves: Moves
    store: Store
    caps: Caps
    goal: Goal
    after: Box
    is_real: bool  # boxes are single states, and actions are taken at the ends of their windows
    effort: int
    outcome: int
    node: int  # that is being expanded
    tag: int
    answers: Buffer[int]
    turns_at: int  # the next value of the reference at which a constraint of the query does
    visits: Buffer[int]  # of real states. Each is the one before it, the delay, and the action
    visit: int
    arcs: Buffer[int]  # pairs of nodes that are STAYING

    score: int  # the best value, times the sign
    found_visit: int
    found_delay: int
    premise_has_held: bool
    time_stops: bool  # or so it seemed


def _add(s: Search, tag: int, time: int) -> None:
    make_key(s.store, s.after)
    number = node_of(s.store, s.after, tag)
    put(s.store, number, s.after, time, False)
    if s.tag & STAYING:
        s.arcs.append(s.node)
        s.arcs.append(number)


def _add_real(s: Search, candidate: Candidate, time: int, delay: int) -> None:
    store, late, visit = s.store, lateness(s.after), s.visits.count
    make_key(store, s.after)
    for side in range(2):
        number = node_of(store, s.after, side * LATE)
        node = store.nodes[number]
        if node.visit < 0 or (late > node.lateness if side else late < node.lateness):
            if visit == s.visits.count:
                s.visits.append(s.visit)
                s.visits.append(delay)
                write_action(s.moves.actions, candidate, s.visits)
            node.visit, node.lateness = visit, late
            put(store, number, s.after, time, True)


def _fire(s: Search, candidate: Candidate, first: int, last: int) -> None:
    """The action has been applied."""
    actions, frame, window, after = s.moves.actions, s.frame, s.moves.window, s.after
    s.effort += 2
    copy_box(after, s.moves.box)
    for index in range(candidate.start, candidate.end):
        offer = actions.offers[actions.members[index]]
        note_limits(after, frame, offer.constraints, offer.constraints_end)
    note_limits(after, frame, actions.target_constraints, frame.constraints.count)
    if arrive(after, frame, first, last, window.tied_first == window.tied_last and first == last):
        time = s.store.nodes[s.node].time + (first if after.is_anchored else 0)
        if s.is_real:
            _add_real(s, candidate, time, first - s.moves.box.low)
        else:
            _add(s, s.tag & STAYING, time)


def _fire_all(s: Search) -> None:
    moves, window, latest = s.moves, s.moves.window, -1
    if moves.actions.model.has_priorities:
        rank_candidates(moves)
    for candidate in moves.actions.candidates:
        check_stop(s.frame.signal)
        if candidate.first > candidate.last:
            continue
        if not try_candidate(moves, candidate, candidate.first, candidate.last):
            s.outcome = s.outcome if s.is_real else FOUND
        elif window.first <= window.last:
            latest, first, last = max(latest, window.last), up(window.first), down(window.last)
            find_caps(s.after, s.frame, s.caps)
            if not s.is_real:
                _fire(s, candidate, down(window.first), up(window.last))
            elif first <= last:
                _fire(s, candidate, first, first)
                if first < last < ENDLESS // 2:
                    _fire(s, candidate, last, last)
        undo(moves.actions)
    s.time_stops |= latest < moves.stay.last < ENDLESS // 2


def _target_at(s: Search, at: int, is_stuck: bool) -> int:
    """The target's value if each constraint is true that can be, at this value of the reference.

    Its code asks for their truth in turn, and is run again whenever one is true that it took to be false.
    """
    frame, window, answers = s.frame, s.moves.window, s.answers
    answers.count = 0
    while True:
        check_stop(frame.signal)
        frame.constraints.count, frame.probe.answers, frame.probe.answer_count = 0, answers.data, answers.count
        frame.grid.symbolic = True
        value = call(s.goal.target, frame, frame.cells, 0, 0)
        frame.grid.symbolic, is_true = False, False
        while not is_true and answers.count < frame.constraints.count:
            check_stop(frame.signal)
            is_true = is_stuck
            if frame.constraints[answers.count].left != DEADLOCK:
                open_window(window, at, ENDLESS)
                narrow_by(window, s.moves.box, frame.constraints[answers.count])
                is_true = window.first == at <= window.last
                if window.first <= window.last:
                    s.turns_at = min(s.turns_at, window.last + 1 if is_true else window.first)
            answers.append(is_true)
        if not is_true:
            return value


def _found(s: Search, first: int, last: int) -> None:
    """The target may hold between these values of the reference."""
    goal, box, score, at = s.goal, s.moves.box, 0, first
    if goal.stay:
        copy_box(s.after, box)
        s.after.low, s.after.high, s.after.is_anchored = first, last, box.is_anchored and last == 0
        _add(s, STAYING, s.store.nodes[s.node].time)
        return
    if goal.measured >= 0:
        at = first if goal.sign < 0 else min(last, max(first, goal.cap + 2)) if s.is_real else last
        clock = box.ranges[goal.measured]
        score = highest(clock, at) if goal.sign > 0 else -min(lowest(clock, at), goal.cap + 2)
        if abs(score) > goal.cap and (s.is_real or goal.sign > 0):
            s.outcome = s.outcome if s.is_real else FOUND
            return
    elif goal.sign:
        score = call(goal.item, s.frame, s.frame.cells, 0, 0)
        if score == FAILED:
            s.outcome = s.outcome if s.is_real else FOUND
            return
        score *= goal.sign
    else:
        s.outcome = FOUND
    if score > s.score:
        s.score, s.found_visit, s.found_delay = score, s.visit, at - box.low


def _seek_target(s: Search, is_stuck: bool) -> None:
    at, last = s.moves.stay.first, s.moves.stay.last
    while at <= last:
        check_stop(s.frame.signal)
        s.turns_at = last + 1
        value = _target_at(s, at, is_stuck)
        if not s.is_real and value == FAILED:
            s.outcome = FOUND
        elif not s.is_real and value:
            _found(s, down(at), up(s.turns_at - 1))
        elif value and value != FAILED and up(at) < min(s.turns_at, ENDLESS):
            _found(s, up(at), down(s.turns_at - 1))
        at = s.turns_at


def _expand(s: Search) -> None:
    moves, goal, frame = s.moves, s.goal, s.frame
    s.tag, s.visit = unpack(s.store, s.node, moves.box), s.store.nodes[s.node].visit
    s.store.nodes[s.node].is_waiting = False
    s.effort += 2
    if s.tag & STAYING:
        stays = call(goal.stay, frame, frame.cells, 0, 0)
        s.outcome = FOUND if stays == FAILED else s.outcome
        if not stays:
            return
    survey_box(moves)
    if moves.stay.first > moves.stay.last:
        return
    if goal.item and not goal.sign:
        s.premise_has_held |= call(goal.item, frame, frame.cells, 0, 0) != 0
    if s.tag & STAYING:
        if moves.stay.last >= ENDLESS // 2 or not (goal.is_divergent or cannot_get_stuck(moves)):
            s.outcome = FOUND
        _fire_all(s)
        return
    may_be_stuck = goal.asks_deadlock and not cannot_get_stuck(moves)
    _fire_all(s)
    _seek_target(s, False)
    if may_be_stuck:
        _seek_target(s, True)


def begin(s: Search) -> None:
    """The frame and `after` hold the initial state, with all clocks paused."""
    find_caps(s.after, s.frame, s.caps)
    arrive(s.after, s.frame, 0, 0, True)
    _add(s, 0 if s.goal.target else STAYING, 0)
    s.store.nodes[0].lateness = 0


def explore(s: Search, until_effort: int) -> int:
    try:
        while s.outcome == PAUSED and s.effort < until_effort:
            check_stop(s.frame.signal)
            if not s.store.waiting.count:
                return EXHAUSTED
            s.node = pop(s.store.waiting)
            _expand(s)
            check_stop(s.frame.signal)
            if s.frame.exceeded_site >= 0:
                return EXCEEDED
    except Halt:
        return HALT
    return s.outcome
