"""The whole graph of states under whole delays, and the ways between the *nodes* that it is folded into.

A *vertex* is a stored state, and an *arc* a delay or an action between two. A vertex that meets a predicate belongs to
the node of its chosen cells; the others lie between nodes. An action *shows* if it changes a chosen variable or moves
a chosen process. A run *arrives* at the first vertex in a node after such an action. So a search for ways goes from
*spot* to spot: twice a vertex, plus 1 if an arrival is due.

The graph that is not folded is the case in which all cells are chosen and every action shows. With ticks, each vertex
is a node of its own, and every delay arrives too.

This code has an entry of its own in the cache, so that no check waits for it to be compiled.
"""

from tacheck.native.jit.memory import U32, Array, Buffer, Struct
from tacheck.native.kernel.actions import Candidate, enforce_priorities, survey, undo
from tacheck.native.kernel.grid import NEVER, round_down, round_up
from tacheck.native.kernel.heap import Waiting, pop, push
from tacheck.native.kernel.model import INTERNAL
from tacheck.native.kernel.words import LOW_HALF, copy_words
from tacheck.native.signal import check_stop
from tacheck.verify.engines.states.kernel.goals import evaluate, try_all
from tacheck.verify.engines.states.kernel.packing import pack_afresh, pack_cells, pack_clocks, unpack
from tacheck.verify.engines.states.kernel.shards import Shard, record_at
from tacheck.verify.engines.states.kernel.store import Store, insert, key_hash, locate, make_room
from tacheck.verify.engines.states.kernel.successors import try_action
from tacheck.verify.engines.states.kernel.worker import Worker, has_news

BETWEEN = -1  # the node of a vertex that has none
STUCK, GOAL, CUT, _IS_ENTRY = 1, 2, 4, 8  # the flags of a vertex
LABEL_WORDS = 6  # a move's process, edge and choice, the label of the next plus 1, its channel plus 1, and _SHOWS
_SHOWS = 5
WAY_WORDS = 4  # two nodes, the label of an arc that arrives, and whether that is the first action to show
_ARC_WORDS = 2  # its target; then twice its label plus 1, or twice its delay
VARIABLE, LOCATION = 1, 2  # the kinds of chosen slot
FOLDED, PLAIN, TICKS = range(3)  # the kinds of graph
_NONE = -1
_SHORT = 200  # half units of time, which are soon gone through one by one


class Numbering(Struct):
    """Numbers runs of words in the order of their first appearance."""

    store: Store
    shard: Shard
    key: Array[U32]  # room to put one together


class Vertex(Struct):
    node: int
    flags: int
    first_arc: int
    next_entry: int  # an entry is a vertex at which runs arrive; those of one node form a list


class Spot(Struct):
    stamp: int  # twice the number of the last spread that reached it, plus 1 once that was done with it
    cost: int  # in that spread, and how it was reached
    parent: int
    arc: int


class Best(Struct):
    """The cheapest arrival at one node."""

    stamp: int
    cost: int
    spot: int
    arc: int


class Wait(Struct):
    """The least and the greatest time that runs spend in one node before one action."""

    node: int  # plus 1
    first: int
    last: int


class Fold(Struct):
    kind: int
    at: int  # the code of the predicate that nodes meet, or 0
    goal: int
    chosen: Array[int]  # slots
    chosen_count: int
    kinds: Array[int]  # by slot: VARIABLE, LOCATION, or 0 if it is not chosen
    most_vertices: int  # later ones are stored, but not expanded
    most_nodes: int  # the vertices of later nodes are not expanded either
    states: Numbering
    nodes: Numbering
    labels: Numbering
    ways: Numbering
    dead_ends: Numbering  # the cells of vertices that are STUCK
    most_dead_ends: int
    stuck: Buffer[int]  # a vertex of each
    waits: Buffer[Wait]  # by label
    source: Array[U32]  # a copy, since the stored records move
    vertices: Buffer[Vertex]
    arcs: Buffer[U32]
    examples: Buffer[int]  # by node: its first vertex
    entries: Buffer[int]  # by node: the first of its entries

    # A spread, which finds the cheapest ways from some vertices
    spots: Buffer[Spot]
    waiting: Buffer[Waiting]
    stamp: int
    cost_of_time: int
    cost_of_step: int
    starts: Buffer[int]
    best: Buffer[Best]  # by node
    flags: int  # the union of those of the vertices that it passed
    work: int


