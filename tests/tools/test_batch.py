"""Queries that are asked together: what they share, and that none suffers from another."""

import pytest

import tacheck
from apps.test_trouble import HUGE, NEVER
from support.subject import Subject, eager_sharing
from tacheck import Verdict
from tacheck.base.errors import InvalidError, RunError
from tacheck.language.loading import formula_of
from tacheck.native.budget import Budget, LimitReached
from tacheck.verify import tuning
from tacheck.verify.analysis.bounds import Learned
from tacheck.verify.analysis.termination import may_not_end
from tacheck.verify.engines import program
from tacheck.verify.engines.states.kernel.batch import MOST_LIVENESS
from tacheck.verify.portfolio.turns import UNLIMITED, Account
from tacheck.verify.query.options import Options
from tacheck.verify.query.spec import Spec

# Every triple of values up to TOP is reachable, and then time stops.
CUBE = """const int TOP = 40; int[0,TOP] a, b, c; clock x;
process P() { state s { x <= 1 }; init s;
  trans s -> s { guard a < TOP && x == 1; assign a++, x = 0; }, s -> s { guard b < TOP && x == 1; assign b++, x = 0; },
        s -> s { guard c < TOP && x == 1; assign c++, x = 0; }; } system P;"""
MIXED = {
    "A[] a + b + c <= 120": True,
    "E<> a + b + c > 120": False,
    "E<> a == 40 && b == 39 && c == 38": True,
    "A[] deadlock imply a + b + c == 120": True,
    "A[] not deadlock": False,
    "a == 3 --> b == 40": True,
    "A<> a + b == 81": False,
    "E<> a == b && x > 1": False,
    "sup: a + 2 * b": 120,
    "inf{a + c == 70}: c": 30,
    "sup{b == 7}: x": 1,
}


def answer(result):
    return (
        result.values[0].value if result.values else {"satisfied": True, "not satisfied": False}[result.verdict.value]
    )


def effort_of(monkeypatch, work):
    """What the engines did for it."""
    spent, spend = [], Account.spend

    def counted(account, effort):
        spent.extend([effort] * (account._parent is None))
        spend(account, effort)

    with monkeypatch.context() as patched:
        patched.setattr(Account, "spend", counted)
        work()
    return sum(spent)


def test_every_kind_of_query_in_one_call():
    results = tacheck.loads(CUBE).check_all(MIXED)
    assert {result.query: answer(result) for result in results} == MIXED
    assert [result.query for result in results] == list(MIXED) and all(result.dense for result in results)


def test_many_queries_take_little_more_work_than_one(monkeypatch):
    model, queries = tacheck.loads(CUBE), [f"A[] a + b + c != {121 + n}" for n in range(20)]
    one = effort_of(monkeypatch, lambda: model.check(queries[0]))
    assert effort_of(monkeypatch, lambda: model.check_all(queries)) < 2 * one
    monkeypatch.setenv("TACHECK_WITHOUT", "sharing")
    assert effort_of(monkeypatch, lambda: model.check_all(queries[:4])) > 3 * one


def test_a_model_is_compiled_once(monkeypatch):
    made, make = [], program.Program.__init__
    monkeypatch.setattr(program.Program, "__init__", lambda *arguments: made.append(make(*arguments)))
    model = tacheck.load("bridge")
    model.check_all(), model.check(model.queries[0])
    assert len(made) == 1


def test_by_default_they_are_the_models_own():
    model = tacheck.load("bridge")
    assert [result.query for result in model.check_all()] == model.queries
    assert model.check_all([]) == []
    with pytest.raises(InvalidError, match="list of strings"):
        model.check_all("E<> true")


def test_a_bad_query_or_one_that_fails_spoils_no_other():
    queries = ["A[] a <= 40", "E<> nobody", "A[] 100 / (a + b + c - 110) < 1000", "A[] b <= 40", "A[] a <= 40"]
    first, bad, failing, *rest = tacheck.loads(CUBE).check_all(queries)
    assert isinstance(bad.error, InvalidError) and isinstance(failing.error, RunError)
    assert sum(failing.trace.steps[-1].state.variables.values()) == 110
    assert [answer(result) for result in (first, *rest)] == [True] * 3


