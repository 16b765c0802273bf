"""By default a verdict is proven or unknown, and an unknown result says what was found."""

from unittest.mock import patch

import pytest

import tacheck
from support.differential import against_batches
from support.paths import CASES
from support.subject import Subject, eager_help
from support.trial import each_engine
from tacheck import Verdict
from tacheck.language.loading import formula_of
from tacheck.verify.portfolio import decide, table
from tacheck.verify.query.options import Options
from tacheck.verify.result import Between, WholeDelays
from verify.test_reductions import one, two

DEFAULTS = CASES / "defaults"
# Only fractions get anywhere, and the regions are many.
CROWDED = one(
    "clock x, y; int[0,9000] n;",
    "a { x <= 1 }, b",
    "a -> a { guard y > 0 && x < 1 && n < 9000; assign y = 0, n++; }, a -> b { guard n == 9000; }",
)
# Three equal delays must add up to 1, which no grid of a power of two holds.
OFF_EVERY_GRID = one(
    "clock x, y, z; int n;",
    "a { x <= 1 }, b { x <= 1 && z' == 0 }, c { y <= 1 }, goal",
    """a -> b { assign y = 0; }, b -> c { guard x == 1; assign x = 0; },
    c -> b { guard y == 1 && n < 1; assign y = 0, n++; }, c -> goal { guard y == 1 && z == 1 && n == 1; }""",
)
ENGINES = pytest.mark.parametrize("engine", ["states", "sets"])


def test_a_run_that_needs_small_fractions_is_found_beside_a_stopwatch():
    result = tacheck.load(DEFAULTS / "paused-clock.xta").check("A[] not P.bad")
    assert (result.verdict, result.dense, len(result.trace.steps)) == (Verdict.NOT_SATISFIED, True, 11)


@pytest.mark.slow
def test_the_exact_search_has_no_budget():
    result = tacheck.load(DEFAULTS / "past-the-budget.xta").check("A[] not P.bad", max_memory="1G")
    assert (result.verdict, result.dense, len(result.trace.steps)) == (Verdict.NOT_SATISFIED, True, 2601)


@pytest.mark.parametrize("time", ["auto", "dense"])
def test_a_limit_in_the_exact_search_leaves_the_verdict_unknown(time):
    result = tacheck.loads(CROWDED).check("A[] not P.b", time=time, max_states=50)
    assert (result.verdict, result.dense, result.so_far) == (Verdict.UNKNOWN, False, WholeDelays(Verdict.SATISFIED))
    assert "is strict" in result.reason and "the limit on states" in result.reason


def test_whole_delays_give_their_verdict_only_when_asked():
    result = tacheck.loads(CROWDED).check("A[] not P.b", time="integer")
    assert (result.verdict, result.dense, result.so_far) == (Verdict.SATISFIED, False, None)


def test_with_no_method_left_the_verdict_is_unknown():
    result = tacheck.loads(OFF_EVERY_GRID).check("P.goal --> false")
    assert (result.verdict, result.so_far) == (Verdict.UNKNOWN, WholeDelays(Verdict.SATISFIED))


def test_an_open_extreme_has_the_best_run_and_the_bound():
    text = one(
        "clock x, y; int n;",
        "a",
        "a -> a { guard x > 0 && y < 1; assign n = 1; }, a -> a { guard x < 0; assign n = 5; }",
    )
    with patch.object(decide, "TABLE", [row for row in table.TABLE if row.name in ("whole delays", "closure")]):
        result = tacheck.loads(text).check("sup: n")
    assert (result.verdict, result.values, result.so_far) == (Verdict.UNKNOWN, None, Between(0, 5))


@ENGINES
def test_a_limit_keeps_the_best_run_so_far(engine):
    text = one("int[0,30000] n;", "a", "a -> a { guard n < 30000; assign n++; }")
    with eager_help():
        result = Subject(text).check("sup: n + 1", max_states=300, engine=engine)
    assert result.verdict is Verdict.UNKNOWN and result.so_far.high is None and 1 < result.so_far.low <= 301
    assert result.trace.steps[-1].state.variables["n"] + 1 == result.so_far.low


def test_a_run_settles_the_verdict_though_it_may_not_be_the_fastest():
    text = CROWDED.replace("a -> b { guard n == 9000; }", "a -> b { guard n == 9000; }, a -> b { guard x == 1; }")
    result = tacheck.loads(text).check("E<> P.b", trace="fastest", max_states=50)
    assert (result.verdict, result.dense, result.so_far) == (Verdict.SATISFIED, False, Between(None, 1))
    assert result.trace.steps[-1].time == 1 and "not known to be the fastest" in result.reason


