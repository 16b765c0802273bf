"""Runs that go wrong: limits, Ctrl-C, scarce memory, and streams or a cache that cannot be written."""

import errno
import gc
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pexpect
import psutil
import pytest

import tacheck
from support.processes import COMMAND, HUNG, interrupted, on_linux, on_posix
from support.processes import tacheck as run_tacheck
from tacheck import Verdict
from tacheck.base.machine import _container_limits

HUGE = """int a, b, c; bool flag;
process P() { state s; init s;
  trans s -> s { assign a = (a + 1) % 30000; }, s -> s { assign b = (b + a) % 30000; },
        s -> s { assign c = (c + b) % 30000; };
} system P;"""
ROOMY = HUGE.replace("bool flag;", "int32_t pad[8];").replace("a + 1", "a + pad[0] + 1")  # it fills memory sooner
ENDLESS = """bool spin() { while (true) ; return true; }
process P() { state s, t; init s; trans s -> t { guard spin(); }; } system P;"""
NEVER = "A[] a + b + c >= 0"
EVERY_COMMAND = [
    "check bridge",
    "check bridge --json",
    "lint bridge",
    "simulate bridge",
    "solve bridge",
    "examples",
    "--help",
    "--version",
]


def limited(kind, most):
    resource = pytest.importorskip("resource")
    return lambda: resource.setrlimit(getattr(resource, f"RLIMIT_{kind}"), (most, most))


def closing(*descriptors):
    return lambda: [os.close(descriptor) for descriptor in descriptors]


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "tacheck"


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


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


@pytest.mark.slow
def test_a_failed_allocation(tmp_path):
    """The stated limit is above what the system gives, so it is malloc that says no."""
    (tmp_path / "wide.xta").write_text(ROOMY)
    arguments = ["check", tmp_path / "wide.xta", "-q", NEVER, "--max-memory", "1T", "--json", "--threads", "2"]
    done = run_tacheck(*arguments, preexec_fn=limited("DATA", 300 << 20))
    assert done.returncode == 3 and "memory ran out" in json.loads(done.stdout)["results"][0]["reason"]


