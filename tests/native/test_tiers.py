"""The kernels when they are optimised from the start, and when every array bound in them is checked."""

import os
import subprocess
import sys

import pytest

from support.paths import TESTS

SCRIPT = """
from support.paths import TESTS
from support.differential import *
from support.paths import TESTS
from verify.test_engine import benchmark

counts = against_oracle({seed}) + against_oracle_with_help({seed} + 1)
counts += against_corners({seed})
counts += against_twins({seed}) + against_interleavings({seed}) + against_batches({seed})
model, query = benchmark("jobshop", DEADLINE=51)
took = model.check(query, threads=2, trace="fastest").trace.steps[-1].time
model, query = benchmark("philosophers", N=6, PATIENCE=31, MEAL=101)
print(counts["-->"] > 0, took, model.check("sup{{P(0).hungry}}: P(0).x", engine="sets").values[0].value)
"""


@pytest.mark.parametrize(
    ("seed", "settings"),
    [
        (40, {"TACHECK_OPTIMISE": "1"}),
        pytest.param(50, {"TACHECK_OPTIMISE": "0", "TACHECK_CHECK_BOUNDS": "1"}, marks=pytest.mark.slow),
    ],
    ids=["optimised", "checked"],
)
def test_the_differential_checks_pass(seed, settings):
    command = [sys.executable, "-c", SCRIPT.format(seed=seed)]
    done = subprocess.run(command, cwd=TESTS, env=os.environ | settings, capture_output=True, text=True)
    assert done.stdout == "True 51 31\n", done.stderr[-3000:]
