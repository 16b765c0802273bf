"""One run of a network from runs of its independent groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import chain, cycle, islice, takewhile
from math import lcm

from tacheck.base.errors import RunError
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.interpreter.window import Time
from tacheck.model.network import Action
from tacheck.model.runs.path import Hop, Outcome, Path
from tacheck.model.runs.run import Run
from tacheck.verify.query.question import Question
from tacheck.verify.witness.replay import NotARun, replay

_LONGEST = 10_000  # steps

Event = tuple[Time, Action]


def _events(run: Run, *, repeated: bool = True) -> Iterator[Event]:
    now: Time = 0
    for delay, transition, _ in chain(run.steps, cycle(run.steps[run.loop :]) if repeated and _period(run) else ()):
        now += delay
        if transition:
            yield now, transition.action


def _period(run: Run) -> Time:
    return 0 if run.loop is None else sum(step.delay for step in run.steps[run.loop :])


def _together(streams: Sequence[Iterator[Event]]) -> Iterator[Event]:
    """At each moment, one group takes all its actions before the next does: then none is held up by a committed one."""
    return merge(*streams, key=lambda event: event[0])


def _hops(events: Sequence[Event]) -> list[Hop]:
    times = [0, *(time for time, _ in events)]
    return [Hop(time - before, action) for (time, action), before in zip(events, times, strict=False)]


def _finite(run: Run, others: Sequence[Run]) -> Path | None:
    """For a run that takes finite time: it ends in a target, or in a cycle in which no time passes."""
    beside = [takewhile(lambda event: event[0] < run.duration, _events(other)) for other in others]
    events = list(islice(_together([*beside, _events(run, repeated=False)]), _LONGEST))
    if len(events) == _LONGEST:
        return None
    if run.loop is not None:
        return Path(_hops(events), Outcome.CYCLE, 1, len(events) - len(run.steps[run.loop :]))
    return Path([*_hops(events), Hop(run.duration - (events[-1][0] if events else 0), ())], run.ending, 1)


def _endless(runs: Sequence[Run]) -> Path | None:
    """For runs in which time diverges. In their cycles they repeat after the least common multiple of the periods."""
    period = lcm(*(_period(run).numerator for run in runs if _period(run)))
    start, stream = max(run.duration for run in runs), _together([_events(run) for run in runs])
    events = list(islice(takewhile(lambda event: event[0] <= start + 2 * period, stream), _LONGEST))
    first = next((time for time, _ in events if time > start), None)
    if len(events) == _LONGEST:
        return None
    if first is None:
        return Path([*_hops(events), Hop(start - (events[-1][0] if events else 0), ())], Outcome.WAITS, 1)
    lasso = [event for event in events if event[0] <= first + period]
    return Path(_hops(lasso), Outcome.CYCLE, 1, sum(time <= first for time, _ in lasso))


def merged(semantics: Semantics, run: Run, others: Sequence[Run], question: Question) -> Run | None:
    """The run, while the others, in which time diverges, go on beside it. None if the interpreter rejects that."""
    if not all(each.is_whole for each in (run, *others) if each.loop is not None):  # it may not repeat as it is
        return None
    path = _endless([run, *others]) if run.ending is Outcome.WAITS or _period(run) else _finite(run, others)
    try:
        together = path and replay(semantics, path, question)
    except (NotARun, RunError):  # several groups may start in committed locations, or overflow a counter together
        return None
    return None if together and together.error else together
