"""The network: processes of templates over one vector of integers and one of clocks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from functools import cached_property
from itertools import product
from math import prod
from types import MappingProxyType
from typing import NamedTuple

from tacheck.base.errors import Span
from tacheck.base.record import Record
from tacheck.model.code import Expr, Imported, Instance, Literal, Pay, Space, Variable
from tacheck.model.overflow import Overflows
from tacheck.model.types import Channel, Int, size


class Location(Record):
    span: Span
    name: str
    invariant: Expr | None
    urgent: bool
    committed: bool
    rate: Expr | None = None  # like `Edge.weight`, only in a network for random runs
    branchpoint: bool = False
    price: Pay | None = None  # for each unit of time


class Edge(Record):
    """`updates` include the model's hooks. But for a broadcast, `after_update` is `afterwards` on the sender's edge,
    and runs when the receivers are done.
    """

    span: Span
    source: int
    target: int
    selects: tuple[tuple[Variable, range], ...]
    guard: Expr | None
    channel: Expr | None
    sends: bool
    updates: tuple[Expr, ...]
    afterwards: tuple[Expr, ...] = ()
    weight: Expr | None = None
    is_controllable: bool = True  # in a game; else it is the environment's

    @property
    def effects(self) -> tuple[Expr, ...]:
        return self.updates + self.afterwards

    @property
    def is_urgent(self) -> bool:
        return self.channel is not None and isinstance(self.channel.type, Channel) and self.channel.type.urgent

    @property
    def receives(self) -> bool:
        return self.channel is not None and not self.sends

    @property
    def choices(self) -> int:
        return prod(len(values) for _, values in self.selects)

    @property
    def fixed_selects(self) -> tuple[tuple[Variable, range], ...]:
        """Those that have only one value."""
        return tuple((name, values) for name, values in self.selects if len(values) == 1)

    def selections(self) -> Iterator[tuple[int, ...]]:
        """The select values of choice 0, 1, 2 and so on: the last name changes fastest."""
        return product(*(values for _, values in self.selects))

    def selection(self, choice: int) -> tuple[int, ...]:
        chosen: list[int] = []
        for _, values in reversed(self.selects):
            choice, index = divmod(choice, len(values))
            chosen.insert(0, values[index])
        return tuple(chosen)


class Template(Record):
    """Shared by all processes whose types come out the same; they differ only in `Process.addresses`."""

    name: str
    locations: tuple[Location, ...]
    initial: int
    edges: tuple[Edge, ...]

    @cached_property
    def leaving(self) -> list[list[Edge]]:
        edges: list[list[Edge]] = [[] for _ in self.locations]
        for edge in self.edges:
            edges[edge.source].append(edge)
        return edges

    @cached_property
    def hurried(self) -> set[int]:
        """The locations in which time may stand still: urgent or committed, or with an edge that sends urgently."""
        frozen = {at for at, location in enumerate(self.locations) if location.urgent or location.committed}
        return frozen | {edge.source for edge in self.edges if edge.sends and edge.is_urgent}

    @cached_property
    def timed(self) -> set[int]:
        """The locations that may limit a delay or stop a clock."""
        return self.hurried | {at for at, location in enumerate(self.locations) if location.invariant}

    def expressions(self) -> Iterator[Expr | None]:
        yield from (location.invariant for location in self.locations)
        for edge in self.edges:
            yield from (edge.guard, edge.channel, *edge.effects)


class Process(Instance):
    template: Template
    priority: int


Processes = frozenset[Process]


def cells_of(variable: Variable, processes: Iterable[Instance]) -> set[int]:
    """The slots of a state variable, in each of the processes that has it."""
    if variable.space is not Space.STATE:
        return set()
    starts = {process.addresses.get(variable, variable.address) for process in processes}
    return {start + offset for start in starts if start is not None for offset in range(size(variable.type))}


class Slot(NamedTuple):
    name: str
    type: Int
    initial: int
    is_location: bool = False


class ChannelInfo(NamedTuple):
    name: str
    kind: Channel
    priority: int


class Network(Record):
    """`counters` are the slots of `meta` variables that are only set or added to, and whose range is at least that
    of `int`. A run has their values, but a search does not tell states apart by them unless its query reads them.

    `clock_starts` has the clocks that do not start at 0. With `imports`, actions must be tried one at a time.
    """

    processes: tuple[Process, ...]
    slots: tuple[Slot, ...]
    clocks: tuple[str, ...]
    channels: tuple[ChannelInfo, ...]
    constants: tuple[int, ...]
    default_priority: int
    counters: frozenset[int]
    overflows: Overflows
    clock_starts: Mapping[int, int] = MappingProxyType({})
    imports: tuple[Imported, ...] = ()
    has_prices: bool = False

    @cached_property
    def templates(self) -> dict[Template, list[Process]]:
        members: dict[Template, list[Process]] = {}
        for process in self.processes:
            members.setdefault(process.template, []).append(process)
        return members

    @cached_property
    def by_slot(self) -> dict[int, Process]:
        return {process.slot: process for process in self.processes}

    @cached_property
    def has_priorities(self) -> bool:
        return len({process.priority for process in self.processes}) > 1 or any(
            channel.priority != self.default_priority for channel in self.channels
        )


class Move(NamedTuple):
    """One process taking one edge, with the values of its select names."""

    process: Process
    edge: Edge
    selection: tuple[int, ...] = ()


# An internal move alone, or a sender and then its receivers in system order.
Action = tuple[Move, ...]


def is_controllable(action: Action) -> bool:
    return all(move.edge.is_controllable for move in action)


class Aim(Enum):
    REACH = "U"  # the goal, and be safe until then
    KEEP = "W"  # safe, for ever or until the goal
    RECUR = "[]"  # be safe for ever, and at the goal again and again


class Game(Record):
    """What a controller must bring about. If it `is_helped`, the environment lets it choose the state to start from."""

    aim: Aim
    safe: Expr
    goal: Expr
    is_helped: bool = False
    is_fastest: bool = False
    deadline: int | None = None

    @property
    def has_goal(self) -> bool:
        """One with which the game is over."""
        return self.aim is not Aim.RECUR and not (isinstance(self.goal, Literal) and not self.goal.value)


class Kind(Enum):
    POSSIBLY = "E<>"
    INVARIANTLY = "A[]"
    POTENTIALLY_ALWAYS = "E[]"
    EVENTUALLY = "A<>"
    LEADS_TO = "-->"
    SUP = "sup"
    INF = "inf"
    BOUNDS = "bounds"
    CONTROL = "control"


class Query(Record):
    """A query turned into what a search looks for, with the negations already pushed in.

    E<>, A[], sup, inf and bounds seek a state where `target` holds. E[], A<> and --> seek a maximal run along which
    `stay` holds; it starts at the initial state, or for --> at a `target` state. `written` is the user's own predicate.
    """

    kind: Kind
    written: Expr
    target: Expr | None = None
    stay: Expr | None = None
    items: tuple[Expr, ...] = ()
    offsets: tuple[int, ...] = ()  # what to add to the value of each item, as in `sup: x + 1`

    @property
    def found_means(self) -> bool:
        """Whether the query is satisfied if the search finds what it seeks."""
        return self.kind not in (Kind.INVARIANTLY, Kind.EVENTUALLY, Kind.LEADS_TO)
