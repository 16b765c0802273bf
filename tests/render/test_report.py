"""The pages of --html, in headless Chromium. Each test also fails if its page asks for anything or logs an error."""

import io
import json
import sys
from functools import cache
from xml.sax.saxutils import escape

import pytest

from support.leak import FAILS, LEAK
from support.pages import KETTLE, RING

HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>&amp;\"'{{7*7}}"
# Fractions, a stopwatch, a clock that is set above 0, and a loop.
LASSO = """clock x, w; int[0,1] n; bool b;
process P() { state s { x < 1 }, a { x <= 3 && w' == 0 }, c { x <= 4 }; init s;
  trans s -> a { guard x > 0; }, a -> c { guard x >= 3; assign x = 2, b = !b; },
        c -> a { guard x >= 4; assign n = 1 - n, x = 0; }; }
system P;"""


@pytest.fixture(scope="module")
def tab(browser):
    """One for each choice of settings, as starting it is most of what a visit costs. Also gives what it has logged."""

    @cache
    def open_(width=1400, **settings):
        page, log = browser.new_page(viewport={"width": width, "height": 900}, **settings), []
        page.on("request", lambda request: log.append(request.url.partition("#")[0]))
        page.on("console", lambda message: log.append(message.text))
        page.on("pageerror", lambda error: log.append(str(error)))
        page.on("dialog", lambda dialog: (log.append(dialog.message), dialog.dismiss()))
        return page, log

    return open_


@pytest.fixture
def visit(tab, tmp_path):
    logs, addresses = [], set()

    def open_(fragment="", **settings):
        page, log = tab(**settings)
        address = f"{(tmp_path / 'r.html').as_uri()}?{len(addresses)}"  # a new one, so that it is loaded anew
        logs.append(log)
        addresses.add(address)
        page.goto(address + fragment)
        return page

    yield open_
    logged = {entry for log in logs for entry in log}
    for log in logs:
        log.clear()
    assert logged == addresses


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def position(page):
    return int(page.locator("#timeline .cursor").get_attribute("data-position"))


def every_state(page, count):
    """The values panel at each position, from the start."""
    return page.evaluate(
        """count => Array.from({length: count + 1}, () => {
          const rows = [...document.querySelectorAll("#values .row")];
          const state = Object.fromEntries(rows.map(row => [row.dataset.name, row.querySelector("b").textContent]));
          document.getElementById("next").click();
          return state;
        })""",
        count,
    )


def spelled(trace):
    states = [trace["initial"], *(step["state"] for step in trace["steps"])]
    return [{name: json.dumps(v).strip('"') for part in state.values() for name, v in part.items()} for state in states]


def test_stepping_changes_what_is_marked(cli, visit):
    done = cli("check", "bridge", "-D", "LIMIT=18", "--trace", "fastest", "--html", "r.html", "--json")
    trace, page = done.json["results"][0]["trace"], visit()
    assert texts(page, "h1") == ["bridge.xta with LIMIT=18"] and texts(page, "td .verdict") == ["satisfied"] * 3
    assert texts(page, ".proof p") == [result["proof"] for result in done.json["results"]]
    page.check("#everyone")
    assert texts(page, ".location.here") == ["near"] * 4 + ["free"] and not texts(page, ".taken.edge, .changed")
    page.click("#next")
    for number in (1, 2, 3, 4):
        step = trace["steps"][number - 1]
        assert position(page) == number
        assert [text.removesuffix("C") for text in texts(page, ".location.here")] == [
            *step["state"]["locations"].values()
        ]
        assert set(texts(page, ".card:has(.edge.taken) b")) == {move["process"] for move in step["moves"]}
        lines = {int(line.get_attribute("data-line")) for line in page.locator(".line.taken").all()}
        assert lines == {move["line"] for move in step["moves"]}
        page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowLeft")
    # Two edges lead from crossing to far: one sends, and one receives.
    assert texts(page, "[data-process='Walker(0)'] .label.taken") == ["arrive?"]
    assert texts(page, "[data-process='Walker(1)'] .label.taken") == ["slowest == i && y >= PACE[i]arrive!"]
    assert "torch_farfalse →true" in texts(page, ".changed") and not texts(page, ".changed[data-name=now]")
    page.locator("#timeline text.dim", has_text="11").click(force=True)
    assert position(page) == 11
    page.click("#steps [data-position='2']")
    assert position(page) == 2
    page.wait_for_url("**#trace-1/2")
    page.select_option("#stops", label="torch_far changes")
    for expected in (4, 7):
        page.click("#next")
        assert position(page) == expected
    page.select_option("#stops", label="every step")
    page.click("#first")
    assert every_state(page, len(trace["steps"])) == spelled(trace)


