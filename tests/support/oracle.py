"""What each kind of query should answer, read off a plain graph of regions or of whole ticks."""

import math
from functools import cached_property
from typing import NamedTuple

import networkx as nx

from support.regions import RegionGraph, TooLarge
from tacheck.base.errors import RunError
from tacheck.model.network import Kind
from tacheck.model.types import Other

__all__ = ["Expected", "Oracle", "TooLarge"]


class Expected(NamedTuple):
    """`answer` is that of the graph without its failing steps: a truth value, or for sup and inf (value, attained).

    A clock's value is "beyond" if it is finite and above `top`. A search may meet a failure before it finds a run, so
    a run-time error is right whenever one `may_fail`. It is the only right result if the query `must_fail`: its
    answer would be a claim about all runs, and one of those that matter fails.
    """

    answer: object
    may_fail: bool
    must_fail: bool


class Oracle(RegionGraph):
    def expect(self, query, *, divergent=False):
        """With `divergent`, a liveness query counts only runs in which time grows without bound."""
        if query.items:
            return self._extreme(query)
        if query.stay:
            return (self._with_beats if divergent else self)._liveness(query, divergent)
        targets, undefined = self.evaluate(query.target)
        fails = bool(self.failing or undefined)
        return Expected(bool(targets) == query.found_means, fails, fails and not targets)

    def _variant(self, **settings):
        return Oracle(self.semantics.network, self.top, differences=self.differences, most=4 * self.most, **settings)

    @cached_property
    def _with_beats(self):
        return self._variant(dense=True, paced=True) if self.dense else self

    @cached_property
    def _with_ticks(self):
        return self._variant(dense=False) if self.dense else self

    # Liveness

    def _liveness(self, query, divergent):
        """A leads-to has to look at every state; E[] and A<> only at those reached while their predicate holds."""
        inside, undefined = self.evaluate(query.stay)
        midway, undefined_midway = (inside, set()) if self.dense else self.evaluate(query.stay, 0.5)
        triggers, undefined_triggers = self.evaluate(query.target) if query.target else ({self.initial}, set())
        steps = [
            (source, target, edge["beat"])
            for source, target, edge in self.graph.edges(data=True)
            if source in inside and (not edge["delay"] or source in midway)
        ]
        met = _reached(steps, triggers)
        if divergent:
            ends = _on_cycles(steps)
        else:
            ends = _on_cycles([(source, target, True) for source, target, _ in steps])
            ends |= {node for node in met & inside if self._ends_at(node, midway)}
        found = bool(met & ends)
        unavoidable = met & undefined | met & inside & (self.failing | undefined_midway)
        unavoidable |= (self.failing | undefined_triggers) if query.target else set()
        may_fail = bool(self.failing or undefined or undefined_midway or undefined_triggers)
        return Expected(found == query.found_means, may_fail, bool(unavoidable) and not found)

    def _ends_at(self, node, midway):
        """A maximal run can end here, or with whole ticks half a unit later: nothing at all can happen any more."""
        if self.dense:
            return not self.graph.out_degree(node) and node not in self.failing
        moment = self.moments[node]
        last = 0.5 if moment.delays.admits(0.5) else 0
        return not moment.delays.admits(1) and moment.deadlocked().admits(last) and (not last or node in midway)

    # Audits

    def edges_taken(self):
        transitions = (
            each for node in self.graph for each in self.moments[node].transitions() if each.window.admits(0)
        )
        return {(move.process, move.edge) for transition in transitions for move in transition.action}

    @cached_property
    def _paced_steps(self):
        return list(self._with_beats.graph.edges(data="beat"))

    def _before(self, nodes):
        return _reached([(target, source, beat) for source, target, beat in self._paced_steps], nodes)

    def time_locked(self):
        """The paced regions from which no cycle can be reached on which time units pass."""
        return set(self._with_beats.graph) - self._before(_on_cycles(self._paced_steps))

    def leading_to(self, test):
        """The paced regions from which one can be reached whose cells pass the test."""
        return self._before({node for node in self._with_beats.graph if test(node[0])})

    def paced_node(self, state, now):
        return self._with_beats._node(state._replace(clocks=(*state.clocks, now % 1)))

    # Extremes

    def _extreme(self, query):
        item, greatest = query.items[0], query.kind is Kind.SUP
        targets, undefined = self.evaluate(query.target)
        failing, values = self.failing | undefined, {}
        for node in targets:
            try:
                values[node] = self._value(item, node)
            except RunError:
                failing.add(node)
        if not values:
            return Expected((None, False), bool(failing), bool(failing))
        best = (max if greatest else min)(values.values())
        answer = math.ceil(best) if greatest else math.floor(best), best % 1 == 0
        if item.type is Other.CLOCK and best > self.top:
            # A run with whole delays is a real run, and far cheaper to find.
            if greatest and (self._with_ticks._grows_for_ever(query) or self._with_beats._grows_for_ever(query)):
                return Expected(("unbounded", False), bool(failing), False)
            answer = "beyond", False
        hides = any(greatest or self._could_go_below(item, best, node) for node in failing)
        return Expected(answer, bool(failing), hides)

    def all_values(self, query):
        """One for each node, and whether an evaluation fails anywhere."""
        targets, undefined = self.evaluate(query.target)
        try:
            return {self._value(query.items[0], node) for node in targets}, bool(self.failing or undefined)
        except RunError:
            return set(), True

    def _value(self, item, node):
        state = self.moments[node].state
        value = self.semantics.evaluator(state.cells).value(item)
        return state.clocks[value] if item.type is Other.CLOCK else value

    def _could_go_below(self, item, least, node):
        """Whether runs that a failure here cuts off could matter to an inf. If not, its search may stop early."""
        if item.type is not Other.CLOCK:
            return least > item.type.low
        clock = self.semantics.evaluator(self.moments[node].state.cells).value(item)
        is_ever_set = any(clock in sets for _, _, sets in self.graph.edges(data="sets"))
        return least > 0 and (is_ever_set or self._value(item, node) < min(least // 1, self.top))

    def _grows_for_ever(self, query):
        """A cycle adds time to the clock, and leads to the target, all without setting it. The item names one clock."""
        clock = self.semantics.evaluator(self.initial[0]).value(query.items[0])
        steps = [
            (source, target, edge["beat"] and self.moments[source].rates.get(clock, 1))
            for source, target, edge in self.graph.edges(data=True)
            if clock not in edge["sets"]
        ]
        return bool(_reached(steps, _on_cycles(steps)) & self.evaluate(query.target)[0])

    # Best runs

    def fewest_steps(self, nodes):
        return self._distance(nodes, lambda edge: not edge["delay"])

    def fewest_ticks(self, nodes):
        assert not self.dense
        return self._distance(nodes, lambda edge: edge["delay"])

    def _distance(self, nodes, cost):
        lengths = nx.single_source_dijkstra_path_length(
            self.graph, self.initial, weight=lambda _a, _b, edges: min(map(cost, edges.values()))
        )
        return min((lengths[node] for node in nodes), default=math.inf)


def _reached(steps, starts):
    """Here and below, a step is (source, target, whether it is marked)."""
    graph = nx.DiGraph((source, target) for source, target, _ in steps)
    graph.add_nodes_from(starts)
    return {node for layer in nx.bfs_layers(graph, list(starts)) for node in layer}


def _on_cycles(steps):
    """The sources of the marked steps that lie on a cycle."""
    parts = nx.strongly_connected_components(nx.DiGraph((source, target) for source, target, _ in steps))
    part_of = {node: index for index, part in enumerate(parts) for node in part}
    return {source for source, target, marked in steps if marked and part_of[source] == part_of[target]}
