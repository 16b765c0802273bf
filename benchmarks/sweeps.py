"""What a sweep saves over separate commands on small points, and what a second worker gains on large ones.

Every figure is of whole processes. Each run starts from a cache that holds the kernels, and nothing of its points.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from compare import MODELS, measure, row

TACHECK = [sys.executable, "-m", "tacheck"]
LARGE = MODELS / "leader.xta"


def run(commands, warm):
    """The seconds that the commands take in all, and the verdicts."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(warm, folder, dirs_exist_ok=True)
        environment = os.environ | {"XDG_CACHE_HOME": folder}
        runs = [measure([*TACHECK, *command, "--json"], environment=environment) for command in commands]
    documents = [json.loads(each.output) for each in runs]
    points = [point for document in documents for point in document.get("points", [document])]
    if not all(point["results"] and all(result["dense"] for result in point["results"]) for point in points):
        sys.exit(f"a point has no proven answer: {commands[0]}")
    return sum(each.seconds for each in runs), [[r["verdict"] for r in point["results"]] for point in points]


def compare(ways, warm):
    """The first way is the one to beat."""
    first = None
    for name, commands in ways.items():
        seconds, verdicts = run(commands, warm)
        first = first or (seconds, verdicts)
        if verdicts != first[1]:
            sys.exit(f"the verdicts differ: {name}")
        row(name, f"{seconds:.1f} s", f"{first[0] / seconds:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--small", type=int, default=200, metavar="POINTS")
    parser.add_argument("--large", type=int, default=8, metavar="POINTS")
    arguments = parser.parse_args()
    small, large = arguments.small, arguments.large
    row("Run", "Time", "Speed-up")
    row(*["---"] * 3)
    with tempfile.TemporaryDirectory() as folder:
        for command in (["bridge", "-D", "LIMIT=0"], [LARGE, "-D", "TIMEOUT=99"]):
            measure([*TACHECK, "check", *command], environment=os.environ | {"XDG_CACHE_HOME": folder})
        if small:
            sweep = ["sweep", "bridge", "-D", f"LIMIT=1..{small}"]
            ways = {
                f"{small} small points, a `check` for each": [
                    ["check", "bridge", "-D", f"LIMIT={n + 1}"] for n in range(small)
                ],
                "One sweep, `--jobs 1`": [[*sweep, "--jobs", "1"]],
                "One sweep": [sweep],
            }
            compare(ways, Path(folder))
        if large:
            sweep = ["sweep", LARGE, "-D", f"TIMEOUT=23..{22 + large}"]
            ways = {
                f"{large} large points, `--jobs 1 --threads 1`": [[*sweep, "--jobs", "1", "--threads", "1"]],
                "`--jobs 2 --threads 1`": [[*sweep, "--jobs", "2", "--threads", "1"]],
            }
            compare(ways, Path(folder))


if __name__ == "__main__":
    main()
