"""Lists the regions that a game can reach, breadth first, with the actions between them and each one's next region.

A key is the number of its cells, and then each clock on the grid, where the k-th smallest fraction is 2k.
"""

from tacheck.native.jit.memory import I32, U32, Array, Buffer, Halt, Struct, as_u64, call
from tacheck.native.kernel.actions import (
    Actions,
    Candidate,
    apply,
    footprint_of,
    list_invariant,
    prioritise,
    survey,
    undo,
)
from tacheck.native.kernel.caps import Caps, cap, find_limits, is_capped
from tacheck.native.kernel.model import NORMAL, Process
from tacheck.native.kernel.table import Table, number_of, words_of
from tacheck.native.signal import check_stop

PAUSED, EXHAUSTED, EXCEEDED, HALT = range(4)
FORCED, DEAD, FAILS = 1, 2, 4  # the marks of a state
WAITING = -1  # in place of an action
_MINE, _THEIRS = 1, 2


class Game(Struct):
    actions: Actions
    caps: Caps
    kept: Array[I32]  # for each cell: -1 if it tells states apart, else 0
    is_theirs: Array[int]  # by footprint
    alive: int  # the address of its code
    is_whole: bool  # time passes by whole units
    places: Table
    keys: Table
    names: Table  # of actions: whether it is the environment's, and each move's process, edge and choice
    words: Array[U32]
    values: Array[int]
    able: Array[int]  # for each process: whose actions it can take part in
    marks: Buffer[I32]  # for each state that has been expanded
    sources: Buffer[I32]  # for each edge
    targets: Buffer[I32]
    labels: Buffer[I32]


def _state_after(game: Game, delay: int) -> int:
    frame, caps, values = game.actions.frame, game.caps, game.values
    for slot in range(frame.width):
        game.words[slot] = frame.cells[slot] & game.kept[slot]
    place = number_of(game.places, game.words, frame.width)
    for clock in range(frame.grid.clock_count):
        values[clock] = frame.clocks[clock].value + delay
    find_limits(caps, frame.cells)
    cap(caps, values)
    key, mask = as_u64(game.words), caps.unit - 1
    key[0] = place
    for clock in range(frame.grid.clock_count):
        rank = 0
        for other in range(frame.grid.clock_count):
            is_first = 0 < values[other] & mask <= values[clock] & mask
            for earlier in range(other if is_first else 0):
                is_first = is_first and values[earlier] & mask != values[other] & mask
            rank += is_first
        key[1 + clock] = (values[clock] & ~mask) + 2 * rank
    return number_of(game.keys, game.words, 2 + 2 * frame.grid.clock_count)


def _add_edge(game: Game, delay: int, label: int) -> None:
    game.targets.append(_state_after(game, delay))
    game.sources.append(game.marks.count)
    game.labels.append(label)


def _load(game: Game, state: int) -> None:
    frame, key = game.actions.frame, as_u64(words_of(game.keys, state))
    cells = words_of(game.places, key[0])
    for slot in range(frame.width):
        frame.cells[slot] = cells[slot]
    for index in range(frame.grid.clock_count):
        clock = frame.clocks[index]
        clock.value, clock.source_value, clock.rate, clock.source_rate = key[1 + index], key[1 + index], 1, 1


def _take(game: Game, candidate: Candidate) -> int:
    """It has been applied. Gives whose it is."""
    actions, words = game.actions, game.words
    words[0] = 0
    for index in range(candidate.start, candidate.end):
        offer, at = actions.offers[actions.members[index]], 1 + 3 * (index - candidate.start)
        words[0] |= game.is_theirs[footprint_of(actions, offer)]
        words[at], words[at + 1], words[at + 2] = offer.process, offer.edge.number, offer.choice
    owner = _THEIRS if words[0] else _MINE
    for index in range(candidate.start, candidate.end):
        game.able[actions.offers[actions.members[index]].process] |= owner
    _add_edge(game, 0, number_of(game.names, words, 1 + 3 * (candidate.end - candidate.start)))
    return owner


def _stops_time(actions: Actions, process: Process) -> bool:
    frame = actions.frame
    start, stops = list_invariant(actions, process), process.locations[frame.cells[process.slot]].kind != NORMAL
    for index in range(start, frame.constraints.count):  # those of one invariant
        constraint = frame.constraints[index]
        left, right = frame.clocks[constraint.left], frame.clocks[constraint.right]
        stops |= left.rate > right.rate and left.value - right.value == constraint.bound
    frame.constraints.count = start
    return stops


def _to_next_region(game: Game) -> int:
    frame, caps, delay = game.actions.frame, game.caps, game.caps.unit
    find_limits(caps, frame.cells)
    for clock in range(0 if game.is_whole else frame.grid.clock_count):
        if not is_capped(caps, clock, frame.clocks[clock].value):
            delay = min(delay, max(-frame.clocks[clock].value & (caps.unit - 1), 1))
    return delay


def _expand(game: Game) -> int:
    """Gives its marks."""
    actions, owners, marks = game.actions, 0, 0
    survey(actions)
    prioritise(actions)
    for index in range(actions.model.process_count):
        game.able[index] = 0
    for candidate in actions.candidates:
        check_stop(actions.frame.signal)
        if candidate.first == 0 <= candidate.last:
            if not apply(actions, candidate):
                marks = FAILS
            elif actions.first == 0 <= actions.last:
                owners |= _take(game, candidate)
            undo(actions)
    if actions.max_delay > 0:
        _add_edge(game, _to_next_region(game), WAITING)
        return marks
    is_forced = owners == _THEIRS
    for index in range(actions.model.process_count):
        is_forced = is_forced or (game.able[index] == _THEIRS and _stops_time(actions, actions.model.processes[index]))
    return marks | (FORCED if is_forced else 0 if owners else DEAD)


def explore(game: Game, until: int) -> int:
    """Until so many states have been expanded. The first time, the frame has the initial state."""
    frame = game.actions.frame
    try:
        if not game.keys.entries.count:
            _state_after(game, 0)
        while game.marks.count < min(until, game.keys.entries.count):
            _load(game, game.marks.count)
            game.marks.append(_expand(game) if call(game.alive, frame, frame.cells, 0, 0) else 0)
            check_stop(frame.signal)
            if frame.exceeded_site >= 0:
                return EXCEEDED
    except Halt:
        return HALT
    return EXHAUSTED if game.marks.count == game.keys.entries.count else PAUSED


def evaluate(game: Game, code: int, states: Array[int], count: int) -> None:
    """Replaces each state by the value of the code there."""
    frame = game.actions.frame
    for index in range(count):
        check_stop(frame.signal)
        _load(game, states[index])
        states[index] = call(code, frame, frame.cells, 0, 0)
