"""Random walks. They store nothing, so they reach states far beyond any exhaustive search, and prove no absence."""

from tacheck.native.jit.memory import U32, Array, Buffer, Halt, Struct
from tacheck.native.kernel.actions import Actions, Candidate, enforce_priorities, footprint_of, sender_of, undo
from tacheck.native.kernel.grid import NEVER, round_up
from tacheck.native.kernel.words import copy_words, mix, same_words
from tacheck.native.signal import check_stop
from tacheck.verify.engines.states.kernel.goals import inspect
from tacheck.verify.engines.states.kernel.packing import PROGRESSED, STAYING, pack_cells
from tacheck.verify.engines.states.kernel.search import gather
from tacheck.verify.engines.states.kernel.shards import CYCLE, HALT, PAUSED
from tacheck.verify.engines.states.kernel.steering import (
    LAST,
    OFTEN,
    TAKEN,
    Steering,
    branch_off,
    judge,
    note_choice,
    note_state,
    repeated_choice,
)
from tacheck.verify.engines.states.kernel.successors import NO_ACTION, pack_timed, try_action, write_step
from tacheck.verify.engines.states.kernel.worker import WALK, Worker, has_news

_SHORTEST_WALK = 64
_LONGEST_WALK = 1 << 17
_STEERED = 2  # steps of walks that are steered to an edge, for each of the free ones
_POSITIVE = (1 << 62) - 1

# Timing faults sit at the ends of windows, and often need the same end many times in a row. So each walk has a style.
_ALWAYS_FIRST, _ALWAYS_LAST, _MOSTLY_FIRST, _STYLES = 0, 1, 2, 5  # the other two mix both ends with the inside


class Walker(Struct):
    records: Array[U32]  # three: the initial state, the current one, and an earlier one to compare it with
    order: Buffer[int]  # in which the candidates are tried
    taken: Array[int]  # by footprint: how often
    random: int
    style: int
    loop: int  # the step at which the earlier state was met
    walks: int  # so far
    steerings: Array[Steering]  # for an edge, and for the target
    steering: Steering  # of this walk
    draws_receivers: bool  # what it seeks does not turn on any action being impossible
    whims: int  # so many more delays are drawn freely, whatever the style
    repeats: bool  # after those, it chooses as the nearest walk did


def _below(walker: Walker, count: int) -> int:
    walker.random += 0x632BE59BD9B4E019
    return (mix(mix(walker.random, 0), 0) & _POSITIVE) % count


def _pick_delay(w: Worker, walker: Walker) -> int:
    first = w.actions.first
    all_capped = first
    for index in range(w.frame.grid.clock_count):
        all_capped = max(all_capped, w.packer.fields[index].source_top + 2 - w.frame.clocks[index].source_value)
    last = min(w.actions.last, all_capped)
    if first >= last:
        return first
    repeated = repeated_choice(walker.steering, w.actions) if walker.repeats else -1
    choice = repeated if repeated >= 0 and not walker.whims else _draw_choice(walker)
    note_choice(walker.steering, choice)
    steps = (last - first) >> 1
    inside = _below(walker, steps + 1) if steps > LAST else choice * (steps + 1) // LAST
    return last if choice == LAST else first + 2 * inside * (choice > 0)


def _draw_choice(walker: Walker) -> int:
    """Where in a window to fire, from 0 to LAST."""
    style = _STYLES if walker.whims else walker.style
    walker.whims = max(walker.whims - 1, 0)
    if style == _ALWAYS_FIRST or (style == _MOSTLY_FIRST and _below(walker, 8)):
        return 0
    if style <= _MOSTLY_FIRST:
        return LAST
    return LAST * _below(walker, 2) if _below(walker, 4) else _below(walker, LAST)


def _move(w: Worker, delay: int, tag: int) -> None:
    pack_cells(w.packer)
    pack_timed(w, delay, tag)
    write_step(w, delay)


def _count(actions: Actions, walker: Walker, candidate: Candidate) -> None:
    walker.steerings[0].edges[footprint_of(actions, sender_of(actions, candidate))] = TAKEN
    walker.steering.rarity = OFTEN
    for member in range(candidate.start, candidate.end):
        edge = footprint_of(actions, actions.offers[actions.members[member]])
        walker.steering.rarity = min(walker.steering.rarity, walker.taken[edge])
        walker.taken[edge] += 1


