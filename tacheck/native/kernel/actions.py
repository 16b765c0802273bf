"""Which actions a state offers, at which delays, and what one of them does to it."""

from tacheck.native.jit.memory import Array, Buffer, Struct, call
from tacheck.native.kernel.frame import Frame
from tacheck.native.kernel.grid import FOREVER
from tacheck.native.kernel.hooks import write
from tacheck.native.kernel.model import (
    COMMITTED,
    DISABLED,
    FAILED,
    FAULTY,
    INTERNAL,
    IS_BROADCAST,
    IS_URGENT,
    NORMAL,
    RECEIVES,
    SENDS,
    Edge,
    Footprint,
    Location,
    Model,
    Process,
)
from tacheck.native.kernel.words import LOW_HALF, mix
from tacheck.native.signal import check_stop

UNRANKED = -1  # the priority of a candidate whose update fails: it neither blocks nor is blocked
MOST_REFUSALS = 1 << 14  # without clock values, each guarded receiver of a broadcast doubles the candidates


class Offer(Struct):
    """An edge whose guard holds but for its constraints, which allow the delays `first..last`."""

    process: int
    edge: Edge
    choice: int
    direction: int
    channel: int
    constraints: int  # its range in `Frame.constraints`
    constraints_end: int
    first: int
    last: int
    is_vague: bool  # clocks have ranges of values, and in its window its guard may still be false
    next_receiver: int  # on the same channel: an index plus 1, or 0


class Candidate(Struct):
    """An action: the offers `members[start : end]`."""

    start: int
    end: int
    first: int
    last: int
    priority: int


class Actions(Struct):
    """Those of the state in the frame."""

    frame: Frame
    model: Model
    footprints: Array[Footprint]
    skipped_after: int  # the footprint of an edge: offer none that `comes_in_other_order`; or 0
    is_patient: bool  # time may pass even where it is stopped, which only adds runs

    dice: int  # unless it is 0, a process that can receive a broadcast in several ways takes one that this draws
    max_delay: int
    frozen: int  # how many processes are in urgent or committed locations
    is_committed: bool
    time_is_stopped: bool  # by such a location or by an urgent channel
    invariants_end: int  # the state's invariants are the constraints before this
    offers: Buffer[Offer]
    first_receiver: Array[int]  # by channel, as in `Offer.next_receiver`
    members: Buffer[int]
    chosen: Array[int]  # the offers of the candidate being put together
    candidates: Buffer[Candidate]
    refusals: int  # how often a receiver may have stayed out of a broadcast; past the most, candidates are missing

    # The action being tried
    first: int  # its window
    last: int
    frozen_after: int  # as `frozen`
    target_constraints: int  # where those of the target's invariants start
    target_is_valid: bool  # the target's invariants hold, clocks apart


def _narrow(actions: Actions, start: int) -> None:
    """Shrink `first..last` to the delays after which the constraints from `start` on hold."""
    frame, first, last = actions.frame, actions.first, actions.last
    for index in range(start, frame.constraints.count):  # those of one guard, or of the invariants
        constraint = frame.constraints[index]
        left, right = frame.clocks[constraint.left], frame.clocks[constraint.right]
        room = constraint.bound - (left.value - right.value)
        if left.rate > right.rate:
            last = min(last, room)
        elif left.rate < right.rate:
            first = max(first, -room)
        elif room < 0:
            last = -1
    actions.first, actions.last = first, last


def _location(frame: Frame, process: Process) -> Location:
    return process.locations[frame.cells[process.slot]]


def _invariants(frame: Frame, model: Model, of_all: bool) -> int:
    """0 if they hold but for the constraints that they add; else DISABLED or FAILED.

    One that an action cannot touch holds after it as it did before.
    """
    frame.evaluation, frame.rates_clash = frame.evaluation + 2, False
    for index in range(model.guarded_count):
        process = model.guarded[index]
        if not (of_all or process.is_exposed or frame.dirty[process.slot]):
            continue
        invariant = _location(frame, process).invariant
        if invariant:
            outcome = call(invariant, frame, frame.cells, process.member, 0)
            if outcome < 0 or frame.rates_clash:
                return FAILED if frame.rates_clash else outcome
    return 0


def sender_of(actions: Actions, candidate: Candidate) -> Offer:
    """Or its only offer."""
    return actions.offers[actions.members[candidate.start]]


def footprint_of(actions: Actions, offer: Offer) -> int:
    return actions.model.processes[offer.process].first_footprint + offer.edge.number


