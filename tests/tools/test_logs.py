"""`conform` and `cover`: against brute force, on logs as people save them, and through their files."""

import json
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest

import tacheck
from support import logs
from support.processes import COMMAND, HUNG

PING = """clock x; broadcast chan ping, ack; int[0,9] count;
process P() { state idle, sent { x <= 5 }, working { x <= 5 }; init idle;
    trans idle -> sent { sync ping!; assign x = 0; }, sent -> working { guard x >= 1; },
        working -> idle { guard x >= 2; sync ack!; assign count = (count + 1) % 10; }; }
system P;"""
LATE = [(1.5, "ping"), (4.25, "ack"), (10, "ping"), (16.2, "ack")]


@pytest.fixture
def conform(cli, tmp_path):
    def call(log, *options):
        (tmp_path / "m.xta").write_text(PING)
        (tmp_path / "log").write_bytes(log.encode())
        return cli("conform", "m.xta", "log", *options)

    return call


def table(rows, header="time,event"):
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])


@pytest.mark.parametrize(
    ("check", "seeds", "seen"),
    [
        (logs.against_mutated_logs, range(10), ["runs that conform", "mismatches by digitization"]),
        (logs.against_logs_of_cycles, range(10), ["logs that conform", "mismatches by depth", "lists of windows"]),
        (logs.against_logs_by_closure, range(10, 16), ["mismatches by the closure"]),
        (logs.against_logs_with_stopwatches, range(4), ["runs that conform"]),
        (logs.against_plain_steps, range(3), ["runs that conform"]),
        (logs.against_edges_taken, range(8), ["logs that conform", "covers judged", "unreachable edges"]),
    ],
)
def test_against_brute_force(check, seeds, seen):
    counts = sum(map(check, seeds), Counter())
    assert all(counts[what] for what in seen), counts


def test_a_mismatch_has_its_line_its_window_and_its_cause(conform):
    outcome = conform(table(LATE))
    assert outcome.code == 1
    assert "line 5: `ack` at 16.2; it had to come between 12 and 15, because of `x <= 5` on line 2" in outcome.out
    found = conform(table(LATE), "--json").json
    assert (found["conforms"], found["line"], found["allowed"]) == (False, 5, [{"event": "ack", "from": 12, "to": 15}])
    assert [step["channel"] for step in found["trace"]["steps"] if step["channel"]] == ["ping", "ack", "ping"]


@pytest.mark.parametrize(
    ("rows", "options", "line"),
    [
        (LATE[:3], [], None),
        (LATE, ["--tolerance", "0.6"], None),
        (LATE, ["--tolerance", "0.59"], 5),
        ([*LATE[:3], (15, "")], [], None),
        ([*LATE[:3], (15.001, "")], [], 5),
        ([(1, "ping"), (20, "ping")], [], None),
        ([(1, "ping"), (20, "ping")], ["--observe", "ping,ack"], 3),
        ([(1000, "ping"), (6000, "ack")], ["--unit", "1000"], None),
        ([(1000, "ping"), (6001, "ack")], ["--unit", "1000"], 3),
    ],
)
def test_silence_tolerance_and_units(conform, rows, options, line):
    outcome = conform(table(rows), "--json", *options)
    assert (outcome.code, outcome.json["line"]) == (int(line is not None), line)


def test_a_column_gives_a_variables_value(conform):
    assert conform(table([(1, "ping", ""), (4, "ack", 1)], "time,event,count")).code == 0
    assert (
        "with count = 2; the model has count = 1"
        in conform(table([(1, "ping", 0), (4, "ack", 2)], "time,event,count")).out
    )


@pytest.mark.parametrize(
    "log",
    [
        "\ufefftime;event\r\n1,5;ping\r\n4,25;ack\r\n10;ping\r\n16,2;ack\r\n",
        "Bench 3, Monday\n\nNote,TIME,Event\nx,1.5,Ping\n,,\n,4.25,ACK\n\n,10,ping\n,16.2,ack\n",
        table(LATE).replace(",", "\t"),
        "".join(json.dumps({"time": time, "event": event}) + "\n" for time, event in LATE),
        table(
            [
                ("2026-03-01T23:59:58.5", "ping"),
                ("2026-03-02T00:00:01.25", "ack"),
                ("2026-03-02 00:00:07", "ping"),
                ("2026-03-02 00:00:13.2", "ack"),
            ]
        ),
        table(
            [
                ("2026-03-01T10:00:00Z", "ping"),
                ("2026-03-01T11:00:03+01:00", "ack"),
                ("2026-03-01T10:00:09Z", "ping"),
                ("2026-03-01T10:00:15Z", "ack"),
            ]
        ),
    ],
    ids=["semicolons", "untidy", "tabs", "json lines", "dates", "zones"],
)
def test_a_log_as_people_save_it(conform, log):
    found = conform(log, "--json").json
    assert (found["conforms"], found["rows"], found["line"]) == (False, 3, len(log.splitlines()))


