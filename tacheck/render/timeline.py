"""A trace as a timeline: a lane for each process, a row for each variable that changes, and time from left to right."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from tacheck.model.runs.named import Trace
from tacheck.render.bands import LONGEST_NAME, Band, head, instants, is_schedule, room, schedule, step_by_step
from tacheck.render.canvas import Canvas
from tacheck.render.changes import assignments, move_text, spell
from tacheck.render.lanes import Chart, Lane, Period, Ramp, Stay
from tacheck.render.lettering import BLUE, GREY, INK, PURPLE, at_most, cut, width, wrapped
from tacheck.render.text import plural

_MARGIN, _PITCH, _SLIM_PITCH, _LINE = 16, 32, 22, 13
_CLOCK_PITCH, _CLOCK_RISE = 50, 30
_FILLS = ["#e4e4e4", "#a9d6ec", "#cdeccf", "#ffd37a", "#dcd6f7", "#f8c9c4", "#bfe8e2", "#efe7b0"]
_SHADE, _RAMP, _RULE = "#f1f3f7", "#dbe7f5", "#bbbbbb"


class _Bar(NamedTuple):
    lane: Lane
    stay: Stay
    start: float
    end: float
    y: float
    fill: str


def timeline_svg(
    trace: Trace, title: str, subtitle: str = "", shown: Collection[str] = (), period: Period = (None, None)
) -> str:
    """`shown` chooses the variables and clocks that get rows. If it names processes, only they are drawn."""
    return _Timeline(Chart(trace, shown, period)).svg(title, subtitle)


class _Timeline:
    def __init__(self, chart: Chart):
        self.chart, self.columns, self.is_schedule = chart, chart.columns, is_schedule(chart)
        self.bands = schedule(chart) if self.is_schedule else step_by_step(chart)
        self.is_dense = self.is_schedule and len(self.bands) > 1  # too dense for steps, and for values not asked for
        self.lanes = [lane for lane in chart.lanes if lane.is_process or chart.shown or not self.is_dense]
        names = [*(lane.name for lane in self.lanes), *chart.clocks]
        self.left = _MARGIN + max([48, *(width(cut(name, LONGEST_NAME), 12, bold=True) for name in names)]) + 16
        self.fills = {text: _FILLS[number % len(_FILLS)] for number, text in enumerate(self._places())}
        self.watched = {lane.name for lane in self.lanes if any(stay.runs is not None for stay in lane.stays)}
        self.shared = {lane.name for lane in self.lanes if len(set(map(self._setter, self._flags(lane))) - {""}) > 1}
        self.drawn, self.needs_key = set[str](), False  # the locations that have a bar; whether one lacks its name
        self.canvas = Canvas()

    def _places(self) -> dict[str, None]:
        """Those of the whole run, if the colours suffice: then each part of it has the same ones."""
        trace = self.chart.trace
        every = dict.fromkeys([*trace.initial.locations.values(), *(m.to for step in trace.steps for m in step.moves)])
        own = (stay.text for lane in self.lanes if lane.is_process for stay in lane.stays if stay.runs is not False)
        return (every if len(every) <= len(_FILLS) else {}) | dict.fromkeys(own)

    def svg(self, title: str, subtitle: str) -> str:
        canvas, y = self.canvas, 8.0
        right = max(560, *(self.left + band.width + self._overhang(band) for band in self.bands))
        for text, size, weight, fill in ((title, 17, "bold", INK), (subtitle, 12, "normal", GREY)):
            for line in wrapped(text, int(right / (0.55 * size)), 4):
                y += size + 5
                canvas.text(_MARGIN, y, line, size, fill, font_weight=weight)
                right = max(right, _MARGIN + width(line, size, bold=weight == "bold"))
        for band in self.bands:
            y = self._band(band, y + 18)
        y = self._key(y + 8, right)
        for note in self._legend():
            y += 15
            canvas.text(_MARGIN, y, note, fill=GREY)
            right = max(right, _MARGIN + width(note, 11))
        return canvas.svg(title, right + _MARGIN, y + _MARGIN)

    def _overhang(self, band: Band) -> float:
        last = self.columns[band.own[-1]]
        return max(map(room, [spell(last.time), *head(last.step)])) / 2

    def _x(self, band: Band, column: int) -> float:
        return self.left + band.x(column)

    def _pitch(self, lane: Lane) -> int:
        return _SLIM_PITCH if self.is_dense or (self.is_schedule and not lane.is_process) else _PITCH

    def _band(self, band: Band, top: float) -> float:
        """Gives the lowest y."""
        lines = 0 if self.is_schedule else max(len(head(self.columns[index].step)) for index in band.own)
        top += (5 + _LINE * lines) * bool(lines)
        edges = list(accumulate(map(self._pitch, self.lanes), initial=top))
        rows = {lane.name: y + self._pitch(lane) / 2 for lane, y in zip(self.lanes, edges, strict=False)}
        bottom, bars = edges[-1] + _CLOCK_PITCH * len(self.chart.clocks), list(self._placed(band, rows))
        self._background(band, top, bottom)
        for row, (name, ramps) in enumerate(self.chart.clocks.items(), 1):
            self._clock(band, name, ramps, edges[-1] + _CLOCK_PITCH * row - 4)
        for bar in sorted(bars, key=lambda bar: bool(bar.stay.runs)):  # heavy frames on top
            self._bar(bar)
        if not self.is_dense:
            self._steps(band, top, rows)
        for lane in self.lanes:
            fill, weight = (INK, "bold") if lane.is_process else (GREY, "normal")
            self.canvas.text(_MARGIN, rows[lane.name] + 4, cut(lane.name, LONGEST_NAME), 12, fill, font_weight=weight)
        for bar in bars:
            self._label(band, bar)
        return self._loop(band, self._ruler(band, top, bottom) if self.is_schedule else self._axes(band, bottom))

    def _background(self, band: Band, top: float, bottom: float) -> None:
        for x, _ in band.ticks:
            self.canvas.shape("line", x1=self.left + x, x2=self.left + x, y1=top, y2=bottom + 4, stroke="#dddddd")
        for index in () if self.is_schedule else band.own:
            column, start, end = self.columns[index], self._x(band, index - 1), self._x(band, index)
            if column.left_out:
                box = {"x": start + 4, "y": top, "width": end - start - 8, "height": bottom - top}
                self.canvas.shape("rect", "", **box, fill="none", stroke=GREY, stroke_dasharray="3 3")
                for line, text in enumerate((plural(column.left_out, "step"), "left out")):
                    y = (top + bottom) / 2 - 2 + _LINE * line
                    self.canvas.text((start + end) / 2, y, text, fill=GREY, text_anchor="middle")
            elif self.chart.duration and not column.delay and column.step:
                self.canvas.shape("rect", x=start, y=top - 2, width=end - start, height=bottom - top + 10, fill=_SHADE)

    # Locations and values

    def _placed(self, band: Band, rows: dict[str, float]) -> Iterator[_Bar]:
        for lane in self.lanes:
            for stay in (stay for stay in lane.stays if stay.last >= band.own.start and stay.first < band.own.stop):
                if (start := self._x(band, stay.first)) < (end := self._x(band, stay.last)):
                    fill = self.fills[stay.text] if lane.is_process and stay.runs is not False else "white"
                    yield _Bar(lane, stay, start, end, rows[lane.name], _RAMP if self._is_flag(lane, stay) else fill)

    def _is_flag(self, lane: Lane, stay: Stay) -> bool:
        """In a schedule a Boolean is a bar while it is true, so that a resource reads like a process."""
        return self.is_schedule and not lane.is_process and stay.text == "true"

    def _flags(self, lane: Lane) -> list[Stay]:
        return [stay for stay in lane.stays if self._is_flag(lane, stay)]

    def _setter(self, stay: Stay) -> str:
        step = self.columns[stay.first].step
        return step.moves[0].process if step and step.moves else ""

    def _bar(self, bar: _Bar) -> None:
        lane, stay, high = bar.lane, bar.stay, max(18, self._pitch(bar.lane) - 8)
        look: dict[str, object] = {"stroke": "white" if lane.is_process else BLUE if bar.fill == _RAMP else _RULE}
        what = f"{lane.name}.{stay.text}" if lane.is_process else f"{lane.name} = {stay.text}"
        tooltip = f"{what} from {spell(self.columns[stay.first].time)} to {spell(self.columns[stay.last].time)}"
        if stay.runs is not None:
            tooltip += ", running" if stay.runs else ", paused"
            heavy: dict[str, object] = {"stroke": INK, "stroke_width": 1 if self.is_dense else 2}
            look = heavy if stay.runs else {"stroke": GREY, "stroke_dasharray": "2 3"}
        elif self.is_schedule and stay.text == "false" and not lane.is_process:
            return
        elif self.is_schedule and lane.name in self.watched:
            look["fill_opacity"] = "0.45"  # so that the work stands out
        box = {"x": bar.start, "y": bar.y - high / 2, "width": bar.end - bar.start, "height": high}
        self.canvas.shape("rect", tooltip, **box, fill=bar.fill, **look)

    def _texts(self, bar: _Bar) -> list[str]:
        """What a schedule's bar may say, the longest first. A flag says who set it, or that process's index."""
        step, text = self.columns[bar.stay.first].step, bar.stay.text
        moves = step.moves if step else ()
        if self._is_flag(bar.lane, bar.stay):
            setter = self._setter(bar.stay) if bar.lane.name in self.shared else ""
            return [setter, *re.findall(r"\((.*)\)", setter)] if setter else [text]
        if not bar.lane.is_process:
            return [text] * (text != "false")
        deeds = [deed for m in moves if m.process == bar.lane.name for deed in (*m._calls, *assignments(m.select))]
        return [*([f"{text}: {', '.join(deeds)}", ", ".join(deeds)] if deeds else []), text]

    def _label(self, band: Band, bar: _Bar) -> None:
        text, start, end = bar.stay.text, bar.start, bar.end
        if self.is_schedule:
            margin = 4 if self.is_dense or not bar.lane.is_process else 8
            fitting = [text for text in self._texts(bar) if room(text) - 14 + margin <= end - start]
            if bar.lane.is_process and bar.stay.runs is not False:
                self.drawn.add(text)
                self.needs_key |= not (fitting and fitting[0].startswith(text))
            if not fitting:
                return
            text = fitting[0]
        elif bar.lane.is_process:
            inner = (index for index in band.own if bar.stay.first < index < bar.stay.last)
            xs = [start, *(self._x(band, index) for index in inner if head(self.columns[index].step)), end]
            start, end = max(pairwise(xs), key=lambda gap: round(gap[1] - gap[0]))
            if end - start < (need := room(text)) - 0.5:  # then a step's line may pass behind the text
                start, end = bar.start, bar.end
                box = {"x": (start + end - need) / 2 + 6, "y": bar.y - 7, "width": need - 12, "height": 14}
                self.canvas.shape("rect", "", **box, fill=bar.fill)
        self.canvas.text((start + end) / 2, bar.y + 4, cut(text, LONGEST_NAME), text_anchor="middle")

    def _clock(self, band: Band, name: str, every: list[Ramp], floor: float) -> None:
        """Each clock has a scale of its own."""
        lowest = min(0, *(ramp.start for ramp in every))  # in a random run, a clock can be set below 0
        height = max(ramp.end for ramp in every) - lowest or 1
        ramps = [ramp for ramp in every if ramp.first in band.xs and ramp.first + 1 in band.xs]

        def point(ramp: Ramp, column: int) -> tuple[float, float]:
            start, end = band.xs[ramp.first], band.xs[ramp.first + 1]
            part = (band.x(column) - start) / (end - start) if end > start else column - ramp.first
            level = float((ramp.start - lowest) / height) + part * float((ramp.end - ramp.start) / height)
            return self._x(band, column), floor - _CLOCK_RISE * level

        self.canvas.text(_MARGIN, floor - 10, cut(name, LONGEST_NAME), 12, BLUE)
        # Steps that are left out break the line.
        for _, unbroken in groupby(enumerate(ramps), lambda pair: pair[1].first - pair[0]):
            line = [point(ramp, column) for _, ramp in unbroken for column in (ramp.first, ramp.first + 1)]
            points = [f"{x:.1f},{y:.1f}" for x, y in (*line, (line[-1][0], floor), (line[0][0], floor))]
            self.canvas.shape("polygon", points=" ".join(points), fill=_RAMP)
            self.canvas.shape("polyline", name, points=" ".join(points[:-2]), fill="none", stroke=BLUE)
        peaks, free = [point(ramp, ramp.first + 1) for ramp in ramps], self.left - 14
        for ramp, (x, _) in zip(ramps, peaks, strict=True):
            if (
                ramp.label
                and ramp.first + 1 in band.own
                and (x - room(ramp.label) + 10 >= free or not self.is_schedule)
            ):
                y, free = min(y for other, y in peaks if x - room(ramp.label) < other <= x) - 3, x
                self.canvas.text(x - 1, y, cut(ramp.label, LONGEST_NAME), 10, BLUE, text_anchor="end", class_="clock")

    # Steps and time

    def _steps(self, band: Band, top: float, rows: dict[str, float]) -> None:
        dots: dict[tuple[float, float], list[str]] = {}
        senders = set()
        for index in band.own:
            if not (step := self.columns[index].step):
                continue
            x, moves = self._x(band, index), [move for move in step.moves if move.process in rows]
            ys = [rows[move.process] for move in moves]
            if not self.is_schedule and (lines := head(step)):
                for up, line in enumerate(reversed(lines)):
                    self.canvas.text(x, top - 10 - _LINE * up, cut(line, LONGEST_NAME), fill=BLUE, text_anchor="middle")
                self.canvas.shape("line", x1=x, x2=x, y1=top - 6, y2=min(ys, default=top), stroke=BLUE, opacity="0.3")
            if len(ys) > 1:
                look = {"stroke_width": 0.6, "opacity": "0.5"} if self.is_schedule else {"stroke_width": 1.3}
                self.canvas.shape("line", "", x1=x, x2=x, y1=min(ys), y2=max(ys), stroke=INK, **look)
            for move, y in zip(moves, ys, strict=True):
                dots.setdefault((x, y), []).append(f"step {self.columns[index].number}, {move_text(move)}")
                senders |= {(x, y)} if move is step.moves[0] else set()
        for (x, y), tooltips in dots.items():
            look = {"r": 2.2 if self.is_schedule else 3.5, "fill": INK if (x, y) in senders else "white"}
            self.canvas.shape("circle", "; ".join(at_most(tooltips, 8)), cx=x, cy=y, stroke=INK, **look)

    def _time(self, x: float, y: float, text: str, weight: str = "bold") -> None:
        self.canvas.text(x, y + 17, cut(text, LONGEST_NAME), text_anchor="middle", font_weight=weight, class_="time")

    def _ruler(self, band: Band, top: float, bottom: float) -> float:
        """A schedule's axis: round times, and in bold that of its end. Gives the lowest y."""
        canvas, y, is_last = self.canvas, bottom + 4, band is self.bands[-1]
        end, time = self._x(band, band.own[-1] - 1) if is_last else self.left + band.width, spell(self.columns[-1].time)
        canvas.text(_MARGIN, y + 17, "time", 12, font_weight="bold")
        canvas.shape("line", x1=self.left, x2=end, y1=y, y2=y, stroke=INK)
        ticks = [(self.left + x, text, "normal") for x, text in band.ticks]
        if is_last:
            canvas.shape("line", "the end", x1=end, x2=end, y1=top - 4, y2=y, stroke=INK, stroke_dasharray="4 2")
            ticks = [*(tick for tick in ticks if end - tick[0] > (room(tick[1]) + room(time)) / 2), (end, time, "bold")]
        for x, text, weight in ticks:
            canvas.shape("line", x1=x, x2=x, y1=y, y2=y + 5, stroke=INK)
            self._time(x, y, text, weight)
        return y + 17

    def _axes(self, band: Band, bottom: float) -> float:
        """The steps' numbers, and under them the times. Gives the lowest y."""
        canvas, columns, y = self.canvas, self.columns, bottom + 8
        if len(columns) == 2:
            return bottom - 8
        groups = instants(self.chart, range(band.own.start - 1, band.own.stop))
        xs = {index: self._x(band, index) for index in band.xs}
        canvas.text(_MARGIN, y + 14, "step", 12, GREY)
        canvas.shape("line", x1=self.left, x2=xs[groups[-1][-1]], y1=y, y2=y, stroke=_RULE)
        for index in (index for index in band.own if columns[index].step):
            canvas.shape("line", x1=xs[index], x2=xs[index], y1=y - 4, y2=y + 2, stroke=GREY)
            canvas.text(xs[index], y + 14, str(columns[index].number), fill=GREY, text_anchor="middle", class_="step")
        if columns[-1].time == self.chart.trace._start:
            return y + 14
        y += 28
        canvas.text(_MARGIN, y + 12, "time", 12, font_weight="bold")
        for one, other in pairwise(groups):
            dashes = "2 3" if other[0] in band.widened or columns[other[0]].left_out else "none"
            canvas.shape("line", x1=xs[one[-1]], x2=xs[other[0]], y1=y, y2=y, stroke=INK, stroke_dasharray=dashes)
        for instant in groups:
            start, end, time = xs[instant[0]], xs[instant[-1]], spell(columns[instant[0]].time)
            canvas.shape("rect", f"time {time}", x=start - 1, y=y - 3, width=end - start + 2, height=6, fill=GREY)
            self._time((start + end) / 2, y, time)
        return y + 17

    def _loop(self, band: Band, y: float) -> float:
        loop, count, last = self.chart.trace.loop, len(self.chart.trace.steps), len(self.columns) - 2
        if loop is None or self.columns[band.own[-1]].number < loop:
            return y
        first = next(index for index, column in enumerate(self.columns) if column.number >= loop)
        start, end = self._x(band, first), self._x(band, last)
        starts = self.columns[first].number == loop and (first in band.own or not (first or band.own.start > 1))
        ends = last in band.own and self.columns[last].number == count
        look = {"fill": "none", "stroke": PURPLE, "stroke_width": 2}
        way = f"M{end:.1f},{y + (6 if ends else 20):.1f} {'v14 ' * ends}H{start:.1f}{' v-12' * starts}"
        self.canvas.shape("path", "loop", d=way, **look)
        if starts:
            self.canvas.shape("path", "", d=f"M{start - 4:.1f},{y + 13:.1f} l4,-6 l4,6", **look)
        what = f"step {count} repeats" if loop + 1 == count else f"steps {loop + 1} to {count} repeat"
        text = f"loop: {what} for ever"
        x = max(_MARGIN, min(start, self.left + band.width - width(text, 12, bold=True)))
        self.canvas.text(x, y + 36, text, 12, PURPLE, font_weight="bold")
        return y + 36

    # What the marks mean

    def _key(self, y: float, right: float) -> float:
        """The colours of the locations, if some bar is too short for its name. Gives the lowest y."""
        x = right
        for text, fill in (pair for pair in self.fills.items() if self.needs_key and pair[0] in self.drawn):
            if x + room(text) + 22 > right:
                x, y = _MARGIN, y + 20
            self.canvas.shape("rect", x=x, y=y - 11, width=18, height=13, fill=fill, stroke=_RULE)
            self.canvas.text(x + 23, y, cut(text, LONGEST_NAME))
            x += room(text) + 26
        return y + 4 * self.needs_key

    def _legend(self) -> Iterator[str]:
        trace, steps = self.chart.trace, [column.step for column in self.columns if column.step]
        names = [lane.name for lane in self.lanes]
        if trace._waits_for_ever:
            yield "The run then waits for ever."
        if trace._start:
            yield "This is only the end of a longer run."
        if not trace.steps:
            yield "No step is needed: this is the initial state."
        elif trace.steps[-1].time == trace._start:
            yield "No time passes in this run."
        elif self.is_schedule:
            yield f"{plural(len(steps), 'step')}, to scale. Those of one instant are merged; a short span parts them."
        elif any(not step.delay for step in steps):
            yield "Delays are to scale. A thick stretch of the time axis is one instant, with its steps set apart."
        if any(band.widened for band in self.bands):
            yield "Where the time axis is dotted, a delay is drawn longer than to scale."
        if not self.is_dense and any(len(step.moves) > 1 for step in steps):
            yield "A line joins the processes that synchronise; the filled dot is the sender."
        if self.watched:
            yield "A heavy frame: the stopwatch runs. An empty, dotted one: it is paused."
        if trace.steps and (cost := trace.steps[-1].cost) is not None:
            yield f"The whole run costs {spell(cost)}." + " Its row has the total after each step." * ("cost" in names)
        if self.shared:
            yield "A Boolean is a bar while it is true. It names the process that set it, or the index of that process."
        if len(self.lanes) < len(self.chart.lanes):
            yield "Variables have a row only if they are chosen."
        if self.chart.clocks:
            yield "Each clock has its own scale. A number is its value just before it is set, or at the end."
        yield from self.chart.notes
