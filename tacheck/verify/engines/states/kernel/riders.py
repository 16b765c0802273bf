"""Looks at a state on behalf of all the questions that share a search.

A target is sought as in a search of its own. A liveness question has a *lane*: a bit for whether its predicate holds,
and one for its trigger, in the marks that each state gets. lanes.py reads them.
"""

from tacheck.native.kernel.grid import FOREVER
from tacheck.verify.engines.states.kernel.goals import deadlock_matters, evaluate, note_item, seek_target, try_all
from tacheck.verify.engines.states.kernel.packing import PARENT
from tacheck.verify.engines.states.kernel.shards import INDEX_BITS, NO_NODE, Goal
from tacheck.verify.engines.states.kernel.worker import Worker

LANES = 30  # bits; their triggers have as many, above those
ENDS_HERE, LACKS_EXIT = 1 << 2 * LANES, 2 << 2 * LANES


def _turn_to(w: Worker, goal: Goal) -> bool:
    """False if there is nothing more to find out for it."""
    w.goal, w.findings, w.failed = goal, goal.findings[w.node >> INDEX_BITS], False
    return goal.is_open and not w.findings.event


def _lane_marks(w: Worker) -> int:
    goal = w.goal
    note_item(w)
    if not evaluate(w, goal.stay, 0):
        return 0
    is_trigger = evaluate(w, goal.target, 0) != 0 if goal.target else w.packer.source[PARENT] == NO_NODE
    return (1 | is_trigger << LANES) << (goal.lane & 63)


def serve_riders(w: Worker) -> None:
    """The state has been inspected."""
    search, exits, probe, longest = w.search, w.exits, w.frame.probe, w.actions.max_delay
    marks, seeks_deadlock = 0, False
    for index in range(search.watchful_count):
        if _turn_to(w, search.riders[index]):
            if w.goal.lane >= 0:
                marks |= _lane_marks(w)
            else:
                seeks_deadlock = seeks_deadlock or deadlock_matters(w)
    exits.needed = seeks_deadlock or (marks != 0 and longest < FOREVER)
    if exits.needed:
        probe.enabled_until = try_all(w.actions, exits)
    lacks_exit = exits.needed and not exits.found
    for index in range(search.rider_count):
        if search.riders[index].lane < 0 and _turn_to(w, search.riders[index]):
            if lacks_exit and w.goal.asks_deadlock and deadlock_matters(w):
                w.findings.lacks_exit = True
            seek_target(w)
    _turn_to(w, search.goal)
    w.keeps_edges = marks != 0
    if search.has_lanes:
        ends_here = longest == FOREVER or probe.enabled_until < longest
        w.shard.marks.append(marks and marks | ends_here * ENDS_HERE | lacks_exit * LACKS_EXIT)
