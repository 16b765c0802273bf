"""The rarer parts of UPPAAL's language: each kind in tests/cases/gaps and advice, in the forms that its case lacks."""

import math

import pytest

import tacheck
from language.test_language import IDLE, after, edge, holds
from support.subject import eager_help
from tacheck import Verdict
from tacheck.language.loading import load_text


def value(text, query, **options):
    result = tacheck.loads(text).check(query, **options)
    assert result.dense
    return result.values[0].value


def messages(text):
    return [warning.message for warning in tacheck.loads(text).warnings]


ENGINES = pytest.mark.parametrize("engine", ["states", "sets"])
BOX = "typedef struct { int f; int g; } box;"


@pytest.mark.parametrize(
    ("declarations", "updates", "expected"),
    [
        ("int a[2], i;", "(a[i++] = 5)++", {"a[0]": 6, "a[1]": 0, "i": 1}),
        ("int a, b;", "(a ? a : ++b) *= 7", {"a": 0, "b": 7}),
        ("int a; void f(int &r) { r *= 3; }", "f(a += 2), ++ ++a", {"a": 8}),
        (BOX + "box p; const box K = {1, 2};", "(p = K).g = 9", {"p.f": 1, "p.g": 9}),
        ("int a[1], n; const int K[1] = {4};", "n = (a = K)[0] + ((a = K) == K)", {"a[0]": 4, "n": 5}),
        ("int[0,5] n; int m; void f(const int &r) { n = 5; m = r; }", "f(n)", {"n": 5, "m": 5}),
        (BOX + "box p; void f(const int &r) { p.f = 3; p.g = r; }", "f(p.f)", {"p.f": 3, "p.g": 3}),
        ("int n; void f(const int &r) { n = 5; n = r; }", "f(n + 1)", {"n": 1}),
        ("bool a = true, b = true;", "a <<= 1, b /= 2", {"a": True, "b": False}),
        ("int n; int[0,3] a[1] = {2}; const int K[1] = {70000};", "n = (n ? a : K)[0] / 10", {"n": 7000, "a[0]": 2}),
        ("int[1,3] a[3] = {2};", "a[0]++", {"a[0]": 3, "a[1]": 1, "a[2]": 1}),
        (
            "struct { int a, b; struct { int x, y; } c; } v = { b: 1, { y: 2, x: 3 }, a: 4 };",
            "v.a++",
            {"v.a": 5, "v.b": 1, "v.c.x": 3, "v.c.y": 2},
        ),
        ("int n;", "cost++, n = 1, cost = 2 * n", {"n": 1}),
    ],
)
def test_updates(declarations, updates, expected):
    assert after(declarations, updates) == expected


# Clocks

JOBS = """
typedef struct { int[0,9] limit; struct { clock age; bool on; } part[2]; clock total; } job_t;
job_t job[2] = {{3, {{0, false}, {1, true}}, 0}, {5, {{0, false}, {2, true}}, 10}};
void renew(job_t &j) { j.part[1].age = 0; j.limit++; }
process Worker(job_t &own) {
  struct { clock spent; } log;
  state busy { own.part[1].age <= own.limit }, again { own.part[1].age <= own.limit }, done; urgent done; init busy;
  trans busy -> again { guard own.part[1].age == own.limit; assign renew(own); },
        again -> done { guard own.part[1].age == own.limit; };
}
W = Worker(job[WHICH]); system W;
"""


@ENGINES
@pytest.mark.parametrize(("which", "spent", "total"), [(0, 2 + 4, 2 + 4), (1, 3 + 6, 13 + 6)])
def test_clocks_in_structs(which, spent, total, engine):
    text = JOBS.replace("WHICH", str(which))
    assert value(text, "sup{W.done}: W.log.spent", engine=engine) == spent
    result = tacheck.loads(text).check(f"E<> W.done && W.own.total == {total}", engine=engine)
    assert result.trace.steps[-1].state.clocks[f"job[{which}].total"] == total
    assert result.trace.initial.clocks["job[1].part[1].age"] == 2


STAGGERED = """
clock now; int[0,3] first;
process P(const int[1,3] me) {
  clock x = 10 * me + 1;
  state s { x <= 40 }, t; init s; trans s -> t { guard x >= 40; assign first = first ? first : me; };
} system P;
"""


