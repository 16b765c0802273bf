"""What a check gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

from tacheck.errors import Error, Remark
from tacheck.network.model import Kind
from tacheck.trace.named import Trace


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
    proof: str | None = None

    @property
    def _is_answered(self) -> bool:
        return self.verdict in (Verdict.SATISFIED, Verdict.NOT_SATISFIED)

    def __bool__(self) -> bool:
        raise TypeError("a result is not just true or false; compare its verdict with Verdict.SATISFIED")
