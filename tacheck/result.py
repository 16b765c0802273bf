"""What a check gives back, in the user's names. Text, JSON and pictures are all views of these values."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Literal

from tacheck.errors import Error, Remark
from tacheck.network.model import Kind, Network
from tacheck.reference import semantics
from tacheck.reference.window import Time, tidy


class Verdict(Enum):
    SATISFIED = "satisfied"
    NOT_SATISFIED = "not satisfied"
    UNKNOWN = "unknown"
    ERROR = "error"

    def __bool__(self) -> bool:
        raise TypeError("a verdict is not just true or false; compare it with a member, such as Verdict.SATISFIED")


class State:
    """`locations`, `variables` and `clocks`, each by name. Clocks hold their true values."""

    def __init__(self, network: Network, state: semantics.State):
        self._network, self._state = network, state

    @cached_property
    def locations(self) -> dict[str, str]:
        return {
            process.name: semantics.location(process, self._state.cells).name for process in self._network.processes
        }

    @cached_property
    def variables(self) -> dict[str, int | bool]:
        cells = zip(self._network.slots, self._state.cells, strict=True)
        return {slot.name: bool(value) if slot.type.boolean else value for slot, value in cells if not slot.is_location}

    @cached_property
    def clocks(self) -> dict[str, Time]:
        return dict(zip(self._network.clocks, map(tidy, self._state.clocks), strict=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self._state == other._state

    def __getstate__(self) -> dict[str, object]:
        """The names and values are pickled, and not the model."""
        return {"_state": self._state, "locations": self.locations, "variables": self.variables, "clocks": self.clocks}

    def __hash__(self) -> int:
        return hash(self._state)

    def __repr__(self) -> str:
        return f"State(locations={self.locations}, variables={self.variables}, clocks={self.clocks})"


@dataclass(frozen=True)
class Move:
    process: str
    from_: str
    to: str
    line: int


@dataclass(frozen=True)
class Step:
    """A delay, which ends at `time`, and then an action. A closing delay has no moves. A sender comes first."""

    time: Time
    delay: Time
    channel: str | None
    moves: tuple[Move, ...]
    state: State
    _clocks_set: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Trace:
    """If `loop` is not None, the steps from that index on repeat for ever."""

    initial: State
    steps: tuple[Step, ...]
    loop: int | None = None
    _waits_for_ever: bool = field(default=False, repr=False)


@dataclass(frozen=True)
class Value:
    """One item of a sup or inf query. `value` is None if no state meets the predicate."""

    expression: str
    value: int | Literal["unbounded"] | None
    attained: bool


@dataclass(frozen=True)
class Blocked:
    """An edge that cannot be taken. `to` and `line` are None for a location without edges."""

    process: str
    from_: str
    to: str | None
    line: int | None
    reason: str


@dataclass(frozen=True)
class Explanation:
    """docs/queries.md lists the kinds."""

    kind: str
    message: str
    blocked: tuple[Blocked, ...] = ()


@dataclass(frozen=True)
class Result:
    query: str
    verdict: Verdict
    dense: bool = False
    reason: str | None = None
    states: int = 0
    seconds: float = 0.0
    values: tuple[Value, ...] | None = None
    error: Error | None = None
    trace: Trace | None = None
    explanations: tuple[Explanation, ...] = ()
    warnings: tuple[Remark, ...] = ()
    _kind: Kind | None = field(default=None, repr=False)

    def __bool__(self) -> bool:
        raise TypeError("a result is not just true or false; compare its verdict with Verdict.SATISFIED")
