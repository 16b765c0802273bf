"""Runs that go wrong: limits, Ctrl-C, and output that cannot be written."""

import gc
import json
import os
import resource
import signal
import subprocess
import sys
import time

import pexpect
import psutil
import pytest

import tacheck
from support.processes import COMMAND
from support.processes import tacheck as run_tacheck
from tacheck import Verdict
from tacheck.engines.machine import _container_limits

HUGE = """int a, b, c; bool flag;
process P() { state s; init s;
  trans s -> s { assign a = (a + 1) % 30000; }, s -> s { assign b = (b + a) % 30000; },
        s -> s { assign c = (c + b) % 30000; };
} system P;"""
ENDLESS = """bool spin() { while (true) ; return true; }
process P() { state s, t; init s; trans s -> t { guard spin(); }; } system P;"""
NEVER = "A[] a + b + c >= 0"


@pytest.fixture(autouse=True)
def models(tmp_path):
    (tmp_path / "huge.xta").write_text(HUGE)
    (tmp_path / "endless.xta").write_text(ENDLESS)


@pytest.mark.parametrize(
    ("option", "value", "reason"),
    [("--timeout", "0.5", "time limit"), ("--max-states", "5000", "states, 5,000"), ("--max-memory", "20M", "memory")],
)
def test_a_limit_ends_only_that_query(cli, option, value, reason):
    outcome = cli("check", "huge.xta", "-q", NEVER, "-q", "E<> a == 1", option, value, "--json")
    cut, other = outcome.json["results"]
    assert (outcome.code, cut["verdict"], cut["dense"], other["verdict"]) == (3, "unknown", False, "satisfied")
    assert reason in cut["reason"] and "most values were taken by" in cut["reason"] and "flag" not in cut["reason"]
    assert cut["states"] == 5000 if option == "--max-states" else cut["states"] > 0


@pytest.mark.parametrize("query", ["A[] not deadlock", "A<> a < 0", "a > 0 --> b < 0", "sup: a + b", NEVER])
@pytest.mark.parametrize("options", [{"max_states": 3}, {"max_memory": 100}], ids=["states", "memory"])
def test_no_kind_of_query_has_a_verdict_at_a_limit(query, options):
    model = tacheck.loads(
        HUGE.replace("init s;", "urgent s; init s;").replace("+ a)", "+ a + 1)").replace("+ b)", "+ b + 1)")
    )
    result = model.check(query, **options)
    assert (result.verdict, result.values, result.dense) == (Verdict.UNKNOWN, None, False)


def test_a_failed_allocation(tmp_path):
    """The stated limit is above what the system gives, so it is malloc that says no."""
    (tmp_path / "wide.xta").write_text(
        HUGE.replace("bool flag;", "int wide[4000];").replace("a + 1", "a + wide[0] + 1")
    )
    done = run_tacheck("check", tmp_path / "wide.xta", "-q", NEVER, "--max-memory", "1T", "--json", memory=3 << 29)
    assert done.returncode == 3 and "memory ran out" in json.loads(done.stdout)["results"][0]["reason"]


def test_the_default_memory_limit_looks_at_the_container(tmp_path):
    (tmp_path / "cgroup").write_text("0::/jobs/one\n4:memory:/old\n")
    for name, text in (("memory.max", "max"), ("jobs/memory.max", "700"), ("memory/old/memory.limit_in_bytes", "900")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert sorted(_container_limits(tmp_path / "cgroup", tmp_path)) == [700, 900]


@pytest.mark.parametrize("order", ["bfs", "random"])
def test_an_endless_function_obeys_the_timeout(order):
    result = tacheck.loads(ENDLESS).check("E<> P.t", timeout=0.2, order=order)
    assert result.verdict is Verdict.UNKNOWN and "time limit" in result.reason


@pytest.mark.parametrize(
    ("model", "query", "threads"), [("huge", NEVER, 1), ("huge", NEVER, 8), ("endless", "E<> P.t", 2)]
)
def test_ctrl_c_keeps_the_verdicts_so_far(tmp_path, model, query, threads):
    first = "E<> true" if model == "huge" else "E<> nonsense"
    command = [*COMMAND, "check", tmp_path / f"{model}.xta", "-q", first, "-q", query, "--threads", str(threads)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert first in process.stdout.readline()
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        try:
            out, err = process.communicate(timeout=10)
        finally:
            process.kill()
    assert process.returncode == 130 and "interrupted" in err and "Traceback" not in err and query not in out


def test_progress_and_ctrl_c_on_a_terminal(tmp_path):
    arguments = [*COMMAND[1:], "check", str(tmp_path / "huge.xta"), "-q", "E<> true", "-q", NEVER, "--json"]
    terminal = pexpect.spawn(COMMAND[0], arguments, encoding="utf-8", timeout=30, env={**os.environ, "TERM": "xterm"})
    terminal.expect(r"[\d,]+ states, [\d,]+ a second, [\d,]+ MB")
    terminal.sendintr()
    terminal.expect(r'\{"format".*\}')
    results = json.loads(terminal.after)["results"]
    assert [(result["verdict"], result["reason"]) for result in results] == [
        ("satisfied", None),
        ("unknown", "interrupted"),
    ]
    assert terminal.wait() == 130


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_only_where_wanted(no_color, coloured):
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    terminal = pexpect.spawn(COMMAND[0], [*COMMAND[1:], "check", "bridge"], encoding="utf-8", env=environment)
    assert ("\x1b[1;32m" in terminal.read()) == coloured


def test_a_closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    done = run_tacheck("check", "bridge", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (2, "tacheck: cannot write the output: Broken pipe\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk(tmp_path):
    with open("/dev/full", "w") as full:
        assert "No space left" in run_tacheck("check", "bridge", "--json", stdout=full).stderr
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "old.svg").write_text("before")

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    done = run_tacheck("check", "bridge", "--timeline", folder / "old.svg", preexec_fn=small_files)
    assert done.returncode == 2 and "cannot write it" in done.stderr and "satisfied" in done.stdout
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"old.svg": "before"}


@pytest.mark.parametrize("path", ["missing/out.svg", ".", "huge.xta", "link.svg", "huge.xta/out.svg", "n" * 300])
def test_a_bad_output_path_is_caught_before_the_search(cli, tmp_path, path):
    (tmp_path / "link.svg").symlink_to("huge.xta")
    outcome = cli("check", "huge.xta", "-q", NEVER, "--max-states", "10", "--svg", path)
    assert (outcome.code, outcome.out, (tmp_path / "huge.xta").read_text()) == (2, "", HUGE)


def test_a_damaged_or_unwritable_cache(tmp_path):
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert run_tacheck("check", "bridge", env=environment).returncode == 0
    for file in (tmp_path / "cache" / "tacheck").iterdir():
        file.write_bytes(file.read_bytes()[:500])
    for home in ("cache", "huge.xta"):
        done = run_tacheck("check", "bridge", env={**environment, "XDG_CACHE_HOME": str(tmp_path / home)})
        assert (done.returncode, done.stderr) == (0, "")


def test_a_thousand_models_do_not_grow_the_process():
    def memory_after(models):
        for n in models:
            text = f"clock x; int[0,{n + 1}] k; process P() {{ state a {{ x <= {n + 2} }}, b; init a;"
            model = tacheck.loads(text + "trans a -> b { guard x > 1; assign k++; }; } system P;")
            assert model.check("E<> P.b").verdict is Verdict.SATISFIED
        gc.collect()
        return psutil.Process().memory_info().rss

    settled = memory_after(range(200))
    assert memory_after(range(200, 1200)) - settled < 10 << 20
