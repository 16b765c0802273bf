"""`tacheck audit`, and what `check` says of the same mistakes."""

import pickle
from collections import Counter
from unittest.mock import patch

import pytest

import tacheck
from support.audits import against_audit, against_audit_of_locks, against_audit_with_stopwatches
from support.subject import Subject, eager_help
from tacheck.tools.audit import gaps
from tacheck.tools.audit.causes import first_causes
from tacheck.tools.audit.gaps import Gaps
from tacheck.verify import tuning
from verify.test_reductions import one, two

ENGINES = pytest.mark.parametrize("engine", ["states", "sets"])
GRILL = one(
    "clock x;",
    "a, bake { x <= 6 }, grill { x <= 4 }, burnt",
    """a -> bake { assign x = 0; }, bake -> a { guard x >= 5; },
    a -> grill { assign x = 0; }, grill -> burnt { guard x >= 7; }""",
)
COUNTER = one("int[0,100000] n;", "a, b", "a -> a { guard n < 100000; assign n++; }, a -> b { guard n < 0; }")


def causes(audit):
    return [(finding.kind, finding.subject) for finding in audit.findings if finding.follows_from is None]


def of_kind(audit, kind):
    return [finding for finding in audit.findings if finding.kind == kind]


def test_agrees_with_the_regions_on_time_locks():
    counts = sum(map(against_audit_of_locks, range(27)), Counter())
    assert all(counts[what] for what in ("Zeno loops", "between ticks", "free of time-locks", "deadlock")), counts


@pytest.mark.slow
def test_agrees_with_the_regions_on_other_networks():
    counts = sum(map(against_audit, range(16)), Counter())
    assert all(counts[what] for what in ("timelock", "unreached", "unfired", "vacuous")), counts


def test_agrees_with_whole_and_half_delays_where_clocks_stop():
    counts = sum(map(against_audit_with_stopwatches, range(2, 10)), Counter())
    assert counts["timelock with stopwatches"] and counts["deadlock with stopwatches"], counts


def test_agrees_where_only_the_ticks_are_stuck_below_a_strict_bound():
    assert against_audit_with_stopwatches(1798544259)["stopwatches"]


# Time-locks


@ENGINES
@pytest.mark.parametrize(
    ("text", "subject", "words"),
    [
        (GRILL, "P.grill", "Time stops at 4: P.grill has the invariant x <= 4, and no edge"),
        (one("clock x;", "a { x <= 3 }", "a -> a { }"), "P.a", "Time stops at 3"),
        (one("clock x;", "a { x <= 0 }", "a -> a { assign x = 0; }"), "P.a", "Time stops at 0"),
        (one("clock x;", "a { x < 3 }", "a -> a { }"), "P.a", "Zeno"),
        (one("clock x, y;", "a { x < 3 }", "a -> a { guard y > 0; assign y = 0; }"), "P.a", "ever less time"),
        (one("clock x;", "a { x <= 3 }", "a -> a { assign x = 3; }"), "P.a", "in no time"),
        (one("", "a, b, c", "a -> b { }, b -> c { }, c -> b { }", "urgent b, c;"), "P.", "is urgent"),
        (one("urgent broadcast chan go;", "a", "a -> a { sync go!; }"), "P.a", "the urgent channel go"),
        (
            one(
                "clock x;",
                "a, b, c",
                "a -> b { }, b -> b { }, b -> c { guard x <= 1; }, b -> c { guard x >= 2; }",
                "urgent b;",
            ),
            "P.b",
            "Time stops at 3/2",
        ),
    ],
)
def test_a_time_lock_is_found(engine, text, subject, words):
    (finding,) = of_kind(Subject(text).audit(engine=engine), "timelock")
    assert finding.subject.startswith(subject) and words in finding.message and finding.dense


