"""From the sets that the rows of a log led to, back to one run, which the interpreter replays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tacheck.model.interpreter.semantics import Semantics, State
from tacheck.model.interpreter.window import Time
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.model.runs.run import Run
from tacheck.tools.conform.follower import Before
from tacheck.tools.conform.steps import Stepper, Stretch
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.engines.sets.graph import Move, Node
from tacheck.verify.engines.sets.kernel.operations import DELAY
from tacheck.verify.engines.sets.reach import Leg
from tacheck.verify.query.question import TRUE, Objective, Optimise
from tacheck.verify.witness.replay import NotARun, replay

_ANY_RUN = Optimise(TRUE, Objective.TIME)


class Way(NamedTuple):
    """The legs from one row to the next, which comes `gap` later. Without a gap they end where no row does."""

    legs: list[Leg]
    gap: int | None


class Part(NamedTuple):
    """A run from time `start` on."""

    run: Run
    start: Time


class _Resumed(Semantics):
    def __init__(self, plain: Semantics, state: State):
        super().__init__(plain.network, plain.pulse)
        self._state = state

    def initial(self) -> State:
        return self._state


def legs_to(stretch: Stretch, node: Node, values: Set, move: Move | None) -> list[Leg]:
    """To some of the values in the node, and on by the move."""
    layer = next(layer for layer in stretch.reach.layers[node] if layer.values & values)
    *legs, last = stretch.reach.way_to(layer, values)
    return [*legs, last._replace(move=move)]


def run_through(
    stepper: Stepper, rows: Sequence[Before], then: list[Leg], since: int, ending: Outcome = Outcome.FOUND
) -> Part | None:
    """Through rows that all fit, and `then` from the last of them, whose time is `since`.

    Unless the rows are the first of the log, the run starts in any state that fits there. That may have less room than
    the true one, and clocks that no longer matter are 0. None if such a start cannot be replayed.
    """
    ways = [Way(then, None)] if then else []
    for before in reversed(rows):
        ways.append(_way(stepper, before, ways[-1].legs[0] if ways else None))
    if not ways:
        return Part(Run(stepper.semantics.initial(), []), 0)
    ways.reverse()
    node, since, valuations = ways[0].legs[0].node, rows[0].since if rows else since, stepper.valuations
    semantics, clocks = stepper.semantics, valuations.starts() | {stepper.since: stepper.slack // 2}
    initial = stepper.initial().get(node.cells, stepper.graph.nothing)
    if is_partial := since or not initial & _entries(stepper, ways[0].legs[0]):
        assert rows
        clocks = _any_point(stepper, node, rows[0].states[node.cells] & _entries(stepper, ways[0].legs[0]))
        values = (clocks.get(valuations.slots.get(clock, -1), 0) for clock in range(len(semantics.network.clocks)))
        state = State(tuple(memoryview(node.cells).cast("i")), tuple(stepper.in_units(each) for each in values))
        semantics = _Resumed(semantics, state)
    start = since - stepper.slack // 2 + clocks[stepper.since]
    try:
        run = replay(semantics, Path(list(_hops(stepper, ways, clocks, start)), ending, 1), _ANY_RUN)
    except NotARun:
        if is_partial:
            return None
        raise
    return Part(run, stepper.in_units(start))


def _entries(stepper: Stepper, leg: Leg) -> Set:
    return stepper.valuations.earlier(leg.values, leg.time)


def _way(stepper: Stepper, before: Before, following: Leg | None) -> Way:
    (_, time, label), diagrams = before.row, stepper.diagrams
    gap = time - before.since
    wanted = diagrams.at_most({stepper.since: 1}, stepper.slack)
    wanted &= _entries(stepper, following) if following else diagrams.everything
    wanted = (wanted & diagrams.equal(DELAY, gap)).shift(stepper.since, forward=True).forget(DELAY)
    stretch = stepper.stretch(before.states, gap + stepper.slack)
    for node, move, target, values in stepper.arrivals(stretch.states, label):
        if (not following or target.cells == following.node.cells) and values & wanted:
            return Way(legs_to(stretch, node, move.before(wanted) if move else wanted, move), gap)
    raise AssertionError("a row that fits has no way to it")


def _any_point(stepper: Stepper, node: Node, values: Set) -> dict[int, int]:
    """By slot. Those clocks that are capped get values which agree with their differences, if there are any."""
    diagrams, point = stepper.diagrams, dict.fromkeys(stepper.valuations.slots.values(), 0)
    for (x, y), slot in stepper.valuations.differences.items():
        signs, zero = {slot: 1, x: -1, y: 1}, diagrams.largest // 2 + 1
        values = (values & diagrams.at_most(signs, zero) - diagrams.at_most(signs, zero - 1)) or values
    for slot in (stepper.since, *sorted(node.time.limits)):
        is_late = slot != stepper.since and node.time.limits[slot][0] > node.time.limits[slot][1]
        known = values & diagrams.at_most({slot: 1}, max(node.time.limits[slot]) + 1) if is_late else values
        point[slot] = (known or values).extreme(slot, greatest=is_late and bool(known))
        values &= diagrams.equal(slot, point[slot])
    return point


def _hops(stepper: Stepper, ways: Sequence[Way], clocks: dict[int, int], now: int) -> Iterator[Hop]:
    """A row is at its logged time if it can be. Any other move is at the first of the times with the fewest digits."""
    valuations, diagrams = stepper.valuations, stepper.diagrams
    for legs, gap in ways:
        for leg in legs:
            point = valuations.point(clocks, leg.time) & diagrams.equal(stepper.since, clocks[stepper.since])
            delays = valuations.delayed(point, leg.time) & leg.values
            if (
                leg is legs[-1]
                and gap is not None
                and (logged := gap + stepper.slack // 2 - clocks[stepper.since]) >= 0
            ):
                delays = (delays & diagrams.equal(DELAY, logged)) or delays
            simple = (delays & diagrams.ending_in(DELAY, -now, bits) for bits in range(valuations.shift, -1, -1))
            delay = next(filter(None, simple)).extreme(DELAY)
            now += delay
            clocks.update({slot: clocks[slot] + delay for slot in leg.time.running})
            values = leg.move.values if leg.move else ()
            clocks.update({x + 1: valuations.points(to) for x, to in zip(values[::2], values[1::2], strict=True)})
            yield Hop(stepper.in_units(delay), leg.move.action if leg.move else ())
        clocks[stepper.since] -= gap or 0
