"""Finds the values from which a run can take actions for ever, and one cycle among them."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Mapping

from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.engines.sets.graph import Graph, Node
from tacheck.verify.engines.sets.reach import Leg, Reachable
from tacheck.verify.engines.sets.valuations import Time


class Cycles:
    """Among the staying nodes that have been reached. `progress` is the slot of a clock that none of them follows."""

    def __init__(self, graph: Graph, reach: Reachable, progress: int | None):
        self._graph, self._valuations, self._reach, self._progress = graph, graph.valuations, reach, progress
        self.endless = {node: values for node, values in reach.reached.items() if node.is_staying}
        self.depth = 0  # no value that has been ruled out starts a run of this many actions
        self._moves = {
            node: [move for move in node.moves if move.window & values] for node, values in self.endless.items()
        }
        self._sources: dict[Node, dict[Node, None]] = {node: {} for node in self.endless}
        for node, moves in self._moves.items():
            moves[:] = [move for move in moves if move.target in self.endless]
            for move in moves:
                self._sources[move.target][node] = None

    def _timed(self, node: Node) -> Time:
        """With the clock of progress, if there is one. All that matters of it is whether it is 0."""
        time, slot, zero = node.time, self._progress, int(self._valuations.has_halves)
        if slot is None:
            return time
        limits = {**time.limits, slot: (zero, zero)}
        return time._replace(running=(*time.running, slot), limits=limits, active=time.active | {slot})

    def _leading_to(self, node: Node, values: Mapping[Node, Set], time: Time) -> Set:
        """By a delay and a move."""
        before = self._graph.nothing
        for move in self._moves[node]:
            if wanted := values.get(move.target):
                before |= move.before(wanted)
        return self._valuations.earlier(before & self.endless[node], time, node.bounded_by) & self.endless[node]

    def rule_out_finite(self) -> None:
        """A greatest fixpoint, from the nodes that were found last."""
        depths = dict.fromkeys(self.endless, 0)
        waiting = OrderedDict.fromkeys(reversed(self.endless))
        while waiting:
            node, _ = waiting.popitem(last=False)
            if (
                self.endless[node]
                and (left := self._leading_to(node, self.endless, node.time)) is not self.endless[node]
            ):
                self.endless[node] = left
                depths[node] = max(
                    depths[node], 1 + max((depths[move.target] for move in self._moves[node]), default=0)
                )
                waiting.update(self._sources[node])
        self.depth = max(depths.values(), default=0)

    def rule_out_convergent(self) -> None:
        """Keep the values from which some time can pass on the way to others that are kept. Any length of it will
        do, so it doubles in each round: then few rounds rule out a long stretch in which only Zeno runs go on.
        """
        assert self._progress is not None
        diagrams, slot, length = self._valuations.diagrams, self._progress, 1 << self._valuations.has_halves
        while any(self.endless.values()):
            enough = diagrams.above(slot, length - 1)
            can = {node: values & enough for node, values in self.endless.items()}
            waiting = OrderedDict.fromkeys(reversed(self.endless))
            while waiting:
                node, _ = waiting.popitem(last=False)
                if self.endless[node] and not (more := self._leading_to(node, can, self._timed(node))) <= can[node]:
                    can[node] |= more
                    waiting.update(self._sources[node])
            left = {node: values.forget(slot, diagrams.equal(slot, 0)) for node, values in can.items()}
            if left == self.endless:
                return
            self.endless, length = left, min(2 * length, diagrams.largest - 1)

    def lasso(self) -> tuple[list[Leg], list[Leg]]:
        """The way to a value, and the way from it back to one that behaves alike.

        A value that is on no cycle leads to others that are nearer one; the last of those to be found is tried next.
        """
        diagrams, slot = self._valuations.diagrams, self._progress
        at_start = diagrams.everything if slot is None else diagrams.equal(slot, 0)
        in_time = diagrams.everything if slot is None else diagrams.above(slot, self._valuations.has_halves)
        node, values = next((node, values) for node, values in self.endless.items() if values)
        start = self._one_of(node, values, greatest=False)
        while True:
            around = Reachable(
                self._graph,
                self._moves.__getitem__,
                inside=lambda node: self.endless.get(node, self._graph.nothing),
                by_steps=True,
                time_in=self._timed,
            )
            farthest = node, start
            for layer in around.explore(node, start & at_start, may_return=True):
                if layer.origins and layer.node is node and layer.values & start & in_time:
                    stem = next(layer for layer in self._reach.layers[node] if layer.values & start)
                    return self._reach.way_to(stem, start), around.way_to(layer, start & in_time)
                if layer.origins and (
                    new := (layer.values & in_time) - around.reached.get(layer.node, self._graph.nothing)
                ):
                    farthest = layer.node, new
            node, values = farthest
            start = self._one_of(node, values if slot is None else values.forget(slot), greatest=True)

    def _one_of(self, node: Node, values: Set, *, greatest: bool) -> Set:
        """All that behave like one of the values."""
        for slot in sorted(node.time.active):
            values &= self._valuations.diagrams.equal(slot, values.extreme(slot, greatest=greatest))
        return self._valuations.widened(values, node.time)