@ENGINES
def test_clocks_that_start_late(engine):
    model = tacheck.loads(STAGGERED)
    assert value(STAGGERED, "inf{P(1).t}: now", engine=engine) == 29
    assert value(STAGGERED, "inf: P(3).x", engine=engine) == 31
    for query in ("A[] first == 0 || first == 3", "A[] P(3).x - P(1).x == 20", "A[] P(2).x > 20"):
        result = model.check(query, engine=engine)
        assert (result.verdict, result.dense) == (Verdict.SATISFIED, True)
    trace = model.check("E<> P(2).t && P(1).x > 30", engine=engine).trace
    assert trace.initial.clocks == {"now": 0, "P(1).x": 11, "P(2).x": 21, "P(3).x": 31}
    assert all(step.state.clocks["P(1).x"] == 11 + step.time for step in trace.steps)


def test_like_processes_whose_clocks_start_apart_keep_their_identities():
    text = """clock x[5] = {1, 4, 0, 3, 2};
    process P(const int[0,4] i) { state s { x[i] <= 6 }, t; init s; trans s -> t { guard x[i] >= 6; }; } system P;"""
    with eager_help():
        result = tacheck.loads(text).check("E<> forall (i : int[0,4]) P(i).t", engine="states")
    assert [step.moves[0].process for step in result.trace.steps] == [f"P({i})" for i in (1, 3, 4, 0, 2)]


def test_a_late_clock_must_keep_the_first_invariant():
    with pytest.raises(tacheck.InvalidError, match="breaks the invariant"):
        tacheck.loads("clock x = 6; process P() { state s { x <= 5 }; init s; } system P;")
    assert holds("clock x = 6; process P() { state s { x >= 5 }; init s; } system P;", "E<> P.s")


# Hooks, branchpoints and special functions

LOGGED = """
int32_t log; void note(int digit) { log = 10 * log + digit; } KIND chan c;
before_update { note(1) }
process R(const int[3,4] me) { state s, t; init s; trans s -> t { guard me <= HEARS; sync c?; assign note(me); }; }
process S() { state s, t; branchpoint b; init s; trans s -> b { sync c!; assign note(2); }, b -> t { }; }
after_update { note(8), note(9) }
system R, S;
"""


@ENGINES
@pytest.mark.parametrize(("kind", "hears", "log"), [("", 3, 12389), ("broadcast", 4, 123489), ("broadcast", 0, 1289)])
def test_hooks_run_once_round_a_whole_synchronisation(kind, hears, log, engine):
    text = LOGGED.replace("KIND", kind).replace("HEARS", str(hears))
    assert value(text, "sup: log", engine=engine) == value(text, "inf{S.t}: log", engine=engine) == log


def test_guards_come_before_the_hooks_and_invariants_after():
    text = """int n; before_update { n = 1 } after_update { n = 2 }
    process P() { state s, t { n == 2 }; init s; trans s -> t { guard n == 0; }; } system P;"""
    assert holds(text, "E<> P.t")


@pytest.mark.parametrize("hook", ["before_update", "after_update"])
def test_a_process_that_only_runs_a_hook_is_not_sliced_away(hook):
    text = f"""int[0,9] steps; broadcast chan c; {hook} {{ steps = (steps + 1) <? 9 }}
    process Busy() {{ state s; init s; trans s -> s {{ sync c!; }}; }}
    process P() {{ state s, t; init s; trans s -> t {{ guard steps == 7; }}; }} system Busy, P;"""
    with eager_help():
        assert holds(text, "E<> P.t")


def test_hooks_run_once_past_a_branchpoint_that_stays():
    text = """int n; before_update { n += 1 } after_update { n += 10 } process P() {
    state s, t; branchpoint b; init s; trans s -> b { }, b -> t { guard n > 0; }; } system P;"""
    assert value(text, "sup: n") == 11


def test_selects_on_both_sides_of_two_branchpoints():
    text = """int n; process P() { state s, t; branchpoint a, b; init s; trans
    s -> a { select i : int[1,2]; assign n = i; }, a -> b { select i : int[0,3]; assign n = 10 * n + i; },
    b -> t { select k : int[4,5]; assign n = 10 * n + k; }; } system P;"""
    assert (value(text, "inf{n}: n"), value(text, "sup: n")) == (104, 235)


