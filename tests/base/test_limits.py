"""Past a stated limit the refusal is quick and clear, with 3 GB and 20 s. Below it, things work."""

import json

import pytest

from support.paths import ROOT
from support.processes import tacheck as run_tacheck
from tacheck import Verdict, loads
from tacheck.base.limits import Limit

IDLE = "process P() { state s; init s; } system P;"


def guarded(guard, declarations="int n;"):
    return f"{declarations} process P() {{ state s, t; init s; trans s -> t {{ guard {guard}; }}; }} system P;"


def laughs():
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10 if n else "ha"}">' for n in range(12))
    return f"<!DOCTYPE nta [{entities}]><nta><declaration>&e11;</declaration></nta>"


def call_chain(length):
    return "int f0() { return 1; }" + "".join(f"int f{n + 1}() {{ return f{n}(); }}" for n in range(length))


TOO_MUCH = {
    "parentheses": (lambda: guarded("(" * 100_000 + "1" + ")" * 100_000), "nesting"),
    "negations": (lambda: guarded("!" * 100_000 + "n"), "nesting"),
    "a sum": (lambda: guarded("+".join("n" * 20_000)), "nesting"),
    "blocks": (lambda: "void f() " + "{" * 20_000 + "}" * 20_000 + IDLE, "nesting"),
    "structs": (lambda: "struct {" * 5000 + "int a;" + "} a;" * 5000 + IDLE, "nesting"),
    "typedefs": (
        lambda: "typedef int t0;" + "".join(f"typedef t{n} t{n + 1}[1];" for n in range(20_000)) + "t20000 v;" + IDLE,
        "nesting",
    ),
    "calls": (lambda: guarded("f5000()", call_chain(5000)), "nesting"),
    "an array": (lambda: "int a[2000000000];" + IDLE, "integers in a state"),
    "a local array": (lambda: "void f() { int[1,2] a[2000000000]; }" + IDLE, "integers in"),
    "a struct result": (
        lambda: "typedef struct { int a[2000000000]; } t; t f(t &v) { return v; }" + IDLE,
        "integers in",
    ),
    "clocks": (lambda: "clock x[2000000000];" + IDLE, "clocks"),
    "channels": (lambda: "chan c[50000][50000];" + IDLE, "channels"),
    "processes": (
        lambda: "process P(const int[0,30000] a, const int[0,30000] b) { state s; init s; } system P;",
        "processes",
    ),
    "select": (
        lambda: "process P() { state s; init s; trans s -> s { select a : int, b : int; }; } system P;",
        "select",
    ),
    "constraints": (lambda: guarded("forall (a : int) forall (b : int) x <= a", "clock x;"), "clock constraints"),
    "an endless constant": (
        lambda: "int f() { while (true) ; return 1; } const int N = f();" + IDLE,
        "work out a constant",
    ),
    "a number": (lambda: "int a = " + "9" * 100_000 + ";" + IDLE, "32 bits"),
    "file size": (lambda: " " * (Limit.FILE_SIZE.most + 1), "bytes in a file"),
    "XML entities": (laughs, "entit"),
    "XML elements": (lambda: "<nta>" + "<a>" * 100_000 + "</a>" * 100_000 + "</nta>", "depth"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_past_a_limit(tmp_path, name):
    make, message = TOO_MUCH[name]
    (tmp_path / "model").write_text(make())
    done = run_tacheck("check", tmp_path / "model", "-q", "E<> true", seconds=20)
    assert done.returncode == 2 and message in done.stderr and len(done.stderr) < 5000


def test_a_query_past_a_limit(tmp_path):
    (tmp_path / "deep.q").write_text("E<> " + "(" * 100_000 + "1" + ")" * 100_000 + "\nE<> true")
    done = run_tacheck("check", "bridge", tmp_path / "deep.q", "--json", seconds=20)
    assert done.returncode == 2
    assert [result["verdict"] for result in json.loads(done.stdout)["results"]] == ["error", "satisfied"]


def test_the_manual_states_each_limit():
    manual = (ROOT / "docs" / "limits.md").read_text()
    assert all(f"| {limit.most:,} | {limit.what}" in manual for limit in Limit)


@pytest.mark.parametrize(
    "text",
    [
        lambda: guarded(" && ".join(f"n != {k} && x <= {k}" for k in range(1, 1501)), "int n; clock x;"),
        lambda: guarded("(" * 990 + "n == 0" + ")" * 990),
        lambda: guarded("+".join("n" * 990) + " == 0"),
        lambda: guarded("f300()", call_chain(300)),
        lambda: guarded("a[99990] == 0", "int a[99991];"),
        lambda: guarded("f()", "bool f() { int a[900000]; a[899999] = 1; return a[899999]; }"),
    ],
    ids=["3,000 conjuncts", "parentheses", "a sum", "calls", "a wide state", "a local array"],
)
def test_below_the_limits(text):
    assert loads(text()).check("E<> P.t").verdict is Verdict.SATISFIED


def test_a_thousand_processes():
    model = loads("""int turn;
        process P(const int[0,999] me) {
          clock x; state idle, busy { x <= 2 }, done; init idle;
          trans idle -> busy { guard turn == me; assign x = 0; }, busy -> done { guard x >= 1; assign turn++; };
        } system P;""")
    assert model.check("E<> P(20).done", trace="fastest").trace.steps[-1].time == 21
    assert model.check("A[] deadlock imply turn == 1000").verdict is Verdict.SATISFIED


@pytest.mark.slow
def test_a_trace_of_100000_steps(cli, tmp_path):
    (tmp_path / "m.xta").write_text("""int32_t n; clock x;
        process P() { state s { x <= 1 }; init s; trans s -> s { guard x == 1; assign n++, x = 0; }; } system P;""")
    steps = cli("check", "m.xta", "-q", "E<> n == 100000", "--json").json["results"][0]["trace"]["steps"]
    assert len(steps) == steps[-1]["time"] == steps[-1]["state"]["variables"]["n"] == 100_000


def test_liveness_on_a_graph_too_deep_for_recursion():
    model = loads("""int32_t n; process P() { state s, t; urgent s; init s;
        trans s -> s { guard n < 300000; assign n++; }, s -> t { guard n == 300000; }; } system P;""")
    assert model.check("A<> P.t").verdict is Verdict.SATISFIED
