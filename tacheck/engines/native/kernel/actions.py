"""Which actions a state offers, at which delays, and what one of them does to it."""

from tacheck.engines.native.kernel.data import (
    COMMITTED,
    DISABLED,
    FAILED,
    FAULTY,
    FOREVER,
    INTERNAL,
    IS_BROADCAST,
    IS_URGENT,
    NORMAL,
    RECEIVES,
    SENDS,
    UNRANKED,
    Candidate,
    Location,
    Offer,
    Process,
    Worker,
)
from tacheck.engines.native.kernel.grid import narrow
from tacheck.engines.native.kernel.hooks import write
from tacheck.jit.memory import Halt, call


def check_stop(w: Worker) -> None:
    if w.signal.stop or w.search.pool.full:
        raise Halt


def _location(w: Worker, process: Process) -> Location:
    return process.locations[w.cells[process.slot]]


def _invariants(w: Worker) -> int:
    """0 if they hold but for the constraints that they add; else DISABLED or FAILED."""
    for index in range(w.model.guarded_count):
        process = w.model.guarded[index]
        invariant = _location(w, process).invariant
        if invariant:
            outcome = call(invariant, w, w.cells, process.member, 0)
            if outcome < 0:
                return outcome
    return 0


def comes_in_other_order(w: Worker, footprint: int) -> bool:
    """Whether an edge's successor is also reached by taking the edge before the one that led here."""
    last, this = w.plan.footprints[w.arrival], w.plan.footprints[footprint]
    return footprint < last.first_of_process and not (last.writes & this.uses or this.writes & last.uses)


def _collect_offers(w: Worker, only_urgent: bool) -> None:
    spares_guards = w.arrival and not w.plan.asks_deadlock  # which needs to know of every edge that is possible
    for index in range(w.model.process_count):
        process = w.model.processes[index]
        location = _location(w, process)
        for number in range(location.edge_count):
            edge = location.edges[number]
            if only_urgent and not edge.urgent:
                continue
            if spares_guards and comes_in_other_order(w, process.first_footprint + edge.number):
                continue
            for choice in range(edge.choices):
                start = w.constraints.count
                channel = call(edge.guard, w, w.cells, process.member, choice) if edge.guard else 0
                if channel == DISABLED:
                    w.constraints.count = start
                    continue
                w.first, w.last = 0, FOREVER
                narrow(w, start, w.constraints.count)
                offer = w.offers.extend(1)[0]
                offer.process, offer.edge, offer.choice, offer.channel = index, edge, choice, channel
                offer.constraints, offer.constraints_end = start, w.constraints.count
                offer.first, offer.last = w.first, w.last
                offer.direction = FAULTY if channel == FAILED else edge.direction


def _link_receivers(w: Worker, start: int) -> None:
    """Chain the receivers of each channel, in system order. Links count from 1."""
    for index in range(w.offers.count - 1, start - 1, -1):
        offer = w.offers[index]
        if offer.direction == RECEIVES:
            offer.next_receiver = w.first_receiver[offer.channel]
            w.first_receiver[offer.channel] = index + 1


def _unlink_receivers(w: Worker, start: int) -> None:
    for index in range(start, w.offers.count):
        if w.offers[index].direction == RECEIVES:
            w.first_receiver[w.offers[index].channel] = 0


def _is_urgent(w: Worker, sender: Offer) -> bool:
    if sender.direction != SENDS or not w.model.channel_kinds[sender.channel] & IS_URGENT:
        return False
    link = w.first_receiver[sender.channel]
    while link and w.offers[link - 1].process == sender.process:
        link = w.offers[link - 1].next_receiver
    return link != 0 or w.model.channel_kinds[sender.channel] & IS_BROADCAST != 0


def time_can_pass(w: Worker) -> bool:
    """In the target of the action that has just been applied."""
    if w.frozen_after:
        return False
    can_pass = True
    if w.model.has_urgent_channels:
        start = w.offers.count
        _collect_offers(w, True)
        _link_receivers(w, start)
        for index in range(start, w.offers.count):
            if w.offers[index].direction == FAULTY or _is_urgent(w, w.offers[index]):
                can_pass = False
        _unlink_receivers(w, start)
        w.offers.count = start
    return can_pass


def survey(w: Worker) -> None:
    """Find the horizon and the candidates of the unpacked state. A guard that fails is a candidate of its own."""
    w.constraints.count, w.offers.count, w.members.count, w.candidates.count = 0, 0, 0, 0
    w.reading_source = True
    _invariants(w)
    w.reading_source = False
    w.invariants_end = w.constraints.count
    w.first, w.last = 0, FOREVER
    narrow(w, 0, w.invariants_end)
    w.horizon, w.frozen = w.last, 0
    committed = False
    for index in range(w.model.process_count):
        kind = _location(w, w.model.processes[index]).kind
        w.frozen += kind != NORMAL
        committed |= kind == COMMITTED
    _collect_offers(w, False)
    _link_receivers(w, 0)
    w.time_is_stopped = w.frozen > 0
    if w.model.has_urgent_channels:
        for offer in w.offers:
            w.time_is_stopped |= _is_urgent(w, offer)
    if w.time_is_stopped:
        w.horizon = 0
    for index in range(w.offers.count):
        offer = w.offers[index]
        w.chosen[0] = index
        last = min(offer.last, w.horizon)
        if offer.direction == INTERNAL or offer.direction == FAULTY:
            _propose(w, 1, offer.first, last, committed and offer.direction == INTERNAL)
        elif offer.direction == SENDS and w.model.channel_kinds[offer.channel] & IS_BROADCAST:
            _broadcast(w, 1, w.first_receiver[offer.channel], offer.first, last, committed)
        elif offer.direction == SENDS:
            link = w.first_receiver[offer.channel]
            while link:
                receiver = w.offers[link - 1]
                if receiver.process != offer.process:
                    w.chosen[1] = link - 1
                    _propose(w, 2, max(offer.first, receiver.first), min(last, receiver.last), committed)
                link = receiver.next_receiver
    _unlink_receivers(w, 0)


