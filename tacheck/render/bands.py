"""Where the columns of a timeline lie. What is too wide for one band goes on in the next, as a text does.

*Step by step*, the steps of one instant are set apart, and every label gets the room that it needs. In a *schedule*
they fall together, time has one scale throughout, and a label is drawn where it fits.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from math import ceil, floor, log10
from typing import NamedTuple

from tacheck.model.runs.named import Step
from tacheck.render.changes import assignments, spell
from tacheck.render.lanes import Chart
from tacheck.render.lettering import at_most, cut, packed, width
from tacheck.render.text import plural

LONGEST_NAME = 32
_NARROWEST_GAP, _NARROWEST_BAR = 18, 4
_TIME_WIDTHS = 640, 1200  # the least and the most that a band gives to all its delays together
_WIDEST_BAND = 1800
_FEW_STEPS, _MOST_AT_ONCE = 40, 8  # a schedule has more steps than the first, and on average fewer in an instant
_INSTANTS_IN_A_BAND = 60  # at least, on average


class Band(NamedTuple):
    """`xs` has the columns that reach into it. They count from its left edge, and the outer two may lie outside."""

    xs: dict[int, float]
    width: float
    own: range  # the columns whose steps it shows
    widened: frozenset[int] = frozenset()  # the columns whose delay is drawn longer than to scale
    ticks: tuple[tuple[float, str], ...] = ()  # of a schedule's axis

    def x(self, column: int) -> float:
        """Of any column; at the nearer edge if it lies outside."""
        return min(max(self.xs.get(column, self.width * (column > self.own.start)), 0), self.width)


def room(text: str) -> float:
    return width(cut(text, LONGEST_NAME), 11) + 14


def head(step: Step | None) -> list[str]:
    """The lines above a step: its channel, the calls that name it, and the select values that those do not show."""
    if not step:
        return []
    channel = step.channel or ""
    chosen = [assignments({n: v for n, v in move.select.items() if f"[{v}]" not in channel}) for move in step.moves]
    lines = [*filter(None, [channel]), *(call for move in step.moves for call in move._calls)]
    return at_most([*lines, *packed((value for own in chosen for value in own), 14)], 4)


def is_schedule(chart: Chart) -> bool:
    steps, delays = sum(bool(column.step) for column in chart.columns), sum(bool(c.delay) for c in chart.columns)
    return _FEW_STEPS < steps <= _MOST_AT_ONCE * delays and not any(column.left_out for column in chart.columns)


def instants(chart: Chart, columns: range) -> list[list[int]]:
    """The columns but for the picture's right edge, grouped by their time."""
    indices = range(columns.start, min(columns.stop, len(chart.columns) - 1))
    return [list(group) for _, group in groupby(indices, lambda index: chart.columns[index].time)]


def step_by_step(chart: Chart) -> list[Band]:
    columns, last = chart.columns, len(chart.columns) - 1
    total = sum(column.delay for column in columns)
    shares = [float(column.delay / total) if total else 0.0 for column in columns]
    needs = _needs(chart, 0, last)
    wanted = [need / sum(shares[a + 1 : b + 1]) for a, b, need in needs if all(shares[a + 1 : b + 1])]
    wanted += [_NARROWEST_GAP / share for share in shares if share]
    scale = min(max([_TIME_WIDTHS[0], *wanted]), max(_TIME_WIDTHS[1], 2 * _NARROWEST_GAP * sum(map(bool, shares))))
    delays = [share * scale for share in shares]
    whole = _spread(chart, 0, last, delays)
    count, xs = ceil(whole.width / _WIDEST_BAND), list(whole.xs.values())
    cuts = sorted({0, last, *(min(bisect_left(xs, whole.width * n / count), last - 2) for n in range(1, count))} - {-1})
    return [whole] if len(cuts) == 2 else [_spread(chart, first, stop, delays) for first, stop in pairwise(cuts)]


