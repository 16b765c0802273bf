"""Says why an edge cannot be taken, now or after any delay."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from itertools import islice

from tacheck.base.errors import RunError
from tacheck.model.interpreter.evaluate import Bound
from tacheck.model.interpreter.semantics import Moment, Offer, location
from tacheck.model.interpreter.window import Window
from tacheck.model.network import Edge, Move, Process
from tacheck.model.runs.named import selected
from tacheck.verify.explain.blame import blame, values_in, with_indices
from tacheck.verify.explain.holds import holds_against, invariant_bounds
from tacheck.verify.result import Blocked

_MOST_SELECTIONS = 1000


def blocked_edges(
    moment: Moment, processes: Iterable[Process], only: Container[tuple[Process, Edge]] | None = None
) -> Iterator[Blocked]:
    possible = {(move.process, move.edge) for transition in moment.transitions() for move in transition.action}
    for process in processes:
        here, template = location(process, moment.state.cells).name, process.template
        edges = template.leaving[moment.state.cells[process.slot]]
        if not edges:
            yield Blocked(process.name, here, None, None, "no edge leaves this location")
        for edge in edges:
            if (process, edge) not in possible and (only is None or (process, edge) in only):
                there = template.locations[edge.target].name
                yield Blocked(process.name, here, there, edge.span.line, _why(moment, process, edge))


def _why(moment: Moment, process: Process, edge: Edge) -> str:
    """If the edge has a select, the reason is given for the values that pass the most checks."""
    offers = [offer for offer in moment.offers if offer.move.process is process and offer.move.edge is edge]
    reasons = [(*_after_guard(moment, offer), offer.move) for offer in islice(offers, _MOST_SELECTIONS)]
    if reasons:
        _, reason, move = max(reasons, key=lambda entry: entry[0])
    else:
        move = Move(process, edge, edge.selection(0))
        reason = _false_guard(moment, move)
    chosen = ", ".join(f"{name} = {value}" for name, value in _indices(move).items())
    return f"no select value works; with {chosen}, {reason}" if edge.choices > 1 else reason


def _indices(move: Move) -> dict[str, int]:
    return selected(move.edge, move.selection)


def _false_guard(moment: Moment, move: Move) -> str:
    evaluator = moment.semantics.evaluator(moment.state.cells, move)
    try:
        if move.edge.guard and not evaluator.require(move.edge.guard, []):
            false = blame(move.edge.guard, moment, evaluator, _indices(move), may_wait=True)
            return f"the guard is false, as {false}" if false.truth else f"the guard {false}"
        if move.edge.channel:
            evaluator.value(move.edge.channel)
    except RunError as error:
        return error.message
    raise AssertionError("the guard holds")


def _clock_guard(moment: Moment, offer: Offer) -> str:
    evaluator = moment.semantics.evaluator(moment.state.cells, offer.move)
    indices = _indices(offer.move)

    def shown(bound: Bound) -> str:
        values = ", ".join(values_in(bound.node, moment, evaluator, indices))
        return f"{with_indices(bound.node, indices)} ({values})"

    for bound in offer.bounds:
        if moment.window([bound]).is_empty:
            return f"it is too late for the guard {shown(bound)}"
    latest = max(offer.bounds, key=lambda bound: moment.window([bound]).first)
    if moment.window(offer.bounds).is_empty:
        return f"by the time that {shown(latest)} holds, the rest of the guard no longer does"
    return f"the guard {shown(latest)} needs more time, but {holds_against(moment, offer)[0]}"


def _after_guard(moment: Moment, offer: Offer) -> tuple[int, str]:
    """The number of the first check that the offer fails, and the reason in words."""
    if moment.delays.meet(moment.window(offer.bounds)).is_empty:
        return 1, _clock_guard(moment, offer)
    joined = [(offers, window) for offers, window in moment.candidates() if any(other is offer for other in offers)]
    channel = moment.network.channels[offer.channel].name if offer.channel is not None else ""
    if not joined:
        return 2, f"no other process is ready to {'receive' if offer.move.edge.sends else 'send'} on {channel}"
    timely = [(offers, window) for offers, window in joined if not window.is_empty]
    if not timely:
        partner = next(other for other in joined[0][0] if other is not offer)
        guard = partner.move.edge.guard
        needs = f" (its guard is {guard.span.text})" if guard else ""
        return 3, f"its partner on {channel}, {partner.move.process.name}, is never ready at the same time{needs}"
    allowed = [(offers, window) for offers, window in timely if moment.respects_commitment(offers)]
    if not allowed:
        first = moment.committed[0]
        return (
            4,
            f"{first.name} is in the committed location {location(first, moment.state.cells).name} and must move first",
        )
    for offers, window in allowed:
        if not (reason := _broken_invariant(moment, offers, window)):
            return 6, "an action with a higher priority is possible whenever this one is"
    return 5, reason


def _broken_invariant(moment: Moment, offers: tuple[Offer, ...], window: Window) -> str:
    try:
        cells, clocks_set = moment.semantics.update(moment.state.cells, tuple(offer.move for offer in offers))
        for process in moment.network.processes:
            bounds, place = invariant_bounds(moment, process, cells), location(process, cells)
            earliest = window.earliest()
            window = window.meet(moment.window(bounds or [], clocks_set))
            if place.invariant and (bounds is None or window.is_empty):
                clocks = tuple(clocks_set.get(x, value) for x, value in enumerate(moment.after(earliest).clocks))
                after = moment.semantics.at(moment.state._replace(cells=cells, clocks=clocks))
                evaluator = moment.semantics.evaluator(cells)
                evaluator.addresses = process.addresses
                values = ", ".join(values_in(place.invariant, after, evaluator, {}))
                broken = f"it would break the invariant {place.invariant.span.text} of {process.name}.{place.name}"
                return f"{broken} ({values})" if values else broken
    except RunError as error:
        return error.message
    return ""
