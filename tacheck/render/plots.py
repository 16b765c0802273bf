"""What a statistical query has sampled, as a plot and as rows for a spreadsheet."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tacheck.render.figures import PHONE_INCHES, plotted
from tacheck.render.lettering import BLUE, GREY, cut, printable, wrapped
from tacheck.render.text import answer_text, effort_text
from tacheck.verify.result import Result, Sample, Trajectory

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_BINS, _MOST_STEPS, _MOST_PANELS = 60, 400, 6
_MOST_DRAWN = 20_000  # points that stay lines in an SVG or PDF; more become a picture inside it
_APART = 15  # how many times larger one expression's range is than another's, if they need axes of their own


def has_data(result: Result) -> bool:
    """A probability has a curve even if its event never happens."""
    sample = result._sample
    is_flat = sample and sample.runs and sample.kind in ("probability", "test") and sample.bound
    return bool(result.trajectories or (sample and sample.values) or is_flat)


def plot(result: Result, label: str | None, format_: str, *, narrow: bool = False) -> bytes:
    """Without a `label` it has no heading. A `narrow` one can be read on a telephone."""
    return plotted(partial(_draw, result, label, narrow), format_)


def _draw(result: Result, label: str | None, narrow: bool, figure: Figure) -> None:
    sample, wide = result._sample, PHONE_INCHES if narrow else 9
    assert sample
    if result.trajectories:
        _trajectories(figure, result.trajectories, sample, narrow)
    else:
        figure.set_size_inches(wide, 4.6 if narrow else 2.9 + 0.9 * (label is not None))
        left, right = figure.subplots(2, 1) if narrow else figure.subplots(1, 2)
        _histogram(left, sample)
        _cumulative(right, sample, result.estimate.confidence if result.estimate else 0.95)
    if label is not None:
        lines = [*wrapped(result.query, 105, 2), cut(f"{answer_text(result)}  ({effort_text(result)})    {label}", 130)]
        figure.suptitle("\n".join(map(printable, lines)), x=0.01, ha="left", fontsize=10)


def _text(text: str) -> str:
    """matplotlib leaves a label that starts with an underscore out of a legend."""
    return printable(cut(text, 50)).replace("_", "\u200b_", text.startswith("_"))


def _trajectories(figure: Figure, trajectories: Sequence[Trajectory], sample: Sample, narrow: bool) -> None:
    from matplotlib.collections import LineCollection

    lines: dict[str, list[np.ndarray]] = {}
    for trajectory in trajectories:
        lines.setdefault(trajectory.expression, []).append(np.array(trajectory.points).reshape(-1, 2))
    sizes = [max(float(np.abs(line[:, 1]).max(initial=0)) for line in own) for own in lines.values()]
    is_apart = len(lines) <= _MOST_PANELS and max(sizes) > _APART * min(filter(None, sizes), default=0) > 0
    panels = figure.subplots(len(lines) if is_apart else 1, sharex=True, squeeze=False)[:, 0]
    figure.set_size_inches(PHONE_INCHES if narrow else 9, (1.4 if narrow else 2.4) + 1.6 * len(panels))
    is_large = sum(len(trajectory.points) for trajectory in trajectories) > _MOST_DRAWN
    for number, (expression, own) in enumerate(lines.items()):
        axes, colour = panels[number * is_apart], f"C{number % 10}"
        axes.add_collection(
            LineCollection(own, alpha=max(len(own) ** -0.35, 0.1), rasterized=is_large, color=colour, linewidth=1.1)
        )
        axes.plot([], [], label=_text(expression), color=colour)
    for axes in panels:
        axes.autoscale_view()
        corner, anchor = ("lower left", (0, 1)) if narrow else ("upper left", (1, 1))
        axes.legend(loc=corner, bbox_to_anchor=anchor, ncols=2 if narrow else 1 + len(lines) // 20)
    panels[-1].set_xlabel(_text(sample.axis))


def _histogram(axes: Axes, sample: Sample) -> None:
    axes.set(title=_text(sample.quantity), xlabel=_text(sample.axis), ylabel="share of all runs")
    if not sample.values:
        axes.set(xlim=(0, sample.bound), ylim=(0, 1))
        axes.text(0.5, 0.5, f"In none of the {sample.runs_kept:,} runs", ha="center", transform=axes.transAxes)
        return
    values = np.asarray(sample.values)
    low, high = values.min(), values.max()
    if (values == values.round()).all() and high - low < 2**52:
        width = (high - low) // _MOST_BINS + 1
        edges = np.arange(low, high + width + 0.5, width) - 0.5
    elif high - low > 1e-9 * abs(high):
        edges = np.linspace(low, high, min(_MOST_BINS, round(2 * len(values) ** 0.4) + 1))
    else:
        edges = np.array([low - 0.5, high + 0.5]) if abs(high) < 1e9 else np.sort([0.99 * low, 1.01 * high])
    axes.stairs(np.histogram(values, edges)[0] / sample.runs_kept, edges, fill=True, color=BLUE, alpha=0.75)


def _cumulative(axes: Axes, sample: Sample, confidence: float) -> None:
    from tacheck.statistical.intervals import clopper_pearson

    values = np.sort(sample.values)
    points = np.unique(values[np.linspace(0, len(values) - 1, _MOST_STEPS).astype(int)]) if sample.values else [0]
    counts = [0, *np.searchsorted(values, points, side="right")]
    end = (
        points[-1] if sample.bound is None else min(max(points[-1], sample.bound), 3 * abs(points[-1]) or sample.bound)
    )
    x, hits = [points[0] if sample.bound is None else min(0, points[0]), *points, end], np.array([*counts, counts[-1]])
    hits = sample.runs_kept - hits if sample.are_failures else hits
    # An interval is dear, and its ends are smooth in the hits, so a few are joined. They lie closer near 0 and 1.
    knots = np.unique(np.rint(sample.runs_kept * np.sin(np.linspace(0, np.pi / 2, 33)) ** 2))
    ends = np.transpose([clopper_pearson(int(k), sample.runs_kept, 1 - confidence) for k in knots])
    low, high = (np.interp(hits, knots, end) for end in ends)
    axes.fill_between(x, low, high, step="post", color=GREY, alpha=0.2, linewidth=0)
    axes.step(x, hits / sample.runs_kept, where="post", color=BLUE)
    title = f"{'Held so far' if sample.are_failures else 'Cumulative'}, with {100 * confidence:g}% intervals"
    axes.set(title=title, xlabel=_text(sample.axis), ylabel="probability", ylim=(0, None))


def rows(result: Result) -> Iterator[Sequence[str | float]]:
    """Each point of each trajectory; or each sampled value, with the share of all runs that have at most that."""
    sample = result._sample
    assert sample
    if result.trajectories:
        yield "expression", "run", sample.axis, "value"
        yield from ((each.expression, each.run, *point) for each in result.trajectories for point in each.points)
        return
    yield sample.axis, "runs", "cumulative probability"
    values, counts = np.unique(sample.values, return_counts=True)
    yield from zip(values.tolist(), counts.tolist(), (counts.cumsum() / sample.runs_kept).tolist(), strict=True)
