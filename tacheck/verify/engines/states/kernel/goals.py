"""Looks at one state and the delays from it: is this what the search is for?"""

from tacheck.native.jit.memory import U32, Array, call
from tacheck.native.kernel.actions import UNRANKED, Actions, apply, priority_of, survey, undo
from tacheck.native.kernel.grid import FOREVER, NEVER, interval_of, round_down, round_up
from tacheck.native.kernel.model import FAILED
from tacheck.native.signal import check_stop
from tacheck.verify.engines.states.kernel.escapes import choose_escapes
from tacheck.verify.engines.states.kernel.exits import Exits, consider_exit, note_ceilings
from tacheck.verify.engines.states.kernel.packing import STAYING, unpack
from tacheck.verify.engines.states.kernel.shards import FAULT, FOUND, STOPS, WAITS
from tacheck.verify.engines.states.kernel.successors import emit_delay
from tacheck.verify.engines.states.kernel.worker import STORE, Worker, report


def evaluate(w: Worker, code: int, delay: int) -> int:
    """Afterwards the probe has the first later delay at which the answer can differ. A failure is reported."""
    frame = w.frame
    frame.probe.delay, frame.probe.changes_at = delay, NEVER
    result = call(code, frame, frame.cells, 0, 0)
    if result == FAILED:
        check_stop(frame.signal)
        report(w, FAULT, delay)
        w.failed = True
        return 0
    return result


def try_all(actions: Actions, exits: Exits) -> int:
    """Narrow each candidate's window to where it really is possible. Gives the last delay with any action."""
    enabled_until, seeks_exits = -1, exits.needed and actions.frame.grid.keeps_all
    if seeks_exits:
        note_ceilings(exits, actions)
    for candidate in actions.candidates:
        if candidate.first > candidate.last and not seeks_exits:
            continue
        candidate.priority = UNRANKED
        if apply(actions, candidate):
            candidate.first, candidate.last = actions.first, actions.last
            candidate.priority = priority_of(actions, candidate)
            if seeks_exits and actions.target_is_valid:
                consider_exit(exits, actions, candidate)
        undo(actions)
        check_stop(actions.frame.signal)
        if candidate.first <= candidate.last:
            enabled_until = max(enabled_until, candidate.last)
        if exits.found and not actions.model.has_priorities:
            return actions.max_delay
    return enabled_until


def deadlock_matters(w: Worker) -> bool:
    frame = w.frame
    frame.probe.optimistic = True
    result = call(w.goal.target, frame, frame.cells, 0, 0)
    frame.probe.optimistic = False
    return result != 0 or w.goal.may_fail


def _measure(w: Worker, first: int, last: int) -> None:
    """The target holds after the delays `first..last`. Scores are minimised."""
    goal, grid, delay, score = w.goal, w.frame.grid, first, 0
    if goal.measured < 0:
        score = evaluate(w, goal.item, first)
    else:
        clock, cap = w.frame.clocks[goal.measured], w.packer.fields[goal.measured].lower
        if goal.maximises and clock.rate:
            delay = max(first, min(round_down(grid, last), round_up(grid, cap + 1 - clock.value)))
        score = interval_of(grid, clock.value + clock.rate * delay)
        if goal.maximises and clock.value + clock.rate * delay > cap:
            report(w, FOUND, delay)  # above its lower bound, a smaller value may have covered a larger one
    score = -score if goal.maximises else score
    if score < w.findings.best:
        w.findings.best, w.findings.best_node, w.findings.best_delay = score, w.node, delay


def _list_values(w: Worker, first: int, last: int) -> None:
    """The target holds after the delays `first..last`. Values count as in `interval_of`; the last may be FOREVER."""
    goal, grid, marks = w.goal, w.frame.grid, w.shard.marks
    if goal.measured < 0:
        low = evaluate(w, goal.item, first)
        high = low
    else:
        clock = w.frame.clocks[goal.measured]
        low, high = interval_of(grid, clock.value + clock.rate * first), FOREVER
        if last < FOREVER or not clock.rate:
            high = interval_of(grid, clock.value + clock.rate * round_down(grid, last))
    if not marks.count or low < marks[marks.count - 2] or high > marks[marks.count - 1]:
        marks.append(low)
        marks.append(high)


