"""Runs tacheck as a process of its own."""

import subprocess
import sys

COMMAND = [sys.executable, "-m", "tacheck"]
_CAPPED = (
    "import os, resource, sys; resource.setrlimit(resource.RLIMIT_AS, ({0}, {0})); os.execv(sys.argv[1], sys.argv[1:])"
)


def tacheck(*arguments, memory=3 << 30, seconds=60, **options):
    """Fails the test on a traceback, a signal or a hang."""
    command = [sys.executable, "-c", _CAPPED.format(memory), *COMMAND, *map(str, arguments)]
    options = {"stdin": None if "input" in options else subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=seconds, check=False, **options)
    assert 0 <= done.returncode <= 4 and "Traceback" not in done.stderr, done.stderr[-2000:]
    return done
