"""The cost of `tacheck check bridge` as a whole process, beside that of other checkouts.

    python benchmarks/startup.py CHECKOUT...

Each is installed with pip, and has a cache of its own. They take turns, and the least of each figure counts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import row

# What is deleted from the cache before each run. With "new model" it holds only what is the same for every model.
CACHES = {"empty": ["*"], "new model": ["text-*", "module-*"], "warm": []}


def measure(checkout, folder, forgotten, arguments=("check", "bridge"), without=()):
    """Seconds of CPU, seconds on the clock, and the peak in MB."""
    for pattern in forgotten:
        for entry in (folder / "tacheck").glob(pattern):
            entry.unlink()
    settings = {"PYTHONPATH": checkout, "XDG_CACHE_HOME": folder, "PYTHONPYCACHEPREFIX": folder.parent}
    environment = os.environ | settings | {"PYTHONDONTWRITEBYTECODE": "", "TACHECK_WITHOUT": ",".join(without)}
    command, started = [sys.executable, "-m", "tacheck", *arguments], time.perf_counter()
    process = subprocess.Popen(command, cwd=checkout, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{arguments} has no answer in {checkout}")
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("others", nargs="+", type=Path, metavar="CHECKOUT", help="ratios are to the first")
    parser.add_argument("--runs", type=int, default=15)
    arguments = parser.parse_args()
    checkouts = [path.resolve() for path in (*arguments.others, Path(__file__).parent.parent)]
    row("Cache", "Checkout", "CPU", "Ratio", "Wall", "Ratio", "Peak")
    row(*["---"] * 7)
    with tempfile.TemporaryDirectory() as root:
        installed = [Path(root, "installed", str(number)) for number in range(len(checkouts))]
        for checkout, folder in zip(checkouts, installed, strict=True):
            subprocess.run(
                [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "-t", folder, checkout], check=True
            )
        for cache, forgotten in CACHES.items():
            rounds = [
                [measure(folder, Path(root, folder.name), forgotten) for folder in installed]
                for _ in range(arguments.runs)
            ]
            least = [[min(figures) for figures in zip(*own, strict=True)] for own in zip(*rounds, strict=True)]
            for checkout, (cpu, wall, peak) in zip(checkouts, least, strict=True):
                times = f"{cpu:.3f} s", f"{cpu / least[0][0]:.2f}", f"{wall:.3f} s", f"{wall / least[0][1]:.2f}"
                row(cache, checkout.name, *times, f"{peak:.0f} MB")


if __name__ == "__main__":
    main()