@ENGINES
@pytest.mark.parametrize(
    "text",
    [
        one("clock x;", "a { x <= 3 }", "a -> a { }, a -> a { guard x >= 3; assign x = 0; }"),
        one("clock x;", "a { x < 1 }", "a -> a { guard x > 0; assign x = 0; }"),
        one(
            "int[0,5] n;",
            "a, b",
            "a -> a { guard n < 5; assign n++; }, a -> b { guard n == 5; }, b -> b { }",
            "commit a;",
        ),
    ],
)
def test_a_loop_that_can_be_left_is_no_time_lock(engine, text):
    audit = Subject(text).audit(engine=engine)
    assert audit.complete and not audit.findings


def test_each_location_that_stops_time_is_reported():
    text = one(
        "clock x;", "a, b { x <= 1 }, c { x <= 2 }, d", "a -> b { }, a -> c { }, c -> c { }, a -> d { }", "commit d;"
    )
    assert sorted(finding.subject for finding in of_kind(Subject(text).audit(), "timelock")) == ["P.b", "P.c", "P.d"]


def test_one_search_settles_a_sound_closed_model():
    subject = Subject(one("clock x;", "a { x <= 5 }, b", "a -> b { guard x >= 2; }, b -> a { assign x = 0; }"))
    engine = subject.verifier.prepared.engines["states"]
    with patch.object(engine, "explore", wraps=engine.explore) as explore:
        assert subject.audit(["P.a --> P.b"]).complete
    assert explore.call_count == 1


def test_large_constants_and_many_processes():
    assert tacheck.load("fischer", {"N": 12}).audit(max_states=20_000).complete
    text = one("clock x, y;", "a { x <= 900001 }", "a -> a { guard y >= 7001; assign y = 0; }, a -> a { }")
    assert of_kind(Subject(text).audit(max_states=200_000), "timelock")


# Deadlocks


@ENGINES
def test_a_finished_model_is_told_from_a_stuck_one(engine):
    text = one("int n;", "a, done, b, c", "a -> done { }, a -> b { }, b -> c { }, c -> done { guard n > 0; }")
    finished, stuck = of_kind(Subject(text).audit(engine=engine), "deadlock")
    assert (finished.subject, stuck.subject) == ("P.done", "P.c")
    assert "finished" in finished.message and "stuck" in stuck.message and "n > 0" in stuck.blocked[0].reason


def test_a_deadlock_in_which_time_stops_follows_from_the_time_lock():
    audit = Subject(GRILL).audit()
    assert causes(audit) == [("timelock", "P.grill"), ("unfired", "P: grill -> burnt")]
    assert of_kind(audit, "deadlock")[0].follows_from == 0


# Locations and edges


@pytest.mark.parametrize(
    ("text", "expected", "words"),
    [
        (one("", "a, b, c", "a -> a { }, b -> c { }, c -> b { }"), ("unreached", "P.b"), "no edge into it"),
        (one("chan c;", "a, b", "a -> a { }, a -> b { sync c!; }"), ("unfired", "P: a -> b"), "no other process has"),
        (
            two(
                "chan c; int n;",
                ("a, b", "", "a -> b { sync c?; }"),
                ("a", "", "a -> a { }, a -> a { guard n > 0; sync c!; }"),
            ),
            ("unfired", "Q: a -> a"),
            "n > 0 never holds",
        ),
        (
            two(
                "chan c; int n;",
                ("a, b", "", "a -> b { sync c!; }"),
                ("a", "", "a -> a { }, a -> a { guard n > 0; sync c?; }"),
            ),
            ("unfired", "Q: a -> a"),
            "n > 0 never holds",
        ),
        (
            two(
                "int n;", ("a, b", "", "a -> b { guard n == 1; }"), ("a, b", "", "a -> a { }, b -> a { assign n = 1; }")
            ),
            ("unreached", "Q.b"),
            "no edge leads there",
        ),
        (
            two("clock x;", ("a, b", "", "a -> b { guard x >= 8; }"), ("a { x <= 3 }", "", "a -> a { }")),
            ("timelock", "Q.a"),
            "Zeno",
        ),
    ],
)
def test_only_the_first_cause_stands_by_itself(text, expected, words):
    audit = Subject(text).audit()
    assert causes(audit) == [expected] and len(audit.findings) > 1
    assert words in next(finding for finding in audit.findings if finding.follows_from is None).message


