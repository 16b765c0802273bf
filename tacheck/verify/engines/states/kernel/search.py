"""The one search loop.

It works in rounds. First each shard expands some of its waiting states, and posts the successors to their owners; then
each shard stores what it got, in the order of the senders. Threads share out the shards, so they need no locks, and
what a search does is the same on any number of them.

Two Shared counters order all the plain reads and writes, also on ARM. The leader resets `ticket` after it has prepared
a half of a round, and a helper takes a ticket before it reads anything; so it sees what the leader wrote, from Python
too. A helper adds to `done` after its last write, and the leader reads on only when all are done. In between, a thread
writes only its own Worker and the shard of its ticket, with that shard's findings; the exceptions are all Shared.
"""

from tacheck.native.jit.memory import U32, Array, Buffer, Halt, add_atomically, as_u64
from tacheck.native.kernel.grid import NEVER
from tacheck.native.kernel.heap import pop, push
from tacheck.native.kernel.words import copy_words
from tacheck.native.signal import check_stop
from tacheck.verify.engines.states.kernel.batch import inspect_for_batch
from tacheck.verify.engines.states.kernel.branches import drop_old_generations, grow_branches
from tacheck.verify.engines.states.kernel.goals import inspect
from tacheck.verify.engines.states.kernel.packing import EVICTED, LINK, PARENT, STAYING, pack_afresh
from tacheck.verify.engines.states.kernel.shards import (
    CROWDED,
    EXCEEDED,
    EXHAUSTED,
    HALT,
    INDEX_BITS,
    INDEX_MASK,
    NO_NODE,
    PAUSED,
    SHARDS,
    Goal,
    Search,
    Shard,
    record_at,
)
from tacheck.verify.engines.states.kernel.store import insert, locate, make_room, prefetch_slot
from tacheck.verify.engines.states.kernel.successors import BOX_HEADER, HASH, NO_ACTION, NOTE, POSITION, fire_all, send
from tacheck.verify.engines.states.kernel.worker import NEAREST, NEWEST, OLDEST, STORE, Worker, has_news

_BATCH = 1024  # states that a shard expands in a round
_BATCH_WORDS = 1 << 15  # ... unless their successors take more room than this
_SMALL_BATCH = 256  # ... or are many for a young search, which must not overrun its turn by much
_SLOW_ROUND = 1 << 23  # comparisons: after that many, rounds get smaller, so that other searches get their turn
_LOOK_AHEAD = 8
_WORTH_SHARING = 64
_PATIENCE = 200_000  # spins before an idle helper gives its core back


def pack_initial(w: Worker) -> None:
    """The frame holds the initial values."""
    w.packer.record[PARENT], w.candidate = NO_NODE, NO_ACTION
    pack_afresh(w.packer, STAYING if w.goal.stay and not w.goal.target else 0)


def begin(w: Worker) -> None:
    w.shard, w.purpose = w.search.shards[0], STORE
    if w.packer.cells.shape.first_leaf:
        grow_branches(w.packer.cells.shape.branches)
    pack_initial(w)
    send(w)
    w.search.senders = 1
    for number in range(SHARDS):
        _store(w, number, 1)
    w.search.stored = 1


def _has_work(w: Worker, shard: Shard) -> bool:
    if w.policy.order == OLDEST:
        return shard.cursor < shard.level_end
    return shard.heap.count > 0 and shard.heap[0].priority <= w.search.threshold


def _arrival(shard: Shard, index: int) -> Array[U32]:
    return shard.arrivals.data + (shard.arrivals.count - (shard.count - index))


