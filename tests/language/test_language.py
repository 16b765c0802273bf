"""The parts of the language that tests/cases does not cover, and the messages for wrong models."""

import ctypes
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tacheck
from tacheck import Verdict

IDLE = "process P() { state s; init s; } system P;"


def edge(declarations, labels):
    return f"{declarations} process P() {{ state s, t; init s; trans s -> t {{ {labels} }}; }} system P;"


def holds(text, query):
    result = tacheck.loads(text).check(query)
    assert result.dense
    return result.verdict is Verdict.SATISFIED


def after(declarations, updates):
    """The variables after one step. The engine must reach what the interpreter then replays."""
    model = tacheck.loads(edge(declarations, f"assign {updates};"))
    variables = model.check("E<> P.t").trace.steps[-1].state.variables
    same = " && ".join(f"{name} == {int(value)}" for name, value in variables.items()) or "true"
    assert model.check(f"A[] P.t imply {same}").verdict is Verdict.SATISFIED
    return variables


def c_division(a, b):
    return math.trunc(a / b)


OPERATORS = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": c_division,
    "%": lambda a, b: int(math.fmod(a, b)),
    "**": lambda a, b: pow(a, b, 2**32) if b >= 0 else None,
    "<<": lambda a, b: a << min(b, 40),
    ">>": lambda a, b: a >> b,
    "<?": min,
    ">?": max,
    "&": lambda a, b: a & b,
    "|": lambda a, b: a | b,
    "^": lambda a, b: a ^ b,
    "xor": lambda a, b: int(bool(a) != bool(b)),
}
NUMBERS = st.sampled_from([-(2**31), -46341, -7, -2, -1, 0, 1, 2, 3, 31, 32, 33, 46341, 2**31 - 1])


@pytest.mark.parametrize("op", OPERATORS)
@settings(max_examples=20)
@given(NUMBERS, NUMBERS)
def test_operators_follow_c_and_wrap_round(op, a, b):
    try:
        expected = OPERATORS[op](a, b)
    except (ZeroDivisionError, ValueError):
        expected = None
    declarations = f"int32_t a = {a}, b = {b}, c;"
    if expected is None:
        with pytest.raises(tacheck.RunError):
            tacheck.loads(edge(declarations, f"assign c = (a {op} b);")).check("E<> false")
    else:
        assert after(declarations, f"c = (a {op} b)")["c"] == ctypes.c_int32(expected).value


@pytest.mark.parametrize(
    ("declarations", "updates", "expected"),
    [
        ("int a = 12;", "a -= 2, a *= 3, a /= 4, a %= 4, a <<= 3, a >>= 1, a |= 1, a &= 7, a ^= 2", {"a": 7}),
        ("int a = 1, b, c;", "b = a++, c = --a", {"a": 1, "b": 1, "c": 1}),
        ("int a = -4, b;", "b = abs(a) + abs(-3)", {"a": -4, "b": 7}),
        ("bool a;", "a = 5", {"a": True}),
        ("int a, b;", "(a == 0 ? b : a) = 4", {"a": 0, "b": 4}),
        ("int[2,5] a; int[-9,-3] b[1];", "a++", {"a": 3, "b[0]": -9}),
        ("struct { int n; bool b; } s = { b: true, n: 2 };", "s.n++", {"s.n": 3, "s.b": True}),
        (
            "typedef struct { int n; } t; int a; t make(int k) { t r = { k }; return r; }",
            "a = make(2).n + 10 * (make(1) == make(2))",
            {"a": 2},
        ),
        ("const int K[2] = {3, 4}; int a[2];", "a = K", {"a[0]": 3, "a[1]": 4}),
        ("int a; int first(const int &v[2]) { return v[0]; } const int K[2] = {3, 4};", "a = first(K)", {"a": 3}),
        (
            "int a; void f() { int i, j; for (i = 0, j = 6; i < j; i++, j--) a++; while (a < 5) a += 4; }",
            "f()",
            {"a": 7},
        ),
        ("int a; void f() { for (i : int[0,2]) { int fresh; fresh++; a += fresh; } }", "f()", {"a": 3}),
        (
            "int twice(int k) { return 2 * k; } const int N = twice(1); int a[N];",
            "a[N - 1] = N",
            {"a[0]": 0, "a[1]": 2},
        ),
        ("double d = 0.5; int a; void f() { if (d > 1.0) d = sqrt(d); a = 1; }", "d = d * 2 + a, f()", {"a": 1}),
        ("const int INT8_MAX = 5; int a;", "a = INT8_MAX + UINT16_MAX / 1000", {"a": 70}),
    ],
)
def test_updates(declarations, updates, expected):
    assert after(declarations, updates) == expected