def note_premise(w: Worker) -> None:
    """An evaluation that fails counts as true."""
    goal = w.goal
    if goal.item and not goal.premise_has_held and not goal.optimises and call(goal.item, w.frame, w.frame.cells, 0, 0):
        goal.premise_has_held = True


def seek_target(w: Worker) -> None:
    goal, delay = w.goal, 0
    note_premise(w)
    while goal.target and delay <= w.actions.max_delay and not w.failed:
        if delay:
            check_stop(w.frame.signal)
        found = evaluate(w, goal.target, delay)
        changes_at = w.frame.probe.changes_at
        if found and goal.stay:
            emit_delay(w, delay, STAYING)
        elif found and goal.lists_values:
            _list_values(w, delay, min(changes_at - 1, w.actions.max_delay))
        elif found and goal.optimises:
            _measure(w, delay, min(changes_at - 1, w.actions.max_delay))
        elif found:
            report(w, FOUND, delay)
            return
        delay = round_up(w.frame.grid, changes_at)


def _longest_stay(w: Worker) -> int:
    """The predicate must hold throughout a delay, between whole time units too."""
    delay = 0
    while delay <= w.actions.max_delay and evaluate(w, w.goal.stay, delay):
        check_stop(w.frame.signal)
        delay = w.frame.probe.changes_at
    return min(delay - 1, w.actions.max_delay)


def _seek_time_lock(w: Worker) -> None:
    """A dead end is reported. Traps are found later, from the edges of the states in which time may not go on."""
    actions, exits, grid, longest = w.actions, w.exits, w.frame.grid, w.actions.max_delay
    is_bounded = evaluate(w, w.goal.target, 0) != 0 and longest < FOREVER
    exits.needed = is_bounded or grid.keeps_all
    enabled_until = try_all(actions, exits) if exits.needed or actions.model.has_priorities else longest
    if is_bounded and enabled_until < longest:
        report(w, STOPS, max(round_down(grid, longest), enabled_until + 1))
    if w.policy.chooses_escapes:
        exits.has_escapes = is_bounded and exits.found and choose_escapes(exits, actions)
        exits.found &= exits.has_escapes or not is_bounded
    if not exits.found:
        w.findings.lacks_exit |= is_bounded
        w.findings.may_idle = True
    goes_on = longest > 0
    if w.goal.progress >= 0:
        goes_on = w.frame.clocks[w.goal.progress].value + longest >= 1 << grid.shift
    exits.needed, w.keeps_edges = is_bounded, is_bounded and not goes_on
    if w.purpose == STORE and w.search.keeps_graph and not w.policy.chooses_escapes:
        w.shard.marks.append(not w.keeps_edges)


def inspect(w: Worker, record: Array[U32]) -> None:
    """Unpack a state, find its candidates, and report it if it is a goal. Priorities are not enforced yet."""
    actions, exits, probe = w.actions, w.exits, w.frame.probe
    unpack(w.packer, record)
    survey(actions)
    longest, staying = actions.max_delay, w.packer.tag & STAYING or w.goal.mark_bit >= 0
    w.keep, w.failed, exits.found, probe.max_delay, probe.enabled_until = longest, False, False, longest, longest
    if w.goal.seeks_time_lock:
        _seek_time_lock(w)
        return
    if staying:
        w.keep = _longest_stay(w)
        exits.needed = w.keep >= 0 and longest < FOREVER and w.goal.progress < 0
    else:
        exits.needed = w.goal.asks_deadlock and deadlock_matters(w)
    if exits.needed or actions.model.has_priorities:
        probe.enabled_until = try_all(actions, exits)
    if exits.needed and not exits.found:
        w.findings.lacks_exit = True
    if not staying:
        seek_target(w)
    elif w.keep == FOREVER:
        report(w, WAITS, 0)
    elif exits.needed and w.keep == longest and probe.enabled_until < longest:
        report(w, STOPS, max(round_down(w.frame.grid, longest), probe.enabled_until + 1))
