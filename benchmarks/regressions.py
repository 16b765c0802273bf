"""The commands of the other benchmarks as whole processes, beside those of another checkout.

    python benchmarks/regressions.py CHECKOUT [NAME...]

The two take turns, and the least time of each counts. Each has a cache of its own, which is warm but for the models
that scaling.py generates. A name selects the rows that start with it.
"""

import argparse
import tempfile
from pathlib import Path

import scaling
from compare import MODELS, asking, defines_of, row
from constants import CASES, FACTORS, scaled
from features import SYMMETRIC
from startup import CACHES, measure
from workloads import WORKLOADS


def checking(model, constants, *options):
    return ["check", MODELS / f"{model}.xta", *defines_of(constants), "--json", *options]


def commands(folder):
    """The name of each row, its arguments, the methods that it leaves out, and how warm the cache is."""
    for cache in CACHES:
        yield f"bridge, {cache} cache", ["check", "bridge"], (), cache
    for workload in WORKLOADS:
        yield workload.name, checking(workload.model, workload.constants, *asking(workload)), workload.without, "warm"
    for model in sorted(CASES.glob("wide/*.xta")):
        for factor in (FACTORS[0], FACTORS[-1]):
            (file := folder / f"{model.stem}-{factor}.xta").write_text(scaled(model.read_text(), factor))
            yield f"wide {model.stem} x {factor:,}", ["check", file, model.with_suffix(".q"), "--json"], (), "warm"
    for model, count, without in [*SYMMETRIC, ("errands", 40, ())]:
        yield f"large {model}-{count} {' '.join(without)}", checking(model, {"N": count}), without, "warm"
    yield "large warehouse", checking("warehouse", {}), (), "warm"
    yield "large grid", checking("grid", {}, "--threads", "1"), (), "warm"
    for make, size in scaling.SIZES.items():
        for count in (size, 10 * size):
            text, query = make(count)
            (file := folder / f"{make.__name__}-{count}.xta").write_text(text)
            yield f"growth {make.__name__} {count:,}", ["check", file, "-q", query], (), "new model"
    yield "random runs", ["check", "dawdlers", "-q", "Pr[<=20; 400000](<> Party.across)"], (), "warm"
    yield "sweep", ["sweep", "bridge", "-D", "LIMIT=1..200"], (), "new model"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("other", type=Path, metavar="CHECKOUT")
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--seconds", type=float, default=3, help="each row is repeated for about that long")
    arguments = parser.parse_args()
    checkouts = arguments.other.resolve(), Path(__file__).resolve().parent.parent
    row("Row", "Runs", "CPU there", "CPU here", "Ratio", "Wall there", "Wall here", "Ratio")
    row(*["---"] * 8)
    with tempfile.TemporaryDirectory() as root:
        pairs = [(checkout, Path(root, str(number))) for number, checkout in enumerate(checkouts)]
        for warming in (checking("leader", {}), ["check", CASES / "wide" / "tasks.xta"]):  # the kernels get optimised
            for checkout, cache in pairs:
                measure(checkout, cache, [], warming)
        for name, command, without, warmth in sorted(commands(Path(root)), key=lambda own: own[3] == "empty"):
            if not name.startswith(tuple(arguments.names or [""])):
                continue
            rounds = []
            while len(rounds) < 2 or sum(wall for pair in rounds for _, wall, _ in pair) < arguments.seconds:
                rounds.append([measure(*pair, CACHES[warmth], command, without) for pair in pairs])
            there, here = ([min(figures) for figures in zip(*own, strict=True)] for own in zip(*rounds, strict=True))
            cells = (f"{there[n]:.2f} s | {here[n]:.2f} s | {here[n] / there[n]:.2f}" for n in range(2))
            row(name, str(len(rounds)), *cells)


if __name__ == "__main__":
    main()
