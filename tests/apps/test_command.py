"""`check`, `lint` and `examples`: options, exit codes, text and JSON."""

import re
from collections import Counter

import pytest

from support.paths import CASES

LAMP = """const int WARM = 2, STEPS[2] = {1, 5};
clock x; int[0,1] uses; chan press;
process Lamp() {
  state off, on { x <= STEPS[1] };
  init off;
  trans off -> on { guard x >= WARM; sync press?; assign x = 0, uses++; },
        on -> off { guard x >= STEPS[0]; };
}
process User() { state idle; init idle; trans idle -> idle { guard uses == 0; sync press!; }; }
system Lamp, User;
"""


@pytest.fixture(autouse=True)
def lamp(tmp_path):
    (tmp_path / "lamp.xta").write_text(LAMP)


def ask(cli, *queries, options=(), model="lamp.xta"):
    return cli("check", model, *(word for query in queries for word in ("-q", query)), *options)


def test_the_json_document(cli):
    document = ask(cli, "E<> Lamp.on && x >= 1", options=["--json"]).json
    (result,) = document.pop("results")
    assert document == {"format": 1, "model": "lamp.xta", "constants": {}, "warnings": [], "error": None}
    assert result.pop("seconds") >= 0 and result.pop("states") > 0

    def state(lamp, uses, x):
        return {"locations": {"Lamp": lamp, "User": "idle"}, "variables": {"uses": uses}, "clocks": {"x": x}}

    moves = [
        {"process": "User", "from": "idle", "to": "idle", "line": 9, "select": {}},
        {"process": "Lamp", "from": "off", "to": "on", "line": 6, "select": {}},
    ]
    assert result == {
        "query": "E<> Lamp.on && x >= 1",
        "search": "whole delays",
        "verdict": "satisfied",
        "dense": True,
        "proof": "By a witness, which the interpreter has replayed with exact clock values.",
        "reason": None,
        "so_far": None,
        "values": None,
        "estimate": None,
        "trajectories": None,
        "error": None,
        "explanations": [],
        "trace": {
            "initial": state("off", 0, 0),
            "steps": [
                {"time": 2, "delay": 2, "channel": "press", "moves": moves, "state": state("on", 1, 0)},
                {"time": 3, "delay": 1, "channel": None, "moves": [], "state": state("on", 1, 1)},
            ],
            "loop": None,
        },
    }


def test_the_schedule_shows_only_what_changed(cli):
    out = ask(cli, "E<> Lamp.off && uses == 1").out
    rows = [re.split(r"\s{2,}", line.strip()) for line in out.splitlines()[4:7]]
    assert rows == [
        ["step", "time", "who moves", "channel", "changes"],
        ["1", "2", "User: idle, Lamp: off -> on", "press", "uses = 1, x = 0"],
        ["2", "3", "Lamp: on -> off"],
    ]


def test_a_long_run_is_folded(cli, tmp_path):
    (tmp_path / "count.xta").write_text(
        "int n; process P() { state s; init s; trans s -> s { assign n++; }; } system P;"
    )
    out = ask(cli, "E<> n == 500", model="count.xta").out
    assert "460 steps left out" in out and "n = 500" in out and len(out.splitlines()) < 60


@pytest.mark.parametrize(
    ("queries", "code"),
    [
        (["E<> Lamp.on"], 0),
        (["E<> Lamp.on", "A[] Lamp.off"], 1),
        (["A[] Lamp.off", "acontrol: A<> Lamp.on"], 3),
        (["acontrol: A<> Lamp.on", "E<> 1 / uses"], 4),
        (["E<> 1 / uses", "E<> Lamp.of", "E<> true"], 2),
    ],
)
def test_exit_codes_and_that_every_query_is_tried(cli, queries, code):
    assert ask(cli, *queries).code == code
    assert [result["query"] for result in ask(cli, *queries, options=["--json"]).json["results"]] == queries


