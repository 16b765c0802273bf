"""The differential tests and the fuzzer, for as long as you like: python tests/soak.py --minutes 30"""

import argparse
import shutil
import sys
import time
import traceback
from collections import Counter, defaultdict
from itertools import count

from support.differential import against_itself, against_oracle, against_oracle_with_help
from support.fuzzing import against_damage
from support.peer import against_tchecker


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=int(time.time()), help="the first one")
    arguments = parser.parse_args()
    checks = [against_oracle, against_oracle_with_help, against_itself, against_damage]
    checks += [against_tchecker] if shutil.which("tck-reach") else []
    counts, spent, faults = defaultdict(Counter), Counter(), 0
    print(f"from seed {arguments.seed}", flush=True)
    for seed in count(arguments.seed):
        if spent.total() >= 60 * arguments.minutes:
            break
        check = min(checks, key=lambda check: spent[check] * (3 if check is against_tchecker else 1))
        started = time.monotonic()
        try:
            counts[check.__name__] += check(seed) + Counter(networks=1)
        except Exception:
            faults += 1
            print(f"FAULT: {check.__name__}({seed})\n{traceback.format_exc()}", flush=True)
        spent[check] += time.monotonic() - started
    for name, own in counts.items():
        print(f"{name}: {', '.join(f'{number:,} {what}' for what, number in sorted(own.items()))}")
    print(f"{faults} faults")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
