"""What a check gives back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal, NamedTuple

from tacheck.base.errors import Error, Remark
from tacheck.model.network import Kind
from tacheck.model.runs.named import Trace

STRATEGY_FORMATS = "txt", "json", "svg", "png", "pdf", "dot"


class Verdict(Enum):
    SATISFIED = "satisfied"
    NOT_SATISFIED = "not satisfied"
    UNKNOWN = "unknown"
    ERROR = "error"

    def __bool__(self) -> bool:
        raise TypeError("a verdict is not just true or false; compare it with a member, such as Verdict.SATISFIED")


Extreme = int | Literal["unbounded"]


@dataclass(frozen=True)
class Value:
    """One item of a sup, inf or bounds query. `value` is None if no state meets the predicate.

    For bounds it lists intervals in rising order, and `attained` says of both ends of each whether they belong to it.
    """

    expression: str
    value: Extreme | tuple[tuple[int, Extreme], ...] | None
    attained: bool | tuple[tuple[bool, bool], ...]

    @property
    def _intervals(self) -> list[str]:
        """Those of bounds, as in [1,2] and (5,∞)."""
        if not (isinstance(self.value, tuple) and isinstance(self.attained, tuple)):
            return []
        return [
            f"{'[' if has_low else '('}{low},{'∞' if high == 'unbounded' else high}{']' if has_high else ')'}"
            for (low, high), (has_low, has_high) in zip(self.value, self.attained, strict=True)
        ]


class WholeDelays(NamedTuple):
    """What the search with whole delays found, for a true-or-false query whose answer in dense time is unknown."""

    whole_delays: Verdict


class Between(NamedTuple):
    """The true value lies between these, ends included. None for an end that is not known."""

    low: int | None
    high: int | None


class Blocked(NamedTuple):
    """An edge that cannot be taken. `to` and `line` are None for a location without edges."""

    process: str
    from_: str
    to: str | None
    line: int | None
    reason: str


class Explanation(NamedTuple):
    """docs/queries.md lists the kinds. `trace` is the run that it speaks of, if that is not the result's own."""

    kind: str
    message: str
    blocked: tuple[Blocked, ...] = ()
    trace: Trace | None = None


class Estimate(NamedTuple):
    """A probability or a mean. One run gives a mean no interval. Unless `finished`, a limit ended the sampling."""

    value: float
    low: float | None
    high: float | None
    confidence: float
    runs: int
    seed: int
    finished: bool = True


class Trajectory(NamedTuple):
    """One expression in one run. A straight line joins each point, a time and a value, to the next."""

    expression: str
    run: int
    points: tuple[tuple[float, float], ...]


class Sample(NamedTuple):
    """What a statistical query has drawn. `values` are from the first `runs_kept` runs, of which some may have none."""

    kind: str
    runs: int
    seed: int
    axis: str  # what the values, or the times of trajectories, are of
    quantity: str  # a title for them
    bound: float | None  # that they cannot pass
    values: Sequence[float]
    runs_kept: int
    are_failures: bool = False  # the values say when a run failed, and the estimate is of those that never did


class Rule(NamedTuple):
    """`text` says it in words. A location counts by its number in its template, and so does an edge."""

    text: str
    cells: tuple[tuple[str, int | None, int | None], ...]  # a process or a variable, with its least and greatest value
    clocks: tuple[tuple[str | None, str | None, str, int], ...]  # one clock less another, "<" or "<=", and a bound
    moves: tuple[tuple[str, int, tuple[int, ...]], ...]  # a process, its edge, and the values that it selects


@dataclass(frozen=True)
class Strategy:
    """The winner's. It takes the moves of its rules as soon as it can, and otherwise waits. But if it `is_permissive`,
    it may do all except those moves, and wait until a rule without a move would hold.
    """

    player: Literal["controller", "environment"]
    game: str
    is_permissive: bool
    rules: tuple[Rule, ...]
    deadline: int | None = None
    _model: str = field(default="", repr=False)  # a digest of its text and constants
    _places: Any = field(default=None, repr=False, compare=False)  # its Places, if they were asked for

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_places": None}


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
    proof: str | None = None
    estimate: Estimate | None = None
    trajectories: tuple[Trajectory, ...] | None = None
    so_far: WholeDelays | Between | None = None
    search: str | None = None
    _sample: Sample | None = field(default=None, repr=False)
    strategy: Strategy | None = None

    @property
    def _is_answered(self) -> bool:
        return self.verdict in (Verdict.SATISFIED, Verdict.NOT_SATISFIED)

    @property
    def _is_unproven(self) -> bool:
        """A search's verdict that may hold for whole delays only. With `so_far`, only its run may not be the best."""
        return self._is_answered and not (self.dense or self._sample or self.so_far)

    def __bool__(self) -> bool:
        raise TypeError("a result is not just true or false; compare its verdict with Verdict.SATISFIED")
