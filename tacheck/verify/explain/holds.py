"""Says what keeps time from passing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tacheck.model.interpreter.evaluate import Bound
from tacheck.model.interpreter.semantics import Moment, Offer, location
from tacheck.model.interpreter.window import End, Time
from tacheck.model.network import Process


class Hold(NamedTuple):
    """A location that keeps time from passing, and how."""

    process: Process
    number: int
    how: str

    @property
    def subject(self) -> str:
        return f"{self.process.template.name}.{self.process.template.locations[self.number].name}"

    def __str__(self) -> str:
        return f"{self.process.name}.{self.process.template.locations[self.number].name} {self.how}"


def invariant_bounds(moment: Moment, process: Process, cells: tuple[int, ...]) -> list[Bound] | None:
    """None if the invariant is false whatever the clocks are."""
    evaluator, bounds = moment.semantics.evaluator(cells), list[Bound]()
    evaluator.addresses = process.addresses
    return bounds if evaluator.require(location(process, cells).invariant, bounds) else None


def _invariant_before(moment: Moment, process: Process, delay: End) -> Iterator[Hold]:
    """The part of the process's invariant that ends first, if it does not allow the delay."""
    cells = moment.state.cells
    bounds = invariant_bounds(moment, process, cells) or []
    first = min(bounds, key=lambda bound: moment.window([bound]).last, default=None)
    if first and moment.window([first]).last < delay:
        yield Hold(process, cells[process.slot], f"has the invariant {first.node.span.text}")


def holds(moment: Moment) -> Iterator[Hold]:
    """All that keeps time from passing beyond the moment's delays, the most binding first."""
    cells, processes, last = moment.state.cells, moment.network.processes, moment.delays.last
    yield from (Hold(process, cells[process.slot], "is committed") for process in moment.committed)
    yield from (Hold(p, cells[p.slot], "is urgent") for p in processes if location(p, cells).urgent)
    for offer in moment.urgent_offers():
        process, channel = offer.move.process, moment.network.channels[offer.channel or 0].name
        yield Hold(process, cells[process.slot], f"can send on the urgent channel {channel}")
    for process in () if moment.delays.is_endless else processes:
        yield from _invariant_before(moment, process, End(last.at, last.side + 1))


def holds_against(moment: Moment, offer: Offer) -> list[Hold]:
    """What keeps time from passing until the guard holds. If the edge's own process does, no other is named."""
    process, every = offer.move.process, list(holds(moment))
    own = [hold for hold in every if hold.process is process]
    return own or list(_invariant_before(moment, process, moment.window(offer.bounds).first)) or every


def time_limit(moment: Moment) -> str:
    return str(next(holds(moment)))


def when_time_stops(moment: Moment, now: Time) -> str:
    last = moment.delays.last
    return f"{'before' if last.side else 'at'} {now + last.at}"
