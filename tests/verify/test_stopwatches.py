"""Proofs with stopwatches: against hidden runs, a fine grid, and response-time analysis."""

import random
from collections import Counter
from fractions import Fraction

import pytest
from scipy.optimize import linprog

import tacheck
from support.jobs import against_boxes
from support.paths import CASES
from support.stopwatches import against_a_hidden_run, against_a_near_miss, against_coarsening
from support.subject import Subject
from support.tasksets import STYLES, against_response_times
from tacheck import Verdict
from tacheck.language.typecheck.conditions import count_constraints
from tacheck.verify.result import Between
from tacheck.verify.witness.simplex import solve
from verify.test_premises import THIRD
from verify.test_reductions import one


def test_no_argument_denies_a_hidden_run():
    counts = sum(map(against_a_hidden_run, range(10)), Counter())
    assert all(counts[what] for what in ("By one processor", "By punctuality", "By slipping", "solved for")), counts


def test_what_is_proven_of_a_near_miss_stands_on_a_fine_grid():
    counts = sum(map(against_a_near_miss, range(3)), Counter())
    assert counts["proven"] >= 20, counts


def test_boxes_hold_every_real_state():
    counts = sum(map(against_boxes, range(16)), Counter())
    assert all(counts[what] for what in ("by boxes", "E<> by boxes", "--> by boxes", "sup by corners")), counts


def test_no_coarse_grid_denies_a_hidden_run():
    assert sum(map(against_coarsening, range(12)), Counter())["needs fractions"] >= 2


def test_response_times_are_those_of_the_recurrence():
    counts = sum(map(against_response_times, range(9)), Counter())
    assert all(counts[what] for what in (*STYLES, "schedulable", "a miss")), counts


@pytest.mark.parametrize("time", ["auto", "integer"])
def test_five_tasks(time):
    model = tacheck.load(CASES / "scheduling" / "five-tasks.xta")
    result = model.check(*model.queries, time=time)
    assert result.values[0].value == 7620 and result.dense
    result = model.check(*model.queries, time=time, engine="sets")
    assert result.values[0].value == 7620 and result.proof.startswith("By one processor")


def test_a_task_set_neither_gets_stuck_nor_leaves_a_job_undone():
    model = tacheck.load("tasks")
    for result in model.check_all(["A[] not deadlock", "Task(3).released --> Task(3).idle"]):
        assert result.verdict is Verdict.SATISFIED and result.proof.startswith("By boxes")


def test_delays_that_are_on_no_grid_are_solved_for():
    result = tacheck.loads(THIRD).check("E<> P.goal")
    assert result.dense and result.trace.steps[0].time == Fraction(1, 3)


def test_an_extreme_that_stays_open_has_both_ends():
    """Whole delays reach the goal at 2. The least is 3/2, which is no answer that a result can give."""
    text = one(
        "clock t, x, y, z;",
        "a { x <= 1 }, b { x <= 1 && z' == 0 }, c { y <= 1 }, goal",
        "a -> b { assign y = 0; }, b -> c { guard x == 1; }, c -> goal { guard y == 1 && z >= 1; }",
    )
    result = tacheck.loads(text).check("inf{P.goal}: t")
    assert (result.verdict, result.so_far) == (Verdict.UNKNOWN, Between(1, 2))


def test_deadlock_and_leads_to_are_proven_where_every_delay_is_forced():
    model = tacheck.loads(
        one(
            "clock t, used;",
            "on { t <= 2 }, off { t <= 5 && used' == 0 }, done",
            """on -> off { guard t == 2 && used <= 4; }, off -> on { guard t == 5; assign t = 0; },
            on -> done { guard t == 2 && used == 6; assign t = 0; }, done -> off { guard t == 0; assign used = 0; }""",
            "urgent done;",
        )
    )
    for result in model.check_all(["A[] not deadlock", "P.off --> P.done"]):
        assert result.verdict is Verdict.SATISFIED and result.proof.startswith("By punctuality")


def test_sets_give_way_where_a_broadcast_has_many_guarded_receivers():
    text = """broadcast chan go; clock x;
        process S() { state a { x <= 1 }, b; init a; trans a -> b { guard x == 1; sync go!; }; }
        process R(const int[0,39] i) { state a, b; init a; trans a -> b { guard x == i; sync go?; }; }
        system S, R;"""
    result = tacheck.loads(text).check("E<> R(2).b", engine="sets")
    assert result.verdict is Verdict.UNKNOWN and "too many receivers" in result.reason


@pytest.mark.parametrize("seed", range(60))
def test_the_simplex_method_agrees_with_scipy(seed):
    rng, count = random.Random(seed), 6
    sums = {
        tuple((x, rng.choice([-2, -1, 1, 1])) for x in sorted(rng.sample(range(count), rng.randint(1, 4)))): Fraction(
            rng.randint(-4, 7)
        )
        for _ in range(rng.randint(3, 12))
    }
    rows = [[dict(terms).get(x, 0) for x in range(count)] for terms in sums]
    values = solve(count, sums, lambda: None)
    assert (values is not None) == linprog([0] * count, rows, list(sums.values())).success
    if values is not None:
        assert min(values) >= 0 and all(sum(values[x] * a for x, a in terms) <= most for terms, most in sums.items())


def test_rates_in_a_row_of_quantifiers_are_each_evaluated_once():
    rates = "forall (i : id_t) x[i]' == (i > 0) && forall (i : id_t) y[i]' == (i < 1) && z' == 0"
    text = one("typedef int[0,19] id_t; clock x[id_t], y[id_t], z, t;", f"a {{ t <= 3 && {rates} }}", "a -> a { }")
    network = Subject(text).system.network
    assert count_constraints(network.processes[0].template.locations[0].invariant) == 1 + 20 + 20 + 1
    values = tacheck.loads(text).check("sup: x[0], x[1], y[0], y[1], z").values
    assert [each.value for each in values] == [0, 3, 3, 0, 0]


def test_walks_are_steered_to_a_miss_that_needs_short_and_long_jobs():
    """Nearly all the even jobs must be short and the odd ones long, which no walk is by chance."""
    text = one(
        "clock x, odd, t; int[0,40] n;",
        "job { x <= 9 && odd' == n % 2 && t <= 125 }, check, miss",
        """job -> job { guard x >= 1 && n < 24; assign x = 0, n++; }, job -> check { guard n == 24 && x <= 0; },
        check -> miss { guard odd >= 100; }""",
        "urgent check;",
    )
    result = tacheck.loads(text).check("E<> P.miss", order="random", max_states=400_000)
    assert result.verdict is Verdict.SATISFIED


def test_an_extreme_comes_without_a_run_that_is_too_long_to_replay():
    text = """int32_t n; int wide[200]; clock x;
        process P() { state a { x <= 1 }; init a; trans a -> a { guard x == 1 && n < STEPS; assign n++, x = 0; }; }
        system P;"""
    short, long = (Subject(text.replace("STEPS", str(steps))).check("sup: n") for steps in (100, 100_000))
    assert short.values[0].value == 100 and len(short.trace.steps) == 100 and not short.explanations
    assert long.values[0].value == 100_000 and long.dense and long.trace is None
    assert [each.kind for each in long.explanations] == ["long run"]