def test_a_guard_that_its_own_invariant_rules_out_is_not_blamed_on_another_process():
    text = two("clock x, y;", ("a { x < 8 }, b", "", "a -> b { guard x >= 8; }"), ("a { y <= 3 }", "", "a -> a { }"))
    (unfired,) = of_kind(Subject(text).audit(), "unfired")
    assert unfired.follows_from is None and "P.a has the invariant x < 8" in unfired.message


@pytest.mark.parametrize(
    ("guard", "words"),
    [("on", "the guard on is false."), ("!(n == 0 && !on)", "the guard is false, as n == 0 && !on is true (n = 0")],
)
def test_the_example_says_what_is_false(guard, words):
    audit = Subject(one("bool on; int n;", "a", f"a -> a {{ }}, a -> a {{ guard {guard}; }}")).audit()
    assert words in audit.findings[0].message


def test_an_edge_that_was_not_looked_into_says_what_it_needs():
    text = two("chan c; int n;", ("a", "", "a -> a { guard n > 0; sync c!; }"), ("a", "", "a -> a { sync c?; }"))
    text = text.replace("system", "process R() { state a; init a; trans a -> a { sync c!; }; } system R,")
    with patch.object(gaps, "_MOST_PROBES", 0):
        (unfired,) = Subject(text).audit().findings
    assert unfired.message == "No run takes it. It needs the guard n > 0 and a process that receives on c."


def test_the_doubt_names_a_stopwatch_that_is_compared():
    text = one("clock w, x;", "a { w' == 0 }, b { x' == 0 }, c", "a -> b { }, b -> a { }, a -> c { guard x <= -1; }")
    assert of_kind(Subject(text).audit(time="integer"), "unfired")[0].reason.startswith("x' == 0")


def test_one_of_those_that_only_follow_from_each_other_is_a_cause():
    follows = {"late": ["a"], "a": ["b"], "b": ["a"], "root": [], "leaf": ["root"]}
    first = first_causes(list(follows), follows, lambda _: 0)
    assert first == {"late": "a", "a": "a", "b": "a", "root": "root", "leaf": "root"}


TOKEN = """typedef int[0,2] id_t; id_t turn = 1;
process P(const id_t me) { state a, b; init a; trans a -> b { guard turn == me; }, b -> a { assign turn = me; }; }
system P;"""


def test_a_template_is_reported_once_with_its_instances():
    with eager_help():  # with symmetry, which the initial state does not share
        audit = Subject(TOKEN).audit()
    (cause,) = (finding for finding in audit.findings if finding.follows_from is None)
    assert (cause.subject, cause.instances, cause.dense) == ("P: a -> b", ("P(0)", "P(2)"), True)
    (coverage,) = audit.coverage
    assert (coverage.locations[1].by, coverage.locations[1].never) == (("P(1)",), ("P(0)", "P(2)"))


def test_a_branchpoint_is_no_location():
    text = one("", "a, b", "a -> p { }, p -> a { }, p -> b { }, b -> a { }", "branchpoint p;")
    assert not Subject(text).audit().findings


def test_what_is_not_proven_says_so():
    text = one(
        "clock x;", "a, b", "a -> a { }, a -> a { assign x = 0; }, b -> a { guard x > 1; }, a -> b { guard x < 0; }"
    )
    assert all(finding.dense for finding in Subject(text).audit().findings)
    audit = Subject(text).audit(time="integer")
    assert not audit.complete and "strict" in of_kind(audit, "unfired")[0].reason


# Queries

VALVE = one("clock x; int n;", "a { x <= 5 }, b", "a -> a { guard x >= 2; assign x = 0; }, a -> b { guard x >= 6; }")
VACUOUS = [
    "P.b --> false",
    "A[] P.b imply false",
    "A[] P.b imply n == 1 || x > 9 or false",
    "A[] forall (i : int[1,2]) n == i imply P.b",
    "A[] (P.b imply false) && (P.a imply (n > 0 imply false))",
    "A[] P.a && x > 5 imply false",
]
EARNEST = ["P.a --> P.a", "A[] P.a imply x <= 5", "A[] !P.b", "A[] deadlock imply P.b", "A[] P.a || P.b", "sup: n"]
EARNEST += ["A[] P.a imply P.b || x <= 5", "A[] deadlock imply P.b || P.a"]