@pytest.mark.parametrize(
    ("query", "verdict", "message"),
    [
        ("E<> Lamp.of", "error", "did you mean 'off'?"),
        ("E<> on", "error", "did you mean 'Lamp.on'?"),
        ("Lamp.on", "error", "this is not a query"),
        ("E<> Lamp.on;", "error", "a query has no ';'"),
        ("Pr[<=10](Lamp.on)", "error", "as in Pr[<=10](<> p)"),
        ("/* mean */ E[<=10](uses)", "error", "as in E[<=10; 100](max: e)"),
        ("simulate [<=10] uses", "error", "as in simulate [<=10; 3] { a, b }"),
        ("A<> deadlock", "error", "only be used under E<> and A[]"),
        ("E<> uses++", "error", "may not change anything"),
        ("simulate [<=5] { uses } under Plan", "error", "there is no strategy 'Plan'"),
        ("strategy s = minE(uses) [<=5] : <> true", "unknown", "learn a strategy"),
    ],
)
def test_bad_queries(cli, query, verdict, message):
    (result,) = ask(cli, query, options=["--json"]).json["results"]
    assert result["verdict"] == verdict and message in result["error"]["message"]


def test_where_queries_come_from(cli, tmp_path):
    def queries(*arguments):
        return [result["query"] for result in cli("check", *arguments, "--json").json["results"]]

    nothing = cli("check", "lamp.xta")
    assert nothing.code == 2 and "-q" in nothing.err and "lamp.q" in nothing.err
    (tmp_path / "lamp.q").write_text("==== Safety ====\n\n//NO_QUERY\nE<> 1\n")
    (tmp_path / "other.q").write_text("E<> 2")
    xml = '<nta><template><name>P</name><location id="a"/><init ref="a"/></template><system>system P;</system>{}</nta>'
    formulas = "".join(f"<query><formula>{text}</formula></query>" for text in ("", "== Part ==", "E&lt;&gt;\n P._a"))
    (tmp_path / "lamp.xml").write_text(xml.format(f"<queries>{formulas}</queries>"))
    assert queries("lamp.xta") == ["E<> 1"]
    assert queries("lamp.xml") == ["E<> P._a"]
    assert queries("lamp.xml", "other.q") == ["E<> 2"]
    assert queries("lamp.xml", "other.q", "-q", "E<> 3") == ["E<> 3"]
    (tmp_path / "lamp.xml").write_text(xml.format(""))
    assert queries("lamp.xml") == ["E<> 1"]


def test_an_existing_file_wins_over_a_bundled_model(cli, tmp_path):
    (tmp_path / "bridge").write_text(LAMP)
    assert ask(cli, "E<> Lamp.on", model="bridge").code == 0


def test_defines(cli):
    options = ["-D", "WARM=3", "-D", "STEPS={4,WARM * 3}", "--json"]
    assert ask(cli, "sup{Lamp.on}: x, WARM", options=options).json["results"][0]["values"] == [
        {"expression": "x", "value": 9, "attained": True},
        {"expression": "WARM", "value": 3, "attained": True},
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-D", "WRAM=1"], "did you mean 'WARM'?"),
        (["-D", "uses=1"], "no global constant"),
        (["-D", "STEPS={1}"], "2 are needed"),
        (["-D", "WARM"], "NAME=VALUE"),
        (["-D", "WARM=1;"], "expected"),
        (["--max-memory", "lots"], "not a size"),
        (["--timeout", "nan"], "above 0"),
        (["--trace", "best"], "best"),
        (["--nonsense"], "--nonsense"),
    ],
)
def test_bad_options_are_json_too(cli, options, message):
    outcome = ask(cli, "E<> true", options=[*options, "--json"])
    assert outcome.code == 2 and message in outcome.json["error"]["message"] and outcome.json["results"] == []
    assert outcome.json["model"] == "lamp.xta" or options == ["--nonsense"]


