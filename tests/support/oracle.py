"""A plain region graph, or a plain graph of whole ticks, with no reduction at all.

It asks the interpreter only what is possible *now*, so it shares no reasoning about windows, bounds, covering or
certificates with the explorer. Every clock is followed up to one constant, `top`.
"""

import math
from fractions import Fraction
from itertools import combinations

import networkx as nx

from tacheck.errors import RunError
from tacheck.network import code
from tacheck.network.model import Kind
from tacheck.network.types import Other
from tacheck.reference.semantics import Semantics


class TooLarge(Exception):
    pass


class Oracle:
    def __init__(self, network, top, *, dense, differences=False, most=4000):
        self.semantics, self.top, self.dense, self.differences = Semantics(network), top, dense, differences
        self.graph = nx.MultiDiGraph()
        self.fails = False
        self._moments = {}
        self.initial = self._node(self.semantics.initial())
        waiting = [self.initial]
        self.graph.add_node(self.initial)
        while waiting:
            node = waiting.pop()
            for successor, details in self._successors(self._moments[node]):
                if successor not in self.graph:
                    waiting.append(successor)
                self.graph.add_edge(node, successor, **details)
            if len(self.graph) > most:
                raise TooLarge

    def _node(self, state):
        """A region is named by its integer parts and the order of its fractions. One valuation stands for it."""
        values, top = state.clocks, self.top
        kept = [value for value in values if value <= top or self.differences]
        fractions = sorted({0, *(value % 1 for value in kept)})
        own = tuple(
            (value // 1 if value <= top else None, fractions.index(value % 1) if value in kept else None)
            for value in values
        )
        gaps = tuple(max(-top - 2, min((a - b) // 1, top + 1)) for a, b in combinations(values, 2) if self.differences)
        node = (state.cells, own, gaps)
        if node not in self._moments:
            self._moments[node] = self.semantics.at(state)
        return node

    def _small_delay(self, moment):
        """Into the next region."""
        fractions = [value % 1 for value in moment.state.clocks if value <= self.top or self.differences] or [0]
        return Fraction(1 - max(fractions), 2) if 0 in fractions else 1 - max(fractions)

    def _successors(self, moment):
        for transition in moment.transitions():
            if transition.window.admits(0):
                yield self._node(moment.after(0, transition)), {"delay": 0, "sets": set(transition.clocks_set)}
        self.fails |= any(fault.window.admits(0) for fault in moment.faults)
        delay = self._small_delay(moment) if self.dense else 1
        if moment.delays.admits(delay):
            yield self._node(moment.after(delay)), {"delay": delay, "sets": set()}

    # Predicates

    def _is_stuck(self, node):
        if not self.dense:  # deadlock is judged over real delays, which ticks alone do not show
            return self._moments[node].deadlocked().admits(0)
        seen = set()
        while node is not None and node not in seen:
            seen.add(node)
            edges = list(self.graph.out_edges(node, data="delay"))
            if any(delay == 0 for _, _, delay in edges):
                return False
            node = edges[0][1] if edges else None
        return True

    def holds(self, e, node, delay=0):
        if isinstance(e, code.Deadlock):
            return self._is_stuck(node) != e.negated
        if isinstance(e, code.Logical) and e.type is Other.TIMED:
            return (all if e.op == "&&" else any)(self.holds(operand, node, delay) for operand in e.operands)
        return self._moments[node].holds(e, delay)

    def where(self, e):
        return {node for node in self.graph if self.holds(e, node)}

    def _ends_at(self, node, stay):
        """A maximal run can end here: nothing at all can happen any more."""
        moment = self._moments[node]
        if self.dense:
            return not self.graph.out_degree(node)
        half = Fraction(1, 2)
        last = half if moment.delays.admits(half) else 0
        return not moment.delays.admits(1) and moment.deadlocked().admits(last) and self.holds(stay, node, last)

    def _can_stay(self, stay):
        inside = self.where(stay)
        graph = nx.DiGraph()
        graph.add_nodes_from(inside)
        for source, target, delay in self.graph.edges(data="delay"):
            if {source, target} <= inside and (self.dense or not delay or self.holds(stay, source, Fraction(1, 2))):
                graph.add_edge(source, target)
        ends = {node for node in inside if self._ends_at(node, stay) or graph.has_edge(node, node)}
        ends.update(*(part for part in nx.strongly_connected_components(graph) if len(part) > 1))
        return set(nx.multi_source_dijkstra_path_length(graph.reverse(), ends)) if ends else set()

    # Answers

    def answer(self, query):
        """A truth value; or for sup and inf (value, attained), with the value "beyond" if it is above `top`."""
        try:
            if query.items:
                return self._extreme(query)
            if query.stay is None:
                found = bool(self.where(query.target))
            else:
                found = bool(
                    self._can_stay(query.stay) & (self.where(query.target) if query.target else {self.initial})
                )
        except RunError:
            self.fails = True
            return None
        return found == query.found_means

    def _extreme(self, query):
        item, greatest = query.items[0], query.kind is Kind.SUP
        moments = [self._moments[node] for node in self.where(query.target)]
        if not moments:
            return None, False
        values = [self.semantics.evaluator(moment.state.cells).value(item) for moment in moments]
        if item.type is Other.CLOCK:
            values = [moment.state.clocks[clock] for moment, clock in zip(moments, values, strict=True)]
        best = max(values) if greatest else min(values)
        if best > self.top and item.type is Other.CLOCK:
            return "beyond", False
        return math.ceil(best) if greatest else math.floor(best), best % 1 == 0

    def fewest_steps(self, target):
        lengths = nx.single_source_dijkstra_path_length(
            self.graph,
            self.initial,
            weight=lambda _a, _b, edges: min(int(not edge["delay"]) for edge in edges.values()),
        )
        return min(lengths[node] for node in self.where(target))

    def discrete_states(self):
        return {cells for cells, _, _ in self.graph}
