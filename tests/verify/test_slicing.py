"""Answers from slices alone, and for each condition of slicing a model on which it would be wrong without."""

from functools import partial

import pytest

import tacheck
from support.differential import answer_of
from support.paths import CASES
from support.subject import Subject
from tacheck.native.budget import Budget
from tacheck.verify.analysis.effects import Effects
from tacheck.verify.analysis.influence import influence_in
from tacheck.verify.portfolio.decide import decide
from tacheck.verify.portfolio.known import Known
from tacheck.verify.portfolio.problem import Means, Problem
from tacheck.verify.portfolio.searcher import Searcher
from tacheck.verify.portfolio.slices import by_slices
from tacheck.verify.portfolio.turns import Account, finish
from tacheck.verify.proof import slicing
from tacheck.verify.query.disjuncts import disjuncts
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import Optimise
from verify.test_reductions import STEP, two

DEADLINE = ("a { x <= 3 }, b", "", "a -> b { guard x >= 2; }")
TICKING = ("a { y <= 1 }", "", "a -> a { guard y >= 1; assign y = 0; }")


def from_slices(text, formula, **details):
    """The answer, or None if slices give none."""
    subject = Subject(text)
    question, budget = subject.question(formula, **details), Budget(threads=1)
    searcher = Searcher(subject.verifier.prepared, Options(), budget)
    means = Means(Problem(searcher, Known(question), decide), searcher.engines["states"])
    conclusion = budget.supervise(partial(finish, by_slices(means, Account())))
    assert conclusion is None or conclusion.proof
    if conclusion and isinstance(question, Optimise):
        return conclusion.best.value
    return conclusion and (conclusion.run is not None) == subject.query(formula).found_means


@pytest.mark.parametrize(
    ("formula", "answer"),
    [
        ("E<> P.b", True),
        ("E<> P.b && x < 2 || y > 1", False),
        ("sup{P.a}: x", 3),
        ("A<> P.b", True),
        ("P.a --> P.b", True),
    ],
)
def test_beside_a_process_that_lets_time_pass(formula, answer):
    assert from_slices(two("clock x, y;", DEADLINE, TICKING), formula) == answer


@pytest.mark.parametrize(
    "stays",
    [
        ("a, b", "", "a -> b { }"),
        ("a { x <= 3 }, b", "", "a -> a { guard x >= 3; assign x = 0; }, a -> b { }"),
        ("c { x <= 2 }, a { x <= 2 }, b", "", "a -> c { guard x == 2; }, c -> c { }, a -> b { }"),
    ],
    ids=["waiting", "a cycle", "a Zeno run"],
)
@pytest.mark.parametrize("other", [("a { y <= 2 }", "", "a -> a { guard y >= 2; assign y = 0; }"), STEP])
def test_a_maximal_run_beside_one_in_which_time_passes(stays, other):
    assert from_slices(two("clock x, y;", stays, other), "A<> P.b") is False


def test_no_group_is_stuck():
    other = ("a { x <= 2 }", "", "a -> a { guard x >= 1; assign x = 0; }")
    assert from_slices(two("clock x, y;", other, TICKING), "A[] not deadlock") is True
    assert from_slices(two("clock x, y;", DEADLINE, TICKING), "A[] not deadlock") is None


TIME_LOCK = ("a { y <= 1 }, b", "", "b -> b { }")
ZENO = ("a", "", "a -> a { }")
COUNTS = ("a, b", "", "a -> b { assign n++; }")
OBLIGED = {
    "a time-lock elsewhere": ("others_let_time_pass", two("clock x, y;", DEADLINE, TIME_LOCK), "A<> P.b"),
    "a Zeno run elsewhere": ("others_let_time_pass", two("clock x, y;", DEADLINE, ZENO), "A<> P.b"),
    "a failure elsewhere": ("no_failure_elsewhere", two("int[0,0] n;", STEP, COUNTS), "A[] P.a || P.b"),
    "a counter that only both overflow": ("no_failure_elsewhere", two("int[0,1] n;", COUNTS, COUNTS), "A[] P.a || P.b"),
}


@pytest.mark.parametrize("name", OBLIGED)
def test_an_obligation_is_needed(monkeypatch, name):
    obligation, text, formula = OBLIGED[name]
    assert from_slices(text, formula) is None
    assert Subject(text).check(formula).verdict is not tacheck.Verdict.SATISFIED
    monkeypatch.setattr(slicing, "OBLIGATIONS", [each for each in slicing.OBLIGATIONS if each.__name__ != obligation])
    assert from_slices(text, formula) is True


@pytest.mark.parametrize("other", [TIME_LOCK, ZENO])
def test_divergent_runs_need_nothing_of_the_others(other):
    assert from_slices(two("clock x, y;", DEADLINE, other), "A<> P.b", divergent=True) is True


