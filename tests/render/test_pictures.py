"""What the pictures contain. They are drawn by `dot` where there is one, and by pygraphviz where not."""

import os
import re
import struct
import subprocess
import sys
import time
from fractions import Fraction
from itertools import combinations, pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest

import tacheck
from support.leak import FAILS, LEAK
from support.paths import CASES, CORPUS
from tacheck.model.runs.named import Step, Trace
from tacheck.render.changes import move_text
from tacheck.render.dot import rendered
from tacheck.render.lettering import width
from tacheck.render.steps import steps_dot
from tacheck.render.timeline import timeline_svg

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = CASES / "pitfalls/dot-hostile-names.xta"
DEMOS = CORPUS / "DEIS-Tools+uppaal-models/Demos/Symbolic"
NASTY = r"""a\N\l\\ "q" <b>&amp; ]]> é中 {x|y} 'z' \ """.strip()
LASSO = """
clock x; int[0,1] n; chan c;
process P() {
  state s { x < 1 }, a { x <= 3 }, b { x <= 2 }; init s;
  trans s -> a { guard x > 0; }, a -> b { guard x >= 3; sync c!; assign x = 0; },
        b -> a { guard x >= 2; assign n = 1 - n, x = 0; };
}
process Q() { state q; init q; trans q -> q { sync c?; }; }
system P, Q;
"""


class Text(NamedTuple):
    text: str
    x: float
    y: float
    left: float
    right: float
    size: float
    kind: str | None


class Picture:
    def __init__(self, svg):
        self.root = ElementTree.fromstring(svg.read_bytes() if isinstance(svg, Path) else svg)
        self.texts = [self._text(element) for element in self.root.iter(f"{SVG}text")]
        self.words = [text.text for text in self.texts]

    @staticmethod
    def _text(element):
        text, x, size = element.text.replace("\xa0", " "), float(element.get("x")), float(element.get("font-size"))
        wide = 0.85 * width(text, size, bold=element.get("font-weight") == "bold")
        left = x - wide / 2 * (element.get("text-anchor") == "middle")
        return Text(text, x, float(element.get("y")), left, left + wide, size, element.get("class"))

    def groups(self, kind):
        """The lines of text of each node or edge, by its name."""
        return [
            (group.find(f"{SVG}title").text, [text.text for text in group.iter(f"{SVG}text")])
            for group in self.root.iter(f"{SVG}g")
            if group.get("class") == kind
        ]

    def centre(self, node):
        group = next(g for g in self.root.iter(f"{SVG}g") if g.findtext(f"{SVG}title") == node)
        return complex(*(float(group.find(f"{SVG}ellipse").get(name)) for name in ("cx", "cy")))

    def tooltips(self, tag):
        return {e.findtext(f"{SVG}title"): e.attrib for e in self.root.iter(f"{SVG}{tag}")}

    def assert_legible(self):
        assert self.root.find(f"{SVG}rect").get("fill") == "white"
        for a, b in combinations(self.texts, 2):
            assert not (abs(a.y - b.y) < 0.75 * min(a.size, b.size) and a.left < b.right and b.left < a.right), (a, b)
        wide = float(self.root.get("viewBox").split()[2])
        moved = self.root.find(f"{SVG}g[@transform]")
        shift = 0 if moved is None else float(re.search(r"translate\((\S+)", moved.get("transform"))[1])
        assert all(text.left + shift >= 0 and text.right + shift <= wide for text in self.texts)


def steps_picture(trace, title="Title"):
    return Picture(rendered(steps_dot(trace, title), "svg"))


@pytest.fixture(scope="module")
def bridge():
    model = tacheck.load("bridge")
    return model.check(model.queries[0], trace="fastest").trace


@pytest.fixture(scope="module")
def lasso():
    return tacheck.loads(LASSO).check("A<> false").trace