def test_progress_tells_what_whole_delays_found():
    notes = set()

    def listen(progress):
        notes.add(progress.note)
        if progress.note:
            raise KeyboardInterrupt

    text = CROWDED.replace("int[0,9000] n;", "int[0,9000] n; int[0,999] m;").replace(
        "trans ", "trans a -> a { guard m < 999 && n > 0; assign m++; }, "
    )
    with pytest.raises(KeyboardInterrupt):
        Subject(text).verifier.answer(formula_of("E<> P.b && x < 1 && y > 1"), Options(max_memory=1 << 30), listen)
    assert "not satisfied with whole delays; searching dense time" in notes


def test_the_audit_reports_only_what_is_proven():
    model = tacheck.loads(CROWDED.replace("a { x <= 1 }", "a"))
    assert {"unreached", "unfired"} <= {finding.kind for finding in model.audit(time="integer", max_states=50).findings}
    audit = model.audit(max_states=50)
    assert not audit.complete and all(finding.dense for finding in audit.findings)
    assert "unreached" not in {finding.kind for finding in audit.findings}


def test_json_names_the_search_that_answered():
    assert tacheck.load("bridge").check("A[] true").search == "whole delays"
    assert (
        tacheck.loads(one("clock x;", "a, b", "a -> b { guard x > 1; }")).check("E<> P.b && x <= 1").search == "regions"
    )


# `meta` variables


@ENGINES
@pytest.mark.parametrize("type_", ["int[0,3]", "int[0,100000]"])
def test_a_meta_value_lasts(engine, type_):
    model = tacheck.loads((DEFAULTS / "meta-counter.xta").read_text().replace("int[0,3]", type_))
    result = model.check("E<> P.c", engine=engine)
    assert [step.state.variables["m"] for step in result.trace.steps] == [1, 0]
    assert model.check("A[] not (P.a && P.c)", engine=engine).verdict is Verdict.SATISFIED


@pytest.mark.parametrize("declared", ["meta int[0,1] m; const int BY = 1;", "meta int m; const int BY = 20000;"])
def test_a_meta_variable_that_overflows_on_the_way_is_an_error(declared):
    text = one(declared, "a, b, c", "a -> b { assign m += BY; }, b -> c { assign m += BY; }")
    with pytest.raises(tacheck.RunError, match="outside its range") as raised:
        tacheck.loads(text).check("E<> P.c")
    assert len(raised.value.trace.steps) == 1


def test_a_meta_counter_tells_no_states_apart_but_counts_in_a_trace():
    model = tacheck.loads(one("meta int laps; int[0,2] n;", "a", "a -> a { assign laps++, n = (n + 1) % 3; }"))
    assert model.check("A[] n < 3").states == 3
    assert model.check("E<> n == 2").trace.steps[-1].state.variables["laps"] == 2
    assert len(model.check("A<> false", engine="states").trace.steps) <= 3
    assert model.check("E<> laps == 7").verdict is Verdict.SATISFIED
    assert len(model.state_graph()) == 3


@pytest.mark.parametrize("update", ["n = next(n)", "n = n + 1 + 0 / (3 - n)", "n += 1 + 0 / (3 - n)"])
def test_a_meta_update_that_can_fail_is_no_mere_counting(update):
    text = one("meta int n; int next(int k) { assert(k < 3); return k + 1; }", "a", f"a -> a {{ assign {update}; }}")
    with pytest.raises(tacheck.RunError):
        tacheck.loads(text).check("A[] not deadlock")


@pytest.mark.parametrize("update", ["laps++", "laps = 1 + laps"])
def test_a_clock_grows_for_ever_beside_a_counter(update):
    text = one("meta int laps; clock x, y;", "a { y <= 1 }", f"a -> a {{ guard y == 1; assign y = 0, {update}; }}")
    assert tacheck.loads(text).check("sup: x", max_states=10_000).values[0].value == "unbounded"


def test_the_earliest_deadlock_may_not_be_at_a_whole_time():
    model = tacheck.loads(one("clock x;", "a { x <= 3 }, b", "a -> b { guard x == 1; }"))
    assert model.check("E<> P.a && deadlock", trace="fastest").trace.steps[-1].time < 2


