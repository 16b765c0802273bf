"""The lines that follow the verdict of a statistical query."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from tacheck.apps.verifyta.expressions import as_uppaal_prints
from tacheck.statistical.wording import percent
from tacheck.verify.result import Result, Trajectory, Verdict

_MOST_BARS = 10_000


class Bars(NamedTuple):
    """Of a histogram. 0 leaves the choice open."""

    width: float
    number: int


def sample_lines(result: Result, bars: Bars, families: Container[str]) -> Iterator[str]:
    """`families` are the names on the system line."""
    sample, estimate, holds = result._sample, result.estimate, result.verdict is Verdict.SATISFIED
    assert sample
    if sample.kind in ("test", "comparison"):
        claims = ("H1", "H0") if sample.kind == "test" else ("Pr(..)/Pr(..) < 1", "Pr(..)/Pr(..) >= 1")
        yield f"({sample.runs} runs) {claims[holds]} is accepted. {result.explanations[0].message}"
        return
    if estimate and sample.kind == "expectation":
        margin = "" if estimate.high is None else f" ± {estimate.high - estimate.value:g}"
        confidence = f" ({percent(estimate.confidence)} CI)" * bool(margin)
        yield f"({sample.runs} runs) E({sample.axis[:3]}) = {estimate.value:g}{margin}{confidence}"
    elif estimate:
        operator = "[]" if re.search(r"\(\s*\[\]", result.query) else "<>"
        runs, interval = f"{round(estimate.value * sample.runs)}/{sample.runs}", f"[{estimate.low:g},{estimate.high:g}]"
        yield f"({runs} runs) Pr({operator} ...) in {interval} ({percent(estimate.confidence)} CI)"
    if result.trajectories:
        yield from _trajectories(result.trajectories, families)
    elif sample.values:
        yield _histogram(sample.values, bars)


def _histogram(values: Sequence[float], bars: Bars) -> str:
    """By default n values have √n/4 bars, as UPPAAL's manual says. Whole values get a whole width."""
    low, high = min(values), max(values)
    number = min(bars.number or max(math.isqrt(len(values)) // 4, 1), _MOST_BARS) if high > low else 1
    width = (high - low) / number or 1
    if bars.width > 0 or (not bars.number and all(value.is_integer() for value in values)):
        width = max(bars.width if bars.width > 0 else math.ceil(width), (high - low) / _MOST_BARS)
        number = int((high - low) / width) + 1
    counts = Counter(min(int((value - low) / width), number - 1) for value in values)
    heights = " ".join(str(counts[bar]) for bar in range(number))
    return f"Values in [{low:g},{high:g}] mean={sum(values) / len(values):g} steps={width:g}: {heights}"


def _trajectories(trajectories: Sequence[Trajectory], families: Container[str]) -> Iterator[str]:
    """They come run by run, and are printed expression by expression."""
    width = sum(own.run == trajectories[0].run for own in trajectories)
    for item in range(width):
        yield f"{as_uppaal_prints(trajectories[item].expression, families)}:"
        for number, own in enumerate(trajectories[item::width]):
            yield f"[{number}]: " + " ".join(f"({time:.15g},{value + 0.0:.15g})" for time, value in own.points)
