"""Fires a state's actions at the delays that matter, and hands each successor on."""

from tacheck.engines.native.kernel.actions import apply, check_stop, comes_in_other_order, time_can_pass, undo
from tacheck.engines.native.kernel.data import (
    BEST_SCORE,
    FAULT,
    FEWEST_STEPS,
    FOREVER,
    NEVER,
    NEWEST,
    PARENT,
    RESUMED,
    RETRACE,
    SHARDS,
    STAYING,
    STORE,
    WALK,
    Worker,
)
from tacheck.engines.native.kernel.grid import grade, next_delay, round_down, round_up
from tacheck.engines.native.kernel.packing import (
    copy_words,
    find_bounds,
    hash_words,
    pack_cells,
    pack_clocks,
    same_words,
)
from tacheck.jit.memory import as_u64

# The words before a record in a box. The note is its priority, or if edges commute the footprint that led to it.
HASH, POSITION, NOTE, BOX_HEADER = 0, 1, 2, 4
NO_ACTION = -1
_FEW_DELAYS = 4  # grid points: a window this short is not worth a stored tick
_BURST = 64


def report(w: Worker, event: int, delay: int) -> None:
    shard = w.shard
    if not shard.event:
        shard.event, shard.event_node, shard.event_delay = event, w.node, delay


def _footprint_number(w: Worker, candidate: int) -> int:
    offer = w.offers[w.members[w.candidates[candidate].start]]
    return w.model.processes[offer.process].first_footprint + offer.edge.number


def send(w: Worker) -> None:
    """Put `w.record` in the box of the shard that owns it."""
    plan, shard = w.plan, w.shard
    note = 0
    if plan.commutes:
        note = 0 if w.candidate == NO_ACTION else _footprint_number(w, w.candidate)
    elif plan.order == NEWEST:
        note = -w.search.rounds
    elif plan.order == FEWEST_STEPS:
        note = w.priority + (w.candidate != NO_ACTION)
    elif plan.order == BEST_SCORE:
        note = grade(plan, w.clocks[plan.measured].next) * (-1 if plan.maximises else 1)
    hashed = hash_words(w.record, plan.key_start, plan.loose_start)
    owner = (hashed >> 60) & (SHARDS - 1)
    entry = shard.boxes[owner].words.extend(BOX_HEADER + plan.record_words)
    entry[HASH] = hashed
    as_u64(entry + NOTE)[0] = note
    copy_words(entry + BOX_HEADER, w.record, plan.record_words)
    shard.receivers |= 1 << owner
    shard.sent += 1


def write_step(w: Worker, delay: int) -> None:
    """To the trail: the delay, the number of moves, and each move's process, edge and choice."""
    w.trail.append(delay)
    if w.candidate == NO_ACTION:
        w.trail.append(0)
        return
    candidate = w.candidates[w.candidate]
    w.trail.append(candidate.end - candidate.start)
    for index in range(candidate.start, candidate.end):
        offer = w.offers[w.members[index]]
        w.trail.append(offer.process)
        w.trail.append(offer.edge.number)
        w.trail.append(offer.choice)


def _emit(w: Worker, delay: int, tag: int) -> None:
    w.record[PARENT] = w.node
    if w.plan.clock_count or w.plan.stay:
        pack_clocks(w, delay, tag)
    if w.purpose == STORE:
        send(w)
    elif (
        w.purpose == RETRACE
        and not w.trail.count
        and same_words(w.record, w.wanted, w.plan.key_start, w.plan.record_words)
    ):
        write_step(w, delay)


def emit_delay(w: Worker, delay: int, tag: int) -> None:
    """The successor that only lets time pass."""
    w.candidate = NO_ACTION
    if w.purpose == WALK:
        w.trigger = min(w.trigger, delay)
        return
    find_bounds(w)
    pack_cells(w)
    _emit(w, delay, tag)


def _early_is_enough(w: Worker) -> bool:
    """Firing early and then waiting is as good as firing late, if no clock that is set is the worse for being older."""
    for index in range(w.set_count):
        clock = w.clocks[w.set_clocks[index]]
        if clock.value <= clock.upper:
            return False
    return time_can_pass(w)


def _fire(w: Worker, first: int, last: int) -> None:
    """The action has been applied. Only the clocks that it leaves running tell one delay from another."""
    plan, tag = w.plan, w.tag & STAYING
    find_bounds(w)
    pack_cells(w)
    past_lower, past_upper = 0, 0
    if last > first:
        for index in range(plan.clock_count):
            clock = w.clocks[index]
            if clock.rate:
                past_lower = max(past_lower, clock.lower + 1 - clock.value)
                past_upper = max(past_upper, clock.upper + 1 - clock.value)
        # Once all are above their lower bounds, firing later gains nothing.
        last = min(last, max(first, round_up(plan, past_lower)))
        if last > first and plan.skipping and _early_is_enough(w):
            last = first
    # Once all are above their upper bounds, firing later loses nothing: of the remaining delays the last will do.
    every_until = min(last, past_upper)
    if plan.ends_only and every_until > first:
        _emit(w, first, tag)
        every_until = first
    if plan.ticks and every_until - first > _FEW_DELAYS:
        # Many states lie on one line of delays. Storing the next point on it lets them share the work.
        if first == 0:
            _emit(w, 0, tag)
        w.resume = min(w.resume, first if first else next_delay(w, 0))
        return
    fired = 0
    while first < every_until:
        if fired == _BURST:
            w.resume = min(w.resume, first)
            return
        _emit(w, first, tag)
        first, fired = next_delay(w, first), fired + 1
    _emit(w, last, tag)


def try_action(w: Worker, index: int) -> bool:
    """Apply a candidate, which the caller must undo. True if it can fire; `w.first..w.last` then says when."""
    plan, candidate = w.plan, w.candidates[index]
    w.candidate = index
    valid = apply(w, candidate)
    check_stop(w)
    if not valid:
        report(w, FAULT, round_up(plan, candidate.first))
    w.first, w.last = round_up(plan, w.first), round_down(plan, min(w.last, w.keep))
    return valid and w.first <= w.last


def fire_all(w: Worker) -> None:
    plan, latest = w.plan, -1
    w.resume = NEVER
    for index in range(w.candidates.count):
        candidate = w.candidates[index]
        if round_up(plan, candidate.first) > min(candidate.last, w.keep):
            continue
        if w.arrival and plan.asks_deadlock and comes_in_other_order(w, _footprint_number(w, index)):
            continue
        if try_action(w, index):
            latest = max(latest, w.last)
            _fire(w, w.first, w.last)
        undo(w)
    if w.resume < NEVER:
        emit_delay(w, w.resume, w.tag & STAYING | (0 if plan.ticks else RESUMED))
    if w.horizon < FOREVER and latest < round_down(plan, w.horizon):
        w.shard.time_stops = True
