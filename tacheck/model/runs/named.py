"""A run in the user's names. Text, JSON and pictures are all views of these values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from tacheck.model.interpreter import semantics
from tacheck.model.interpreter.window import Time, tidy
from tacheck.model.network import Edge, Network, Process, Template
from tacheck.model.runs.deeds import calls, is_nondescript
from tacheck.model.runs.path import Outcome
from tacheck.model.runs.prices import totals
from tacheck.model.runs.run import Run, Snapshot, state_of


class State:
    """`locations`, `variables` and `clocks`, each by name. Clocks hold their true values."""

    def __init__(self, network: Network, state: Snapshot):
        self._network, self._state = network, state

    @cached_property
    def locations(self) -> dict[str, str]:
        cells = self._state.cells
        return {own.name: own.template.locations[cells[own.slot]].name for own in self._network.processes}

    @cached_property
    def variables(self) -> dict[str, int | bool]:
        cells = zip(self._network.slots, self._state.cells, strict=True)
        return {slot.name: bool(value) if slot.type.boolean else value for slot, value in cells if not slot.is_location}

    @cached_property
    def clocks(self) -> dict[str, Time]:
        values = self._state.clocks
        are_whole = isinstance(sum(values), int)  # far quicker than a look at each
        return dict(zip(self._network.clocks, values if are_whole else map(tidy, values), strict=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and state_of(self._state) == state_of(other._state)

    def __getstate__(self) -> dict[str, object]:
        """The names and values are pickled, and not the model."""
        views = {"locations": self.locations, "variables": self.variables, "clocks": self.clocks}
        return {"_state": state_of(self._state), **views}

    def __hash__(self) -> int:
        return hash(state_of(self._state))

    def __repr__(self) -> str:
        return f"State(locations={self.locations}, variables={self.variables}, clocks={self.clocks})"


@dataclass(frozen=True)
class Move:
    """`select` has the values that the edge chose."""

    process: str
    from_: str
    to: str
    line: int
    select: dict[str, int] = field(default_factory=dict, hash=False)
    _edge: int = field(default=0, repr=False, compare=False)  # among those of the process's template
    _selection: tuple[int, ...] = field(default=(), repr=False, compare=False)
    _calls: tuple[str, ...] = field(default=(), repr=False, compare=False)  # if they are what names the edge


@dataclass(frozen=True)
class Step:
    """A delay, which ends at `time`, and then an action. A closing delay has no moves. A sender comes first."""

    time: Time
    delay: Time
    channel: str | None
    moves: tuple[Move, ...]
    state: State
    _clocks_set: tuple[str, ...] = field(default=(), repr=False)
    cost: Time | None = None  # so far, if the model has prices


@dataclass(frozen=True)
class Trace:
    """If `loop` is not None, the steps from that index on repeat for ever."""

    initial: State
    steps: tuple[Step, ...]
    loop: int | None = None
    _waits_for_ever: bool = field(default=False, repr=False)

    @property
    def _is_random(self) -> bool:
        """The run of a statistical query has floats for times, clocks and doubles."""
        numbers = (self._start, *self.initial.clocks.values(), *self.initial.variables.values())
        return any(isinstance(number, float) for number in numbers)

    @property
    def _start(self) -> Time:
        """Above 0 if this is only the end of a long random run."""
        return self.steps[0].time - self.steps[0].delay if self.steps else 0


def selected(edge: Edge, selection: tuple[int, ...]) -> dict[str, int]:
    return {variable.name: value for (variable, _), value in zip(edge.selects, selection, strict=True)}


def move_namer() -> Callable[[Process, Edge, tuple[int, ...]], Move]:
    """It remembers its answers, so it is for one trace."""

    @cache
    def of_edge(template: Template, edge: Edge) -> Move:
        source, target = (template.locations[index].name for index in (edge.source, edge.target))
        called = tuple(call.span.text for call in calls(edge)) if is_nondescript(template, edge) else ()
        return Move("", source, target, edge.span.line, _edge=template.edges.index(edge), _calls=called)

    @cache
    def of_move(process: Process, edge: Edge, selection: tuple[int, ...]) -> Move:
        move = of_edge(process.template, edge)
        return replace(move, process=process.name, select=selected(edge, selection), _selection=selection)

    return of_move


def renamed(trace: Trace, rename: Callable[[str], str]) -> Trace:
    """With other names for its processes, variables and clocks."""
    old = trace.initial._network
    network = old.but(
        processes=tuple(process.but(name=rename(process.name)) for process in old.processes),
        slots=tuple(slot._replace(name=rename(slot.name)) for slot in old.slots),
        clocks=tuple(map(rename, old.clocks)),
    )

    def own(step: Step) -> Step:
        moves = tuple(replace(move, process=rename(move.process)) for move in step.moves)
        state, clocks = State(network, step.state._state), tuple(map(rename, step._clocks_set))
        return replace(step, moves=moves, state=state, _clocks_set=clocks)

    return replace(trace, initial=State(network, trace.initial._state), steps=tuple(map(own, trace.steps)))


def named(network: Network, run: Run) -> Trace:
    describe, steps = move_namer(), list[Step]()
    now: Time = 0
    costs = totals(semantics.Semantics(network), run) if network.has_prices else iter(())
    for delay, transition, state in run.steps:
        now += delay
        moves = tuple(describe(*move) for move in (transition.action if transition else ()))
        channel = network.channels[transition.channel].name if transition and transition.channel is not None else None
        clocks_set = tuple(network.clocks[clock] for clock in transition.clocks_set) if transition else ()
        after = State(network, state)
        steps.append(Step(tidy(now), tidy(delay), channel, moves, after, clocks_set, next(costs, None)))
    return Trace(State(network, run.initial), tuple(steps), run.loop, run.ending is Outcome.WAITS)
