"""What the model could have done in place of a row that no run explains, and which of its bounds say so."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from tacheck.base.errors import RunError
from tacheck.model.interpreter.semantics import Moment
from tacheck.model.interpreter.window import Time
from tacheck.model.runs.path import Outcome
from tacheck.model.runs.run import Run, Taken
from tacheck.tools.conform.follower import Before
from tacheck.tools.conform.rows import SILENCE, Label
from tacheck.tools.conform.runs import Part, legs_to, run_through
from tacheck.tools.conform.steps import NEVER, Stepper, Stretch, TooDear
from tacheck.verify.engines.sets.diagrams import Set
from tacheck.verify.explain.holds import holds

_EFFORT = 2_000_000  # steps on diagrams, for looking further ahead than the row
_MOST_WINDOWS = 20  # for one event
_MOST_CAUSES = 3


@dataclass(frozen=True)
class Allowed:
    """An event, and a window of times for it in the model's units. `to` is None if no end was found.

    `excludes` has "from" or "to" if that time itself is not allowed.
    """

    event: str
    from_: Time
    to: Time | None
    excludes: tuple[str, ...] = ()


class Mismatch(NamedTuple):
    """`waiting` are the times that can be reached without an event. If the row's own time and event are possible,
    `values` has what each variable of the row can be there. `causes` bound the window `missed`.
    """

    allowed: list[Allowed]
    waiting: Allowed | None
    values: dict[int, list[int]] | None
    missed: Allowed | None
    causes: list[str]


class Examiner:
    """Of the last of the rows. No state takes more than `depth` moves from the row before it."""

    def __init__(self, stepper: Stepper, rows: Sequence[Before], most_depth: int):
        self._stepper, (*self._rows, self._before) = stepper, rows
        self._diagrams, self._network = stepper.diagrams, stepper.semantics.network
        _, time, self._label = self._before.row
        self._gap = time - self._before.since
        self._in_time = self._between(self._gap, self._gap + stepper.slack)
        self._horizon, self._stretch = self._look_ahead(most_depth)

    def _look_ahead(self, most_depth: int) -> tuple[int, Stretch]:
        """To the row, unless hidden steps fill a long gap, and then as far as is cheap."""
        stepper, states = self._stepper, self._before.states
        horizon = stepper.slack + min(self._gap, 16 * stepper.span) + stepper.valuations.per_unit
        found = horizon, stepper.stretch(states, horizon)
        self._diagrams.allowed = self._diagrams.steps + _EFFORT
        with suppress(TooDear):
            while horizon < stepper.room and any(each & self._between(horizon) for each in found[1].states.values()):
                horizon = min(max(2 * horizon, stepper.span), stepper.room)
                if (further := stepper.stretch(states, horizon)).depth > most_depth:
                    break
                found = horizon, further
        self._diagrams.allowed = NEVER
        return found

    def _between(self, low: int, high: int | None = None) -> Set:
        values = self._diagrams.above(self._stepper.since, low - 1)
        return values if high is None else values - self._diagrams.above(self._stepper.since, high)

    def failure(self) -> tuple[RunError, Part] | None:
        """If a run that fits so far makes the model fail, before it is too late for the row."""
        for node, values in self._stretch.states.items():
            if values & (failing := node.fails & self._between(0, self._gap + self._stepper.slack)):
                legs = legs_to(self._stretch, node, failing, None)
                part = run_through(self._stepper, self._rows, legs, self._before.since, Outcome.FAULT)
                if part and part.run.error:
                    return part.run.error, part
        return None

    def mismatch(self) -> Mismatch:
        channel, wanted = self._label
        events = sorted({*self._stepper.setting.observed, channel} - {SILENCE})
        times = {event: self._times((event, ())) for event in (SILENCE, *events)}
        windows = {event: list(self._windows(event, own)) for event, own in times.items()}
        allowed = sorted((window for event in events for window in windows[event]), key=lambda window: window.from_)
        waiting = windows[SILENCE][-1] if windows[SILENCE] else None
        if times[channel] & self._in_time:
            arrivals = self._stepper.arrivals(self._stretch.states, (channel, ()))
            targets = [memoryview(target.cells).cast("i") for *_, target, values in arrivals if values & self._in_time]
            values = {slot: sorted({cells[slot] for cells in targets}) for slot, _ in wanted}
            return Mismatch(allowed, waiting, values, None, [])
        is_overdue = not times[SILENCE] & self._between(self._gap) and bool(waiting and waiting.to is not None)
        event = channel if windows[channel] else SILENCE
        if not windows[event] or (event == SILENCE and not is_overdue):
            return Mismatch(allowed, waiting, None, None, [])
        earlier, later = times[event] - self._between(self._gap), times[event] & self._between(self._gap)
        since = self._stepper.since
        last, first = earlier and earlier.extreme(since, greatest=True), later and later.extreme(since)
        is_late = not later or bool(earlier and self._gap - last <= first - self._gap - self._stepper.slack)  # type: ignore[operator]
        edge = last if is_late else first
        assert isinstance(edge, int)
        at = self._time(edge)
        missed = next((window for window in reversed(windows[event]) if window.from_ <= at), windows[event][0])
        return Mismatch(allowed, waiting, None, missed, self._causes(event, edge, is_late=is_late))

    def _times(self, label: Label) -> Set:
        times = self._diagrams.nothing
        for *_, target, values in self._stepper.arrivals(self._stretch.states, label):
            times |= self._stepper.without_clocks(target, values)
        return times

    def _time(self, since: int) -> Time:
        return self._stepper.in_units(self._before.since - self._stepper.slack // 2 + since)

    def _windows(self, channel: int, times: Set) -> Iterator[Allowed]:
        """A point between two whole parts stands for all the times between them."""
        since, part = self._stepper.since, 1 << self._stepper.setting.fineness
        name = self._network.channels[channel].name if channel != SILENCE else ""
        for _ in range(_MOST_WINDOWS):
            if not times:
                return
            low = high = times.extreme(since)
            while True:
                high = (self._between(high) - times).extreme(since) - 1
                times &= self._between(high + 1)
                following = times.extreme(since) if times else NEVER
                if _region(following, part) > _region(high, part) + 1:
                    break
                high = following
            excludes = ("from",) * bool(low % part) + ("to",) * bool(high % part and high < self._horizon)
            to = self._time(high + -high % part) if high < self._horizon else None
            yield Allowed(name, self._time(low - low % part), to, excludes)

    def _causes(self, channel: int, edge: int, *, is_late: bool) -> list[str]:
        """The bounds that a run meets exactly on its way to that end of the window, from the last one back."""
        stepper, at = self._stepper, self._between(edge, edge)
        node, move = next(
            (node, move)
            for node, move, _, values in stepper.arrivals(self._stretch.states, (channel, ()))
            if values & at
        )
        legs = legs_to(self._stretch, node, at & move.window if move else at, move)
        part = run_through(stepper, self._rows, legs, self._before.since)
        if not part or part.run.error:
            return []
        steps, causes = list(part.run.steps), list[str]()
        if not move and (not steps or steps[-1].transition):
            steps.append(Taken(0, None, part.run.final))
        for count in range(len(steps) - 1, max(len(steps) - len(legs), 0) - 1, -1):
            moment = stepper.semantics.at(Run(part.run.initial, steps[:count]).final)
            causes += self._met(moment, steps[count], is_late=is_late)
            if is_late and moment.is_frozen and count == len(steps) - 1:
                causes.append(str(next(holds(moment))))
        return list(dict.fromkeys(causes))[:_MOST_CAUSES]

    def _met(self, moment: Moment, step: Taken, *, is_late: bool) -> Iterator[str]:
        part = self._stepper.in_units(1 << self._stepper.setting.fineness)
        offers = map(moment.offer, step.transition.action if step.transition else ())
        for bound in (*(bound for offer in offers if offer for bound in offer.bounds), *moment.invariants):
            window = moment.window([bound])
            end = window.last if is_late else window.first
            is_near = -part < end.at - step.delay < part if end.side else end.at == step.delay
            if is_near and (is_late or (bound.left is None and end > (0, 0))):
                yield f"`{bound.node.span.text}` on line {bound.node.span.line}"


def _region(point: int, part: int) -> int:
    return point // part * 2 + bool(point % part)
