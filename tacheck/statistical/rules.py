"""When to stop drawing runs, and what they then show.

A rule is given the outcomes in batches, but decides run by run. So where it stops depends on nothing but their order.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tacheck.statistical.intervals import (
    Floats,
    at_any_time,
    clopper_pearson,
    ends_below,
    log_likelihood,
    normal_score,
    student,
)

Counts = NDArray[np.int64]

PATIENCE = 100_000  # runs that a test draws in the hope of a rare outcome, where nothing else can decide it
_OUT_OF_REACH = 1e9  # runs


class Interval(NamedTuple):
    value: float
    low: float | None
    high: float | None


class Rule:
    """It takes at most `most` runs, and may stop sooner."""

    def __init__(self, alpha: float, most: int | None):
        self.alpha, self.most = alpha, most
        self.runs, self._has_stopped = 0, False

    @property
    def is_over(self) -> bool:
        return self._has_stopped or self.runs == self.most

    def take(self, *outcomes: Floats) -> int:
        """One array for each trial. Gives how many runs of them it has used."""
        raise NotImplementedError

    def intervals(self) -> list[Interval]:
        """One for each trial, after at least one run."""
        raise NotImplementedError


class Mean(Rule):
    def __init__(self, alpha: float, most: int):
        super().__init__(alpha, most)
        self._mean = self._squares = 0.0

    def take(self, *outcomes: Floats) -> int:
        (values,) = outcomes
        self._mean = self._mean if self.runs else float(values[0])
        self.runs, apart = self.runs + len(values), values - self._mean
        shift = float(apart.sum()) / self.runs
        self._mean, self._squares = self._mean + shift, self._squares + float(apart @ (apart - shift))
        return len(values)

    def intervals(self) -> list[Interval]:
        if self.runs < 2:
            return [Interval(self._mean, None, None)]
        return [Interval(self._mean, *student(self._mean, max(self._squares, 0), self.runs, self.alpha))]


class Count(Rule):
    """Counts the runs in which each trial's formula holds."""

    def __init__(self, alpha: float, most: int | None, trials: int = 1):
        super().__init__(alpha, most)
        self.hits = [0] * trials

    def take(self, *outcomes: Floats) -> int:
        hits = [known + np.cumsum(own > 0) for known, own in zip(self.hits, outcomes, strict=True)]
        stops = np.flatnonzero(self._stops(self.runs + np.arange(1, len(hits[0]) + 1), hits, outcomes))
        used, self._has_stopped = int(stops[0]) + 1 if len(stops) else len(hits[0]), bool(len(stops))
        self.runs, self.hits = self.runs + used, [int(own[used - 1]) for own in hits]
        self._used(*(own[:used] for own in outcomes))
        return used

    def _stops(self, runs: Counts, hits: list[Counts], outcomes: tuple[Floats, ...]) -> NDArray[np.bool_]:
        return np.zeros(len(runs), bool)

    def _used(self, *outcomes: Floats) -> None:
        pass

    def intervals(self) -> list[Interval]:
        return [Interval(k / self.runs, *clopper_pearson(k, self.runs, self.alpha)) for k in self.hits]


class Precise(Count):
    """UPPAAL 5's rule: stop once both ends of the Clopper-Pearson interval lie within epsilon of the share of hits."""

    def __init__(self, alpha: float, epsilon: float):
        super().__init__(alpha, None)
        self._epsilon = epsilon

    def _stops(self, runs: Counts, hits: list[Counts], outcomes: tuple[Floats, ...]) -> NDArray[np.bool_]:
        rarer = np.minimum(hits[0], runs - hits[0])  # of the rarer outcome, the upper end is the further one
        stops = np.zeros(len(runs), bool)

        def find(first: int, last: int) -> bool:
            """One test, which is dear, can rule out a whole stretch: fewer hits in more runs narrow the interval."""
            k, n = int(rarer[first]), int(runs[last]) + last - first
            if not ends_below(k, n, self.alpha, k / n + self._epsilon):
                return False
            stops[first], middle = first == last, (first + last) // 2
            return first == last or find(first, middle) or find(middle + 1, last)

        # Not before the normal approximation is narrow enough too. It is the narrower, but for the first few runs.
        near = np.flatnonzero(normal_score(self.alpha) * np.sqrt(rarer * (1 - rarer / runs)) / runs <= self._epsilon)
        if len(near):
            find(int(near[0]), int(near[-1]))
        return stops


class _Stopping(Count):
    """A rule that stops on account of the outcomes, which would mislead an ordinary interval."""

    def intervals(self) -> list[Interval]:
        return [Interval(hits / self.runs, *at_any_time(hits, self.runs, self.alpha)) for hits in self.hits]


class Enough(_Stopping):
    def __init__(self, alpha: float, most: int, wanted: int):
        super().__init__(alpha, most)
        self._wanted = wanted

    def _stops(self, runs: Counts, hits: list[Counts], outcomes: tuple[Floats, ...]) -> NDArray[np.bool_]:
        return hits[0] >= self._wanted


