"""The rules keep the error rates that they claim, on coins whose probabilities are known."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from tacheck.statistical.intervals import clopper_pearson, student
from tacheck.statistical.rules import PATIENCE, Claim, Comparison, Count, Enough, Mean, Precise
from tacheck.statistical.rules import Test as Sequential  # or pytest would collect it

SEEDS = 400


def fed(rule, *outcomes, batch=256):
    for start in range(0, len(outcomes[0]), batch):
        if not rule.is_over:
            rule.take(*(np.asarray(own[start : start + batch], float) for own in outcomes))
    return rule


def tossed(rule, seed, *probabilities):
    random = np.random.default_rng(seed)
    while not rule.is_over:
        count = min(2048, (rule.most or 10**9) - rule.runs)
        rule.take(*((random.random(count) < p) * 1.0 for p in probabilities))
    return rule


def is_at_most(errors, rate):
    """Unless that many errors would be a one-in-a-thousand event."""
    return stats.binom.sf(errors - 1, SEEDS, rate) > 0.001


@pytest.mark.parametrize(
    ("outcomes", "precision", "runs", "interval"),
    [
        ([1] * 999, 0.05, 72, (0.950056, 1)),
        ([0] * 999, 0.01, 528, (0, 0.00998451)),
        ([1, 0] * 129 + [0] * 999, 0.05, 381, (0.291169, 0.388527)),
    ],
)
def test_the_stopping_rule_gives_uppaals_figures(outcomes, precision, runs, interval):
    for batch in (1, 7, 1000):
        rule = fed(Precise(precision, precision), outcomes, batch=batch)
        assert rule.runs == runs and rule.intervals()[0][1:] == pytest.approx(interval, abs=1e-6)


def by_scipy(hits, runs, alpha):
    """The Clopper-Pearson intervals of whole arrays."""
    low = stats.beta.ppf(alpha / 2, np.maximum(hits, 1), runs - hits + 1)
    high = stats.beta.isf(alpha / 2, hits + 1, np.maximum(runs - hits, 1))
    return np.where(hits == 0, 0, low), np.where(hits == runs, 1, high)


def is_narrow(hits, runs, alpha, epsilon):
    low, high = by_scipy(hits, runs, alpha)
    return np.maximum(hits / runs - low, high - hits / runs) <= epsilon


@pytest.mark.parametrize("alpha", [0.9, 0.05, 1e-9])
def test_intervals_are_scipys(alpha):
    for runs in (2, 30, 400, 10**6, 10**8):
        for hits in {0, 1, runs // 1000, runs // 5, runs - 1, runs}:
            assert clopper_pearson(hits, runs, alpha) == pytest.approx(np.array(by_scipy(hits, runs, alpha)), 1e-8, 0)
        assert student(0, runs * (runs - 1), runs, alpha)[1] == pytest.approx(stats.t.isf(alpha / 2, runs - 1), 1e-8)


def test_the_shortcuts_in_the_stopping_rule_change_nothing():
    random, runs = np.random.default_rng(1), np.arange(1, 3001)
    for alpha, epsilon in ((0.05, 0.02), (0.001, 0.15), (0.5, 0.04), (0.05, 0.3)):
        for truth in (0, 0.002, 0.03, 0.2, 0.47, 0.5, 0.5, 0.9, 1):
            outcomes, rule = 1.0 * (random.random(len(runs)) < truth), Precise(alpha, epsilon)
            used = runs[: rule.take(outcomes)][-200:]
            assert list(used[is_narrow(np.cumsum(outcomes)[used - 1], used, alpha, epsilon)]) == [rule.runs]


@pytest.mark.parametrize(("alpha", "epsilon"), [(0.05, 0.05), (0.2, 0.1), (0.01, 0.1)])
def test_the_stopping_rule_covers_every_probability(alpha, epsilon):
    """Exactly: the probability of each way to stop is summed up, for many true values at once."""
    truths = np.linspace(0.001, 0.999, 250)[:, None]
    going, covered = np.ones((len(truths), 1)), 0
    while going.any():
        going = np.pad(going * (1 - truths), ((0, 0), (0, 1))) + np.pad(going * truths, ((0, 0), (1, 0)))
        hits = np.arange(going.shape[1])
        stops = is_narrow(hits, hits[-1], alpha, epsilon)
        low, high = by_scipy(hits[stops], hits[-1], alpha)
        covered += (going[:, stops] * ((low <= truths) & (truths <= high))).sum(axis=1)
        going[:, stops] = 0
    assert 1 - alpha <= covered.min() < 1 - alpha / 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: Count(0.1, 50),
        lambda: Enough(0.1, 500, 3),
        lambda: Sequential(0.1, 0.1, Claim(True, 0.3, 0.2, 0.4), None),
    ],
)
def test_intervals_cover_the_truth_wherever_a_rule_stops(make):
    intervals = [tossed(make(), seed, 0.35).intervals()[0] for seed in range(SEEDS)]
    assert is_at_most(sum(not low <= 0.35 <= high for _, low, high in intervals), 0.1)


def test_a_mean_is_students_however_it_is_batched():
    samples = 1e9 + np.random.default_rng(1).normal(size=(SEEDS, 12))
    intervals = [fed(Mean(0.1, 12), values, batch=5).intervals()[0] for values in samples]
    assert intervals[0][1:] == pytest.approx(stats.ttest_1samp(samples[0], 0).confidence_interval(0.9), abs=1e-5)
    missed = sum(not low <= 1e9 <= high for _, low, high in intervals)
    assert missed > SEEDS * 0.05 and is_at_most(missed, 0.1)
    assert fed(Mean(0.1, 3), [0.1] * 3).intervals() == [(0.1, 0.1, 0.1)]


@pytest.mark.parametrize("at_least", [False, True])
@pytest.mark.parametrize("threshold", [0.3, 0.02, 0.98])
def test_a_test_errs_no_more_than_alpha_and_beta_however_close_the_truth(at_least, threshold):
    claim = Claim.within(at_least, threshold, 0.1, 0.05)

    def answers(p):
        return Counter(tossed(Sequential(0.04, 0.2, claim, None), seed, p).accepts for seed in range(SEEDS))

    barely_true, barely_false = (answers(threshold + side * (1e-6 if at_least else -1e-6)) for side in (1, -1))
    assert is_at_most(barely_true[False], 0.04) and is_at_most(barely_false[True], 0.2)
    assert barely_false[True] > SEEDS * 0.1 and barely_false[None] > SEEDS * 0.6
    for p, truth in ((claim.low, not at_least), (claim.high, at_least)):
        clear = answers(p)
        assert is_at_most(clear[None], 0.04 * 0.2) and clear[truth] > SEEDS * 0.9


@pytest.mark.parametrize("threshold", [1e-3, 1 - 1e-3])
def test_the_runs_needed_are_those_that_it_takes(threshold):
    rule = tossed(Sequential(0.05, 0.01, Claim.within(True, threshold, 0.01, 0.01), None), 0, round(threshold))
    assert rule.accepts == (threshold > 0.5) and rule.runs == math.ceil(rule.runs_needed) > 5000


def test_a_comparison_errs_no_more_than_alpha_and_beta():
    def answers(*both):
        return Counter(tossed(Comparison(0.04, 0.2, 1 / 1.5, 1.5, None), s, *both).accepts for s in range(SEEDS))

    assert is_at_most(answers(0.5, 0.5)[False], 0.04) and is_at_most(answers(0.5, 0.5001)[True], 0.2)
    assert answers(0.6, 0.5)[True] > SEEDS * 0.9 and answers(0.001, 0.005)[False] > SEEDS * 0.9


@pytest.mark.parametrize("p", [0, 1])
def test_a_comparison_ends_undecided_if_no_pair_disagrees(p):
    rule = tossed(Comparison(0.05, 0.05, 0.9, 1.1, None), 0, p, p)
    assert (rule.accepts, rule.runs) == (None, PATIENCE)
