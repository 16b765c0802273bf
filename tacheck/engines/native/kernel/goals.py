"""Looks at one state and the delays from it: is this what the search is for?"""

from tacheck.engines.native.kernel.actions import apply, check_stop, enforce_priorities, priority_of, survey, undo
from tacheck.engines.native.kernel.data import (
    FAILED,
    FAULT,
    FOREVER,
    FOUND,
    NEVER,
    STAYING,
    STOPS,
    UNRANKED,
    WAITS,
    Worker,
)
from tacheck.engines.native.kernel.exits import consider_exit, note_ceilings
from tacheck.engines.native.kernel.grid import grade, round_down, round_up
from tacheck.engines.native.kernel.packing import unpack
from tacheck.engines.native.kernel.successors import emit_delay, report
from tacheck.jit.memory import U32, Array, call


def _evaluate(w: Worker, code: int, delay: int) -> int:
    """Afterwards `w.changes_at` is the first later delay at which the answer can differ. A failure is reported."""
    w.delay, w.changes_at = delay, NEVER
    result = call(code, w, w.cells, 0, 0)
    if result == FAILED:
        check_stop(w)
        report(w, FAULT, delay)
        w.failed = True
        return 0
    return result


def _try_all(w: Worker, needs_exits: bool) -> None:
    """Narrow each candidate's window to where it really is possible, and find the last delay with any action."""
    w.enabled_until = -1
    needs_exits = needs_exits and w.plan.certifies
    if needs_exits:
        note_ceilings(w)
    for candidate in w.candidates:
        if candidate.first > candidate.last and not needs_exits:
            continue
        candidate.priority = UNRANKED
        if apply(w, candidate):
            candidate.first, candidate.last, candidate.priority = w.first, w.last, priority_of(w, candidate)
            if needs_exits and w.target_is_valid:
                consider_exit(w, candidate)
        undo(w)
        check_stop(w)
        if candidate.first <= candidate.last:
            w.enabled_until = max(w.enabled_until, candidate.last)
        if w.certified and not w.plan.has_priorities:
            w.enabled_until = w.horizon
            return


def _deadlock_matters(w: Worker) -> bool:
    w.optimistic = True
    result = call(w.plan.target, w, w.cells, 0, 0)
    w.optimistic = False
    return result != 0


def _measure(w: Worker, first: int, last: int) -> None:
    """The target holds after the delays `first..last`. Scores are minimised."""
    plan, delay, score = w.plan, first, 0
    if plan.measured < 0:
        score = _evaluate(w, plan.item, first)
    else:
        clock = w.clocks[plan.measured]
        if plan.maximises and clock.rate:
            delay = max(first, min(round_down(plan, last), round_up(plan, clock.lower + 1 - clock.value)))
        score = grade(plan, clock.value + clock.rate * delay)
        if plan.maximises and clock.value + clock.rate * delay > clock.lower:
            report(w, FOUND, delay)  # above its lower bound, a smaller value may have covered a larger one
    score = -score if plan.maximises else score
    if score < w.shard.best:
        w.shard.best, w.shard.best_node, w.shard.best_delay = score, w.node, delay


def _seek_target(w: Worker) -> None:
    plan, delay = w.plan, 0
    while delay <= w.horizon and not w.failed:
        found = _evaluate(w, plan.target, delay)
        changes_at = w.changes_at
        if found and plan.stay:
            emit_delay(w, delay, STAYING)
        elif found and plan.optimises:
            _measure(w, delay, min(changes_at - 1, w.horizon))
        elif found:
            report(w, FOUND, delay)
            return
        delay = round_up(plan, changes_at)


def _longest_stay(w: Worker) -> int:
    """The predicate must hold throughout a delay, between whole time units too."""
    delay = 0
    while delay <= w.horizon and _evaluate(w, w.plan.stay, delay):
        delay = w.changes_at
    return min(delay - 1, w.horizon)


def inspect(w: Worker, record: Array[U32]) -> None:
    """Unpack a state, find its candidates, and report it if it is a goal."""
    plan = w.plan
    unpack(w, record)
    survey(w)
    check_stop(w)
    w.keep, w.enabled_until, w.certified, w.failed = w.horizon, w.horizon, False, False
    if w.tag & STAYING:
        w.keep = _longest_stay(w)
        w.needs_certificate = w.keep >= 0 and w.horizon < FOREVER
    else:
        w.needs_certificate = plan.asks_deadlock and _deadlock_matters(w)
    if w.needs_certificate or w.plan.has_priorities:
        _try_all(w, w.needs_certificate)
    if w.needs_certificate and not w.certified:
        w.shard.uncertified = True
    if not w.tag & STAYING:
        _seek_target(w)
    elif w.keep == FOREVER:
        report(w, WAITS, 0)
    elif w.keep == w.horizon and w.enabled_until < w.horizon:
        report(w, STOPS, max(round_down(plan, w.horizon), w.enabled_until + 1))
    if w.plan.has_priorities:
        enforce_priorities(w)
