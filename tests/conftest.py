import gc
import json
import os
import signal
from collections import Counter
from contextlib import chdir
from typing import NamedTuple

import pytest
from hypothesis import settings

from tacheck.apps.cli.entry import run

# A shell starts a background job with Ctrl-C ignored, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(100_000)  # as in the command

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests of large inputs and long searches")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("slow"):
        pytest.skip("it is slow; `make test-all` runs it")


def pytest_terminal_summary(terminalreporter):
    """A green run must not hide what it left out, such as the comparison with TChecker."""
    skipped = Counter(
        (report.nodeid.partition("[")[0], report.longrepr[2].removeprefix("Skipped: "))
        for report in terminalreporter.stats.get("skipped", ())
    )
    if skipped:
        terminalreporter.section("not tested", yellow=True)
    for (test, reason), count in sorted(skipped.items()):
        terminalreporter.line(f"{test}{f' ({count} cases)' * (count > 1)}: {reason}")


@pytest.fixture(autouse=True, scope="session")
def _commands_get_the_usual_encoding():
    """run.py has the tests read and write UTF-8 on Windows too. The commands that they start must do without."""
    os.environ.pop("PYTHONUTF8", None)


@pytest.fixture
def without_boxes(monkeypatch):
    """They prove nearly any small model with stopwatches, and some tests need one that stays unknown."""
    monkeypatch.setenv("TACHECK_WITHOUT", "boxes,corners,coarsening")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path):
    """Runs the command in this process, by default in the test's own empty folder."""

    def call(*arguments, cwd=None):
        capsys.readouterr()
        with chdir(cwd or tmp_path):
            code = run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return call
