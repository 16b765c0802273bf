"""One search for a cheapest run. It reports what it has found, and how cheap a run it may still find."""

from __future__ import annotations

import time
from collections.abc import Iterator
from enum import IntEnum
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from tacheck.model.interpreter.window import tidy
from tacheck.model.network import Action
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.native.budget import Budget, LimitReached
from tacheck.native.jit.memory import HALTED, I32, Arena, signed
from tacheck.native.kernel.caps import ENDLESS
from tacheck.native.kernels import Loader
from tacheck.verify.analysis.bounds import Learned, clock_bounds
from tacheck.verify.analysis.estimates.study import Estimates
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.frames import link_hooks, new_actions, new_caps, new_grid, read_action, release_with
from tacheck.verify.engines.plans.kernel import search as k
from tacheck.verify.engines.plans.kernel.clocks import STRIDE, Clocks
from tacheck.verify.engines.plans.kernel.estimate import HOPELESS
from tacheck.verify.engines.plans.kernel.nodes import NO_NODE, Node, State, Store
from tacheck.verify.engines.plans.tables import new_tables
from tacheck.verify.engines.program import Program
from tacheck.verify.query.spec import Spec

kernel = Loader("plans", [k.advance, k.retrace])

_STEPS = 128  # of the kernel's count, to a unit of effort
_LEG = 100_000  # effort between two returns to Python
_SET_UP_EFFORT = 5_000
_MOST_STATES = 2**31 - 2**20  # the table has 32 bits for each
_HINTS = "remaining", "heur"
_OUTCOMES = {k.PAUSED: Outcome.PAUSED, k.EXHAUSTED: Outcome.EXHAUSTED, k.FOUND: Outcome.FOUND, k.FAULT: Outcome.FAULT}


class Firing(IntEnum):
    """At which delays an action is tried."""

    EARLIEST = k.EARLIEST
    AT_ENDS = k.AT_ENDS  # of its window
    EVERY_UNIT = k.EVERY_UNIT
    AT_CORNERS = k.AT_CORNERS  # of each region


class Way(NamedTuple):
    """The spec has the target as a Reach, and says which constraints are relaxed."""

    spec: Spec
    firing: Firing
    is_priced: bool  # else the cost is the time
    deadline: int | None = None
    may_wait: bool = False  # an earlier state covers what it would come to by waiting
    is_patient: bool = False  # time may pass where it is stopped
    width: int = 0  # of a beam; 0 is best first
    must_attain: bool = False  # at corners: only the paths on which some run costs just what the corners do


