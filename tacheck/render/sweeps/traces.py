"""The few traces of a sweep that are worth drawing."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from tacheck.base.errors import Errors
from tacheck.language.loading import Loaded
from tacheck.language.typecheck.system import System
from tacheck.model.runs.named import State, Trace
from tacheck.render.changes import Titled, trace_title
from tacheck.tools.sweeps.job import ModelText
from tacheck.tools.sweeps.outcome import Outcome, Point, shows_failure
from tacheck.verify.result import Result

_MOST = 24


class Example(NamedTuple):
    point: Point
    query: int
    result: Result
    loaded: Loaded
    titled: Titled


def _chosen(outcome: Outcome) -> Iterator[tuple[int, Point, Result]]:
    """The results whose traces are drawn: one for each boundary, or else each query's first failure."""
    if outcome._grid.bisected:
        yield from ((boundary._index, *boundary._shown) for boundary in outcome.boundaries if boundary._shown)
        return
    for query in range(len(outcome.queries)):
        results = ((point, result) for point in outcome.points if (result := point._result(query)) is not None)
        yield from islice(((query, point, result) for point, result in results if shows_failure(result)), 1)


def _with_network(trace: Trace, system: System) -> Trace:
    """A trace comes from its process with its names and values, but without the network, which pictures need."""
    network = (system.for_runs() if trace._is_random and system.for_runs else system).checked

    def restored(state: State) -> State:
        state = copy(state)
        state._network = network
        return state

    steps = tuple(replace(step, state=restored(step.state)) for step in trace.steps)
    return replace(trace, initial=restored(trace.initial), steps=steps)


def examples(outcome: Outcome, model: ModelText, *, fastest: bool) -> list[Example]:
    found = []
    for query, point, result in islice(_chosen(outcome), _MOST):
        try:
            loaded = model.load(point._setting | outcome._grid.fixed)
        except Errors as errors:  # such as a library that only the workers have
            raise errors.errors[0] from None
        assert result.trace
        trace = _with_network(result.trace, loaded.system)
        titled = Titled(trace, trace_title(result, fastest=fastest), f"{result.query}    {loaded.label}")
        found.append(Example(point, query, result, loaded, titled))
    return found