def _number(numbering: Numbering, key: Array[U32]) -> int:
    store, shard = numbering.store, numbering.shard
    make_room(store, shard, 1)
    hashed = key_hash(store.layout, key) & LOW_HALF
    return insert(store, shard, hashed, locate(store.layout, shard, hashed), key)


# Exploring


def begin(w: Worker, fold: Fold) -> None:
    pack_afresh(w.packer, 0)
    _number(fold.states, w.packer.record)


def load(w: Worker, fold: Fold, vertex: int) -> None:
    layout = w.packer.layout
    copy_words(fold.source, record_at(layout, fold.states.shard, vertex), layout.record_words)
    unpack(w.packer, fold.source)


def _node_of(w: Worker, fold: Fold) -> int:
    for index in range(fold.chosen_count):
        fold.nodes.key[index] = w.frame.cells[fold.chosen[index]]
    node = w.node if fold.kind == TICKS else _number(fold.nodes, fold.nodes.key)
    if node == fold.examples.count:
        fold.examples.append(w.node)
    return node


def _note_dead_end(w: Worker, fold: Fold) -> None:
    for slot in range(w.frame.width):
        fold.dead_ends.key[slot] = w.frame.cells[slot]
    if _number(fold.dead_ends, fold.dead_ends.key) == fold.stuck.count:
        fold.stuck.append(w.node)


def _label_of(w: Worker, fold: Fold, candidate: Candidate) -> int:
    """In a folded graph, the action must have been applied."""
    actions, frame, key, label = w.actions, w.frame, fold.labels.key, _NONE
    key[_SHOWS] = fold.kind != FOLDED
    for index in range(frame.changed_count):
        slot = frame.changed[index]
        key[_SHOWS] |= fold.kinds[slot] + (frame.cells[slot] != frame.old_values[index]) > VARIABLE
    for index in range(candidate.start if fold.kind == FOLDED else candidate.end - 1, candidate.start - 1, -1):
        check_stop(frame.signal)
        offer = actions.offers[actions.members[index]]
        key[0], key[1], key[2], key[3] = offer.process, offer.edge.number, offer.choice, label + 1
        key[4] = 0 if offer.direction == INTERNAL else offer.channel + 1
        label = _number(fold.labels, key)
    return label


def _add_arc(w: Worker, fold: Fold, delay: int, word: int) -> None:
    pack_clocks(w.packer, delay, 0)
    fold.arcs.append(_number(fold.states, w.packer.record))
    fold.arcs.append(word)


def _settles_after(w: Worker) -> int:
    """The delay beyond which the action that has been applied leads nowhere new."""
    delay = 0
    for index in range(w.frame.grid.clock_count):
        clock, field = w.frame.clocks[index], w.packer.fields[index]
        top = max(field.lower, field.upper)
        if clock.rate and top >= 0:
            delay = max(delay, top + 1 - clock.value, 1 if field.in_difference else 0)
    return round_up(w.frame.grid, delay)


def _expand(w: Worker, fold: Fold, longest: int) -> None:
    """Take each action at once, and wait until something new can happen; at most for `longest`.

    A plain graph also leaps to the end of a long window, and so has what lies there even if the search is cut short.
    """
    actions, grid, pause, leap = w.actions, w.frame.grid, longest, NEVER
    for index in range(actions.candidates.count):
        check_stop(w.frame.signal)
        candidate = actions.candidates[index]
        first = round_up(grid, candidate.first)
        if 0 < first <= candidate.last:
            pause = min(pause, first)
        elif first <= candidate.last:
            if try_action(w, index):
                pack_cells(w.packer)
                until = min(actions.last, _settles_after(w))
                if until > 0:
                    pause, leap = 2, min(leap, until, longest)
                _add_arc(w, fold, 0, 2 * _label_of(w, fold, candidate) + 1)
            undo(actions)
    if pause <= actions.max_delay:
        pack_cells(w.packer)
        _add_arc(w, fold, pause, pause)
        if fold.kind == PLAIN and pause + _SHORT < leap < NEVER:
            _add_arc(w, fold, leap, leap)


