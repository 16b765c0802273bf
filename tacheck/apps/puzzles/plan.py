"""What the puzzles have in common: a party, and the crossings that get it to the far side."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

LARGEST = 2**31 - 1  # that a model or a query can spell


class Crossing(NamedTuple):
    forward: bool
    who: tuple[str, ...]
    duration: int


class Cue(NamedTuple):
    """One step of the model: the process that moves or sends, and its select values."""

    process: str
    selection: tuple[int, ...] = ()


@dataclass(frozen=True)
class Plan:
    """`is_best` says that no plan is faster."""

    crossings: Sequence[Crossing]
    is_best: bool
    least: int | None = None  # if it is not known to be the best: no plan takes less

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