def comes_in_other_order(footprints: Array[Footprint], arrival: int, footprint: int) -> bool:
    """Whether an edge's successor is also reached by taking the edge before the one that led here."""
    last, this = footprints[arrival], footprints[footprint]
    return footprint < last.first_of_process and not (last.writes & this.uses or this.writes & last.uses)


def _collect_offers(actions: Actions, only_urgent: bool) -> None:
    frame, arrival = actions.frame, actions.skipped_after
    for index in range(actions.model.process_count):
        process = actions.model.processes[index]
        location = _location(frame, process)
        for number in range(location.edge_count):
            edge = location.edges[number]
            if only_urgent and not edge.urgent:
                continue
            if arrival and comes_in_other_order(actions.footprints, arrival, process.first_footprint + edge.number):
                continue
            for choice in range(edge.choices):
                if choice:
                    check_stop(frame.signal)
                start = frame.constraints.count
                channel = call(edge.guard, frame, frame.cells, process.member, choice) if edge.guard else 0
                if channel == DISABLED:
                    frame.constraints.count = start
                    continue
                actions.first, actions.last = 0, FOREVER
                _narrow(actions, start)
                offer = actions.offers.extend(1)[0]
                offer.process, offer.edge, offer.choice, offer.channel = index, edge, choice, channel
                offer.constraints, offer.constraints_end = start, frame.constraints.count
                offer.first, offer.last, offer.is_vague = actions.first, actions.last, False
                offer.direction = FAULTY if channel == FAILED else edge.direction


def _link_receivers(actions: Actions, start: int) -> None:
    """Chain the receivers of each channel, in system order. Links count from 1."""
    for index in range(actions.offers.count - 1, start - 1, -1):  # less work than collecting them was
        offer = actions.offers[index]
        if offer.direction == RECEIVES:
            offer.next_receiver = actions.first_receiver[offer.channel]
            actions.first_receiver[offer.channel] = index + 1


def _unlink_receivers(actions: Actions, start: int) -> None:
    for index in range(start, actions.offers.count):  # less work than collecting them was
        if actions.offers[index].direction == RECEIVES:
            actions.first_receiver[actions.offers[index].channel] = 0


def _after_process(actions: Actions, link: int, process: int) -> int:
    """The first link from this one on that is not of the process."""
    while link and actions.offers[link - 1].process == process:
        check_stop(actions.frame.signal)
        link = actions.offers[link - 1].next_receiver
    return link


def _is_urgent(actions: Actions, sender: Offer) -> bool:
    if sender.direction != SENDS or not actions.model.channel_kinds[sender.channel] & IS_URGENT:
        return False
    if actions.model.channel_kinds[sender.channel] & IS_BROADCAST:
        return True
    return _after_process(actions, actions.first_receiver[sender.channel], sender.process) != 0


def time_can_pass(actions: Actions) -> bool:
    """In the target of the action that has just been applied."""
    if actions.frozen_after:
        return False
    can_pass = True
    if actions.model.has_urgent_channels:
        start, constraints = actions.offers.count, actions.frame.constraints.count
        _collect_offers(actions, True)
        _link_receivers(actions, start)
        for index in range(start, actions.offers.count):  # less work than collecting them was
            if actions.offers[index].direction == FAULTY or _is_urgent(actions, actions.offers[index]):
                can_pass = False
        _unlink_receivers(actions, start)
        actions.offers.count, actions.frame.constraints.count = start, constraints
    return can_pass


def survey(actions: Actions) -> None:
    """Find the longest delay and the candidates. A guard that fails is a candidate of its own."""
    gather_offers(actions)
    combine_offers(actions)


def gather_offers(actions: Actions) -> None:
    """The first half of a survey: the rates, the invariants, the offers, and whether time is stopped."""
    frame, model = actions.frame, actions.model
    frame.constraints.count, actions.offers.count, actions.members.count, actions.candidates.count = 0, 0, 0, 0
    frame.reading_source, actions.refusals = True, 0
    _invariants(frame, model, True)
    frame.reading_source = False
    actions.invariants_end = frame.constraints.count
    actions.first, actions.last = 0, FOREVER
    _narrow(actions, 0)
    actions.max_delay, actions.frozen = actions.last, 0
    actions.is_committed = False
    for index in range(model.process_count):
        kind = _location(frame, model.processes[index]).kind
        actions.frozen += kind != NORMAL
        actions.is_committed |= kind == COMMITTED
    _collect_offers(actions, False)
    _link_receivers(actions, 0)
    actions.time_is_stopped = actions.frozen > 0
    if model.has_urgent_channels:
        for offer in actions.offers:  # less work than collecting them was
            actions.time_is_stopped |= _is_urgent(actions, offer)
    if actions.time_is_stopped and not actions.is_patient:
        actions.max_delay = 0