def _look_at(w: Worker, fold: Fold, vertex: int) -> None:
    """Load it, and find when each of its actions is possible."""
    actions, probe, w.node = w.actions, w.frame.probe, vertex
    load(w, fold, vertex)
    survey(actions)
    w.keep, probe.max_delay = actions.max_delay, actions.max_delay
    probe.enabled_until = try_all(actions, w.exits)
    if actions.model.has_priorities:
        enforce_priorities(actions)


def _visit(w: Worker, fold: Fold) -> None:
    _look_at(w, fold, fold.vertices.count)
    grid, probe, vertex = w.frame.grid, w.frame.probe, fold.vertices.extend(1)[0]
    vertex.first_arc, probe.changes_at = fold.arcs.count, NEVER
    vertex.flags = STUCK * (probe.enabled_until < (0 if fold.kind == TICKS else w.keep))
    if vertex.flags and fold.stuck.count <= fold.most_dead_ends:
        _note_dead_end(w, fold)
    vertex.node = _node_of(w, fold) if not fold.at or evaluate(w, fold.at, 0) else BETWEEN
    pause = 2 if fold.kind == TICKS else round_up(grid, probe.changes_at)
    if fold.goal and BETWEEN < vertex.node < fold.most_nodes:
        is_goal = evaluate(w, fold.goal, 0) != 0
        pause = min(pause, max(2, round_down(grid, probe.changes_at)))
        if fold.kind == PLAIN and probe.changes_at == 1 and w.keep > 0:  # it may hold only between two ticks
            is_goal |= evaluate(w, fold.goal, 1) != 0
        vertex.flags |= GOAL * is_goal
    if fold.states.shard.count > fold.most_vertices or vertex.node >= fold.most_nodes:
        vertex.flags |= CUT
    else:
        _expand(w, fold, pause)


def explore(w: Worker, fold: Fold, count: int) -> bool:
    """Visit that many more vertices, unless the worker has news first. True once all have been visited."""
    for _ in range(count):
        check_stop(w.frame.signal)
        if fold.vertices.count == fold.states.shard.count:
            return True
        _visit(w, fold)
        if has_news(w):
            break
    return False


# Ways


def _arcs_end(fold: Fold, vertex: int) -> int:
    return fold.vertices[vertex + 1].first_arc if vertex + 1 < fold.vertices.count else fold.arcs.count


def _is_due(fold: Fold, spot: int, arc: int) -> bool:
    word = fold.arcs[arc + 1]
    if spot & 1 or fold.kind == TICKS:
        return True
    return word & 1 != 0 and fold.labels.shard.records[(word >> 1) * LABEL_WORDS + _SHOWS] != 0


def _spot_of(fold: Fold, vertex: int, is_due: bool) -> int:
    return 2 * vertex + (is_due and fold.vertices[vertex].node == BETWEEN)


def _arrival(fold: Fold, spot: int, arc: int) -> int:
    """The node at which the arc arrives, or BETWEEN."""
    return fold.vertices[fold.arcs[arc]].node if _is_due(fold, spot, arc) else BETWEEN


def _enter(fold: Fold, number: int) -> None:
    vertex = fold.vertices[number]
    if vertex.node != BETWEEN and not vertex.flags & _IS_ENTRY:
        vertex.flags |= _IS_ENTRY
        vertex.next_entry, fold.entries[vertex.node] = fold.entries[vertex.node], number


def prepare(w: Worker, fold: Fold) -> None:
    for _ in range(fold.examples.count):
        check_stop(w.frame.signal)
        fold.entries.append(_NONE)
        fold.best.extend(1)[0].stamp = 0
    for _ in range(2 * fold.vertices.count):
        check_stop(w.frame.signal)
        fold.spots.extend(1)[0].stamp = 0
    _enter(fold, 0)


def start_at_entries(w: Worker, fold: Fold, node: int) -> None:
    fold.starts.count, entry = 0, fold.entries[node]
    while entry != _NONE:
        check_stop(w.frame.signal)
        fold.starts.append(entry)
        entry = fold.vertices[entry].next_entry