def test_special_functions_make_the_initial_state():
    text = """meta int log; clock x; void note(int digit) { log = 10 * log + digit; }
    void __ON_BEGIN__() { note(4); x = 3; } void __ON_END__() { note(5); }
    void __ON_CONSTRUCT__() { double half = 0.5; note(fint(2 * half)); }
    process P(const int[2,3] me) { meta int own; void __ON_CONSTRUCT__() { note(me); own = me; } state s; init s; }
    system P;"""
    assert holds(text, "A[] log == 1234 && P(3).own == 3 && x >= 3")
    with pytest.raises(tacheck.InvalidError, match="in __ON_BEGIN__, division by zero"):
        tacheck.loads("int n; void __ON_BEGIN__() { n = 1 / n; }" + IDLE)


# Doubles

REALS = """
typedef double real; const real W[3] = {0.25, 1, 2.5}; const struct { double rate; int n; } S = {1.5, 4};
int ticks(double seconds) { return fint(round(seconds * 1000)); }
double mean(const real &v[3]) { double t; for (i : int[0,2]) t = t + v[i]; return t / 3; }
"""


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("fint(-2.7)", -2),
        ("fint(W[1] / 2 * 100)", 50),
        ("fint(S.rate * S.n)", 6),
        ("ticks(0.0125) + ticks(2)", 2013),
        ("fint(100 * mean(W))", 125),
        ("fint(sum (i : int[0,2]) W[i] * 4)", 15),
        ("(W[0] < 0.3) + (W[1] == 1) + signbit(-0.0)", 3),
        ("fint((S.n > 3 ? 1 : 0.5) / 4 * 8)", 2),
        ("fint(1000 * sin(M_PI / 5))", int(1000 * math.sin(math.pi / 5))),
        ("fint(log(1000.5)) * 10 + fint(ln(1000))", 36),
        ("fint(round(-2.5) + ceil(0.1) + 2.0 ** 3 + fmod(7, 4))", 9),
    ],
)
def test_constants_from_doubles(expression, expected):
    text = REALS + edge(f"const int K = {expression}; int n;", f"assign n = {expression};")
    assert holds(text, f"E<> P.t && n == {expected} && K == n && n == ({expression})")


def test_a_template_takes_a_constant_double():
    text = """clock x; process P(const double period) { const double twice = 2 * period;
    state s, t; init s; trans s -> t { guard x >= twice; }; }
    A = P(1.5); Part(const double d) = P(d + 1); B = Part(2.5); system A, B;"""
    assert (value(text, "inf{A.t}: x"), value(text, "inf{B.t}: x")) == (3, 7)


def test_a_double_can_be_overridden():
    loaded = load_text("const double D = 0.5; const int K = fint(10 * D);" + IDLE, {"D": "0.5 / 2"})
    assert (loaded.constants, loaded.system.value_of("K")) == ({"D": 0.25}, 2)


# Wrapping


@ENGINES
def test_one_warning_names_the_line_that_wraps(engine):
    text = "int32_t h = 1; int[0,40] n; process P() { state s; init s; trans s -> s {\n guard n < 40;\n assign n++,\n"
    model = tacheck.loads(text + "h = h * 31 + 7; }; } system P;")
    expected = 1
    for _ in range(40):
        expected = (expected * 31 + 7 + 2**31) % 2**32 - 2**31
    results = model.check_all(["sup{n == 40}: h", "A[] n <= 40"], engine=engine)
    assert results[0].values[0].value == expected
    assert [(w.line, "wraps" in w.message) for result in results for w in result.warnings] == [(4, True)]


def test_no_warning_if_nothing_wraps_and_one_for_constants():
    assert not tacheck.loads(edge("int32_t a = 5;", "assign a = a * a;")).check("A[] a > 0").warnings
    (warning,) = tacheck.loads("const int A = 1;\nconst int B = A << 31, C = B - 1;" + IDLE).warnings
    assert (warning.line, "wraps" in warning.message) == (2, True)


def test_a_clock_bound_wraps_as_written_but_not_by_being_rearranged():
    assert value(edge("clock x; int32_t a = INT32_MAX;", "guard x >= a + a + 7;"), "inf{P.t}: x") == 5
    with pytest.raises(tacheck.RunError, match="bound does not fit"):
        tacheck.loads(edge("clock x; int32_t a = INT32_MIN;", "guard x >= a;")).check("A[] P.s")


