"""Seeded random networks. `make soak` runs the same checks at length."""

import shutil
from collections import Counter

import pytest

from support import twins
from support.corners import KINDS, THEMES
from support.defaults import against_a_fine_grid, against_failing_queries
from support.differential import (
    against_a_server,
    against_batches,
    against_corners,
    against_finer_delays,
    against_groups,
    against_interleavings,
    against_itself,
    against_offsets,
    against_oracle,
    against_oracle_with_help,
    against_twins,
)
from support.fuzzing import against_damage
from support.groups import TRAITS
from support.networks import FEATURES
from support.oracle import Expected, Oracle
from support.peer import QUESTIONS, against_tchecker
from support.subject import Subject
from support.trial import agrees, lets_time_grow


def half_slow(values):
    """Every other one is left to `make test-all`."""
    return [pytest.param(value, marks=[pytest.mark.slow] * (number % 2)) for number, value in enumerate(values)]


def total(check, seeds, *arguments):
    return sum((check(seed, *arguments) for seed in seeds), Counter())


@pytest.mark.parametrize("first", half_slow(range(0, 16, 8)))
def test_every_kind_of_query_against_a_plain_region_graph(first):
    counts = total(against_oracle, range(first, first + 8))
    assert counts["-->"] >= 6


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_against_the_interpreter(feature):
    partners = {"receiver guards": {"broadcast"}, "priorities": {"binary"}, "select": {"binary"}}.get(feature, set())
    start = 100 * FEATURES.index(feature)
    counts = (against_oracle(seed, {feature, *partners}) for seed in range(start, start + 2))
    assert any(own["E<>"] for own in counts)  # the second network is for when the first is too large


def test_stopwatches_that_are_only_measured():
    assert total(against_finer_delays, range(4))["digitization"]


def test_models_and_queries_that_fail():
    counts = total(against_oracle, range(8), {"errors", "strict", "structs"})
    assert counts["failures"] and counts["answers despite a failure"]


def test_relaxed_searches_shortcuts_and_walks():
    assert total(against_oracle_with_help, range(2000, 2005))["-->"] >= 4


def test_a_relaxed_path_that_is_faster_with_fractions():
    assert against_oracle_with_help(200429)["best runs"]


@pytest.mark.parametrize("theme", half_slow(THEMES))
def test_questions_that_whole_delays_get_wrong(theme):
    counts = against_corners(THEMES.index(theme))
    assert sum(counts[f"{kind} keepers"] for kind in KINDS) >= 5


@pytest.mark.parametrize("theme", half_slow(["closed", "idle priorities"]))
def test_certificates_on_every_kind_of_question(theme):
    """In closed models, only a certificate or the form of the query keeps a wrong answer from being proven."""
    counts = total(against_corners, [THEMES.index(theme) + turn * len(THEMES) for turn in (1, 2, 3)])
    assert all(counts[f"{kind} keepers"] for kind in KINDS), counts


def test_a_few_networks_of_groups():
    counts = total(against_groups, [2, 3, 10])
    assert all(counts[what] for what in ("zeno", "fails", "starts committed", "urgent channel", "listens")), counts


def test_a_process_that_serves_several_groups():
    assert total(against_a_server, [0, 1])["E<>"]


@pytest.mark.slow
def test_groups_of_processes_that_share_little_but_time():
    counts = total(against_groups, [2, 3, 8, 10, 11, 12, 55, 121, 132])  # between them they have every trait
    assert all(counts[what] for what in (*TRAITS, "failures", "E<>", "A[]", "E[]", "A<>", "-->", "sup", "inf")), counts


def test_like_processes_with_and_without_symmetry():
    assert total(against_twins, range(4))["symmetry"] > 5


@pytest.mark.parametrize("trait", ["meta flags", "meta identity", "copies"])
def test_symmetry_of_what_the_model_alone_does_not_show(trait):
    assert against_twins(2 * list(twins.FEATURES).index(trait))["symmetry"]


def test_private_steps_with_and_without_partial_order():
    assert total(against_interleavings, range(8, 16))["partial order"] > 10


def test_questions_that_share_a_search():
    assert total(against_batches, range(8))["together"] > 100


def test_reductions_threads_scale_names_and_format_change_nothing():
    counts = total(against_itself, range(3000, 3012))
    assert min(counts[how] for how in ("unreduced", "depth first", "renamed XML", "scaled")) > 0


def test_damaged_input_gives_an_answer_or_an_error():
    counts = total(against_damage, range(15))
    assert all(counts[f"{reader} {end}"] for reader in ("xta", "xml", "query") for end in ("answered", "refused"))


