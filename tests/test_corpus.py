"""Real models by other people, which are not part of this repository: they are read from ../shared/corpus."""

import json
from pathlib import Path

import pytest

import tacheck

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"
pytestmark = pytest.mark.skipif(not CORPUS.is_dir(), reason="there is no corpus beside the checkout")

# Where the recorded answer does not fit the model as it was saved. Each reason can be read off the model.
OUTDATED = {
    "interrupt.xml": "its priorities, which the answer needs, are commented out",
    "smc_non-deterministic_input2.xml": "Cat.s is 0, 1 or 4, and Mouse.s is 12 or 13",
    "HerschelEvents2.xml": "the edge from Suspended leads to Next before the task runs again",
}
LARGE = ("raft.xml", "elevator.xml", "Uppaal_GearControlSystem.xml", "HerschelEvents2.xml")
ENTRIES = json.loads((CORPUS / "manifest.json").read_text(encoding="utf-8")) if CORPUS.is_dir() else []


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: Path(entry["file"]).name)
def test_known_answers(cli, entry):
    path = CORPUS / entry["file"]
    if entry["scope"] != "symbolic":
        assert cli("check", path, "-q", "E<> true").code in (0, 2)
        return
    model = tacheck.load(path)
    assert model.check("E<> true").verdict is tacheck.Verdict.SATISFIED
    for query in entry["queries"] if path.name not in LARGE else ():
        if query["expected"] is not None:
            result = model.check(query["formula"], max_states=20_000_000)
            answer = result.values[0].value if result.values else result.verdict is tacheck.Verdict.SATISFIED
            assert result.dense and (answer == query["expected"]) != (path.name in OUTDATED), query["formula"]


def test_uppaals_own_bridge():
    model = tacheck.load(CORPUS / "DEIS-Tools+uppaal-models/Demos/Symbolic/bridge.xml")
    everyone = "E<> Viking1.safe && Viking2.safe && Viking3.safe && Viking4.safe"
    assert model.check(everyone, trace="fastest").trace.steps[-1].time == 60
    assert model.check(f"{everyone} && time <= 59").verdict is tacheck.Verdict.NOT_SATISFIED