def test_a_query_that_hangs_holds_up_no_other():
    text = CUBE.replace("clock x;", "clock x; int steps() { int k; while (k < 3) k += a + b < 70; return k; }")
    results = tacheck.loads(text).check_all(["A[] a >= 0", "A[] b >= 0", "A[] steps() == 3"], timeout=3)
    assert [result.verdict.value for result in results] == ["satisfied", "satisfied", "unknown"]


@pytest.mark.parametrize(
    ("body", "ends"),
    [
        ("for (k = 0; k < a; k++) n += k;", True),
        ("while (n < 9) { k -= 2; n = 1; }", True),
        ("for (k = 0; k < a; k++) k = 0;", False),
        ("for (k = 0; k < a; k++) clear(k);", False),
        ("while (k < a) if (b) k++;", False),
        ("while (k < a) k += 0;", False),
        ("while (k < a) { int own; own++; }", False),
    ],
)
def test_which_loops_must_end(body, ends):
    functions = f"void clear(int &v) {{ v = 0; }} int f() {{ int k, n; {body} return n; }}"
    assert may_not_end(Subject(CUBE.replace("clock x;", f"clock x; {functions}")).query("E<> f()").target) != ends


def test_a_meta_variable_is_kept_only_for_the_queries_that_read_it():
    subject = Subject("""meta int[0,3] m; process P() { state a, b, c; init a;
        trans a -> b { assign m++; }, b -> c { assign m--; }; } system P;""")
    queries = ["A[] m <= 1", "E<> P.c", "E<> m == 2", "E<> P.b"]
    with eager_sharing():
        assert [result.verdict for result in subject.check_all(queries)] == [subject.check(q).verdict for q in queries]


def test_more_liveness_queries_than_one_search_has_marks_for():
    queries = {f"a == 1 --> a + b + c >= {n}": n <= 36 for n in range(2, MOST_LIVENESS + 12)}
    with eager_sharing():
        results = Subject(CUBE.replace("TOP = 40", "TOP = 12")).check_all(list(queries))
    assert list(map(answer, results)) == list(queries.values())


def test_an_easy_query_does_not_wait_for_a_hard_one():
    formulas = [formula_of(NEVER), formula_of("E<> a == 1")]
    answers = Subject(HUGE).verifier.answer_all(formulas, Options())
    index, result = next(answers)
    answers.close()
    assert (index, result.verdict) == (1, Verdict.SATISFIED)


def test_the_command_numbers_its_answers_and_json_keeps_their_order(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "QUERY_TURNS", (50_000, 1.5))
    (tmp_path / "huge.xta").write_text(HUGE)
    arguments = "check", "huge.xta", "-q", NEVER, "-q", "E<> a == 1", "--max-states", "300000"
    assert [line for line in cli(*arguments).out.splitlines() if line[:2] in ("1.", "2.")] == [
        "2. E<> a == 1",
        f"1. {NEVER}",
    ]
    assert [result["verdict"] for result in cli(*arguments, "--json").json["results"]] == ["unknown", "satisfied"]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_shared_search_loses_no_state_when_time_limits_cut_its_rounds(threads):
    subject = Subject(CUBE.replace("TOP = 40", "TOP = 120"))
    largest, nothing = subject.question("sup: a + b + c"), subject.question("E<> false")
    budget, cuts = Budget(timeout=0.01, threads=threads), 0
    spec = Spec(largest, batch=(largest, nothing))
    shared = subject.verifier.prepared.engines["states"].explore(spec, Learned(), budget)
    while True:
        try:
            evidence = budget.supervise(lambda: shared.run(UNLIMITED))
            break
        except LimitReached:
            cuts += 1
    assert cuts and (shared.states, evidence.best.value) == (121**3, 360)


@pytest.mark.parametrize("limit", [{"max_memory": "24M"}, {"max_states": 200_000}])
def test_a_query_that_reaches_a_limit_leaves_the_room_to_the_others(limit):
    queries = [NEVER, "E<> a == 30 && b == 0", "A[] a + b >= 0", "E<> a == 2"]
    results = tacheck.loads(HUGE).check_all(queries, **limit)
    assert [result.verdict.value for result in results] == ["unknown", "satisfied", "unknown", "satisfied"]
