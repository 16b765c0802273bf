"""What a verdict is worth, and why it came out so."""

from fractions import Fraction

import pytest

import tacheck
from support.paths import CASES
from support.subject import Subject
from tacheck import Verdict


def case(name):
    return tacheck.load(CASES / f"{name}.xta")


def only(result):
    (explanation,) = result.explanations
    return explanation


@pytest.mark.parametrize(
    ("name", "kind", "message", "reasons"),
    [
        ("deadlock-at-start", "waiting for ever", "time goes on", ["to receive on ask", "to receive on tell"]),
        ("finished-is-not-stuck", "finished", "A[] deadlock imply Task.Done", ["no edge leaves"]),
        (
            "guard-does-not-force",
            "waiting for ever",
            "invariant x <= 5 on Lamp.On",
            ["too late for the guard x == 5 (x = 6)"],
        ),
        ("timelock-target-invariant", "time stopped", "stops at 8", ["invariant x <= 5 of Job.Running (x = 6)"]),
        (
            "timelock-hides-miss",
            "time stopped",
            "stops at 4",
            ["Monitor, is never ready", "needs more time", "x >= 10"],
        ),
    ],
)
def test_deadlocks(name, kind, message, reasons):
    explanation = only(case(f"pitfalls/{name}").check("A[] not deadlock"))
    assert explanation.kind == kind and message in explanation.message
    assert all(reason in edge.reason for reason, edge in zip(reasons, explanation.blocked, strict=True))


def test_a_false_guard_and_a_committed_process():
    model = tacheck.loads("""int v[2] = {1, 5};
        process P() { state s; commit s; init s; trans s -> s { select i : int[0,1]; guard v[0] > 0 && v[i] == 3; }; }
        process Q() { state s; init s; trans s -> s { }; } system P, Q;""")
    first, second = only(model.check("A[] not deadlock")).blocked
    assert first.reason == "no select value works; with i = 0, the guard v[0] == 3 is false (v[0] = 1)"
    assert second.reason == "P is in the committed location s and must move first"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (
            "A[] forall (i : id_t) (load[i] >= 0 && load[i] <= 2)",
            "for i = 2, because load[2] <= 2 is false (load[2] = 3)",
        ),
        ("A[] not exists (i : id_t) load[i] == 3", "for i = 2, because load[2] == 3 is true (load[2] = 3)"),
        ("A[] Feed.S imply (load[0] <= 1 && load[1] < 2)", "because load[1] < 2 is false (load[1] = 2)"),
        ("A[] load[0] == 0 || !Feed.S", "(load[0] = 1, Feed is in S)"),
    ],
)
def test_the_false_part(query, message):
    assert message in only(case("pitfalls/which-conjunct").check(query)).message


def test_a_missed_deadline_gives_the_earliest_time():
    result = tacheck.load("bridge").check("E<> forall (i : id_t) Walker(i).far && now <= 16")
    assert result.verdict is Verdict.NOT_SATISFIED and only(result).message.endswith("now = 17.")


@pytest.mark.parametrize(
    ("body", "kind", "loop"),
    [
        ("trans s -> s { guard x >= 2; assign x = 0; };", "cycle", 0),
        ("trans s -> s { };", "cycle without time", 0),
        ("trans s -> free { guard x >= 1; };", "waiting for ever", None),
        ("trans s -> goal { guard x >= 3; };", "time stopped", None),
    ],
)
def test_kinds_of_liveness_counterexample(body, kind, loop):
    text = f"clock x; process P() {{ state s {{ x <= 2 }}, free, goal; init s; {body} }} system P;"
    result = tacheck.loads(text).check("A<> P.goal")
    assert (only(result).kind, result.trace.loop) == (kind, loop)


def test_a_verdict_that_rests_on_time_stopping_warns():
    (warning,) = case("pitfalls/timelock-hides-miss").check("A[] not Monitor.Missed").warnings
    assert "time cannot pass 4" in warning.message
    assert not case("pitfalls/guard-does-not-force").check("A[] x >= 0").warnings


