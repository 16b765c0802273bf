"""Times proofs of generated task sets, and checks each response time against the textbook's recurrence."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from compare import measure, row

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.tasksets import ON_TIME, STYLES, Tasks

ROUND = [1_000, 2_000, 5_000, 10_000, 20_000, 50_000, 100_000, 200_000]
SETS = [(10, "round", ROUND), (15, "round", ROUND), (20, "round", ROUND), (30, "round", ROUND)]
SETS += [(10, "any", range(1_000, 200_001))]


def answer(model, query, seconds):
    limits = ["--timeout", str(seconds), "--max-memory", "2G"]
    run = measure([sys.executable, "-m", "tacheck", "check", model, "-q", query, "--json", *limits])
    return run.seconds, json.loads(run.output)["results"][0]


def proofs(tasks, style, folder, seconds):
    """The seconds for the verdict and for the last task's response time; None where it stays unknown."""
    last, model = len(tasks.periods) - 1, folder / "tasks.xta"
    model.write_text(tasks.text(style))
    is_on_time = all(map(tasks.response, range(last + 1)))
    first, verdict = answer(model, ON_TIME, seconds)
    second, response = answer(model, f"sup{{Task({last}).busy}}: Task({last}).t", seconds)
    if verdict["dense"] and (verdict["verdict"] == "satisfied") != is_on_time:
        sys.exit(f"{tasks}, {style}: {verdict['verdict']}")
    if response["dense"] and is_on_time and response["values"][0]["value"] != tasks.response(last):
        sys.exit(f"{tasks}, {style}: {response['values']}")
    return first if verdict["dense"] else None, second if response["dense"] else None


def summary(times):
    known = [each for each in times if each is not None]
    return f"{len(known)} of {len(times)}", f"{min(known):.2f} to {max(known):.2f} s" if known else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="the limit for each query")
    parser.add_argument("--seeds", type=int, default=1, help="sets of each size; each is written in every style")
    arguments = parser.parse_args()
    row("Tasks", "Periods", "Verdicts", "Time", "Response times", "Time")
    row(*["---"] * 6)
    with tempfile.TemporaryDirectory() as folder:
        for count, kind, periods in SETS:
            drawn = (Tasks.drawn(seed, count, periods, 0.75) for seed in range(arguments.seeds))
            times = [proofs(tasks, style, Path(folder), arguments.seconds) for tasks in drawn for style in STYLES]
            row(str(count), kind, *(cell for column in zip(*times, strict=True) for cell in summary(column)))


if __name__ == "__main__":
    main()
