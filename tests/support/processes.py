"""Runs tacheck as a process of its own."""

import signal
import subprocess
import sys
import time

import psutil
import pytest

COMMAND = [sys.executable, "-m", "tacheck"]
HUNG = 60  # seconds, only so that a failing test ends. How soon a query stops is in tests/base/test_stopping.py
_CAPPED = (
    "import os, resource, sys; resource.setrlimit(resource.RLIMIT_AS, ({0}, {0})); os.execv(sys.argv[1], sys.argv[1:])"
)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /dev/full, /proc or `ulimit -v`")
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX's terminals, signals, links or streams")


def tacheck(*arguments, memory=3 << 30, seconds=HUNG, **options):
    """Fails the test on a traceback, a signal or a hang."""
    command = [
        *[sys.executable, "-c", _CAPPED.format(memory)] * (sys.platform == "linux"),
        *COMMAND,
        *map(str, arguments),
    ]
    options = {"stdin": None if "input" in options else subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
    done = subprocess.run(command, stderr=subprocess.PIPE, encoding="utf-8", timeout=seconds, check=False, **options)
    assert 0 <= done.returncode <= 4 and "Traceback" not in done.stderr, done.stderr[-2000:]
    return done


def until(condition):
    deadline = time.monotonic() + HUNG
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def interrupted(*arguments):
    """Presses Ctrl-C during the endless work that follows the first line of output. Gives that line and the rest."""
    if sys.platform == "win32":
        pytest.skip("Windows sends Ctrl-C to the whole console")
    command = [*COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        child = psutil.Process(process.pid)
        before = child.cpu_times().user
        until(lambda: child.cpu_times().user > before + 0.3)
        process.send_signal(signal.SIGINT)
        try:
            rest, err = process.communicate(timeout=HUNG)
        finally:
            process.kill()
    assert process.returncode == 130 and "interrupted" in err and "Traceback" not in err
    return first, rest
