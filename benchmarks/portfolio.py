"""Times the default beside each search of the portfolio alone, in each order. None gets longer than the best so far."""

import argparse
import json
import os
import sys
from itertools import product

from compare import MODELS, asking, defines_of, measure, row, run_tacheck
from tacheck.verify.portfolio.table import TABLE, Stage
from workloads import WORKLOADS

NAMES = [each.name for each in TABLE]
QUICK = 0.3  # seconds. Start-up takes a third of that, so nothing can be three times as fast


def alone(workload, search, order, seconds):
    """A search for dense time waits for one with whole delays, so that stays. None if it has no answer in time."""
    kept = {search.name, *["whole delays"] * (search.stage is Stage.DENSE or search.engine is None)}
    without = ",".join([*workload.without, *(name for name in NAMES if name not in kept)])
    model, options = MODELS / f"{workload.model}.xta", ["--json", "--order", order, "--max-memory", "2G"]
    command = [sys.executable, "-m", "tacheck", "check", model, *defines_of(workload.constants), *asking(workload)]
    run = measure([*command, *options], environment=os.environ | {"TACHECK_WITHOUT": without}, seconds=seconds)
    return run.seconds if run.output.endswith("}\n") and json.loads(run.output)["results"][0]["dense"] else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the workloads to run; by default, all that TChecker has")
    names = parser.parse_args().names
    row("Workload", "Default", "Best single search", "Time", "Ratio")
    row(*["---"] * 5)
    for workload in (own for own in WORKLOADS if (own.name in names if names else own.tchecker)):
        best = default = run_tacheck(workload, 3)[0].seconds
        if default < QUICK:
            continue
        name = "none is faster"
        for search, order in product(TABLE, ("bfs", "dfs")):
            if seconds := alone(workload, search, order, best):
                best, name = seconds, f"{search.name}, {order}"
        row(workload.name, f"{default:.2f} s", name, f"{best:.2f} s", f"{default / best:.1f}")


if __name__ == "__main__":
    main()
