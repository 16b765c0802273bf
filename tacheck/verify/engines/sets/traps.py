"""Finds the values from which time cannot grow although actions go on, in the two ways of proof/traps.py."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterator

from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.engines.sets.graph import Graph, Move, Node
from tacheck.verify.engines.sets.reach import Reachable


class Traps:
    """Among the nodes that have been reached. Where the question's target is false, time counts as going on."""

    def __init__(self, graph: Graph, reach: Reachable):
        self._valuations, self._diagrams, self._reached = graph.valuations, graph.valuations.diagrams, reach.reached
        self._bounded = [node for node in reach.reached if node.time.is_bounded and node.target.holds]
        self._strict = sorted({x for node in self._bounded for x, top in node.time.ceilings.items() if top % 2})
        self._fired = {node: [move for move in node.moves if move in reach.fired] for node in self._bounded}

    def found(self) -> Iterator[tuple[Node, Set]]:
        """Values that are trapped in dense time, and that a delay leads to from some that have been reached."""
        can_wait = {node: self._can_wait(node) & self._reached[node] for node in self._bounded}
        free = self._leading_to(can_wait, self._fired.__getitem__, lambda node, values: values & self._reached[node])
        yield from ((node, rest) for node in self._bounded if (rest := self._reached[node] - free[node]))
        for slot in () if self._valuations.differences else self._strict:
            free = self._leading_to(self._whole(slot), lambda node: node.moves, self._loosely_earlier)
            for node in self._bounded:
                rest = node.time.invariant - free[node]
                if self._earlier(node, rest) & self._reached[node]:
                    yield node, rest

    def no_clock_is_caught(self) -> bool:
        """Whether the grid has a way, from all that was reached, for each clock to get out of its time unit."""
        ways = (self._leading_to(self._whole(slot), self._fired.__getitem__, self._earlier) for slot in self._strict)
        return all(self._reached[node] <= free[node] for free in ways for node in self._bounded)

    def _can_wait(self, node: Node) -> Set:
        values = self._diagrams.nothing if node.time.is_stopped else self._diagrams.everything
        for slot, ceiling in node.time.ceilings.items():
            if slot in node.time.running:
                values &= self._diagrams.at_most({slot: 1}, ceiling - 1)
        return values

    def _whole(self, slot: int) -> dict[Node, Set]:
        """Where the clock has no fraction that matters, or an evaluation fails."""
        diagrams, whole = self._diagrams, self._diagrams.ending_in(slot, 0, self._valuations.shift)
        return {
            node: whole | node.fails | diagrams.above(slot, max(node.time.limits[slot]))
            if slot in node.time.running
            else diagrams.everything
            for node in self._bounded
        }

    def _earlier(self, node: Node, values: Set) -> Set:
        return self._valuations.earlier(values, node.time, anywhere=True)

    def _loosely_earlier(self, node: Node, values: Set) -> Set:
        """As if each clock could run at any speed. That takes in all real delays, whatever the grid."""
        values &= node.time.invariant
        for slot in () if node.time.is_stopped else node.time.running:
            values = values.spread(slot, upward=False)
        return values & node.time.invariant

    def _leading_to(
        self, goals: dict[Node, Set], moves: Callable[[Node], list[Move]], earlier: Callable[[Node, Set], Set]
    ) -> dict[Node, Set]:
        """A least fixpoint. Every value of a node that has no entry is a goal."""
        free, everything = {node: earlier(node, values) for node, values in goals.items()}, self._diagrams.everything
        sources: dict[Node, dict[Node, None]] = {node: {} for node in free}
        for node in free:
            for move in moves(node):
                sources.get(move.target, {})[node] = None
        waiting = OrderedDict.fromkeys(reversed(free))
        while waiting:
            node, _ = waiting.popitem(last=False)
            before = self._diagrams.nothing
            for move in moves(node):
                before |= move.before(free.get(move.target, everything))
            if not (more := earlier(node, before)) <= free[node]:
                free[node] |= more
                waiting.update(sources[node])
        return free
