"""Times the production cell, a game, at two scales of its constants, and with a belt that adds clocks."""

import json
import sys
from pathlib import Path

from compare import measure, row

MODEL = Path(__file__).parent / "models" / "production-cell.xta"
SAFE, SECONDS = "control: A[] !spoilt", 60
CELLS = [(6, 1, 9, False), (6, 100, 9, False), (6, 1, 7, False), (4, 1, 9, True), (6, 1, 9, True)]


def main():
    row("Plates", "Constants", "Gap", "Cooling belt", "Winner", "States", "Time")
    row(*["---"] * 7)
    for plates, factor, gap, cools in CELLS:
        constants = f"-DN={plates}", f"-DK={factor}", f"-DGAP={gap}", f"-DCOOLS={str(cools).lower()}"
        limits = "--timeout", str(SECONDS), "--max-memory", "2G"
        run = measure([sys.executable, "-m", "tacheck", "check", MODEL, "-q", SAFE, "--json", *constants, *limits])
        result = json.loads(run.output)["results"][0]
        winner = {"satisfied": "controller", "not satisfied": "environment"}.get(result["verdict"], "no answer")
        figures = f"{result['states']:,}", f"{run.seconds:.1f} s"
        row(str(plates), f"x {factor}", str(gap), "yes" if cools else "no", winner, *figures)


if __name__ == "__main__":
    main()
