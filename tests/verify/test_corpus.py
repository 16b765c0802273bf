"""Real models by other people, which are not part of this repository: they are read from ../shared/corpus."""

import json
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tacheck
from support.paths import CORPUS
from tacheck import Verdict

pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="there is no corpus beside the checkout")

# The kind and line of the error, for the only models that do not load.
REFUSED = {
    "ball.xml": ("unsupported", 119),
    "clock_rate2.xml": ("unsupported", 10),
    "double_compare.xml": ("unsupported", 18),
    "dynamic.xml": ("unsupported", 6),
    "external_fn.xml": ("unsupported", 4),
    "plc_pump_system.xml": ("invalid", 42),
}
# How many different errors its queries have, which name something that the model lacks or do not parse.
BAD_QUERIES = {
    "HerschelEvents2.xml": 1,
    "LICS_final21assignmentB.xml": 1,
    "channel_priorities.xml": 1,
    "tcp-backoff-linear-2.xml": 1,
}
# By model and index of the query: answers read off the model, where the one saved in it is from an earlier version.
CORRECTED = {
    ("interrupt.xml", 0): False,  # its priorities, which the saved answer needs, are commented out
    ("smc_non-deterministic_input2.xml", 0): False,  # Cat.s is 0, 1 or 4, and Mouse.s is 12 or 13
    ("Uppaal_GearControlSystem.xml", 21): True,  # a change takes under 1,205; only its other limit, 900, fails
}
# Queries that take too many states to answer here.
LARGE = {("raft.xml", 0), *(("elevator.xml", index) for index in range(1, 5)), ("Uppaal_GearControlSystem.xml", 21)}

ENTRIES = json.loads((CORPUS / "manifest.json").read_text(encoding="utf-8")) if CORPUS.is_dir() else []


@lru_cache(maxsize=1)
def load(file):
    return tacheck.load(CORPUS / file)


def models(wanted):
    chosen = [pytest.param(entry, id=Path(entry["file"]).name) for entry in ENTRIES if wanted(entry)]
    return pytest.mark.parametrize("entry", chosen)


def known_answers(large):
    chosen = []
    for entry in ENTRIES:
        for index, query in enumerate(entry["queries"]):
            key = (Path(entry["file"]).name, index)
            if (expected := CORRECTED.get(key, query["expected"])) is not None and (key in LARGE) == large:
                chosen.append(pytest.param(entry["file"], query["formula"], expected, id=f"{key[0]}-{index}"))
    return pytest.mark.parametrize(("file", "formula", "expected"), chosen)


def answer(result):
    if result.values:
        return result.values[0].value
    return {Verdict.SATISFIED: True, Verdict.NOT_SATISFIED: False}.get(result.verdict, result.reason)


@models(lambda entry: Path(entry["file"]).name in REFUSED)
def test_a_refusal_names_its_line(cli, entry):
    outcome = cli("check", CORPUS / entry["file"], "-q", "E<> true", "--json")
    error = outcome.json["error"]
    assert outcome.code == 2 and (error["kind"], error["line"]) == REFUSED[Path(entry["file"]).name]


@models(lambda entry: Path(entry["file"]).name not in REFUSED)
def test_every_other_model_runs_and_its_queries_are_understood(cli, entry):
    path = CORPUS / entry["file"]
    queries = [f"--query={query['formula']}" for query in entry["queries"]]
    errors = cli("lint", path, "-q", "E<> true", *queries, "--json").json["errors"]
    assert [error["kind"] for error in errors] == ["invalid"] * BAD_QUERIES.get(path.name, 0), errors
    result = load(entry["file"]).check("E<> true")
    assert (result.verdict, result.dense, result.trace.steps) == (Verdict.SATISFIED, True, ())


@known_answers(large=False)
def test_known_answers(file, formula, expected):
    result = load(file).check(formula, max_states=20_000_000)
    assert (repr(answer(result)), result.dense) == (repr(expected), True)


@known_answers(large=True)
def test_a_search_cut_short_gives_no_wrong_answer(file, formula, expected):
    result = load(file).check(formula, max_states=10_000)
    if result.verdict is Verdict.UNKNOWN:
        assert "limit on states" in result.reason and not result.dense
    else:
        assert answer(result) is expected


def test_uppaals_own_bridge():
    model = tacheck.load(CORPUS / "DEIS-Tools+uppaal-models/Demos/Symbolic/bridge.xml")
    everyone = "E<> Viking1.safe && Viking2.safe && Viking3.safe && Viking4.safe"
    assert model.check(everyone, trace="fastest").trace.steps[-1].time == 60
    assert model.check(f"{everyone} && time <= 59").verdict is Verdict.NOT_SATISFIED


def test_random_runs_give_the_estimates_that_uppaal_saved():
    file = "moh-cazador+HEDA-HF-UPPAAL/models/HEDA_HF_model.xml"
    queries = ElementTree.parse(CORPUS / file).iterfind("queries/query/result[@type='quantity']/..")
    saved = {query.findtext("formula"): query.find("result").get("value") for query in queries}
    for formula, value in list(saved.items())[:8]:
        middle, _, half, *_ = value.split()
        estimate = load(file).check(formula, runs=5000).estimate
        assert abs(estimate.value - float(middle)) < float(half) + (estimate.high - estimate.low) / 2, formula
    assert len(saved) >= 8
