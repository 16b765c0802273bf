"""Runs tacheck and each peer on PATH on the same models, checks that they agree, and prints a table.

Every figure is of a whole process. Spin's is of its verifier alone, without the time to generate and compile it.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

from workloads import WORKLOADS

MODELS = Path(__file__).parent / "models"


class Measured(NamedTuple):
    seconds: float
    peak: int
    output: str


def measure(command, folder=None, environment=None):
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder, env=environment) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return Measured(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), output)


def check(model, constants, *options, without=(), repeats=1):
    """The median run of tacheck on one of MODELS, and its results. `without` names the reductions to switch off."""
    defines = [f"-D{name}={value}".replace("[", "{").replace("]", "}") for name, value in constants.items()]
    command = [sys.executable, "-m", "tacheck", "check", MODELS / f"{model}.xta", *defines, "--json", *options]
    environment = os.environ | ({"TACHECK_WITHOUT": ",".join(without)} if without else {})
    median = sorted(measure(command, environment=environment) for _ in range(repeats))[repeats // 2]
    document = json.loads(median.output)
    if document["error"]:
        sys.exit(f"{model}: {document['error']}")
    return median, document["results"]


def run_tacheck(workload, repeats, *options):
    """The median run, and its result."""
    median, (result,) = check(workload.model, workload.constants, *options, without=workload.without, repeats=repeats)
    if not result["dense"]:
        sys.exit(f"{workload.name}: tacheck proves nothing: {result['reason']}")
    return median, result


def run_tchecker(workload, folder):
    (folder / "model.tck").write_text(workload.tchecker)
    runs = [
        (measure(["tck-reach", "-a", algorithm, "-l", workload.labels, "model.tck"], folder), algorithm)
        for algorithm in ("covreach", "aLU-covreach")
    ]
    best, algorithm = min(runs)
    return f"TChecker {algorithm}", best, re.search(r"REACHABLE (\w+)", best.output)[1] == "true"


def run_spin(workload, folder, states):
    """The times can be compared only if Spin stores as many `states` as tacheck did."""
    subprocess.run(["spin", "-a", MODELS.resolve() / f"{workload.model}.pml"], cwd=folder, check=True)
    subprocess.run(["cc", "-w", "-O2", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c"], cwd=folder, check=True)
    run = measure(["./pan", "-m2000000", "-w25"], folder)  # deep enough to finish, and a table that is large enough
    if "max search depth too small" in run.output:
        sys.exit(f"{workload.name}: Spin's search was cut short")
    stored = int(re.search(r"(\d+) states, stored", run.output)[1])
    if stored != states:
        sys.exit(f"{workload.name}: tacheck stores {states:,} states, and Spin {stored:,}")
    return "Spin", run, re.search(r"errors: (\d+)", run.output)[1] != "0"


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the workloads to run; all by default")
    parser.add_argument("--repeats", type=int, default=3, help="runs of tacheck, of which the median counts")
    arguments = parser.parse_args()
    chosen = [workload for workload in WORKLOADS if workload.name in arguments.names or not arguments.names]
    run_tacheck(WORKLOADS[0], 1)  # fills the cache of the model-independent kernel
    row("Workload", "States", "tacheck", "Peak", "Peer", "Time", "Peak", "Times faster")
    row(*["---"] * 8)
    notes = []
    for workload in chosen:
        ours, result = run_tacheck(workload, arguments.repeats)
        cells = [workload.name, f"{result['states']:,}", f"{ours.seconds:.2f} s", f"{ours.peak / 2**20:.0f} MB"]
        program = "tck-reach" if workload.tchecker else "spin"
        run_peer = run_tchecker if workload.tchecker else partial(run_spin, states=result["states"])
        if shutil.which(program):
            with tempfile.TemporaryDirectory() as folder:
                peer, theirs, reachable = run_peer(workload, Path(folder))
            if reachable != (result["verdict"] == "satisfied"):
                sys.exit(f"{workload.name}: tacheck and {peer} disagree")
            row(
                *cells,
                peer,
                f"{theirs.seconds:.2f} s",
                f"{theirs.peak / 2**20:.0f} MB",
                f"{theirs.seconds / ours.seconds:.1f}",
            )
        else:
            row(*cells, f"no {program} on PATH", "", "", "")
        if not workload.tchecker:
            one, two = (run_tacheck(workload, arguments.repeats, "--threads", count)[0].seconds for count in "12")
            notes.append(
                f"{workload.name}: {ours.peak / result['states']:.1f} bytes a state at the peak; "
                f"{one:.2f} s on one thread and {two:.2f} s on two, {one / two:.2f} times faster."
            )
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
