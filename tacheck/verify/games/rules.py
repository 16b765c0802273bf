"""A strategy as a few rules, and rules as a strategy.

A rule says nothing that the states which the strategy reaches do not call for. It starts from one of them, and keeps
only the bounds on clocks, locations and variables that hold it apart from those where it would be wrong.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tacheck.model.network import Action, Aim, Network, is_controllable
from tacheck.verify.engines.boards.protocol import Board, Moves, Sides, States
from tacheck.verify.engines.boards.zones import Zone
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.games.solving import no_moves, striking, taking

Range = tuple[int, int | None, int | None]  # a slot, and its least and greatest value


class Rule(NamedTuple):
    """Take the action there. In a permissive strategy: do not; or without an action, do not wait until then."""

    cells: tuple[Range, ...]
    zone: Zone
    action: Action


class Choice(NamedTuple):
    """An action in one place, where the strategy allows it."""

    action: Action
    zones: list[Zone]
    target: int
    is_own: bool


class Entry(NamedTuple):
    """What a strategy says in one place. Targets are numbers of entries."""

    cells: tuple[int, ...]
    waits: list[Zone]
    choices: list[Choice]
    ends: list[Zone]


class Places(NamedTuple):
    """The first entry is the start. Only the `slots` of their cells matter."""

    network: Network
    aim: Aim
    slots: Sequence[int]
    entries: Sequence[Entry]


def rules_of(
    board: Board, strategy: Sides, cared: States, over: States, *, is_mine: bool, is_permissive: bool
) -> Iterator[Rule]:
    """For the `cared` states. In those where the game is `over`, it only matters that one may wait until then."""
    reached = cared - over
    every, allowed = (
        board.out_of(sides.mine if is_mine else sides.theirs, reached) for sides in (board.sides, strategy)
    )
    wanted, unwanted = (every - allowed, allowed) if is_permissive else (allowed, every - allowed)
    by_action = _by_action(board, wanted), _by_action(board, unwanted)
    covered: dict[int, Set] = {}
    for action, own in by_action[0].items():
        if not is_permissive:  # one move for each state is enough
            own = {
                place: rest
                for place, values in own.items()
                if (rest := values - covered[place] if place in covered else values)
            }
            covered |= {place: values | covered.get(place, values) for place, values in own.items()}
        yield from (Rule(*parts, action) for parts in _covered(board, own, by_action[1].get(action, {})))
    if is_permissive:
        waiting = board.sides._replace(mine=no_moves(strategy), theirs=no_moves(strategy))
        beyond = board.reached(reached, waiting, board.nothing) & strategy.fence
        sets = ({int(place): board.local(own, place) for place in board.places(own)} for own in (beyond, cared))
        yield from (Rule(*parts, ()) for parts in _covered(board, *sets)) if beyond else ()


def _by_action(board: Board, moves: Moves) -> dict[Action, dict[int, Set]]:
    found = defaultdict[Action, dict[int, Set]](dict)
    for place in board.places(board.sources(moves)).tolist():
        board.setting.budget.check_time()
        for way in board.ways(moves, place):
            found[way.action][place] = way.values
    return found


def _covered(
    board: Board, wanted: Mapping[int, Set], unwanted: Mapping[int, Set]
) -> Iterator[tuple[tuple[Range, ...], Zone]]:
    zones, left, rivals = board.zones, dict(wanted), defaultdict[Set, list[int]](list)
    for place, values in unwanted.items():
        rivals[values].append(place)
    groups, places = {values: np.array(own) for values, own in rivals.items()}, np.array(list(wanted), np.intp)
    for place in wanted:
        while place in left:
            board.setting.budget.check_time()
            board.setting.spend(100 + 10 * len(groups))
            cells = board.cells[place]
            zone = zones.around(left[place], unwanted.get(place, zones.diagrams.nothing), zones.tops(cells.tolist()))
            inside = zones.within(zone)
            against = np.concatenate([places[:0], *(own for values, own in groups.items() if values & inside)])
            ranges = _apart(board, cells, board.cells[against], board.cells[places])
            for other in places[matching(board.cells[places], ranges)].tolist():
                left[other] -= inside
                if not left[other]:
                    del left[other]
            places = places[np.fromiter(map(left.__contains__, places.tolist()), bool, len(places))]
            yield ranges, zone


def matching(cells: NDArray[np.int32], ranges: Sequence[Range]) -> NDArray[np.bool_]:
    rows = np.ones(len(cells), bool)
    for slot, low, high in ranges:
        rows &= (low is None or cells[:, slot] >= low) & (high is None or cells[:, slot] <= high)
    return rows


def _apart(
    board: Board, cells: NDArray[np.int32], rivals: NDArray[np.int32], friends: NDArray[np.int32]
) -> tuple[Range, ...]:
    """Ranges that hold the cells and none of the rivals. The next is the one that loses most rivals for its friends."""
    is_location, ranges, left = np.array([slot.is_location for slot in board.setting.facts.network.slots]), [], rivals

    def lost(rows: NDArray[np.int32]) -> NDArray[np.int64]:
        below, above = (rows < cells).sum(0), (rows > cells).sum(0)
        return np.stack([below + above * is_location, above * ~is_location])

    while len(left):
        is_high, slot = map(int, np.unravel_index(np.argmax(lost(left) / (1 + lost(friends))), (2, len(cells))))
        value = int(cells[slot])
        ranges.append((slot, None if is_high else value, value if is_high or is_location[slot] else None))
        left, friends = (rows[matching(rows, ranges[-1:])] for rows in (left, friends))
    kept: list[Range] = []
    for index, (slot, low, high) in enumerate(ranges):
        if len(near := rivals[matching(rivals, [*kept, *ranges[index + 1 :]]), slot]):
            own = int(near.max()) + 1 if high is None else low, int(near.min()) - 1 if low is None else high
            kept.append((slot, *own))
    return tuple(sorted(kept, key=lambda each: (each[0], each[1] is None)))


def strategy_of(board: Board, rules: Sequence[Rule], *, is_mine: bool, is_permissive: bool) -> Sides:
    sides, states = board.sides, dict[Action, States]()
    for cells, zone, action in rules:
        board.setting.budget.check_time()
        states[action] = states.get(action, board.nothing) | board.among(matching(board.cells, cells), zone)
    moves = no_moves(sides)
    for action, own in states.items():
        moves |= board.out_of(board.by(sides.mine if is_mine else sides.theirs, action), own)
    if is_permissive:
        return sides._replace(mine=sides.mine - moves, fence=states.get((), board.nothing))
    return (taking if is_mine else striking)(board, sides, moves)


def entries_of(board: Board, strategy: Sides, reached: States, ends: States, *, is_mine: bool) -> Iterator[Entry]:
    """For each place that is reached. Its zones only hold apart the clock values that are."""
    zones, moves = board.zones, board.out_of(strategy.mine | strategy.theirs, reached - ends)
    numbers = {place: number for number, place in enumerate(board.places(reached).tolist())}
    stopped = board.stopped | strategy.halts
    for place in numbers:
        board.setting.budget.check_time()
        cells, here, done = tuple(board.cells[place].tolist()), board.local(reached, place), board.local(ends, place)
        tops, over = zones.tops(cells), board.local(stopped, place) | done
        choices = []
        for action, values, target in board.ways(moves, place):
            is_own = is_controllable(action) == is_mine
            choices.append(Choice(action, list(zones.cover(values, here - values, tops)), numbers[target], is_own))
        waits = list(zones.cover(here - over, over | board.local(strategy.fence, place), tops))
        yield Entry(cells, waits, choices, list(zones.cover(here & done, here - done, tops)))
