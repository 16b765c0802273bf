"""A trace as a timeline: a lane for each process, a row for each variable that changes, and time from left to right.

Each step is a column. Delays are drawn to one scale. Between steps of one instant there is a shaded gap, which takes
no time and is as wide as the labels need.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import groupby, pairwise
from math import isclose
from typing import NamedTuple

from tacheck.model.interpreter.window import Time
from tacheck.model.runs.named import State, Step, Trace
from tacheck.render.canvas import Canvas
from tacheck.render.changes import clocks_before, folded, knows_delays, move_text, spell, stopwatches
from tacheck.render.lettering import BLUE, GREY, INK, PURPLE, cut, width, wrapped
from tacheck.render.text import plural

_MOST_LANES, _MOST_VARIABLES, _MOST_CHOSEN = 32, 16, 64
_LONGEST_NAME = 32
_MARGIN, _PITCH, _BAR = 16, 32, 24
_CLOCK_PITCH, _CLOCK_RISE = 50, 30
_NARROWEST_GAP = 18
_TIME_WIDTHS = 640, 1200  # the least and the most that all delays together are given
_FILLS = ["#e4e4e4", "#a9d6ec", "#cdeccf", "#ffd37a", "#dcd6f7", "#f8c9c4", "#bfe8e2", "#efe7b0"]
_SHADE = "#f1f3f7"
_RAMP = "#dbe7f5"


class _Column(NamedTuple):
    """The start, a step, the end of a stretch that is left out, or the picture's right edge."""

    number: int
    time: Time
    state: State
    step: Step | None = None
    left_out: int = 0

    @property
    def delay(self) -> Time:
        return self.step.delay if self.step else 0


class _Stay(NamedTuple):
    """A location or a value, from one column to a later one. `runs` is None unless the location has a stopwatch."""

    first: int
    last: int
    text: str
    runs: bool | None


class _Lane(NamedTuple):
    name: str
    stays: list[_Stay]
    is_process: bool


class _Ramp(NamedTuple):
    """A clock's values as it leaves a column and as it reaches the next. `label` is the second, if it is of note."""

    first: int
    start: Time
    end: Time
    label: str


def timeline_svg(trace: Trace, title: str, subtitle: str = "", shown: Collection[str] = ()) -> str:
    """`shown` chooses the variables and clocks that get rows. If it names processes, only they are drawn."""
    return _Timeline(trace, shown).svg(title, subtitle)


def _columns(trace: Trace) -> list[_Column]:
    columns = [_Column(0, trace._start, trace.initial)]
    for part in folded(trace):
        if isinstance(part, range):
            step = trace.steps[part[-1]]
            columns.append(_Column(part.stop, step.time, step.state, left_out=len(part)))
        else:
            step = trace.steps[part]
            columns.append(_Column(part + 1, step.time, step.state, step))
    return [*columns, columns[-1]._replace(step=None)]


def _room(text: str) -> float:
    return width(cut(text, _LONGEST_NAME), 11) + 14


