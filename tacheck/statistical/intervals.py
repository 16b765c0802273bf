"""Confidence intervals. Each misses the true value with a probability of at most `alpha`."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Floats = NDArray[np.float64]


def clopper_pearson(hits: ArrayLike, runs: ArrayLike, alpha: float) -> tuple[Floats, Floats]:
    """For a number of runs that was fixed beforehand, or by the rule in rules.py. It works on whole arrays too."""
    k, n = np.asarray(hits, float), np.asarray(runs, float)
    low = special.betaincinv(np.maximum(k, 1), n - k + 1, alpha / 2)
    high = special.betainccinv(k + 1, np.maximum(n - k, 1), alpha / 2)
    return np.where(k == 0, 0.0, low), np.where(k == n, 1.0, high)


def at_any_time(hits: int, runs: int, alpha: float) -> tuple[float, float]:
    """Wider, but valid whenever and why ever sampling stopped (Robbins, "Statistical methods related to the law of the
    iterated logarithm", 1970). It has every p that explains the runs `alpha` times as well as a uniform guess at p.
    """
    least = math.log(alpha) + special.betaln(hits + 1, runs - hits + 1)

    def end(outside: float) -> float:
        inside = hits / runs
        for _ in range(60):
            middle = (inside + outside) / 2
            fits = special.xlogy(hits, middle) + special.xlog1py(runs - hits, -middle) >= least
            inside, outside = (middle, outside) if fits else (inside, middle)
        return outside

    return end(0.0), end(1.0)


def student(mean: float, squares: float, runs: int, alpha: float) -> tuple[float, float]:
    """Of a mean, from the sum of the squared deviations. Exact for normal values, and nearly so for many others."""
    half = -float(special.stdtrit(runs - 1, alpha / 2)) * math.sqrt(squares / (runs - 1) / runs)
    return mean - half, mean + half