@ENGINES
def test_a_liveness_predicate_fails_in_a_wait_that_reaches_no_whole_time(engine):
    model = tacheck.loads(one("clock x; int n;", "a { x < 1 }, b", "a -> b { guard x > 0; }"))
    with pytest.raises(tacheck.RunError, match="zero"):
        model.check("E[] x <= 0 || 1 / n > 0", engine=engine, time="integer")


@ENGINES
def test_a_query_fails_in_every_state_though_later_clock_values_would_meet_it(engine):
    model = tacheck.loads(one("clock x, z; int n;", "a { x <= 1 }, b", "b -> a { }"))
    with pytest.raises(tacheck.RunError, match="zero"):
        model.check("A[] (z > 1 || 1 / n > 0) && P.b", engine=engine)


# Rates


@ENGINES
@pytest.mark.parametrize("system", ["P, Q", "Q, P"])
def test_two_rates_for_one_clock_are_an_error_that_names_both(engine, system):
    stops, runs = ("a, b { x' == 0 }", "", "a -> b { }"), ("a, b { x' == 1 }", "", "a -> b { }")
    with pytest.raises(tacheck.RunError) as raised:
        tacheck.loads(two("clock x;", stops, runs, system)).check("A[] true", engine=engine, time="integer")
    assert "0 by x' == 0 on line" in raised.value.message and "1 by x' == 1 on line" in raised.value.message


def test_rates_may_agree_but_not_clash_at_the_start():
    stops = ("a { x' == 0 }", "", "a -> a { }")
    assert tacheck.loads(two("clock x;", stops, stops)).check("sup: x").values[0].value == 0
    with pytest.raises(tacheck.Error, match="two rates"):
        tacheck.loads(two("clock x;", stops, ("a { x' == 1 }", "", "a -> a { }"))).check("A[] true")


def test_a_clash_is_found_outside_the_slice_that_a_query_needs():
    text = """clock x; process P() { state a, b { x' == 0 }; init a; trans a -> b { }; }
        process Q() { state a, b { x' == 1 }; init a; trans a -> b { }; }
        process R() { state a, b; init a; } system R, P, Q;"""
    with eager_help():
        assert Subject(text).check("A[] R.a").verdict is Verdict.ERROR


# Queries that fail


@pytest.mark.parametrize(
    "formula",
    [
        "A[] x <= 1 || 1 / n > 0",
        "sup{x <= 1 || 1 / n > 0}: n",
        "inf{x >= 1 || 1 / n > 0}: n",
        "sup{x <= 1 || x >= 2 || 1 / n > 0}: n",
        "E<> (x <= 1 || 1 / n > 0) && P.never",
        "E<> x >= 2 && 1 / n > 0 && P.never",
        "E<> (exists (i : int[0,1]) x <= 1 && 1 / (1 - i) > 0 || i > 0 && 1 / n > 0) && P.never",
        "E<> (deadlock || 1 / n > 0) && P.never",
        "(x <= 1 || 1 / n > 0) && P.never --> false",
    ],
)
def test_a_failure_behind_a_clock_constraint_is_reported(formula):
    subject = Subject(one("clock x; int n;", "a, b { x <= 3 }, never", "a -> b { assign x = 0; }, b -> a { }"))
    with eager_help():
        for engine in each_engine():
            assert "division by zero" in subject.check(formula, **engine).error.message


@ENGINES
@pytest.mark.parametrize("formula", ["E<> (x <= 3 || 1 / n > 0) && P.never", "E<> (deadlock || 1 / n > 0) && P.never"])
def test_a_failure_that_the_clocks_rule_out_is_not_reported(engine, formula):
    model = tacheck.loads(one("clock x; int n;", "a { x <= 3 }, never", "never -> a { }"))
    assert model.check(formula, engine=engine).verdict is Verdict.NOT_SATISFIED


# A clock that variables choose

TURNS = """clock age[2], other; int[0,2] turn; bool flag;
process Belt(const int[0,1] me) {
  clock x; state moving { x <= 3 + 2 * me }, done; urgent done; init moving;
  trans moving -> done { guard x >= 2 + me && turn == me; }, done -> moving { assign turn = 1 - me, flag = !flag,
        age[turn] = 0, x = 0; },
        moving -> moving { guard turn != me; assign x = 0; };
}
system Belt;"""


