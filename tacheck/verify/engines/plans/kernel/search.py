"""Looks for a cheapest run to a target, leaving out each state whose bound is no better than the best run so far.

*Best first* takes the state with the least bound, so that bound only rises. A *beam* takes, for each number of actions,
only so many of the states. It holds the next ones in a store of their own, and keeps no more than it takes.
"""

from tacheck.native.jit.memory import Array, Buffer, Halt, Struct, call
from tacheck.native.kernel.actions import (
    Actions,
    apply,
    prioritise,
    survey,
    undo,
    write_action,
)
from tacheck.native.kernel.caps import ENDLESS, cap, find_limits
from tacheck.native.kernel.grid import FOREVER, NEVER, round_down, round_up
from tacheck.native.kernel.model import FAILED
from tacheck.native.signal import check_stop
from tacheck.verify.engines.plans.kernel.clocks import (
    STRIDE,
    Clocks,
    note_offsets,
    pass_debts,
    rank_offsets,
)
from tacheck.verify.engines.plans.kernel.estimate import HOPELESS, Tables, estimate
from tacheck.verify.engines.plans.kernel.nodes import (
    DROPPED,
    NO_NODE,
    Node,
    State,
    Store,
    add,
    clear,
    copy_node,
    dequeue,
    enqueue,
    hash_of,
    is_covered,
)

# When an action is fired
EARLIEST, AT_ENDS, EVERY_UNIT, AT_CORNERS = 0, 1, 2, 3
# Why the kernel returns
PAUSED, EXHAUSTED, FOUND, FAULT, EXCEEDED, OVERFLOW, HALT = 0, 1, 2, 3, 4, 5, 6
NO_ACTION = -1
_WEIGHT = 256  # of a state in a beam. Within an episode its own bound says nothing yet, and it only weighs 1


class Search(Struct):
    actions: Actions
    clocks: Clocks
    tables: Tables
    state: State
    source: Node  # a copy of the one in the frame
    source_clocks: Array[int]
    store: Store
    next_layer: Store
    output: Buffer[int]
    target: int  # the address of its code
    firing: int
    is_priced: bool  # else the cost is the time
    width: int  # of the beam, or 0
    remaining: int  # the slots of the user's estimates, by which a beam chooses; or -1
    heur: int
    deadline: int  # the latest time
    to_beat: int

    effort: int
    pause_at: int
    node: int  # the one in the frame; a beam goes through the store in order
    rate: int  # of the cost there
    was_narrow: bool  # the beam has left a state out
    event: int
    delay: int  # after which the event happens in that node


def _report(search: Search, event: int, delay: int) -> None:
    check_stop(search.actions.frame.signal)  # a model's code that is stopped returns as if it had failed
    if event > search.event:
        search.event, search.delay = event, delay


def _units(search: Search, delay: int) -> int:
    """Of the model's time."""
    grid = search.actions.frame.grid
    return ((delay + (search.clocks.unit >> 1) - 1) >> (grid.shift & 63)) * grid.unit


def _cost_after(search: Search, delay: int) -> int:
    time = _units(search, delay)
    if float(search.rate) * float(time) + float(search.source.cost) > float(HOPELESS >> 2):
        _report(search, OVERFLOW, delay)
        return HOPELESS
    return search.source.cost + search.rate * time


