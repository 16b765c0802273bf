"""A board with one state for each region. A set is an array of flags, for the states or for the edges."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tacheck.model import code as c
from tacheck.model.network import Action
from tacheck.model.types import Other
from tacheck.native.budget import LimitReached
from tacheck.native.jit.memory import I32, INT, U32, Arena, Array, Buffer, kind_of
from tacheck.native.kernel.model import FAILED
from tacheck.native.kernel.table import Table
from tacheck.native.kernels import Loader
from tacheck.verify.engines.boards.kernel import explore as k
from tacheck.verify.engines.boards.kernel.spread import FIRST, SECOND, Spreading, spread
from tacheck.verify.engines.boards.protocol import Setting, Sides, Way
from tacheck.verify.engines.boards.zones import Limit, Zones, fineness_for
from tacheck.verify.engines.frames import link_hooks, new_actions, new_caps, new_grid, read_action, release_with
from tacheck.verify.engines.program import Predicates
from tacheck.verify.engines.sets.diagrams import Diagrams, Set
from tacheck.verify.engines.sets.graph import Exceeded
from tacheck.verify.engines.sets.turns import lazy
from tacheck.verify.query.question import Reach
from tacheck.verify.query.spec import Clocks

kernel = Loader("games", [k.explore, k.evaluate, spread])

Numbers = NDArray[Any]

_FIRST_LOOK, _GROWTH, _LEG = 2_000, 4, 20_000  # states
_STATE_EFFORT = 3
_NEVER = 1 << 30  # a count that does not run out
_BYTES = 40  # that the arrays take for each state and each edge
_MOST_EDGES = 2**31 - 2**24


class Flags:
    def __init__(self, flags: NDArray[np.bool_]):
        self.flags = flags

    def __and__(self, other: Flags) -> Flags:
        return Flags(self.flags & other.flags)

    def __or__(self, other: Flags) -> Flags:
        return Flags(self.flags | other.flags)

    def __sub__(self, other: Flags) -> Flags:
        return Flags(self.flags & ~other.flags)

    def __bool__(self) -> bool:
        return bool(self.flags.any())


def _view(buffer: Buffer[Any]) -> Numbers:
    """Until the buffer grows."""
    return np.frombuffer(buffer.data.first(buffer.count, writable=True) if buffer.count else b"", np.int32)


def _grouped(keys: Numbers, count: int) -> tuple[Numbers, Numbers]:
    """The indices with the key n are `order[starts[n] : starts[n + 1]]`."""
    starts = np.concatenate([[0], np.cumsum(np.bincount(keys, minlength=count))])
    return starts.astype(np.int32), np.argsort(keys, kind="stable").astype(np.int32)


class Explicit:
    name = "regions"

    def __init__(self, setting: Setting):
        self.setting, budget, network = setting, setting.budget, setting.facts.network
        kernel.wait(budget.check_time)
        self._arena = arena = Arena(budget.pool)
        self._release, self._held = release_with(self, arena, kernel(), budget), 0
        self._tables = [arena.new(Table, signal=budget.signal) for _ in range(3)]
        self._kept = np.array(
            [-(slot not in setting.facts.forgotten(setting.spec)) for slot in range(len(network.slots))]
        )
        self._alive = setting.program.predicates(Reach(setting.alive))
        self._game = self._new_game(self._alive)
        self._action = cache(self._read_action)

    def _new_game(self, predicates: Predicates) -> k.Game:
        setting, arena, network = self.setting, self._arena, self.setting.facts.network
        grid = new_grid(arena, network, predicates, setting.spec._replace(clocks=Clocks.REGIONS), setting.bounds)
        edges = (edge for process in network.processes for edge in process.template.edges)
        game = arena.new(
            k.Game,
            actions=new_actions(arena, setting.program, grid, setting.budget),
            caps=new_caps(arena, grid, setting.bounds),
            kept=arena.numbers(self._kept.tolist(), I32),
            is_theirs=arena.numbers([0, *(not edge.is_controllable for edge in edges)]),
            is_whole=setting.is_whole,
            words=arena.zeros(2 + 3 * len(network.slots) + 2 * grid.clock_count, U32),
            values=arena.zeros(grid.clock_count),
            able=arena.zeros(len(network.processes)),
        )
        game.places, game.keys, game.names = self._tables
        link_hooks(game.actions.frame, kernel())
        return game

    def close(self) -> None:
        self._release()
        self._hold(0)

    def _hold(self, size: int) -> None:
        pool = self.setting.budget.pool
        pool.used, self._held = pool.used + size - self._held, size

    def _check(self, game: k.Game, predicates: Predicates) -> None:
        self.setting.budget.check()
        if (site := game.actions.frame.exceeded_site) >= 0:
            raise Exceeded(list(predicates.sites)[site], game.actions.frame.exceeded_value)

    @property
    def size(self) -> int:
        return self._game.keys.entries.count

    @property
    def spread(self) -> float:
        return self.size / max(self._game.places.entries.count, 1)

    def grow(self, *, fully: bool) -> bool:
        game, program, budget = self._game, self.setting.program, self.setting.budget
        until, event = _NEVER if fully else max(_FIRST_LOOK, _GROWTH * game.marks.count), k.PAUSED
        while event == k.PAUSED and (before := game.marks.count) < until:
            if before:
                budget.prepare_to_grow()
            program.link()
            link_hooks(game.actions.frame, kernel())
            game.alive, started = self._alive.address("target"), time.perf_counter()
            event = kernel()[k.explore](game, min(until, before + min(max(before, _FIRST_LOOK), _LEG)))
            for code in (kernel(), program.code, self._alive.code):
                code.ran_for(time.perf_counter() - started)
            self._check(game, self._alive)
            self._hold(_BYTES * (self.size + game.labels.count))
            if budget.pool.used > budget.pool.limit or game.labels.count > _MOST_EDGES:
                raise budget.out_of_memory()
            if budget.max_states and self.size > budget.max_states:
                raise LimitReached(f"the limit on states, {budget.max_states:,}, was reached")
            budget.states = max(budget.states, self.size)
            self.setting.spend(_STATE_EFFORT * (game.marks.count - before))
        self._lay_out()
        return event == k.EXHAUSTED

    def _lay_out(self) -> None:
        game, count = self._game, self.size
        self.cells = _view(game.places.words).reshape(-1, len(self._kept)).copy()
        keys = _view(game.keys.words).view(np.int64).reshape(count, -1)
        self._place, self._clocks = keys[:, 0].astype(np.int32), keys[:, 1:]
        self._sources, self._targets, self._labels = map(_view, (game.sources, game.targets, game.labels))
        self._entering, self._waits = _grouped(self._targets, count), self._labels == k.WAITING
        marks = np.concatenate([_view(game.marks), np.full(count - game.marks.count, k.FAILS, np.int32)])
        owners = np.array([self._name(label)[0] for label in range(game.names.entries.count)] + [-1])[self._labels]
        self.everything, self.nothing = Flags(np.ones(count, bool)), Flags(np.zeros(count, bool))
        self.unknown, forced, dead = (Flags(marks & mark > 0) for mark in (k.FAILS, k.FORCED, k.DEAD))
        self.sides = Sides(Flags(owners == 0), Flags(owners == 1), forced, dead, self.nothing, self.nothing)
        for name in ("_leaving", "_members", "_numbers"):
            vars(self).pop(name, None)

    def _name(self, label: int) -> list[int]:
        names = self._game.names
        words: list[int] = (names.words.data + names.entries[label].start).first(names.entries[label].length)
        return words

    def _read_action(self, label: int) -> Action:
        numbers = self._name(label)[1:]
        return read_action(self.setting.facts.network, iter([len(numbers) // 3, *numbers]))

    @property
    def stopped(self) -> Flags:
        return self.everything - self.sources(Flags(self._waits))

    @lazy
    def _leaving(self) -> tuple[Numbers, Numbers]:
        return _grouped(self._sources, self.size)

    @lazy
    def _members(self) -> tuple[Numbers, Numbers]:
        return _grouped(self._place, len(self.cells))

    # Sets

    def _evaluated(self, e: c.Expr, states: Numbers) -> NDArray[np.int64]:
        predicates, values = self.setting.program.predicates(Reach(e)), states.astype(np.int64)
        game = self._new_game(predicates)
        kernel()[k.evaluate](game, predicates.address("target"), Array(values.ctypes.data, INT), len(values))
        self._check(game, predicates)
        return values

    def where(self, predicate: c.Expr) -> tuple[Flags, Flags]:
        if predicate.type is Other.TIMED:
            values = self._evaluated(predicate, np.arange(self.size))
        else:
            values = self.values(predicate, np.arange(len(self.cells)))[self._place]
        return Flags((values != 0) & (values != FAILED)), Flags(values == FAILED)

    def values(self, item: c.Expr, places: NDArray[np.intp]) -> NDArray[np.int64]:
        any_state = np.empty(len(self.cells), np.int64)
        any_state[self._place] = np.arange(self.size)
        return self._evaluated(item, any_state[places])

    def among(self, places: NDArray[np.bool_] | None, limits: Sequence[Limit] = ()) -> Flags:
        flags = self.everything.flags.copy() if places is None else places[self._place]
        for left, right, doubled in limits:
            states = np.flatnonzero(flags)
            one, other = (0 if x is None else self._clocks[states, self.zones.slots[x] - 1] for x in (left, right))
            flags[states] = one - other <= self.zones.on_grid(doubled)
        return Flags(flags)

    def has_start(self, states: Flags) -> bool:
        return bool(states.flags[0])

    def into(self, moves: Flags, states: Flags) -> Flags:
        return Flags(moves.flags & states.flags[self._targets])

    def out_of(self, moves: Flags, states: Flags) -> Flags:
        return Flags(moves.flags & states.flags[self._sources])

    def by(self, moves: Flags, action: Action) -> Flags:
        labels = [label for label in range(self._game.names.entries.count) if self._action(label) == action]
        return Flags(moves.flags & np.isin(self._labels, labels))

    def _count(self, edges: NDArray[np.bool_]) -> Numbers:
        return np.bincount(self._sources[edges], minlength=self.size)

    def sources(self, moves: Flags) -> Flags:
        return Flags(self._count(moves.flags) > 0)

    def passing(self, states: Flags) -> Flags:
        return self.sources(self.into(Flags(self._waits), states)) & states

    # Fixpoints

    def _delays(self, sides: Sides) -> Any:
        delays = self._waits & ~sides.halts.flags[self._sources] if sides.halts else self._waits
        return delays & ~sides.fence.flags[self._targets] if sides.fence else delays

    def _spread(self, kinds: Numbers, first: Numbers, second: Numbers, *, both: bool, forward: bool = False) -> Numbers:
        arena, levels = Arena(), np.empty(self.size, np.int32)
        starts, edges = self._leaving if forward else self._entering
        given = {"starts": starts, "edges": edges, "ends": self._targets if forward else self._sources, "kinds": kinds}
        given |= {"first_left": first, "second_left": second, "levels": levels, "queue": np.empty_like(levels)}
        arrays = {name: np.ascontiguousarray(numbers, np.int32) for name, numbers in given.items()}
        pointers = {name: Array[int](numbers.ctypes.data, kind_of(I32)) for name, numbers in arrays.items()}
        kernel()[spread](
            arena.new(Spreading, signal=self.setting.budget.signal, count=self.size, needs_both=both, **pointers)
        )
        self.setting.budget.check()
        self.setting.spend(len(kinds) // 4)
        return levels

    def _nearer(self, moves: Flags, levels: Numbers) -> Flags:
        after = levels[self._targets]
        return Flags(moves.flags & (after >= 0) & (after < levels[self._sources]))

    def _kinds(self, sides: Sides) -> Numbers:
        kinds: Numbers = np.int32(FIRST) * sides.theirs.flags + np.int32(SECOND) * (
            sides.mine.flags | self._delays(sides)
        )
        return kinds

    def attract(self, goal: Flags, safe: Flags, sides: Sides) -> tuple[Flags, Flags]:
        threats = np.where(goal.flags, 0, np.where(safe.flags, self._count(sides.theirs.flags), _NEVER))
        levels = self._spread(self._kinds(sides), threats, ~(goal | sides.forced).flags, both=True)
        return Flags(levels >= 0), self._nearer(sides.mine, levels)

    def keep(self, goal: Flags, safe: Flags, sides: Sides) -> tuple[Flags, Flags]:
        kinds = self._kinds(sides)
        options = np.where((goal | sides.forced | sides.dead).flags, _NEVER, self._count(kinds == SECOND))
        levels = self._spread(kinds, np.where(goal.flags, _NEVER, safe.flags), options, both=False)
        return Flags(levels < 0), self._nearer(sides.theirs, levels)

    def reached(self, starts: Flags | None, sides: Sides, ends: Flags) -> Flags:
        kinds, far = (self._kinds(sides) > 0) & ~ends.flags[self._sources], np.ones(self.size, np.int32)
        others = np.arange(self.size) > 0 if starts is None else ~starts.flags
        return Flags(self._spread(kinds, others, far, both=False, forward=True) >= 0)

    # One place

    @lazy
    def zones(self) -> Zones:
        """Two clocks that are compared have no cap, so they get all the room that there is."""
        bounds, budget = self.setting.bounds, self.setting.budget
        bits = (40 if bounds.compared else (bounds.largest + 2).bit_length()) + fineness_for(bounds)
        diagrams = Diagrams(arena := Arena(budget.pool), budget, len(bounds.clocks), bits, lambda: None)
        diagrams.allowed = 1 << 62
        release_with(self, arena, kernel(), budget)
        return Zones(diagrams, bounds)

    def places(self, states: Flags) -> NDArray[np.intp]:
        return np.flatnonzero(np.bincount(self._place[states.flags]))

    @lazy
    def _numbers(self) -> dict[bytes, int]:
        return {row: number for number, row in enumerate(self.cells.view(f"V{self.cells.strides[0]}").ravel().tolist())}

    def place_of(self, cells: Sequence[int]) -> int | None:
        return self._numbers.get((np.array(cells) & self._kept).astype(np.int32).tobytes())

    def _states_in(self, place: int) -> Numbers:
        starts, states = self._members
        return states[starts[place] : starts[place + 1]]

    def _united(self, states: Sequence[int] | Numbers, place: int) -> Set:
        zones, values = self.zones, self.zones.diagrams.nothing
        tops = zones.tops(self.cells[place].tolist()) if len(states) else {}
        for clocks in self._clocks[states].tolist():
            values |= zones.within(zones.region(dict(zip(zones.slots, clocks, strict=True)), tops))
        return values

    def local(self, states: Flags, place: int) -> Set:
        own = self._states_in(place)
        return self._united(own[states.flags[own]], place)

    def ways(self, moves: Flags, place: int) -> Iterator[Way]:
        (starts, _), states = self._leaving, dict[tuple[int, int], list[int]]()
        for state in self._states_in(place).tolist():
            for edge in (edge for edge in range(starts[state], starts[state + 1]) if moves.flags[edge]):
                states.setdefault((int(self._labels[edge]), int(self._place[self._targets[edge]])), []).append(state)
        return (Way(self._action(label), self._united(own, place), target) for (label, target), own in states.items())