def test_an_error_in_xml_points_into_the_file(cli, tmp_path):
    line = '  <label kind="guard">x &lt;= 3 &amp;&amp; cuont &gt; 0</label></transition>'
    (tmp_path / "m.xml").write_text(
        "<nta>\n<declaration>clock x;\nint count;</declaration>\n"
        '<template><name>P</name><location id="a"/><init ref="a"/>\n'
        f'<transition><source ref="a"/><target ref="a"/>\n{line}\n</template><system>system P;</system></nta>'
    )
    column = line.index("cuont") + 1
    assert ask(cli, "E<> true", model="m.xml").err.splitlines() == [
        f"m.xml:6:{column}: error: unknown name 'cuont'; did you mean 'count'?",
        f"    6 | {line}",
        f"      | {'^':>{column}}",
    ]


def test_control_characters_never_reach_the_terminal(cli, tmp_path):
    (tmp_path / "m.xta").write_text("int a = oops; // \x1b[2J [bold]\n" + LAMP)
    err = ask(cli, "E<> true", model="m.xta").err
    assert "\x1b" not in err and "[2J [bold]" in err


def test_lint_reports_every_error(cli, tmp_path):
    (tmp_path / "m.xta").write_text(
        LAMP.replace("WARM;", "WRM;").replace("uses++", "use++").replace("init idle", "init idel")
    )
    outcome = cli("lint", "m.xta", "--json")
    assert outcome.code == 2 and [error["line"] for error in outcome.json["errors"]] == [6, 6, 9]
    (tmp_path / "m.xta").write_text(LAMP.replace("x >= WARM", "x >= ").replace("uses == 0", "uses == == 0"))
    assert [error["line"] for error in cli("lint", "m.xta", "--json").json["errors"]] == [6, 9]


def test_lint_warnings(cli, tmp_path):
    assert cli("lint", "lamp.xta").out == "lamp.xta: 0 errors, 0 warnings\n"
    text = "int spare, asked;" + LAMP.replace("sync press?;", "").replace("uses == 0", "not uses == 1")
    (tmp_path / "m.xta").write_text(text)
    outcome = cli("lint", "m.xta", "-q", "E<> Lamp.on imply asked")
    assert outcome.code == 0 and outcome.out == "m.xta: 0 errors, 4 warnings\n"
    for expected in (
        "'spare' is never used",
        "nothing receives on the channel 'press'",
        "(not uses) == 1",
        "Lamp.on is false",
    ):
        assert expected in outcome.err
    outcome = cli("lint", "lamp.xta", "-q", "E<> Lamp.on imply uses == 1 or uses == 2")
    assert "you may mean E<> Lamp.on && (uses == 1 || uses == 2)" in outcome.err


@pytest.mark.parametrize(
    ("declarations", "options", "warning"),
    [
        ("const double R = 1/2;", [], "1/2 is 0, as it divides integers"),
        ("const double R = 0.5;", ["-D", "R=3/2"], "3/2 is 1,"),
        ("const int K = 4; double r[2] = { 0.5, -(1 / K) * 2.0 };", [], "1 / K is 0,"),
        ("const double R = 1.0 * 1/2 + 4/2 + 1/2.0; const int K = 1/2; double z = 1/0;", [], None),
        ("double d; void f() { d = 2.5 * d + 1/3; }", [], "1/3 is 0,"),
        ("double d; int n; clock x; void f() { d = n / 3 + x / 2 + d / 3 + 1.0 * 1/3 + 1/0; }", [], None),
        ("int n; bool f() { return 0 <= n < 3; }", [], "write 0 <= n && n < 3"),
        ("int n; bool f() { return (0 <= n) < 3 && n + 1 < 3 && 0 < n == true; }", [], None),
    ],
)
def test_arithmetic_that_seldom_means_what_it_says(cli, tmp_path, declarations, options, warning):
    (tmp_path / "m.xta").write_text(declarations + " process P() { state s; init s; } system P;")
    warnings = ask(cli, "E<> true", options=[*options, "--json"], model="m.xta").json["warnings"]
    assert [warning in each["message"] for each in warnings] == [True] if warning else not warnings


