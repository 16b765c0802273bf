"""The one search loop.

It works in rounds. First each shard expands some of its waiting states, and posts the successors to their owners; then
each shard stores what it got, in the order of the senders. Threads share out the shards, so they need no locks, and
what a search does is the same on any number of them.
"""

from tacheck.engines.native.kernel.actions import check_stop
from tacheck.engines.native.kernel.data import (
    CROWDED,
    EVICTED,
    EXHAUSTED,
    HALT,
    INDEX_BITS,
    INDEX_MASK,
    LESSON,
    LINK,
    NEVER,
    NEWEST,
    NO_NODE,
    OLDEST,
    PARENT,
    PAUSED,
    SHARDS,
    STAYING,
    STORE,
    Search,
    Shard,
    Worker,
)
from tacheck.engines.native.kernel.goals import inspect
from tacheck.engines.native.kernel.heap import pop, push
from tacheck.engines.native.kernel.packing import copy_words, find_bounds, pack_clocks
from tacheck.engines.native.kernel.store import insert, locate, make_room, prefetch_slot, record_at
from tacheck.engines.native.kernel.successors import BOX_HEADER, HASH, NO_ACTION, NOTE, POSITION, fire_all, send
from tacheck.jit.memory import U32, Array, Buffer, Halt, add_atomically, as_u64

_BATCH = 1024  # states that a shard expands in a round
_BATCH_WORDS = 1 << 15  # ... unless their successors take more room than this
_LOOK_AHEAD = 8
_WORTH_SHARING = 64
_PATIENCE = 200_000  # spins before an idle helper gives its core back


def pack_initial(w: Worker) -> None:
    """`w.cells` holds the initial values."""
    packed = w.record + w.plan.cells_start
    for index in range(w.model.width):
        slot = w.plan.slots[index]
        packed[slot.word] |= ((w.cells[index] - slot.low) & slot.mask) << slot.shift
    find_bounds(w)
    w.record[PARENT], w.candidate = NO_NODE, NO_ACTION
    pack_clocks(w, 0, 0 if w.plan.target else STAYING)


def begin(w: Worker) -> None:
    w.shard, w.purpose = w.search.shards[0], STORE
    pack_initial(w)
    send(w)
    w.search.senders = 1
    for number in range(SHARDS):
        _store(w, number, 1)
    w.search.stored = 1


def _has_work(w: Worker, shard: Shard) -> bool:
    if w.plan.order == OLDEST:
        return shard.cursor < shard.count
    return shard.heap.count > 0 and shard.heap[0].priority <= w.search.threshold


def _arrival(shard: Shard, index: int) -> Array[U32]:
    return shard.arrivals.data + (shard.arrivals.count - (shard.count - index))


def _expand(w: Worker, number: int) -> None:
    plan, shard = w.plan, w.search.shards[number]
    w.shard, w.purpose = shard, STORE
    for owner in range(SHARDS):
        shard.boxes[owner].words.count = 0
    shard.receivers, shard.sent = 0, 0
    expanded = 0
    while expanded < w.search.batch and shard.sent * plan.record_words < _BATCH_WORDS and _has_work(w, shard):
        if plan.order == OLDEST:
            index = shard.cursor
            shard.cursor += 1
            if plan.commutes:
                w.arrival = _arrival(shard, index)[0]
        else:
            w.priority = shard.heap[0].priority
            index = pop(shard)
        record = record_at(plan, shard, index)
        if not plan.has_chains or not record[LINK] & EVICTED:
            expanded += 1
            w.node = (number << INDEX_BITS) | index
            inspect(w, record)
            fire_all(w)
            if shard.event or shard.lesson_site >= 0:
                break
    w.arrival = 0
    shard.effort += expanded + shard.sent
    waiting = shard.count - shard.cursor
    if shard.arrivals.count > 2 * waiting:
        copy_words(shard.arrivals.data, shard.arrivals.data + (shard.arrivals.count - waiting), waiting)
        shard.arrivals.count = waiting


def _store(w: Worker, number: int, room: int) -> int:
    """Store what was posted to a shard, but at most `room` new states. Gives the room left, or -1."""
    search, shard = w.search, w.search.shards[number]
    for sender in range(SHARDS):
        if room >= 0 and (search.senders >> sender) & (search.shards[sender].receivers >> number) & 1:
            check_stop(w)
            room = _empty_box(w, number, search.shards[sender].boxes[number].words, room)
    if shard.count >= INDEX_MASK - (1 << 24) or shard.chains.count >= 1 << 30:
        search.pool.full = True  # the numbering is used up
    return room