def time_waits(w: Worker, fold: Fold, node: int) -> None:
    """After `start_at_entries`: fills in `waits` for the actions that leave the node."""
    for start in fold.starts:
        check_stop(w.frame.signal)
        if fold.vertices[start].flags & CUT:
            continue
        _look_at(w, fold, start)
        for candidate in w.actions.candidates:
            check_stop(w.frame.signal)
            if round_up(w.frame.grid, candidate.first) <= candidate.last:
                label = _label_of(w, fold, candidate)
                while fold.waits.count <= label:
                    check_stop(w.frame.signal)
                    fold.waits.extend(1)[0].node = 0
                wait = fold.waits[label]
                if wait.node != node + 1:
                    wait.node, wait.first, wait.last = node + 1, candidate.first, candidate.last
                wait.first, wait.last = min(wait.first, candidate.first), max(wait.last, candidate.last)


def start_at(w: Worker, fold: Fold, vertices: Array[int], count: int) -> None:
    fold.starts.count = 0
    for index in range(count):
        check_stop(w.frame.signal)
        fold.starts.append(vertices[index])


def _reach(fold: Fold, number: int, cost: int, parent: int, arc: int) -> None:
    spot = fold.spots[number]
    if spot.stamp < fold.stamp or cost < spot.cost:
        spot.stamp, spot.cost, spot.parent, spot.arc = fold.stamp, cost, parent, arc
        push(fold.waiting, cost, number)


def _arrive(w: Worker, fold: Fold, origin: int, spot: int, arc: int, cost: int) -> None:
    node, key = fold.vertices[fold.arcs[arc]].node, fold.ways.key
    best = fold.best[node]
    if best.stamp < fold.stamp or cost < best.cost:
        best.stamp, best.cost, best.spot, best.arc = fold.stamp, cost, spot, arc
    key[0], key[1], key[3] = origin, node, not spot & 1
    key[2] = fold.arcs[arc + 1] if fold.arcs[arc + 1] & 1 else 0
    _number(fold.ways, key)
    w.output.append(node)
    w.output.append(fold.arcs[arc])


def spread(w: Worker, fold: Fold, origin: int, goes_on: bool) -> int:
    """Dijkstra's search from `starts`. Gives the nearest spot of a goal, or -1.

    If it goes on after arrivals, it notes them as entries. Otherwise they go to `best`, to `ways` under the name
    `origin`, and to the output as a node and a vertex each.
    """
    fold.stamp, fold.flags, fold.waiting.count, w.output.count, goal = fold.stamp + 2, 0, 0, 0, _NONE
    for start in fold.starts:
        check_stop(w.frame.signal)
        _reach(fold, _spot_of(fold, start, True), 0, _NONE, _NONE)
    while fold.waiting.count:
        check_stop(w.frame.signal)
        number = pop(fold.waiting)
        spot, vertex, end = fold.spots[number], fold.vertices[number >> 1], _arcs_end(fold, number >> 1)
        if spot.stamp > fold.stamp:
            continue
        goal = number if goal == _NONE and vertex.flags & GOAL else goal
        spot.stamp, fold.flags = fold.stamp + 1, fold.flags | vertex.flags
        fold.work += 1 + end - vertex.first_arc
        for arc in range(vertex.first_arc, end, _ARC_WORDS):  # of one state
            word = fold.arcs[arc + 1]
            cost = spot.cost + (fold.cost_of_step if word & 1 else (word >> 1) * fold.cost_of_time)
            if _arrival(fold, number, arc) != BETWEEN:
                if not goes_on:
                    _arrive(w, fold, origin, number, arc, cost)
                    continue
                _enter(fold, fold.arcs[arc])
            _reach(fold, _spot_of(fold, fold.arcs[arc], _is_due(fold, number, arc)), cost, number, arc)
    return goal


def write_way(w: Worker, fold: Fold, spot: int, arc: int) -> None:
    """To the output, the last first: how the last spread came to a spot, and then along `arc` if that is one.

    For each arc: whether an arrival was due before it; its label, or -1 for a delay; and where it arrives.
    """
    w.output.count = 0
    if arc == _NONE:
        arc, spot = fold.spots[spot].arc, fold.spots[spot].parent
    while arc != _NONE:
        check_stop(w.frame.signal)
        word = fold.arcs[arc + 1]
        w.output.append(spot & 1)
        w.output.append(word >> 1 if word & 1 else _NONE)
        w.output.append(_arrival(fold, spot, arc))
        arc, spot = fold.spots[spot].arc, fold.spots[spot].parent