@pytest.mark.parametrize("formula", ["E<> P.b", "sup{P.a}: x"])
def test_a_run_needs_the_others_to_keep_up(formula):
    assert from_slices(two("clock x, y;", DEADLINE, TIME_LOCK), formula) is None


def edge(labels, marks=""):
    return ("a, b", marks, f"a -> b {{ {labels} }}")


COUPLED = {
    "a variable": two("int n;", edge("guard n == 1;"), edge("assign n = 1;")),
    "a counter that is read": two("int n;", edge("guard n == 1;"), edge("assign n++;")),
    "a reference": two("int n; void set(int &v) { v = 1; }", edge("guard n == 1;"), edge("assign set(n);")),
    "a function": two("int n[2]; int get(int i) { return n[i]; }", edge("guard get(1);"), edge("assign n[1] = 1;")),
    "an index that varies": two("int n[2], i = 1;", edge("guard n[i] == 1;"), edge("assign n[1] = 1;")),
    "a clock": two("clock x, y;", edge("guard x >= 2 && y <= 1;"), edge("assign y = 0;")),
    "a sender": two("chan c;", edge("sync c?;"), edge("sync c!;")),
    "a receiver": two("chan c;", edge("sync c!;"), edge("sync c?;")),
    "a plain channel passed as a broadcast": """chan c;
        process P() { state a, b; init a; trans a -> b { sync c!; }; }
        process T(broadcast chan &d) { state a; init a; trans a -> a { sync d?; }; }
        Q = T(c); system P, Q;""",
    "a broadcast": two("broadcast chan c;", edge("sync c?;"), edge("sync c!;")),
}


@pytest.mark.parametrize("name", COUPLED)
def test_what_can_affect_a_query_stays(name):
    assert from_slices(COUPLED[name], "E<> P.b") is None
    assert answer_of(Subject(COUPLED[name]).check("E<> P.b")) is True


def test_a_target_that_is_chosen_is_no_counter():
    copies = "int n, m; void f() { int l; (m == 0 ? l : n) = n; m = l; }"
    assert from_slices(two(copies, edge("assign f();"), edge("assign n = 1;")), "E<> m == 1") is None


@pytest.mark.parametrize("formula", ["E<> P.v == 1", "E<> P.f()", "sup: P.v"])
def test_a_query_that_reads_through_a_parameter(formula):
    text = """int g; process T(int &v) { bool f() { return v == 1; } state a; init a; }
        process Q() { state a, b; init a; trans a -> b { assign g = 1; }; }
        process R() { state a; init a; trans a -> a { }; }
        P = T(g); system P, Q, R;"""
    assert from_slices(text, formula) == 1


def test_nested_quantifiers_are_not_written_out():
    every = "exists (i : int[0,999]) exists (j : int[0,999]) exists (k : int[0,999]) a[i] && a[j] && a[k]"
    assert from_slices(two("bool a[1000];", STEP, STEP), f"E<> P.a && P.b && {every}") is False


def test_a_listener_is_left_out_unless_it_is_committed():
    def listening(marks):
        stuck = "process R() { state a; commit a; init a; }"
        return two(f"broadcast chan c; {stuck}", edge("sync c!;"), edge("sync c?;", marks), "P, Q, R")

    assert from_slices(listening(""), "E<> P.b && R.a") is False
    assert from_slices(listening("commit a;"), "E<> P.b && R.a") is None
    assert answer_of(Subject(listening("commit a;")).check("E<> P.b && R.a")) is True


def test_priorities_rule_it_out():
    assert from_slices(two("clock x, y;", DEADLINE, TICKING, "P < Q"), "A[] P.a || P.b") is None


@pytest.mark.parametrize("engine", ["states", "sets"])
def test_both_engines_gain(engine):
    model = tacheck.load(CASES / "wide" / "heartbeat.xta")
    result = model.check(model.queries[1], engine=engine, timeout=60)
    assert result.values[0].value == 246 and result.proof.startswith("By slicing")
    movers = {move.process for step in result.trace.steps for move in step.moves}
    assert result.trace.steps[-1].state.clocks["Watch(0).x"] == 246 and {"Node(1)", "Node(2)"} <= movers


@pytest.mark.parametrize(
    ("declaration", "labels"),
    [
        ("bool m[300][300];", "guard forall (i : int[0,299]) m[(u + i) % 300][u];"),
        ("chan c[300][300];", "sync c[u][u]!;"),
    ],
)
def test_who_affects_whom_is_not_worked_out_where_that_is_dear(declaration, labels):
    process = f"process P(const int[0,9] id) {{ state a; init a; trans a -> a {{ {labels} assign u++; }}; }}"
    assert influence_in(Subject(f"int u; {declaration} {process} system P;").system.network, Effects()) is None


