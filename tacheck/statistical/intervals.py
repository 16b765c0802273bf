"""Confidence intervals. Each misses the true value with a probability of at most `alpha`."""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np
from flint import acb, arb, ctx
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def normal_score(alpha: float) -> float:
    """A normal value is further than this many deviations from its mean with the probability `alpha`."""
    return -NormalDist().inv_cdf(alpha / 2)


def log_likelihood(hits: ArrayLike, runs: ArrayLike, p: float) -> Floats:
    """Of one sequence of runs with that many hits. An outcome that never came counts for nothing, even if p bars it."""
    k, misses = np.asarray(hits), np.subtract(runs, hits)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(k, k * np.log(p), 0) + np.where(misses, misses * np.log1p(-p), 0)


def _beta_tail(a: float, b: float, odds: float, least: float = 0, bits: int = 64) -> arb:
    """The share of the beta distribution below the x whose x / (1 - x) is `odds`. Odds lose no digits near 0 or 1.

    Of a share below `least` it may give only that much.
    """
    with ctx.workprec(bits):
        x, terms = (odds / (1 + arb(odds))).mid(), b * odds + 8 * math.sqrt(a + b) + 40
        # The library bounds its error. Of its three ways, this takes the quickest, and more bits if that falls short.
        if bits == 64 and terms < 2000 and a < 20 * b:  # as a hypergeometric series
            factor = (arb(a + b).lgamma() - arb(a + 1).lgamma() - arb(b).lgamma()).exp() * x**a * (1 - x) ** b
            tail = factor * acb(x).hypgeom([a + b, 1], [a + 1], n=int(terms)).real
        elif a < 20 * b:
            tail = x.beta_lower(a, b, regularized=True)
        else:
            tail = 1 - (1 / (1 + arb(odds))).mid().beta_lower(b, a, regularized=True)
    return tail if tail.rel_accuracy_bits() > 30 or tail < least else _beta_tail(a, b, odds, least, bits * 5 // 4)


def _odds_at(a: float, b: float, tail: float) -> float:
    """The inverse, by Newton's method. It converges from any start: the tail's logarithm is concave in the odds'."""
    spread, step = math.sqrt(1 / a + 1 / b), math.inf
    guess = normal_score(2 * tail) * spread
    log_odds = math.log(a / b) - math.log1p(guess + guess**2 / 2)  # not far out, where the tail needs many bits
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    while abs(step) > 1e-5 * spread:  # the error after a step is about its square
        log_tail = float(_beta_tail(a, b, math.exp(log_odds)).log())
        log_density = -a * np.logaddexp(0, -log_odds) - b * np.logaddexp(0, log_odds) - log_beta
        step = (log_tail - math.log(tail)) / math.exp(log_density - log_tail)
        log_odds -= step
    return math.exp(log_odds)


def clopper_pearson(hits: int, runs: int, alpha: float) -> tuple[float, float]:
    """For a number of runs that was fixed beforehand, or by the rule in rules.py."""
    low = _odds_at(hits, runs - hits + 1, alpha / 2) if hits else 0
    high = _odds_at(runs - hits, hits + 1, alpha / 2) if hits < runs else 0
    return low / (1 + low), 1 / (1 + high)


def ends_below(hits: int, runs: int, alpha: float, p: float) -> bool:
    """Whether the Clopper-Pearson interval ends at or below p. That is quicker to tell than where it ends."""
    return p >= 1 or float(_beta_tail(runs - hits, hits + 1, (1 - p) / p, alpha / 2)) <= alpha / 2


def at_any_time(hits: int, runs: int, alpha: float) -> tuple[float, float]:
    """Wider, but valid whenever and why ever sampling stopped (Robbins, "Statistical methods related to the law of the
    iterated logarithm", 1970). It has every p that explains the runs `alpha` times as well as a uniform guess at p.
    """
    least = math.log(alpha) + math.lgamma(hits + 1) + math.lgamma(runs - hits + 1) - math.lgamma(runs + 2)

    def end(outside: float) -> float:
        inside = hits / runs
        for _ in range(60):
            middle = (inside + outside) / 2
            fits = log_likelihood(hits, runs, middle) >= least
            inside, outside = (middle, outside) if fits else (inside, middle)
        return outside

    return end(0.0), end(1.0)


def student(mean: float, squares: float, runs: int, alpha: float) -> tuple[float, float]:
    """Of a mean, from the sum of the squared deviations. Exact for normal values, and nearly so for many others."""
    half = math.sqrt(squares / runs / _odds_at((runs - 1) / 2, 0.5, alpha))  # (runs - 1) / t² is such odds
    return mean - half, mean + half
