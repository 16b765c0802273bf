"""Seeded random networks. `make soak` runs the same checks at length."""

import shutil
from collections import Counter

import pytest

from support.differential import against_itself, against_oracle, against_oracle_with_help
from support.fuzzing import against_damage
from support.networks import FEATURES
from support.peer import QUESTIONS, against_tchecker


def total(check, seeds, *arguments):
    return sum((check(seed, *arguments) for seed in seeds), Counter())


@pytest.mark.parametrize("first", range(0, 48, 8))
def test_every_kind_of_query_against_a_plain_region_graph(first):
    counts = total(against_oracle, range(first, first + 8))
    assert counts["-->"] >= 8


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_against_the_interpreter(feature):
    partners = {"receiver guards": {"broadcast"}, "priorities": {"binary"}, "select": {"binary"}}.get(feature, set())
    start = 100 * FEATURES.index(feature)
    assert total(against_oracle, range(start, start + 3), {feature, *partners})["E<>"]


@pytest.mark.parametrize("first", range(2000, 2024, 8))
def test_relaxed_searches_shortcuts_and_walks(first):
    assert total(against_oracle_with_help, range(first, first + 8))["-->"] >= 8


@pytest.mark.parametrize("first", range(3000, 3030, 10))
def test_reductions_threads_scale_names_and_format_change_nothing(first):
    counts = total(against_itself, range(first, first + 10))
    assert min(counts[how] for how in ("unreduced", "depth first", "renamed XML", "scaled")) > 0


def test_damaged_input_gives_an_answer_or_an_error():
    counts = total(against_damage, range(15))
    assert all(counts[f"{reader} {end}"] for reader in ("xta", "xml", "query") for end in ("answered", "refused"))


@pytest.mark.skipif(not shutil.which("tck-reach"), reason="TChecker's tck-reach is not on PATH")
def test_5000_questions_against_tchecker():
    counts = total(against_tchecker, range(5000 // QUESTIONS))
    assert counts["reachable"] + counts["unreachable"] == 5000
    assert counts["only between ticks"] > 50