# Syntax


@pytest.mark.parametrize("length", [101, 1050])
def test_long_chains(length):
    ifs = " else ".join(f"if (calls++ >= 0 && k <= {n}) out = {3 * n};" for n in range(length))
    choices = "".join(f"k <= {n} ? {3 * n} : " for n in range(length))
    declarations = f"int calls, out, other, given; void f(int k) {{ {ifs} else out = -1; other = {choices} -1; }}"
    declarations += f"const int KEYS[8] = {{0, 49, 50, 99, 100, {length // 2}, {length - 1}, {length}}};"
    text = edge(declarations, "select k : int[0,7]; assign given = KEYS[k], f(given);")
    assert holds(text, f"A[] P.t imply out == other && out == (given < {length} ? 3 * given : -1)")
    assert holds(text, f"A[] P.t imply calls == (given + 1 <? {length})")


def test_query_blocks():
    text = "int query; process P() { state s, t { query < 1 }; init s; } system P; /* query { no } */ gantt { }\n"
    model = tacheck.loads(text + "query { sup{P.s}: query }\nquery // }\n{ E<> P.nowhere }")
    assert model.queries == ["sup{P.s}: query", "E<> P.nowhere"]
    assert model.check_all()[1].error.line == 4
    with pytest.raises(tacheck.InvalidError, match="never closed"):
        tacheck.loads(text + "query { E<> true")


@pytest.mark.parametrize(
    ("text", "query"),
    [
        (
            "chan a, b; bool p; process R() { state s; init s; trans s -> s { sync p ? a : b?; }; }"
            "process P() { state s, t; init s; trans s -> t { sync p ? a : !p ? b : a!; }; } system P, R;",
            "E<> P.t",
        ),
        (edge("clock x, y; void f(clock &c) { c = 4; }", "assign (x = 1) = 2, f(y = 3);"), "A[] P.t imply y - x == 2"),
        (edge("chan c[2];", "select i : int[0,1], i : int[1,1]; guard c[i] == c[1] && c[0] != c[i];"), "E<> P.t"),
        (edge("clock x; urgent chan u;", "guard x >= 1; sync u!;"), "E<> P.s && x > 2"),
        (edge("clock x; double d[2]; bool b;", "assign (b ? d[0] : d[1]) = x, (d[0] = 1) = 2;"), "E<> P.t"),
        ("int a[const int[2,3]];" + IDLE, "A[] a[3] == 0"),
        ("clock x; bool late() { if (x > 4) return true; return false; }" + IDLE, "E<> P.s"),
        (
            "broadcast chan a, b; chan priority default < a; chan priority b < default; process P() {"
            "state s, t, u, v; init s; trans s -> t { sync b!; }, s -> u { }, u -> t { }, u -> v { sync a!; }; }"
            "system P;",
            "A[] !P.t",
        ),
        *(
            (
                f'<nta><template><name>P</name><location id="a"><name>{word}</name></location><init ref="a"/>'
                "</template><system>system P;</system></nta>",
                f"A[] P.{word}",
            )
            for word in ("meta", "struct", "xor", "string", "select", "import")
        ),
    ],
)
def test_forms(text, query):
    assert holds(text, query)


# Messages


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (edge("int[0,1] a[2]; int b[2];", "guard a == b;"), "ranges"),
        (edge("int[0,1] a[2]; void f(int v[2]) { }", "assign f(a);"), "ranges"),
        (edge("int a; void f(const int[0,3] &v) { }", "assign f(a);"), "another range"),
        ("struct { int a, b, c; } v = { c: 1, 2, a: 3 };" + IDLE, "by position"),
        ("typedef struct { int a[2]; } t; t f(t v) { return v; }" + IDLE, "returns a struct with an array"),
        (edge("double d;", "assign d += 1;"), "other than ="),
        ("process P(const int[1,2] n) { int a[n]; state s; init s; } system P;", "free parameter"),
        (edge("chan c;", "assign c;"), "a channel stands"),
        ("int round;" + IDLE, "reserved"),
        ("const int INT8_MAX = 1;" + IDLE, "built in"),
        ("void f() { } process P { state s; init s; } system P;", "3.x"),
        ("const N 2; void f() { }" + IDLE, "3.x"),
        ("process P() { state s { ; 1 : missing }; init s; } system P;", "unknown name 'missing'"),
        ("chan c; process P() { state s; init s; trans s -> s { probability c; }; } system P;", "type chan"),
        ("void f() { double d[2] = { 1.0, missing }; }" + IDLE, "unknown name 'missing'"),
        ("clock x[2]; process P() { state s { forall (i : int[0,1]) x[i] == 0 }; init s; } system P;", "=="),
        ("bool s; process P() { state s; init s; trans s -> s { guard s; }; } system P;", "a location hides"),
    ],
)
def test_what_uppaal_refuses_loads_with_a_warning(text, words):
    (message,) = messages(text)
    assert words in message
    assert "UPPAAL refuses" in message


