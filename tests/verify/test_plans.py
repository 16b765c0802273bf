"""Fastest and cheapest runs: the bounds against exhaustive search, the premises, and what a user is shown."""

import json
import random
import sys
from collections import Counter
from contextlib import nullcontext
from fractions import Fraction

import pytest

import tacheck
from support.optima import ROWS, against_episodes, against_ferries, against_priced_networks, against_shops, only_plans
from support.paths import CASES, ROOT
from support.subject import Subject
from tacheck.apps.cli import check, solve
from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.proof import earliest, priced_regions, remaining
from tacheck.verify.proof.terms import Argument
from tacheck.verify.result import Between, Verdict
from verify.test_cases import answer
from verify.test_reductions import one, two

sys.path.append(str(ROOT / "benchmarks"))
from plans import STYLES, job_shop

SMALL_SHOP = [[(0, 3), (1, 2), (2, 2)], [(0, 2), (2, 1), (1, 4)], [(1, 4), (2, 3), (0, 1)]]  # it takes 11


def least(text, formula, **options):
    result = Subject(text).check(formula, **options)
    assert result.dense, result
    return result.values[0].value, result.values[0].attained


def cases(folder):
    expected = json.loads((CASES / folder / "expected.json").read_text())
    rows = [pytest.param(CASES / folder / name, case, id=name) for name, case in expected.items()]
    return pytest.mark.parametrize(("model", "case"), rows)


@cases("prices")
@pytest.mark.parametrize("time", ["dense", "integer"])
def test_priced_models(cli, model, case, time):
    results = cli("check", model, "--json", "--time", time).json["results"]
    assert list(map(answer, results)) == case.get(time, case["dense"])
    assert time == "integer" or all(result["dense"] for result in results)


@cases("planning")
def test_published_optima(cli, model, case):
    (result,) = cli("check", model, "--json", "--max-states", "300000").json["results"]
    assert ([answer(result)], result["dense"]) == (case["dense"], True)


# Against exhaustive search


@pytest.mark.parametrize(
    ("check", "seeds", "seen"),
    [
        (against_shops, range(12), ["with resources", "earliest times", "best first", "deadlines"]),
        (against_ferries, range(6), ["with a balance", "earliest times", "deadlines"]),
        (against_priced_networks, range(6), ["best first", "closed first"]),
        *(
            pytest.param(check, range(100, 250), ["priced regions", "not attained"], marks=pytest.mark.slow)
            for check in (against_shops, against_ferries, against_priced_networks)
        ),
    ],
)
def test_no_bound_is_above_the_optimum(check, seeds, seen):
    counts = sum(map(check, seeds), Counter())
    assert all(counts[what] for what in ["exact bounds above 0", *seen]), counts


def test_residues_add_no_more_than_is_lost():
    assert sum(map(against_episodes, range(60)), Counter())["exact with a loss"]


@pytest.mark.parametrize("invariants", [False, True])
@pytest.mark.parametrize("style", STYLES)
def test_locks_are_found_however_they_are_written(style, invariants):
    text, formula = job_shop(SMALL_SHOP, style, invariants=invariants)
    with only_plans(ROWS):
        result = Subject(text).check(formula)
    assert result.values[0].value == 11 and "the work that is owed" in result.proof


# Premises

LATE_START = one(
    "clock x, now;", "a, b, c", "a -> b { assign x = 0; }, b -> c { guard now >= 5; }"
)  # x is least if the first step waits
DEAR_AFTERWARDS = LATE_START.replace("state a, b,", "state a, b { cost' == 1 },")
TOO_LATE_TO_HEAR = two(
    "clock x, now; broadcast chan go;",
    ("a, b", "", "a -> b { sync go!; }"),
    ("a, b", "", "a -> b { guard x <= 2; sync go?; }"),
)
BLOCKED_AT_FIRST = two("clock x, now;", ("a, b", "", "a -> b { }"), ("a, b", "", "a -> b { guard x <= 2; }"), "P < Q")


@pytest.mark.parametrize(
    ("dropped", "text", "formula", "truth"),
    [
        ("no_upper_bound_asked", LATE_START, "inf{P.c && x <= 1}: now", 5),
        ("waiting_is_free", DEAR_AFTERWARDS, "inf{P.c}: cost", 0),
        ("GUARDED_RECEIVERS nothing_negated", TOO_LATE_TO_HEAR, "inf{P.b && Q.a}: now", 2),
        ("TIMED_PRIORITIES nothing_negated", BLOCKED_AT_FIRST, "inf{P.b && Q.a}: now", 2),
    ],
)
def test_a_premise_of_the_earliest_times_is_needed(monkeypatch, dropped, text, formula, truth):
    assert least(text, formula)[0] == truth
    clause, (kinds, features, _), premises = earliest.ARGUMENT
    features |= Feature.__members__.get(dropped.split()[0], Feature.NONE)
    kept = [premise for premise in premises if premise.__name__ not in dropped]
    monkeypatch.setattr(earliest, "ARGUMENT", Argument(clause, Support(kinds, features, prices=True), kept))
    with only_plans(["earliest times", "best first"]):
        assert least(text, formula)[0] != truth