def test_a_loop_goes_round_and_values_are_exact(cli, check, visit):
    (result,) = check(LASSO.replace("&& w' == 0", ""), "A<> false")
    trace, page = result["trace"], visit("#trace-1/999")
    assert position(page) == len(trace["steps"]) and "for ever" in texts(page, "#said .loop")[0]
    assert len(texts(page, "#steps .looped")) == len(trace["steps"]) - trace["loop"] and texts(page, "#timeline .loop")
    page.keyboard.press("ArrowRight")
    assert position(page) == trace["loop"] + 1
    check(LASSO, "E<> true")
    trace = cli("simulate", "m.xta", "--steps", 9, "--html", "r.html", "--json").json["trace"]
    assert trace["steps"][0]["time"] == "1/2" == trace["steps"][1]["state"]["clocks"]["w"]
    assert every_state(visit(), 9) == spelled(trace)


def test_a_deadlock_by_keyboard_alone_among_several_traces(check, visit):
    check(KETTLE, "E<> Kettle.heating", "A[] true", "A[] not deadlock", "E<> nothing")
    page = visit()
    assert texts(page, "#trace-subtitle") == ["A[] not deadlock"] and "unknown name" in texts(page, "td .bad")[0]
    page.keyboard.press("End")
    assert texts(page, ".label.blocked") == ["x >= 8", "start!"] and "needs more time" in texts(page, "#ending")[0]

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        raise AssertionError(f"Tab does not reach {selector}")

    tab_to("#query-1 .trace-link")
    page.keyboard.press("Enter")
    page.locator("#trace-subtitle", has_text="E<> Kettle.heating").wait_for()
    tab_to("#next")
    page.keyboard.press("Enter")
    assert position(page) == 1 and not texts(page, ".edge.blocked")
    tab_to("#values input")
    page.keyboard.press("ArrowDown")  # past the process that the query names
    page.keyboard.press("Space")
    assert texts(page, "#timeline .name.clock title") == ["Kettle.x"]


def test_hostile_text_stays_text(check, visit):
    model = f"""<nta><declaration>int n; // {escape(HOSTILE)}</declaration><template><name>T</name>
      <location id="a" x="0" y="0"/><location id="b" x="150" y="0"><name>{escape(HOSTILE[:36])}</name></location>
      <branchpoint id="p" x="70" y="70"/><init ref="a"/>
      <transition><source ref="a"/><target ref="p"/><label kind="guard">n == 0</label></transition>
      <transition><source ref="p"/><target ref="b"/><label kind="assignment">n = 1</label></transition>
      <transition><source ref="p"/><target ref="b"/>
        <label kind="assignment">n = /* {escape(HOSTILE)} */ 2</label></transition>
    </template><system>system T;</system></nta>"""
    name = HOSTILE.replace("/", "") + ".xml"
    check(model, "E<> n == 2", f"E<> {HOSTILE}", name=name)
    for scripts in (False, True):
        page = visit() if scripts else visit(java_script_enabled=False)
        assert texts(page, "h1") == [name] and texts(page, "#query-2 code")[0] == f"E<> {HOSTILE}"
        assert page.locator("img").count() == 0 and page.locator("script").count() == 3
        assert HOSTILE[:36] in texts(page, ".static .steps")[0]
    page.keyboard.press("End")
    assert HOSTILE[:36] in texts(page, "#said")[0] and texts(page, ".label.here") == [HOSTILE[:36]]
    assert f"int n; // {HOSTILE}" in texts(page, ".line") and page.locator("img").count() == 0
    guard, update = texts(page, ".label.taken")  # the edge into the branchpoint, and the one branch
    assert guard == "n == 0" and "</script>" in update and len(texts(page, ".edge.taken")) == 2


def test_it_reads_without_scripts_in_the_dark_and_on_a_telephone(check, visit):
    check(KETTLE, "A[] not deadlock")
    page = visit(java_script_enabled=False)
    assert page.locator("td .verdict").inner_text() == "not satisfied" and page.locator("#viewer").is_hidden()
    assert "Kettle: heating → hot" in page.locator(".trace table").inner_text()
    page = visit(color_scheme="dark", width=360)
    assert page.locator(".trace table").is_hidden() and page.locator("#next").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))") < 50


def test_fifty_processes_and_ten_thousand_steps(cli, visit, tmp_path):
    (tmp_path / "m.xta").write_text(RING)
    assert cli("check", "m.xta", "-q", "E<> count == 10000", "--html", "r.html").code == 0
    assert (tmp_path / "r.html").stat().st_size < 1_500_000
    page = visit("#trace-1/9089")
    page.keyboard.press("Shift+ArrowRight")
    assert texts(page, ".card.moved figcaption") == ["Node(49) in working"] and position(page) == 9099
    assert "Node(49)" in texts(page, "#timeline .name title") and texts(page, "[data-name=count] b") == ["9099"]
    assert page.locator("#viewer *").count() < 4000


def test_a_failure_is_marked_in_the_source(cli, visit, tmp_path, monkeypatch):
    (tmp_path / "m.xta").write_text(
        "int[0,1] n;\nprocess P() { state s; init s; trans s -> s {\nassign n++; }; } system P;"
    )
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n1\n"))
    assert cli("simulate", "m.xta", "--html", "r.html").code == 4
    page = visit("#trace-1/9")
    assert page.locator(".line.blocked").get_attribute("data-line") == "3" and "fails here" in texts(page, "#said")[0]


