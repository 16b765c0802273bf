"""What scripts and notebooks do with results."""

import pickle

import pytest

import tacheck

ACROSS = "E<> forall (i : id_t) Walker(i).far"
FAILING = "int[0,1] n; process P() { state s; init s; trans s -> s { assign n++; }; } system P;"


def test_a_result_reads_as_the_command_prints_it(cli):
    result = tacheck.load("bridge").check(ACROSS, trace="fastest")
    printed, own = cli("check", "bridge", "-q", ACROSS, "--trace", "fastest").out.splitlines(), str(result).splitlines()
    assert len(own) > 10 and own[:1] + own[2:] == printed[:1] + printed[2:] and own[1].startswith("   satisfied")
    (failed,) = tacheck.loads(FAILING).check_all(["A[] true"])
    assert failed.error.message in str(failed)


@pytest.mark.parametrize(("ending", "start"), [("svg", b"<svg"), ("png", b"\x89PNG"), ("PDF", b"%PDF")])
def test_models_and_traces_are_saved_by_the_ending(tmp_path, ending, start):
    model = tacheck.load("bridge", {"LIMIT": 18})
    for thing in (model, pickle.loads(pickle.dumps(model.check(ACROSS))).trace):
        thing.save(path := tmp_path / f"out.{ending}")
        assert start in path.read_bytes()[:100]
        assert ending != "svg" or "LIMIT=18" in path.read_text(encoding="utf-8")


def test_a_saved_trace_can_be_continued(cli, tmp_path):
    trace = tacheck.load("bridge").check("E<> Walker(3).far").trace
    trace.save(tmp_path / "run.json")
    steps = cli("simulate", "bridge", "--load", "run.json", "--steps", "2", "--json").json["trace"]["steps"]
    assert len(steps) == len(trace.steps) + 2 and steps[-3]["state"]["locations"]["Walker(3)"] == "far"


def test_every_trace_that_a_script_meets_can_be_saved():
    with pytest.raises(tacheck.RunError) as raised:
        tacheck.loads(FAILING).check("A[] true")
    (finding,) = tacheck.loads("process P() { state s; init s; } system P;").audit().findings
    assert isinstance(raised.value.trace, tacheck.Trace) and isinstance(finding.trace, tacheck.Trace)


@pytest.mark.parametrize("path", ["out.txt", "nowhere/out.svg", None, "a\0.svg"])
def test_a_bad_path_is_an_error(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    model = tacheck.load("bridge")
    for thing in (model, model.check(ACROSS).trace):
        with pytest.raises(tacheck.InvalidError):
            thing.save(path)
    assert not list(tmp_path.iterdir())


def test_a_file_and_a_text_are_told_apart():
    with pytest.raises(tacheck.InvalidError, match="`loads` reads text"):
        tacheck.load(FAILING)
    with pytest.raises(tacheck.InvalidError, match="`load` reads a file"):
        tacheck.loads("my models/lamp.xta")