def test_steps_show_time_movers_channel_and_changes(bridge):
    picture = steps_picture(bridge)
    nodes, edges = dict(picture.groups("node")), dict(picture.groups("edge"))
    assert set(nodes) == {"start", "end", *(f"step{n + 1}" for n in range(len(bridge.steps)))}
    for number, step in enumerate(bridge.steps, 1):
        lines = nodes[f"step{number}"]
        assert lines[0] == f"{number}. at time {step.time}"
        assert (f"on {step.channel}" in lines) == bool(step.channel)
        assert all(any(line.startswith(move.process) for line in lines) for move in step.moves)
    assert "group = 1" in " ".join(nodes["step1"]) and "torch_far" not in " ".join(nodes["step1"])
    assert sum(int(lines[0].split()[1]) for lines in edges.values() if lines) == 17
    _, _, wide, high = map(float, picture.root.get("viewBox").split())
    assert 0.7 < wide / high < 2.6
    picture.assert_legible()


def test_timeline_is_to_scale_and_keeps_steps_apart(bridge):
    picture = Picture(timeline_svg(bridge, "Title", "Subtitle"))
    xs = [text.x for text in picture.texts if text.kind == "step"]
    gaps = [(step.delay, b - a) for step, (a, b) in zip(bridge.steps[1:], pairwise(xs), strict=True)]
    assert all(gap >= 17 for _, gap in gaps)
    scales = [gap / delay for delay, gap in gaps if delay]
    assert max(scales) - min(scales) < 0.3
    assert [text.text for text in picture.texts if text.kind == "time"] == [
        str(time) for time in sorted({step.time for step in bridge.steps})
    ]
    dots = picture.tooltips("circle")
    for number, (step, x) in enumerate(zip(bridge.steps, xs, strict=True), 1):
        for move in step.moves:
            dot = dots[f"step {number}, {move_text(move)}"]
            lane = next(text for text in picture.texts if text.text == move.process)
            assert float(dot["cx"]) == x and abs(float(dot["cy"]) - lane.y) < 6
    assert {"Title", "Subtitle", "torch_far", "take"} <= set(picture.words)
    picture.assert_legible()


def test_a_lasso_shows_its_loop_and_its_fractions(lasso):
    assert lasso.steps[0].time == Fraction(1, 2)
    steps, timeline = steps_picture(lasso), Picture(timeline_svg(lasso, "Title"))
    assert f"step{len(lasso.steps)}->step{lasso.loop + 1}" in dict(steps.groups("edge"))
    assert "the loop starts here" in dict(steps.groups("node"))[f"step{lasso.loop + 1}"]
    assert "1. at time 1/2" in steps.words and "1/2" in timeline.words
    xs = [text.x for text in timeline.texts if text.kind == "step"]
    end, start = re.match(r"M([\d.]+),.* H([\d.]+)", timeline.tooltips("path")["loop"]["d"]).groups()
    assert (float(start), float(end)) == (xs[lasso.loop - 1], xs[-1])
    steps.assert_legible()
    timeline.assert_legible()


def test_runs_without_steps_or_without_time():
    model = tacheck.load(HOSTILE)
    empty, instant = (model.check(f"E<> graph(0).{place}").trace for place in ("node", "edge"))
    assert "start: no step is needed" in steps_picture(empty).words
    assert {"graph(0)", "node"} <= set(Picture(empty._repr_svg_()).words)
    words = Picture(timeline_svg(instant, "Title")).words
    assert "step" in words and "time" not in words


def test_a_short_delay_beside_a_long_one_is_widened_and_says_so():
    model = tacheck.loads(
        "clock x; process P() { state first, second, third; init first;"
        "trans first -> second { guard x >= 1; }, second -> third { guard x >= 30000; }; } system P;"
    )
    picture = Picture(timeline_svg(model.check("E<> P.third", trace="fastest").trace, "Title"))
    assert any("longer than to scale" in words for words in picture.words)
    picture.assert_legible()


