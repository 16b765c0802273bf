"""How the time to answer engineers' models grows with their constants, and TChecker's on their reachability queries.

Every time constant c becomes c * factor + c % 10. So the constants share no divisor, and round periods stay harmonic.
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from compare import measure, row
from flatten import flattened

CASES = Path(__file__).parent.parent / "tests" / "cases"
FACTORS = (1, 100, 10_000)
PEER_SECONDS = 60

_NOT_TIMES = r"\b(?:N|IDLE|ASK|GRANT|CHUNKS|RETRIES|BITS|LOSSES) = \d+"
_TIMES = [
    r"^const int .*",  # but for those above
    r"\b(?:x|work) [<>]=? (?:[A-Z_]+ [-+] )?\d+(?! \*)",
    r"(?<=Chamber)\(\w+, \w+, \d+, \d+\)",
]


def scaled(text, factor):
    def number(match):
        return str(int(match[0]) * factor + int(match[0]) % 10) if match[0].isdigit() else match[0]

    def numbers(match):
        return re.sub(rf"{_NOT_TIMES}|\b\d+\b", number, match[0])

    return text if factor == 1 else re.sub("|".join(_TIMES), numbers, text, flags=re.MULTILINE)


def run_tacheck(text, formulas, folder, repeats):
    """The median time of the whole process, and its results."""
    (folder / "model.xta").write_text(text)
    queries = [argument for formula in formulas for argument in ("-q", formula)]
    command = [sys.executable, "-m", "tacheck", "check", "model.xta", *queries, "--json", "--timeout", "60"]
    runs = [measure(command, folder)]
    runs += [measure(command, folder) for _ in range(repeats - 1) if '"unknown"' not in runs[0].output]
    median = sorted(runs)[len(runs) // 2]
    return median.seconds, json.loads(median.output)["results"]


def run_tchecker(text, formula, folder):
    """The better of its two algorithms, and whether the target is reachable; None if both take too long.

    The time is that of its search alone, since a flattened model takes it long to read.
    """
    (folder / "model.tck").write_text(flattened(text, formula))
    command = ["timeout", str(PEER_SECONDS), "tck-reach", "-l", "target", "model.tck", "-a"]
    outputs = (measure([*command, algorithm], folder).output for algorithm in ("covreach", "aLU-covreach"))
    finished = [dict(map(str.split, output.splitlines())) for output in outputs if output]
    runs = [(float(figures["RUNNING_TIME_SECONDS"]), figures["REACHABLE"] == "true") for figures in finished]
    return min(runs, default=(PEER_SECONDS, None))


def growth(models, folder, repeats):
    row("Model", "Queries", *(f"x {factor:,}" for factor in FACTORS), "Growth")
    row(*["---"] * (len(FACTORS) + 3))
    for model, formulas in models.items():
        runs = [run_tacheck(scaled(model.read_text(), factor), formulas, folder, repeats) for factor in FACTORS]
        if len({tuple((result["verdict"], result["dense"]) for result in results) for _, results in runs}) > 1:
            sys.exit(f"{model.stem}: the verdicts depend on the scale")
        row(model.stem, str(len(formulas)), *(f"{s:.2f} s" for s, _ in runs), f"{runs[-1][0] / runs[0][0]:.1f}")


def beside_tchecker(questions, folder, repeats):
    row("Model", "Query", "tacheck", "TChecker's search", "Times faster")
    row(*["---"] * 5)
    for name, text, formula in questions:
        ours, (result,) = run_tacheck(text, [formula], folder, repeats)
        theirs, reachable = run_tchecker(text, formula, folder)
        if result["dense"] and reachable is not None and reachable != bool(result["trace"]):
            sys.exit(f"{name}: tacheck and TChecker disagree on {formula}")
        times = [
            f"{ours:.2f} s" if result["dense"] else "no answer",
            "no answer" if reachable is None else f"{theirs:.3f} s",
        ]
        ratio = f"{theirs / ours:.1f}" if result["dense"] and reachable is not None and theirs > 1 else ""
        row(name, f"`{formula}`".replace("|", "\\|"), *times, ratio)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the models to run; all by default")
    parser.add_argument("--repeats", type=int, default=3, help="runs of tacheck, of which the median counts")
    arguments = parser.parse_args()

    def chosen(pattern):
        found = (model for model in sorted(CASES.glob(pattern)) if model.stem in (arguments.names or [model.stem]))
        return {model: model.with_suffix(".q").read_text().splitlines() for model in found}

    models = chosen("wide/*.xta")
    questions = [
        (model.stem, model.read_text(), formula)
        for model, formulas in models.items()
        for formula in formulas
        if formula.startswith(("E<>", "A[]")) and "deadlock" not in formula
    ]
    for model, (formula,) in chosen("limits/monitor.xta").items():
        questions += [(f"monitor, {n} nodes", model.read_text().replace("N = 3", f"N = {n}"), formula) for n in (2, 3)]
    with tempfile.TemporaryDirectory() as folder:
        growth(models, Path(folder), arguments.repeats)
        if shutil.which("tck-reach"):
            print()
            beside_tchecker(questions, Path(folder), arguments.repeats)


if __name__ == "__main__":
    main()
