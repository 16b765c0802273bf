"""What a timeline shows of a trace: a column for each step, and lanes of the locations and values between them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from fractions import Fraction
from functools import partial
from itertools import pairwise
from math import isclose
from operator import attrgetter
from typing import Any, NamedTuple

from tacheck.base.errors import InvalidError
from tacheck.model.interpreter.window import Time, tidy
from tacheck.model.runs.named import State, Step, Trace
from tacheck.render.changes import clocks_before, folded, knows_delays, spell, stopwatches

_MOST_LANES, _MOST_VARIABLES, _MOST_CHOSEN = 32, 16, 64
_MOST_STEPS, _MOST_CELLS = 5_000, 2_000_000  # the second is for all the states together

Period = tuple[Time | None, Time | None]  # ends included; None for the run's own


def period_of(start: object, end: object) -> Period:
    """Each end is a time, as a number or its text; or None."""
    try:
        first, last = (None if given is None else tidy(Fraction(str(given))) for given in (start, end))
    except (ValueError, ZeroDivisionError):
        raise InvalidError("a span is two times", hint="write it as in 0..500, 7/2..4.5 or 500..") from None
    if first is not None and last is not None and first > last:
        raise InvalidError(f"the span ends at {last}, before it starts at {first}")
    return first, last


class Column(NamedTuple):
    """The start, a step, the end of a stretch that is left out or of the chosen period, or the picture's right edge.

    `number` counts the steps so far. The state was entered at `since`, and `delay` is the time from the column before.
    """

    number: int
    time: Time
    state: State
    since: Time
    delay: Time = 0
    step: Step | None = None
    left_out: int = 0


class Stay(NamedTuple):
    """A location or a value, from one column to a later one. `runs` is None unless the location has a stopwatch."""

    first: int
    last: int
    text: str
    runs: bool | None


class Lane(NamedTuple):
    name: str
    stays: list[Stay]
    is_process: bool


class Ramp(NamedTuple):
    """A clock's values as it leaves a column and as it reaches the next. `label` is the second, if it is of note."""

    first: int
    start: Time
    end: Time
    label: str


