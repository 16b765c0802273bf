"""The cost of `tacheck check bridge` as a whole process, beside that of other checkouts.

    python benchmarks/startup.py CHECKOUT...

The checkouts take turns, and the least of each figure counts. Each has a cache of its own, and compiled bytecode.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import row


def measure(checkout, folder, *, cold):
    """Seconds of CPU, seconds on the clock, and the peak in MB."""
    if cold:
        shutil.rmtree(folder / "cache", ignore_errors=True)
    settings = {"PYTHONPATH": checkout, "XDG_CACHE_HOME": folder / "cache", "PYTHONPYCACHEPREFIX": folder.parent}
    environment = os.environ | settings | {"PYTHONDONTWRITEBYTECODE": ""}
    command, started = [sys.executable, "-m", "tacheck", "check", "bridge"], time.perf_counter()
    process = subprocess.Popen(command, cwd=checkout, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"the check failed in {checkout}")
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("others", nargs="+", type=Path, metavar="CHECKOUT", help="ratios are to the first")
    parser.add_argument("--runs", type=int, default=15, help="with a warm cache; a third as many with an empty one")
    arguments = parser.parse_args()
    checkouts = [path.resolve() for path in (*arguments.others, Path(__file__).parent.parent)]
    row("Cache", "Checkout", "CPU", "Ratio", "Wall", "Ratio", "Peak")
    row(*["---"] * 7)
    with tempfile.TemporaryDirectory() as root:
        for cold, runs in ((True, arguments.runs // 3 + 1), (False, arguments.runs)):
            rounds = [
                [measure(checkout, Path(root, str(number)), cold=cold) for number, checkout in enumerate(checkouts)]
                for _ in range(runs)
            ]
            least = [[min(figures) for figures in zip(*own, strict=True)] for own in zip(*rounds, strict=True)]
            for checkout, (cpu, wall, peak) in zip(checkouts, least, strict=True):
                times = f"{cpu:.3f} s", f"{cpu / least[0][0]:.2f}", f"{wall:.3f} s", f"{wall / least[0][1]:.2f}"
                row("empty" if cold else "warm", checkout.name, *times, f"{peak:.0f} MB")


if __name__ == "__main__":
    main()
