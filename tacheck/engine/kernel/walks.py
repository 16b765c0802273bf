"""Random walks. They store nothing, so they reach states far beyond any exhaustive search, and prove no absence."""

from tacheck.engine.kernel.actions import apply, check_stop, undo
from tacheck.engine.kernel.data import CYCLE, FAULT, HALT, NEVER, PAUSED, STAYING, WALK, Worker
from tacheck.engine.kernel.goals import inspect
from tacheck.engine.kernel.grid import round_down, round_up
from tacheck.engine.kernel.packing import copy_words, find_bounds, mix, pack_cells, pack_clocks, same_words
from tacheck.engine.kernel.search import gather
from tacheck.engine.kernel.successors import NO_ACTION, report, write_step
from tacheck.engine.native.memory import Halt

_SHORTEST_WALK = 64
_LONGEST_WALK = 1 << 17


def _below(w: Worker, count: int) -> int:
    w.random += 0x632BE59BD9B4E019
    return (mix(mix(w.random, 0), 0) & (NEVER - 3)) % count


def _pick_delay(w: Worker, first: int, last: int, style: int) -> int:
    """Timing faults sit at the ends of windows, and often need the same end many times in a row."""
    all_capped = first
    for index in range(w.plan.clock_count):
        all_capped = max(all_capped, w.clocks[index].source_top + 2 - w.clocks[index].source_value)
    last = min(last, all_capped)
    draw = _below(w, 16)
    if style == 0 or (style == 2 and draw < 14) or (style > 2 and draw < 6):
        return first
    if style == 1 or draw >= (14 if style == 2 else 10):
        return last
    return first + 2 * _below(w, (last - first) // 2 + 1)


def _step(w: Worker, style: int, eager: bool) -> bool:
    """Try the candidates in random order. An eager walk tries those that need no delay first."""
    plan, count = w.plan, w.candidates.count
    if w.trigger < NEVER and _below(w, 2):
        find_bounds(w)
        pack_cells(w)
        pack_clocks(w, w.trigger, STAYING)
        w.candidate = NO_ACTION
        write_step(w, w.trigger)
        return True
    order = w.scratch.data
    for index in range(count):
        order[index] = index
    for latest_start in range(0 if eager else 1, 2):
        for tried in range(count):
            other = tried + _below(w, count - tried)
            order[tried], order[other] = order[other], order[tried]
            w.candidate = order[tried]
            candidate = w.candidates[w.candidate]
            if round_up(plan, candidate.first) > min(candidate.last, w.keep, latest_start * NEVER):
                continue
            valid = apply(w, candidate)
            check_stop(w)
            first, last = round_up(plan, w.first), round_down(plan, min(w.last, w.keep))
            if not valid:
                report(w, FAULT, round_up(plan, candidate.first))
            elif first <= last:
                delay = _pick_delay(w, first, last, style)
                find_bounds(w)
                pack_cells(w)
                pack_clocks(w, delay, w.tag)
                write_step(w, delay)
            undo(w)
            if not valid or first <= last:
                return valid
    return False


def _walk(w: Worker, length: int) -> int:
    """One walk from the initial state, which is the first of the three records at `w.wanted`."""
    words = w.plan.record_words
    current, landmark = w.wanted + words, w.wanted + 2 * words
    style, eager = _below(w, 5), _below(w, 2) == 0
    copy_words(current, w.wanted, words)
    copy_words(landmark, w.wanted, words)
    w.trail.count, w.loop = 0, 0
    for step in range(1, length):
        w.trigger = NEVER
        w.search.effort += 1
        inspect(w, current)
        w.scratch.count = 0
        w.scratch.extend(w.candidates.count)
        if w.shard.event or w.shard.lesson_site >= 0 or not _step(w, style, eager):
            break
        copy_words(current, w.record, words)
        # Brent's method: compare with one earlier state, and move that on at every power of two.
        if w.tag & STAYING and same_words(current, landmark, w.plan.key_start, words) and w.shard.lesson_site < 0:
            return CYCLE
        if step & (step - 1) == 0:
            copy_words(landmark, current, words)
            w.loop = step
    return gather(w.search)


def wander(w: Worker) -> int:
    """Most walks are short; one twice as long comes half as often."""
    search, outcome = w.search, PAUSED
    w.shard, w.purpose = search.shards[0], WALK
    try:
        while outcome == PAUSED and search.effort < search.pause_at_effort:
            w.walks += 1
            outcome = _walk(w, min(_SHORTEST_WALK * (w.walks & -w.walks), _LONGEST_WALK))
    except Halt:
        outcome = HALT
    return outcome