class Chart:
    """`shown` chooses the variables and clocks that get rows. If it names processes, only they are drawn."""

    def __init__(self, trace: Trace, shown: Collection[str], period: Period):
        self.trace, self.shown, self.notes = trace, shown, list[str]()
        self.columns = self._columns(period)
        self.duration = self.columns[-1].time - self.columns[0].time
        self._watches = stopwatches(trace)
        self.lanes = [*self._processes(), *self._variables(), *self._cost()]
        self.clocks = self._clocks()

    def _columns(self, period: Period) -> list[Column]:
        trace, steps, time = self.trace, self.trace.steps, attrgetter("time")
        as_in_run: Any = float if trace._is_random else tidy
        whole = trace._start, steps[-1].time if steps else 0
        start, end = (
            own if given is None else min(max(as_in_run(given), whole[0]), whole[1])
            for given, own in zip(period, whole, strict=True)
        )
        if (start, end) != whole:
            self.notes.append(f"This is time {spell(start)} to {spell(end)} of a run that ends at {spell(whole[1])}.")
        chosen = range(bisect_left(steps, start, key=time), bisect_right(steps, end, key=time))
        before = steps[chosen.start - 1] if chosen.start else None
        columns = [Column(chosen.start, start, *((before.state, before.time) if before else (trace.initial, whole[0])))]
        is_too_long = len(chosen) > min(_MOST_STEPS, _MOST_CELLS // (len(trace.initial._state.cells) or 1))
        for part in folded(trace, within=chosen) if is_too_long else chosen:
            if isinstance(part, range):
                step = steps[part[-1]]
                columns.append(Column(part.stop, step.time, step.state, step.time, left_out=len(part)))
            else:
                step = steps[part]
                columns.append(Column(part + 1, step.time, step.state, step.time, step.time - columns[-1].time, step))
        if any(column.left_out for column in columns):
            self.notes.append("The run is too long for one picture. Choose a span of time to see what is left out.")
        if end > columns[-1].time:
            columns.append(columns[-1]._replace(time=end, delay=end - columns[-1].time, step=None))
        return [*columns, columns[-1]._replace(delay=0, step=None)]

    def _lane(self, name: str, look: Callable[[int], tuple[str, bool | None]], *, is_process: bool = False) -> Lane:
        """`look` gives the text in a column, and whether a stopwatch runs."""
        stays: list[Stay] = []
        for index, (column, following) in enumerate(pairwise(self.columns)):
            if following.left_out:
                continue
            text, runs = look(index)
            moved = is_process and column.step and any(move.process == name for move in column.step.moves)
            if stays and stays[-1][1:] == (index, text, runs) and not moved:
                stays[-1] = stays[-1]._replace(last=index + 1)
            else:
                stays.append(Stay(index, index + 1, text, runs))
        return Lane(name, stays, is_process)

    def _place(self, name: str, index: int) -> tuple[str, bool | None]:
        column = self.columns[index]
        return column.state.locations[name], self._watches[column.number].get(name)

    def _value(self, name: str, index: int) -> tuple[str, None]:
        state = self.columns[index].state
        return spell(state.variables[name] if name in state.variables else state.clocks[name]), None

    def _processes(self) -> Iterator[Lane]:
        every = self.trace.initial.locations
        names = [name for name in every if name in self.shown] or list(every)
        moves = Counter(move.process for column in self.columns if column.step for move in column.step.moves)
        most = _MOST_CHOSEN if any(name in self.shown for name in names) else _MOST_LANES
        for name in self._busiest(names, moves, most, "processes"):
            yield self._lane(name, partial(self._place, name), is_process=True)

    def _variables(self) -> Iterator[Lane]:
        changed = Counter(
            name
            for before, after in pairwise(column.state.variables for column in self.columns)
            for name, _ in after.items() - before.items()
        )
        names = [name for name in self.trace.initial.variables if name in (self.shown or changed)]
        most, what = (_MOST_CHOSEN, "chosen") if self.shown else (_MOST_VARIABLES, "changing")
        for name in self._busiest(names, changed, most, f"{what} variables"):
            yield self._lane(name, partial(self._value, name))

    def _cost(self) -> Iterator[Lane]:
        """Of a priced run: the total after each step, whatever else is chosen."""
        if (steps := self.trace.steps) and steps[-1].cost is not None:
            totals = [spell(steps[column.number - 1].cost if column.number else 0) for column in self.columns]
            yield self._lane("cost", lambda index: (totals[index], None))

    def _clocks(self) -> dict[str, list[Ramp]]:
        names = [name for name in self.trace.initial.clocks if name in self.shown]
        sets = Counter(name for column in self.columns if column.step for name in column.step._clocks_set)
        rows: dict[str, list[Ramp]] = {name: [] for name in self._busiest(names, sets, _MOST_CHOSEN, "chosen clocks")}
        if rows and not knows_delays(self.trace):
            self.lanes += (self._lane(name, partial(self._value, name)) for name in rows)
            self.notes.append("In this run, a clock's value is only that after each step.")
            return {}
        for index, (column, following) in enumerate(pairwise(self.columns if rows else ())):
            if following.left_out:
                continue
            starts, ends, afters = _clocks(column), _clocks(column, following.delay), _clocks(following)
            is_last = index + 2 == len(self.columns) or self.columns[index + 2].left_out
            for name, ramps in rows.items():
                end, after = ends[name], afters[name]
                is_set = not isclose(end, after) if isinstance(end, float) else end != after
                ramps.append(Ramp(index, starts[name], end, spell(end) if is_last or is_set else ""))
        return rows

    def _busiest(self, names: list[str], activity: Counter[str], most: int, what: str) -> list[str]:
        if len(names) > most:
            self.notes.append(f"Only the {most} busiest of {len(names):,} {what} are shown.")
        chosen = set(sorted(names, key=lambda name: -activity[name])[:most])
        return [name for name in names if name in chosen]


def _clocks(column: Column, later: Time = 0) -> dict[str, Time]:
    waited = column.time - column.since + later
    return clocks_before(column.state, waited) if waited else column.state.clocks