def test_a_model_for_random_runs_says_so_when_it_is_searched(cli, tmp_path):
    (tmp_path / "m.xta").write_text("clock y = 9; process P() { state s { y' == -y }; init s; } system P;")
    asked = (ask(cli, *others, "E<> P.s", model="m.xta") for others in ([], ["Pr[<=1](<> y < 5)"]))
    for outcome in (*asked, cli("audit", "m.xta"), cli("lint", "m.xta")):
        assert "only statistical queries can be asked of this model" in outcome.err


def test_lint_finds_locations_that_cannot_be_entered(cli, tmp_path):
    (tmp_path / "m.xta").write_text(LAMP.replace("x <= STEPS[1] }", "x >= STEPS[1] }, spare"))
    err = cli("lint", "m.xta").err
    assert "invariant is a lower bound" in err and "no edge leads to the location 'spare'" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lamp"], "did you mean 'lamp.xta'?"),
        (["fischer.xta"], "no such file; did you mean 'fischer'?"),
        (["lamp.xta", "E<> Lamp.on"], "a formula goes after -q"),
        (["lamp.xta", "E[<=10](max: uses)"], "a formula goes after -q"),
        (["bridge", "-D", "PACE=1", "PACE=2", "PACE=5", "PACE=8"], "a list needs quotes"),
        (["bridge", "-D", "CAPACITY=3", "LIMIT=9"], "needs a -D of its own"),
        (["bridge", "-D", "LIMIT=12..18"], "use `tacheck sweep`"),
        (["bridge", "-D", "PACE=1,2,5,8"], "-D 'PACE={1,2,5}'"),
        (["bridge", "-D", "PACE=[1,2,5,8]"], "-D 'PACE={1,2,5}'"),
        (["bridge", "--svg", "out.jpg"], "this picture is SVG"),
        (["bridge", "--svg", "out.svg", "--trace", "none"], "nothing to draw"),
        (["bridge", "-D", "N=5"], "must be changed together"),
    ],
)
def test_slips_on_the_command_line(cli, arguments, message):
    outcome = cli("check", *arguments)
    assert outcome.code == 2 and message in outcome.err


def test_a_stray_constant_beside_a_query_is_an_error(cli):
    outcome = cli("check", "bridge", "-D", "CAPACITY=3", "LIMIT=9", "-q", "E<> true")
    assert outcome.code == 2 and "error: LIMIT=9 is not a query file; each constant needs a -D" in outcome.err


def test_an_estimate_is_not_counted_as_satisfied(cli, tmp_path):
    queries = ["Pr[<=1](<> Party.across)", "simulate [<=1] { now }", "Pr[<=1](<> Party.across) <= 0.5"]
    outcome = ask(cli, *queries, options=["--html", "page.html"], model="dawdlers")
    assert outcome.code == 0 and "3 queries: 1 satisfied, 1 estimated, 1 simulated" in outcome.out
    marks = re.findall(r'class="verdict ([\w-]+)"', (tmp_path / "page.html").read_text())
    assert Counter(marks) == {"satisfied": 2, "estimated": 2, "simulated": 2}


def test_check_shows_the_two_traps(cli):
    warnings = cli("check", CASES / "pitfalls/vacuous-imply.xta", "--json").json["warnings"]
    assert [warning["line"] for warning in warnings] == [1, 3] and "kind" not in warnings[0]


def test_examples(cli, tmp_path):
    assert "bridge" in cli("examples").out and "did you mean 'bridge'?" in cli("examples", "brige").err
    (tmp_path / "mine.xta").write_text(cli("examples", "bridge").out)
    (tmp_path / "mine.q").write_text(cli("examples", "bridge.q").out)
    assert cli("check", "mine.xta").code == 0