@pytest.mark.parametrize(
    "text",
    [
        "const N 2; process P { state s; init s; } system P;",
        edge("const int K[2] = {1, 2}; int[0,3] a[2];", "assign a = K;"),
        "int s; process P() { state s; init s; trans s -> s { }; } system P;",
        "clock x; double d; process P() { state s { ; x * d + sqrt(2) }; init s; } system P;",
        "int cost; " + edge("", "assign cost += 1;"),
    ],
)
def test_what_uppaal_takes_gets_none(text):
    assert messages(text) == []


@pytest.mark.parametrize(
    ("text", "says", "avoids"),
    [
        (edge("clock x, y;", "assign x = y + 1;"), "copying one clock to another", "double"),
        (edge("clock x[2], y[2];", "assign x = y;"), "copying one clock to another", "index"),
        (edge("struct { clock x; } a, b;", "assign a = b;"), "copying one clock to another", "double"),
        ("clock x; clock y = x;" + IDLE, "copying one clock to another", "constant"),
        (edge("clock x; bool b;", "assign b = x > 1;"), "guard", "chain"),
        (edge("clock x; int n; void f() { if (x > 1) n = 1; }", "assign f();"), "cannot compare a clock", "chain"),
        (edge("int n;", "guard (n += 1) > 0;"), "may not change", "=="),
        (edge("int a[2], b[3];", "assign a = b;"), "array of 2", "index"),
        (edge("clock x;", "sync x!;"), "expected a channel", "compared"),
        (edge("", "guard cost < 3;"), "CORA", "double"),
        ("int update; int a = update 1;" + IDLE, "expected", "assign"),
        ("Q = Q(); system Q;", "itself", "further down"),
        ("int counter; countr n;" + IDLE, "unknown type", "counter"),
        ("float f;" + IDLE, "'double'", "did you mean"),
        ("char c;" + IDLE, "'int8_t'", "chan"),
        ("int pump; Q = Pump(); system Q;", "unknown template", "'pump'"),
        ("process P(clock &x) { state s; init s; } system P;", "instantiate", "range"),
        ("process P() { } system P;", "no initial location", "expected"),
        ("const int K = fint(1e20);" + IDLE, "no value", "hybrid"),
        (edge("int n; double d; double f() { n = d > 1; return d; }", "assign d = f();"), "double", "computing"),
    ],
)
def test_advice_applies(text, says, avoids):
    with pytest.raises(tacheck.Error) as raised:
        tacheck.loads(text).state_graph()  # some load, for the sake of statistical queries
    assert says in raised.value.message
    assert avoids not in raised.value.message


@pytest.mark.parametrize(
    ("invariant", "guard", "is_dead"),
    [
        ("x <= 5", "x > 5", True),
        ("x <= 5", "x >= 5", False),
        ("true", "x >= 3 && x < 3", True),
        ("x <= 5", "x >= 4 + me", False),
        ("x <= 5", "x >= 5 + me", True),
        ("x <= 5", "n == 0 || x >= 6", False),
        ("x <= 5 + n", "x >= 6", False),
    ],
)
def test_lint_sees_a_guard_that_comes_too_late(cli, tmp_path, invariant, guard, is_dead):
    template = (
        f"process P(const int[1,2] me) {{ state s {{ {invariant} }}; init s; trans s -> s {{ guard {guard}; }}; }}"
    )
    (tmp_path / "m.xta").write_text(f"clock x; int n; {template} system P;")
    assert cli("lint", "m.xta").err.count("can never be taken") == is_dead