@ENGINES
def test_vacuous_queries(engine):
    audit = Subject(VALVE).audit([*VACUOUS, *EARNEST], engine=engine)
    assert [finding.subject for finding in of_kind(audit, "vacuous")] == VACUOUS and audit.complete


def test_statistical_queries_are_passed_over(cli, tmp_path):
    (tmp_path / "m.xta").write_text(one("clock x;", "a { x <= 1 }", "a -> a { assign x = 0; }"))
    (tmp_path / "m.q").write_text("Pr[<=5](<> x > 9 imply false)\nsimulate [<=5] { x }\nE[<=5; 10](max: x)\n")
    outcome = cli("audit", "m.xta")
    assert (outcome.code, outcome.err) == (0, "") and outcome.out.startswith("no findings;")


@ENGINES
def test_check_tells_of_a_premise_that_never_held(engine):
    results = Subject(VALVE).check_all([*VACUOUS[:-1], *EARNEST], engine=engine)
    told = [result.query for result in results if any("tacheck audit" in each.message for each in result.warnings)]
    assert told == VACUOUS[:-1]


@ENGINES
def test_check_tells_that_time_can_stop(engine):
    (warning,) = Subject(GRILL).check("A[] !P.burnt", engine=engine).warnings
    assert "time can stop" in warning.message and "tacheck audit" in warning.message
    between = one("clock x;", "a { x < 1 }, b, c", "a -> b { guard x > 0; }")
    assert not any("can stop" in each.message for each in Subject(between).check("A[] !P.c", engine=engine).warnings)


# The command


def test_the_exit_codes(cli, tmp_path):
    failing = one("int[0,1] n;", "a", "a -> a { assign n++; }")
    for name, text in {"grill": GRILL, "counter": COUNTER, "failing": failing}.items():
        (tmp_path / f"{name}.xta").write_text(text)
    assert cli("audit", "fischer").code == 0
    found = cli("audit", "grill.xta")
    assert found.code == 1 and "grill.xta:" in found.out and "2 findings" in found.out and "As a result" in found.out
    assert cli("audit", "fischer", "-q", "A[] nonsense").code == 2
    cut = cli("audit", "counter.xta", "--max-states", 50, "--json")
    assert (cut.code, cut.json["complete"], cut.json["findings"]) == (3, False, [])
    assert cut.json["coverage"][0]["edges"][1]["unknown"] == ["P"] and "limit on states" in cut.json["reasons"][0]
    failed = cli("audit", "failing.xta", "--json")
    assert (failed.code, failed.json["complete"], len(failed.json["error"]["trace"]["steps"])) == (4, False, 1)


def test_ctrl_c_keeps_what_was_found(cli, tmp_path):
    (tmp_path / "grill.xta").write_text(GRILL)
    with patch.object(Gaps, "probe", side_effect=KeyboardInterrupt):
        outcome = cli("audit", "grill.xta", "--json", "-q", "P.burnt --> P.a")
    assert (outcome.code, outcome.json["complete"], outcome.json["findings"][0]["kind"]) == (130, False, "timelock")


def test_a_time_limit_keeps_what_was_found():
    edges = "a -> b { }, a -> a { assign n++; }, a -> a { assign m++; }"
    wide = "int[-2147483648,2147483647]"
    with patch.object(tuning, "AUDIT_TURNS", (1000, 1.5)):
        audit = tacheck.loads(one(f"{wide} n, m;", "a, b", edges, "commit b;")).audit(timeout=1.5)
    assert causes(audit) == [("timelock", "P.b")] and "time limit" in audit.reasons[0]


def test_an_audit_can_be_sent_to_another_process():
    audit = tacheck.loads(GRILL).audit()
    assert pickle.loads(pickle.dumps(audit)) == audit
