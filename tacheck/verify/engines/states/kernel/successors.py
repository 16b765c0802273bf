"""Fires a state's actions at the delays that matter, and hands each successor on."""

from tacheck.native.jit.memory import as_u64, call
from tacheck.native.kernel.actions import (
    Actions,
    apply,
    comes_in_other_order,
    enforce_priorities,
    footprint_of,
    sender_of,
    time_can_pass,
    undo,
    write_action,
)
from tacheck.native.kernel.grid import FOREVER, NEVER, interval_of, round_down, round_up
from tacheck.native.kernel.words import copy_words, hash_words, mix, same_words
from tacheck.native.signal import check_stop
from tacheck.verify.engines.states.kernel.escapes import may_repeat
from tacheck.verify.engines.states.kernel.packing import (
    PARENT,
    PROGRESSED,
    RESUMED,
    STAYING,
    find_bounds,
    next_delay,
    pack_cells,
    pack_clocks,
)
from tacheck.verify.engines.states.kernel.persistence import choose_members, goes_first
from tacheck.verify.engines.states.kernel.shards import FAULT, SHARDS
from tacheck.verify.engines.states.kernel.store import key_hash
from tacheck.verify.engines.states.kernel.symmetry import find_twins, has_mirror_image, put_in_order
from tacheck.verify.engines.states.kernel.worker import (
    BEST_SCORE,
    FEWEST_STEPS,
    NEAREST,
    NEWEST,
    RETRACE,
    STORE,
    WALK,
    Worker,
    report,
)

# The words before a record in a box. The note is its priority; or if edges commute the footprint that led to it; or
# whether the edge to it is kept.
HASH, POSITION, NOTE, BOX_HEADER = 0, 1, 2, 4
NO_ACTION = -1
_FEW_DELAYS = 4  # grid points: a window this short is not worth a stored tick
_BURST = 64
_FARTHEST = 1 << 30
_ALL, _FIRST, _REST = range(3)  # which candidates are fired, where some processes may go first


def _footprint_number(actions: Actions, candidate: int) -> int:
    return footprint_of(actions, sender_of(actions, actions.candidates[candidate]))


def send(w: Worker) -> None:
    """Put the packed record in the box of the shard that owns it."""
    policy, shard, layout, record = w.policy, w.shard, w.packer.layout, w.packer.record
    note = 1 if w.keeps_edges else 0
    if policy.commutes:
        note = 0 if w.candidate == NO_ACTION else _footprint_number(w.actions, w.candidate)
    elif policy.order == NEWEST:
        note = -w.search.rounds
    elif policy.order == FEWEST_STEPS:
        note = w.priority + (w.candidate != NO_ACTION)
    elif policy.order == BEST_SCORE:
        note = interval_of(w.frame.grid, w.packer.fields[w.goal.measured].next) * (-1 if w.goal.maximises else 1)
    elif policy.order == NEAREST:
        note = (w.distance << 32) - w.search.rounds
    hashed = key_hash(layout, record)
    owner = (hashed >> 60) & (SHARDS - 1)
    if w.packer.cells.shape.first_leaf:
        owner = mix(w.packer.cells.next_content, hash_words(record, layout.exact_start, layout.loose_start))
        owner = (mix(owner, 0) >> 60) & (SHARDS - 1)
    entry = shard.boxes[owner].words.extend(BOX_HEADER + layout.record_words)
    entry[HASH] = hashed
    as_u64(entry + NOTE)[0] = note
    copy_words(entry + BOX_HEADER, record, layout.record_words)
    shard.receivers |= 1 << owner
    shard.sent += 1


def write_step(w: Worker, delay: int) -> None:
    """To the output: the delay and the action."""
    w.output.append(delay)
    if w.candidate == NO_ACTION:
        w.output.append(0)
    else:
        write_action(w.actions, w.actions.candidates[w.candidate], w.output)


def _slip(w: Worker, delay: int, loss: int) -> None:
    """Takes that from each stopwatch that the action pauses. With no loss it gives it back."""
    frame, grid = w.frame, w.frame.grid
    for index in range(grid.stopwatch_count):
        clock = frame.clocks[grid.clock_numbers[grid.stopwatches[index]]]
        if clock.rate and frame.rates_given[grid.stopwatches[index]] == frame.evaluation:
            clock.value = max(clock.source_value - loss, -delay)