@ENGINES
@pytest.mark.parametrize("kind", ["sup", "inf", "bounds"])
@pytest.mark.parametrize(
    ("item", "choices"),
    [
        ("age[turn]", ("age[0]", "age[1]")),
        ("Belt(turn).x", ("Belt(0).x", "Belt(1).x")),
        ("age[1 - turn] + 1", ("age[1] + 1", "age[0] + 1")),
    ],
)
def test_a_clock_that_a_variable_chooses_is_measured_case_by_case(engine, kind, item, choices):
    model, where = tacheck.loads(TURNS), "(Belt(0).done || Belt(1).done) && other <= 20"
    value = model.check(f"{kind}{{{where}}}: {item}", engine=engine).values[0].value
    cases = [model.check(f"{kind}{{{where} && turn == {n}}}: {own}").values[0].value for n, own in enumerate(choices)]
    if kind == "bounds":
        assert {v for low, high in value for v in range(low, high + 1)} == {
            v for case in cases for low, high in case for v in range(low, high + 1)
        }
    else:
        assert value == (max if kind == "sup" else min)(cases)


def test_a_variable_index_out_of_range_is_an_error():
    with pytest.raises(tacheck.RunError, match="the index 2 is outside"):
        tacheck.loads(TURNS).check("sup{other <= 20}: age[turn + 1]")


def test_a_premise_that_fails_where_the_goal_holds_fails_in_a_batch_too():
    assert against_batches(1799067766)


@pytest.mark.parametrize("engine", ["auto", "sets"])
@pytest.mark.parametrize("query", ["sup: c[2]", "inf: c[-1]", "bounds: c[2]", "sup: s[1].x[3]", "sup: s[2].x[0]"])
def test_a_measured_clock_past_its_array_is_an_error(query, engine):
    model = tacheck.loads("clock c[2]; struct { clock x[2]; } s[2]; process P() { state a; init a; } system P;")
    (result,) = model.check_all([query], engine=engine)
    assert result.error.kind == "runtime" and "index" in result.error.message


def test_a_meta_double_is_no_trouble():
    model = tacheck.loads("meta double d; process P() { state a; init a; trans a -> a { assign d = 1.5; }; } system P;")
    assert model.check("E<> P.a").verdict is Verdict.SATISFIED


def test_a_deadline_that_is_never_missed_needs_no_exact_search():
    text = one("clock x;", "a { x <= 5 }, late", "a -> a { guard x >= 2; assign x = 0; }, a -> late { guard x > 5; }")
    result = tacheck.loads(text).check("A[] not P.late", time="integer")
    assert (result.verdict, result.dense) == (tacheck.Verdict.SATISFIED, True)


def test_the_closure_proves_a_bound_that_is_met_exactly():
    text = one("clock x;", "a { x <= 5 }", "a -> a { guard x > 2; assign x = 0; }")
    result = tacheck.loads(text).check("A[] x <= 5")
    assert (result.verdict, result.search) == (tacheck.Verdict.SATISFIED, "closure")


def test_an_exit_just_after_a_clock_was_set():
    edges = "a -> b { assign x = 0; }, b -> a { guard x <= 3; }, a -> a { guard x >= 4; }"
    assert "by exits" in tacheck.loads(one("clock x;", "a, b", edges, "commit b;")).check("A[] not deadlock").proof


def test_sets_see_exits_that_only_serve_together():
    edges = "a -> b { guard x <= 3; }, a -> b { guard x >= 3; }, b -> a { guard y >= 7; assign y = 0; }"
    result = tacheck.loads(one("clock x, y;", "a { y <= 5 }, b", edges)).check("A[] not deadlock", engine="sets")
    assert (result.verdict, result.search) == (tacheck.Verdict.SATISFIED, "sets")


@pytest.mark.parametrize(("formula", "verdict"), [("P(0).inside && P(1).inside", False), ("P(0).inside", True)])
def test_a_question_about_two_processes_is_asked_of_any_two(formula, verdict):
    text = """bool lock; process P(const int[0,7] me) { int[0,5] n; state idle, inside; init idle;
        trans idle -> idle { guard !lock; assign n = (n + 1) % 6; },
              idle -> inside { guard !lock && n == 5; assign lock = true; },
              inside -> idle { assign lock = false; }; } system P;"""
    result = tacheck.loads(text).check(f"E<> {formula}")
    assert (result.verdict is tacheck.Verdict.SATISFIED, result.search == "anyone") == (verdict, not verdict)


def test_a_walk_that_starts_under_a_strict_bound_which_varies():
    text = one("clock x; int n = 1;", "a { x < n }, b", "a -> b { guard x <= 0; }, b -> a { assign n = 2; }")
    assert tacheck.loads(text).check("E<> P.b", order="random").verdict is tacheck.Verdict.SATISFIED
