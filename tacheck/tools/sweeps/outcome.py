"""What a sweep gives back."""

from __future__ import annotations

from dataclasses import dataclass, field

from tacheck.base.errors import Error, Remark
from tacheck.language.loading import Constant
from tacheck.tools.sweeps.grid import Grid, Setting
from tacheck.verify.result import Estimate, Result, Value, Verdict

ANSWERS: dict[Verdict | None, bool] = {Verdict.SATISFIED: True, Verdict.NOT_SATISFIED: False}


def shows_failure(result: Result) -> bool:
    return result.trace is not None and result.verdict in (Verdict.NOT_SATISFIED, Verdict.ERROR)


def is_simulated(result: Result) -> bool:
    return result.verdict in ANSWERS and result._sample is not None and result.estimate is None


class Bug(Error):
    """tacheck itself failed at a point."""

    kind = "internal"
    traceback = ""


@dataclass(frozen=True)
class Point:
    """With an `error` the model did not load, and there are no results. A bisection asks only some of the queries."""

    constants: dict[str, object]
    results: tuple[Result, ...] = ()
    error: Error | None = None
    warnings: tuple[Remark, ...] = ()
    _setting: Setting = field(default_factory=dict, repr=False)  # the swept constants, as they were given
    _asked: tuple[int, ...] = field(default=(), repr=False)  # for each result, the index of its query
    _label: str = field(default="", repr=False)  # the model with these constants

    def _result(self, query: int) -> Result | None:
        return self.results[self._asked.index(query)] if query in self._asked and not self.error else None

    def _verdict(self, query: int) -> Verdict | None:
        """None if the query was not asked at this point."""
        if query not in self._asked:
            return None
        return Verdict.ERROR if (result := self._result(query)) is None else result.verdict

    def _values(self, query: int) -> tuple[Value | Estimate, ...]:
        """The values or the estimate that are shown in place of a verdict, if any."""
        if (result := self._result(query)) is None or result.verdict is not Verdict.SATISFIED:
            return ()
        is_a_test = result._sample is not None and result._sample.kind in ("test", "comparison")
        return (result.estimate,) if result.estimate and not is_a_test else result.values or ()

    def _has_verdict(self, query: int) -> bool:
        """False for an answer that is only values or trajectories."""
        result = self._result(query)
        return not (self._values(query) or (result is not None and is_simulated(result)))

    @property
    def _all_warnings(self) -> list[Remark]:
        return [*self.warnings, *(warning for result in self.results for warning in result.warnings)]


@dataclass(frozen=True)
class Boundary:
    """The verdict `changes` between these pairs of values, of which `between` is the first, if there is any.

    It is `complete` if the verdict is known for every value, and `exact` if it also changes only once. `constants` has
    the other swept ones, and `message` says it all in words.
    """

    query: str
    constant: str
    between: tuple[Constant, Constant] | None
    verdicts: tuple[Verdict, Verdict] | None
    exact: bool
    constants: Setting
    message: str
    _index: int = field(repr=False)  # of the query
    _sides: tuple[Point, ...] = field(default=(), repr=False)  # the one that fails comes first
    changes: tuple[tuple[Constant, Constant], ...] = ()
    complete: bool = False

    @property
    def dense(self) -> bool:
        """Whether there is a change, and the verdicts on both sides are proven."""
        results = [point._result(self._index) for point in self._sides]
        return bool(results) and all(
            result is not None and not (result._is_unproven or result._sample) for result in results
        )

    @property
    def _shown(self) -> tuple[Point, Result] | None:
        """The trace on the failing side. Where failing means that there is no run, the one on the other side."""
        sides = ((point, point._result(self._index)) for point in self._sides)
        return next(((point, result) for point, result in sides if result is not None and result.trace), None)


@dataclass(frozen=True)
class Outcome:
    """`points` are in the order of their constants. Unless it is `complete`, some are missing."""

    model: str
    queries: tuple[str, ...]
    points: tuple[Point, ...]
    boundaries: tuple[Boundary, ...]
    complete: bool
    _grid: Grid = field(repr=False)
