"""What the puzzles have in common: a party, and the crossings that get it to the far side."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tacheck.language.loading import Constant
from tacheck.model.runs.named import State, Trace

LARGEST = 2**31 - 1  # that a model or a query can spell


class Crossing(NamedTuple):
    forward: bool
    who: tuple[str, ...]
    duration: int


class Cue(NamedTuple):
    """One step of the model: the process that moves or sends, and its select values."""

    process: str
    selection: tuple[int, ...] = ()


class Puzzle(Protocol):
    @property
    def model(self) -> str:
        """The name of the bundled model, which has a clock `now`."""

    @property
    def goal(self) -> str:
        """The predicate that says that everyone is across."""

    @property
    def at_rest(self) -> str:
        """The predicate that says that nobody is on the way."""

    @property
    def vehicle(self) -> str:
        """What goes along on every crossing."""

    @property
    def constants(self) -> Mapping[str, Constant]: ...

    @property
    def party(self) -> Counter[str]:
        """Members that cannot be told apart share a name."""

    def situation(self, state: State) -> tuple[Counter[str], bool]:
        """In a state at rest: who is across, and whether the vehicle is."""

    def crossings(self, trace: Trace) -> Iterator[Crossing]: ...

    def cues(self, crossing: Crossing) -> Iterator[Cue]: ...

    def spell(self, group: Counter[str]) -> str: ...

    def introduce(self) -> str: ...


@dataclass(frozen=True)
class Plan:
    """`is_best` says that no plan is faster."""

    crossings: Sequence[Crossing]
    is_best: bool

    @property
    def total(self) -> int:
        return sum(crossing.duration for crossing in self.crossings)

    def fits(self, limit: int | None) -> bool:
        return limit is None or self.total <= limit


def far_banks(crossings: Sequence[Crossing]) -> Iterator[Counter[str]]:
    """Who is across after each crossing."""
    far = Counter[str]()
    for forward, who, _ in crossings:
        far = far + Counter(who) if forward else far - Counter(who)
        yield far