def _empty_box(w: Worker, number: int, box: Buffer[U32], room: int) -> int:
    """Three look-ups are under way at once, some entries apart, so that none has to wait for memory."""
    plan, shard = w.plan, w.search.shards[number]
    stride = BOX_HEADER + plan.record_words
    make_room(shard, box.count // stride)
    ahead = _LOOK_AHEAD * stride
    for offset in range(-2 * ahead, box.count, stride):
        if offset + 2 * ahead < box.count:
            prefetch_slot(shard, box[offset + 2 * ahead + HASH])
        if 0 <= offset + ahead < box.count:
            box[offset + ahead + POSITION] = locate(plan, shard, box[offset + ahead + HASH])
        if offset < 0:
            continue
        entry, before = box.data + offset, shard.count
        record = entry + BOX_HEADER
        stored = insert(w, shard, entry[HASH], entry[POSITION], record)
        if shard.count > before:
            room -= 1
            if room < 0:
                return -1
            if plan.commutes:
                shard.arrivals.append(entry[NOTE])
            elif plan.order != OLDEST:
                push(shard, as_u64(entry + NOTE)[0], stored)
        elif plan.commutes and stored >= shard.cursor:  # the later the process, the more edges it spares
            arrival = _arrival(shard, stored)
            arrival[0] = max(arrival[0], entry[NOTE])
        if plan.stay and record[plan.key_start] & STAYING and record[PARENT] != NO_NODE:
            shard.edges.append(record[PARENT])
            shard.edges.append((number << INDEX_BITS) | stored)
    return room


def _take_tasks(w: Worker) -> None:
    search = w.search
    while search.ticket < SHARDS:
        number = add_atomically(search.ticket, 1)
        if number >= SHARDS:
            return
        try:
            if search.inserting:
                _store(w, number, NEVER)
            elif (search.senders >> number) & 1:
                _expand(w, number)
        except Halt:
            pass  # the leader sees the cause
        add_atomically(search.done, 1)


def _share_out(w: Worker, inserting: bool) -> None:
    search = w.search
    search.inserting, search.done = inserting, 0
    search.ticket = 0
    _take_tasks(w)
    while search.done < SHARDS:
        pass
    check_stop(w)


def assist(w: Worker) -> None:
    """What the other threads run. It returns when there has been nothing to do for a while."""
    idle = 0
    while idle < _PATIENCE and not w.search.over:
        idle += 1
        if w.search.ticket < SHARDS:
            _take_tasks(w)
            idle = 0


def _choose_senders(w: Worker) -> int:
    """Decide which shards expand in this round. Gives about how many states that is."""
    plan, search = w.plan, w.search
    search.threshold, search.senders, search.batch = NEVER, 0, 1 if plan.order == NEWEST else _BATCH
    for number in range(SHARDS):
        if search.shards[number].heap.count:
            search.threshold = min(search.threshold, search.shards[number].heap[0].priority)
    if plan.ends_at_best and search.threshold >= search.best:
        return 0
    waiting = 0
    for number in range(SHARDS):
        shard = search.shards[number]
        if _has_work(w, shard) and not (plan.order == NEWEST and search.senders):
            search.senders |= 1 << number
            waiting += shard.count - shard.cursor if plan.order == OLDEST else 1 + shard.sent // 2
    return waiting


def gather(search: Search) -> int:
    """What the shards have found, taken in their fixed order. A lesson voids everything else."""
    event = 0
    for number in range(SHARDS):
        shard = search.shards[number]
        if shard.lesson_site >= 0:
            search.reporter = shard
            return LESSON
        if shard.best < search.best:
            search.best, search.best_node, search.best_delay = shard.best, shard.best_node, shard.best_delay
        if shard.event and not event:
            search.reporter, event = shard, shard.event
    return event


def _round(w: Worker) -> int:
    search = w.search
    waiting = _choose_senders(w)
    if not waiting:
        return EXHAUSTED
    search.rounds += 1
    if waiting >= _WORTH_SHARING:
        _share_out(w, False)
    sent, receivers = 0, 0
    for number in range(SHARDS):
        if (search.senders >> number) & 1:
            if waiting < _WORTH_SHARING:
                _expand(w, number)
            sent, receivers = sent + search.shards[number].sent, receivers | search.shards[number].receivers
    event = gather(search)
    if event:
        return event
    room = search.most_states - search.stored
    if 4 * _WORTH_SHARING <= sent <= room:
        _share_out(w, True)
    else:
        for number in range(SHARDS):
            if room >= 0 and (receivers >> number) & 1:
                room = _store(w, number, room)
    stored, effort = 0, 0
    for number in range(SHARDS):
        shard = search.shards[number]
        stored, effort = stored + shard.count, effort + shard.effort + shard.comparisons // 32
    search.stored, search.effort = min(stored, search.most_states), effort
    return CROWDED if room < 0 else PAUSED


def lead(w: Worker) -> int:
    """Run rounds until there is something to tell."""
    search, outcome = w.search, PAUSED
    try:
        while outcome == PAUSED and search.stored < search.pause_at_states and search.effort < search.pause_at_effort:
            outcome = _round(w)
    except Halt:
        outcome = HALT
    return outcome
