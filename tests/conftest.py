import json
from contextlib import chdir
from typing import NamedTuple

import pytest
from hypothesis import settings

from tacheck.cli.entry import run

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