def combine_offers(actions: Actions) -> None:
    """The second half, which must follow: the candidates, from the offers' windows."""
    frame, model, committed = actions.frame, actions.model, actions.is_committed
    for index in range(actions.offers.count):  # less work than collecting them was, but for what it calls
        offer = actions.offers[index]
        actions.chosen[0] = index
        last = min(offer.last, actions.max_delay)
        if offer.direction == INTERNAL or offer.direction == FAULTY:
            _propose(actions, 1, offer.first, last, committed and offer.direction == INTERNAL)
        elif offer.direction == SENDS and model.channel_kinds[offer.channel] & IS_BROADCAST:
            _broadcast(actions, 1, actions.first_receiver[offer.channel], offer.first, last, committed)
        elif offer.direction == SENDS:
            link = actions.first_receiver[offer.channel]
            while link:
                check_stop(frame.signal)
                receiver = actions.offers[link - 1]
                if receiver.process != offer.process:
                    actions.chosen[1] = link - 1
                    _propose(actions, 2, max(offer.first, receiver.first), min(last, receiver.last), committed)
                link = receiver.next_receiver
    _unlink_receivers(actions, 0)
    check_stop(frame.signal)  # a model's code that is stopped returns as if it had failed


def _propose(actions: Actions, count: int, first: int, last: int, committed: bool) -> None:
    if first > last and not actions.frame.grid.keeps_all:
        return
    if committed:
        for index in range(count):  # one for each process
            process = actions.model.processes[actions.offers[actions.chosen[index]].process]
            if _location(actions.frame, process).kind == COMMITTED:
                committed = False
        if committed:
            return
    candidate = actions.candidates.extend(1)[0]
    candidate.start, candidate.end = actions.members.count, actions.members.count + count
    candidate.first, candidate.last = first, last
    for index in range(count):  # one for each process
        actions.members.append(actions.chosen[index])


def _drawn(actions: Actions, link: int, rest: int, first: int, last: int) -> int:
    """One of the receivers before `rest` that can take part at one of the delays; or else `rest`."""
    drawn, count = rest, 0
    while link != rest:  # the offers of one process
        receiver = actions.offers[link - 1]
        if max(first, receiver.first) <= min(last, receiver.last):
            count, actions.dice = count + 1, mix(actions.dice, link) | 1
            drawn = drawn if (actions.dice >> 8 & LOW_HALF) % count else link
        link = receiver.next_receiver
    return drawn


def _broadcast(actions: Actions, count: int, link: int, first: int, last: int, committed: bool) -> None:
    """The next process in the chain takes each of its edges in turn, and none at the delays when it has none."""
    signal, grid = actions.frame.signal, actions.frame.grid
    link = _after_process(actions, link, actions.offers[actions.chosen[0]].process)
    if not link or (first > last and not grid.keeps_all):
        _propose(actions, count, first, last, committed)
        return
    rest = _after_process(actions, link, actions.offers[link - 1].process)
    own, all_are_timed = _drawn(actions, link, rest, first, last) if actions.dice else link, True
    while own != rest:
        check_stop(signal)
        receiver = actions.offers[own - 1]
        actions.chosen[count] = own - 1
        _broadcast(actions, count + 1, rest, max(first, receiver.first), min(last, receiver.last), committed)
        own = rest if actions.dice else receiver.next_receiver
        all_are_timed = all_are_timed and receiver.constraints < receiver.constraints_end
    actions.refusals += grid.symbolic and all_are_timed
    if grid.symbolic and all_are_timed and actions.refusals <= MOST_REFUSALS:
        _broadcast(actions, count, rest, first, last, committed)
    while first <= last:
        check_stop(signal)
        covered_until, gap_end, own = -1, last, link
        while own != rest:  # the offers of one process
            receiver = actions.offers[own - 1]
            if receiver.first <= first <= receiver.last and not receiver.is_vague:
                covered_until = max(covered_until, receiver.last)
            elif first < receiver.first <= receiver.last and not receiver.is_vague:
                gap_end = min(gap_end, receiver.first - 1)
            own = receiver.next_receiver
        if covered_until < 0:
            _broadcast(actions, count, rest, first, gap_end, committed)
        first = (gap_end if covered_until < 0 else covered_until) + 1


