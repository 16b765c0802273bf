"""Times the proofs of published optima, with default options and 2 GB, and how soon a first plan is there."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from compare import measure, row
from plans import STYLES, aircraft, job_shop, read_job_shop

SHOPS = {"ft06": 10, **{f"la{number:02}": 30 for number in range(1, 16)}, "ft10": 60}  # with the seconds for each
LANDINGS = {1: (700, 90), 2: (1480, 210), 3: (820, 60)}  # the optima on one and two runways (Beasley and others, 2000)
PACES = [1, 2, 5, 10, 12, 17, 23, 24, 31, 37, 41, 44, 52, 58, 63, 71, 77, 83, 90, 97]


def outcome(model, query, seconds, *options):
    """The time, whether it is proven, and the value of the best run."""
    limits = ["--timeout", str(seconds), "--max-memory", "2G"]
    run = measure([sys.executable, "-m", "tacheck", "check", model, "-q", query, "--json", *limits, *options])
    (result,) = json.loads(run.output)["results"]
    return run.seconds, result["dense"], result["values"][0]["value"] if result["dense"] else result["so_far"]["high"]


def report(name, variants, optimum, seconds, folder, *options):
    """One row for all the ways of writing a problem. A first plan counts if a limit of 0.8 s leaves one."""
    outcomes, early = [], 0
    for text, query in variants:
        (model := folder / "plan.xta").write_text(text)
        outcomes.append(last := outcome(model, query, seconds, *options))
        if last[2] is not None and (last[2] < optimum or (last[1] and last[2] != optimum)):
            sys.exit(f"{name}: {last[2]} is not the published {optimum}")
        early += last[0] < 1 or outcome(model, query, 0.8, *options)[2] is not None
    proven = [time for time, is_proven, _ in outcomes if is_proven]
    times = f"{min(proven):.1f} to {max(proven):.1f} s" if proven else ""
    worst = max(value or float("inf") for _, _, value in outcomes)
    counts = (f"{count} of {len(outcomes)}" for count in (len(proven), early))
    row(name, f"{optimum:,}", next(counts), times, f"{worst / optimum - 1:.1%}", next(counts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jsplib", type=Path, help="a checkout of tamy0612/JSPLIB")
    parser.add_argument("--airland", type=Path, help="a folder with OR-Library's airland1.txt to airland3.txt")
    parser.add_argument("--only", nargs="+", default=SHOPS, metavar="SHOP", help="only these job shops")
    arguments = parser.parse_args()
    row("Problem", "Optimum", "Proven", "Time", "Worst gap", "A plan at once")
    row(*["---"] * 6)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for shop in json.loads((arguments.jsplib / "instances.json").read_text()) if arguments.jsplib else ():
            if shop["name"] in arguments.only:
                jobs = read_job_shop(arguments.jsplib / shop["path"])
                variants = [job_shop(jobs, style, invariants=bool(n % 2)) for n, style in enumerate(STYLES)]
                report(shop["name"], variants, shop["optimum"], SHOPS.get(shop["name"], 30), folder)
        for number, optima in LANDINGS.items() if arguments.airland else ():
            for runways, optimum in enumerate(optima, 1):
                variant = aircraft(arguments.airland / f"airland{number}.txt", runways)
                report(f"airland{number}, {runways} runway{'s' * (runways > 1)}", [variant], optimum, 10, folder)
        bridge = (Path(__file__).parents[1] / "models" / "bridge.xta").read_text()
        party = f"-DN={len(PACES)}", f"-DPACE={{{','.join(map(str, PACES))}}}"
        report("bridge, 20 people", [(bridge, "inf{forall (i : id_t) Walker(i).far}: now")], 488, 10, folder, *party)


if __name__ == "__main__":
    main()
