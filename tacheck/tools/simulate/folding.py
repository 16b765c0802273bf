"""A state space of any size, folded for people to look at: only the states at a predicate, merged by some cells."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from tacheck.base.errors import RunError
from tacheck.model import code as c
from tacheck.model.interpreter.semantics import Semantics, State
from tacheck.model.interpreter.window import End, Window
from tacheck.model.network import Network
from tacheck.model.types import Other
from tacheck.native.budget import Budget
from tacheck.tools.simulate.statespace import Link, Merging, Node, StateSpace
from tacheck.verify.engines.states.fold import BETWEEN, Exits, Fold
from tacheck.verify.portfolio.searcher import Prepared
from tacheck.verify.proof import digitization
from tacheck.verify.query.question import FALSE, Reach
from tacheck.verify.query.spec import Reduction, Spec

_WORK_PER_STATE, _LEAST_WORK = 200, 20_000_000  # arcs that may be followed to find the edges
_WORK_ON_PATHS, _WORK_PER_SET = 4_000_000, 500  # ... and to find a path that no run takes


class Folding(NamedTuple):
    network: Network  # the prepared one, as the predicate sees it
    at: c.Expr | None
    slots: Sequence[int] | None  # on which the states of a node agree; None for all
    most_explored: int


def fold(
    prepared: Prepared, folding: Folding, max_states: int, budget: Budget, *, goal: c.Expr | None, fastest: bool
) -> StateSpace:
    """Raises RunError if the model fails in a state reached."""
    budget.prepare_to_grow()
    return _Folder(prepared, folding, max_states, goal, budget).space(fastest)


class _Folder:
    def __init__(self, prepared: Prepared, folding: Folding, most: int, goal: c.Expr | None, budget: Budget):
        network = folding.network
        self.semantics, self.folding, self.most, self.goal = Semantics(network, budget.check_time), folding, most, goal
        questions = (Reach(folding.at or FALSE), Reach(goal or FALSE))
        self.doubt = digitization.ARGUMENT.doubt(prepared.facts, Spec(questions[1]))
        if folding.at and folding.at.type is Other.TIMED:
            self.doubt = self.doubt or f"{folding.at.span.text} is only tested at whole times"
        slots = range(len(network.slots)) if folding.slots is None else folding.slots
        self.fold = Fold(
            prepared.program,
            prepared.facts,
            Spec(Reach(FALSE), reductions=Reduction.NONE if self.doubt else Reduction.SCALING, batch=questions),
            budget,
            slots=slots,
            most_nodes=most,
            most_states=folding.most_explored,
        )

    def space(self, fastest: bool) -> StateSpace:
        try:
            if (failing := self.fold.explore()) is not None:
                raise self._failure(State(*self.fold.state(failing)))
            return self._space(fastest)
        finally:
            self.fold.close()

    def _failure(self, state: State) -> RunError:
        moment = self.semantics.at(state)
        moment.transitions()
        if errors := [fault.error for fault in moment.faults if fault.window.admits(0)]:
            return errors[0]
        for predicate in filter(None, (self.folding.at, self.goal)):
            moment.holds(predicate)
        raise AssertionError("nothing fails in the state where the search failed")

    def _space(self, fastest: bool) -> StateSpace:
        fold, examples = self.fold, self.fold.examples
        passed = fold.follow_all_runs(fastest=fastest)
        vertices = {BETWEEN: 0} if fold.initial_node == BETWEEN else {}
        vertices |= dict(enumerate(examples[: self.most]))
        numbers = {node: number for number, node in enumerate(vertices)}
        allowed = max(_LEAST_WORK, _WORK_PER_STATE * self.folding.most_explored)
        nodes, links = [], dict[tuple[int, int], Link]()
        for node, vertex in vertices.items():
            exits = fold.exits(node) if fold.work < allowed else Exits({}, False, False, is_cut=True)
            cells, _ = fold.state(vertex)
            nodes.append(Node(cells, deadlock=exits.can_stick, goal=exits.has_goal, cut=exits.is_cut))
            links |= {(node, to): Link(numbers[node], numbers[to], (), None, way) for to, way in exits.ways.items()}
        caveats = [f"Cut at {self.most:,} nodes: the graph has more."] * (len(examples) > self.most)
        if fold.is_cut:
            caveats.append(
                f"Cut short after {fold.states:,} states with their clock values: "
                "nodes and edges may be missing, and a step may be quicker than is shown."
            )
        elif not caveats and any(node.cut for node in nodes):
            caveats.append("Cut short, as finding the edges took too long: the dashed nodes lack theirs.")
        steps = list(zip([fold.initial_node, *passed], passed, strict=False))
        run = [links[step] for step in steps] if all(step in links for step in steps) else []
        is_faithful, false_path = self._false_path(set(links)) if not caveats else (False, [])
        if self.doubt:
            caveats.append(f"Only whole delays were followed, which may miss something: {self.doubt}.")
        merging = Merging(self.folding.slots, BETWEEN in vertices, is_faithful, [numbers[n] for n in false_path])
        windows = {link: Window(End(link.way.time)) for link in links.values() if link.way}
        return StateSpace(self.semantics.network, False, nodes, windows, run, caveats, merging)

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
