"""How fast `conform` checks long logs; or, for the models given, `cover` beside `audit`.

Every figure is of a whole process. A wrong answer ends the script.
"""

import argparse
import json
import random
import sys
import tempfile
from itertools import count, islice
from pathlib import Path

from compare import measure, row
from features import cost, heading

PROTOCOLS = Path(__file__).parent / "protocols"
LIMITS = "--max-memory", "2G"
COVER_SECONDS = 10


# Each plays one protocol without tacheck, and gives its events for ever. A time unit has `unit` ticks.


def link(rng, unit):
    def medium():
        return rng.randint(3 * unit + 1, 8 * unit)

    now = 0
    while True:
        yield (now := now + rng.randint(0, 50 * unit)), "submit"
        while True:
            yield (sent := now + rng.randint(0, 2 * unit)), "send"
            if rng.random() < 0.9:
                yield (now := sent + medium()), "deliver"
                yield (now := now + rng.randint(unit, 4 * unit)), "reply"
                if rng.random() < 0.9:
                    yield (now := now + medium()), "acked"
                    break
            now = sent + 30 * unit


def ring(rng, unit):
    now = 0
    for hop in count(1):
        yield (now := now + rng.randint(0, 8 * unit)), f"token[{hop % 5}]"


def clients(rng, unit):
    requests, free = {client: rng.randint(0, 40 * unit) for client in range(4)}, 0
    events = [(time, f"request[{client}]") for client, time in requests.items()]
    while True:
        client = min(requests, key=requests.get)
        free = max(free, requests[client] + rng.randint(unit, 3 * unit)) + rng.randint(2 * unit, 4 * unit)
        requests[client] = free + rng.randint(1, 40 * unit)
        events = sorted([*events, (free, f"reply[{client}]"), (requests[client], f"request[{client}]")])
        while events[0][0] <= free:
            yield events.pop(0)


LOGS = [(link, 0, 10**5), (link, 3, 10**5), (link, 6, 10**5), (ring, 3, 10**5), (clients, 0, 10**5), (clients, 3, 300)]


def tacheck(*arguments):
    run = measure([sys.executable, "-m", "tacheck", *arguments, *LIMITS])
    return run, run.output


def conform(protocol, decimals, events, folder):
    log, unit = folder / "log.csv", 10**decimals
    with log.open("w") as file:
        file.write("time,event\n")
        for ticks, event in islice(protocol(random.Random(1), unit), events):
            file.write(f"{ticks / unit:.{decimals}f},{event}\n")
    run, output = tacheck("conform", PROTOCOLS / f"{protocol.__name__}.xta", log)
    if f"conforms  ({events:,} rows" not in output:
        sys.exit(f"{protocol.__name__}: the log should conform:\n{output}")
    return run


def long_logs(names):
    heading("Protocol", "Decimals", "Events", "Time", "Peak", "Ten times as many", "Peak", "Events a second")
    with tempfile.TemporaryDirectory() as folder:
        for protocol, decimals, events in LOGS:
            if protocol.__name__ in names:
                conform(protocol, decimals, 100, Path(folder))  # fills the cache
                short, long = (conform(protocol, decimals, size, Path(folder)) for size in (events, 10 * events))
                speed = f"{10 * events / long.seconds:,.0f}"
                row(protocol.__name__, str(decimals), f"{events:,}", *cost(short), *cost(long), speed)


def beside_audit(models):
    heading("Model", "audit", "cover", "Edges", "Unreachable", "Unknown", "Runs", "Steps")
    for model in models:
        (audited, audit), (covered, cover) = (
            (run, json.loads(output))
            for command in ("audit", "cover")
            for run, output in [tacheck(command, model, "--json", "--timeout", str(COVER_SECONDS))]
        )
        if audit["error"] or cover["error"]:
            row(model.name, *("error" if each["error"] else "" for each in (audit, cover)), *[""] * 5)
            continue
        edges = [edge for template in audit["coverage"] for edge in template["edges"]]
        never, unknown = (
            {(f"{process}: {edge['name']}", edge["line"]) for edge in edges for process in edge[kind]}
            for kind in ("never", "unknown")
        )
        unreachable, left = ({(e["subject"], e["line"]) for e in cover[kind]} for kind in ("unreachable", "unknown"))
        if differing := (never ^ unreachable) - unknown - left:
            sys.exit(f"{model}: cover and audit disagree on {sorted(differing)}")
        steps = sum(len(trace["steps"]) for trace in cover["traces"])
        counts = cover["edges"], len(cover["unreachable"]), len(cover["unknown"]), len(cover["traces"]), steps
        times = f"{audited.seconds:.2f} s" if audit["complete"] else "unfinished", f"{covered.seconds:.2f} s"
        row(model.name, *times, *(f"{number:,}" for number in counts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--only", nargs="+", default=["link", "ring", "clients"], help="these protocols")
    arguments = parser.parse_args()
    if arguments.models:
        beside_audit(arguments.models)
    else:
        long_logs(arguments.only)


if __name__ == "__main__":
    main()