OLD = """
const N 2, LIMIT N + 1; const STEP[2] {1, 2};
clock x; int total; chan go;
process Adder(const id; int sum_; chan c) {
  state a { x <= LIMIT, x =< 9 }, b; init a;
  trans a -> b { guard x => 1, id < N; sync c?; assign sum_ := sum_ + STEP[id]; };
}
process Boss { state s; init s; trans s -> s { sync go!; }; }
A := Adder(0, total, go); B := Adder(1, total, go);
system A, B, Boss;
"""
SIZED_BY_PARAMETER = """
process P(const int[1,3] n) { int[0,n] v; state s; init s; trans s -> s { guard v < n; assign v++; }; } system P;
"""
SCALARS = """
typedef scalar[3] id_t; bool busy[id_t];
process P(const id_t me) {
  state s, t; init s; trans s -> t { guard forall (i : id_t) !busy[i]; assign busy[me] = true; };
} system P;
"""
BRANCHES = """
process P() { state s { ; 2:3 }, a, b; branchpoint p; init s;
  trans s -> p { }, p -> a { probability 1; }, p -> b { probability 9; }; } system P;
progress { 1; } gantt { P: P.a -> 1; /* } */ }
"""
CLOCK_ARRAY = """
clock x[2]; int[0,1] i; void restart(clock &c) { c = 0; }
process P() { state s { forall (k : int[0,1]) x[k] <= 3 }; init s;
  trans s -> s { guard x[i] + 1 >= 3; assign restart(x[i]), i = 1 - i; }; } system P;
"""


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        (OLD, "E<> total == 3", True),
        (OLD, "E<> A.b && x < 1", False),
        (SIZED_BY_PARAMETER, "E<> forall (i : int[1,3]) P(i).v == i", True),
        (SIZED_BY_PARAMETER, "E<> exists (i : int[1,3]) P(i).v > i", False),
        (SCALARS, "A[] (sum (i : id_t) P(i).t) <= 1", True),
        (edge("clock x, y;", "guard x > 1; assign x = y = 0;"), "E<> P.t && x + 1 > y && y == 0", True),
        (edge("clock x[2]; int i;", "guard x[0] >= 3;"), "E<> P.t && x[i] <= 1", False),
        (edge("int n; double d; double f() { n = 1; return 0.5; }", "assign d = f();"), "E<> n == 1", True),
        (BRANCHES, "E<> P.a", True),
        (BRANCHES, "A[] P.s || P.a || P.b", True),
        (CLOCK_ARRAY, "A[] not deadlock", True),
        (CLOCK_ARRAY, "E<> i == 1 && x[0] > x[1]", False),
        (CLOCK_ARRAY, "A[] (x[0] > 2) == (x[0] != 0 && !(x[0] <= 2))", True),
        ("hybrid clock h; process P() { state s { h' == 3 }; init s; } system P;", "E<> P.s", True),
        ("process Spare() { clock x; state s { x' == 2 }; init s; } " + IDLE, "E<> P.s", True),
    ],
)
def test_models(text, query, expected):
    assert holds(text, query) == expected


