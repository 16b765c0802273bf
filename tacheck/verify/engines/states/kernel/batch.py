"""Looks at a state on behalf of all the questions that share a search.

A target is sought as in a search of its own. For a liveness question each state gets two marks: a bit for whether its
predicate holds, and one for its trigger. liveness.py reads them.
"""

from tacheck.native.kernel.grid import FOREVER
from tacheck.verify.engines.states.kernel.goals import deadlock_matters, evaluate, note_premise, seek_target, try_all
from tacheck.verify.engines.states.kernel.packing import PARENT
from tacheck.verify.engines.states.kernel.shards import INDEX_BITS, NO_NODE, Goal
from tacheck.verify.engines.states.kernel.worker import Worker

MOST_LIVENESS = 30  # questions, with a bit each; their triggers have as many, above those
ENDS_HERE, LACKS_EXIT = 1 << 2 * MOST_LIVENESS, 2 << 2 * MOST_LIVENESS


def _turn_to(w: Worker, goal: Goal) -> bool:
    """False if there is nothing more to find out for it."""
    w.goal, w.findings, w.failed = goal, goal.findings[w.node >> INDEX_BITS], False
    return goal.is_open and not w.findings.event


def _liveness_marks(w: Worker) -> int:
    goal = w.goal
    note_premise(w)
    is_trigger = evaluate(w, goal.target, 0) != 0 if goal.target else w.packer.source[PARENT] == NO_NODE  # it may fail
    if not evaluate(w, goal.stay, 0):
        return 0
    return (1 | is_trigger << MOST_LIVENESS) << (goal.mark_bit & 63)


def inspect_for_batch(w: Worker) -> None:
    """The state has been inspected."""
    search, exits, probe, longest = w.search, w.exits, w.frame.probe, w.actions.max_delay
    marks, seeks_deadlock = 0, False
    for index in range(search.non_monotone_count):
        if _turn_to(w, search.batch_goals[index]):
            if w.goal.mark_bit >= 0:
                marks |= _liveness_marks(w)
            else:
                seeks_deadlock = seeks_deadlock or deadlock_matters(w)
    exits.needed = seeks_deadlock or (marks != 0 and longest < FOREVER)
    if exits.needed:
        probe.enabled_until = try_all(w.actions, exits)
    lacks_exit = exits.needed and not exits.found
    for index in range(search.batch_count):
        if search.batch_goals[index].mark_bit < 0 and _turn_to(w, search.batch_goals[index]):
            if lacks_exit and w.goal.asks_deadlock and deadlock_matters(w):
                w.findings.lacks_exit = True
            seek_target(w)
    _turn_to(w, search.goal)
    w.keeps_edges = marks != 0
    if search.keeps_graph:
        ends_here = longest == FOREVER or probe.enabled_until < longest
        w.shard.marks.append(marks and marks | ends_here * ENDS_HERE | lacks_exit * LACKS_EXIT)