@pytest.mark.skipif(not shutil.which("tck-reach"), reason="TChecker's tck-reach is not on PATH")
def test_5000_questions_against_tchecker():
    counts = total(against_tchecker, range(5000 // QUESTIONS))
    assert counts["reachable"] + counts["unreachable"] == 5000
    assert counts["only between ticks"] > 50


# The oracle itself, on cases that are small enough to see the answer.


def one(locations, edges, marks=""):
    process = f"process P() {{ state {locations}; {marks} init a; trans {edges}; }}"
    return Subject(f"clock x, y; int[0,1] n; {process} system P;")


def expected(subject, formula, *, dense, **options):
    return Oracle(subject.system.network, 2, dense=dense).expect(subject.query(formula), **options)


CAN_STAY = {  # in a: with whole delays and in dense time; and the same if time must grow without bound
    "waiting": ("a, b", "a -> b { }", [True, True, True, True]),
    "a deadline": ("a { x <= 1 }, b", "a -> b { }", [False, False, False, False]),
    "a time-lock": ("a { x <= 1 }, b", "b -> b { }", [True, True, False, False]),
    "a strict time-lock": ("a { x < 1 }, b", "b -> b { }", [True, True, False, False]),
    "a loop without time": ("a { x <= 1 }, b", "a -> a { }, a -> b { }", [True, True, False, False]),
    "a loop that stops time": ("a { x <= 0 }", "a -> a { assign x = 0; }", [True, True, False, False]),
    "a loop that may take time": ("a { x <= 1 }", "a -> a { assign x = 0; }", [True, True, True, True]),
    "a loop of fractions": ("a { x < 1 }", "a -> a { guard x > 0; assign x = 0; }", [False, True, False, True]),
    "delays with a finite sum": (
        "a { x <= 1 }, b",
        "a -> a { guard y > 0 && x < 1; assign y = 0; }, a -> b { }",
        [False, True, False, False],
    ),
    "a margin that shrinks while time grows": (
        "a { x <= 1 && y < 1 }, b",
        """a -> a { guard n == 0 && x > 0 && x < 1; assign y = 0, n = 1; },
        a -> a { guard n == 1 && x == 1; assign x = 0, n = 0; }, a -> b { }""",
        [False, True, False, True],
    ),
}


@pytest.mark.parametrize("name", CAN_STAY)
def test_the_oracle_on_runs_in_which_time_grows(name):
    locations, edges, answers = CAN_STAY[name]
    subject = one(locations, edges)
    for formula, staying_means in (("E[] P.a", True), ("A<> !P.a", False), ("P.a --> !P.a", False)):
        ways = [{"divergent": divergent, "dense": dense} for divergent in (False, True) for dense in (False, True)]
        assert [expected(subject, formula, **way).answer == staying_means for way in ways] == answers, formula


@pytest.mark.parametrize(
    ("locations", "edges", "grows"),
    [
        ("a", "a -> a { guard n == 1; }", True),
        ("a { x <= 1 }", "a -> a { guard x == 1; assign x = 0; }", True),
        ("a { x <= 0 }", "a -> a { }", False),
        ("a { x <= 1 }", "a -> a { guard n == 1; }", False),
    ],
)
def test_which_traces_let_time_grow(locations, edges, grows):
    assert lets_time_grow(one(locations, edges).check("E[] P.a").trace) == grows


@pytest.mark.parametrize(
    ("edges", "whole", "dense"),
    [
        ("a -> a { guard x == 1; assign x = 0; }", ("unbounded", False), ("unbounded", False)),
        ("a -> a { guard x > 0 && x < 1; assign x = 0; }", (1, True), ("unbounded", False)),
        ("a -> a { guard y <= 2; assign x = 0; }", ("beyond", False), ("beyond", False)),
        ("a -> a { guard y < 1; assign x = 0; }", (1, True), (2, False)),
    ],
)
def test_the_oracle_tells_a_large_sup_from_an_unbounded_one(edges, whole, dense):
    subject = one("a { x <= 1 }", edges)
    assert [expected(subject, "sup: y", dense=way).answer for way in (False, True)] == [whole, dense]


FAILS_IN_B = "a { x <= 1 }, b { x <= 2 }, c", "a -> b { guard x == 1; }, b -> c { assign n--; }"


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize(
    ("formula", "answer", "must_fail"),
    [
        ("E<> P.b", True, False),
        ("E<> P.c", False, True),
        ("E<> deadlock", False, True),
        ("A<> P.b", True, False),
        ("A<> P.c", True, True),
        ("P.a --> P.b", True, True),
        ("sup: x", (2, True), True),
        ("inf{P.b}: x", (1, True), False),
        ("inf{x >= 2}: x", (2, True), True),
        ("inf: n", (0, True), False),
    ],
)
def test_the_oracle_on_a_model_that_fails(formula, answer, must_fail, dense):
    assert expected(one(*FAILS_IN_B), formula, dense=dense) == Expected(answer, True, must_fail)


def test_a_failure_excuses_no_wrong_answer():
    sound, failing = one("a, b", "a -> b { }"), one(*FAILS_IN_B)
    query, found, error = sound.query("E<> P.b"), sound.check("E<> P.b"), failing.check("E<> P.c")
    none = sound.check("E<> n == 1")
    assert agrees(found, query, Expected(True, True, False), 2) and agrees(error, query, Expected(False, True, True), 2)
    assert not agrees(found, query, Expected(False, True, True), 2)
    assert not agrees(none, query, Expected(False, True, True), 2)
    assert not agrees(error, query, Expected(True, False, False), 2)


def test_default_verdicts_with_stopwatches_stand_on_a_fine_grid():
    counts = sum(map(against_a_fine_grid, range(6)), Counter())
    assert counts["proven"] >= 30 and counts["unknown"]


def test_queries_that_fail_behind_a_clock_constraint():
    counts = sum(map(against_failing_queries, range(4)), Counter())
    assert counts["failures"] >= 50 and counts["answers despite a failure"]


def test_tied_clocks_against_a_plain_region_graph():
    assert sum(map(against_offsets, range(5)), Counter())["offsets"] >= 20