def pack_timed(w: Worker, delay: int, tag: int) -> None:
    """If time must diverge, an action that comes a time unit after the last such one is marked as progress."""
    if w.goal.progress >= 0 and w.candidate != NO_ACTION:
        clock = w.frame.clocks[w.goal.progress]
        if clock.value + delay >= 1 << w.frame.grid.shift:
            clock.value = -delay
            pack_clocks(w.packer, delay, tag | PROGRESSED * (tag & STAYING))
            clock.value = clock.source_value
            return
    if w.frame.grid.stopwatch_count and w.candidate != NO_ACTION:
        _slip(w, delay, 2)
        pack_clocks(w.packer, delay, tag)
        _slip(w, delay, 0)
        return
    pack_clocks(w.packer, delay, tag)


def _emit(w: Worker, delay: int, tag: int) -> None:
    layout, record = w.packer.layout, w.packer.record
    record[PARENT] = w.node
    if w.frame.grid.clock_count or w.goal.stay:
        pack_timed(w, delay, tag)
    if w.purpose == STORE:
        send(w)
    elif (
        w.purpose == RETRACE
        and not w.output.count
        and same_words(record, w.wanted, layout.key_start, layout.record_words)
    ):
        write_step(w, delay)
        for index in range(w.group_count):
            group = w.groups[index]
            for place in range(group.member_count):
                w.output.append(place if w.candidate == NO_ACTION else group.order[place])


def _pack_cells(w: Worker) -> None:
    pack_cells(w.packer)
    if w.goal.guide:
        distance = call(w.goal.guide, w.frame, w.frame.cells, 0, 0)
        w.distance = distance if 0 <= distance < _FARTHEST else _FARTHEST


def emit_delay(w: Worker, delay: int, tag: int) -> None:
    """The successor that only lets time pass."""
    w.candidate = NO_ACTION
    if w.purpose == WALK:
        w.trigger = min(w.trigger, delay)
        return
    _pack_cells(w)
    _emit(w, delay, tag)


def _early_is_enough(w: Worker) -> bool:
    """Firing early and then waiting is as good as firing late, if no clock that is set is the worse for being older."""
    frame = w.frame
    for index in range(frame.set_count):
        number = frame.set_clocks[index]
        if frame.clocks[number].value <= w.packer.fields[number].upper:
            return False
    return time_can_pass(w.actions)


def _fire(w: Worker, first: int, last: int) -> None:
    """The action has been applied. Only the clocks that it leaves running tell one delay from another."""
    policy, packer, grid = w.policy, w.packer, w.frame.grid
    if w.group_count:
        find_bounds(packer)
    else:
        _pack_cells(w)
    past_lower, past_upper = 0, 0
    if not grid.clock_count:
        last = first
    if last > first:
        for index in range(grid.clock_count):
            clock, field = w.frame.clocks[index], packer.fields[index]
            if clock.rate:
                past_lower = max(past_lower, field.lower + 1 - clock.value)
                past_upper = max(past_upper, field.upper + 1 - clock.value)
        # Once all are above their lower bounds, firing later gains nothing.
        last = min(last, max(first, round_up(grid, past_lower)))
        if last > first and policy.skipping and _early_is_enough(w):
            last = first
    if w.group_count:
        for index in range(w.group_count):
            put_in_order(w.groups[index], packer, first)
        _pack_cells(w)
    # Once all are above their upper bounds, firing later loses nothing: of the remaining delays the last will do.
    _emit_window(w, first, min(last, past_upper), last)
    for index in range(grid.clock_count if w.group_count else 0):  # one for each clock
        packer.fields[index].origin = index