def _expand(w: Worker, number: int) -> None:
    policy, layout, shard = w.policy, w.packer.layout, w.search.shards[number]
    w.shard, w.findings, w.purpose = shard, w.goal.findings[number], STORE
    waiting = shard.count - shard.cursor
    if shard.arrivals.count > 2 * waiting:
        copy_words(shard.arrivals.data, shard.arrivals.data + (shard.arrivals.count - waiting), waiting)
        shard.arrivals.count = waiting
    sees_all = w.goal.asks_deadlock or w.search.non_monotone_count > 0  # it must know of every edge
    for owner in range(SHARDS):
        shard.boxes[owner].words.count = 0
    shard.receivers, shard.sent = 0, 0
    expanded, room = (
        0,
        min(_BATCH_WORDS >> w.search.throttle, (_SMALL_BATCH + w.search.effort // 32) * layout.record_words),
    )
    while expanded < w.search.batch and shard.sent * layout.record_words < room and _has_work(w, shard):
        check_stop(w.frame.signal)
        if policy.order == OLDEST:
            index = shard.cursor
            shard.cursor += 1
            if policy.commutes:
                w.arrival = _arrival(shard, index)[0]
                w.actions.skipped_after = 0 if sees_all else w.arrival
        else:
            w.priority = shard.heap[0].priority
            index = pop(shard.heap)
        record = record_at(layout, shard, index)
        if not layout.has_chains or not record[LINK] & EVICTED:
            expanded += 1
            w.node = (number << INDEX_BITS) | index
            inspect(w, record)
            if w.search.batch_count:
                inspect_for_batch(w)
            fire_all(w)
            if has_news(w):
                break
    w.arrival, w.actions.skipped_after = 0, 0
    shard.effort += expanded + shard.sent


def _store(w: Worker, number: int, room: int) -> int:
    """Store what was posted to a shard, but at most `room` new states. Gives the room left, or -1."""
    search, shard = w.search, w.search.shards[number]
    for sender in range(SHARDS):
        if room >= 0 and (search.senders >> sender) & (search.shards[sender].receivers >> number) & 1:
            room = _empty_box(w, number, search.shards[sender].boxes[number].words, room)
    if shard.count >= INDEX_MASK - (1 << 24) or shard.chains.count >= 1 << 30:
        w.frame.signal.pool.full = True  # the numbering is used up
    return room


def _empty_box(w: Worker, number: int, box: Buffer[U32], room: int) -> int:
    """Three look-ups are under way at once, some entries apart, so that none has to wait for memory."""
    policy, layout, shard = w.policy, w.packer.layout, w.search.shards[number]
    stride = BOX_HEADER + layout.record_words
    make_room(w.store, shard, box.count // stride)
    ahead = _LOOK_AHEAD * stride
    for offset in range(-2 * ahead, box.count, stride):
        if offset & 1023 < stride:
            check_stop(w.store.signal)
        if offset + 2 * ahead < box.count:
            prefetch_slot(shard, box[offset + 2 * ahead + HASH])
        if 0 <= offset + ahead < box.count:
            box[offset + ahead + POSITION] = locate(layout, shard, box[offset + ahead + HASH])
        if offset < 0:
            continue
        entry, before = box.data + offset, shard.count
        record = entry + BOX_HEADER
        stored = insert(w.store, shard, entry[HASH], entry[POSITION], record)
        if shard.count > before:
            room -= 1
            if room < 0:
                return -1
            if policy.commutes:
                shard.arrivals.append(entry[NOTE])
            elif policy.order != OLDEST:
                push(shard.heap, as_u64(entry + NOTE)[0], stored)
        elif policy.commutes and stored >= shard.cursor:  # the later the process, the more edges it spares
            arrival = _arrival(shard, stored)
            arrival[0] = max(arrival[0], entry[NOTE])
        is_kept = record[layout.key_start] & STAYING if w.goal.stay else w.search.keeps_graph and entry[NOTE]
        if is_kept and record[PARENT] != NO_NODE:
            shard.edges.append(record[PARENT])
            shard.edges.append((number << INDEX_BITS) | stored)
    return room


def _take_tasks(w: Worker) -> None:
    search = w.search
    while search.ticket < SHARDS:  # over the shards
        number = add_atomically(search.ticket, 1)
        if number >= SHARDS:
            return
        try:
            if not search.is_expanding:
                _store(w, number, NEVER)
            elif (search.senders >> number) & 1:
                _expand(w, number)
        except Halt:
            pass  # the leader sees the cause
        add_atomically(search.done, 1)


def _share_out(w: Worker) -> None:
    search = w.search
    search.done = 0
    search.ticket = 0
    _take_tasks(w)
    while search.done < SHARDS:  # the other threads look at the signal
        pass
    check_stop(w.frame.signal if search.is_expanding else w.store.signal)


def assist(w: Worker) -> None:
    """What the other threads run. It returns when there has been nothing to do for a while."""
    idle = 0
    while idle < _PATIENCE and not w.search.over:  # idle for a while, or working on tasks that look at the signal
        idle += 1
        if w.search.ticket < SHARDS:
            _take_tasks(w)
            idle = 0


def _choose_senders(w: Worker) -> int:
    """Decide which shards expand in this round. Gives about how many states that is."""
    policy, search = w.policy, w.search
    search.threshold, search.senders, search.batch = NEVER, 0, _BATCH
    is_narrow = policy.order == NEWEST or policy.order == NEAREST
    if is_narrow:
        search.batch = 1
    for number in range(SHARDS):
        if search.shards[number].heap.count:
            search.threshold = min(search.threshold, search.shards[number].heap[0].priority)
    if w.goal.ends_at_best and search.threshold >= w.goal.findings[SHARDS].best:
        return 0
    waiting, is_level_done = 0, True
    for number in range(SHARDS):
        is_level_done &= search.shards[number].cursor >= search.shards[number].level_end
    for number in range(SHARDS):
        shard = search.shards[number]
        shard.first_of_round = shard.cursor
        if is_level_done:  # a state that waits for its whole level is more often covered before it is expanded
            shard.level_end = shard.count
        if _has_work(w, shard) and not (is_narrow and search.senders):
            search.senders |= 1 << number
            waiting += shard.level_end - shard.cursor if policy.order == OLDEST else 1 + shard.sent // 2
    return waiting


def _gather_for(goal: Goal) -> int:
    overall = goal.findings[SHARDS]
    for number in range(SHARDS):
        own = goal.findings[number]
        overall.lacks_exit |= own.lacks_exit
        overall.may_idle |= own.may_idle
        if own.best < overall.best:
            overall.best, overall.best_node, overall.best_delay = own.best, own.best_node, own.best_delay
        if own.event and not overall.event:
            overall.event, overall.node, overall.delay = own.event, own.node, own.delay
    return overall.event


def gather(search: Search) -> int:
    """What the shards have found, taken in their fixed order. A bound that was exceeded voids everything else."""
    for number in range(SHARDS):
        if search.shards[number].exceeded_site >= 0:
            search.reporter = search.shards[number]
            return EXCEEDED
    for index in range(search.batch_count):
        if search.batch_goals[index].is_open and _gather_for(search.batch_goals[index]):
            search.batch_goals[index].is_open, search.has_news = False, True
    return _gather_for(search.goal)


def take_back(search: Search) -> None:
    """A round of a shared search that was stopped while it expanded states. The workers must be replaced."""
    for number in range(SHARDS if search.is_expanding else 0):  # over the shards
        shard = search.shards[number]
        shard.cursor, shard.marks.count = shard.first_of_round, min(shard.marks.count, shard.first_of_round)
        for index in range(search.batch_count):
            findings = search.batch_goals[index].findings[number]
            findings.event, findings.best = 0, NEVER
    search.is_expanding = False


def _round(w: Worker) -> int:
    search = w.search
    waiting = _choose_senders(w)
    if not waiting:
        return EXHAUSTED
    search.rounds, search.is_expanding = search.rounds + 1, True
    if waiting >= _WORTH_SHARING:
        _share_out(w)
    sent, receivers = 0, 0
    for number in range(SHARDS):
        if (search.senders >> number) & 1:
            if waiting < _WORTH_SHARING:
                _expand(w, number)
            sent, receivers = sent + search.shards[number].sent, receivers | search.shards[number].receivers
    check_stop(w.frame.signal)  # a model's code that is stopped gives wrong results
    event, search.is_expanding = gather(search), False
    if w.packer.cells.shape.first_leaf:
        drop_old_generations(w.packer.cells.shape.branches)
    if event:
        return event
    room = search.most_states - search.stored
    if 4 * _WORTH_SHARING <= sent <= room:
        _share_out(w)
    else:
        for number in range(SHARDS):
            if room >= 0 and (receivers >> number) & 1:
                room = _store(w, number, room)
    stored, effort, comparisons = 0, 0, 0
    for number in range(SHARDS):
        shard = search.shards[number]
        stored, effort, comparisons = stored + shard.count, effort + shard.effort, comparisons + shard.comparisons
    is_slow = comparisons - search.comparisons > _SLOW_ROUND
    search.throttle = min(search.throttle + 2, 14) if is_slow else max(search.throttle - 1, 0)
    search.stored, search.comparisons = min(stored, search.most_states), comparisons
    search.effort = effort + (comparisons >> 5)
    return CROWDED if room < 0 else PAUSED


def lead(w: Worker) -> int:
    """Run rounds until there is something to tell."""
    search, outcome, w.search.has_news = w.search, PAUSED, False
    try:
        while outcome == PAUSED and search.stored < search.pause_at_states and search.effort < search.pause_at_effort:
            check_stop(w.frame.signal)
            outcome = _round(w)
            if search.has_news:
                break
    except Halt:
        outcome = HALT
    return outcome