class _Timeline:
    def __init__(self, trace: Trace, shown: Collection[str]):
        self.trace, self.columns, self.shown = trace, _columns(trace), shown
        self.timed = self.columns[-1].time > trace._start
        self.notes: list[str] = []
        self.watches = stopwatches(trace)
        self.lanes = [*self._processes(), *self._variables()]
        self.clocks = self._clocks()
        rows = [*(lane.name for lane in self.lanes), *self.clocks]
        names = [width(cut(name, _LONGEST_NAME), 12, bold=True) for name in rows]
        self.xs = self._positions(_MARGIN + max([48, *names]) + 16)
        self.canvas = Canvas()

    def _lane(self, name: str, *, is_process: bool) -> _Lane:
        stays: list[_Stay] = []
        for index, (column, following) in enumerate(pairwise(self.columns)):
            if following.left_out:
                continue
            state = column.state
            text = state.locations[name] if is_process else spell(state.variables.get(name, state.clocks.get(name)))
            moved = is_process and column.step and any(move.process == name for move in column.step.moves)
            runs = self.watches[column.number].get(name) if is_process else None
            if stays and stays[-1][1:] == (index, text, runs) and not moved:
                stays[-1] = stays[-1]._replace(last=index + 1)
            else:
                stays.append(_Stay(index, index + 1, text, runs))
        return _Lane(name, stays, is_process)

    def _processes(self) -> Iterator[_Lane]:
        every = self.trace.initial.locations
        names = [name for name in every if name in self.shown] or list(every)
        moves = Counter(move.process for column in self.columns if column.step for move in column.step.moves)
        most = _MOST_CHOSEN if any(name in self.shown for name in names) else _MOST_LANES
        for name in self._busiest(names, moves, most, "processes"):
            yield self._lane(name, is_process=True)

    def _variables(self) -> Iterator[_Lane]:
        changed = Counter(
            name
            for before, after in pairwise(column.state.variables for column in self.columns)
            for name, value in after.items()
            if before[name] != value
        )
        names = [name for name in self.trace.initial.variables if name in (self.shown or changed)]
        most, what = (_MOST_CHOSEN, "chosen") if self.shown else (_MOST_VARIABLES, "changing")
        for name in self._busiest(names, changed, most, f"{what} variables"):
            yield self._lane(name, is_process=False)

    def _clocks(self) -> dict[str, list[_Ramp]]:
        names = [name for name in self.trace.initial.clocks if name in self.shown]
        sets = Counter(name for column in self.columns if column.step for name in column.step._clocks_set)
        rows: dict[str, list[_Ramp]] = {name: [] for name in self._busiest(names, sets, _MOST_CHOSEN, "chosen clocks")}
        if rows and not knows_delays(self.trace):
            self.lanes += (self._lane(name, is_process=False) for name in rows)
            self.notes.append("In this run, a clock's value is only that after each step.")
            return {}
        for index, (column, following) in enumerate(pairwise(self.columns if rows else ())):
            if following.left_out:
                continue
            ends = clocks_before(column.state, following.delay) if following.delay else column.state.clocks
            is_last = not following.step or self.columns[index + 2].left_out
            for name, ramps in rows.items():
                start, end, after = column.state.clocks[name], ends[name], following.state.clocks[name]
                is_set = not isclose(end, after) if isinstance(end, float) else end != after
                ramps.append(_Ramp(index, start, end, spell(end) if is_last or is_set else ""))
        return rows

    def _busiest(self, names: list[str], activity: Counter[str], most: int, what: str) -> list[str]:
        if len(names) > most:
            self.notes.append(f"Only the {most} busiest of {len(names):,} {what} are shown.")
        chosen = set(sorted(names, key=lambda name: -activity[name])[:most])
        return [name for name in names if name in chosen]

    def _instants(self) -> list[list[int]]:
        """The columns, grouped by their time."""
        indices = range(len(self.columns) - 1)
        return [list(group) for _, group in groupby(indices, lambda index: self.columns[index].time)]

    def _needs(self) -> Iterator[tuple[int, int, float]]:
        """Pairs of columns, and how far apart they must be for the text between them."""
        for lane in self.lanes:
            yield from ((stay.first, stay.last, _room(stay.text)) for stay in lane.stays)
        for ramps in self.clocks.values():
            labels = [(ramp.first + 1, ramp.label) for ramp in ramps if ramp.label]
            yield from ((a, b, _room(text) - 6) for (a, _), (b, text) in pairwise([(0, ""), *labels]))
        for index, column in enumerate(self.columns):
            if column.left_out:
                yield index - 1, index, _room(plural(column.left_out, "step")) + 10
        channels = {i: c.step.channel for i, c in enumerate(self.columns) if c.step and c.step.channel}
        numbers = {i: str(c.number) for i, c in enumerate(self.columns) if c.step}
        for centred in (channels, numbers):
            for (a, left), (b, right) in pairwise([(0, ""), *centred.items(), (len(self.columns) - 1, "")]):
                yield a, b, (_room(left) + _room(right)) / 2 - 6
        for one, other in pairwise(self._instants()):
            yield one[-1], other[0], sum(_room(spell(self.columns[i[0]].time)) for i in (one, other)) / 2 - 6

    def _positions(self, left: float) -> list[float]:
        columns, needs = self.columns, list(self._needs())
        total = sum(column.delay for column in columns)
        shares = [float(column.delay / total) if total else 0.0 for column in columns]
        wanted = [room / sum(shares[a + 1 : b + 1]) for a, b, room in needs if all(shares[a + 1 : b + 1])]
        wanted += [_NARROWEST_GAP / share for share in shares if share]
        scale = min(max([_TIME_WIDTHS[0], *wanted]), _TIME_WIDTHS[1])
        gaps = [max(_NARROWEST_GAP, share * scale) for share in shares]
        for first, last, room in sorted(needs, key=lambda need: need[1] - need[0]):
            between = range(first + 1, last + 1)
            elastic = [index for index in between if not shares[index]] or list(between)
            missing = max(0, room - sum(gaps[index] for index in between))
            for index in elastic:
                gaps[index] += missing / len(elastic)
        self.widened = {index for index, share in enumerate(shares) if share and gaps[index] > share * scale + 0.5}
        return [left + sum(gaps[1 : index + 1]) for index in range(len(columns))]

    def svg(self, title: str, subtitle: str) -> str:
        canvas, y = self.canvas, 8.0
        right = max(self.xs[-1] + _room(spell(self.columns[-1].time)) / 2, 560)
        for text, size, weight, fill in ((title, 17, "bold", INK), (subtitle, 12, "normal", GREY)):
            for line in wrapped(text, int(right / (0.55 * size)), 4):
                y += size + 5
                canvas.text(_MARGIN, y, line, size, fill, font_weight=weight)
                right = max(right, _MARGIN + width(line, size, bold=weight == "bold"))
        top = y + 18 + 18 * any(column.step and column.step.channel for column in self.columns)
        bottom = top + _PITCH * len(self.lanes) + _CLOCK_PITCH * len(self.clocks)
        self._gaps(top, bottom)
        self._ramps(top + _PITCH * len(self.lanes))
        self._bars(top)
        self._steps(top)
        self._names(top)
        y = self._loop(self._axes(bottom)) + 8
        for note in self._legend():
            y += 15
            canvas.text(_MARGIN, y, note, fill=GREY)
            right = max(right, _MARGIN + width(note, 11))
        return canvas.svg(title, right + _MARGIN, y + _MARGIN)

    def _gaps(self, top: float, bottom: float) -> None:
        for index, (start, end) in enumerate(pairwise(self.xs), 1):
            column = self.columns[index]
            if column.left_out:
                box = {"x": start + 4, "y": top, "width": end - start - 8, "height": bottom - top}
                self.canvas.shape("rect", "", **box, fill="none", stroke=GREY, stroke_dasharray="3 3")
                for line, text in enumerate((plural(column.left_out, "step"), "left out")):
                    y = (top + bottom) / 2 - 2 + 13 * line
                    self.canvas.text((start + end) / 2, y, text, fill=GREY, text_anchor="middle")
            elif self.timed and not column.delay and column.step:
                self.canvas.shape("rect", x=start, y=top - 2, width=end - start, height=bottom - top + 10, fill=_SHADE)

    def _fill(self, lane: _Lane, stay: _Stay, fills: dict[str, str]) -> str:
        if stay.runs is False or not lane.is_process:
            return "white"
        return fills.setdefault(stay.text, _FILLS[len(fills) % len(_FILLS)])

    def _placed(self, top: float) -> Iterator[tuple[float, _Lane, _Stay, str]]:
        fills: dict[str, str] = {}
        for row, lane in enumerate(self.lanes):
            for stay in lane.stays:
                yield top + _PITCH * (row + 0.5), lane, stay, self._fill(lane, stay, fills)

    def _bars(self, top: float) -> None:
        for y, lane, stay, fill in sorted(self._placed(top), key=lambda bar: bool(bar[2].runs)):  # heavy frames on top
            start, end = self.xs[stay.first], self.xs[stay.last]
            what = f"{lane.name}.{stay.text}" if lane.is_process else f"{lane.name} = {stay.text}"
            tooltip = f"{what} from {spell(self.columns[stay.first].time)} to {spell(self.columns[stay.last].time)}"
            box = {"x": start, "y": y - _BAR / 2, "width": end - start, "height": _BAR}
            if stay.runs is None:
                self.canvas.shape("rect", tooltip, **box, fill=fill, stroke="white" if lane.is_process else "#bbbbbb")
            elif stay.runs:
                self.canvas.shape("rect", f"{tooltip}, running", **box, fill=fill, stroke=INK, stroke_width=2)
            else:
                self.canvas.shape("rect", f"{tooltip}, paused", **box, fill=fill, stroke=GREY, stroke_dasharray="2 3")

    def _ramps(self, top: float) -> None:
        """Each clock has a scale of its own."""
        for row, (name, ramps) in enumerate(self.clocks.items()):
            floor = top + _CLOCK_PITCH * (row + 1) - 4
            lowest = min(0, *(ramp.start for ramp in ramps))  # in a random run, a clock can be set below 0
            height = max(ramp.end for ramp in ramps) - lowest or 1
            self.canvas.text(_MARGIN, floor - 10, cut(name, _LONGEST_NAME), 12, BLUE)
            # Steps that are left out break the line.
            for _, unbroken in groupby(enumerate(ramps), lambda pair: pair[1].first - pair[0]):
                points = [
                    f"{self.xs[at]:.1f},{floor - _CLOCK_RISE * float((value - lowest) / height):.1f}"
                    for _, ramp in unbroken
                    for at, value in ((ramp.first, ramp.start), (ramp.first + 1, ramp.end))
                ]
                ground = [f"{point.partition(',')[0]},{floor:.1f}" for point in (points[-1], points[0])]
                self.canvas.shape("polygon", points=" ".join(points + ground), fill=_RAMP)
                self.canvas.shape("polyline", name, points=" ".join(points), fill="none", stroke=BLUE)
            for ramp in (ramp for ramp in ramps if ramp.label):
                x, text = self.xs[ramp.first + 1], cut(ramp.label, _LONGEST_NAME)
                under = [other.end for other in ramps if x - _room(text) < self.xs[other.first + 1] <= x]
                y = floor - _CLOCK_RISE * float((max(under) - lowest) / height) - 3
                self.canvas.text(x - 1, y, text, 10, BLUE, text_anchor="end", class_="clock")

    def _steps(self, top: float) -> None:
        rows = {lane.name: top + _PITCH * (row + 0.5) for row, lane in enumerate(self.lanes) if lane.is_process}
        for x, column in zip(self.xs, self.columns, strict=True):
            if not (step := column.step):
                continue
            ys = [rows[move.process] for move in step.moves if move.process in rows]
            if step.channel:
                self.canvas.text(x, top - 10, cut(step.channel, _LONGEST_NAME), fill=BLUE, text_anchor="middle")
                self.canvas.shape("line", x1=x, x2=x, y1=top - 6, y2=min(ys, default=top), stroke=BLUE, opacity="0.3")
            if len(ys) > 1:
                self.canvas.shape("line", x1=x, x2=x, y1=min(ys), y2=max(ys), stroke=INK, stroke_width=1.3)
            for move in (move for move in step.moves if move.process in rows):
                tooltip = f"step {column.number}, {move_text(move)}"
                fill = INK if move is step.moves[0] else "white"
                self.canvas.shape("circle", tooltip, cx=x, cy=rows[move.process], r=3.5, fill=fill, stroke=INK)

    def _names(self, top: float) -> None:
        for row, lane in enumerate(self.lanes):
            fill, weight = (INK, "bold") if lane.is_process else (GREY, "normal")
            y = top + _PITCH * (row + 0.5) + 4
            self.canvas.text(_MARGIN, y, cut(lane.name, _LONGEST_NAME), 12, fill, font_weight=weight)
        for y, lane, stay, fill in self._placed(top):
            inner = range(stay.first + 1, stay.last) if lane.is_process else ()
            lines = [index for index in inner if (step := self.columns[index].step) and step.channel]
            xs, room = [self.xs[index] for index in (stay.first, *lines, stay.last)], _room(stay.text)
            start, end = max(pairwise(xs), key=lambda gap: round(gap[1] - gap[0]))
            if end - start < room - 0.5:  # then a step's line may pass behind the text
                start, end = xs[0], xs[-1]
                self.canvas.shape(
                    "rect", x=(start + end - room) / 2 + 6, y=y - 7, width=room - 12, height=14, fill=fill
                )
            self.canvas.text((start + end) / 2, y + 4, cut(stay.text, _LONGEST_NAME), text_anchor="middle")

    def _axes(self, bottom: float) -> float:
        """The steps' numbers, and under them the times. Gives the lowest y."""
        canvas, xs, y = self.canvas, self.xs, bottom + 8
        if not self.trace.steps:
            return bottom - 8
        canvas.text(_MARGIN, y + 14, "step", 12, GREY)
        canvas.shape("line", x1=xs[0], x2=xs[-2], y1=y, y2=y, stroke="#bbbbbb")
        for x, column in zip(xs, self.columns, strict=True):
            if column.step:
                canvas.shape("line", x1=x, x2=x, y1=y - 4, y2=y + 2, stroke=GREY)
                canvas.text(x, y + 14, str(column.number), fill=GREY, text_anchor="middle", class_="step")
        if not self.timed:
            return y + 14
        y += 28
        canvas.text(_MARGIN, y + 12, "time", 12, font_weight="bold")
        instants = self._instants()
        for one, other in pairwise(instants):
            dashes = "2 3" if other[0] in self.widened or self.columns[other[0]].left_out else "none"
            canvas.shape("line", x1=xs[one[-1]], x2=xs[other[0]], y1=y, y2=y, stroke=INK, stroke_dasharray=dashes)
        for instant in instants:
            start, end, time = xs[instant[0]], xs[instant[-1]], cut(spell(self.columns[instant[0]].time), _LONGEST_NAME)
            canvas.shape("rect", f"time {time}", x=start - 1, y=y - 3, width=end - start + 2, height=6, fill=GREY)
            canvas.text((start + end) / 2, y + 17, time, text_anchor="middle", font_weight="bold", class_="time")
        return y + 17

    def _loop(self, y: float) -> float:
        loop = self.trace.loop
        if loop is None:
            return y
        first = next(index for index, column in enumerate(self.columns) if column.number == loop)
        start, end = self.xs[first], self.xs[-2]
        look = {"fill": "none", "stroke": PURPLE, "stroke_width": 2}
        self.canvas.shape("path", "loop", d=f"M{end:.1f},{y + 6:.1f} v14 H{start:.1f} v-12", **look)
        self.canvas.shape("path", "", d=f"M{start - 4:.1f},{y + 13:.1f} l4,-6 l4,6", **look)
        count = len(self.trace.steps)
        what = f"step {count} repeats" if loop + 1 == count else f"steps {loop + 1} to {count} repeat"
        text = f"loop: {what} for ever"
        x = max(_MARGIN, min(start, self.xs[-1] - width(text, 12, bold=True)))
        self.canvas.text(x, y + 36, text, 12, PURPLE, font_weight="bold")
        return y + 36

    def _legend(self) -> Iterator[str]:
        steps = [column.step for column in self.columns if column.step]
        if self.trace._waits_for_ever:
            yield "The run then waits for ever."
        if self.trace._start:
            yield "This is only the end of a longer run."
        if not steps:
            yield "No step is needed: this is the initial state."
        elif not self.timed:
            yield "No time passes in this run."
        elif any(not step.delay for step in steps):
            yield "Delays are to scale. A thick stretch of the time axis is one instant, with its steps set apart."
        if self.widened:
            yield "Where the time axis is dotted, a delay is drawn longer than to scale."
        if any(len(step.moves) > 1 for step in steps):
            yield "A line joins the processes that synchronise; the filled dot is the sender."
        if any(stay.runs is not None for lane in self.lanes for stay in lane.stays):
            yield "A heavy frame: the stopwatch runs. An empty, dotted one: it is paused."
        if self.clocks:
            yield "Each clock has its own scale. A number is its value just before it is set, or at the end."
        yield from self.notes