@on_linux
def test_no_room_for_the_compiler_is_a_failed_allocation():
    script = """
import psutil, resource
from tacheck.native.jit import llvm
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (50 << 20), -1))
llvm.binding()"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.stderr.splitlines()[-1] == "MemoryError"


def test_no_thread_to_search_in(cli, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("threading.Thread.start", refuse)
    outcome = cli("solve", "bridge")
    assert (outcome.code, outcome.out) == (3, "") and "memory ran out" in outcome.err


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
    line, rest = interrupted("check", tmp_path / f"{model}.xta", "-q", first, "-q", query, "--threads", threads)
    assert first in line and query not in rest


@on_posix
def test_progress_and_ctrl_c_on_a_terminal(tmp_path):
    arguments = [*COMMAND[1:], "check", str(tmp_path / "huge.xta"), "-q", "E<> true", "-q", NEVER, "--json"]
    terminal = pexpect.spawn(COMMAND[0], arguments, encoding="utf-8", timeout=HUNG, env={**os.environ, "TERM": "xterm"})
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
@on_posix
def test_colour_only_where_wanted(no_color, coloured):
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    terminal = pexpect.spawn(COMMAND[0], [*COMMAND[1:], "check", "bridge"], encoding="utf-8", env=environment)
    assert ("\x1b[1;32m" in terminal.read()) == coloured


@pytest.mark.parametrize(
    "command", [*EVERY_COMMAND, pytest.param("solve zombies --json --timeline /dev/stdout", marks=on_posix)]
)
def test_a_closed_pipe_ends_quietly(closed_pipe, command):
    done = run_tacheck(*command.split(), stdout=closed_pipe)
    assert done.returncode == 2 and not re.search("tacheck|pipe", done.stderr)


@pytest.mark.parametrize("command", ["solve bridge", "check nothing", "check --nonsense"])
@on_posix
def test_a_closed_pipe_on_stderr_is_no_verdict(closed_pipe, command):
    assert run_tacheck(*command.split(), preexec_fn=lambda: os.dup2(closed_pipe, 2)).returncode == 2


@pytest.mark.parametrize("command", EVERY_COMMAND)
@on_posix
def test_a_closed_stdout(command):
    done = run_tacheck(*command.split(), preexec_fn=closing(1))
    assert (done.returncode, done.stderr) == (2, "tacheck: cannot write the output: Bad file descriptor\n")


@pytest.mark.parametrize(
    "command",
    ["check bridge", "check bridge -D LIMIT=16", "check nothing", "check -x", "solve bridge", "simulate bridge --json"],
)
@on_posix
def test_a_closed_stdin_and_stderr_change_nothing_else(command):
    usual, closed = (run_tacheck(*command.split(), preexec_fn=closing(*which)) for which in ((), (0, 2)))
    assert closed.returncode == usual.returncode
    assert re.sub(r"[\d.]+ s\)", "", closed.stdout) == re.sub(r"[\d.]+ s\)", "", usual.stdout)


@on_posix
def test_a_file_is_written_with_every_stream_closed(tmp_path):
    for name, which in (("usual.dot", ()), ("closed.dot", (0, 1, 2))):
        assert run_tacheck("draw", "bridge", "-o", tmp_path / name, preexec_fn=closing(*which)).returncode == 0
    assert (tmp_path / "closed.dot").read_text() == (tmp_path / "usual.dot").read_text()


@on_linux
def test_no_file_takes_the_place_of_a_closed_stream(tmp_path):
    os.mkfifo(model := tmp_path / "slow.xta")
    with subprocess.Popen([*COMMAND, "lint", model], preexec_fn=closing(0, 1, 2)) as process, model.open("w"):
        taken = [os.readlink(f"/proc/{process.pid}/fd/{descriptor}") for descriptor in range(3)]
    assert taken == [os.devnull] * 3


def test_a_stdin_that_cannot_be_read():
    with open(os.devnull, "w") as write_only:
        done = run_tacheck("simulate", "bridge", stdin=write_only)
    assert (done.returncode, done.stderr) == (2, "stdin: error: cannot read it: Bad file descriptor\n")


@pytest.mark.parametrize(("number", "code"), [(errno.EIO, 2), (errno.EPIPE, 2), (errno.ENOMEM, 3)])
def test_another_failure_of_the_system_gives_its_own_cause(cli, monkeypatch, number, code):
    def fail(path, **_):
        raise OSError(number, os.strerror(number), path.name)

    monkeypatch.setattr(Path, "read_text", fail)
    assert cli("examples", "bridge") == (code, "", f"tacheck: bridge.xta: {os.strerror(number)}\n")


@on_linux
def test_a_full_disk(tmp_path):
    with open("/dev/full", "w") as full:
        done = run_tacheck("check", "bridge", "--json", stdout=full)
    assert (done.returncode, done.stderr) == (2, "tacheck: cannot write the output: No space left on device\n")
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "old.svg").write_text("before")
    small_files = limited("FSIZE", 1000)
    done = run_tacheck("check", "bridge", "--timeline", folder / "old.svg", preexec_fn=small_files)
    assert done.returncode == 2 and "cannot write it" in done.stderr and "satisfied" in done.stdout
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    "path",
    ["missing/out.svg", ".", "huge.xta", pytest.param("link.svg", marks=on_posix), "huge.xta/out.svg", "n" * 300],
)
def test_a_bad_output_path_is_caught_before_the_search(cli, tmp_path, path):
    if path == "link.svg":
        (tmp_path / path).symlink_to("huge.xta")
    outcome = cli("check", "huge.xta", "-q", NEVER, "--max-states", "10", "--svg", path)
    assert (outcome.code, outcome.out, (tmp_path / "huge.xta").read_text()) == (2, "", HUGE)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:500], lambda data: data.replace(b"process", b"prozess")], ids=["cut", "altered"]
)
def test_a_damaged_cache_is_rebuilt(own_cache, damage):
    assert run_tacheck("check", "bridge").returncode == 0
    damaged = {file: damage(data) for file in own_cache.iterdir() if damage(data := file.read_bytes()) != data}
    for file, data in damaged.items():
        file.write_bytes(data)
    done = run_tacheck("check", "bridge")
    assert (done.returncode, done.stderr) == (0, "")
    tables = [file for file in damaged if file.suffix == ".lalr"]
    assert tables and all(file.read_bytes() != damaged[file] for file in tables)


def test_a_cache_that_cannot_be_made(own_cache):
    own_cache.parent.write_text("not a folder")
    done = run_tacheck("check", "bridge")
    assert (done.returncode, done.stderr) == (0, "")


def test_a_full_disk_leaves_nothing_in_the_cache(own_cache):
    done = run_tacheck("check", "bridge", preexec_fn=limited("FSIZE", 40))
    assert (done.returncode, done.stderr, list(own_cache.iterdir())) == (0, "", [])


def test_threads_and_processes_fill_one_cache_together(own_cache):
    def contents():
        return {file.name: file.stat().st_mtime_ns for file in own_cache.iterdir()}

    script = """
import tacheck
from concurrent.futures import ThreadPoolExecutor
print(*ThreadPoolExecutor(4).map(lambda _: tacheck.load("bridge").check("E<> true").verdict.value, range(4)))"""

    def run_script(_=None):
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
        return done.stdout.split(), done.stderr

    assert list(ThreadPoolExecutor(2).map(run_script, range(2))) == [(["satisfied"] * 4, "")] * 2
    run_tacheck("check", "bridge")  # rebuilds an entry that two writers tore
    settled = contents()
    assert run_script() == (["satisfied"] * 4, "") and settled.items() <= contents().items()
    assert settled and all(re.fullmatch(r"\w+-[0-9a-f]+(\.lalr|\.parsed|-O\d)", name) for name in settled), settled


@pytest.mark.slow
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


def test_the_advice_after_a_limit_assumes_no_length_of_a_run():
    """Every run takes 5,000 to get there, though no bound in the model is above 1."""
    text = (
        "clock x; int n; process P() { state a { x <= 1 }; init a; trans a -> a { guard x == 1; assign x = 0, n++; }; }"
    )
    model = tacheck.loads(f"{text} system P;")
    (advice,) = model.check("E<> n == 5000", max_states=10).explanations
    query = re.search(r"Pr\[<=T\].*\)", advice.message)[0]
    assert [model.check(query.replace("T", time), runs=5).estimate.value for time in ("100", "5001")] == [0, 1]
