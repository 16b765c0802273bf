"""What differs between Windows, macOS, Linux and their processors. .ci/elsewhere runs the tests on other systems."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import tacheck
from support.editor import Editor
from support.paths import ROOT
from support.processes import tacheck as run_tacheck
from tacheck.native.jit import llvm
from tacheck.native.jit.lower import lower
from tacheck.verify.engines.states.kernel import branches

LAMP = """const int N = 2; clock x; // é
process P() { state off, on; init off; trans off -> on { guard x >= N; }; }
system P;
"""
WITHOUT_POSIX = """
import importlib, os, pkgutil, signal, sys
import asyncio, click, psutil, subprocess, tacheck, types  # these go by the name of the system, which stays
subprocess.signal = types.SimpleNamespace(**vars(signal))
sys.modules.update(dict.fromkeys(["resource", "fcntl", "termios", "tty", "pty", "pwd", "grp", "readline"]))
for module, names in {
    os: "fork killpg setsid sched_getaffinity sysconf mkfifo wait4 fchmod O_NONBLOCK",
    signal: "SIGKILL SIGALRM SIGHUP SIGPIPE SIGCHLD pthread_sigmask setitimer alarm",
}.items():
    for name in names.split():
        vars(module).pop(name, None)
for module in pkgutil.walk_packages(tacheck.__path__, "tacheck."):
    if module.name not in ("tacheck.__main__", "tacheck.native.jit.elf"):  # the loader is for Linux alone
        importlib.import_module(module.name)
from tacheck.apps.cli.entry import run
sys.exit(run(["--help"]) or run(["sweep", "bridge", "-D", "LIMIT=17,18"]))
"""


def test_nothing_needs_what_only_posix_has():
    done = subprocess.run([sys.executable, "-c", WITHOUT_POSIX], capture_output=True, check=False)
    assert done.returncode == 0 and b"verifyta" in done.stdout and b"2 points" in done.stdout, done.stderr.decode()


@pytest.fixture
def lamp(tmp_path):
    (folder := tmp_path / "mes modèles 模型").mkdir()
    (folder / "lampe à.xta").write_text(LAMP, encoding="utf-8", newline="\r\n")
    (folder / "lampe à.q").write_text("E<> P.on\nA[] x >= 0\n", newline="\r\n")
    return folder / "lampe à.xta"


def test_paths_with_spaces_and_accents(lamp):
    steps, timeline, automata, table = (lamp.with_name(name) for name in ("é.pdf", "é.png", "ü.svg", "é.csv"))
    assert "Wrote " + str(steps) in run_tacheck("check", lamp, "--svg", steps, "--timeline", timeline).stderr
    assert run_tacheck("draw", lamp, "-o", automata).returncode == 0
    assert run_tacheck("sweep", lamp, "-D", "N=1,2", "--csv", table).returncode == 0
    assert steps.read_bytes().startswith(b"%PDF") and timeline.read_bytes().startswith(b"\x89PNG")
    assert "lampe à.xta" in automata.read_text(encoding="utf-8") and table.read_text().count("satisfied") == 4


def test_a_pipe_gets_utf_8_whatever_the_system_prefers():
    environment = {**os.environ, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert "≥" in run_tacheck("simulate", "bridge", input="", env=environment).stdout


def test_the_null_device_takes_any_output(lamp):
    """Windows calls it a terminal. The guard never ends, so that there is progress to show."""
    lamp.write_text("bool spin() { while (true) ; return true; }" + LAMP.replace("x >= N", "spin()"), encoding="utf-8")
    arguments = ["check", lamp, "-q", "E<> P.on", "--timeout", 1, "--junit", os.devnull]
    command = [sys.executable, "-m", "tacheck", *map(str, arguments)]
    assert subprocess.call(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == 3


def test_an_output_that_another_program_has_open(cli, tmp_path):
    (picture := tmp_path / "t.svg").write_text("before")
    with picture.open() as viewer:
        outcome = cli("check", "bridge", "--timeline", picture)
        assert viewer.read() == "before"
    if sys.platform == "win32":
        assert (outcome.code, outcome.out) == (2, "") and "cannot write it" in outcome.err
    else:
        assert outcome.code == 0 and picture.read_text().startswith("<svg")
    assert list(tmp_path.iterdir()) == [picture]


def test_an_editor_may_spell_the_drive_in_its_own_way(lamp):
    drive = lamp.drive
    uri = lamp.with_suffix(".q").as_uri().replace(f"///{drive}", f"///{drive.lower().replace(':', '%3A')}")
    editor = Editor()
    with editor.process.stdin:  # closing it ends the server
        editor.write(uri, "E<> P.on\r\nE<> P.bright\r\n")
        (found,) = editor.diagnostics(uri)
    assert "bright" in found["message"] and found["range"]["start"]["line"] == 1


def test_a_clone_needs_no_links_and_may_have_any_line_ends(tmp_path):
    for folder in ("tacheck", "grammars", "models"):
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for file in tmp_path.rglob("*"):
        assert not file.is_symlink()
        if file.suffix in (".lark", ".xta", ".q"):
            file.write_text(file.read_text(encoding="utf-8"), encoding="utf-8", newline="\r\n")
    done = run_tacheck("check", "bridge", "--json", cwd=tmp_path)
    assert [result["verdict"] for result in json.loads(done.stdout)["results"]] == ["satisfied"] * 3


def test_a_library_is_found_under_the_ending_of_another_system():
    name = {"win32": "ucrtbase.so", "darwin": "libSystem.dll"}.get(sys.platform, "libc.so.6")
    text = f'import "{name}" {{ int toupper(int letter); }}; int n = 97; {LAMP}'
    assert tacheck.loads(text, allow_libraries=True).check("A[] toupper(n) == 65").verdict is tacheck.Verdict.SATISFIED


def test_the_deepest_nesting_fits_on_the_stack_of_a_command_and_of_a_worker(lamp):
    guard = f"{'(' * 490}{'+'.join('n' * 490)}{')' * 490} == 0"
    lamp.write_text("int n; " + LAMP.replace("x >= N", guard), encoding="utf-8")
    assert run_tacheck("check", lamp).returncode == run_tacheck("sweep", lamp, "-D", "N=1,2").returncode == 0


def test_the_shared_table_is_read_and_written_in_order():
    """No emulator reorders memory, so this looks at the code."""
    ir = lower([branches.number_of], checked=False)
    assert ir.count("load atomic i32") == ir.count(" acquire, ") >= 2 and "store atomic i32" in ir


def test_code_that_llvm_loads_runs_like_any_other(monkeypatch):
    """As it does everywhere but on x86-64 Linux."""
    monkeypatch.setattr(llvm, "load", llvm._LoadedByLLVM)
    edge = "trans a -> b { assign d = ldexp(sin(d), 3); };"
    model = tacheck.loads(f"double d = 0.5; process P() {{ state a, b; urgent a; init a; {edge} }} system P;")
    assert model.check("E[<=2; 5](max: d)").estimate.value == pytest.approx(3.8354043)