def test_huge_traces_are_folded_quickly():
    model = tacheck.loads("process P(const int[0,199] i) { state a, b; init a; trans a -> b {}; } system P;")
    short = model.check("E<> P(150).b").trace
    last = short.steps[-1]
    trace = Trace(short.initial, tuple(Step(n + 1, 1, None, last.moves, last.state) for n in range(100_000)), 50_000)
    started = time.process_time()
    svg, source = timeline_svg(trace, "Title"), steps_dot(trace, "Title")
    assert time.process_time() - started < 1
    picture = Picture(svg)
    assert {"P(150)", "left out", "Only the 32 busiest of 200 processes are shown."} <= set(picture.words)
    assert "49,978 steps left out" in source and len(source) < 60_000
    picture.assert_legible()


def test_titles_stay_text(bridge):
    title = NASTY + "\x01\x1b\udcff"
    for picture in (steps_picture(bridge, title), Picture(timeline_svg(bridge, title))):
        assert NASTY + "\ufffd" * 3 in picture.words


def xml_model(name="there", *, x=200, label_x=50):
    return f"""<nta><declaration>clock x; chan c[2]; int n;</declaration>
    <template><name>T</name>
      <location id="a" x="0" y="0"><name x="-30" y="-35">here</name>
        <label kind="invariant" x="-30" y="-35">x &lt;= 5</label></location>
      <location id="b" x="{x}" y="100"><name x="{x}" y="100">{escape(name)}</name><urgent/></location>
      <location id="c"><committed/></location>
      <init ref="a"/>
      <transition><source ref="a"/><target ref="b"/>
        <label kind="select" x="{label_x}" y="0">i : int[0,1]</label>
        <label kind="guard" x="{label_x}" y="0">x &gt;= 2</label>
        <label kind="synchronisation" x="{label_x}" y="0">c[i]!</label>
        <label kind="assignment" x="{label_x}" y="0">n = i</label></transition>
      <transition><source ref="b"/><target ref="a"/><label kind="guard" x="{label_x}" y="0">n == 1</label></transition>
      <transition><source ref="b"/><target ref="b"/></transition>
      <transition><source ref="a"/><target ref="b"/></transition>
      <transition><source ref="b"/><target ref="c"/><nail x="300" y="300"/></transition>
    </template><system>system T;</system></nta>"""


def test_draw_keeps_coordinates_and_parts_labels_that_collide():
    picture = Picture(tacheck.loads(xml_model())._repr_svg_())
    assert picture.centre("t0_1") - picture.centre("t0_0") == pytest.approx(200 + 100j, abs=0.5)
    assert {"here", "there", "x <= 5", "i : int[0,1]", "x >= 2", "c[i]!", "n = i", "n == 1"} <= set(picture.words)
    nodes = dict(picture.groups("node"))
    assert (nodes["t0_0"], nodes["t0_1"], nodes["t0_2"]) == ([], ["U"], ["C"])
    assert len(picture.groups("edge")) == 5
    picture.assert_legible()


@pytest.mark.parametrize("odd", [{"x": 1e300}, {"label_x": -1e12}, {"x": 0}])
def test_draw_survives_odd_coordinates(odd):
    picture = Picture(tacheck.loads(xml_model(**odd))._repr_svg_())
    assert "c[i]!" in picture.words and float(picture.root.get("viewBox").split()[2]) < 2000


def test_draw_has_every_label_of_every_edge(cli, tmp_path):
    assert cli("draw", "bridge", "-o", "all.SVG").code == 0
    picture = Picture(tmp_path / "all.SVG")
    edges = picture.groups("edge")
    assert len(edges) == 10 and sum(bool(lines) for _, lines in edges) == 9
    assert ("t1_1->t1_1", ["group < CAPACITY", "take?", "group++"]) in edges
    assert dict(picture.groups("node"))["t1_1"] == ["held", "C"]
    picture.assert_legible()
    assert cli("draw", "bridge", "-t", "Torch", "-o", "one.svg").code == 0
    assert "Walker(i)" in picture.words and "Walker(i)" not in Picture(tmp_path / "one.svg").words
    refused = cli("draw", "bridge", "-t", "Torc", "-o", "one.svg")
    assert refused.code == 2 and "did you mean 'Torch'" in refused.err