@pytest.mark.parametrize(
    ("name", "query", "reason"),
    [
        ("time/fischer_strict", "A[] !(P1.cs && P2.cs)", "the guard x > K on line 13 is strict"),
        ("time/half_open_upper", "E<> P.c", "the guard x < 1 on line 7 is strict"),
        ("time/broadcast_gap", "E<> Snd.b && Rcv.a", "a broadcast is missed where x <= 0 on line 13"),
        ("time/priority_gap", "E<> Low.b", "by priority"),
        ("time/stopwatch_half", "E<> P.d", "s' == 0 on line 4"),
        ("time/query_strict", "A[] (x <= 2 || x >= 3)", "the query's bound x <= 2"),
        ("time/deadlock_missed", "A[] not deadlock", "stuck between whole time units"),
    ],
)
def test_an_unproven_answer_names_its_cause(name, query, reason):
    result = case(name).check(query, time="integer")
    assert not result.dense and reason in result.reason


def test_delays_are_as_simple_as_they_can_be(cli, tmp_path):
    (tmp_path / "m.xta").write_text("""clock x; process P() { state a, b, c, d; init a;
        trans a -> b { guard x > 1; }, b -> c { guard x > 3 && x < 4; }, c -> d { guard x > 6; }; } system P;""")
    (result,) = cli("check", "m.xta", "-q", "E<> P.d", "--json").json["results"]
    assert [step["time"] for step in result["trace"]["steps"]] == [2, "7/2", 7]
    assert "happens only between whole time units" in cli("check", "m.xta", "-q", "E<> P.d").out


def test_bounds_that_are_not_attained():
    model = case("time/bounds_not_attained")
    values = [model.check(query).values[0] for query in ("sup{P.a}: x", "inf{P.b}: x", "inf{P.a}: x", "sup{false}: x")]
    assert [(value.value, value.attained) for value in values] == [(3, False), (1, False), (0, True), (None, False)]
    fastest = model.check("E<> P.b", trace="fastest")
    assert 1 < fastest.trace.steps[-1].time <= Fraction(11, 10)
    assert "every run takes more than 1" in fastest.explanations[-1].message


def test_a_trigger_that_fails_later_on_does_not_spoil_the_run():
    text = "int n = 1; process P() { state a, b; urgent a; init a; trans a -> b { assign n = 0; }; } system P;"
    results = [Subject(text).check("1 / n == 1 --> false", order="random", seed=seed) for seed in range(8)]
    assert {result.verdict for result in results} == {Verdict.NOT_SATISFIED, Verdict.ERROR}
    assert all(len(result.trace.steps) == 1 for result in results)


@pytest.mark.parametrize(
    ("guard", "reason"),
    [
        ("x == 6 && stocked", "the guard stocked is false"),
        ("x >= 2 && (x <= 9 && n > LOW) && x >= 3", "the guard n > LOW is false (n = 0, LOW = 2)"),
        ("forall (i : int[0,1]) (x >= i + 1 && v[i].i == 0)", "the guard v[1].i == 0 is false (v[1].i = 4)"),
        ("!stocked imply (x >= 1 && n == 1)", "the guard n == 1 is false (n = 0)"),
    ],
)
def test_a_guard_is_blamed_on_what_waiting_cannot_mend(guard, reason):
    model = tacheck.loads(f"""clock x; bool stocked; int n; const int LOW = 2;
        struct {{ int i; }} v[2] = {{{{0}}, {{4}}}};
        process P() {{ state s {{ x <= 6 }}; init s; trans s -> s {{ guard {guard}; }}; }} system P;""")
    assert only(model.check("A[] not deadlock")).blocked[0].reason == reason


@pytest.mark.parametrize(
    ("predicate", "message"),
    [
        ("n /* imply */ || (n == 0 && n == 2)", "n /* imply */ || (n == 0 && n == 2) is false (n = 0)"),
        ("notice && x >= 0 && n == 1", "n == 1 is false (n = 0)"),
        ("!(n == 0 || x > 1)", "!(n == 0 || x > 1) is false (n = 0, x = 0)"),
    ],
)
def test_the_false_part_does_not_depend_on_how_the_text_reads(predicate, message):
    model = tacheck.loads("clock x; int n; bool notice = true; process P() { state s; init s; } system P;")
    assert only(model.check(f"A[] {predicate}")).message == f"It fails because {message}."
