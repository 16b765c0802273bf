"""The locations and variables that have been met, and the actions between them, as the model's own code gives them."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import groupby
from operator import or_
from typing import Any, NamedTuple

from tacheck.model.network import Action, Process
from tacheck.native.budget import Budget, LimitReached
from tacheck.native.jit.memory import Arena, Buffer, Struct
from tacheck.native.kernel.actions import MOST_REFUSALS, UNRANKED
from tacheck.native.kernel.hooks import DEADLOCK
from tacheck.native.kernel.model import FAILED
from tacheck.verify.analysis.bounds import ClockBounds, Site
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.frames import link_hooks, new_actions, new_grid, read_action
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.protocol import Delays
from tacheck.verify.engines.sets.compiled import kernel
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.engines.sets.kernel import describe
from tacheck.verify.engines.sets.turns import lazy
from tacheck.verify.engines.sets.valuations import Constraint, Time, Valuations
from tacheck.verify.query.spec import Spec

Numbers = tuple[int, ...]

# What Python takes for them, in steps on diagrams and in bytes
_NODE_STEPS, _MOVE_STEPS = 700, 50
_NODE_BYTES, _MOVE_BYTES = 1_500, 600


class Exceeded(Exception):
    """A bound that varies has outgrown what was assumed of it."""

    def __init__(self, site: Site, value: int):
        self.site, self.value = site, value


class _Output(Struct):
    numbers: Buffer[int]


class Listed(NamedTuple):
    """An action as kernel/describe.py writes it."""

    priority: int
    timing: Numbers
    changes: Numbers
    code: Numbers


class Effect(NamedTuple):
    """What a move does to the slots: those that it frees, and what some of them then hold."""

    freed: Sequence[int]
    assigned: dict[int, Set]


class Move:
    """An action, or without one the triggering of a leads-to. It is possible at the values in `window`."""

    def __init__(self, source: Node, window: Set, values: Numbers = (), changes: Numbers = (), code: Numbers = ()):
        self.source, self.window, self._changes, self._code = source, window, changes, code
        self.values = values  # pairs of a clock of the kernel and what it is set to

    def cells_after(self) -> bytes:
        cells = array("i", self.source.cells)
        for slot, value in zip(self._changes[::2], self._changes[1::2], strict=True):
            cells[slot] = value
        return cells.tobytes()

    @lazy
    def target(self) -> Node:
        return self.source.graph.node(self.cells_after(), self.source.is_staying or not self._code)

    @lazy
    def _effect(self) -> Effect:
        return self.source.graph.effect(self.values, self.source.time.active, self.target.time.active)

    @lazy
    def action(self) -> Action:
        return read_action(self.source.graph.network, iter(self._code)) if self._code else ()

    def after(self, values: Set) -> Set:
        among: Set | None = self.window
        if values <= ~self.window:
            return self.source.graph.nothing
        for slot in self._effect.freed:
            values, among = values.forget(slot, among), None
        values = values if among is None else values & among
        for assigned in self._effect.assigned.values():
            values &= assigned
        return values

    def before(self, values: Set) -> Set:
        for slot, assigned in self._effect.assigned.items():
            values = values.forget(slot, assigned)
        return values & self.window


class Truth(NamedTuple):
    """Where a predicate holds, and where its evaluation fails."""

    holds: Set
    fails: Set


class Node:
    """One assignment of locations and variables. It `is_staying` on the part of a run that a liveness query bounds.

    `ties` are those of ties.py, if the search has any.
    """

    def __init__(self, graph: Graph, cells: bytes, is_staying: bool, ties: Any):
        self.ties = ties
        self.graph, self.cells, self.is_staying, self.number = graph, cells, is_staying, len(graph.nodes)
        self.time, self.moves, self.fails = graph.describe(self)

    @lazy
    def target(self) -> Truth:
        return self.graph.truth(self, "target")

    @lazy
    def stay(self) -> Truth:
        return self.graph.truth(self, "stay")

    @lazy
    def bounded_by(self) -> Set | None:
        """The values that a delay may not leave, if there are any. It does get to where the predicate fails."""
        inside = self.stay.holds | self.stay.fails if self.is_staying else self.time.invariant
        return None if self.time.invariant <= inside else inside

    @lazy
    def before_failure(self) -> Set:
        """Where a run that is staying can wait until the predicate fails, also between two whole delays."""
        fails = self.stay.fails
        return fails and self.graph.valuations.earlier(fails, self.time, self.bounded_by, anywhere=True)

    @lazy
    def _enabled(self) -> Set:
        return reduce(or_, (move.window for move in self.moves), self.fails)

    @lazy
    def deadlock(self) -> Set:
        return self.graph.stuck(self.time, self._enabled)

    @property
    def has_exits(self) -> bool:
        """As proof/exits.py has them. The odd points stand for all values in between."""
        return all(end & self.time.invariant <= self._enabled for end in self.graph.valuations.ends(self.time))

    @lazy
    def endless(self) -> Set:
        """Where a run that is staying can wait for ever."""
        return self.graph.valuations.endless(self.time, self.stay.holds)

    @lazy
    def dead_end(self) -> Set:
        """Where it is stuck, and stays for as long as time can pass."""
        return self.deadlock and self.deadlock & self.graph.stuck(self.time, ~self.stay.holds)

    @lazy
    def before_dead_end(self) -> Set:
        return self.dead_end and self.graph.valuations.earlier(self.dead_end, self.time, self.bounded_by, anywhere=True)


def lists_in(numbers: Numbers, at: int = 0) -> Iterator[Numbers]:
    while at < len(numbers):
        yield numbers[at + 1 : (at := at + 1 + numbers[at])]


def constraints_in(numbers: Numbers) -> list[Constraint]:
    return list(zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True))


class Graph:
    def __init__(
        self,
        program: Program,
        facts: Facts,
        spec: Spec,
        bounds: ClockBounds,
        valuations: Valuations,
        arena: Arena,
        budget: Budget,
    ):
        self.network, self.valuations, self.nothing = program.network, valuations, valuations.diagrams.nothing
        self.nodes: dict[tuple[bytes, bool, object], Node] = {}
        self.bytes = 0  # that have been charged to the budget
        self._program, self._predicates = program, program.predicates(spec.question)
        # Only the search for cycles follows the clock that shows progress.
        everywhere = {clock: pair for clock, pair in bounds.everywhere.items() if clock != bounds.progress}
        self._bounds, self._budget = bounds._replace(everywhere=everywhere), budget
        grid = new_grid(arena, self.network, self._predicates, spec, bounds)
        grid.symbolic = True
        self._actions = new_actions(arena, program, grid, budget)
        self._frame, self._output = self._actions.frame, arena.new(_Output).numbers
        self._cells = self._frame.cells.first(len(self.network.slots), writable=True)
        forgotten = facts.forgotten(spec)
        self._forgotten = arena.numbers(slot in forgotten for slot in range(len(self.network.slots)))
        self._initial = self._cells.tobytes()
        self._times: dict[object, Time] = {}
        self._stuck: dict[object, Set] = {}
        self._timing, self.effect = cache(self._read_timing), cache(self._effect)
        link_hooks(self._frame, kernel())

    @property
    def delays(self) -> Delays:
        return Delays()

    def initial(self, is_staying: bool) -> Node:
        return self.node(self._initial, is_staying)

    def key_of(self, cells: Sequence[int]) -> bytes:
        """What is forgotten keeps its initial value."""
        initial, forgotten = memoryview(self._initial).cast("i"), self._forgotten.first(len(cells))
        return array("i", (initial[slot] if forgotten[slot] else value for slot, value in enumerate(cells))).tobytes()

    def node(self, cells: bytes, is_staying: bool, ties: object = None) -> Node:
        if (node := self.nodes.get((cells, is_staying, ties))) is None:
            node = self.nodes[cells, is_staying, ties] = Node(self, cells, is_staying, ties)
            self.hold(len(cells) + _NODE_BYTES + _MOVE_BYTES * len(node.moves))
            self.valuations.diagrams.charge(_NODE_STEPS + _MOVE_STEPS * len(node.moves))
        return node

    def hold(self, size: int) -> None:
        self.bytes += size
        self._budget.pool.used += size
        if self._budget.pool.used > self._budget.pool.limit:
            raise self._budget.out_of_memory()

    def _read(self) -> Numbers:
        self._budget.check()
        if (site := self._frame.exceeded_site) >= 0:
            raise Exceeded(list(self._predicates.sites)[site], self._frame.exceeded_value)
        return tuple(self._output)

    def listing(self, cells: bytes) -> tuple[bool, Numbers, Numbers, list[Listed]]:
        """Whether time is stopped, the clocks that are, the invariants and the actions."""
        self._cells[:] = memoryview(cells).cast("i")
        self._program.link()
        kernel()[describe.describe](self._actions, self._forgotten, self._output)
        if self._actions.refusals > MOST_REFUSALS:
            raise LimitReached("a broadcast has too many receivers with clock guards for the sets engine")
        numbers = self._read()
        lists = lists_in(numbers, 1)
        stopped, invariants = next(lists), next(lists)
        at, actions = 3 + len(stopped) + len(invariants), []
        while at < len(numbers):
            lists = lists_in(numbers, at + 1)
            actions.append(action := Listed(numbers[at], next(lists), next(lists), next(lists)))
            at += 4 + len(action.timing) + len(action.changes) + len(action.code)
        return bool(numbers[0]), stopped, invariants, actions

    def describe(self, node: Node) -> tuple[Time, list[Move], Set]:
        """How time passes, the moves, and the values at which an evaluation fails."""
        is_stopped, stopped, invariants, actions = self.listing(node.cells)
        key = (invariants, is_stopped, stopped, tuple(self._bounds.at(memoryview(node.cells).cast("i")).items()))
        if key not in self._times:
            self._times[key] = self.valuations.time(constraints_in(invariants), *key[1:])
        ranked, fails = [], self.nothing
        for priority, timing, changes, code in actions:
            window, values = self._timing(timing)
            if priority == UNRANKED:
                fails |= window
            elif window:
                ranked.append((priority, Move(node, window, values, changes, code)))
        return self._times[key], self.unblocked(ranked), fails

    def invariants(self, node: Node) -> Iterator[tuple[Process, Set]]:
        self._cells[:] = memoryview(node.cells).cast("i")
        kernel()[describe.list_invariants](self._actions, self._output)
        own = (self.valuations.all_of(constraints_in(numbers)) for numbers in lists_in(self._read()))
        return zip(self.network.processes, own, strict=True)

    def _read_timing(self, timing: Numbers) -> tuple[Set, Numbers]:
        guards, refusals, values, invariants = lists_in(timing)
        all_of = self.valuations.all_of
        window = all_of(constraints_in(guards))
        for refusal in lists_in(refusals):
            window -= all_of(constraints_in(refusal))
        return window & all_of(constraints_in(invariants), dict(zip(values[::2], values[1::2], strict=True))), values

    def unblocked(self, ranked: list[tuple[int, Move]]) -> list[Move]:
        """The moves, each without the values at which one of a higher priority is possible."""
        higher, levels = self.nothing, sorted(ranked, key=lambda pair: -pair[0]) if self.network.has_priorities else ()
        for _, equals in groupby(levels, key=lambda pair: pair[0]):
            blocked = higher
            for _, move in equals:
                higher, move.window = higher | move.window, move.window - blocked
        return [move for _, move in ranked if move.window]

    def _effect(self, values: Numbers, before: frozenset[int], after: frozenset[int]) -> Effect:
        assigned = self.valuations.assignments(dict(zip(values[::2], values[1::2], strict=True)), after)
        return Effect(sorted(slot for slot in before if slot in assigned or slot not in after), assigned)

    def stuck(self, time: Time, enabled: Set) -> Set:
        """The values from which no delay leads to those."""
        key = (id(time), enabled)
        if key not in self._stuck:
            self._stuck[key] = time.invariant - self.valuations.earlier(enabled, time, anywhere=True)
        return self._stuck[key]

    # The query

    def where(self, node: Node, constraint: Constraint) -> Set:
        return self.valuations.constraint(*constraint)

    def measured(self, node: Node, clock: int) -> tuple[int, int, tuple[int, int]]:
        """The slot that holds the clock, what to add to that, and the clock's limits."""
        slot = self.valuations.slots[clock]
        return slot, 0, node.time.limits[slot]

    def evaluate(self, cells: bytes, part: str, answers: tuple[bool, ...]) -> Numbers:
        arena, probe = Arena(), self._frame.probe
        probe.answers, probe.answer_count = arena.numbers(answers), len(answers)
        self._cells[:] = memoryview(cells).cast("i")
        kernel()[describe.evaluate](self._frame, self._predicates.address(part), self._output)
        self.valuations.diagrams.charge(_NODE_STEPS // 4)
        return self._read()

    def item(self, node: Node) -> int | None:
        """None if its evaluation fails."""
        value = self.evaluate(node.cells, "item", ())[0]
        return None if value == FAILED else value

    def truth(self, node: Node, part: str) -> Truth:
        """Runs the predicate once for each way in which the constraints that it asks about can come out."""
        holds = fails = self.nothing
        waiting: list[tuple[list[bool], Set]] = [([], node.time.invariant)]
        while waiting:
            answers, values = waiting.pop()
            outcome = self.evaluate(node.cells, part, tuple(answers))
            for asked in constraints_in(outcome[1:])[len(answers) :]:
                true = node.deadlock if asked[0] == DEADLOCK else self.where(node, asked)
                if values & true:
                    waiting.append(([*answers, True], values & true))
                answers, values = [*answers, False], values - true
            if outcome[0] == FAILED:
                fails |= values
            elif outcome[0]:
                holds |= values
        return Truth(holds, fails)