@pytest.mark.parametrize(
    ("log", "line", "cause"),
    [
        (table([(2, "ping"), (1, "ack")]), 3, "time runs backwards"),
        (table([(1, "pong")]), 2, "no channel 'pong'; did you mean 'ping'?"),
        (table([('"1,234"', "ping")]), 2, "1,234"),
        (table([("1,5", "ping")]), 2, "3 cells"),
        (table([("01/03/2026 10:00", "ping")]), 2, "ISO"),
        ("when,what\n1,ping\n", 1, "no header"),
        ('{"time": 1, "event": "ping"}\n{"time": 2,\n', 2, "not JSON"),
    ],
)
def test_a_bad_log_has_its_line_and_cause(conform, log, line, cause):
    outcome = conform(log, "--json")
    assert (outcome.code, outcome.json["error"]["line"]) == (2, line) and cause in outcome.json["error"]["message"]


def test_a_stream_ends_at_its_mismatch_while_it_is_still_open(tmp_path):
    (tmp_path / "m.xta").write_text(PING)
    command = [*COMMAND, "conform", tmp_path / "m.xta", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdin.write(table(LATE))
        process.stdin.flush()
        assert process.wait(HUNG) == 1 and "line 5" in process.stdout.read()


def test_a_long_log_with_ever_new_decimals_is_followed_to_its_last_row():
    rows = [
        (f"{7 * n + at + n * n % 997 / 997 * late:.6f}", event)
        for n in range(5000)
        for at, late, event in ((0, 0.5, "ping"), (3, 1, "ack"))
    ]
    found = tacheck.loads(PING).conform(table([*rows, (40_000, "ack")]).splitlines())
    assert (found.conforms, found.line, found.rows) == (False, 10_002, 10_000)


def test_pictures_and_junit_of_a_mismatch(conform, tmp_path):
    conform(table(LATE), "--junit", "r.xml", "--timeline", "t.svg", "--html", "p.html")
    assert "16.2" in ElementTree.parse(tmp_path / "r.xml").find(".//failure").get("message")
    assert all("before line 5" in (tmp_path / name).read_text() for name in ("t.svg", "p.html"))


def test_cover_names_the_edge_that_never_fires_and_its_logs_conform(cli, tmp_path):
    (tmp_path / "m.xta").write_text(PING.replace("trans ", "trans sent -> idle { guard x > 5; },\n"))
    outcome = cli("cover", "m.xta", "--json", "-o", "out")
    assert (outcome.code, outcome.json["edges"], outcome.json["covered"]) == (0, 4, 3)
    assert [(edge["subject"], edge["line"]) for edge in outcome.json["unreachable"]] == [("P: sent -> idle", 3)]
    assert cli("conform", "m.xta", "out/run0.csv", "--observe", "ping,ack").code == 0


def test_test_code_has_its_values_in_the_order_of_a_step(tmp_path):
    (tmp_path / "m.xml").write_text("""<nta><declaration>int n = 4; clock x;</declaration><template><name>P</name>
        <location id="a"><name>a</name><label kind="testcodeExit">leave $(n)</label></location>
        <location id="b"><name>b</name><label kind="testcodeEnter">enter $(n + 1) \\$</label></location><init ref="a"/>
        <transition><source ref="a"/><target ref="b"/><label kind="select">k : int[7,7]</label>
        <label kind="guard">x >= 2</label><label kind="assignment">n = k</label>
        <label kind="testcode">take $(k) at $(x)</label></transition></template>
        <system>system P; /** TEST_PREFIX begin */ /** TEST_FILEEXT .txt */</system></nta>""")
    assert tacheck.load(tmp_path / "m.xml").cover(tmp_path / "out").complete
    assert (tmp_path / "out" / "testcase0.txt").read_text() == "begin\nleave 4\ntake 7 at 2\nenter 8 $\n"


def test_a_log_leaves_out_a_counter_that_hidden_steps_run_up():
    assert logs.against_edges_taken(1799070302)["logs that conform"]
