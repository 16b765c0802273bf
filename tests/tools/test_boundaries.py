"""What `sweep --boundary` claims, against looking at every point."""

import random
from itertools import groupby

import pytest

import tacheck
from tacheck.language.loading import formula_of, load_text
from tacheck.tools.sweeps.monotony import is_monotone

TWICE = """const int K = 1;
process P() { state a, bad; init a; trans a -> bad { guard K == 2 || K >= 8; }; }
system P;"""


def model(guard="true", invariant="true", more="", edges="", other="", system="P, Q"):
    return f"""const int K = 1; clock x, y; int[0,9] n; chan c; broadcast chan b; urgent chan u; {more}
process P() {{ state a {{ {invariant} }}, good, bad; init a; trans a -> good {{ guard {guard}; }} {edges}; }}
process Q() {{ state s, t; init s; trans s -> s {{ guard false; }} {other}; }}
system {system};"""


def proven(text, query, values=range(7)):
    return is_monotone(load_text(text, {"K": values[0]}), "K", values, formula_of(query))


def verdicts(text, query, values=range(7)):
    return [tacheck.loads(text, {"K": k}).check(query, trace="none", timeout=60).verdict.value for k in values]


def changes(answers):
    return len(list(groupby(answers))) - 1


def boundary(cli, tmp_path, text, values, query):
    (tmp_path / "m.xta").write_text(text)
    done = cli("sweep", "m.xta", "-D", f"K={values}", "--boundary", "-q", query, "--jobs", 1, "--json")
    return done.json["boundaries"][0], len(done.json["points"])


def test_every_point_of_a_small_range_is_tried(cli, tmp_path):
    found, tried = boundary(cli, tmp_path, TWICE, "1..10", "A[] not P.bad")
    assert (found["changes"], found["exact"], found["complete"], tried) == ([[1, 2], [2, 3], [7, 8]], False, True, 10)
    assert found["message"] == (
        "Satisfied at K=1, not satisfied at K=2, satisfied from K=3 to K=7, not satisfied from K=8 to K=10."
    )


def test_of_a_large_range_only_the_points_tried_are_claimed(cli, tmp_path):
    found, tried = boundary(cli, tmp_path, TWICE, "1..1000", "A[] not P.bad")
    assert (found["between"], found["exact"], found["complete"]) == ([7, 8], False, False)
    assert found["message"].startswith(f"Satisfied at K=7, not satisfied at K=8. Only {tried} of 1,000 values")


def test_a_one_sided_bound_speaks_for_the_whole_range(cli, tmp_path):
    found, tried = boundary(cli, tmp_path, model("x >= K", "x <= 7"), "1..1000", "E<> P.good")
    assert found["message"] == "Satisfied up to K=7, not satisfied from K=8." and found["exact"] and tried <= 12


@pytest.mark.parametrize(
    ("text", "query"),
    [
        (model("x >= D", "x <= 7", "const int S = 2, D = S * K - 1;"), "A[] !P.good"),
        (model("x >= 3", "x <= K && y' == 0"), "E<> P.good"),
        (model("x >= K", "x <= 7 - K"), "E<> P.good && !(y < K)"),
        (model("false", "x <= 3", edges=", a -> good { guard x >= K; sync b!; }"), "E<> P.good"),
        (model("x >= 3", "x <= 3"), "P.a --> P.good && x >= 3 && n + 2 <= K"),
        (model("x >= 3", "x <= 3", system="P < Q"), "E<> P.a && x >= K"),
    ],
)
def test_what_is_proven_monotone(text, query):
    assert proven(text, query) and changes(verdicts(text, query)) == 1


