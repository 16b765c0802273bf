"""When to stop drawing runs, and what they then show.

A rule is given the outcomes in batches, but decides run by run. So where it stops depends on nothing but their order.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from tacheck.statistical.intervals import Floats, at_any_time, clopper_pearson, student

Counts = NDArray[np.int64]


class Interval(NamedTuple):
    value: float
    low: float | None
    high: float | None


class Rule:
    """This one never stops by itself, but for taking at most `most` runs."""

    def __init__(self, alpha: float, most: int | None):
        self.alpha, self.most = alpha, most
        self.runs, self.is_decided = 0, False

    @property
    def is_over(self) -> bool:
        return self.is_decided or self.runs == self.most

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
        used, self.is_decided = int(stops[0]) + 1 if len(stops) else len(hits[0]), bool(len(stops))
        self.runs, self.hits = self.runs + used, [int(own[used - 1]) for own in hits]
        self._used(*(own[:used] for own in outcomes))
        return used

    def _stops(self, runs: Counts, hits: list[Counts], outcomes: tuple[Floats, ...]) -> NDArray[np.bool_]:
        return np.zeros(len(runs), bool)

    def _used(self, *outcomes: Floats) -> None:
        pass

    def intervals(self) -> list[Interval]:
        return [Interval(k / self.runs, *map(float, clopper_pearson(k, self.runs, self.alpha))) for k in self.hits]


class Precise(Count):
    """UPPAAL 5's rule: stop once both ends of the Clopper-Pearson interval lie within epsilon of the share of hits."""

    def __init__(self, alpha: float, epsilon: float):
        super().__init__(alpha, None)
        self._epsilon = epsilon

    def _stops(self, runs: Counts, hits: list[Counts], outcomes: tuple[Floats, ...]) -> NDArray[np.bool_]:
        share = hits[0] / runs
        # The exact interval is dear, and never narrower than the normal approximation.
        stops: NDArray[np.bool_] = -special.ndtri(self.alpha / 2) * np.sqrt(share * (1 - share) / runs) <= self._epsilon
        low, high = clopper_pearson(hits[0][stops], runs[stops], self.alpha)
        stops[stops] = np.maximum(share[stops] - low, high - share[stops]) <= self._epsilon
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


def _evidence(hits: Counts | int, runs: Counts | int, high: float, low: float) -> Floats:
    """The logarithm of how much likelier the outcomes are if the probability is `high` than if it is `low`."""
    misses = np.subtract(runs, hits)
    with np.errstate(invalid="ignore"):
        ratio: Floats = (special.xlogy(hits, high) - special.xlogy(hits, low)) + (
            special.xlog1py(misses, -high) - special.xlog1py(misses, -low)
        )
    return ratio


class Test(_Stopping):
    """Wald's sequential test of a probability of at least `high` against one of at most `low`; of misses, if `negated`.

    It wrongly rejects with a probability of at most alpha, and wrongly accepts with one of at most beta. Wald's own
    thresholds are a little closer together, and only keep the sum of the two.
    """

    __test__ = False  # for pytest

    def __init__(self, alpha: float, beta: float, high: float, low: float, most: int | None, *, negated: bool = False):
        super().__init__(alpha, most)
        self._beta, self.high, self.low, self._negated = beta, high, low, negated

    def _evidence(self, runs: Counts | int, hits: Counts | int) -> Floats:
        return _evidence(runs - hits if self._negated else hits, runs, self.high, self.low)

    def _stops(self, runs: Counts, hits: list[Counts], outcomes: tuple[Floats, ...]) -> NDArray[np.bool_]:
        evidence = self._evidence(runs, hits[0])
        return (evidence <= math.log(self.alpha)) | (evidence >= -math.log(self._beta)) | (self.high == 0)

    @property
    def accepts(self) -> bool:
        return bool(self.high == 0 or self._evidence(self.runs, self.hits[0]) > 0)


class Comparison(_Stopping):
    """Whether the first of two probabilities is at least the second, by Wald's test on the pairs of runs that disagree.

    The hypotheses are that the ratio of their odds is at least `high`, or at most `low`. If pairs hardly ever disagree,
    a second test ends the wait: then the probabilities are closer than `delta`. Each test gets half of alpha and beta.
    """

    def __init__(self, alpha: float, beta: float, high: float, low: float, delta: float, most: int | None):
        super().__init__(alpha, most, trials=2)
        self._beta, self._shares, self._delta = beta, (high / (1 + high), low / (1 + low)), delta
        self._apart = 0  # pairs that disagree

    def _evidence(self, hits: list[Counts] | list[int], apart: Counts | int) -> Floats:
        return _evidence((apart + hits[0] - hits[1]) // 2, apart, *self._shares)

    def _are_alike(self, runs: Counts | int, apart: Counts | int) -> NDArray[np.bool_]:
        return _evidence(apart, runs, self._delta, self._delta / 4) <= math.log(min(self.alpha, self._beta) / 2)

    def _stops(self, runs: Counts, hits: list[Counts], outcomes: tuple[Floats, ...]) -> NDArray[np.bool_]:
        apart = self._apart + np.cumsum(outcomes[0] != outcomes[1])
        evidence = self._evidence(hits, apart)
        is_clear = (evidence <= math.log(self.alpha / 2)) | (evidence >= -math.log(self._beta / 2))
        return is_clear | self._are_alike(runs, apart)

    def _used(self, *outcomes: Floats) -> None:
        self._apart += int(np.count_nonzero(outcomes[0] != outcomes[1]))

    @property
    def are_alike(self) -> bool:
        return bool(self._are_alike(self.runs, self._apart))

    @property
    def accepts(self) -> bool:
        return self.hits[0] >= self.hits[1] if self.are_alike else bool(self._evidence(self.hits, self._apart) > 0)