def test_a_random_run_has_floats_and_takes_branches(check, visit):
    trace, page = check(LEAK, FAILS)[0]["trace"], visit()
    states = [trace["initial"], *(step["state"] for step in trace["steps"])]
    for shown, state in zip(every_state(page, len(states) - 1), states, strict=True):
        assert shown.pop("T") == state["locations"]["T"]
        assert {name: float(text) for name, text in shown.items()} == pytest.approx(
            state["variables"] | state["clocks"], rel=1e-5
        )
    assert "fails here" in texts(page, "#said")[0]
    page.click("#steps [data-position='1']")
    weight = {"low": "weight P", "full": "h = 3weight 1 - P"}[states[1]["locations"]["T"]]
    assert texts(page, ".label.taken") == ["t >= 1total = total + h", weight]


def test_the_audit_marks_what_is_never_reached(cli, visit, tmp_path):
    text = KETTLE.replace("hot { x <= 6 };", "hot { x <= 6 }, boiling;").replace("hot -> cold", "hot -> boiling")
    (tmp_path / "m.xta").write_text(text)
    done, page = cli("audit", "m.xta", "--html", "r.html"), visit()
    assert done.code == 1 and "2 findings;" in done.out and "2 findings" in texts(page, ".verdict")
    assert texts(page, ".findings td:first-child") == ["1", "2"]
    assert texts(page, ".coverage .location.never text") == ["boiling"]
    assert texts(page, ".coverage .label.never text") == ["x >= 8"] and "Time-lock" in texts(page, "td .verdict")
    page.keyboard.press("End")
    assert "Kettle in hot" in texts(page, "#automata figcaption")


def test_without_graphviz_the_page_says_so(cli, visit, tmp_path, monkeypatch):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError('no libX11')")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        patch.setenv("PYTHONPATH", str(tmp_path))
        done = cli("simulate", "bridge", "--steps", 2, "--html", "r.html")
    assert done.code == 0 and "The page has no automata" in done.err
    assert "Torch in held" in texts(visit("#trace-1/1"), "#automata figcaption")


def test_pages_without_a_trace_and_names_that_are_refused(cli, tmp_path):
    assert cli("check", "bridge", "--trace", "none", "--html", "r.html").code == 0
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "3 satisfied" in html and "<script" not in html
    for options, words in (
        (["--html", "r.png"], "this page is HTML"),
        (["--html", "same", "--timeline", "same"], "name the same file"),
        (["--html", "nowhere/r.html"], "cannot write it"),
    ):
        refused = cli("check", "bridge", *options)
        assert refused.code == 2 and words in refused.err and not refused.out


def test_a_template_too_large_to_lay_out_is_not_drawn(cli, tmp_path):
    edges = ", ".join(f"s -> s {{ guard n == {value}; }}" for value in range(201))
    (tmp_path / "m.xta").write_text(f"int n; process P() {{ state s; init s; trans {edges}; }} system P;")
    done = cli("simulate", "m.xta", "--steps", 1, "--html", "r.html")
    assert (
        done.code == 0 and "does not draw P" in done.err and "<template" not in (tmp_path / "r.html").read_text("utf-8")
    )


def test_a_puzzle_tells_its_story_above_the_run(cli, visit):
    done = cli("solve", "bridge", "--html", "r.html", "--show", "now")
    page = visit("#trace-1/99")
    assert page.locator(".story").inner_text().strip() == done.out.strip() and texts(page, "#said b") == ["Time 17"]
    assert texts(page, "#timeline .name:not(.process) title") == ["now"]


def test_the_source_has_the_constants_that_were_used(cli, visit, tmp_path):
    assert cli("solve", "bridge", "-t", 3, 4, 9, "--html", "r.html").code == 0
    source = json.loads(visit().locator("#shared").text_content())["source"]
    lines = [text for _, text in source if text.startswith("const int")]
    assert "N = 3 /* set" in lines[0] and "= {3,4,9} /* set" in lines[1] and "CAPACITY = 2;" in lines[2]


def test_each_trace_of_a_sweep_has_its_own_constants_in_the_source(cli, visit, tmp_path):
    model = "const int K = 0;\nprocess P() { state a, b; init a; trans a -> b {}; } system P;"
    (tmp_path / "m.xta").write_text(model)
    cli("sweep", "m.xta", "-D", "K=1..2", "-q", "A[] P.a", "-q", "A[] P.a || K < 2", "--jobs", 1, "--html", "r.html")
    page = visit()
    for number in ("1", "2"):
        page.select_option("#which", number)
        assert f"K = {number} /* set" in page.locator("#source").text_content()


def test_the_timeline_tells_a_paused_stopwatch_from_a_running_one(cli, visit):
    assert cli("check", "tasks", "--html", "r.html").code == 0
    page = visit()
    assert texts(page, "#timeline .running title")[:2] == ["Task(0): released, running", "Task(0): working, running"]
    assert "Task(3): released, paused" in texts(page, "#timeline .paused title")