def test_stopwatches_get_no_proof_of_a_cost():
    """The free way needs a delay of one half."""
    text = one(
        "clock x, y, z;",
        "a { x <= 1 }, b { x <= 1 && z' == 0 }, c { y <= 1 }, goal",
        """a -> b { assign y = 0; }, b -> c { guard x == 1; }, c -> goal { guard y == 1 && z == 1; },
        a -> goal { assign cost += 7; }""",
    )
    result = Subject(text).check("inf{P.goal}: cost")
    assert (result.verdict, result.so_far) == (Verdict.UNKNOWN, Between(None, 7))
    assert Feature.STOPWATCHES not in priced_regions.ARGUMENT.support.features | earliest.ARGUMENT.support.features


def test_bounds_hide_no_failure(monkeypatch):
    """It is on a way that leads nowhere."""
    text = one("clock now; int[0,1] n;", "a, b, c", "a -> b { guard now >= 3; }, a -> c { }, c -> c { assign n++; }")
    with only_plans(ROWS):
        assert Subject(text).check("inf{P.b}: now").verdict is not Verdict.SATISFIED
        monkeypatch.setattr(remaining, "can_prove", lambda estimates: True)
        assert Subject(text).check("inf{P.b}: now").verdict is Verdict.SATISFIED


# Prices

TWO_ROADS = one(
    "meta int remaining, heur;",
    "a, cheap, dear, goal",
    """a -> cheap { assign cost += 1, remaining = 1000, heur = 9; }, cheap -> goal { assign cost += 1; },
    a -> dear { assign cost += 5; }, dear -> goal { assign cost += 5; }""",
)


def test_an_estimate_that_is_too_high_loses_no_optimum():
    assert least(TWO_ROADS, "inf{P.goal}: cost") == (2, True)


def test_a_cheapest_trace_has_the_total_after_each_step():
    result = tacheck.loads(TWO_ROADS).check("E<> P.goal", trace="cheapest")
    assert result.dense and [step.cost for step in result.trace.steps] == [1, 2]


def test_an_infimum_that_no_run_attains_comes_with_one_that_is_near():
    text = one("clock x;", "a { cost' == 2 }, b", "a -> b { guard x > 3; }")
    result = tacheck.loads(text).check("inf{P.b}: cost")
    assert (result.values[0].value, result.values[0].attained) == (6, False)
    assert 6 < Fraction(result.trace.steps[-1].cost) < 7


@pytest.mark.parametrize("declaration", ["int n;", "meta int n;"])
def test_a_variable_that_only_a_price_reads_is_kept(declaration):
    edges = "a -> b { assign n = 9, x = 0; }, a -> b { assign n = 2, x = 0, cost += 1; }, b -> c { guard x >= 1; }"
    assert least(one(f"clock x; {declaration}", "a, b { cost' == n }, c", edges), "inf{P.c}: cost") == (3, True)


@pytest.mark.parametrize(("place", "update"), [("a", "cost += n"), ("a { cost' == n }", "cost += 1")])
def test_a_negative_price_is_an_error(place, update):
    text = one("clock x; int n = -1;", f"{place}, b", f"a -> b {{ guard x >= 1; assign {update}; }}")
    result = Subject(text).check("inf{P.b}: cost")
    assert result.verdict is Verdict.ERROR and "negative" in result.error.message


def test_a_cost_has_more_than_32_bits():
    text = one("clock x;", "a { cost' == 1000000 }, b", "a -> b { guard x >= 1000003; }")
    assert least(text, "inf{P.b}: cost") == (1_000_003_000_000, True)


def test_where_no_run_is_the_cheapest_that_is_said():
    text = one("clock x;", "a { cost' == 2 }, b", "a -> b { guard x > 3; }")
    (said,) = tacheck.loads(text).check("E<> P.b", trace="cheapest").explanations[-1:]
    assert said.kind == "no cheapest run" and "more than 6" in said.message


# Answers that improve


@pytest.fixture
def ctrl_c(monkeypatch):
    """It is pressed once there is both a run and a bound."""

    def listen(progress):
        if " and " in progress.note:
            raise KeyboardInterrupt

    for command in (check, solve):
        monkeypatch.setattr(command, "progress_line", lambda: nullcontext(listen))


def test_ctrl_c_gives_the_best_run_and_the_gap(cli, tmp_path, ctrl_c):
    rng = random.Random(1)
    text, formula = job_shop([[(m, rng.randint(1, 99)) for m in rng.sample(range(12), 12)] for _ in range(12)], "flags")
    (tmp_path / "shop.xta").write_text(text)
    outcome = cli("check", "shop.xta", "-q", formula, "--json", "--max-memory", "500M")
    (result,) = outcome.json["results"]
    assert (outcome.code, result["verdict"], result["reason"]) == (130, "unknown", "interrupted")
    assert 0 < result["so_far"]["low"] < result["so_far"]["high"] == result["trace"]["steps"][-1]["time"]


def test_ctrl_c_leaves_a_puzzle_with_its_best_plan(cli, ctrl_c):
    outcome = cli("solve", "bridge", "--capacity", "3", "-t", *map(str, range(3, 70, 3)), "--max-memory", "500M")
    assert outcome.code == 0 and "forward" in outcome.out and "but none takes less than" in outcome.err
