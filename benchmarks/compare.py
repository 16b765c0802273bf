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
import threading
import time
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from workloads import WORKLOADS

MODELS = Path(__file__).parent / "models"
SEARCHES = "covreach", "aLU-covreach"  # its plain `reach` stores all that these do, and more


class Measured(NamedTuple):
    seconds: float
    peak: int
    output: str


def measure(command, folder=None, environment=None, seconds=3600):
    """It is killed after the `seconds`."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder, env=environment) as process:
        (timer := threading.Timer(seconds, process.kill)).start()
        try:
            output = process.stdout.read()
        finally:
            timer.cancel()
        usage = os.wait4(process.pid, 0)[2]
    return Measured(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), output)


def defines_of(constants):
    return [f"-D{name}={value}".replace("[", "{").replace("]", "}") for name, value in constants.items()]


def check(model, constants, *options, without=(), repeats=1):
    """The median run of tacheck on one of MODELS, and its results. `without` names the reductions to switch off."""
    command = [
        sys.executable,
        "-m",
        "tacheck",
        "check",
        MODELS / f"{model}.xta",
        *defines_of(constants),
        "--json",
        *options,
    ]
    environment = os.environ | ({"TACHECK_WITHOUT": ",".join(without)} if without else {})
    median = sorted(measure(command, environment=environment) for _ in range(repeats))[repeats // 2]
    document = json.loads(median.output)
    if document["error"]:
        sys.exit(f"{model}: {document['error']}")
    return median, document["results"]


def asking(workload):
    return ["-q", workload.leads_to] if workload.leads_to else []


def run_tacheck(workload, repeats, *options):
    """The median run, and its result."""
    median, (result,) = check(
        workload.model, workload.constants, *asking(workload), *options, without=workload.without, repeats=repeats
    )
    if not result["dense"]:
        sys.exit(f"{workload.name}: tacheck proves nothing: {result['reason']}")
    return median, result


def run_tchecker(workload, folder):
    """Its best way. Each gets as long as the best so far, and all get longer until one has an answer."""
    (folder / "model.tck").write_text(workload.tchecker)
    ways = {f"{a} {order}": ["tck-reach", "-a", a, "-s", order] for a, order in product(SEARCHES, ("bfs", "dfs"))}
    ways = {a: ["tck-liveness", "-a", a] for a in ("couvscc", "ndfs")} if workload.leads_to else ways
    answers = []
    for seconds in (1, 30, 600):
        for name, command in ways.items():
            limit = min([seconds, *(run.seconds for _, run, _ in answers)])
            run = measure([*command, "-l", workload.labels, "model.tck"], folder, seconds=limit)
            if said := re.search(r"(?:REACHABLE|CYCLE) (\w+)", run.output):
                answers.append((name, run, said[1] == "true"))
        if answers:
            return min(answers, key=lambda answer: answer[1].seconds)
    sys.exit(f"{workload.name}: TChecker has no answer")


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
    notes, ratios = [], []
    for workload in chosen:
        ours, result = run_tacheck(workload, arguments.repeats)
        cells = [workload.name, f"{result['states']:,}", f"{ours.seconds:.2f} s", f"{ours.peak / 2**20:.0f} MB"]
        program = "tck-reach" if workload.tchecker else "spin"
        run_peer = run_tchecker if workload.tchecker else partial(run_spin, states=result["states"])
        if shutil.which(program):
            with tempfile.TemporaryDirectory() as folder:
                peer, theirs, reachable = run_peer(workload, Path(folder))
            if reachable != (result["verdict"] == ("not satisfied" if workload.leads_to else "satisfied")):
                sys.exit(f"{workload.name}: tacheck and {peer} disagree")
            row(
                *cells,
                peer,
                f"{theirs.seconds:.2f} s",
                f"{theirs.peak / 2**20:.0f} MB",
                f"{theirs.seconds / ours.seconds:.1f}",
            )
            ratios += [theirs.seconds / ours.seconds] * bool(workload.tchecker and theirs.seconds > 1)
        else:
            row(*cells, f"no {program} on PATH", "", "", "")
        if not workload.tchecker:
            one, two = (run_tacheck(workload, arguments.repeats, "--threads", count)[0].seconds for count in "12")
            notes.append(
                f"{workload.name}: {ours.peak / result['states']:.1f} bytes a state at the peak; "
                f"{one:.2f} s on one thread and {two:.2f} s on two, {one / two:.2f} times faster."
            )
    if ratios:
        notes.append(f"Where TChecker needs over a second, the geometric mean is {geometric_mean(ratios):.1f}.")
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