@pytest.mark.parametrize(
    ("text", "marked", "message"),
    [
        ("int a\n" + IDLE, "\nprocess", "expected ';'"),
        ("proces P() { state s; init s; }", "state", "did you mean 'process'?"),
        ("/* open\n" + IDLE, "/* open", "never closed"),
        ("int a = 2147483648;" + IDLE, "2147483648", "32 bits"),
        ("int a @;" + IDLE, "@", "unexpected character"),
        ("void f() { for (int i = 0; i < 2; i++) { } }" + IDLE, "int i", "declare the counter"),
        ("void f() { while (true) { break; } }" + IDLE, "break", "no break"),
        ("process P(int a) { state s; init s; } system P(1);", "(1)", "name the process first"),
        (edge("int count;", "guard cuont > 0;"), "cuont", "did you mean 'count'?"),
        (edge("chan c; int a;", "assign a = 1; sync c!;"), "sync", "in the order select, guard, sync, assign"),
        (edge("int a;", "assign a = 1; a = 2;"), "a = 2", "separated by commas"),
        (edge("clock x;", "guard 1 <= x <= 3;"), "1 <= x", "do not chain"),
        (edge("process Q() { int v; state s; init s; }", "guard Q.v;"), "Q.v", "only a query"),
        ("process P() { state s; init s; trans s -> s { }; s -> s{ }; } system P;", "s -> s{", "separated by commas"),
        ("clock x; process P() { state s { x <= 5; }; init s; } system P;", "}; init", "an invariant has no ';'"),
        ("process P() { state s; init s; trans s -> s { weight 3; }; } system P;", "weight", "is 'probability'"),
        ("# a model", "#", "a comment starts with //"),
        ("process P() { state s; init s; trans s -> s; } system P;", "; } system", "needs braces"),
        ("process P() { state s; init s; urgent s; } system P;", "urgent", "before 'init'"),
        (edge("int a;", "guard a = 1;"), "a = 1", "to compare, write =="),
        (edge("clock x;", "assign x == 0;"), "x == 0", "to assign, write ="),
        (edge("clock x; int a;", "assign a = x;"), "x; }", "a clock can only be compared"),
        (edge("clock x;", "guard x != 1;"), "x != 1", "a choice between clock constraints"),
        (edge("clock x;", "guard !(x <= 1);"), "x <= 1", "only be negated in a query"),
        (edge("clock x; urgent broadcast chan u;", "guard x > 1; sync u!;"), "x > 1", "urgent channel"),
        (
            "clock x; urgent chan u[2]; process P(const int[0,1] i) { state s; init s;"
            "trans s -> s { guard x > 1; sync u[i]?; }, s -> s { sync u[1 - i]!; }; } system P;",
            "x > 1",
            "urgent channel",
        ),
        (edge("int c;", "sync c!;"), "c!", "expected a channel"),
        (edge("const int N = 1;", "assign N = 2;"), "N = 2", "cannot be assigned"),
        (edge("bool b;", "assign b++;"), "b++", "expected an integer"),
        (edge("typedef scalar[2] t; t a;", "assign a = 1;"), "1;", "expected scalar[2]"),
        ("int a; int b = a;" + IDLE, "a;process", "a constant is needed"),
        ("int a[2] = {1, 2, 3};" + IDLE, "{1", "3 values, but 2"),
        ("int[0,3] a = 4;" + IDLE, "4;", "outside its range 0..3"),
        ("int a = 1 / 0;" + IDLE, "1 / 0", "division by zero"),
        ("int a; bool a;" + IDLE, "a;process", "declared twice"),
        ("int f(int k) { while (k) return 1; }" + IDLE, "f(", "must end with a return"),
        ("process P() { state start; init strat; } system P;", "strat", "did you mean 'start'?"),
        ("process P() { state s; commit s; urgent s; init s; } system P;", "s; commit", "both urgent and committed"),
        ("process P() { state s; init s; } system P, P;", "P;", "listed twice"),
        ("process Spare() { state s { oops }; init s; }" + IDLE, "oops", "unknown name"),
        ("broadcast chan b; process P(chan &c) { state s; init s; } Q = P(b); system Q;", "b); sys", "expected chan"),
    ],
)
def test_invalid_models(text, marked, message):
    with pytest.raises(tacheck.InvalidError) as raised:
        tacheck.loads(text)
    error, offset = raised.value, text.index(marked)
    assert message in error.message
    assert (error.line, error.column) == (text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('import "lib.so" { int f(); };' + IDLE, "external functions"),
        ("dynamic Child();" + IDLE, "dynamic templates"),
        (edge("hybrid clock h;", "guard h > 1;"), "hybrid clock"),
        (edge("double d; bool big() { return d > 1; }", "guard big();"), "double"),
        (edge("int n; double d; double f() { return n++; }", "assign d = f();"), "computing a double"),
        (edge("int n; double d; int g() { return n++; }", "assign d = 0.5 * g();"), "computing a double"),
        (edge("int n; double d[2];", "assign d[n++] = 0.5;"), "computing a double"),
        (edge("int n; void f(double d) { }", "assign f(n++);"), "computing a double"),
        (edge("int n; double d;", "assign d = d > 1 ? n++ : 0;"), "double"),
        (edge("int n; double d; void f() { if (d > 1 && n++) d = 0; }", "assign f();"), "double"),
        (edge("typedef struct { int a; double d; } t; t u, v;", "guard u == v;"), "double"),
        (edge("clock x, y;", "guard x + y <= 1;"), "sum of clocks"),
        (edge("clock x;", "guard 2 * x <= 1;"), "not a timed-automata constraint"),
        (edge("clock x, y;", "assign x = y;"), "copying one clock to another"),
        (edge("chan c;", "sync c;"), "without ! or ?"),
        ("clock x; process P() { state s { x' == 2 }; init s; } system P;", "rates other than 0 and 1"),
    ],
)
def test_what_is_unsupported_is_refused_by_name(text, name):
    with pytest.raises(tacheck.UnsupportedError) as raised:
        tacheck.loads(text).check("E<> true")  # some load, as random runs can be made of them
    assert name in raised.value.message
    assert raised.value.line == 1


@pytest.mark.parametrize(
    ("declarations", "labels", "message"),
    [
        ("int a[2]; int i = 2;", "assign a[i] = 1;", "the index 2 is outside a[0..1]"),
        ("chan c[2]; int i = -1;", "sync c[i]!;", "the index -1 is outside"),
        ("int z;", "guard 1 % z == 0;", "division by zero"),
        ("int[0,1] a[2]; int b[2] = {0, 2};", "assign a = b;", "a[1] would be 2"),
        ("void f() { assert(1 > 2); }", "assign f();", "assertion"),
    ],
)
def test_run_time_errors_come_with_their_run(declarations, labels, message):
    with pytest.raises(tacheck.RunError) as raised:
        tacheck.loads(edge(declarations, labels)).check("A[] true")
    assert message in raised.value.message
    assert raised.value.trace.initial.locations == {"P": "s"}


def test_an_invalid_evaluation_behind_a_clock_guard_that_never_holds_is_harmless():
    text = (
        "clock x; int z; process P() { state s { x <= 2 }; init s; trans s -> s { guard x >= 3 && 1 / z; }; } system P;"
    )
    assert holds(text, "A[] x <= 2")


def test_a_meta_variable_is_kept_for_a_query_that_reads_it():
    model = tacheck.loads(
        "meta int[0,3] m; process P() { state s, t; init s; trans s -> t { assign m = 2; }; } system P;"
    )
    assert model.check("sup: m").values[0].value == 2
