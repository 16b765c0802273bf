"""A plan as a table, as a sentence and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from tacheck.apps.puzzles.plan import Crossing, Plan, far_banks
from tacheck.apps.puzzles.search import Puzzle
from tacheck.render.report import FORMAT, Json
from tacheck.render.text import Line, Piece, plain, plural

_HEADINGS = ("#", "direction", "who", "takes", "elapsed", "near side", "far side")
_STYLES = ("dim", "", "cyan", "", "bold", "", "")
_NUMERIC = (True, False, False, True, True, False, False)


def _direction(crossing: Crossing) -> str:
    return "forward" if crossing.forward else "back"


def story_lines(puzzle: Puzzle, plan: Plan) -> Iterator[Line]:
    party = puzzle.party

    def sides(far: Counter[str]) -> tuple[str, str]:
        return puzzle.spell(party - far) or "-", puzzle.spell(far) or "-"

    rows = [_HEADINGS, ("", "start", "", "", "0", *sides(Counter()))]
    times = accumulate(crossing.duration for crossing in plan.crossings)
    for number, (crossing, time, far) in enumerate(zip(plan.crossings, times, far_banks(plan.crossings), strict=True)):
        who = puzzle.spell(Counter(crossing.who))
        rows.append((str(number + 1), _direction(crossing), who, str(crossing.duration), str(time), *sides(far)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield plain(f"{puzzle.introduce()}.")
    yield []
    for row in rows:
        yield [
            Piece(f"{text.rjust(width) if numeric else text.ljust(width)}  ", "dim" if row is _HEADINGS else style)
            for text, width, numeric, style in zip(row, widths, _NUMERIC, _STYLES, strict=True)
        ]


def summary(plan: Plan | None, limit: int | None) -> str:
    if plan is None:
        return "There is no plan. That is proven: every situation that can be reached was searched."
    crossings = plural(len(plan.crossings), "crossing")
    if not plan.fits(limit):
        return f"The limit of {limit} cannot be met: the best time is {plan.total}, in {crossings}."
    met = "" if limit is None else f" The limit of {limit} is met."
    if plan.is_best:
        return f"The best time is {plan.total}, in {crossings}.{met}"
    bound = f", but none takes less than {plan.least}" if plan.least else ""
    return f"This plan takes {plan.total}, in {crossings}. It may not be the best{bound}.{met}"


def plan_json(puzzle: Puzzle, plan: Plan | None, limit: int | None) -> Json:
    return {
        "format": FORMAT,
        "puzzle": puzzle.model,
        "solvable": plan is not None,
        "total": plan.total if plan else None,
        "best": plan.is_best if plan else None,
        "fits": None if limit is None else plan is not None and plan.fits(limit),
        "crossings": [
            {"direction": _direction(crossing), "who": list(crossing.who), "duration": crossing.duration}
            for crossing in (plan.crossings if plan else ())
        ],
    }


def undecided_json(puzzle: Puzzle) -> Json:
    return {**plan_json(puzzle, None, None), "solvable": None}