def _emit_window(w: Worker, first: int, every_until: int, last: int) -> None:
    policy, packer, tag = w.policy, w.packer, w.packer.tag & STAYING
    if policy.ends_only and every_until > first:
        _emit(w, first, tag)
        every_until = first
    if policy.ticks and every_until - first > _FEW_DELAYS:
        # Many states lie on one line of delays. Storing the next point on it lets them share the work.
        if first == 0:
            _emit(w, 0, tag)
            first = next_delay(packer, 0)
        if first <= last:  # the next region may lie beyond a strict invariant
            w.resume = min(w.resume, first)
        return
    fired = 0
    while first < every_until:  # at most a burst
        if fired == _BURST:
            w.resume = min(w.resume, first)
            return
        _emit(w, first, tag)
        first, fired = next_delay(packer, first), fired + 1
    _emit(w, last, tag)


def try_action(w: Worker, index: int) -> bool:
    """Apply a candidate, which the caller must undo. True if it can fire; the window in `actions` then says when."""
    actions, grid = w.actions, w.frame.grid
    candidate, w.candidate = actions.candidates[index], index
    valid = apply(actions, candidate)
    if not valid:
        check_stop(w.frame.signal)
        report(w, FAULT, round_up(grid, candidate.first))
    if actions.first < actions.last or (actions.first == actions.last and actions.first & 1):
        w.shard.has_choice = True
    actions.first, actions.last = round_up(grid, actions.first), round_down(grid, min(actions.last, w.keep))
    fires = valid and actions.first <= actions.last
    if fires and w.goal.notes_edges:
        for member in range(candidate.start, candidate.end):
            footprint = footprint_of(actions, actions.offers[actions.members[member]])
            if not w.goal.fired[footprint]:  # threads that only read keep the table in their caches
                w.goal.fired[footprint] = True
    return fires


def _is_spared(w: Worker, index: int, which: int) -> bool:
    actions, candidate = w.actions, w.actions.candidates[index]
    if which != _ALL:
        return goes_first(w.persistence, actions, candidate) != (which == _FIRST)
    if w.group_count:
        return has_mirror_image(w.groups[0], actions, candidate)
    unskipped = w.arrival - actions.skipped_after
    return unskipped != 0 and comes_in_other_order(actions.footprints, unskipped, _footprint_number(actions, index))


def _fire_some(w: Worker, which: int) -> int:
    """Gives the last delay at which one fires, or -1."""
    actions, grid, latest = w.actions, w.frame.grid, -1
    for index in range(actions.candidates.count):
        if index & 15 == 15:
            check_stop(w.frame.signal)
        candidate = actions.candidates[index]
        if round_up(grid, candidate.first) > min(candidate.last, w.keep):
            w.shard.has_choice |= candidate.first <= min(candidate.last, w.keep)
        elif not _is_spared(w, index, which):
            if try_action(w, index):
                latest = max(latest, actions.last)
                if w.policy.chooses_escapes:
                    w.keeps_edges = w.exits.has_escapes and may_repeat(w.exits, actions, candidate)
                _fire(w, actions.first, actions.last)
            undo(actions)
    return latest


def _ends_in_dead_end(actions: Actions) -> bool:
    """Whether nothing is possible at the end of the longest delay, be it whole or not."""
    for candidate in actions.candidates:
        check_stop(actions.frame.signal)
        if candidate.first <= candidate.last == actions.max_delay:
            is_possible = not apply(actions, candidate) or actions.first <= actions.last == actions.max_delay
            undo(actions)
            if is_possible:
                return False
    return True


def fire_all(w: Worker) -> None:
    actions, which = w.actions, _ALL
    if actions.model.has_priorities:
        enforce_priorities(actions)
    w.resume = NEVER
    if w.persistence.leader_count and choose_members(w.persistence, actions):
        which = _FIRST
    elif w.group_count:
        find_twins(w.groups[0], w.packer)
    latest = _fire_some(w, which)
    if which == _FIRST:
        w.shard.narrowed += latest >= 0
        latest = latest if latest >= 0 else _fire_some(w, _REST)
    if w.resume < NEVER:
        w.keeps_edges |= w.policy.chooses_escapes
        emit_delay(w, w.resume, w.packer.tag & STAYING | (0 if w.policy.ticks else RESUMED))
    if actions.max_delay < FOREVER and latest < round_down(w.frame.grid, actions.max_delay):
        w.shard.time_stops = True
        if not w.shard.has_dead_end and not actions.skipped_after:
            w.shard.has_dead_end = _ends_in_dead_end(actions)
