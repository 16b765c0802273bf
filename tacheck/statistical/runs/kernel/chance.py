"""Random numbers, by Blackman and Vigna's xoshiro256+. A run's stream depends on its key and its number alone.

As Python's integers do not wrap round, whatever is shifted right is masked too.
"""

from math import inf, log, nan, pi, pow, sin, sqrt

from tacheck.statistical.runs.kernel.run import Run

_WORD = (1 << 64) - 1
_GOLDEN = 0x9E3779B97F4A7C15
_UNIT = 2.0**-53
# As model/reals.py lists them
UNIFORM, NORMAL, POISSON, ARCSINE, BETA, GAMMA, WEIBULL, TRIANGULAR = range(8)


def _down(word: int, places: int) -> int:
    return (word >> places) & ((1 << (64 - places)) - 1)


def mixed(word: int) -> int:
    """The finaliser of SplitMix64."""
    word = (word ^ _down(word, 30)) * 0xBF58476D1CE4E5B9
    word = (word ^ _down(word, 27)) * 0x94D049BB133111EB
    return (word ^ _down(word, 31)) & _WORD


def seed_stream(run: Run, key: int, number: int) -> None:
    start = mixed(key + number * _GOLDEN)
    run.random0, run.random1 = mixed(start + _GOLDEN), mixed(key ^ start)
    run.random2, run.random3 = mixed(start + 2 * _GOLDEN), mixed(start + 3 * _GOLDEN)


def uniform(run: Run) -> float:
    """In [0, 1)."""
    a, b, c, d = run.random0, run.random1, run.random2 ^ run.random0, run.random3 ^ run.random1
    word = a + run.random3
    run.random0, run.random1 = a ^ d, b ^ c
    run.random2, run.random3 = (c ^ (b << 17)) & _WORD, ((d << 45) | _down(d, 19)) & _WORD
    return _down(word, 11) * _UNIT


def pick(run: Run, count: int) -> int:
    """One of that many. Where there is no choice, nothing is drawn."""
    return int(uniform(run) * count) if count > 1 else 0


def exponential(run: Run) -> float:
    return 0.0 - log(1.0 - uniform(run))


def _normal(run: Run) -> float:
    return sqrt(2.0 * exponential(run)) * sin(2.0 * pi * uniform(run))


def _gamma(run: Run, shape: float) -> float:
    """By Marsaglia and Tsang."""
    boost = pow(uniform(run), 1.0 / shape) if shape < 1.0 else 1.0
    d = (shape + 1.0 if shape < 1.0 else shape) - 1.0 / 3.0
    while True:  # 19 rounds in 20 are the last
        x = _normal(run)
        root = 1.0 + x / sqrt(9.0 * d)
        v = root * root * root
        if v > 0.0 and -exponential(run) <= 0.5 * x * x + d * (1.0 - v + log(v)):
            return d * v * boost


def _poisson(run: Run, mean: float) -> float:
    """The arrivals of a stream of rate 1. Most are skipped at once, as the n-th comes after a gamma delay."""
    count = 0.0
    while mean > 30.0:  # it shrinks to about its root
        skipped = mean - 8.0 * sqrt(mean) - 1.0 if mean > 100.0 else mean / 8.0
        skipped = float(int(skipped)) if skipped < 1e18 else skipped
        taken = _gamma(run, skipped)
        if taken >= mean:  # fewer than once in 10^12
            return count + skipped - 1.0
        count, mean = count + skipped, mean - taken
    mean -= exponential(run)
    while mean > 0.0:  # about 30 rounds at most
        count += 1.0
        mean -= exponential(run)
    return count


def draw(run: Run, law: int, a: float, b: float, c: float) -> float:
    """NaN if the distribution has no such parameters."""
    if not abs(a) + abs(b) + abs(c) < inf:
        return a * uniform(run) if law == UNIFORM and abs(a) < inf else nan
    if law == UNIFORM:
        return a * uniform(run)
    if law == NORMAL and b >= 0.0:
        return a + b * _normal(run)
    if law == POISSON and a >= 0.0:
        return _poisson(run, a)
    if law == ARCSINE and a <= b:
        root = sin(0.5 * pi * uniform(run))
        return a + (b - a) * root * root
    if law == TRIANGULAR and a <= b <= c:
        reach = uniform(run) * (c - a)
        return a + sqrt(reach * (b - a)) if reach < b - a else c - sqrt((c - a - reach) * (c - b))
    if law < BETA or law > WEIBULL or a <= 0.0 or b <= 0.0:
        return nan
    if law == WEIBULL:
        return b * pow(exponential(run), 1.0 / a)
    x = _gamma(run, a)
    if law == GAMMA:
        return b * x
    total = x + _gamma(run, b)
    return x / total if total > 0.0 else float(uniform(run) * (a + b) < a)