def _take_any(w: Worker, walker: Walker, within: int) -> bool:
    """Try the candidates that need no longer delay than `within`, in random order, until one fires or fails."""
    count, order = w.actions.candidates.count, walker.order
    order.count = 0
    for index in range(count):  # less work than proposing them was
        order.append(index)
    for tried in range(count):
        check_stop(w.frame.signal)
        other = tried + _below(walker, count - tried)
        order[tried], order[other] = order[other], order[tried]
        candidate = w.actions.candidates[order[tried]]
        if round_up(w.frame.grid, candidate.first) <= min(candidate.last, within):
            fires = try_action(w, order[tried])
            if fires:
                _count(w.actions, walker, candidate)
                _move(w, _pick_delay(w, walker), w.packer.tag & STAYING)
            undo(w.actions)
            if fires or w.findings.event:
                return True
    return False


def _step(w: Worker, walker: Walker, eager: bool) -> bool:
    """An eager walk lets no time pass while it need not. False if the walk is over."""
    if w.trigger < NEVER and _below(walker, 2):
        w.candidate = NO_ACTION
        _move(w, w.trigger, STAYING)
        return True
    if w.actions.model.has_priorities:
        enforce_priorities(w.actions)
    return (eager and _take_any(w, walker, min(0, w.keep))) or _take_any(w, walker, w.keep)


def _walk(w: Worker, walker: Walker, start: int, length: int) -> int:
    """One walk: from the initial state, or after `start` steps of the one that has come nearest."""
    layout = w.packer.layout
    words = layout.record_words
    current, landmark = walker.records + words, walker.records + 2 * words
    walker.style, eager = _below(walker, _STYLES), _below(walker, 2) == 0
    copy_words(current, walker.records, words)
    copy_words(landmark, walker.records, words)
    steering, walker.loop, progressed = walker.steering, 0, False
    branch_off(steering, start, current, words, w.output, w.actions)
    walker.whims = 1 + _below(walker, 1 << _below(walker, 4)) if start else 0
    walker.repeats = start > 0 and _below(walker, 2) == 0
    if start and _below(walker, 2):
        walker.style = steering.nearest.style
    steering.current.style, before = walker.style, w.search.effort
    for step in range(start + 1, length):
        check_stop(w.frame.signal)
        w.trigger, w.actions.dice = NEVER, 1 + _below(walker, _POSITIVE) if walker.draws_receivers else 0
        w.search.effort += 1
        inspect(w, current)
        if has_news(w):  # if a bound was exceeded, the state's windows mean nothing
            break
        if not w.goal.stay:
            note_state(steering, w.actions, current, words, w.output.count)
        moved = _step(w, walker, eager)
        if has_news(w) or not moved:
            break
        copy_words(current, w.packer.record, words)
        # Brent's method: compare with one earlier state, and move that on at every power of two.
        if w.packer.tag & STAYING:
            progressed = progressed or w.goal.progress < 0 or current[layout.key_start] & PROGRESSED != 0
            if progressed and same_words(current, landmark, layout.key_start, words):
                return CYCLE
        if step & (step - 1) == 0:
            copy_words(landmark, current, words)
            walker.loop, progressed = step, False
    judge(steering, w.search.effort - before, w.output, w.actions)
    return gather(w.search)


def _has_aim(steering: Steering) -> bool:
    """If no state is nearer to the target than the first, there is nothing to branch off from."""
    return steering.nearest.slack < NEVER and (steering.nearest.steps > 1 or not steering.guide)


def wander(w: Worker, walker: Walker) -> int:
    """Most walks are short; one twice as long comes half as often. Most steps go into steered walks, if any are."""
    search, outcome = w.search, PAUSED
    for_edge, for_target = walker.steerings[0], walker.steerings[1]
    for_target.guide = w.goal.guide
    w.shard, w.findings, w.purpose = search.shards[0], w.goal.findings[0], WALK
    try:
        while outcome == PAUSED and search.effort < search.pause_at_effort:
            check_stop(w.frame.signal)
            before, is_owed = search.effort, for_edge.owed > 0 and _has_aim(for_edge)
            steering = for_edge if is_owed else for_target
            if steering.owed > 0 and _has_aim(steering):
                walker.steering, steps = steering, steering.nearest.steps
                reach = min(steps, 1 << _below(walker, 10)) if steering.guide else steps
                outcome = _walk(w, walker, steps - 1 - _below(walker, reach), steps + reach // 4 + _SHORTEST_WALK)
                steering.owed -= search.effort - before
            else:
                walker.walks += 1
                walker.steering = for_target if for_target.guide and _below(walker, 2) else for_edge
                outcome = _walk(w, walker, 0, min(_SHORTEST_WALK * (walker.walks & -walker.walks), _LONGEST_WALK))
                for_edge.owed += _STEERED * (search.effort - before) * _has_aim(for_edge)
                for_target.owed += (search.effort - before) * _has_aim(for_target)
    except Halt:
        outcome = HALT
    return outcome