class Search:
    def __init__(
        self, program: Program, facts: Facts, estimates: Estimates | None, way: Way, learned: Learned, budget: Budget
    ):
        self._program, self._facts, self._estimates, self.way = program, facts, estimates, way
        self._learned, self._budget = learned, budget
        self._predicates = program.predicates(way.spec.question)
        self._earlier_effort, self._hints = 0, dict[str, int]()
        kernel.wait(budget.check_time)
        self._set_up()

    def _set_up(self) -> None:
        network, way, budget = self._program.network, self.way, self._budget
        self._bounds = bounds = clock_bounds(self._facts, way.spec, self._learned)
        self._arena = arena = Arena(budget.pool)
        self.close = release_with(self, arena, kernel(), budget)
        count, forgotten = len(bounds.clocks), self._facts.forgotten(way.spec)
        self._grid = grid = new_grid(arena, network, self._predicates, way.spec, bounds)
        if at_corners := way.firing is Firing.AT_CORNERS:
            grid.shift = (8 * STRIDE * (count + 2)).bit_length()
            grid.unit_factor = signed(1 << grid.shift)
            grid.starts = arena.numbers(bounds.starts.get(clock, 0) << grid.shift for clock in bounds.clocks)
        actions, words = new_actions(arena, self._program, grid, budget), count + (count + 1) * way.must_attain
        actions.is_patient, caps = way.is_patient, new_caps(arena, grid, bounds)
        state = arena.new(
            State,
            node=arena.new(Node),
            cells=actions.frame.cells,
            width=len(network.slots),
            kept=arena.numbers((-(slot not in forgotten) for slot in range(len(network.slots))), I32),
            clocks=arena.zeros(words),
            clock_count=count,
            clock_words=words,
            lower=caps.lower,
            upper=caps.upper,
            may_wait=way.may_wait,
            is_exact=at_corners,
            points=1 << grid.shift,
        )
        self._search = arena.new(
            k.Search,
            actions=actions,
            clocks=arena.new(Clocks, caps=caps, unit=caps.unit, offsets=arena.zeros(count)),
            tables=new_tables(arena, self._estimates, grid, bounds, forgotten),
            state=state,
            source=arena.new(Node),
            source_clocks=arena.zeros(words),
            store=arena.new(Store, signal=budget.signal),
            next_layer=arena.new(Store, signal=budget.signal),
            firing=way.firing,
            is_priced=way.is_priced,
            width=way.width,
            remaining=self._hints.get("remaining", -1),
            heur=self._hints.get("heur", -1),
            deadline=HOPELESS if way.deadline is None else way.deadline,
            node=NO_NODE,
        )
        self._search.tables.is_priced = way.is_priced
        self._earlier_effort += _SET_UP_EFFORT

    @property
    def has_hints(self) -> bool:
        return any(slot.name in _HINTS for slot in self._program.network.slots)

    def widen(self, width: int, *, takes_hints: bool) -> None:
        """Starts a beam again from the initial state. With hints, it chooses by the user's `remaining` and `heur`."""
        search, store, slots = self._search, self._search.store, self._program.network.slots
        self.way = self.way._replace(width=width)
        self._hints = {slot.name: number for number, slot in enumerate(slots) if takes_hints and slot.name in _HINTS}
        search.remaining, search.heur = (self._hints.get(name, -1) for name in _HINTS)
        search.width, search.was_narrow, search.node, kept = width, False, NO_NODE, min(self.states, 1)
        store.nodes.count, store.table.count = kept, 0
        store.cells.count, store.clocks.count = kept * search.state.width, kept * search.state.clock_words

    @property
    def has_begun(self) -> bool:
        """It may have had to start again."""
        return self._search.effort > 0

    @property
    def effort(self) -> int:
        return self._earlier_effort + self._search.effort // _STEPS

    @property
    def states(self) -> int:
        return self._search.store.nodes.count

    @property
    def was_narrow(self) -> bool:
        return bool(self._search.was_narrow)

    @property
    def floor(self) -> int | None:
        """Best first: the least bound of a state that waits."""
        heap = self._search.store.heap
        return heap[0].rank if heap.count else None

    @property
    def value(self) -> int:
        """Of what it has just found."""
        return self._search.source.cost + self._search.rate * self._units(self._search.delay)

    def run(self, effort: int, to_beat: int | None) -> Outcome:
        """For about that much more effort at most. It can go on after any outcome. Raises LimitReached."""
        search, budget = self._search, self._budget
        if budget.pool.used > budget.pool.limit // 2:
            budget.prepare_to_grow()
        self._program.link()
        link_hooks(search.actions.frame, kernel())
        search.target, search.to_beat = self._predicates.address("target"), HOPELESS if to_beat is None else to_beat
        search.pause_at, started = search.effort + _STEPS * max(min(effort, _LEG), 1), time.perf_counter()
        event = kernel()[k.advance](search)
        for code in (kernel(), self._program.code, self._predicates.code):
            code.ran_for(time.perf_counter() - started)
        if budget.pool.full and budget.prepare_to_grow():
            return self._restart()
        budget.check()
        budget.states = max(budget.states, self.states)
        if self.states > (most := min(budget.max_states or _MOST_STATES, _MOST_STATES)):
            raise LimitReached(f"the limit on states, {most:,}, was reached")
        if event == k.OVERFLOW:
            raise LimitReached(f"a cost went beyond {HOPELESS >> 2:,}")
        if event == k.EXCEEDED:
            frame = search.actions.frame
            self._learned.learn(list(self._predicates.sites)[frame.exceeded_site], frame.exceeded_value)
            return self._restart()
        return _OUTCOMES[event]

    def _restart(self) -> Outcome:
        self._earlier_effort = self.effort
        self.close()
        self._set_up()
        return Outcome.PAUSED

    def _units(self, delay: int) -> int:
        return ((delay + self._search.clocks.unit // 2 - 1) >> self._grid.shift) * self._bounds.unit

    def path(self, outcome: Outcome) -> Path:
        """To what it has just found."""
        nodes, numbers = self._search.store.nodes, [self._search.node]
        while (parent := nodes[numbers[-1]].parent) != NO_NODE:
            numbers.append(parent)
        steps = [self._step(number) for number in reversed(numbers[:-1])]
        hops = [Hop(self._units(delay), action) for delay, action, _ in steps]
        if self.way.firing is Firing.AT_CORNERS:
            tiny = self._tiny_delays(steps)
            hops = [hop._replace(delay=tidy(hop.delay + more)) for hop, more in zip(hops, tiny, strict=True)]
        return Path([*hops, Hop(self._units(self._search.delay), ())], outcome, self._bounds.unit)

    def _step(self, number: int) -> tuple[int, Action, list[int]]:
        """The delay and the action that lead to a node, and the offsets of the clocks before them."""
        search = self._search
        result: object = kernel()[k.retrace](search, number)
        self._budget.check()
        assert result != HALTED
        action = read_action(self._program.network, iter(search.output))
        return search.store.nodes[number].delay, action, search.clocks.offsets.first(len(self._bounds.clocks))

    def _tiny_delays(self, steps: list[tuple[int, Action, list[int]]]) -> Iterator[Fraction]:
        """Gives each event a real offset from its whole time, in the order that the search had them in."""
        unit, set_at, offsets = self._search.clocks.unit, dict[int, Fraction](), [Fraction(0)]
        for delay, _, own in steps:
            now, shift = offsets[-1], (delay + unit // 2) % unit - unit // 2
            set_at |= {clock: now for clock, offset in enumerate(own) if offset == 0}
            marks = [(offset + shift, set_at[clock]) for clock, offset in enumerate(own) if offset != ENDLESS]
            marks.append((shift, now))
            low = max((at for offset, at in marks if offset >= 0), default=min(at for _, at in marks) - 2)
            offsets.append((low + min((at for offset, at in marks if offset <= 0), default=low + 2)) / 2)
        ranks = {offset: rank for rank, offset in enumerate(sorted(set(offsets)))}
        parts = 10 ** len(str(len(ranks)))
        return (Fraction(ranks[after] - ranks[before], 10 * parts) for before, after in pairwise(offsets))
