"""Explores forwards, and finds the way back from any value that it has reached."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from tacheck.base.record import Record
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.engines.sets.graph import Graph, Move, Node
from tacheck.verify.engines.sets.valuations import Time


class Layer(Record):
    """The values in one node that some arrivals, and then any delay, lead to; with all that those dominate.

    No run that it stands for needs more than `depth` moves.
    """

    node: Node
    values: Set
    depth: int
    origins: Sequence[tuple[Layer, Move]]


class Leg(NamedTuple):
    """A delay that must end in `values`, and then the move, if there is one."""

    node: Node
    time: Time
    values: Set
    move: Move | None


class _Arrivals:
    def __init__(self, node: Node, values: Set):
        self.node, self.values = node, values
        self.origins: list[tuple[Layer, Move]] = []


class Reachable:
    """`inside` limits the values of each node. With `by_steps` the layers come in the order of their depth.

    Otherwise the node that was met first goes first. A loop then settles before what follows it is explored, which
    halves the work on many models.
    """

    def __init__(
        self,
        graph: Graph,
        moves: Callable[[Node], Sequence[Move]],
        *,
        inside: Callable[[Node], Set] | None = None,
        by_steps: bool = False,
        time_in: Callable[[Node], Time] = lambda node: node.time,
    ):
        self._valuations, self._nothing, self._moves = graph.valuations, graph.nothing, moves
        self._inside, self._by_steps, self._time_in = inside, by_steps, time_in
        self._waiting: dict[tuple[int, int], _Arrivals] = {}
        self._order: list[tuple[int, int]] = []  # a heap of its keys
        self.reached: dict[Node, Set] = {}
        self.layers: dict[Node, list[Layer]] = {}
        self.fired: set[Move] = set()
        self.wanted = graph.valuations.diagrams.everything  # arrivals outside it are of no interest

    def also_from(self, start: Node, values: Set) -> None:
        """Before `explore`. Its layer comes first, and merges with no arrivals."""
        self._arrivals(start, -1).values = values

    def explore(self, start: Node, values: Set, *, may_return: bool = False) -> Iterator[Layer]:
        """A layer counts as `reached` when the next is asked for; the first does not if it `may_return` there."""
        self._arrivals(start, 0).values = values
        while self._order:
            arrivals = self._waiting.pop(heappop(self._order))
            node = arrivals.node
            if layer := self._layer(node, arrivals):
                yield layer
                if layer.origins or not may_return:
                    self.reached[node] = self.reached.get(node, self._nothing) | layer.values
                    self.layers.setdefault(node, []).append(layer)
                for move in self._moves(node):
                    self._follow(layer, move)

    def _arrivals(self, node: Node, depth: int) -> _Arrivals:
        key = (depth if self._by_steps else min(depth, 0), node.number)
        if key not in self._waiting:
            self._waiting[key] = _Arrivals(node, self._nothing)
            heappush(self._order, key)
        return self._waiting[key]

    def _layer(self, node: Node, arrivals: _Arrivals) -> Layer | None:
        time = self._time_in(node)
        values = self._valuations.widened(self._valuations.later(arrivals.values, time, node.bounded_by), time)
        values = values if self._inside is None else values & self._inside(node)
        if values <= self.reached.get(node, self._nothing):
            return None
        depth = max((origin.depth + 1 for origin, _ in arrivals.origins), default=0)
        return Layer(node, values, depth, arrivals.origins)

    def _follow(self, layer: Layer, move: Move) -> None:
        if not (values := move.after(layer.values)):
            return
        self.fired.add(move)
        target = move.target
        if self._inside is not None:
            values &= self._inside(target)
        if target.bounded_by is not None:
            values &= target.bounded_by
        if values & self.wanted <= self.reached.get(target, self._nothing):
            return
        arrivals = self._arrivals(target, layer.depth + 1)
        if (more := arrivals.values | values) is not arrivals.values:
            arrivals.values = more
            arrivals.origins.append((layer, move))

    def way_to(self, layer: Layer, values: Set, *, anywhere: bool = False) -> list[Leg]:
        """A delay leads from the layer to some of the values, which must include all that dominate one of them.

        Each leg's values are all those from which the rest can be done, so any of them will do.
        """
        legs = [Leg(layer.node, self._time_in(layer.node), values, None)]
        while layer.origins:
            node, time, wanted, _ = legs[-1]
            entries = self._valuations.earlier(wanted, time, node.bounded_by, anywhere=anywhere)
            ways = (
                (origin, move, move.before(entries))
                for origin, move in sorted(layer.origins, key=lambda pair: pair[0].depth)
            )
            layer, move, before = next(way for way in ways if way[0].values & way[2])
            legs.append(Leg(layer.node, self._time_in(layer.node), before, move))
            anywhere = False
        return legs[::-1]