@pytest.mark.skipif(not DEMOS.is_dir(), reason="needs the corpus")
@pytest.mark.parametrize("name", ["train-gate.xml", "fischer.xml", "bridge.xml"])
def test_the_demos_are_legible(name):
    Picture(tacheck.load(DEMOS / name)._repr_svg_()).assert_legible()


def test_names_that_mean_something_to_dot_stay_intact(cli, tmp_path):
    assert cli("check", HOSTILE, "--svg", "trace.svg", "--timeline", "timeline.svg").code == 0
    assert cli("draw", HOSTILE, "-o", "draw.svg").code == cli("graph", HOSTILE, "-o", "graph.svg").code == 0
    expected = {
        "trace": {"graph(1): node → subgraph", "on link[0]"},
        "timeline": {"graph(0)", "subgraph", "link[0]"},
        "draw": {"id == 0 && label < 3 && (label | 1) > 0", "label = label << 1", "node", "edge", "link[0]!"},
        "graph": {"graph(0).edge", "graph(0) link[0]!", "DEADLOCK", "START", "wait [0, 2]"},
    }
    for name, words in expected.items():
        picture = Picture(tmp_path / f"{name}.svg")
        assert words <= set(picture.words)
        picture.assert_legible()


def test_file_names_stay_text(cli, tmp_path):
    (tmp_path / f"{NASTY}.xml").write_text(xml_model(), encoding="utf-8")
    for command in ("draw", "graph"):
        assert cli(command, f"{NASTY}.xml", "-o", "out.svg").code == 0
        assert NASTY in " ".join(Picture(tmp_path / "out.svg").words)


def test_the_river_puzzle_as_a_slide(cli, tmp_path):
    assert cli("graph", "wolf-goat-cabbage", "-q", "E<> all_across()", "-o", "river.svg").code == 0
    picture = Picture(tmp_path / "river.svg")
    assert len(picture.groups("node")) == len(picture.groups("edge")) == 10
    assert sorted(word for word in picture.words if word.startswith("step")) == [f"step {n}" for n in range(1, 8)]
    assert picture.words.count("GOAL") == picture.words.count("START") == 1
    picture.assert_legible()


def test_a_crowded_graph_gives_up_its_edge_labels_and_says_so(cli, tmp_path):
    model = "int n; process P() { state a; init a; trans a -> a { select i : int[0,39]; assign n = i; }; } system P;"
    (tmp_path / "m.xta").write_text(model)
    assert cli("graph", "m.xta", "-o", "m.svg").code == 0
    picture = Picture(tmp_path / "m.svg")
    assert (len(picture.groups("node")), len(picture.groups("edge"))) == (40, 1600)
    assert "Too many edges to label" in " ".join(picture.words)
    picture.assert_legible()


def test_several_traces_are_numbered_by_query(cli, tmp_path):
    queries = ["-q", "E<> graph(0).edge", "-q", "A[] true", "-q", "A[] graph(1).node"]
    done = cli("check", HOSTILE, *queries, "--svg", "s.svg", "--timeline", "t.svg")
    assert sorted(os.listdir(tmp_path)) == ["s-1.svg", "s-3.svg", "t-1.svg", "t-3.svg"]
    assert "Wrote s-3.svg" in done.err and "Violated at time 0" in Picture(tmp_path / "t-3.svg").words
    (tmp_path / "u-3.svg").mkdir()
    refused = cli("check", HOSTILE, *queries, "--svg", "u.svg")
    assert refused.code == 2 and "u-3.svg" in refused.err and not (tmp_path / "u-1.svg").exists()