def _evidence(hits: Counts, runs: Counts, this: float, other: float) -> Floats:
    """The logarithm of how much likelier the outcomes are if the probability is `this` than if it is the `other`."""
    with np.errstate(invalid="ignore"):
        return log_likelihood(hits, runs, this) - log_likelihood(hits, runs, other)


class Claim(NamedTuple):
    """That a probability is at least, or at most, the threshold. One from `low` to `high` is too close to tell."""

    at_least: bool
    threshold: float
    low: float
    high: float

    @classmethod
    def within(cls, at_least: bool, threshold: float, below: float, above: float) -> Claim:
        """Near 0 and 1 both margins shrink. At 0 or 1 one run decides, whatever it is tested against."""
        room = min(threshold, 1 - threshold) / 2
        if not room:
            return cls(at_least, threshold, min(threshold, 0.5), max(threshold, 0.5))
        return cls(at_least, threshold, threshold - min(below, room), threshold + min(above, room))

    @property
    def is_trivial(self) -> bool:
        return self.threshold == (0 if self.at_least else 1)


class Test(_Stopping):
    """Two of Wald's sequential tests at once: of `high` against the threshold, and of `low` against the threshold.

    The first to favour its own hypothesis decides. So a true claim is rejected with a probability of at most alpha, and
    a false one accepted with at most beta, however close it is. If both favour the threshold, it `is_close` and has no
    verdict. For a probability beyond `low` or `high`, the chance of that is at most alpha times beta.
    """

    def __init__(self, alpha: float, beta: float, claim: Claim, most: int | None, trials: int = 1):
        super().__init__(alpha, most, trials)
        self.beta, self.claim = beta, claim
        risks = (alpha, beta) if claim.at_least else (beta, alpha)
        self._for_below, self._for_above = (-math.log(risk) for risk in risks)  # the evidence that decides

    @property
    def runs_needed(self) -> float:
        """If no run has the outcome that the threshold makes the rarer one. Infinite at 0 and 1."""
        _, threshold, low, high = self.claim
        if threshold < 0.5:
            evidence, each = self._for_below, math.log1p(-low) - math.log1p(-threshold)
        else:
            evidence, each = self._for_above, math.log(high) - math.log(threshold)
        return evidence / each if each else math.inf

    def _findings(self, hits: Counts, runs: Counts) -> tuple[NDArray[np.bool_], NDArray[np.bool_], NDArray[np.bool_]]:
        """Whether the probability is below the threshold; above it; and close to it."""
        low, high = (_evidence(hits, runs, own, self.claim.threshold) for own in (self.claim.low, self.claim.high))
        is_close = np.maximum(low, high) <= -self._for_below - self._for_above
        return low >= self._for_below, high >= self._for_above, is_close

    def _stops(self, runs: Counts, hits: list[Counts], outcomes: tuple[Floats, ...]) -> NDArray[np.bool_]:
        below, above, is_close = self._findings(hits[0], runs)
        gives_up = (runs >= PATIENCE) & (not self.most and self.runs_needed > _OUT_OF_REACH)
        return below | above | is_close | gives_up | self.claim.is_trivial

    def _tested(self) -> tuple[int, int]:
        """The hits and the runs that count."""
        return self.hits[0], self.runs

    @property
    def accepts(self) -> bool | None:
        """None unless it is decided."""
        below, above, _ = self._findings(*map(np.array, self._tested()))
        if self.claim.is_trivial:
            return True
        return bool(above) == self.claim.at_least if below or above else None

    @property
    def is_close(self) -> bool:
        return bool(self._findings(*map(np.array, self._tested()))[2])


class Comparison(Test):
    """Whether the first of two probabilities is at least the second.

    It is if the first has the hit in at least half of the pairs of runs that disagree. A ratio of their odds from `low`
    to `high` is too close to tell.
    """

    def __init__(self, alpha: float, beta: float, low: float, high: float, most: int | None):
        super().__init__(alpha, beta, Claim(True, 0.5, low / (1 + low), high / (1 + high)), most, trials=2)
        self.apart = 0  # pairs that disagree

    def _stops(self, runs: Counts, hits: list[Counts], outcomes: tuple[Floats, ...]) -> NDArray[np.bool_]:
        apart = self.apart + np.cumsum(outcomes[0] != outcomes[1])
        below, above, is_close = self._findings((apart + hits[0] - hits[1]) // 2, apart)
        gives_up: NDArray[np.bool_] = (runs >= PATIENCE * (apart + 1)) & (not self.most)
        return below | above | is_close | gives_up

    def _used(self, *outcomes: Floats) -> None:
        self.apart += int(np.count_nonzero(outcomes[0] != outcomes[1]))

    def _tested(self) -> tuple[int, int]:
        return (self.apart + self.hits[0] - self.hits[1]) // 2, self.apart