WINDOW = ", a -> bad { guard x >= 2; }"
PREMISES = {
    "both sides": (model("x >= K && x <= 2 * K - 2", "x <= 4"), "E<> P.good"),
    "a derived constant": (model("x >= K && x >= D", "x <= 4", "const int D = 6 - K;"), "E<> P.good"),
    "the query": (model("x >= K", "x <= 4"), "E<> P.good && K >= 2"),
    "a negation": (model("x >= K", "x <= 4"), "E<> P.good && !(K < 2)"),
    "a premise": (model("x >= K", "x <= 4"), "A[] K >= 2 imply !P.good"),
    "a square": (model("x >= (K - 3) * (K - 3)", "x <= 1"), "E<> P.good"),
    "wrapping round": (model("n < K * 1000000000"), "E<> P.good"),
    "a function": (model("x >= K && late()", "x <= 4", "bool late() { return K >= 2; }"), "E<> P.good"),
    "a type": (model("x >= K && exists (i : int[0,K]) i == 2", "x <= 4"), "E<> P.good"),
    "a name that is hidden": (
        model("x >= K && forall (S : int[-1,-1]) x >= 6 + S * K", "x <= 4", "const int S = 1;"),
        "E<> P.good",
    ),
    "a receiver": (
        model("x >= K && n == 1", "x <= 4", edges=", a -> bad { guard y >= K; sync b?; }",
              other=", s -> t { guard y >= 1 && y <= 1; sync b!; assign n = 1; }"),
        "E<> P.good",
    ),
    "urgency": (
        model("x >= K && x >= 1", "x <= 4", edges=", a -> bad { guard K <= 1; sync u!; }",
              other=", s -> t { sync u?; }"),
        "E<> P.good",
    ),
    "priorities": (
        model("x >= K && x <= 4 && n == 0", other=", s -> t { guard K <= 1; assign n = 1; }", system="P < Q"),
        "E<> P.good",
    ),
    "a rate": (model("x <= 0 && y >= 1 && y >= K", "y <= 4 && (K <= 1 || x' == 0)"), "E<> P.good"),
    "deadlock": (
        model("x >= K", "x <= 4", edges=", good -> good {}, good -> bad { guard K <= 1; }"),
        "A[] not deadlock",
    ),
    "liveness": (model("x >= K", "x <= 4", edges=", a -> bad { guard K <= 1; }"), "A<> P.good"),
    "both sides of a leads-to": (model(), "n + K >= 2 && K >= 2 --> K >= 5"),
}  # fmt: skip


@pytest.mark.parametrize("premise", PREMISES)
def test_without_a_premise_the_verdict_changes_twice(premise):
    assert changes(verdicts(*PREMISES[premise])) >= 2 and not proven(*PREMISES[premise])


def test_values_out_of_order_are_not_monotone():
    text = model("x >= K", "x <= 3")
    assert proven(text, "E<> P.good", [6, 3, 1]) and not proven(text, "E<> P.good", [1, 6, 3])


def generated(draw):
    """K is rare, and mostly makes a bound tighter as it grows, so that a good share of the models is monotone."""

    def bound(upper):
        fits, other = ["6 - K", "D"], ["K", "K + 1"]
        return draw.choices([str(draw.randint(0, 4)), *(fits + other if upper else other + fits)], [9, 4, 4, 1, 1])[0]

    def constraint():
        op = draw.choice(["<=", ">=", ">=", "<", ">"])
        return f"{draw.choice('xyn')} {op} {bound(op[0] == '<')}"

    def edge(source, target):
        sync = draw.choice(["", "", "", "c!", "c?", "b!", "b?", "u!", "u?"])
        guard = f"n >= {bound(False)}" if "u" in sync else constraint()
        update = draw.choice(["x = 0", "y = 0", "n = (n + 1) % 4"])
        return f"l{source} -> l{target} {{ guard {guard}; {f'sync {sync};' * bool(sync)} assign {update}; }}"

    def process(name):
        places = [
            f"l{i} {{ {draw.choice('xy')} <= {bound(True)} }}" if draw.random() < 0.6 else f"l{i}" for i in range(3)
        ]
        edges = [edge(0, 1), edge(1, 2), edge(draw.randrange(3), draw.randrange(3))]
        return f"process {name}() {{ state {', '.join(places)}; init l0; trans {', '.join(edges)}; }}"

    goal = f"{draw.choice('PQ')}.l{draw.randint(1, 2)}"
    query = draw.choice(
        [f"E<> {goal}", f"A[] !{goal}", f"E<> {goal} && {constraint()}", f"A[] {goal} imply {constraint()}",
         f"A<> {goal}", "A[] not deadlock"]
    )  # fmt: skip
    head = "const int K = 1, D = 7 - K; clock x, y; int[0,3] n; chan c; broadcast chan b; urgent chan u;"
    return f"{head}\n{process('P')}\n{process('Q')}\nsystem P {draw.choice(',,,<')} Q;", query


def test_no_generated_model_that_is_proven_monotone_changes_twice(rounds=150):
    draw = random.Random(0)
    cases = [case for case in (generated(draw) for _ in range(rounds)) if proven(*case, range(6))]
    counts = [changes(verdicts(*case, range(6))) for case in cases]
    assert max(counts) == 1 and counts.count(1) >= 3, cases[counts.index(max(counts))]