def apply(actions: Actions, candidate: Candidate) -> bool:
    """Run the updates, and narrow the window by the target's invariants. False if an evaluation failed.

    The caller must `undo`. Until then the target's constraints are those after `target_constraints`.
    """
    frame = actions.frame
    actions.first, actions.last, actions.frozen_after = candidate.first, candidate.last, actions.frozen
    actions.target_constraints = frame.constraints.count
    for index in range(candidate.start, candidate.end):
        offer = actions.offers[actions.members[index]]
        process, edge = actions.model.processes[offer.process], offer.edge
        if offer.direction == FAULTY:
            return False
        if edge.update and call(edge.update, frame, frame.cells, process.member, offer.choice) == FAILED:
            return False
        was_frozen = _location(frame, process).kind != NORMAL
        actions.frozen_after += (process.locations[edge.target].kind != NORMAL) - was_frozen
        write(frame, frame.cells + process.slot, edge.target)
    afterwards = sender_of(actions, candidate).edge.afterwards
    if afterwards and call(afterwards, frame, frame.cells, 0, 0) == FAILED:
        return False
    outcome = _invariants(frame, actions.model, frame.grid.symbolic)
    actions.target_is_valid = outcome == 0
    if outcome == DISABLED:
        actions.last = -1
    elif outcome == 0:
        _narrow(actions, actions.target_constraints)
    return outcome != FAILED


def undo(actions: Actions) -> None:
    frame = actions.frame
    for index in range(frame.changed_count):
        slot = frame.changed[index]
        frame.cells[slot], frame.dirty[slot] = frame.old_values[index], False
    for index in range(frame.set_count):
        clock = frame.clocks[frame.set_clocks[index]]
        clock.value, clock.rate, clock.is_set = clock.source_value, clock.source_rate, False
    frame.changed_count, frame.set_count, frame.constraints.count = 0, 0, actions.target_constraints


def priority_of(actions: Actions, candidate: Candidate) -> int:
    """The channel's priority decides first, then the highest among the processes."""
    model, sender, highest = actions.model, sender_of(actions, candidate), 0
    for index in range(candidate.start, candidate.end):
        highest = max(highest, model.processes[actions.offers[actions.members[index]].process].priority)
    level = model.default_priority if sender.direction == INTERNAL else model.channel_priorities[sender.channel]
    return ((level + 1) << 32) + highest


def enforce_priorities(actions: Actions) -> None:
    """Replace each candidate by the pieces of its window in which no higher one is possible."""
    candidates = actions.candidates
    count = candidates.count
    for index in range(count):  # less work than proposing them was, but for the next loop
        first = candidates[index].first
        while first <= candidates[index].last:
            check_stop(actions.frame.signal)
            low = candidates[index]
            blocked_until, last = -1, low.last
            for other in range(count):  # less work than proposing them was
                high = candidates[other]
                if high.priority > low.priority > UNRANKED and high.first <= high.last:
                    if high.first <= first <= high.last:
                        blocked_until = max(blocked_until, high.last)
                    elif high.first > first:
                        last = min(last, high.first - 1)
            if blocked_until < 0:
                start, end = low.start, low.end
                piece = candidates.extend(1)[0]
                piece.start, piece.end, piece.first, piece.last = start, end, first, last
            first = (last if blocked_until < 0 else blocked_until) + 1
    for index in range(count):  # less work than proposing them was
        candidates[index].last = -1


def prioritise(actions: Actions) -> None:
    """After a survey: leaves of each candidate what no higher one blocks."""
    if actions.model.has_priorities:
        for candidate in actions.candidates:
            candidate.priority = UNRANKED
            if apply(actions, candidate):
                candidate.first, candidate.last = actions.first, actions.last
                candidate.priority = priority_of(actions, candidate)
            undo(actions)
            check_stop(actions.frame.signal)
        enforce_priorities(actions)


def list_invariant(actions: Actions, process: Process) -> int:
    """Adds the constraints of one process's invariant to the frame's, and gives where they start."""
    frame, start = actions.frame, actions.frame.constraints.count
    if _location(frame, process).invariant:
        call(_location(frame, process).invariant, frame, frame.cells, process.member, 0)
    return start


def write_action(actions: Actions, candidate: Candidate, output: Buffer[int]) -> None:
    """The number of moves, and each move's process, edge and choice."""
    output.append(candidate.end - candidate.start)
    for index in range(candidate.start, candidate.end):
        offer = actions.offers[actions.members[index]]
        output.append(offer.process)
        output.append(offer.edge.number)
        output.append(offer.choice)
