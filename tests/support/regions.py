"""A plain region graph, or a plain graph of whole ticks, with no reduction at all.

It asks the interpreter only what is possible *now*, so it shares no reasoning about windows, bounds, covering or
certificates with the checker. Every clock is followed up to one constant, `top`.
"""

import math
from itertools import combinations

import networkx as nx

from tacheck.base.errors import RunError
from tacheck.model import code
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.types import Other

# Fractions are multiples of a power of two. Floats hold those exactly, and are much faster than rationals.
_GRAIN = 1 / 64


class TooLarge(Exception):
    pass


def without_counters(network, state):
    """They tell no states apart."""
    cells = (network.slots[slot].initial if slot in network.counters else v for slot, v in enumerate(state.cells))
    return state._replace(cells=tuple(cells)) if network.counters else state


class RegionGraph:
    """An edge has a `delay`, which is 0 for an action, and the clocks that it `sets`.

    A step that fails has no edge; its source is in `failing`. With whole ticks, or if the graph is `paced` by an
    extra clock that goes back to 0 on reaching 1, `beat` marks the delays that complete a time unit since the start.
    """

    def __init__(self, network, top, *, dense, differences=False, most=4000, paced=False):
        self.semantics, self.top, self.dense, self.differences = Semantics(network), top, dense, differences
        self.most, self.paced = most, paced
        self.graph = nx.MultiDiGraph()
        self.failing, self.moments = set(), {}
        start = self.semantics.initial()
        self.initial = self._node(start._replace(clocks=start.clocks + (0,) * paced))
        waiting = [self.initial]
        self.graph.add_node(self.initial)
        while waiting:
            node = waiting.pop()
            for successor, details in self._successors(node):
                if successor not in self.graph:
                    waiting.append(successor)
                self.graph.add_edge(node, successor, **details)
            if len(self.graph) > most:
                raise TooLarge

    @property
    def fails(self):
        return bool(self.failing)

    def discrete_states(self):
        return {cells for cells, _, _ in self.graph}

    def _is_ranked(self, value):
        return value <= self.top or self.differences

    def _node(self, state):
        """A region is named by its integer parts and the order of its fractions. One valuation stands for it."""
        top, clocks = self.top, state.clocks[: len(self.semantics.network.clocks)]
        values = (*clocks, state.clocks[-1] % 1) if self.paced else clocks
        fractions = sorted({0, *(value % 1 for value in values if self._is_ranked(value))})
        ranks = [fractions.index(value % 1) if self._is_ranked(value) else None for value in values]
        own = tuple((value // 1 if value <= top else None, rank) for value, rank in zip(values, ranks, strict=True))
        gaps = tuple(max(-top - 2, min((a - b) // 1, top + 1)) for a, b in combinations(clocks, 2) if self.differences)
        state = without_counters(self.semantics.network, state)
        node = (state.cells, own, gaps)
        if node not in self.moments:
            simple = (
                value // 1 + 2 * rank * _GRAIN if rank else math.ceil(value)
                for value, rank in zip(values, ranks, strict=True)
            )
            self.moments[node] = self.semantics.at(state._replace(clocks=tuple(simple)))
        return node

    def _small_delay(self, moment):
        """Into the next region."""
        fractions = [value % 1 for value in moment.state.clocks if self._is_ranked(value)] or [0]
        return _GRAIN if 0 in fractions else 1 - max(fractions)

    def _successors(self, node):
        moment = self.moments[node]
        for transition in moment.transitions():
            if transition.window.admits(0):
                sets = set(transition.clocks_set)
                yield self._node(moment.after(0, transition)), {"delay": 0, "sets": sets, "beat": False}
        if any(fault.window.admits(0) for fault in moment.faults):
            self.failing.add(node)
        delay = self._small_delay(moment) if self.dense else 1
        if moment.delays.admits(delay):
            later = moment.after(delay)
            beat = not self.dense or (self.paced and later.clocks[-1] == 1)
            yield self._node(later), {"delay": delay, "sets": set(), "beat": beat}

    def is_stuck(self, node):
        """No action is possible, now or after any real delay. One that fails counts as possible."""
        if not self.dense:  # ticks alone do not show what a real delay allows
            return self.moments[node].deadlocked().admits(0)
        seen = set()
        while node is not None and node not in seen:
            seen.add(node)
            edges = list(self.graph.out_edges(node, data="delay"))
            if node in self.failing or any(delay == 0 for _, _, delay in edges):
                return False
            node = edges[0][1] if edges else None
        return True

    def _holds(self, e, node, delay):
        if isinstance(e, code.Deadlock):
            return self.is_stuck(node) != e.negated
        if isinstance(e, code.Logical) and e.type is Other.TIMED:
            return (all if e.op == "&&" else any)(self._holds(operand, node, delay) for operand in e.operands)
        return self.moments[node].holds(e, delay)

    def evaluate(self, e, delay=0):
        """Of the nodes that can wait for `delay`: those at which `e` is then true, and those at which it fails."""
        true, failing = set(), set()
        for node, moment in self.moments.items():
            try:
                if (not delay or moment.delays.admits(delay)) and self._holds(e, node, delay):
                    true.add(node)
            except RunError:
                failing.add(node)
        return true, failing
