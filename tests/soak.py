"""The differential tests and the fuzzer, for as long as you like: python tests/soak.py --minutes 30"""

import argparse
import faulthandler
import os
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from itertools import count
from pathlib import Path

from support.audits import against_audit, against_audit_of_locks, against_audit_with_stopwatches
from support.chances import against_interpreter, against_search
from support.defaults import against_a_fine_grid, against_failing_queries
from support.differential import (
    against_a_server,
    against_batches,
    against_corners,
    against_finer_delays,
    against_groups,
    against_interleavings,
    against_itself,
    against_offsets,
    against_oracle,
    against_oracle_with_help,
    against_twins,
)
from support.fuzzing import against_damage
from support.games import against_games
from support.intervals import against_intervals, against_intervals_with_reductions
from support.jobs import against_boxes
from support.logs import (
    against_edges_taken,
    against_logs_by_closure,
    against_logs_of_cycles,
    against_logs_with_stopwatches,
    against_mutated_logs,
    against_plain_steps,
)
from support.optima import against_episodes, against_ferries, against_priced_networks, against_shops
from support.peer import against_tchecker
from support.stopwatches import against_a_hidden_run, against_a_near_miss, against_coarsening
from support.tasksets import against_response_times

CHECKS = {
    check.__name__.removeprefix("against_"): check
    for check in (
        against_oracle,
        against_oracle_with_help,
        against_corners,
        against_offsets,
        against_groups,
        against_a_server,
        against_twins,
        against_interleavings,
        against_batches,
        against_finer_delays,
        against_a_fine_grid,
        against_a_hidden_run,
        against_a_near_miss,
        against_boxes,
        against_coarsening,
        against_response_times,
        against_shops,
        against_ferries,
        against_priced_networks,
        against_episodes,
        against_games,
        against_failing_queries,
        against_itself,
        against_audit,
        against_audit_of_locks,
        against_audit_with_stopwatches,
        against_intervals,
        against_intervals_with_reductions,
        against_mutated_logs,
        against_logs_of_cycles,
        against_logs_by_closure,
        against_edges_taken,
        against_logs_with_stopwatches,
        against_plain_steps,
        against_interpreter,
        against_search,
        against_damage,
        against_tchecker,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=int(time.time()), help="the first one")
    parser.add_argument("--only", choices=CHECKS, nargs="+", metavar="NAME", help=f"only some of: {', '.join(CHECKS)}")
    arguments = parser.parse_args()
    checks = [CHECKS[name] for name in arguments.only or CHECKS]
    if not shutil.which("tck-reach"):
        checks = [check for check in checks if check is not against_tchecker]
    if not checks:
        parser.error("TChecker's tck-reach is not on PATH")
    counts, spent, faults = defaultdict(Counter), Counter(), 0
    faulthandler.enable()
    trail = Path(tempfile.gettempdir(), f"tacheck-soak-{os.getpid()}.txt")
    print(f"from seed {arguments.seed}; after a crash, {trail} has the check that was running", flush=True)
    for seed in count(arguments.seed):
        if spent.total() >= 60 * arguments.minutes:
            break
        check = min(checks, key=lambda check: spent[check] * (3 if check is against_tchecker else 1))
        started = time.monotonic()
        trail.write_text(f"{check.__name__}({seed})\n")
        try:
            counts[check.__name__] += check(seed) + Counter(networks=1)
        except Exception:
            faults += 1
            print(f"FAULT: {check.__name__}({seed})\n{traceback.format_exc()}", flush=True)
        spent[check] += time.monotonic() - started
    trail.unlink(missing_ok=True)
    for name, own in counts.items():
        print(f"{name}: {', '.join(f'{number:,} {what}' for what, number in sorted(own.items()))}")
    print(f"{faults} faults")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
