"""The reachable states of a small model, for people to look at. Found by the interpreter, with whole delays.

Clocks are capped by the same code as in a search, with no dominance and no skipping, so every node, edge, delay and
deadlock is real. Where something real may be missing, `StateSpace.caveats` says why.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from tacheck.base.errors import RunError
from tacheck.model import code as c
from tacheck.model.interpreter.semantics import Moment, Semantics, State, Transition
from tacheck.model.interpreter.window import End, Time, Window
from tacheck.model.network import Action, Network
from tacheck.native.budget import Budget
from tacheck.verify.analysis.bounds import Learned
from tacheck.verify.engines.states.caps import Caps
from tacheck.verify.engines.ways import Way
from tacheck.verify.portfolio.searcher import Prepared
from tacheck.verify.proof import digitization
from tacheck.verify.query.question import FALSE, Reach, asks_deadlock
from tacheck.verify.query.spec import Reduction, Spec

_LEAST_EFFORT, _EFFORT_PER_STATE = 1_000_000, 1_000  # one unit is about one guard evaluated
_CAPS_MEMORY = 1 << 40  # no limit: they hold the actions of one state, which the interpreter has listed already


@dataclass
class Node:
    """`clocks` is empty unless ticks are shown. It omits inactive clocks; those in `capped` may be greater."""

    cells: tuple[int, ...]
    clocks: Mapping[int, Time] = field(default_factory=dict)
    capped: frozenset[int] = frozenset()
    deadlock: bool = False
    goal: bool = False
    cut: bool = False  # it may have more edges


class Link(NamedTuple):
    """An edge between nodes, by their numbers. It has an action, or in a folded graph a way; or it is a tick."""

    source: int
    target: int
    action: Action
    channel: int | None
    way: Way | None = None


class Merging(NamedTuple):
    """What folding did to a graph."""

    slots: Sequence[int] | None  # on which the states of a node agree; None for all
    starts_between: bool  # node 0 is only the initial state, which does not meet the predicate
    is_faithful: bool  # every path from node 0 is known to be a run
    false_path: list[int]  # one that is none, if such is known


class StateSpace(NamedTuple):
    """Node 0 is the initial one. `links` has the least and greatest delay of each; `run` leads to a goal."""

    network: Network
    ticks: bool
    nodes: list[Node]
    links: dict[Link, Window]
    run: list[Link]
    caveats: list[str]
    merging: Merging | None = None


def explore(
    prepared: Prepared,
    max_states: int,
    budget: Budget,
    *,
    ticks: bool = False,
    goal: c.Expr | None = None,
    fastest: bool = False,
) -> StateSpace:
    """Raises RunError if the model fails in a state reached."""
    network, spec = prepared.facts.network, Spec(Reach(goal or FALSE))
    doubt = digitization.ARGUMENT.doubt(prepared.facts, spec)
    spec = spec if doubt or ticks else spec._replace(reductions=Reduction.SCALING)
    room = Budget(max_memory=_CAPS_MEMORY)
    caps = Caps(prepared.program, prepared.facts, spec, Learned(), room)
    effort = _Effort(max(_LEAST_EFFORT, _EFFORT_PER_STATE * max_states), budget)
    while True:
        explorer = _Explorer(network, caps, effort, max_states, ticks, goal)
        try:
            space = explorer.explore(fastest)
        except _Learned:
            continue
        if doubt:
            space.caveats.append(f"Only whole delays were followed, which may miss something: {doubt}.")
        return space


class _Learned(Exception):
    """A bound that varies has outgrown the caps, so the exploration must start again."""


class _Spent(Exception):
    pass


class _Effort:
    def __init__(self, allowed: int, budget: Budget):
        self._left, self._budget = allowed, budget

    def cut_to(self, most: int) -> None:
        self._left = min(self._left, most)

    def spend(self, amount: int = 1) -> None:
        self._budget.check_time()
        self._left -= amount
        if self._left < 0:
            raise _Spent


class _Task(NamedTuple):
    """To expand a state, or to try the delays inside the window of one of its transitions. Lower ranks go first."""

    rank: int
    order: int
    state: State
    inside: tuple[Moment, Transition, range] | None = None


class _Explorer:
    """Prefers the nodes with the fewest clock values so far, and the ends of windows: they find the graph soonest."""

    def __init__(
        self, network: Network, caps: Caps, effort: _Effort, max_states: int, ticks: bool, goal: c.Expr | None
    ):
        self.caps, self.effort, self.max_states, self.ticks, self.goal = caps, effort, max_states, ticks, goal
        self.network, self._tops = network, cache(lambda cells: caps.capped(cells, [0] * len(network.clocks)).tops)
        self.semantics = Semantics(self.network, effort.spend)
        self.numbers: dict[object, int] = {}
        self.nodes: list[Node] = []
        self.links: dict[Link, Window] = {}
        self.successors: dict[State, dict[State, tuple[int, Link]]] = {}  # each by its least delay
        self.goals: dict[State, Time] = {}  # after which delay
        self.valuations: Counter[int] = Counter()
        self.tasks: list[_Task] = []
        self.order = count()
        self.is_full = False

    def explore(self, fastest: bool) -> StateSpace:
        initial, caveats = self.semantics.initial(), []
        self._admit(initial)
        try:
            while self.tasks:
                task = heappop(self.tasks)
                if task.inside:
                    self._go_on(task, *task.inside)
                else:
                    self._expand(task.state)
        except _Spent:
            for unfinished in (task, *self.tasks):
                self.nodes[self.numbers[self._key(unfinished.state)]].cut = True
            if not self.is_full:
                explored = f"{len(self.successors):,} states with their clock values"
                caveats.append(f"Cut short after {explored}, as it took too long: states and edges may be missing.")
        if self.is_full:
            caveats.insert(0, f"Cut at {self.max_states:,} states: the model has more.")
        return StateSpace(self.network, self.ticks, self.nodes, self.links, self._run(initial, fastest), caveats)

    def _key(self, state: State) -> object:
        return state if self.ticks else state.cells

    def _admit(self, state: State) -> int | None:
        """The number of its node, if there is room for one."""
        if (number := self.numbers.get(self._key(state))) is None:
            if len(self.nodes) == self.max_states:
                self.is_full = True
                self.effort.cut_to(_EFFORT_PER_STATE * self.max_states // 5)  # the graph has gaps in any case
                return None
            number = self.numbers[self._key(state)] = len(self.nodes)
            self.nodes.append(self._node(state))
        if state not in self.successors:
            self.successors[state] = {}
            heappush(self.tasks, _Task(self.valuations[number], next(self.order), state))
            self.valuations[number] += 1
        return number

    def _node(self, state: State) -> Node:
        if not self.ticks:
            return Node(state.cells)
        tops = self._tops(state.cells)
        active = {clock: min(value, tops[clock]) for clock, value in enumerate(state.clocks) if tops[clock]}
        return Node(state.cells, active, frozenset(clock for clock, value in active.items() if value == tops[clock]))

    def _expand(self, state: State) -> None:
        leaving = (p.template.leaving[state.cells[p.slot]] for p in self.network.processes)
        self.effort.spend(10 + sum(1 + sum(edge.choices for edge in edges) for edges in leaving))
        moment = self.semantics.at(state)
        node, transitions = self.nodes[self.numbers[self._key(state)]], moment.transitions()
        errors = [fault.error for fault in moment.faults if not fault.window.is_empty]
        try:
            for wait in sorted(self._telling_delays(moment, self.goal)) if self.goal else ():
                if self.goal and moment.holds(self.goal, wait):
                    node.goal, self.goals[state] = True, wait
                    break
        except RunError as error:
            errors.append(error)
        if not self.caps.hold_in(*state):
            raise _Learned
        if errors:
            raise errors[0]
        if not node.deadlock and all(transition.window.last < moment.delays.last for transition in transitions):
            stuck = moment.deadlocked()
            node.deadlock = stuck.admits(0) if self.ticks else not stuck.is_empty
        if self.ticks and moment.delays.admits(1):
            self._follow(moment, None, 1)
        for transition in transitions:
            delays = self._delays(moment, transition)
            for delay in sorted({*delays[:1], *delays[-1:]}):
                self._follow(moment, transition, delay)
            if inside := delays[1:-1]:
                heappush(self.tasks, _Task(1, next(self.order), state, (moment, transition, inside)))

    def _telling_delays(self, moment: Moment, goal: c.Expr) -> Iterator[Time]:
        if self.ticks:
            yield 0
            return
        points = set(moment.telling_delays(goal, None))
        ends = [*moment.delays, *(moment.deadlocked() if asks_deadlock(Reach(goal)) else ())]
        points.update(end.at + step for end in ends if isinstance(end.at, int) for step in (0, Fraction(1, 2)))
        yield from filter(moment.delays.admits, points)

    def _delays(self, moment: Moment, transition: Transition) -> range:
        """The whole delays in its window that lead to different states."""
        if self.ticks:
            return range(transition.window.admits(0))
        (start, after), (end, before), unit = *transition.window, self.caps.bounds.unit
        first = int(start) + (after > 0)
        last = max(first, int(self._settled_after(moment, transition)))
        if end != math.inf:
            last = min(last, int(end) - (before < 0))
        return range(first, last + 1, unit)

    def _settled_after(self, moment: Moment, transition: Transition) -> Time:
        """A delay from which on waiting longer makes no difference to the state after the transition."""
        tops, clocks, set_ = self._tops(transition.target.cells), moment.state.clocks, transition.clocks_set
        compared = self.caps.bounds.differences
        running = [clock for clock in range(len(clocks)) if clock not in set_ and moment.rates.get(clock, 1)]
        highest = max([0, *(value for clock, value in set_.items() if clock in compared)])
        return max([0, *(tops[clock] + highest * (clock in compared) - clocks[clock] for clock in running)])

    def _go_on(self, task: _Task, moment: Moment, transition: Transition, delays: range) -> None:
        self._follow(moment, transition, delays[0])
        if rest := delays[1:]:
            heappush(self.tasks, _Task(task.rank + 1, next(self.order), task.state, (moment, transition, rest)))

    def _follow(self, moment: Moment, transition: Transition | None, delay: int) -> None:
        self.effort.spend(4 + len(moment.state.clocks) // 4)
        source, after = self.numbers[self._key(moment.state)], moment.after(delay, transition)
        slots, forgotten = self.network.slots, self.caps.forgotten
        cells = tuple(slots[n].initial if n in forgotten else value for n, value in enumerate(after.cells))
        state = State(cells, self.caps.capped(*after).clocks)
        if (target := self._admit(state)) is None:
            self.nodes[source].cut = True
            return
        link = Link(source, target, *((transition.action, transition.channel) if transition else ((), None)))
        window = transition.window if transition and not self.ticks else Window(End(delay), End(delay))
        known = self.links.get(link, window)
        self.links[link] = Window(min(known.first, window.first), max(known.last, window.last))
        successors = self.successors[moment.state]
        if state not in successors or delay < successors[state][0]:
            successors[state] = delay, link

    def _run(self, initial: State, fastest: bool) -> list[Link]:
        """Dijkstra's search over states with their clocks, since a path through the nodes need not be a run."""
        came_from: dict[State | None, tuple[State, Link | None]] = {}
        waiting: list[tuple[Time, Time, int, State | None, State, Link | None]] = [(0, 0, 0, initial, initial, None)]
        while waiting and self.goals and None not in came_from:
            major, minor, _, state, *step = heappop(waiting)
            if state in came_from:
                continue
            came_from[state] = tuple(step)  # type: ignore[assignment]
            if state is None:  # which stands for the goal
                break
            ahead = [(after, delay, link) for after, (delay, link) in self.successors[state].items()]
            for after, delay, link in [*ahead, *([(None, self.goals[state], None)] if state in self.goals else [])]:
                first, second = (delay, link is not None) if fastest else (link is not None, delay)
                heappush(waiting, (major + first, minor + second, next(self.order), after, state, link))
        run, last = list[Link](), came_from[None][0] if None in came_from else initial
        while last != initial:
            last, link = came_from[last]
            run += filter(None, [link])
        return run[::-1]
