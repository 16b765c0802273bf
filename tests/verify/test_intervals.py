"""`bounds` queries."""

from collections import Counter

import pytest

import tacheck
from support.intervals import against_intervals, against_intervals_with_reductions
from verify.test_reductions import one

ENGINES = pytest.mark.parametrize("engine", ["states", "sets"])
CLOSED, OPEN, ENDLESS = (True, True), (False, False), (True, False)


def ticker(least, most):
    """P is in b once in each period, and nothing sets z."""
    return one(
        "clock x, z;",
        f"a {{ x <= {most} }}, b",
        f"a -> b {{ guard x >= {least}; }}, b -> a {{ assign x = 0; }}",
        "urgent b;",
    )


def bounds(text, formula, **options):
    result = tacheck.loads(text).check(formula, **options)
    assert result.dense, result.reason
    (value,) = result.values
    return value.value and list(zip(value.value, value.attained, strict=True))


def test_agrees_with_the_regions():
    counts = sum(map(against_intervals, range(12, 21)), Counter())
    assert counts["unbounded"] and counts["several intervals"] and counts["endlessly many"], counts


@ENGINES
def test_separate_windows_and_their_ends(engine):
    edges = "a -> b { guard x == 1; }, a -> b { guard x == 2; }, a -> b { guard x > 30 && x < 50; }"
    text = one("clock x;", "a, b, c", edges, "urgent b;")
    assert bounds(text, "bounds{P.b}: x + 1", engine=engine) == [((2, 2), CLOSED), ((3, 3), CLOSED), ((31, 51), OPEN)]
    assert bounds(text, "bounds{P.c}: x", engine=engine) is None
    assert bounds(text, "bounds{x != 4}: x", engine=engine) == [((0, 4), ENDLESS), ((4, "unbounded"), OPEN)]


@ENGINES
def test_the_gaps_of_a_jittering_period_close(engine):
    """The n-th time is between 4n and 5n."""
    expected = [((4, 5), CLOSED), ((8, 10), CLOSED), ((12, 15), CLOSED), ((16, "unbounded"), ENDLESS)]
    assert bounds(ticker(4, 5), "bounds{P.b}: z", engine=engine) == expected


@ENGINES
def test_endlessly_many_intervals_are_no_answer(engine):
    result = tacheck.loads(ticker(6, 6)).check("bounds{P.b}: z", engine=engine)
    assert result.verdict is tacheck.Verdict.UNKNOWN and "repeat every 6" in result.reason


def test_large_constants():
    text = one(
        "clock x;", "a, b", "a -> b { guard x >= 7001 && x <= 400009; }, a -> b { guard x > 900001; }", "urgent b;"
    )
    assert bounds(text, "bounds{P.b}: x") == [((7001, 400009), CLOSED), ((900001, "unbounded"), OPEN)]


@ENGINES
def test_integers_that_follow_each_other_make_one_interval(engine):
    edges = """a -> a { select i : int[-3,4]; guard i != 0 && i != 3; assign n = i; },
        a -> a { guard x > 0 && x < 1; assign n = 9; }"""
    text = one("clock x; int n = 1;", "a", edges)
    assert [ends for ends, _ in bounds(text, "bounds: n", engine=engine)] == [(-3, -1), (1, 2), (4, 4), (9, 9)]
    whole = tacheck.loads(text).check("bounds: n", engine=engine, time="integer")
    assert not whole.dense and whole.values[0].value[-1] == (4, 4)


def test_agrees_with_the_regions_under_symmetry_and_partial_order():
    counts = sum(map(against_intervals_with_reductions, range(4)), Counter())
    assert counts["symmetry"] and counts["partial order"], counts
