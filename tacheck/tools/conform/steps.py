"""What one row of a log does to the set of states that fit, on the `sets` engine's nodes and diagrams.

A state has one more clock, `since`, which is 0 at the earliest time that the last row can stand for. Just after that
row it is therefore at most `slack`, twice the tolerance. Times count points of the grid.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.interpreter.window import tidy
from tacheck.native.budget import Budget
from tacheck.native.jit.memory import Arena
from tacheck.tools.conform.rows import SILENCE, Label
from tacheck.verify.analysis.bounds import Learned, clock_bounds
from tacheck.verify.engines.frames import release_with
from tacheck.verify.engines.sets.compiled import kernel
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.engines.sets.graph import Graph, Move, Node
from tacheck.verify.engines.sets.kernel.operations import DELAY
from tacheck.verify.engines.sets.reach import Reachable
from tacheck.verify.engines.sets.valuations import Time, Valuations
from tacheck.verify.portfolio.searcher import Prepared
from tacheck.verify.query.question import FALSE, Reach
from tacheck.verify.query.spec import Clocks, Reduction, Relaxation, Spec

AGES = 4  # slots, for ages.py
NEVER = 1 << 62  # steps on diagrams

_ROOM = 64  # times the longest gap or constant: how far a mismatch is explained, bits permitting
_MOST_POINTS = 1 << 57
_LAYER_STEPS = 200

States = Mapping[bytes, Set]  # the clock values for each assignment of locations and variables


class TooDear(Exception):
    """The diagrams have taken the steps that they were allowed."""


class Setting(NamedTuple):
    """All that the sets depend on. A time unit has `parts`, of which each has `1 << fineness` points."""

    prepared: Prepared
    observed: frozenset[int]
    parts: int
    fineness: int
    tolerance: int  # in parts
    longest: int  # of the gaps between rows, in time units
    is_closed: bool = False  # < and > are read as <= and >=


class Stretch(NamedTuple):
    """All that can happen unseen from some states. No state of it takes more than `depth` moves."""

    reach: Reachable
    depth: int
    states: dict[Node, Set]


class Stepper:
    def __init__(self, setting: Setting, learned: Learned, budget: Budget):
        self.setting, self.budget = setting, budget
        facts, network = setting.prepared.facts, setting.prepared.facts.network
        self.semantics = Semantics(network, budget.check_time)
        spec = Spec(Reach(FALSE), Clocks.GRID, setting.fineness, reductions=Reduction.DOMINANCE)
        self.spec = spec = spec._replace(relaxation=Relaxation(closed=setting.is_closed))
        bounds, per_unit = clock_bounds(facts, spec, learned), setting.parts << setting.fineness
        needed = max(bounds.largest, setting.longest) + 2 * setting.tolerance // setting.parts + 2
        cap = max(2 * needed, min(_ROOM * needed, _MOST_POINTS // per_unit))
        extra = range(len(network.clocks) + 1, len(network.clocks) + 2 + AGES)
        bounds = bounds._replace(clocks=[*bounds.clocks, *extra])
        kernel.wait(budget.check_time)
        budget.prepare_to_grow()
        arena = Arena(budget.pool)
        self._release = release_with(self, arena, kernel(), budget)
        self.valuations = Valuations(arena, budget, spec._replace(cap=cap), bounds, _give_up, setting.parts)
        self.diagrams = self.valuations.diagrams
        self.diagrams.allowed = NEVER
        self.graph = Graph(setting.prepared.program, facts, spec, bounds, self.valuations, arena, budget)
        self.since, *self.ages = (self.valuations.slots[clock] for clock in extra)
        self.slack = 2 * setting.tolerance << setting.fineness
        self.span = (bounds.largest + 1) * per_unit  # beyond every constant
        self.room = cap * per_unit  # no time may be longer
        self.is_punctual = True  # each hidden move so far was possible at one moment only
        self._has_stopwatches = bool(bounds.stopwatches)
        self._moves: dict[Node, tuple[list[Move], dict[int, list[Move]]]] = {}

    def suits(self, setting: Setting) -> bool:
        has_room = 2 * (setting.longest * self.valuations.per_unit + self.slack) <= self.room
        return has_room and setting._replace(longest=0) == self.setting._replace(longest=0)

    def has_bits_for(self, fineness: int) -> bool:
        """Whether that grid would leave as much room as this one."""
        return self.room << fineness - self.setting.fineness <= _MOST_POINTS

    def close(self) -> None:
        self.forget_nodes()
        self._release()

    def forget_nodes(self) -> None:
        self._moves.clear()
        self.graph.nodes.clear()
        self.graph.hold(-self.graph.bytes)

    def in_units(self, points: int) -> int | Fraction:
        return tidy(Fraction(points, self.valuations.per_unit))

    def node(self, cells: bytes) -> Node:
        return self.graph.node(cells, False)

    def initial(self) -> States:
        node, valuations = self.graph.initial(False), self.valuations
        values = valuations.point(valuations.starts(), node.time) & node.time.invariant
        return {node.cells: values & self.diagrams.equal(self.since, self.slack // 2)}

    def moves(self, node: Node) -> tuple[list[Move], dict[int, list[Move]]]:
        """Those that may happen unseen, and all that have a channel, by it."""
        if node not in self._moves:
            hidden, by_channel = self._moves[node] = [], {}
            cells = memoryview(node.cells).cast("i")
            for move in node.moves:
                sender, channel = move.action[0], SILENCE
                if sender.edge.channel:
                    channel = self.semantics.evaluator(cells, sender).value(sender.edge.channel)
                    by_channel.setdefault(channel, []).append(move)
                if channel not in self.setting.observed:
                    hidden.append(move)
        return self._moves[node]

    def time_until(self, horizon: int) -> Callable[[Node], Time]:
        """How time passes in a node, for `since` too, as far as the horizon."""

        def time_in(node: Node) -> Time:
            time = node.time
            return time._replace(running=(self.since, *time.running), ceilings={**time.ceilings, self.since: horizon})

        return time_in

    def stretch(self, states: States, horizon: int) -> Stretch:
        reach = Reachable(self.graph, lambda node: self.moves(node)[0], time_in=self.time_until(horizon))
        depth = 0
        for cells, values in states.items():
            reach.also_from(start := self.node(cells), values)
        for layer in reach.explore(start, self.graph.nothing):
            depth = max(depth, layer.depth)
            self.diagrams.charge(_LAYER_STEPS)
            self.budget.check_time()
        if self._has_stopwatches and self.is_punctual:
            self.is_punctual = all(map(self._is_punctual, reach.fired))
        return Stretch(reach, depth, reach.reached)

    def _is_punctual(self, move: Move) -> bool:
        window = move.window & move.source.time.invariant
        return not self.valuations.delayed(window, move.source.time) & window & self.diagrams.equal(DELAY, 1)

    def arrivals(self, states: Mapping[Node, Set], label: Label) -> Iterator[tuple[Node, Move | None, Node, Set]]:
        """Each way to do what a row says, at any time: from a node, by a move, to a node with those values."""
        channel, wanted = label
        for node, values in states.items():
            for move in [None] if channel == SILENCE else self.moves(node)[1].get(channel, ()):
                if after := move.after(values) if move else values:
                    target = move.target if move else node
                    cells = memoryview(target.cells).cast("i")
                    if all(cells[slot] == value for slot, value in wanted):
                        yield node, move, target, after

    def after(self, stretch: Stretch, label: Label, gaps: Set, aging: Sequence[int] = ()) -> States:
        """The states just after a row that comes one of the `gaps` later, which is added to the `aging` slots."""
        targets: dict[Node, Set] = {}
        for _, _, target, values in self.arrivals(stretch.states, label):
            targets[target] = targets.get(target, self.graph.nothing) | values
        states, in_time = {}, self.diagrams.at_most({self.since: 1}, self.slack)
        for node, values in targets.items():
            values = (values & gaps).shift(self.since, forward=False) & in_time
            for slot in aging:
                values = values.shift(slot, forward=True)
            if values:
                states[node.cells] = self.valuations.widened(values.forget(DELAY), node.time)
        return states

    def step(self, states: States, label: Label, gap: int) -> tuple[States, int]:
        """Also gives the most moves that this took."""
        stretch = self.stretch(states, gap + self.slack)
        return self.after(stretch, label, self.diagrams.equal(DELAY, gap)), stretch.depth + 1

    def without_clocks(self, node: Node, values: Set) -> Set:
        for slot in node.time.active:
            values = values.forget(slot)
        return values


def _give_up() -> None:
    raise TooDear
