"""Small models whose answers were derived from UPPAAL's manual, in both semantics of time."""

import json
from pathlib import Path

import pytest

import tacheck

CASES = {
    folder.parent / name: case
    for folder in sorted((Path(__file__).parent / "cases").glob("*/expected.json"))
    for name, case in json.loads(folder.read_text()).items()
}


def cases(failing):
    chosen = [(path, case) for path, case in CASES.items() if ("error" in case) == failing]
    return pytest.mark.parametrize(
        ("model", "case"), chosen, ids=[f"{path.parent.name}/{path.stem}" for path, _ in chosen]
    )


def answer(result):
    assert result["verdict"] in ("satisfied", "not satisfied")
    return result["values"][0]["value"] if result["values"] else result["verdict"] == "satisfied"


@cases(failing=False)
def test_dense_time(cli, model, case):
    results = cli("check", model, "--json").json["results"]
    provable = not case.get("undecidable")
    assert repr([answer(result) for result in results]) == repr(case["dense" if provable else "integer"])
    assert all(result["dense"] == provable for result in results)


@cases(failing=False)
def test_integer_time(cli, model, case):
    results = cli("check", model, "--json", "--time", "integer").json["results"]
    for result, dense, integer in zip(results, case["dense"], case.get("integer", case["dense"]), strict=True):
        assert repr(answer(result)) == repr(integer)
        assert (result["dense"] and dense == integer) or (not result["dense"] and result["reason"])


@cases(failing=True)
def test_errors(cli, model, case):
    outcome = cli("check", model, "--json")
    error = outcome.json["error"] or outcome.json["results"][0]["error"]
    assert (error["kind"], outcome.code) == {"runtime": ("runtime", 4), "static": ("invalid", 2)}[case["error"]]
    assert (Path(error["file"]), error["line"]) == (model, case["line"])


@pytest.mark.parametrize("system", ["Source, Sink", "Sink, Source"])
@pytest.mark.parametrize("earliest", range(8))
def test_neither_order_nor_a_wider_guard_loses_a_state(system, earliest):
    text = (Path(__file__).parent / "cases/pitfalls/order-and-widening.xta").read_text()
    model = tacheck.loads(text.replace("system Source, Sink", f"system {system}"), {"LO": earliest})
    assert (model.check("E<> Sink.Got").verdict is tacheck.Verdict.SATISFIED) == (earliest <= 6)