def _propose(w: Worker, count: int, first: int, last: int, committed: bool) -> None:
    """Certificates speak of all clock values, so they also need the candidates that these values rule out."""
    if first > last and not w.plan.certifies:
        return
    if committed:
        for index in range(count):
            if _location(w, w.model.processes[w.offers[w.chosen[index]].process]).kind == COMMITTED:
                committed = False
        if committed:
            return
    candidate = w.candidates.extend(1)[0]
    candidate.start, candidate.end = w.members.count, w.members.count + count
    candidate.first, candidate.last = first, last
    for index in range(count):
        w.members.append(w.chosen[index])


def _broadcast(w: Worker, count: int, link: int, first: int, last: int, committed: bool) -> None:
    """The next process in the chain takes each of its edges in turn, and none at the delays when it has none."""
    check_stop(w)
    while link and w.offers[link - 1].process == w.offers[w.chosen[0]].process:
        link = w.offers[link - 1].next_receiver
    if not link or (first > last and not w.plan.certifies):
        _propose(w, count, first, last, committed)
        return
    rest = link
    while rest and w.offers[rest - 1].process == w.offers[link - 1].process:
        rest = w.offers[rest - 1].next_receiver
    own = link
    while own != rest:
        receiver = w.offers[own - 1]
        w.chosen[count] = own - 1
        _broadcast(w, count + 1, rest, max(first, receiver.first), min(last, receiver.last), committed)
        own = receiver.next_receiver
    while first <= last:
        covered_until, gap_end, own = -1, last, link
        while own != rest:
            receiver = w.offers[own - 1]
            if receiver.first <= first <= receiver.last:
                covered_until = max(covered_until, receiver.last)
            elif first < receiver.first <= receiver.last:
                gap_end = min(gap_end, receiver.first - 1)
            own = receiver.next_receiver
        if covered_until < 0:
            _broadcast(w, count, rest, first, gap_end, committed)
        first = (gap_end if covered_until < 0 else covered_until) + 1


def apply(w: Worker, candidate: Candidate) -> bool:
    """Run the updates, and narrow the window by the target's invariants. False if an evaluation failed.

    The caller must `undo`. Until then the target's constraints are those after `w.target_constraints`.
    """
    w.first, w.last, w.frozen_after = candidate.first, candidate.last, w.frozen
    w.target_constraints = w.constraints.count
    for index in range(candidate.start, candidate.end):
        offer = w.offers[w.members[index]]
        process, edge = w.model.processes[offer.process], offer.edge
        if offer.direction == FAULTY:
            return False
        if edge.update and call(edge.update, w, w.cells, process.member, offer.choice) == FAILED:
            return False
        w.frozen_after += (process.locations[edge.target].kind != NORMAL) - (_location(w, process).kind != NORMAL)
        write(w, w.cells + process.slot, edge.target)
    outcome = _invariants(w)
    w.target_is_valid = outcome == 0
    if outcome == DISABLED:
        w.last = -1
    elif outcome == 0:
        narrow(w, w.target_constraints, w.constraints.count)
    return outcome != FAILED


def undo(w: Worker) -> None:
    for index in range(w.changed_count):
        slot = w.changed[index]
        w.cells[slot], w.dirty[slot] = w.old_values[index], False
    for index in range(w.set_count):
        clock = w.clocks[w.set_clocks[index]]
        clock.value, clock.rate, clock.is_set = clock.source_value, clock.source_rate, False
    w.changed_count, w.set_count, w.constraints.count = 0, 0, w.target_constraints


def priority_of(w: Worker, candidate: Candidate) -> int:
    """The channel's priority decides first, then the highest among the processes."""
    sender, highest = w.offers[w.members[candidate.start]], 0
    for index in range(candidate.start, candidate.end):
        highest = max(highest, w.model.processes[w.offers[w.members[index]].process].priority)
    level = w.model.default_priority if sender.direction == INTERNAL else w.model.channel_priorities[sender.channel]
    return ((level + 1) << 32) + highest


def enforce_priorities(w: Worker) -> None:
    """Replace each candidate by the pieces of its window in which no higher one is possible."""
    count = w.candidates.count
    for index in range(count):
        first = w.candidates[index].first
        while first <= w.candidates[index].last:
            low = w.candidates[index]
            blocked_until, last = -1, low.last
            for other in range(count):
                high = w.candidates[other]
                if high.priority > low.priority > UNRANKED and high.first <= high.last:
                    if high.first <= first <= high.last:
                        blocked_until = max(blocked_until, high.last)
                    elif high.first > first:
                        last = min(last, high.first - 1)
            if blocked_until < 0:
                start, end = low.start, low.end
                piece = w.candidates.extend(1)[0]
                piece.start, piece.end, piece.first, piece.last = start, end, first, last
            first = (last if blocked_until < 0 else blocked_until) + 1
    for index in range(count):
        w.candidates[index].last = -1
