"""Makes a state graph from the engine's states: plain, with ticks, or folded by a predicate and some cells."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence, Set
from contextlib import closing
from fractions import Fraction
from typing import NamedTuple

from tacheck.base.errors import RunError
from tacheck.model import code as c
from tacheck.model.interpreter.semantics import Semantics, State, replaced
from tacheck.model.interpreter.window import End, Window
from tacheck.model.types import Other
from tacheck.native.budget import Budget
from tacheck.tools.simulate.statespace import Link, Merging, Node, StateSpace
from tacheck.verify.analysis.scratch import slots_read
from tacheck.verify.engines.states.fold import BETWEEN, FOLDED, PLAIN, TICKS, Exit, Exits, Fold
from tacheck.verify.engines.ways import Way
from tacheck.verify.portfolio.searcher import Prepared
from tacheck.verify.proof import digitization
from tacheck.verify.query.question import FALSE, Reach
from tacheck.verify.query.spec import Reduction, Spec

_WORK_PER_STATE, _LEAST_WORK = 200, 20_000_000  # arcs that may be followed to find the edges
_WORK_ON_PATHS, _WORK_PER_SET = 4_000_000, 500  # arcs that may be followed to find a path that is no run


DeadEnds = list[tuple[int, ...]] | None  # the cells with which runs get stuck; None if they are many


class Folding(NamedTuple):
    at: c.Expr | None
    slots: Sequence[int] | None  # on which the states of a node agree; None for all


class Request(NamedTuple):
    most_nodes: int
    most_explored: int
    ticks: bool
    folding: Folding | None
    goal: c.Expr | None
    fastest: bool


def explore(prepared: Prepared, request: Request, budget: Budget) -> tuple[StateSpace, DeadEnds]:
    """Raises RunError if the model fails in a state reached."""
    budget.prepare_to_grow()
    network, (at, slots) = prepared.facts.network, request.folding or Folding(None, None)
    hidden = network.counters - slots_read(network, at, request.goal) - set(slots or ())
    if network.counters.isdisjoint(slots or ()):
        try:
            return _Explorer(prepared, request, hidden, budget).explore()
        except RunError:  # a counter that is left out starts each step afresh, and so may fail where no run does
            if not hidden:
                raise
    return _Explorer(Prepared(network.but(counters=frozenset())), request, hidden, budget).explore()


class _Explorer:
    """The `hidden` slots tell no nodes apart, and show their initial values."""

    def __init__(self, prepared: Prepared, request: Request, hidden: Set[int], budget: Budget):
        network, self.request, self.hidden = prepared.facts.network, request, hidden
        self.semantics, (self.at, slots) = Semantics(network, budget.check_time), request.folding or Folding(None, None)
        questions = (Reach(self.at or FALSE), Reach(request.goal or FALSE))
        self.doubt = digitization.ARGUMENT.doubt(prepared.facts, Spec(questions[1]))
        if self.at and self.at.type is Other.TIMED:
            self.doubt = self.doubt or f"{self.at.span.text} is only tested at whole times"
        reductions = Reduction.NONE if self.doubt or request.ticks else Reduction.SCALING
        self.fold = Fold(
            prepared.program,
            prepared.facts,
            Spec(Reach(FALSE), reductions=reductions, batch=questions),
            budget,
            kind=FOLDED if request.folding else TICKS if request.ticks else PLAIN,
            slots=[slot for slot in range(len(network.slots)) if slot not in hidden] if slots is None else slots,
            most_nodes=request.most_nodes,
            most_states=request.most_explored,
        )

    def explore(self) -> tuple[StateSpace, DeadEnds]:
        with closing(self.fold):
            if (failing := self.fold.explore()) is not None:
                raise self._failure(State(*self.fold.state(failing)))
            return self._space(), self.fold.dead_ends

    def _failure(self, state: State) -> RunError:
        moment = self.semantics.at(state)
        moment.transitions()
        if errors := [fault.error for fault in moment.faults if not fault.window.is_empty]:
            return errors[0]
        for predicate in filter(None, (self.at, self.request.goal)):
            for delay in (0, Fraction(1, 2)):
                moment.holds(predicate, delay)
        raise AssertionError("nothing fails in the state where the search failed")

    def _node(self, vertex: int, exits: Exits) -> Node:
        (cells, values), slots = self.fold.state(vertex), self.semantics.network.slots
        cells = replaced(cells, {slot: slots[slot].initial for slot in self.hidden})
        caps = self.fold.caps(vertex) if self.request.ticks else {}
        clocks = {clock: min(values[clock], cap) for clock, cap in caps.items()}
        capped = frozenset(clock for clock, cap in caps.items() if clocks[clock] == cap)
        return Node(cells, clocks, capped, exits.can_stick, exits.has_goal, exits.is_cut)

    def _space(self) -> StateSpace:
        fold, request = self.fold, self.request
        passed = fold.follow_all_runs(fastest=request.fastest)
        vertices = {BETWEEN: 0} if fold.initial_node == BETWEEN else {}
        vertices |= dict(enumerate(fold.examples[: request.most_nodes]))
        numbers = {node: number for number, node in enumerate(vertices)}
        allowed = max(_LEAST_WORK, _WORK_PER_STATE * request.most_explored)
        nodes, links, windows = [], dict[tuple[int, Exit], Link](), dict[Link, Window]()
        for node, vertex in vertices.items():
            exits = fold.exits(node) if fold.work < allowed else Exits({}, False, False, is_cut=True)
            nodes.append(self._node(vertex, exits))
            for exit_, how in exits.edges.items():
                action, channel = exit_.label or ((), None)
                way = how if isinstance(how, Way) else None
                link = links[node, exit_] = Link(numbers[node], numbers[exit_.target], action, channel, way)
                windows[link] = Window(End(how.time)) if isinstance(how, Way) else Window(End(*how[0]), End(*how[1]))
        steps = list(zip([fold.initial_node, *(step.target for step in passed)], passed, strict=False))
        run = [links[step] for step in steps] if all(step in links for step in steps) else []
        caveats, merging = self._cuts(nodes), None
        if request.folding:
            edges = {(node, exit_.target) for node, exit_ in links}
            is_faithful, false_path = (False, []) if caveats else self._false_path(edges)
            merging = Merging(request.folding.slots, is_faithful, [numbers[n] for n in false_path])
        if self.doubt:
            caveats.append(f"Only whole delays were followed, which may miss something: {self.doubt}.")
        return StateSpace(self.semantics.network, request.ticks, nodes, windows, run, caveats, merging)

    def _cuts(self, nodes: Sequence[Node]) -> list[str]:
        fold, most, is_folded = self.fold, self.request.most_nodes, self.request.folding is not None
        if (is_full := len(fold.examples) > most) and not is_folded:
            return [f"Cut at {most:,} states: the model has more."]
        cuts = [f"Cut at {most:,} nodes: the graph has more."] * is_full
        if fold.is_cut:
            missing = "nodes and edges may be missing, and a step may be quicker than is shown"
            cuts.append(f"Cut short after {fold.states:,} states with their clock values: {missing}.")
        elif not cuts and any(node.cut for node in nodes):
            cuts.append("Cut short, as finding the edges took too long: the dashed nodes lack theirs.")
        return cuts

    def _false_path(self, edges: set[tuple[int, int]]) -> tuple[bool, list[int]]:
        """Whether every path from the start is known to be a run; and else a shortest that is none, if one is found.

        It follows the sets of states that runs along a path can be in. A set need not be followed if a part of it is.
        """
        fold, start = self.fold, self.fold.initial_node
        targets: dict[int, list[int]] = {}
        for source, target in sorted(edges):
            targets.setdefault(source, []).append(target)
        seen, waiting, until = {start: [{0}]}, deque([([start], {0})]), fold.work + _WORK_ON_PATHS
        while waiting and fold.work < until:
            path, vertices = waiting.popleft()
            arrivals = fold.arrivals(vertices)
            for target in targets.get(path[-1], ()):
                if target not in arrivals:
                    return False, [*path, target]
                known = seen.setdefault(target, [])
                until -= len(known)
                if not any(earlier <= arrivals[target] for earlier in known):
                    known.append(arrivals[target])
                    waiting.append(([*path, target], arrivals[target]))
            until -= _WORK_PER_SET
        return not waiting, []
