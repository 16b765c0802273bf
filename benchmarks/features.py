"""What shared searches, compressed states, symmetry and guidance are worth, each on a model that calls for it.

Every figure is of a whole process: of one run, but for the warehouse's first two rows, which are medians of three.
A wrong answer ends the script; a missing one is shown in its table.
"""

import argparse
import sys

from compare import MODELS, check, row

# For the rows without a reduction that are not expected to finish.
HOPELESS_SECONDS = 10

SYMMETRIC = [
    ("fischer-all", 50, ()),
    ("fischer-all-strict", 50, ()),
    ("csma-broadcast", 30, ()),
    ("train-queue", 20, ()),
    ("filter", 5, ("symmetry",)),
    ("filter", 5, ()),
    ("filter", 6, ()),
    ("filter", 8, ()),
]


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def cost(run):
    return f"{run.seconds:.2f} s", f"{run.peak / 2**20:.0f} MB"


def is_proven(result):
    return result["dense"] and result["verdict"] != "unknown"


def answer(result):
    return result["verdict"], result["values"]


def settle(model, constants, verdict, seconds, *options, without=()):
    """The run of a model's one query and its result, which must be `verdict` if it is anything."""
    run, (result,) = check(model, constants, "--timeout", str(seconds), *options, without=without)
    if result["verdict"] not in (verdict, "unknown"):
        sys.exit(f"{model}: {result['query']} should be {verdict}, but is {result['verdict']}")
    return run, result


def outcome(run, result):
    said = result["verdict"] if is_proven(result) else "no answer" if result["verdict"] == "unknown" else "not proven"
    return said, f"{result['states']:,}", *cost(run)


def warehouse(seconds, **constants):
    """All queries in one command, beside each in a command of its own."""
    limit = "--timeout", str(seconds)
    lines = (MODELS / "warehouse.q").read_text().splitlines()
    formulas = [line for line in lines if not line.startswith("//")]
    together, results = check("warehouse", constants, *limit, repeats=3)
    alone = []
    for formula, shared in zip(formulas, results, strict=True):
        run, (own,) = check("warehouse", constants, "-q", formula, *limit)
        if not (is_proven(own) and is_proven(shared)):
            sys.exit(f"warehouse: {formula} has no proven answer: {own['reason'] or shared['reason']}")
        if answer(own) != answer(shared):
            sys.exit(f"warehouse: {formula} is {answer(own)} alone, but {answer(shared)} among the others")
        alone.append((run, own))
    dearest, its_result = max(alone, key=lambda pair: pair[0].seconds)
    dearest, _ = check("warehouse", constants, "-q", its_result["query"], *limit, repeats=3)
    in_turn = dearest._replace(seconds=sum(run.seconds for run, _ in alone))
    heading("warehouse", "Most states", "Time", "Times the dearest")
    for name, run, answered in (
        (f"The dearest query alone: `{its_result['query']}`".replace("|", "\\|"), dearest, [its_result]),
        (f"{len(formulas)} queries in one command", together, results),
        (f"{len(formulas)} queries in a command each", in_turn, [own for _, own in alone]),
    ):
        row(
            name,
            f"{max(result['states'] for result in answered):,}",
            f"{run.seconds:.2f} s",
            f"{run.seconds / dearest.seconds:.1f}",
        )


def grid(seconds, **constants):
    """The bytes a state include all that the process holds besides."""
    heading("Model", "Answer", "States", "Time on one thread", "Peak", "States a second", "Bytes a state")
    check("grid", constants, "--timeout", "5", "--threads", "1")  # fills the cache
    run, result = settle("grid", constants, "not satisfied", seconds, "--threads", "1")
    states = result["states"]
    row("grid", *outcome(run, result), f"{states / run.seconds:,.0f}", f"{run.peak / states:.1f}")


def symmetry(seconds, sizes=SYMMETRIC):
    heading("Model", "Processes", "Without", "Answer", "States", "Time", "Peak")
    for model, count, without in sizes:
        run, result = settle(model, {"N": count}, "satisfied", seconds, without=without)
        row(model, str(count), ", ".join(without), *outcome(run, result))


def errands(seconds, count=40):
    heading("Model", "Processes", "Without", "Answer", "States", "Time", "Peak")
    for without, limit in (((), seconds), (("guidance",), min(seconds, HOPELESS_SECONDS))):
        run, result = settle("errands", {"N": count}, "satisfied", limit, without=without)
        row("errands", str(count), ", ".join(without), *outcome(run, result))


def main():
    # The warehouse's traces make this process large, and a child's peak is never less than its parent's size.
    parts = {part.__name__: part for part in (grid, symmetry, errands, warehouse)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"the parts to run, out of {', '.join(parts)}; all by default")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each query")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in parts]:
        parser.error(f"there is no part {unknown[0]}")
    check("fischer", {})  # fills the cache of the model-independent kernel
    for name in arguments.names or parts:
        parts[name](arguments.timeout)


if __name__ == "__main__":
    main()