SLOTS = """const int N = 24, GUARD = 3; typedef int[0, N - 1] id_t; broadcast chan beacon;
process Master() { clock x; state run { x <= 4000 }; init run;
  trans run -> run { guard x >= 4000; sync beacon!; assign x = 0; }; }
process Node(const id_t i) { clock x; int[0,3] heard;
  state wait { x <= 100 * i + 5 }, send { x <= 100 * i + 103 - GUARD }, listen; init wait;
  trans wait -> send { guard x >= 100 * i + 2; }, send -> listen { },
    listen -> wait { sync beacon?; assign x = 0, heard = COUNT; }, listen -> listen { sync beacon?; }; }
system Master, Node;"""


@pytest.mark.parametrize(
    ("constants", "count", "verdict"),
    [({}, "1", "satisfied"), ({"N": 4, "GUARD": 0}, "1", "not satisfied"), ({"N": 4}, "heard + 1", "error")],
)
def test_a_count_of_listeners_is_asked_of_each_pair(constants, count, verdict):
    """With 24 nodes, one beacon can be received in 16 million ways."""
    model = tacheck.loads(SLOTS.replace("COUNT", count), constants)
    (result,) = model.check_all(["A[] (sum (i : id_t) Node(i).send) <= 1"], max_memory="1G")
    assert result.verdict.value == verdict


def served(server):
    """Two senders, of which only the second can miss its time, and a process that listens to both."""
    return f"""broadcast chan beat[2]; clock quiet[2]; int[0,1] late[2];
        process N(const int[0,1] i) {{ clock x; state a {{ x <= 1 + 2 * i }}; init a;
            trans a -> a {{ guard x >= 1; sync beat[i]!; assign x = 0; }}; }}
        process S() {{ state a {{ forall (i : int[0,1]) quiet[i] <= 2 }}, b; init a;
            trans a -> a {{ select i : int[0,1]; sync beat[i]?; assign quiet[i] = 0; }},
                  a -> a {{ select i : int[0,1]; guard quiet[i] >= 2; assign quiet[i] = 0, late[i] = 1; }} {server}; }}
        system N, S;"""


@pytest.mark.parametrize(
    ("server", "formula", "truth", "sliced"),
    [
        ("", "E<> late[0] == 1", False, False),
        ("", "E<> late[1] == 1", True, None),
        (", a -> a { guard late[1] == 1; assign late[0] = 1; }", "E<> late[0] == 1", True, None),
        (", a -> b { guard late[1] == 1; }, b -> b { assign late[0] = 1; }", "E<> late[0] == 1", True, None),
        (", a -> a { guard late[1] == 1; assign late[1]++; }", "E<> late[0] == 1", "error", None),
        (", a -> a { guard late[1] == 0; assign late[1]++; }", "E<> late[0] == 1", False, False),
    ],
)
def test_loops_for_other_processes_are_left_out(server, formula, truth, sliced):
    assert from_slices(served(server), formula) is sliced
    (result,) = tacheck.loads(served(server)).check_all([formula])
    assert ("error" if result.error else answer_of(result)) == truth


def test_a_loop_that_changes_nothing_lets_its_process_stay():
    text = """broadcast chan go[2];
        process N(const int[0,1] i) { state a, b; init a; trans a -> b { sync go[i]!; }; }
        process S() { state a, b; init a;
            trans a -> b { sync go[0]?; }, a -> a { select i : int[0,1]; sync go[i]?; }; }
        system N, S;"""
    assert from_slices(text, "E<> N(0).b && S.a") is None
    assert from_slices(text, "E<> N(0).a && S.b") is False


def test_six_nodes_that_share_a_monitor():
    model = tacheck.load(CASES / "limits" / "monitor.xta", {"N": 6})
    result = model.check(model.queries[0], max_states=100_000)
    assert result.verdict is tacheck.Verdict.SATISFIED and "slicing" in result.proof


def test_a_run_is_found_where_a_broadcast_has_a_billion_audiences():
    text = """broadcast chan go; process M() { state a; init a; trans a -> a { sync go!; }; }
        process R(const int[0,29] i) { state a, b; init a; trans a -> a { sync go?; }, a -> b { sync go?; }; }
        system M, R;"""
    assert tacheck.loads(text).check("E<> R(0).b && R(1).a", max_memory="50M").verdict is tacheck.Verdict.SATISFIED


def test_symmetry_sets_apart_each_value_that_an_alternative_names():
    subject = Subject("process P(const int[0,4] i) { state a, b; init a; trans a -> b { }; } system P;")
    first, second, *_ = disjuncts(subject.question("E<> exists (i : int[0,4]) P(i).b").target)
    (symmetry,) = subject.verifier.prepared.facts.symmetries((first, second))
    assert len(symmetry.values) == 3
