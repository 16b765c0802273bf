"""Small models whose answers were derived from UPPAAL's manual, in both semantics of time."""

import json
from pathlib import Path

import pytest

import tacheck
from support.paths import CASES

EXPECTED = {
    folder.parent / name: case
    for folder in sorted(CASES.glob("*/expected.json"))
    for name, case in json.loads(folder.read_text()).items()
}


SLOW = {"tasks", "heartbeat", "pacemaker", "retransmit"}
ON_NO_GRID = ("sets", "zeno_open", "A<> P.b")  # its cycle needs ever smaller delays


def cases(failing, wide=True):
    chosen = [(path, case) for path, case in EXPECTED.items() if ("error" if failing else "dense") in case]
    chosen = [(path, case) for path, case in chosen if wide or path.parent.name != "wide"]
    chosen = [(path, case) for path, case in chosen if path.parent.name not in ("planning", "prices")]  # test_plans.py
    rows = [
        pytest.param(path, case, id=f"{path.parent.name}/{path.stem}", marks=[pytest.mark.slow] * (path.stem in SLOW))
        for path, case in chosen
    ]
    return pytest.mark.parametrize(("model", "case"), rows)


def answer(result):
    assert result["verdict"] in ("satisfied", "not satisfied")
    return result["values"][0]["value"] if result["values"] else result["verdict"] == "satisfied"


ENGINES = pytest.mark.parametrize("engine", ["auto", "sets"])


def results_of(cli, model, engine, *options):
    return cli("check", model, "--json", "--engine", engine, *options).json["results"]


@cases(failing=False)
@ENGINES
def test_dense_time(cli, model, case, engine):
    results = results_of(cli, model, engine)
    for result, dense, integer in zip(results, case["dense"], case.get("integer", case["dense"]), strict=True):
        has_witness = dense is True
        provable = (has_witness or not case.get("undecidable")) and (engine, model.stem, result["query"]) != ON_NO_GRID
        if provable:
            assert (repr(answer(result)), result["dense"], result["so_far"]) == (repr(dense), True, None)
        else:
            whole = {True: "satisfied", False: "not satisfied"}[integer] if isinstance(integer, bool) else None
            so_far = {"whole_delays": whole} if whole else {"low": integer, "high": None}
            assert (result["verdict"], result["dense"], result["so_far"]) == ("unknown", False, so_far)


@cases(failing=False, wide=False)
@ENGINES
def test_integer_time(cli, model, case, engine):
    engine = "states" if (engine, model.parent.name) == ("sets", "games") else engine  # it has no whole-delay games
    results = results_of(cli, model, engine, "--time", "integer")
    for result, dense, integer in zip(results, case["dense"], case.get("integer", case["dense"]), strict=True):
        assert repr(answer(result)) == repr(integer)
        assert (result["dense"] and dense == integer) or (not result["dense"] and result["reason"])


@cases(failing=True)
def test_errors(cli, model, case):
    outcome = cli("check", model, "--json")
    error = outcome.json["error"] or outcome.json["results"][0]["error"]
    assert (error["kind"], outcome.code) == {"runtime": ("runtime", 4), "static": ("invalid", 2)}[case["error"]]
    assert Path(error["file"]) in (model, model.with_suffix(".q"))
    assert "line" not in case or (Path(error["file"]), error["line"]) == (model, case["line"])
    assert case.get("says", "") in error["message"]
    assert "avoids" not in case or case["avoids"] not in error["message"]


@pytest.mark.parametrize("model", [path for path, case in EXPECTED.items() if "warning" in case], ids=lambda p: p.stem)
def test_warnings(cli, model):
    outcome = cli("lint", model, "--json")
    assert outcome.code == 0
    assert EXPECTED[model]["warning"] in [warning["line"] for warning in outcome.json["warnings"]]


@pytest.mark.parametrize("system", ["Source, Sink", "Sink, Source"])
@pytest.mark.parametrize("earliest", range(8))
def test_neither_order_nor_a_wider_guard_loses_a_state(system, earliest):
    text = (CASES / "pitfalls/order-and-widening.xta").read_text()
    model = tacheck.loads(text.replace("system Source, Sink", f"system {system}"), {"LO": earliest})
    assert (model.check("E<> Sink.Got").verdict is tacheck.Verdict.SATISFIED) == (earliest <= 6)
