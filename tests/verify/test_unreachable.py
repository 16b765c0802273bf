"""What is said of an `E<>` that fails."""

import re
from collections import Counter
from unittest.mock import patch

import pytest

import tacheck
from support.networks import Network, spell
from support.oracle import Oracle
from support.regions import TooLarge
from support.subject import Subject
from tacheck import Verdict
from tacheck.verify import tuning

KETTLE = """chan start, go; int[0,3] n; int fixed, i = 5, a[2]; bool locked = true;
bool done() { return n == 5; } bool is(int k) { return n == k; }
process K() { clock x; state cold, heating { x <= 5 }, hot { x <= 6 }, boiling, steam, broken, open, served; init cold;
  trans cold -> heating { sync start?; assign x = 0; }, heating -> hot { guard x >= 3; },
        hot -> cold { guard n < 3; assign n++; }, cold -> open { guard n == 4; }, hot -> served { sync go?; },
        hot -> boiling { guard x >= 8; }, boiling -> steam {}; }
process Cook() { state s; init s; trans s -> s { sync start!; }, s -> s { guard !locked; sync go!; }; }
system K, Cook;"""
TOO_SOON = "the guard x >= 8 (x = 6) needs more time, but K.hot has the invariant x <= 6"


@pytest.fixture(scope="module")
def kettle():
    return tacheck.loads(KETTLE)


@pytest.mark.parametrize(
    ("goal", "words", "reasons"),
    [
        ("K.steam", "takes 2 steps, until time 6: K is in hot, 2 edges short of steam", [TOO_SOON]),
        ("K.broken", "K is in cold, from which no edges lead to broken", []),
        ("K.steam || K.open", "1 edge short of open", ["the guard n == 4 is false (n = 3)"]),
        ("K.served", "K is in hot", ["no other process is ready to send on go", "the guard !locked is false"]),
        ("done()", "n == 5 is false (n = 3)", ["the guard n < 3 is false (n = 3)"]),
        ("is(5)", "At the start, is(5) is false", []),
        ("fixed > 0", "(fixed = 0), and no edge changes that", []),
        ("i < 2 && a[i] == 1", "i < 2 is false (i = 5)", []),
        ("K.hot && K.cold", "At most 1 of its 2 parts holds at a time", []),
        ("K.hot && K.x > 6", "K.x is at most 6: K.hot has the invariant x <= 6", []),
        ("K.hot && K.x < 2", "in time. The earliest that the goal can be reached is at K.x = 3", []),
        ("K.hot && K.x == 1", "K.x == 1 is false (K.x = 3)", []),
    ],
)
def test_how_near_a_run_comes_and_what_is_in_its_way(kettle, goal, words, reasons):
    result = kettle.check(f"E<> {goal}")
    (said,) = result.explanations
    assert said.message.startswith("No run gets there") and words in said.message and said.message in str(result)
    assert all(reason in edge.reason for reason, edge in zip(reasons, said.blocked, strict=True))
    assert result.trace is None and isinstance(said.trace, tacheck.Trace)


def test_two_of_many_like_processes():
    query = "E<> exists (i : id_t) exists (j : id_t) i != j && P(i).critical && P(j).critical"
    (said,) = tacheck.load("fischer").check(query).explanations
    assert "1 edge short of critical" in said.message and "lock == i is false" in said.blocked[0].reason


def test_no_more_is_claimed_than_was_shown(kettle):
    assert [said.message for said in kettle.check("E<> K.steam", trace="none").explanations] == ["No run gets there."]
    gap = "clock x; process P() { state a, b; init a; trans a -> b { guard x > 0 && x < 1; }; } system P;"
    (said,) = tacheck.loads(gap).check("E<> P.b", time="integer").explanations
    assert said.message.startswith("No run with whole delays gets there.") and not said.blocked
    counts = "int n; process P() { state a; init a; trans a -> a { guard n < 30000; assign n++; }; } system P;"
    with patch.multiple(tuning, NEAREST_EFFORT=5_000, WORTH_SHOWING=(100, 8)):
        (said,) = tacheck.loads(counts).check("E<> n == 30001").explanations
    assert "The nearest that a short search finds" in said.message
    (said,) = tacheck.loads(counts).check("E<> n == 30001").explanations  # too far to replay
    assert "short search finds stays at the start" in said.message and "Only P a -> a (line 1)" in said.message
    result = tacheck.loads(counts).check("E<> n < 0 && 1 / (n - 7) == 5")
    assert result.verdict is Verdict.NOT_SATISFIED and result.explanations[0].message.startswith("No run gets there.")


def test_the_claims_hold_in_the_region_graph():
    seen = Counter()
    for seed in range(40):
        network = Network(seed, features={"select", "functions", "parameters"}, largest=2)
        subject = Subject(spell(network.xta()))
        try:
            oracle = Oracle(subject.system.network, 8, dense=True, most=300)
        except TooLarge:
            continue
        parts = [network.place(), network.place(), f"n == {seed % 3}"]
        for said in subject.check(f"E<> {' && '.join(parts)}").explanations:
            if said.kind != "unreachable":
                continue
            held = Counter(node for part in parts for node in oracle.evaluate(subject.query(f"E<> {part}").target)[0])
            claim = re.search(r"At most (\d) of", said.message)
            assert (int(claim[1]) if claim else 0) == max(held.values(), default=0), (seed, said.message)
            end = (said.trace.steps[-1].state if said.trace.steps else said.trace.initial)._state
            assert end.cells in oracle.discrete_states()
            seen.update(claims=bool(claim), obstacles=bool(said.blocked))
    assert min(seen["claims"], seen["obstacles"]) >= 3, seen


WORKERS = """bool error; int ticks; int wide[{cells}];
process Worker(const int[0,7] i) {{ state idle, ready, failed; init idle;
  trans idle -> ready {{ guard ticks == 500; }},
        ready -> failed {{ guard ticks < 0; assign error = true; }}; }}
process Counter() {{ state s; init s;
  trans s -> s {{ guard ticks < 500; assign wide[ticks % {cells}] = 1, ticks++; }}; }}
system Worker, Counter;"""


def test_an_edge_of_like_processes_is_named_once():
    (said,) = tacheck.loads(WORKERS.format(cells=1)).check("E<> error").explanations
    assert [(edge.to, edge.reason) for edge in said.blocked] == [
        ("failed", "the guard ticks < 0 is false (ticks = 500)")
    ]


def test_a_long_run_of_a_wide_model_is_not_replayed_only_to_explain():
    (said,) = tacheck.loads(WORKERS.format(cells=400)).check("E<> error").explanations
    assert said.message.endswith("error is false. Only Worker ready -> failed (line 4) may change that.")
    assert not said.trace.steps and not said.blocked


def test_an_edge_that_must_wait_is_blamed_only_where_it_has_waited_longest():
    model = tacheck.loads("""bool late;
        process Boss() { state s, t; commit s; init s; trans s -> t {}; }
        process Task() { clock x; state idle, busy { x <= 4 }; init idle;
          trans idle -> busy { assign x = 0; }, busy -> idle {}, busy -> idle { guard x > 9; assign late = true; }; }
        system Boss, Task;""")
    (said,) = model.check("E<> late").explanations
    assert [edge.reason for edge in said.blocked] == [
        "the guard x > 9 (x = 4) needs more time, but Task.busy has the invariant x <= 4"
    ]
