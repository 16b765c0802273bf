"""Games against a plain solver, and what a user can do with a strategy. test_cases.py has the cases worked by hand."""

import io
import json
import re
import sys
from collections import Counter
from random import Random

import pytest

import tacheck
from support.games import Drawn, against_games
from support.paths import CASES, ROOT
from tacheck import Verdict
from tacheck.language.loading import formula_of
from tacheck.tools.simulate.match import match_for

WON, LOST = (f"control: A<> Walker.far && now <= {limit}" for limit in (12, 11))
CELL = ROOT / "benchmarks" / "models" / "production-cell.xta"


@pytest.mark.parametrize("seeds", [range(30), (37, 47, 1207), pytest.param(range(50, 500), marks=pytest.mark.slow)])
def test_both_engines_agree_with_a_plain_solver(seeds):
    counts = sum(map(against_games, seeds), Counter())
    assert all(counts[f"{end} on {engine}"] for end in ("won", "lost") for engine in ("states", "sets"))


@pytest.mark.parametrize("engine", ["states", "sets"])
@pytest.mark.parametrize(("gap", "verdict"), [(9, Verdict.SATISFIED), (1, Verdict.NOT_SATISFIED)])
def test_plates_that_come_too_fast_are_spoilt(engine, gap, verdict):
    """With a gap of 1, the third is on the table before an oven is free."""
    assert tacheck.load(CELL, {"N": 3, "GAP": gap}).check("control: A[] !spoilt", engine=engine).verdict is verdict


@pytest.mark.parametrize("engine", ["states", "sets"])
@pytest.mark.parametrize(("bridge", "detour", "liner"), [(6, 12, 9), (6, 20, 9), (2, 7, 4)])
def test_the_fastest_strategy_waits_for_the_liner_or_goes_round(engine, bridge, detour, liner):
    model = tacheck.load("drawbridge", {"BRIDGE": bridge, "DETOUR": detour, "LINER": liner})
    assert model.check("control_t*: A<> Walker.far", engine=engine).strategy.deadline == min(detour, liner + bridge)


def test_a_saved_strategy_loads_for_its_model_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tacheck.load("drawbridge").check_all([f"strategy S = {WON}", 'saveStrategy("s.json", S)'])
    queries = ['strategy L = loadStrategy("s.json")', "sup{Walker.near}: now under L", "A<> Walker.far under L"]
    _, latest, arrives = tacheck.load("drawbridge").check_all(queries)
    assert (latest.values[0].value, arrives.verdict) == (6, Verdict.SATISFIED)
    assert "another model" in tacheck.load("drawbridge", {"LINER": 8}).check_all(queries)[0].error.message


def test_a_query_saves_over_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.json").write_text("{}")
    results = tacheck.load("drawbridge").check_all([f"strategy S = {WON}", 'saveStrategy("mine.json", S)'])
    assert results[1].error and (tmp_path / "mine.json").read_text() == "{}"


def test_random_runs_keep_to_a_strategy():
    text = """process P() { clock x; state a { x <= 9 }, good, bad; init a;
              trans a -> good { }, a -> bad { }, a -u-> bad { guard x > 4; }; } system P;"""
    queries = ["strategy S = control: A[] !P.bad", "Pr[<=10](<> P.bad) under S", "Pr[<=10](<> P.bad)"]
    _, under, free = tacheck.loads(text).check_all(queries)
    assert under.estimate.value == 0 and free.estimate.value > 0.4


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("strategy S = minE (now) [<=20]: <> Walker.far", "learn"),
        ("{ Walker.near } control: A<> Walker.far", "partial observation"),
        ("E<> Walker.far under Cros", "no strategy 'Cros'"),
        ("control: E<> Walker.far", "write control: before"),
    ],
)
def test_what_cannot_be_asked_is_named(query, words):
    assert words in tacheck.load("drawbridge").check_all([query])[0].error.message


def test_a_controller_that_stops_time_is_warned_of(cli):
    warnings = cli("check", CASES / "games" / "stop_time.xta", "--json").json["warnings"]
    assert any("only if time stops" in warning["message"] for warning in warnings)
    assert not tacheck.load("drawbridge").check("control: A[] !Walker.detour").warnings


def test_strategies_are_written_by_the_ending(cli, tmp_path):
    for name in ("s.txt", "s.json", "s.svg"):
        assert cli("check", "drawbridge", "-q", WON, "-q", LOST, "--strategy", name).code == 1
    assert "take Keeper: watching -> liner" in (tmp_path / "s-2.txt").read_text()
    assert json.loads((tmp_path / "s-1.json").read_text())["strategy"]["player"] == "controller"
    assert "stroke-dasharray" in (svg := (tmp_path / "s-1.svg").read_text()) and "near &#45;&gt; detour" in svg
    strategy = tacheck.load("drawbridge").check(WON, strategy=True).strategy
    strategy.save(tmp_path / "t.svg")
    assert (tmp_path / "t.svg").read_text() == svg and str(strategy).startswith("It waits")


def test_the_environments_edges_are_dashed_kept_and_not_linted(cli, tmp_path):
    assert cli("export", "drawbridge", "-o", "d.xml").code == cli("export", "d.xml", "-o", "d.xta").code == 0
    assert (tmp_path / "d.xta").read_text().count(" -u-> ") - (tmp_path / "d.xta").read_text().count(
        "written -u->"
    ) == 6
    for model in ("drawbridge", "d.xml"):
        assert cli("draw", model, "-o", "d.dot").code == 0 and (tmp_path / "d.dot").read_text().count("=dashed") == 6
    assert "0 errors, 0 warnings" in cli("lint", "drawbridge").out
    assert cli("lint", "drawbridge", "-q", "control: A<> Walker.fra").code == 2


def test_the_report_has_the_rules(cli, tmp_path):
    cli("check", "drawbridge", "-q", LOST, "--html", "r.html")
    assert "<code>take Keeper: watching -&gt; liner</code>" in (tmp_path / "r.html").read_text()


def test_verifyta_prints_what_tiga_does(cli, tmp_path):
    (tmp_path / "g.q").write_text(f"strategy S = {WON}\nPr[<=12](<> Walker.far) under S\n")
    out = cli("verifyta", "-t0", ROOT / "models" / "drawbridge.xta", "g.q").out
    assert "Strategy to win:\n\nState: ( Walker.near Keeper.watching ) is_up=0 is_taken=0\n" in out
    assert re.search(
        r"^When you are in .*, take transition Walker.near->Walker.detour \{ 1, tau, x := 0 \}$", out, re.M
    )
    assert "While you are in\t(" in out


def test_the_user_can_play_and_lose(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("2\nwait 5\n1\n1 11\n"))
    out = cli("simulate", "drawbridge", "--play", WON).out
    assert "time 0: Walker.detour, Keeper.liner" in out and "time 12: Walker.far" in out
    assert out.endswith("The controller has won.\n")


@pytest.mark.parametrize("seed", range(25))
def test_no_random_opponent_beats_a_strategy(seed):
    drawn, random = Drawn(seed), Random(seed)
    model, bad = tacheck.loads(drawn.text), f"P.l{drawn.sizes[0] - 1}"
    for query, is_to_avoid in ((f"control: A[] !{bad}", True), (f"control: A<> {bad}", False)):
        if (result := model.check(query)).error:
            continue
        match, is_won = match_for(model._loaded, formula_of(query)), result.verdict is Verdict.SATISFIED
        match.wander(40, random)
        passed = {f"P.{state.locations['P']}" for state in (step.state for step in match.trace().steps)}
        assert match.is_over == (bad in passed) and not (is_won == is_to_avoid and match.is_over)
