"""Watches a run for its query, and ends it."""

from math import inf

from tacheck.native.signal import check_stop
from tacheck.statistical.runs.kernel.chance import seed_stream
from tacheck.statistical.runs.kernel.hooks import CLOSE, hashed
from tacheck.statistical.runs.kernel.mitl import add_moment
from tacheck.statistical.runs.kernel.run import (
    BEYOND,
    CLOCK,
    CLOSING,
    ENDLESS,
    FAR,
    GREATEST,
    LEAST,
    MITL,
    NEAR,
    PAST_ZENO,
    RUNAWAY,
    STEPS,
    TIME,
    UNSEEN,
    UNTIL,
    ZENO,
    Run,
    evaluate,
    fail,
)

SPELL = 1_000_000  # transitions and steps of the integrator, in which a run must get somewhere
MOST_IDLE_SPELLS = 10
# What a spell must add, as a share of how far the run has come
_FLOW = 1e-3  # to time, if it has no transition; else the clocks run away
_PACE = 1e-4  # to time or the measure; else it is Zeno. A million delays past strict bounds add far less
_GROWTH = 1e-9  # to the measure; else the spell is idle
FIRST_STRIDE = 1e-6


def begin(run: Run, key: int, number: int) -> None:
    """Reset all of the run but its cells."""
    seed_stream(run, key, number)
    run.now, run.steps, run.rounds, run.fault, run.is_seen, run.is_over = 0.0, 0, 0, 0, False, False
    run.horizon = run.bound if run.bound_kind == TIME else inf
    if run.aim == MITL:  # a window includes its end
        run.horizon += 8.0 * CLOSE * run.bound + 1e-290
    run.value = inf if run.aim == LEAST else -inf if run.aim == GREATEST else float(run.is_always)
    run.work, run.idle_spells, run.highest, run.highest_before, run.now_before = 0, 0, -inf, -inf, 0.0
    run.points.count, run.moments.count, run.band, run.stride, run.gaps_before = 0, 0, 0.0, FIRST_STRIDE, 0
    run.approach, run.alarmed_at, run.hurries, run.lapses, run.steps_before = UNSEEN, 0.0, 0, 0, 0
    for index in range(run.item_count + 1):
        item = run.items[index]
        item.peak, item.last, item.before = 0.0, 0, 0


def count_work(run: Run) -> None:
    check_stop(run.signal)
    run.work += 1
    if run.work < SPELL:
        return
    passed, grown = run.now - run.now_before, run.highest - run.highest_before
    if run.steps == run.steps_before and passed <= _FLOW * run.now:
        fail(run, RUNAWAY)
    elif passed <= _PACE * run.now and grown <= _PACE * abs(run.highest):
        fail(run, ZENO)
    elif grown > _GROWTH * abs(run.highest):
        run.idle_spells = 0
    else:
        run.idle_spells += 1
        if run.idle_spells == MOST_IDLE_SPELLS:
            fail(run, ENDLESS)
    run.work, run.highest_before, run.now_before, run.steps_before = 0, run.highest, run.now, run.steps


def look(run: Run) -> None:
    """Evaluate the query and what is watched. The state may be one that the run never gets to."""
    run.signature, run.zeros, run.gap_count, run.nearest, run.turns_at = 0, 0, 0, inf, inf
    run.alarm, run.blocker = 0, -1
    for code in run.watched:
        run.first, run.last = 0.0, inf
        result = evaluate(run, code.entry, code.member, code.choice)
        run.signature = hashed(run.signature, result)
        if code.process < 0:
            run.alarm = hashed(run.alarm, result)
        elif result < 0:
            run.blocker = code.process
    run.truths = evaluate(run, run.look, 0, 0)


def _record(run: Run, index: int) -> None:
    """Add a point to the item's trajectory. It replaces the last one if that lies on the straight line to it."""
    item, x = run.items[index], run.measure
    if item.last:
        last = run.points[item.last - 1]
        dx, dy = x - last.measure, item.value - last.value
        if dx == 0.0 and dy == 0.0:
            return
        if item.before:
            before = run.points[item.before - 1]
            px, py = last.measure - before.measure, last.value - before.value
            rounding = (abs(px) + abs(dx)) * (abs(item.value) + abs(before.value))
            rounding += (abs(py) + abs(dy)) * (abs(x) + abs(before.measure))
            if px * dx >= 0.0 and py * dy >= 0.0 and abs(px * dy - py * dx) <= CLOSE / 64.0 * rounding < inf:
                last.measure, last.value = x, item.value
                return
    point = run.points.extend(1)[0]
    point.item, point.measure, point.value = index, x, item.value
    item.before, item.last = item.last, run.points.count


def observe(run: Run) -> None:
    """Take in what has just been looked at. The initial state counts even if it is past the bound."""
    if run.truths & BEYOND:
        run.is_over = True
        if run.highest > -inf:
            run.measure = run.bound
            return
    if run.bound_kind == TIME:
        run.measure = min(run.now, run.bound)
    elif run.bound_kind == CLOCK:
        clock = run.items[run.item_count]
        run.measure, clock.peak = min(clock.value, run.bound), max(clock.peak, abs(clock.value))
        if not run.truths & NEAR:
            run.is_over |= run.approach == CLOSING and run.is_seen  # it has touched the bound and turned back
            run.approach = FAR
        elif run.approach == FAR:
            run.approach = CLOSING
    else:
        run.measure = float(run.steps)
    run.highest = max(run.highest, run.now if run.bound_kind == TIME else run.measure)
    for index in range(run.item_count):
        item = run.items[index]
        item.peak = max(item.peak, abs(item.value))
        if run.is_recording:
            _record(run, index)
    before = run.value
    if run.aim == UNTIL:
        if run.truths & 2:
            run.value = float(not run.is_always)
        if run.truths & 3 != 1:
            run.is_over = True
    elif run.aim == LEAST:
        run.value = min(run.value, run.items[0].value)
    elif run.aim == GREATEST:
        run.value = max(run.value, run.items[0].value)
    if run.lapses:  # the model does not say what comes after a skipped guard, so no outcome may rest on that
        has_turned = run.aim == MITL and run.truths != run.moments[run.moments.count - 1].truths
        if has_turned or run.value != before:
            fail(run, PAST_ZENO)


def arrive(run: Run) -> None:
    """At the initial state, or at the target of a transition."""
    run.gap_count = 0
    run.truths = evaluate(run, run.look, 0, 0)
    observe(run)
    run.is_seen = True
    if run.aim == MITL:
        add_moment(run, True)
    elif run.bound_kind == STEPS and run.steps >= run.bound:
        run.is_over = True
