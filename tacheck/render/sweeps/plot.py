"""A sweep as a picture: curves over one constant, maps over two. Only points that were tried are drawn."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from tacheck.language.loading import Constant, spelled
from tacheck.render.figures import PHONE_INCHES, plotted
from tacheck.render.lettering import BLUE, GREY, cut, printable, wrapped
from tacheck.render.sweeps.table import doubts, summary, title, value_text, values_of
from tacheck.tools.sweeps.grid import as_number, size
from tacheck.tools.sweeps.outcome import Outcome, Point
from tacheck.verify.result import Between, Estimate, Value

_MOST_PANELS = 24
_MOST_SHAPES = 2_000  # more are drawn as pixels, in an SVG too
_MOST_LABELS = 16
_MOST_NUMBERS = 12  # along each side of a map whose cells show their values
# In rising order of what must not be hidden. The colours differ in lightness, for those who confuse red and green.
_MARKS = {
    "satisfied": ("#7fc8a4", "o"),
    "not satisfied": ("#b3261e", "X"),
    "unbounded": ("#7b2d8e", "^"),
    "no value": ("#bbbbbb", "v"),
    "unknown": ("#f2c14e", "D"),
    "error": ("#1a1a1a", "s"),
}
_UNPROVEN = "not proven for dense time"


class _Panel(NamedTuple):
    query: int
    item: int | None  # among the query's values
    heading: str

    def value(self, point: Point) -> Value | Estimate | None:
        values = point._values(self.query)
        return values[self.item] if values and self.item is not None else None

    def shows(self, point: Point) -> str | float | None:
        """A number, a key of _MARKS, or None if the query was not asked. Of bounds, it is the greatest."""
        if value := self.value(point):
            number = value.value[-1][1] if isinstance(value.value, tuple) and value.value else value.value
            return number if isinstance(number, int | float | str) else "no value"
        verdict = point._verdict(self.query)
        return None if verdict is None else verdict.value if point._has_verdict(self.query) else "no value"

    def intervals(self, point: Point) -> list[tuple[float, float]]:
        value, result = self.value(point), point._result(self.query)
        if result is not None and self.item == 0 and not result._is_answered and isinstance(result.so_far, Between):
            low, high = result.so_far.low, result.so_far.high
            return [] if low is None or high is None else [(low, high)]
        if isinstance(value, Estimate):
            return [] if value.low is None or value.high is None else [(value.low, value.high)]
        pairs = value.value if value and isinstance(value.value, tuple) else ()
        return [(low, high) for low, high in pairs if high != "unbounded"]

    def is_approached(self, point: Point) -> bool:
        value = self.value(point)
        return isinstance(value, Value) and isinstance(value.value, int) and not value.attained

    def is_unproven(self, point: Point) -> bool:
        result = point._result(self.query)
        return result is not None and result._is_unproven


class _Scale:
    """Where a constant's values lie on an axis: numbers at themselves, or else evenly."""

    def __init__(self, name: str, values: Sequence[Constant], *, evenly: bool = False):
        self.name, self.values = name, values
        numbers = [0] if isinstance(values, range) else list(map(as_number, values))
        self._are_whole = all(isinstance(number, int) for number in numbers)
        is_even = evenly or None in numbers
        self._places = {spelled(value): n for n, value in enumerate(values)} if is_even else None

    def place(self, value: Any) -> Any:
        return as_number(value) if self._places is None else self._places[spelled(value)]

    def of(self, point: Point) -> Any:
        return self.place(point._setting[self.name])

    def label(self, axis: Any) -> None:
        axis.set_label_text(self.name)
        if self._places is None:
            axis.set_major_locator(MaxNLocator("auto", integer=self._are_whole, min_n_ticks=1, steps=[1, 2, 5, 10]))
        else:
            texts = [cut(printable(text), 18) for text in self._places]
            longest = max(map(len, texts)) if axis.axis_name == "x" else 1
            every = math.ceil(len(texts) / (_MOST_LABELS if longest < 3 else _MOST_LABELS // 2))
            slanted = {"rotation": 30, "ha": "right"} if longest * len(texts[::every]) > 40 else {}
            axis.set_ticks(range(0, len(texts), every), texts[::every], **slanted)


def plot(outcome: Outcome, format_: str, *, narrow: bool = False) -> bytes:
    """For one or two swept constants. A `narrow` one is for a page on a telephone, and has no heading."""
    return plotted(partial(_draw, outcome, narrow), format_)


def _panels(outcome: Outcome) -> list[_Panel]:
    panels = []
    for query, text in enumerate(outcome.queries):
        heading = f"{query + 1}. {printable(text)}"
        items = [value.expression if isinstance(value, Value) else "" for value in values_of(outcome, query)]
        panels += [
            _Panel(query, number, f"{cut(heading, 70)}  [{printable(item)}]" if len(items) > 1 else heading)
            for number, item in enumerate(items)
        ] or [_Panel(query, None, heading)]
    # A `simulate` has nothing to show at any point.
    return [each for each in panels if any(each.shows(point) != "no value" for point in outcome.points)] or panels


def _draw(outcome: Outcome, narrow: bool, figure: Figure) -> None:
    panels, notes = _panels(outcome), [summary(outcome)]
    if len(panels) > _MOST_PANELS:
        notes.append(f"the first {_MOST_PANELS} of {len(panels)} panels")
        del panels[_MOST_PANELS:]
    notes += ["values that were not tried may differ"] * any(
        each.verdicts is not None and not each.complete for each in outcome.boundaries
    )
    legend: dict[str, Any] = {}
    (_curves if len(outcome._grid.swept) == 1 else _maps)(outcome, panels, figure, legend, narrow)
    sampled = [doubt for doubt in doubts(outcome) if not doubt.startswith("*")]  # the legend tells of the other kind
    if not narrow:
        figure.suptitle("\n".join([cut(printable(title(outcome)), 55), "; ".join(notes), *sampled]), fontsize=10)
    if legend:
        names = sorted(legend, key=lambda name: [*_MARKS, name].index(name))
        columns = 2 if narrow else 4 if len(names) < 5 else 3
        figure.legend([legend[name] for name in names], names, loc="outside lower center", ncols=columns)


def _scatter(
    axes: Axes, places: Sequence[tuple[float, float]], mark: tuple[str, str], *, hollow: bool, **more: Any
) -> Any:
    colour, shape = mark
    style: dict[str, Any] = {
        "marker": shape,
        "color": colour,
        "markerfacecolor": "white" if hollow else colour,
        "ls": "",
    }
    axes.plot(*zip(*places, strict=True), rasterized=len(places) > _MOST_SHAPES, clip_on=False, **style, **more)
    return Line2D([], [], marker=shape, color=colour, linestyle="")


def _marks(
    axes: Axes, panel: _Panel, places: Sequence[tuple[Point, float, float]], legend: dict[str, Any], **more: Any
) -> None:
    """Draws a marker for each point whose answer is no number, such as a verdict."""
    groups: dict[tuple[object, bool], list[tuple[float, float]]] = {}
    for point, x, y in places:
        groups.setdefault((panel.shows(point), panel.is_unproven(point)), []).append((x, y))
    for name, mark in _MARKS.items():
        for hollow in (False, True):
            if own := groups.get((name, hollow)):
                legend[name] = _scatter(axes, own, mark, hollow=hollow, **more)
                legend |= _hollow() if hollow else {}


def _ticks(numbers: Any) -> MaxNLocator:
    are_whole = not np.mod(numbers, 1).any()
    return MaxNLocator(6, integer=are_whole, min_n_ticks=1 if are_whole else 2)


def _hollow() -> dict[str, Any]:
    return {_UNPROVEN: Line2D([], [], marker="o", color=GREY, markerfacecolor="white", linestyle="")}


def _curves(outcome: Outcome, panels: Sequence[_Panel], figure: Figure, legend: dict[str, Any], narrow: bool) -> None:
    scale = _Scale(*next(iter(outcome._grid.swept.items())))
    points = sorted(outcome.points, key=scale.of)
    curves = [panel for panel in panels if any(isinstance(panel.shows(point), int | float) for point in points)]
    heights = [1.7 if panel in curves else 0.3 for panel in panels]
    figure.set_size_inches(PHONE_INCHES if narrow else 7.5, 1.3 - 0.5 * narrow + sum(heights) + 0.4 * len(panels))
    letters = 44 if narrow else 100
    column = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, panel in zip(column, panels, strict=True):
        axes.set_title("\n".join(wrapped(panel.heading, letters, 2)))
        if panel not in curves:
            axes.set(yticks=[], ylim=(-1, 1))
            axes.spines["left"].set_visible(False)
        else:
            _curve(axes, panel, scale, points, legend)
        heights = [0.5 if panel not in curves else 1 if panel.shows(point) == "unbounded" else 0 for point in points]
        places = [(point, scale.of(point), height) for point, height in zip(points, heights, strict=True)]
        _marks(axes, panel, places, legend, transform=axes.get_xaxis_transform(), scaley=False)
        for boundary in outcome.boundaries:
            if boundary._index == panel.query and boundary.between:
                for low, high in boundary.changes:
                    axes.axvspan(scale.place(low), scale.place(high), color=BLUE, alpha=0.35, zorder=0)
                axes.set_title(
                    "\n".join([*wrapped(panel.heading, letters, 1), *wrapped(printable(boundary.message), letters, 1)])
                )
    scale.label(column[-1].xaxis)


def _curve(axes: Axes, panel: _Panel, scale: _Scale, points: Sequence[Point], legend: dict[str, Any]) -> None:
    shown = [(point, value) for point in points if (value := panel.shows(point)) is not None]
    line = [(scale.of(point), math.nan if isinstance(value, str) else value) for point, value in shown]
    if len(shown) == size(scale.values):  # a line would claim to know the points between
        axes.plot(*zip(*line, strict=True), color=BLUE, linewidth=1)
    for hollow in (False, True):
        own = [
            place
            for place, (point, value) in zip(line, shown, strict=True)
            if not isinstance(value, str) and panel.is_unproven(point) == hollow
        ]
        if own:
            _scatter(axes, own, (BLUE, "o"), hollow=hollow, markersize=4 if len(shown) < 100 or hollow else 1.5)
            legend |= _hollow() if hollow else {}
    if approached := [place for place, (point, _) in zip(line, shown, strict=True) if panel.is_approached(point)]:
        legend["approached, not attained"] = _scatter(axes, approached, (GREY, "_"), hollow=False, markersize=11)
    intervals = [(scale.of(point), *interval) for point in points for interval in panel.intervals(point)]
    if intervals:
        places, lows, highs = zip(*intervals, strict=True)
        axes.vlines(places, lows, highs, color=BLUE, alpha=0.35, linewidth=3)
        axes.plot(places * 2, lows + highs, "_", color=BLUE, markersize=5)
    axes.yaxis.set_major_locator(_ticks([value for _, value in line if not math.isnan(value)]))
    axes.margins(y=0.12)
    axes.grid(color="#eeeeee")


def _maps(outcome: Outcome, panels: Sequence[_Panel], figure: Figure, legend: dict[str, Any], narrow: bool) -> None:
    swept, bisected = outcome._grid.swept, outcome._grid.bisected
    names = sorted(swept, key=lambda name: name == bisected)
    across, up = (_Scale(name, swept[name], evenly=name != bisected) for name in names)
    columns = 1 if len(panels) == 1 or narrow else 2 if len(panels) < 9 else 3
    rows = math.ceil(len(panels) / columns)
    figure.set_size_inches(PHONE_INCHES if narrow else max(4.6 * columns, 6.5), 0.9 + (2.6 if narrow else 3.5) * rows)
    for number, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set_title("\n".join(wrapped(panel.heading, 40 if narrow else 55, 2)))
        if bisected:
            _frontier(axes, panel, outcome, across, up, legend)
        else:
            _map(axes, panel, outcome.points, across, up, legend)
        across.label(axes.xaxis)
        up.label(axes.yaxis)


def _frontier(axes: Axes, panel: _Panel, outcome: Outcome, across: _Scale, up: _Scale, legend: dict[str, Any]) -> None:
    _marks(axes, panel, [(point, across.of(point), up.of(point)) for point in outcome.points], legend, markersize=5)
    axes.set_xlim(-0.5, len(across.values) - 0.5)
    for boundary in (each for each in outcome.boundaries if each._index == panel.query):
        for change in boundary.changes:
            x, (low, high) = across.place(boundary.constants[across.name]), map(up.place, change)
            axes.fill_between([x - 0.4, x + 0.4], low, high, color=BLUE, alpha=0.5, linewidth=1)
            legend["boundary"] = Patch(color=BLUE, alpha=0.5)
            if len(across.values) <= _MOST_NUMBERS // 2:
                text = " | ".join(cut(printable(spelled(value)), 12) for value in change)
                axes.annotate(text, (x, high), (6, 3), textcoords="offset points", fontsize=7)


def _map(
    axes: Axes, panel: _Panel, points: Sequence[Point], across: _Scale, up: _Scale, legend: dict[str, Any]
) -> None:
    shape, names = (len(up.values), len(across.values)), list(_MARKS)
    kinds, numbers = np.full(shape, np.nan), np.full(shape, np.nan)
    for point in points:
        if isinstance(shown := panel.shows(point), str):
            kinds[up.of(point), across.of(point)] = names.index(shown)
            if shown not in legend:
                legend[shown] = Patch(color=_MARKS[shown][0])
        else:
            numbers[up.of(point), across.of(point)] = shown
    edges = [np.arange(count + 1) - 0.5 for count in reversed(shape)]
    lines = {"edgecolors": "white", "linewidth": 0.5} if max(shape) <= 40 else {}
    style: dict[str, Any] = {"rasterized": kinds.size > _MOST_SHAPES, **lines}
    colours = ListedColormap([colour for colour, _ in _MARKS.values()])
    axes.pcolormesh(*edges, kinds, cmap=colours, vmin=-0.5, vmax=len(names) - 0.5, **style)
    if not np.isnan(numbers).all():
        least, most = np.nanmin(numbers), np.nanmax(numbers)
        mesh = axes.pcolormesh(*edges, numbers, cmap="Blues", vmin=least - (most - least or 1) / 5, vmax=most, **style)
        axes.figure.colorbar(mesh, ax=axes, ticks=_ticks(numbers[~np.isnan(numbers)])).ax.set_ylim(
            least - (most - least or 1) / 500, most
        )
        if max(shape) <= _MOST_NUMBERS and shape[1] * len(f"{max(most, -least):.0f}") <= 40:
            for point in points:
                x, y, value = across.of(point), up.of(point), panel.value(point)
                if value and not np.isnan(numbers[y, x]):
                    ink = "white" if numbers[y, x] >= (least + most) / 2 else "black"
                    is_estimate, result = isinstance(value, Estimate), point._result(panel.query)
                    text = f"{value.value:.3g}" if is_estimate else cut(value_text(value, result), 12)
                    axes.text(x, y, text, ha="center", va="center", fontsize=7, color=ink)
    if unproven := [(across.of(point) + 0.3, up.of(point) + 0.3) for point in points if panel.is_unproven(point)]:
        _scatter(axes, unproven, (GREY, "o"), hollow=True, markersize=min(4, 70 / max(shape)), markeredgewidth=0.4)
        legend |= _hollow()