def test_without_dot_pygraphviz_draws(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cli("check", HOSTILE, "--svg", "trace.svg").code == 0
    assert "on link[0]" in Picture(tmp_path / "trace.svg").words
    assert NASTY in steps_picture(tacheck.load(HOSTILE).check("E<> true").trace, NASTY).words
    placed = Picture(tacheck.loads(xml_model())._repr_svg_())
    assert placed.centre("t0_1") - placed.centre("t0_0") == pytest.approx(200 + 100j, abs=0.5)
    placed.assert_legible()
    for format_, magic in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
        assert cli("graph", HOSTILE, "-o", f"graph.{format_}").code == 0
        assert (tmp_path / f"graph.{format_}").read_bytes().startswith(magic)


def test_without_any_graphviz_the_verdict_stands_and_the_source_is_written(cli, tmp_path, monkeypatch):
    (tmp_path / "pygraphviz.py").write_text("raise ImportError('no libX11')")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = cli("check", HOSTILE, "--svg", "trace.svg", "--timeline", "timeline.svg")
    assert done.code == 0 and "satisfied" in done.out
    assert "install Graphviz" in done.err and "no libX11" in done.err and "trace.dot" in done.err
    assert (tmp_path / "trace.dot").read_text(encoding="utf-8").startswith("digraph")
    assert (tmp_path / "timeline.svg").exists() and not (tmp_path / "trace.svg").exists()
    assert cli("draw", HOSTILE, "-o", "draw.png").code == 2 and (tmp_path / "draw.dot").exists()
    assert cli("graph", HOSTILE, "-o", "graph.dot").code == 0
    assert tacheck.load(HOSTILE)._repr_svg_() is None


def test_a_check_without_pictures_loads_no_drawing_library():
    script = (
        "import sys; from tacheck.apps.cli.entry import run; run(['check', sys.argv[1]]);"
        "assert not {'networkx', 'graphviz', 'pygraphviz'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, HOSTILE], check=True, capture_output=True)


def test_traces_as_png_and_pdf(cli, tmp_path):
    for ending in ("svg", "PNG", "pdf", "other"):
        assert cli("simulate", HOSTILE, "--steps", 2, "--svg", f"s.{ending}", "--timeline", f"t.{ending}").code == 0
    for name in "st":
        png, pdf, svg = ((tmp_path / f"{name}.{ending}").read_bytes() for ending in ("PNG", "pdf", "svg"))
        wide, high = map(float, Picture(svg).root.get("viewBox").split()[2:])
        pixels = struct.unpack(">II", png[16:24])
        assert png.startswith(b"\x89PNG") and pixels[0] >= 2 * wide
        assert pixels[0] / pixels[1] == pytest.approx(wide / high, rel=0.01)
        assert pdf.startswith(b"%PDF") and b"/FontFile" in pdf and (tmp_path / f"{name}.other").read_bytes() == svg


def test_the_timeline_shows_chosen_rows_and_names_the_constants(cli, tmp_path):
    (tmp_path / "m.xta").write_text(
        "const int K = 1; clock x, w; int n, still; process P() { state a { x <= K }, b { x <= 2 && w' == 0 }, c;"
        "init a; trans a -> b { guard x == K; assign x = 0, n++; }, b -> c { guard x == 2; assign w = 0; }; }"
        "process Q() { state q; init q; } system P, Q;"
    )
    command = ["check", "m.xta", "-D", "K=5", "-q", "E<> P.c", "--timeline", "t.svg"]
    assert cli(*command, "--show", "x,w", "--show", "still").code == 0
    picture = Picture(tmp_path / "t.svg")
    assert {"P", "Q", "x", "w", "still"} <= set(picture.words) and "n" not in picture.words
    assert any(words.endswith("m.xta with K=5") for words in picture.words)
    assert [text.text for text in picture.texts if text.kind == "clock"] == ["5", "2", "5", "0"]  # w stands still in b
    picture.assert_legible()
    assert cli(*command, "--show", "P,n").code == 0 and "Q" not in Picture(tmp_path / "t.svg").words
    assert "did you mean 'still'" in cli(*command, "--show", "stil").err
    assert "add --timeline" in cli(*command[:-2], "--show", "x").err


def test_what_a_very_long_run_leaves_out_is_in_a_span(tmp_path):
    model = tacheck.loads(LASSO.replace("int[0,1] n", "int n").replace("1 - n", "n + 1"))
    trace = model.check("E<> n == 2600").trace
    trace.save(tmp_path / "t.svg", show="x")
    picture = Picture(tmp_path / "t.svg")
    assert len(list(picture.root.iter(f"{SVG}polyline"))) >= 2 and "left out" in picture.words
    picture.assert_legible()
    trace.save(tmp_path / "t.svg", show="x,n", span=(3001, 3007.5))
    picture = Picture(tmp_path / "t.svg")
    inside = [str(number) for number, step in enumerate(trace.steps, 1) if 3001 <= step.time <= 3007.5]
    assert [text.text for text in picture.texts if text.kind == "step"] == inside != []
    assert [text.text for text in picture.texts if text.kind == "clock"] == ["3", "2", "5/2"]
    picture.assert_legible()


def bars_of(picture, pattern):
    """What the tooltips of the bars that match say, and the bars' left and right ends."""
    for bar in picture.root.iter(f"{SVG}rect"):
        if found := re.fullmatch(pattern, bar.findtext(f"{SVG}title") or ""):
            yield found.groups(), float(bar.get("x")), float(bar.get("x")) + float(bar.get("width"))


def test_a_job_shop_is_drawn_whole_and_to_one_scale():
    trace = tacheck.load(CASES / "puzzles/ft06.xta").check("E<> forall (j : job_t) Job(j).done").trace
    picture, moves = Picture(timeline_svg(trace, "Title")), [(step.time, step.moves[0]) for step in trace.steps]
    bars = list(bars_of(picture, r"(Job.*)\.working from (\d+) to (\d+)"))
    assert sorted((job, int(start)) for (job, start, _), _, _ in bars) == sorted(
        (move.process, time) for time, move in moves if move.to == "working"
    )
    origin, scale = min(left for _, left, _ in bars), 1200 / trace.steps[-1].time
    for (_, start, end), left, right in bars:
        assert (left, right) == pytest.approx((origin + scale * int(start), origin + scale * int(end)), abs=0.2)
    assert len(bars) == len(list(bars_of(picture, r"busy.* = true.*"))) == 36 and "left out" not in picture.words
    picture.assert_legible()


def test_a_long_schedule_wraps_and_a_span_is_a_part_of_it(cli, tmp_path):
    command = ["simulate", "tasks", "--steps", 619, "--seed", 1, "--timeline", "t.svg"]
    steps = cli(*command, "--json").json["trace"]["steps"]
    picture, running = Picture(tmp_path / "t.svg"), r"Task\((\d)\).* from (\S+) to (\S+), running"
    drawn = sorted({(Fraction(a), Fraction(b), int(task)) for (task, a, b), _, _ in bars_of(picture, running)})
    for step, following in pairwise(steps):
        start, end, task = Fraction(step["time"]), Fraction(following["time"]), step["state"]["variables"]["running"]
        assert start == end or [own for a, b, own in drawn if a <= start and end <= b] == [task] * (task >= 0)
    assert picture.words.count("Task(3)") > 1 and float(picture.root.get("width")) < 1500
    picture.assert_legible()
    assert cli(*command, "--span", "1200..2400", "--show", "Task(1),Task(3)").code == 0
    part = Picture(tmp_path / "t.svg")
    assert {(Fraction(a), Fraction(b), int(task)) for (task, a, b), _, _ in bars_of(part, running) if a != "2400"} == {
        bar for bar in drawn if 1200 <= bar[0] < 2400 and bar[2] in (1, 3)
    }
    part.assert_legible()
    for span, words in (("5", "two times"), ("a..b", "two times"), ("1/0..", "two times"), ("9..3", "before it")):
        refused = cli(*command, "--span", span)
        assert refused.code == 2 and words in refused.err
    assert "add --timeline" in cli(*command[:-2], "--span", "1..2").err


@pytest.mark.parametrize("steps", [30, 300])
@pytest.mark.parametrize("period", [(None, None), (3, 3), (Fraction(7, 2), 40), (None, 0), (10**9, None)])
def test_any_span_of_a_loop_is_legible(steps, period):
    model = tacheck.loads(LASSO.replace("int[0,1] n", "int n").replace("1 - n", f"(n + 1) % {steps // 2}"))
    trace = model.check("A<> false").trace
    picture = Picture(timeline_svg(trace, "Title", "", {"x", "n"}, period))
    reaches_loop = period[1] is None or period[1] >= trace.steps[trace.loop - 1].time
    assert any("for ever" in words for words in picture.words) == reaches_loop
    picture.assert_legible()


def test_many_steps_at_one_time_wrap():
    model = tacheck.loads("int n; process P() { state a; init a; trans a -> a { assign n++; }; } system P;")
    picture = Picture(timeline_svg(model.check("E<> n == 200").trace, "Title"))
    assert [text.text for text in picture.texts if text.kind == "step"] == [str(n) for n in range(1, 201)]
    assert float(picture.root.get("width")) < 2100
    picture.assert_legible()


def struck_through(picture):
    """The texts that some edge's line passes through."""
    points = []
    for group in (g for g in picture.root.iter(f"{SVG}g") if g.get("class") == "edge"):
        own = [complex(*map(float, p)) for p in re.findall(r"([-\d.]+),([-\d.]+)", group.find(f"{SVG}path").get("d"))]
        for a, b, c, d in zip(own[::3], own[1::3], own[2::3], own[3::3], strict=False):
            steps = ((n / 100, 1 - n / 100) for n in range(101))
            points += [s**3 * a + 3 * s * s * t * b + 3 * s * t * t * c + t**3 * d for t, s in steps]
    return [t.text for t in picture.texts if any(t.left < p.real < t.right and 0 < t.y - p.imag < 8 for p in points)]


@pytest.mark.parametrize("nails", [None, "", '<nail x="60" y="-20"/><nail x="60" y="20"/>'])
def test_loops_on_one_location_keep_clear_of_the_labels(nails):
    guards = [f"n == {value} or n == {value + 100}" for value in range(7)]
    if nails is None:
        edges = ", ".join(f"a -> a {{ guard {guard}; assign n++; }}" for guard in guards)
        text = f"int n; process P() {{ state a, b; init a; trans {edges}, a -> b {{}}; }} system P;"
    else:
        loop = '<transition><source ref="a"/><target ref="a"/><label kind="guard">{}</label>{}</transition>'
        text = f"""<nta><declaration>int n;</declaration><template><name>P</name><location id="a" x="0" y="0"/>
          <location id="b" x="200" y="0"/><init ref="a"/>{"".join(loop.format(guard, nails) for guard in guards)}
          <transition><source ref="a"/><target ref="b"/></transition></template><system>system P;</system></nta>"""
    picture = Picture(tacheck.loads(text)._repr_svg_())
    assert set(guards) <= set(picture.words) and not struck_through(picture)
    picture.assert_legible()


def test_a_model_for_random_runs(cli, tmp_path):
    (tmp_path / "m.xta").write_text(LEAK)
    done = cli("check", "m.xta", "-q", FAILS, "--svg", "s.svg", "--timeline", "t.svg", "--show", "h,total", "--json")
    first = done.json["results"][0]["trace"]["steps"][0]
    for name in ("s.svg", "t.svg"):
        picture = (tmp_path / name).read_text()
        assert f"{first['time']:.6g}<" in picture and f"{first['state']['variables']['total']:.6g}<" in picture
        assert str(first["time"]) not in picture
    assert "only that after each step" in picture
    assert cli("draw", "m.xta", "-o", "m.dot").code == 0
    assert all(label in (tmp_path / "m.dot").read_text() for label in ("rate 1:2", "weight 1 - P"))
    for command in (["graph", "-o", "g.svg"], ["simulate", "--steps", 1]):
        refused = cli(*command, "m.xta")
        assert refused.code == 2 and "m.xta:4:" in refused.err and "answers statistical queries" in refused.err


def test_show_knows_what_only_random_runs_have(cli, tmp_path):
    process = "process P() { state a { x <= 2 }; init a; trans a -> a { assign x = 0; }; }"
    (tmp_path / "m.xta").write_text(f"hybrid clock h; clock x; {process} system P;")
    assert cli("check", "m.xta", "-q", "Pr[<=7](<> false) >= 0.5", "--timeline", "t.svg", "--show", "h").code == 1
    assert 'class="clock">7<' in (tmp_path / "t.svg").read_text()


def test_a_puzzles_graph_and_its_plan_need_a_file_each(cli):
    refused = cli("solve", "bridge", "--graph", "p.svg", "--svg", "./p.svg")
    assert (refused.code, refused.out) == (2, "") and "--graph and --svg name the same file" in refused.err


def test_the_end_of_a_long_random_run(tmp_path):
    model = "clock x; int[0,10100] n; process P() { state s { x <= 1 }; init s; trans s -> s { assign x = 0, n++; }; }"
    trace = tacheck.loads(f"{model} system P;").check_all(["Pr[<=99999](<> false)"])[0].trace
    picture = timeline_svg(trace, "", shown=["x"])
    assert "only the end of a longer run" in picture and f">{trace.steps[0].delay:.6g}<" in picture
    assert f">{trace.steps[0].time - trace.steps[0].delay:.6g}<" in picture
    with pytest.raises(tacheck.Error, match=r"\.xml \.xta \.svg"):
        tacheck.load("bridge").save(tmp_path / "m.txt")


def test_a_schedule_shows_who_runs_and_who_is_paused():
    model = tacheck.load("tasks")
    picture = Picture(timeline_svg(model.check(model.queries[2]).trace, "Title"))
    bars = picture.tooltips("rect")
    running, paused = bars["Task(2).working from 30 to 50, running"], bars["Task(2).working from 50 to 60, paused"]
    assert paused["fill"] == "white" != running["fill"] and "Task(0).idle from 10 to 50" in bars
    spans = [re.search(r"from (\d+) to (\d+), running", tooltip or "") for tooltip in bars]
    assert sum(int(span[2]) - int(span[1]) for span in spans if span) == 145, "the processor is never idle or shared"
    picture.assert_legible()


@pytest.mark.parametrize("rate", ["x' == n", "x' == 0 && x' == n - 1"])
def test_a_run_that_fails_on_a_rate_is_drawn(rate):
    text = f"""clock x; int n;
        process P() {{ state a {{ x' == 0 }}, b {{ {rate} }}; init a; trans a -> a {{ assign n = 2; }},
        a -> b {{ guard n == 2; }}; }} system P;"""
    with pytest.raises(tacheck.RunError) as raised:
        tacheck.loads(text).check("A[] n < 3")
    assert "P.a from 0 to 0, paused" in Picture(timeline_svg(raised.value.trace, "Title")).tooltips("rect")


def test_a_priced_run_has_a_row_for_its_cost():
    text = """clock x; process P() { state a { cost' == 3 }, b, c; init a;
        trans a -> b { guard x >= 2; assign cost += 1; }, b -> c { assign cost += 4; }; } system P;"""
    picture = Picture(timeline_svg(tacheck.loads(text).check("E<> P.c").trace, "Title"))
    assert [cost for (cost,), _, _ in bars_of(picture, r"cost = (\d+) .*")] == ["0", "7", "11"]
