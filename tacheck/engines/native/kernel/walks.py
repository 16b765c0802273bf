"""Random walks. They store nothing, so they reach states far beyond any exhaustive search, and prove no absence."""

from tacheck.engines.native.kernel.actions import undo
from tacheck.engines.native.kernel.data import CYCLE, HALT, NEVER, PAUSED, STAYING, WALK, Worker
from tacheck.engines.native.kernel.goals import inspect
from tacheck.engines.native.kernel.grid import round_up
from tacheck.engines.native.kernel.packing import copy_words, find_bounds, mix, pack_cells, pack_clocks, same_words
from tacheck.engines.native.kernel.search import gather
from tacheck.engines.native.kernel.successors import NO_ACTION, try_action, write_step
from tacheck.jit.memory import Halt

_SHORTEST_WALK = 64
_LONGEST_WALK = 1 << 17
_POSITIVE = (1 << 62) - 1

# Timing faults sit at the ends of windows, and often need the same end many times in a row. So each walk has a style.
_ALWAYS_FIRST, _ALWAYS_LAST, _MOSTLY_FIRST, _STYLES = 0, 1, 2, 5  # the other two mix both ends with the inside


def _below(w: Worker, count: int) -> int:
    w.random += 0x632BE59BD9B4E019
    return (mix(mix(w.random, 0), 0) & _POSITIVE) % count


def _pick_delay(w: Worker, style: int) -> int:
    all_capped = w.first
    for index in range(w.plan.clock_count):
        all_capped = max(all_capped, w.clocks[index].source_top + 2 - w.clocks[index].source_value)
    first, last = w.first, min(w.last, all_capped)
    if style == _ALWAYS_FIRST or (style == _MOSTLY_FIRST and _below(w, 8)):
        return first
    if style <= _MOSTLY_FIRST:
        return last
    if _below(w, 4):
        return first if _below(w, 2) else last
    return first + 2 * _below(w, (last - first) // 2 + 1)


def _move(w: Worker, delay: int, tag: int) -> None:
    find_bounds(w)
    pack_cells(w)
    pack_clocks(w, delay, tag)
    write_step(w, delay)


def _take_any(w: Worker, style: int, within: int) -> bool:
    """Try the candidates that need no longer delay than `within`, in random order, until one fires or fails."""
    count = w.candidates.count
    w.scratch.count = 0
    order = w.scratch.extend(count)
    for index in range(count):
        order[index] = index
    for tried in range(count):
        other = tried + _below(w, count - tried)
        order[tried], order[other] = order[other], order[tried]
        candidate = w.candidates[order[tried]]
        if round_up(w.plan, candidate.first) <= min(candidate.last, within):
            fires = try_action(w, order[tried])
            if fires:
                _move(w, _pick_delay(w, style), w.tag)
            undo(w)
            if fires or w.shard.event:
                return True
    return False


def _step(w: Worker, style: int, eager: bool) -> bool:
    """An eager walk lets no time pass while it need not. False if the walk is over."""
    if w.trigger < NEVER and _below(w, 2):
        w.candidate = NO_ACTION
        _move(w, w.trigger, STAYING)
        return True
    return ((eager and _take_any(w, style, min(0, w.keep))) or _take_any(w, style, w.keep)) and not w.shard.event


def _walk(w: Worker, length: int) -> int:
    """One walk from the initial state."""
    words = w.plan.record_words
    current, landmark = w.walk + words, w.walk + 2 * words
    style, eager = _below(w, _STYLES), _below(w, 2) == 0
    copy_words(current, w.walk, words)
    copy_words(landmark, w.walk, words)
    w.trail.count, w.loop = 0, 0
    for step in range(1, length):
        w.trigger = NEVER
        w.search.effort += 1
        inspect(w, current)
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
