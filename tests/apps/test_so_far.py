"""How an answer without a proof is shown. Most results are made up here, so that each kind occurs."""

import io
import os
import sys
from dataclasses import replace
from xml.etree import ElementTree

import lxml.html
import pytest

from tacheck.apps.cli import terminal
from tacheck.apps.lsp.running import _summary
from tacheck.native.budget import Progress
from tacheck.render.sweeps.files import file_bytes
from tacheck.render.sweeps.table import all_lines
from tacheck.render.text import as_text
from tacheck.tools.batch import Verifier
from tacheck.tools.sweeps.grid import Grid
from tacheck.tools.sweeps.outcome import Outcome, Point
from tacheck.verify.result import Between, Result, Verdict, WholeDelays

REASON = "the time limit of 1 s was reached"
UNKNOWN = [
    (WholeDelays(Verdict.SATISFIED), {"whole_delays": "satisfied"}, "satisfied with whole delays"),
    (Between(640, 672), {"low": 640, "high": 672}, "the value is at least 640 and at most 672"),
    (Between(0, None), {"low": 0, "high": None}, "the value is at least 0"),
]


@pytest.fixture
def cut_short(monkeypatch):
    """Gives each real result these fields, as a limit would."""

    def patch(**fields):
        real, fields = Verifier.answer_all, {"dense": False, "proof": None, "reason": REASON, **fields}
        monkeypatch.setattr(Verifier, "answer_all", lambda *given: ((i, replace(r, **fields)) for i, r in real(*given)))

    return patch


@pytest.mark.parametrize(("so_far", "as_json", "words"), UNKNOWN)
def test_check_shows_it_everywhere_and_never_passes(cli, tmp_path, cut_short, so_far, as_json, words):
    cut_short(verdict=Verdict.UNKNOWN, so_far=so_far)
    asked = "check", "bridge", "-q", "E<> Torch.held"
    done = cli(*asked, "--expected", "--junit", "r.xml", "--html", "r.html")
    assert done.code == 3 and f"So far: {words}." in done.out and "The best run so far:" in done.out
    assert cli(*asked, "--json").json["results"][0]["so_far"] == as_json
    assert ElementTree.parse(tmp_path / "r.xml").find(".//error").get("message") == f"{REASON}; so far: {words}"
    (row,) = lxml.html.parse(tmp_path / "r.html").xpath("//table[@class='answers']/tbody/tr")
    assert row.find_class("unknown") and all(own in row.text_content() for own in (words, "The best run so far"))


@pytest.mark.parametrize(("so_far", "words"), [(so_far, words) for so_far, _, words in UNKNOWN])
def test_a_sweep_and_an_editor_show_it(so_far, words):
    result = Result("q", Verdict.UNKNOWN, reason=REASON, so_far=so_far)
    point = Point({"K": 1}, (result,), _setting={"K": 1}, _asked=(0,))
    outcome = Outcome("m.xta", ("q",), (point,), (), True, Grid({"K": [1]}, {}, None))
    assert f"1 unknown {REASON} ({words})" in " ".join(as_text(all_lines(outcome)).split())
    assert f'1,"unknown","",0.0,"{REASON} ({words})"' in file_bytes(outcome, "csv").decode()
    assert _summary(result) == f"unknown: {REASON}; so far: {words}"


def test_a_verdict_stands_though_its_run_may_not_be_the_best(cli, cut_short):
    cut_short(so_far=Between(12, 17))
    done = cli("check", "bridge", "-q", "E<> Torch.held", "--trace", "fastest")
    assert done.code == 0 and "there may be a better run" in done.out and "at least 12 and at most 17" in done.out
    assert "dense time" not in done.out
    assert [cli("solve", "bridge", "--limit", limit, "--json").code for limit in (17, 16)] == [0, 3]
    assert cli("solve", "bridge", "--json").json["best"] is False


def test_a_terminal_shows_it_beside_the_figures(monkeypatch):
    screen = io.StringIO()
    screen.isatty, screen.fileno = lambda: True, lambda: 2
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr("os.get_terminal_size", lambda *_: os.terminal_size((100, 24)))
    with terminal.progress_line() as update:
        update(Progress(4000, 2.0, 3 << 20, "satisfied with whole delays"))
    assert "satisfied with whole delays; 4,000 states, 2,000 a second, 3 MB" in screen.getvalue()


def test_a_query_that_no_method_proves(cli, tmp_path, without_boxes):
    (tmp_path / "m.xta").write_text("""const int K = 1; clock x, z; process P() { state a { z' == 0 }, b, c; init a;
        trans a -> b { guard x > 0 && x < 1; }, b -> c { guard z > K && x < 1; }; } system P;""")
    done = cli("check", "m.xta", "-q", "A[] not P.c", "--json")
    assert done.code == 3 and done.json["results"][0]["so_far"] == {"whole_delays": "satisfied"}
    done = cli("sweep", "m.xta", "-q", "A[] not P.c", "-D", "K=0..2", "--boundary", "--jobs", 1)
    assert done.code == 3 and "Not satisfied at K=0, no answer at K=1, satisfied at K=2." in done.out