def _offer(search: Search, delay: int, candidate: int) -> None:
    """The frame has a successor, but for the delay."""
    frame, state, node, source = search.actions.frame, search.state, search.state.node, search.source
    node.parent, node.delay, node.candidate = search.node, delay, candidate
    node.time, node.cost = source.time + _units(search, delay), _cost_after(search, delay)
    node.cost += frame.paid if search.is_priced else 0
    search.effort += 32 + state.width + 2 * state.clock_count
    if node.cost >= search.to_beat or node.time > search.deadline:
        return
    for clock in range(state.clock_count):
        state.clocks[clock] = frame.clocks[clock].value + frame.clocks[clock].rate * delay
    find_limits(search.clocks.caps, state.cells)
    if search.firing == AT_CORNERS:
        note_offsets(search.clocks, state, state.clocks)
        has_debts = state.clock_words > state.clock_count
        if has_debts and not pass_debts(search.clocks, state, search.source_clocks, delay, search.rate):
            return
        rank_offsets(search.clocks, state)
    cap(search.clocks.caps, state.clocks)
    node.hash = hash_of(state)
    store, tables = search.next_layer if search.width else search.store, search.tables
    if (search.width and is_covered(search.store, state, False)) or is_covered(store, state, True):
        return
    if not estimate(tables, state) or node.time + tables.time > search.deadline:
        return
    node.bound = max(source.bound, node.cost + tables.cost)
    node.weight = _WEIGHT if tables.is_at_rest or node.cost + tables.cost >= source.bound else 1
    rank, tie = node.bound, tables.load if search.width else -node.cost
    if search.remaining >= 0:
        rank = max(rank, node.cost + state.cells[search.remaining])
    if search.heur >= 0:
        rank, tie = state.cells[search.heur], rank
    if node.bound < search.to_beat:
        enqueue(store, rank, tie, add(store, state, node, state.cells, state.clocks))


def _load(search: Search, number: int) -> None:
    """Into the frame, with its candidates."""
    actions, frame, state, store = search.actions, search.actions.frame, search.state, search.store
    cells, clocks = store.cells.data + number * state.width, store.clocks.data + number * state.clock_words
    search.node = number
    copy_node(search.source, store.nodes[number])
    for slot in range(state.width):
        frame.cells[slot] = cells[slot]
    for word in range(state.clock_words):
        search.source_clocks[word] = clocks[word]
    for index in range(state.clock_count):
        clock = frame.clocks[index]
        clock.value, clock.source_value, clock.rate, clock.source_rate = clocks[index], clocks[index], 1, 1
    survey(actions)
    search.effort += 64 + 8 * (actions.model.process_count + actions.offers.count)
    prioritise(actions)


def _find_rate(search: Search) -> None:
    frame, model = search.actions.frame, search.actions.model
    frame.paid = 0 if search.is_priced else 1
    for index in range(model.process_count if search.is_priced and search.actions.max_delay > 0 else 0):
        process = model.processes[index]
        price = process.locations[frame.cells[process.slot]].price
        if price and call(price, frame, frame.cells, process.member, 0) == FAILED:
            _report(search, FAULT, 0)
    search.rate = frame.paid


def _seek_target(search: Search) -> None:
    frame, state, delay = search.actions.frame, search.state, 0
    while delay <= (0 if search.firing == AT_CORNERS else search.actions.max_delay):
        check_stop(frame.signal)
        frame.probe.delay, frame.probe.changes_at = delay, NEVER
        holds = call(search.target, frame, frame.cells, 0, 0)
        if _cost_after(search, delay) >= search.to_beat:
            return
        if holds:
            owed = 0
            for word in range(state.clock_count, state.clock_words):
                owed |= search.source_clocks[word]
            if holds == FAILED or not owed:
                _report(search, FAULT if holds == FAILED else FOUND, delay)
                search.to_beat = search.to_beat if holds == FAILED else _cost_after(search, delay)
            return
        delay = round_up(frame.grid, frame.probe.changes_at)


def _fire(search: Search, index: int) -> None:
    actions, grid, fires_now = search.actions, search.actions.frame.grid, search.firing >= EVERY_UNIT
    candidate = actions.candidates[index]
    if round_up(grid, candidate.first) > (min(candidate.last, 0) if fires_now else candidate.last):
        return
    actions.frame.paid = 0
    if not apply(actions, candidate):
        if _cost_after(search, round_up(grid, candidate.first)) < search.to_beat:
            _report(search, FAULT, round_up(grid, candidate.first))
    elif round_up(grid, actions.first) <= (min(actions.last, 0) if fires_now else actions.last):
        first, last = round_up(grid, actions.first), round_down(grid, actions.last)
        _offer(search, first, index)
        if search.firing == AT_ENDS and first < last < FOREVER >> 1:
            _offer(search, last, index)
    undo(actions)


