"""What a reader of a trace needs to see of it."""

from collections.abc import Mapping
from math import isfinite
from typing import NamedTuple

from tacheck.model.code import Rate, walk
from tacheck.model.interpreter.evaluate import Bound
from tacheck.model.interpreter.semantics import Semantics, location
from tacheck.model.interpreter.window import Time
from tacheck.model.network import Kind
from tacheck.model.runs.named import Move, State, Trace
from tacheck.verify.result import Result, Verdict

_SHOWN_AT_EACH_END = 20


class Titled(NamedTuple):
    trace: Trace
    title: str
    subtitle: str


def spell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def assignments(values: Mapping[str, object]) -> list[str]:
    return [f"{name} = {spell(value)}" for name, value in values.items()]


def move_text(move: Move, arrow: str = "→") -> str:
    called = ", ".join(move._calls)
    places = called or move.to if move.from_ == move.to else f"{move.from_} {arrow} {move.to}"
    places += f" by {called}" * bool(called and move.from_ != move.to)
    return f"{move.process}: {places}" + f" ({', '.join(assignments(move.select))})" * bool(move.select)


def changes(trace: Trace, index: int) -> list[str]:
    """The variables that the step changes, and the clocks that it sets."""
    step = trace.steps[index]
    before = (trace.steps[index - 1].state if index else trace.initial).variables
    changed = {name: value for name, value in step.state.variables.items() if before[name] != value}
    return assignments({**changed, **{clock: step.state.clocks[clock] for clock in step._clocks_set}})


def knows_delays(trace: Trace) -> bool:
    """Whether the clocks are known between the steps. In a random run they may have any rate, or be infinite."""
    if not _has_network(trace):
        return False
    if not trace._is_random:
        return True
    values = (value for step in trace.steps for value in step.state.clocks.values())
    return all(map(isfinite, values)) and not _has_rates(trace)


def _has_network(trace: Trace) -> bool:
    """A trace that was pickled has only names and values."""
    return hasattr(trace.initial, "_network")


def _has_rates(trace: Trace) -> bool:
    invariants = (place.invariant for template in trace.initial._network.templates for place in template.locations)
    return any(isinstance(node, Rate) for node in walk(*invariants))


def stopwatches(trace: Trace) -> list[dict[str, bool]]:
    """In each state: the processes whose invariant names a stopwatch, and whether one of those runs.

    A stopwatch is a clock that is given a rate somewhere in the run. A random run has none: its rates are any number.
    """
    if trace._is_random or not trace.steps or not _has_network(trace) or not _has_rates(trace):
        return [{}] * (len(trace.steps) + 1)
    network = trace.initial._network
    semantics, watches, seen = Semantics(network), set[int](), []
    for state in (trace.initial, *(step.state for step in trace.steps)):
        cells, named = state._state.cells, {}
        for process in network.processes:
            evaluator, bounds = semantics.evaluator(cells), list[Bound]()
            evaluator.addresses = process.addresses
            evaluator.require(location(process, cells).invariant, bounds)
            named[process.name] = {*evaluator.rates, *(bound.left for bound in bounds)}
        rates = semantics.invariants(cells)[1]
        watches.update(rates)
        seen.append((named, rates))
    return [
        {name: any(rates.get(clock, 1) for clock in own) for name, clocks in named.items() if (own := watches & clocks)}
        for named, rates in seen
    ]


def clocks_before(state: State, delay: Time) -> dict[str, Time]:
    """The clocks after a delay in the state, before the next action sets any. A stopwatch may stand still."""
    rates = {} if isinstance(delay, float) else Semantics(state._network).invariants(state._state.cells)[1]
    return {name: value + delay * rates.get(clock, 1) for clock, (name, value) in enumerate(state.clocks.items())}


def folded(trace: Trace, some: int = _SHOWN_AT_EACH_END, within: range | None = None) -> list[int | range]:
    """The indices of the steps to show, with a range for each stretch that is left out."""
    every = range(len(trace.steps)) if within is None else within
    if len(every) <= 3 * some:
        return list(every)
    around_loop = () if trace.loop is None else filter(every.__contains__, range(trace.loop - 2, trace.loop + 5))
    parts: list[int | range] = []
    expected = every.start
    for index in sorted({*every[:some], *around_loop, *every[-some:]}):
        parts += [range(expected, index), index] if index > expected + 1 else range(expected, index + 1)
        expected = index + 1
    return parts


def trace_title(result: Result, *, fastest: bool) -> str:
    assert result.trace
    end, satisfied = result.trace.steps[-1].time if result.trace.steps else 0, result.verdict is Verdict.SATISFIED
    if result.error:
        return f"The model fails at time {spell(end)}"
    if result.verdict is Verdict.UNKNOWN and result._kind:
        return f"The best run so far, to time {spell(end)}"
    if result._kind is None:
        return f"A random run, to time {spell(end)}"
    if result._kind is Kind.CONTROL:
        return "A run that the controller wins" if satisfied else "How the environment wins"
    if result.values:
        return f"A run to the {result._kind.value} of {result.values[0].expression}"
    if result._kind not in (Kind.POSSIBLY, Kind.INVARIANTLY):
        return "A run that satisfies the query" if satisfied else "A counterexample"
    earliest = fastest and result.dense and all(said.kind != "no fastest run" for said in result.explanations)
    return f"{'Reachable' if satisfied else 'Violated'} at time {end}" + " (the earliest possible)" * earliest