def _spread(chart: Chart, first: int, last: int, delays: list[float]) -> Band:
    gaps = {index: max(_NARROWEST_GAP, delays[index]) for index in range(first + 1, last + 1)}
    for a, b, need in sorted(_needs(chart, first, last), key=lambda need: need[1] - need[0]):
        between = range(a + 1, b + 1)
        if (missing := need - sum(gaps[index] for index in between)) > 0:
            elastic = [index for index in between if not delays[index]] or list(between)
            for index in elastic:
                gaps[index] += missing / len(elastic)
    xs = dict(enumerate(accumulate(gaps.values(), initial=0.0), first))
    widened = frozenset(index for index, gap in gaps.items() if delays[index] and gap > delays[index] + 0.5)
    return Band(xs, xs[last], range(first + 1, last + 1), widened)


def _needs(chart: Chart, first: int, last: int) -> Iterator[tuple[int, int, float]]:
    """Pairs of columns, and how far apart they must be for the text between them."""
    own = {index: chart.columns[index] for index in range(first + 1, last + 1)}
    for lane in chart.lanes:
        stays = (stay for stay in lane.stays if stay.last > first and stay.first < last)
        yield from ((max(stay.first, first), min(stay.last, last), room(stay.text)) for stay in stays)
    for ramps in chart.clocks.values():
        labels = [(ramp.first + 1, ramp.label) for ramp in ramps if ramp.label and ramp.first + 1 in own]
        yield from ((a, b, room(text) - 6) for (a, _), (b, text) in pairwise([(first, ""), *labels]))
    for index, column in own.items():
        if column.left_out:
            yield index - 1, index, room(plural(column.left_out, "step")) + 10
    heads = {index: max(map(room, lines)) for index, column in own.items() if (lines := head(column.step))}
    numbers = {index: room(str(column.number)) for index, column in own.items() if column.step}
    for centred in (heads, numbers):
        for (a, left), (b, right) in pairwise({first: room(""), **centred, last: centred.get(last, room(""))}.items()):
            yield a, b, (left + right) / 2 - 6
    for one, other in pairwise(instants(chart, range(first, last + 1))):
        yield one[-1], other[0], sum(room(spell(chart.columns[i[0]].time)) for i in (one, other)) / 2 - 6


def schedule(chart: Chart) -> list[Band]:
    """With as many bands as nine in ten stays of the processes need to be seen."""
    columns, wide, total = chart.columns, _TIME_WIDTHS[1], float(chart.duration)
    start, last = float(columns[0].time), len(columns) - 1
    times = [float(column.time) for column in columns]
    stays = (stay for lane in chart.lanes if lane.is_process for stay in lane.stays)
    lengths = sorted(filter(None, (times[stay.last] - times[stay.first] for stay in stays))) or [total]
    count = ceil(total * _NARROWEST_BAR / lengths[len(lengths) // 10] / wide)
    count = max(1, min(count, len(set(times)) // _INSTANTS_IN_A_BAND))
    tick = _round_step(total / count / 14, is_whole=all(time.is_integer() for time in times))
    length = total if count == 1 else tick * ceil(total / count / tick)
    ends = [room(stay.text) for lane in chart.lanes for stay in lane.stays[-1:] if times[stay.first] == times[-1]]
    bands, own = [], range(0)
    for number in range(count := ceil(total / length - 1e-9)):
        left, is_last = start + number * length, number == count - 1
        right = times[-1] if is_last else left + length
        own = range(own.stop, last + 1 if is_last else bisect_left(times, right))
        near = range(max(own.start - 1, 0), min(bisect_right(times, right), last) + 1)
        xs = {index: (times[index] - left) * wide / length for index in near}
        marks = [n * tick for n in range(ceil(left / tick), floor(right / tick + 1e-9) + 1)]
        ticks = tuple(((mark - left) * wide / length, f"{mark:.12g}") for mark in marks)
        if is_last:
            xs[last] += max(ends, default=0)
        bands.append(Band(xs, xs[last] if is_last else wide, own, ticks=ticks))
    return bands


def _round_step(least: float, *, is_whole: bool) -> float:
    power = 10.0 ** floor(log10(least))
    return max(next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least), is_whole)