def _wait(search: Search) -> None:
    """For one unit; or if no action is possible then, until one is."""
    actions, delay = search.actions, NEVER
    for candidate in actions.candidates:
        first = max(round_up(actions.frame.grid, candidate.first), search.clocks.unit)
        delay = min(delay, first) if first <= candidate.last else delay
    if delay <= actions.max_delay:
        _offer(search, delay, NO_ACTION)


def _wait_at_corners(search: Search) -> None:
    """For the least tiny while that changes the order; and for one unit, less as much as can matter."""
    clocks, state, tiny, most = search.clocks, search.state, ENDLESS, 0
    find_limits(clocks.caps, state.cells)
    note_offsets(clocks, state, search.source_clocks)
    for clock in range(state.clock_count):
        offset = clocks.offsets[clock]
        tiny = min(tiny, -offset if offset else STRIDE >> 1) if offset <= 0 else tiny
        most = max(most, offset) if offset != ENDLESS else most
    if tiny <= min(search.actions.max_delay, clocks.unit):
        _offer(search, tiny, NO_ACTION)
    if clocks.unit - most - (STRIDE >> 1) <= search.actions.max_delay:
        _offer(search, clocks.unit - most - (STRIDE >> 1), NO_ACTION)


def _expand(search: Search, number: int) -> None:
    actions = search.actions
    _load(search, number)
    _find_rate(search)
    if search.event == FAULT:
        return
    _seek_target(search)
    for index in range(actions.candidates.count):
        check_stop(actions.frame.signal)
        _fire(search, index)
    actions.frame.paid = 0
    if search.firing == EVERY_UNIT:
        _wait(search)
    elif search.firing == AT_CORNERS:
        _wait_at_corners(search)
    if actions.frame.exceeded_site >= 0:
        _report(search, EXCEEDED, 0)
    search.effort += search.tables.work + 4 * (search.store.probes + search.next_layer.probes)
    search.tables.work, search.store.probes, search.next_layer.probes = 0, 0, 0


def _take_layer(search: Search) -> None:
    layer, state, taken = search.next_layer, search.state, 0
    while layer.heap.count and not (taken >= search.width * _WEIGHT and search.was_narrow):
        check_stop(layer.signal)
        number = dequeue(layer)
        node = layer.nodes[number]
        if node.next != DROPPED and node.bound < search.to_beat:
            if taken >= search.width * _WEIGHT:
                search.was_narrow = True
            else:
                cells, clocks = layer.cells.data + number * state.width, layer.clocks.data + number * state.clock_words
                add(search.store, state, node, cells, clocks)
                taken += node.weight
    clear(layer)


def _next(search: Search) -> int:
    store = search.store
    if search.width:
        if search.node + 1 == store.nodes.count:
            _take_layer(search)
        return search.node + 1 if search.node + 1 < store.nodes.count else NO_NODE
    while store.heap.count and store.heap[0].rank < search.to_beat:
        check_stop(store.signal)
        number = dequeue(store)
        if store.nodes[number].next != DROPPED:
            return number
    return NO_NODE


def advance(search: Search) -> int:
    """Until an event. The first time, the frame has the initial state."""
    search.event = PAUSED
    try:
        if search.node == NO_NODE and not search.effort:
            _offer(search, 0, NO_ACTION)
        while search.event == PAUSED and search.effort < search.pause_at:
            check_stop(search.store.signal)
            number = _next(search)
            if number == NO_NODE:
                return EXHAUSTED
            _expand(search, number)
    except Halt:
        return HALT
    return search.event


def retrace(search: Search, number: int) -> None:
    """Writes the action that leads to a node. Afterwards, the search goes on from where it was."""
    node, was_at = search.store.nodes[number], search.node
    search.output.count = 0
    _load(search, node.parent)
    search.node = was_at
    if node.candidate == NO_ACTION:
        search.output.append(0)
    else:
        write_action(search.actions, search.actions.candidates[node.candidate], search.output)
    find_limits(search.clocks.caps, search.state.cells)
    note_offsets(search.clocks, search.state, search.source_clocks)
