"""One run of a network from runs of its independent groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import chain, cycle, islice, takewhile

from tacheck.engines.protocol import Hop, Outcome, Path
from tacheck.network.model import Action
from tacheck.query.question import Question
from tacheck.reference.semantics import Semantics
from tacheck.reference.window import Time
from tacheck.trace.run import NotARun, Run, replay

_LONGEST = 100_000  # steps


def _events(run: Run) -> Iterator[tuple[Time, Action]]:
    now: Time = 0
    for delay, transition, _ in chain(run.steps, () if run.loop is None else cycle(run.steps[run.loop :])):
        now += delay
        if transition:
            yield now, transition.action


def merged(semantics: Semantics, run: Run, others: Sequence[Run], question: Question) -> Run | None:
    """The run, while the others, in which time diverges, go on beside it. None if the interpreter rejects that."""
    beside = (takewhile(lambda event: event[0] < run.duration, _events(other)) for other in others)
    events = list(islice(merge(*beside, _events(run), key=lambda event: event[0]), _LONGEST))
    times = [0, *(time for time, _ in events)]
    hops = [Hop(time - before, action) for (time, action), before in zip(events, times, strict=False)]
    if len(events) == _LONGEST:
        return None
    try:
        return replay(semantics, Path([*hops, Hop(run.duration - times[-1], ())], Outcome.FOUND, 1), question)
    except NotARun:  # several groups start in committed locations, or a counter that they share overflows
        return None
