"""A board with a set of clock values for each place, on the nodes and diagrams of `sets`. It works backwards.

A delay between two points of the grid may pass a region that has neither. `just_after` tells of it, so each set is
exact at every point.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from heapq import heapify, heappop, heappush
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tacheck.model import code as c
from tacheck.model.network import Action, is_controllable
from tacheck.native.budget import LimitReached
from tacheck.native.jit.memory import Arena
from tacheck.native.kernel.model import FAILED
from tacheck.verify.analysis.bounds import ClockBounds, clock_bounds
from tacheck.verify.engines.boards.protocol import Setting, Sides, Way
from tacheck.verify.engines.boards.zones import Limit, Zones, fineness_for
from tacheck.verify.engines.frames import release_with
from tacheck.verify.engines.sets.compiled import kernel
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.engines.sets.graph import Graph, Move, Node, constraints_in
from tacheck.verify.engines.sets.kernel.operations import DELAY
from tacheck.verify.engines.sets.kernel.regions import MOST_SLOTS
from tacheck.verify.engines.sets.reach import Reachable
from tacheck.verify.engines.sets.valuations import Valuations
from tacheck.verify.query.question import Reach
from tacheck.verify.query.spec import Clocks, Reduction, Relaxation, Spec

_STEPS_PER_EFFORT, _TURN, _VISIT_STEPS = 2, 20_000, 100

Step = tuple[bytes, Action]  # from the cells


class Sets(dict[Any, Set]):
    """By node, or by move. None is empty."""

    def __and__(self, other: Sets) -> Sets:
        return Sets({key: both for key, own in self.items() if key in other and (both := own & other[key])})

    def __or__(self, other: Sets) -> Sets:  # type: ignore[override]
        return Sets({**self, **{key: self[key] | own if key in self else own for key, own in other.items()}})

    __ior__ = __or__  # type: ignore[assignment]  # that of a dict replaces the values, in place

    def __sub__(self, other: Sets) -> Sets:
        return Sets({key: rest for key, own in self.items() if (rest := own - other[key] if key in other else own)})


def _sets(pairs: Iterator[tuple[Any, Set]]) -> Sets:
    return Sets({key: values for key, values in pairs if values})


def suits(bounds: ClockBounds) -> bool:
    """The slot of a difference does not follow the order of the fractions."""
    return not bounds.compared and len(bounds.clocks) < MOST_SLOTS


class Symbolic:
    name = "sets of regions"

    def __init__(self, setting: Setting):
        self.setting, self._graphs, self._nodes = setting, list[Graph](), list[Node]()
        kernel.wait(setting.budget.check_time)
        self._arena = Arena(setting.budget.pool)
        self._release = release_with(self, self._arena, kernel(), setting.budget)
        self._fineness = fineness_for(setting.bounds)
        self._spec = setting.spec._replace(clocks=Clocks.GRID, fineness=self._fineness)
        self._valuations = self._new_valuations(self._spec, setting.bounds)
        self.zones, self._none = Zones(self._valuations.diagrams, setting.bounds), self._valuations.diagrams.nothing
        self._before: dict[Move, tuple[Set, Set]] = {}

    def _new_valuations(self, spec: Spec, bounds: ClockBounds) -> Valuations:
        def pause() -> None:
            self.setting.budget.prepare_to_grow()
            self.setting.spend((diagrams.steps - diagrams.allowed + _TURN) // _STEPS_PER_EFFORT)
            diagrams.allowed = diagrams.steps + _TURN

        valuations = Valuations(self._arena, self.setting.budget, spec, bounds, pause)
        diagrams, diagrams.allowed = valuations.diagrams, _TURN
        return valuations

    def _new_graph(self, spec: Spec, bounds: ClockBounds, valuations: Valuations) -> Graph:
        program, facts, budget = self.setting.program, self.setting.facts, self.setting.budget
        self._graphs.append(Graph(program, facts, spec, bounds, valuations, self._arena, budget))
        return self._graphs[-1]

    def close(self) -> None:
        self._release()
        while self._graphs:
            (graph := self._graphs.pop()).hold(-graph.bytes)

    @property
    def size(self) -> int:
        return max(len(graph.nodes) for graph in self._graphs)

    def _possible(self, *, fully: bool) -> tuple[set[Step] | None, set[Step]]:
        """The actions that the closure takes, which has all real runs; None if it has not. And some fatal ones.

        Unless it explores `fully`, it goes no further than to where the environment can make a fatal move.
        """
        setting, fatal = self.setting, set[Step]()
        if setting.facts.negated:
            return None, fatal
        fully |= isinstance(setting.lost, c.Literal)
        reductions, closure = Reduction.DOMINANCE if fully else Reduction(0), Relaxation(closed=True)
        question = Reach(setting.alive, setting.lost)
        spec = Spec(question, relaxation=closure, reductions=reductions, batch=setting.spec.batch)
        valuations = self._new_valuations(spec, bounds := clock_bounds(setting.facts, spec, setting.learned))
        graph = self._new_graph(spec, bounds, valuations)

        @cache
        def is_lost(cells: bytes) -> bool:
            outcome = graph.evaluate(cells, "item", ())
            return outcome[0] not in (0, FAILED) and not constraints_in(outcome[1:])

        @cache
        def hopeful(node: Node) -> Set:
            doomed = graph.nothing
            for move in node.moves if any(node.target) else ():
                if not is_controllable(move.action) and is_lost(move.cells_after()):
                    fatal.add((node.cells, move.action))
                    doomed |= move.window
            return ~(doomed and doomed & valuations.one_point_later(doomed, node.time))

        reach = Reachable(graph, lambda node: node.moves if any(node.target) else (), inside=None if fully else hopeful)
        for _ in reach.explore(start := graph.initial(False), valuations.point(valuations.starts(), start.time)):
            self._count(valuations)
        return fatal | {(move.source.cells, move.action) for move in reach.fired}, fatal

    def _count(self, valuations: Valuations) -> None:
        budget = self.setting.budget
        budget.states = max(budget.states, self.size)
        if budget.max_states and self.size > budget.max_states:
            raise LimitReached(f"the limit on states, {budget.max_states:,}, was reached")
        valuations.diagrams.charge(_VISIT_STEPS)

    def grow(self, *, fully: bool) -> bool:
        """What follows where the game is as good as lost is left for a second time."""
        possible, fatal = self._possible(fully=fully or bool(self._nodes))
        self._graph = self._new_graph(self._spec, self.setting.bounds, self._valuations)
        self._nodes = nodes = [self._graph.initial(False)]
        self._moves: dict[Node, list[Move]] = {}
        self._entering: dict[Node, set[Node]] = {nodes[0]: set()}
        for node in nodes:
            self._count(self._valuations)
            self._moves[node] = [m for m in node.moves if possible is None or (node.cells, m.action) in possible]
            for move in self._moves[node]:
                nodes += [move.target] * (move.target not in self._entering)
                self._entering.setdefault(move.target, set()).add(node)
        self.cells = np.frombuffer(b"".join(node.cells for node in nodes), np.int32).reshape(len(nodes), -1)
        self.everything, self.nothing = _sets((node, node.time.invariant) for node in nodes), Sets()
        self.unknown = _sets((node, (node.fails | self._cut(node, fatal)) & node.time.invariant) for node in nodes)
        every = _sets((move, move.window & node.time.invariant) for node in nodes for move in self._moves[node])
        mine = Sets({move: values for move, values in every.items() if is_controllable(move.action)})
        self.stopped = stopped = _sets((node, self._stopped(node)) for node in nodes)
        dead = stopped - self.sources(every)
        forced = _sets((node, self._forced(node, values, mine)) for node, values in stopped.items())
        self.sides = Sides(mine, every - mine, forced, dead, self.nothing, self.nothing)
        return not fatal

    def _cut(self, node: Node, fatal: set[Step]) -> Set:
        """Where a move that is left out may matter: no fatal one is possible. Without any, none that is real is."""
        left_out = doomed = self._none
        for move in node.moves if fatal and any(node.target) else ():
            if (node.cells, move.action) in fatal:
                doomed |= move.window
            elif move not in self._moves[node]:
                left_out |= move.window
        return left_out - doomed

    def _after(self, values: Set) -> Set:
        return values.just_after(self._fineness)

    def _stopped(self, node: Node) -> Set:
        return node.time.invariant - (self._none if node.time.is_stopped else self._after(node.time.invariant))

    def _forced(self, node: Node, stopped: Set, mine: Sets) -> Set:
        def only_theirs(moves: Sequence[Move]) -> Set:
            able = [self._none, self._none]
            for move in moves:
                able[move in mine] |= move.window
            return able[False] - able[True]

        forced, cells = only_theirs(self._moves[node]), memoryview(node.cells).cast("i")
        if any(move in mine for move in self._moves[node]):
            for process, invariant in self._graph.invariants(node):
                own = only_theirs([m for m in self._moves[node] if any(each.process is process for each in m.action)])
                location = process.template.locations[cells[process.slot]]
                forced |= own if location.urgent or location.committed or not own else own - self._after(invariant)
        return forced & stopped

    # Sets

    def _reader(self, e: c.Expr) -> Graph:
        spec = self._spec._replace(question=Reach(e, e), batch=self._spec.batch)
        return self._new_graph(spec, self.setting.bounds, self._valuations)

    def where(self, predicate: c.Expr) -> tuple[Sets, Sets]:
        reader = self._reader(predicate)
        truths = {node: reader.truth(node, "target") for node in self._nodes}
        holds, fails = (_sets((node, truth[part]) for node, truth in truths.items()) for part in (0, 1))
        return holds, fails

    def values(self, item: c.Expr, places: NDArray[np.intp]) -> NDArray[np.int64]:
        reader = self._reader(item)
        return np.array([reader.evaluate(self._nodes[place].cells, "item", ())[0] for place in places], np.int64)

    def among(self, places: NDArray[np.bool_] | None, limits: Sequence[Limit] = ()) -> Sets:
        def within(node: Node) -> Set:
            active = {clock: 0 for clock, slot in self.zones.slots.items() if slot in node.time.active}
            return self.zones.within(limits, active) & node.time.invariant

        nodes = self._nodes if places is None else (self._nodes[place] for place in np.flatnonzero(places))
        return _sets((node, within(node)) for node in nodes)

    def has_start(self, states: Sets) -> bool:
        start = self._nodes[0]
        return bool(states.get(start, self._none) & self._valuations.point(self._valuations.starts(), start.time))

    def _leading(self, move: Move, states: Sets) -> Set:
        if (values := states.get(move.target)) is None:
            return self._none
        if (known := self._before.get(move)) is None or known[0] is not values:
            known = self._before[move] = values, move.before(values)
        return known[1]

    def into(self, moves: Sets, states: Sets) -> Sets:
        return _sets((move, values & self._leading(move, states)) for move, values in moves.items())

    def out_of(self, moves: Sets, states: Sets) -> Sets:
        return _sets((move, values & states.get(move.source, self._none)) for move, values in moves.items())

    def by(self, moves: Sets, action: Action) -> Sets:
        return Sets({move: values for move, values in moves.items() if move.action == action})

    def sources(self, moves: Sets) -> Sets:
        states = Sets()
        for move, values in moves.items():
            states[move.source] = states.get(move.source, self._none) | values
        return states

    def passing(self, states: Sets) -> Sets:
        def own(node: Node, values: Set) -> Set:
            whole = self._none
            for slot in node.time.running:
                whole |= self.zones.diagrams.ending_in(slot, 0, self._fineness)
            return (values & whole & self._after(values)) | self._for_ever(node, values)

        return _sets((node, own(node, values)) for node, values in states.items() if not node.time.is_stopped)

    # Fixpoints

    def _until(self, node: Node, way: Set, end: Set) -> Set:
        """From where a delay gets to the end, and is on the way until then."""
        time, valuations = node.time, self._valuations
        if time.is_stopped or not end or way <= end:
            return end
        either = way | end
        end |= way & self._after(end)
        if time.invariant <= either:
            return valuations.earlier(end, time)
        blocked = valuations.undelayed(~((either & self._after(either)) | end), time.running)
        return valuations.undelayed(end, time.running).forget(DELAY, ~blocked.spread(DELAY, upward=True))

    def _for_ever(self, node: Node, way: Set) -> Set:
        return self._none if node.time.is_bounded else self._valuations.endless(node.time, way & self._after(way))

    def _options(self, node: Node, won: Sets, sides: Sides) -> tuple[Sets, Sets]:
        """The controller's moves into those states, and the environment's out of them."""
        moves = self._moves[node]
        mine = _sets((move, sides.mine[move] & self._leading(move, won)) for move in moves if move in sides.mine)
        theirs = _sets((move, sides.theirs[move] - self._leading(move, won)) for move in moves if move in sides.theirs)
        return mine, theirs

    def _settle(self, update: Callable[[Node], bool], *, forward: bool = False) -> None:
        """Until none changes. Backwards, those that were found last go first."""
        sign = 1 if forward else -1
        waiting, heap = set(self._nodes), [sign * node.number for node in self._nodes]
        heapify(heap)
        while heap:
            waiting.remove(node := self._nodes[sign * heappop(heap)])
            self.zones.diagrams.charge(_VISIT_STEPS)
            if update(node):
                for other in (move.target for move in self._moves[node]) if forward else self._entering[node]:
                    if other not in waiting:
                        waiting.add(other)
                        heappush(heap, sign * other.number)

    def _note(self, noted: Sets, moves: Sets, values: Set) -> None:
        for move, own in moves.items():
            if both := own & values:
                noted[move] = noted.get(move, self._none) | both

    def attract(self, goal: Sets, safe: Sets, sides: Sides) -> tuple[Sets, Sets]:
        won, takes, none = Sets(goal), Sets(), self._none

        def update(node: Node) -> bool:
            if not (calm := safe.get(node, none) - (old := won.get(node, none))):
                return False
            mine, theirs = self._options(node, won, sides)
            calm -= self.sources(theirs).get(node, none) | sides.fence.get(node, none)
            end = old | (calm & (self.sources(mine).get(node, none) | sides.forced.get(node, none)))
            if not (
                new := self._until(node, calm - sides.halts.get(node, none), end - sides.fence.get(node, none)) - old
            ):
                return False
            won[node] = old | new
            self._note(takes, mine, new)
            return True

        self._settle(update)
        return won, takes

    def keep(self, goal: Sets, safe: Sets, sides: Sides) -> tuple[Sets, Sets]:
        won, strikes, none, excused = safe | goal, Sets(), self._none, sides.forced | sides.dead

        def update(node: Node) -> bool:
            if not (open_ := won.get(node, none) - (done := goal.get(node, none))):
                return False
            mine, theirs = self._options(node, won, sides)
            fence = sides.fence.get(node, none)
            calm = open_ - self.sources(theirs).get(node, none) - fence
            end = (done - fence) | (calm & (self.sources(mine).get(node, none) | excused.get(node, none)))
            way = calm - sides.halts.get(node, none)
            if not (lost := open_ - end and open_ - self._until(node, way, end) - self._for_ever(node, way)):
                return False
            won[node] -= lost
            self._note(strikes, theirs, lost)
            return True

        self._settle(update)
        return _sets(iter(won.items())), strikes

    def reached(self, starts: Sets | None, sides: Sides, ends: Sets) -> Sets:
        valuations, none, start, moves = self._valuations, self._none, self._nodes[0], sides.mine | sides.theirs
        first = {start: valuations.point(valuations.starts(), start.time)} if starts is None else starts
        arrivals, reached = Sets(first), Sets()

        def update(node: Node) -> bool:
            if not (values := arrivals.pop(node, none) - reached.get(node, none)):
                return False
            time, fence, done = node.time, sides.fence.get(node, none), ends.get(node, none)
            passed = valuations.later(values, time, time.invariant - fence - done - sides.halts.get(node, none))
            values |= passed if time.is_stopped else passed | (valuations.one_point_later(passed, time) - fence)
            reached[node] = reached.get(node, none) | (values := valuations.widened(values, time))
            for move in (move for move in self._moves[node] if move in moves):
                arrivals[move.target] = arrivals.get(move.target, none) | move.after((values - done) & moves[move])
            return True

        self._settle(update, forward=True)
        return reached

    # One place

    def places(self, states: Sets) -> NDArray[np.intp]:
        return np.array(sorted(node.number for node in states), np.intp)

    def place_of(self, cells: Sequence[int]) -> int | None:
        node = self._graph.nodes.get((self._graph.key_of(cells), False, None))
        return node.number if node else None

    def local(self, states: Sets, place: int) -> Set:
        return states.get(self._nodes[place], self._none)

    def ways(self, moves: Sets, place: int) -> Iterator[Way]:
        own = self._moves[self._nodes[place]]
        return (Way(move.action, moves[move], move.target.number) for move in own if move in moves)
