"""Lengthens a run on the interpreter, each time to the nearest edge that is still wanted, for as long as one is near.

It proves nothing, so it may look where it likes. What it misses, a search finds in a run of its own.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from heapq import heappop, heappush
from itertools import count
from math import floor
from typing import NamedTuple

from tacheck.model.interpreter.semantics import Moment, Semantics, Transition
from tacheck.model.interpreter.window import Time, Window, tidy
from tacheck.model.network import Process, Template
from tacheck.model.runs.path import Hop
from tacheck.tools.cover.marks import Taking
from tacheck.verify.analysis.facts import Facts

_LEG_EFFORT = 12_000  # edges looked at and actions tried, for one more wanted edge
_DETOUR_EFFORT = 1_500  # ... once there is one that would cut others off
_ALL_EFFORT = 150_000  # of legs that find nothing; after that each gets only a little
_STALE = 6  # steps: a state that gives no cell a new value waits as if it were that much further away
_MOVER = 2  # ... and so it does for each process that has moved on the way to it
_PARTS = (1, 2, 10, 100, 10**3, 10**6, 10**9)  # of a time unit, in which a log can write a time


class _Place(NamedTuple):
    moment: Moment
    hop: Hop | None = None
    before: _Place | None = None
    movers: frozenset[int] = frozenset()  # the slots of the processes that have moved on the way

    def hops(self) -> list[Hop]:
        place, hops = self, []
        while place.hop and place.before:
            hops.append(place.hop)
            place = place.before
        return hops[::-1]


class Walker:
    def __init__(self, facts: Facts, semantics: Semantics):
        self._semantics, self._wasted = semantics, 0
        self._cap = 1 + max((abs(atom.bound or 0) for atom in facts.usage.atoms), default=0)
        self._is_capped = all(atom.bound is not None for atom in facts.usage.atoms)
        self._onward = cache(_onward)

    def lengthened(self, hops: Sequence[Hop], wanted: set[Taking]) -> list[Hop]:
        """Takes what the run covers out of `wanted`."""
        moment, hops = self._semantics.at(self._semantics.initial()), list(hops)
        for delay, action, _ in hops:
            ways = (way for way in moment.transitions(action) if way.window.admits(delay))
            moment = moment.next(delay, next(ways) if action else None)
            wanted.difference_update(move[:2] for move in action)
        while wanted and (place := self._nearest(moment, wanted)):
            moment, leg = place.moment, place.hops()
            hops += leg
            wanted.difference_update(move[:2] for hop in leg for move in hop.action)
        return hops

    def _nearest(self, start: Moment, wanted: set[Taking]) -> _Place | None:
        """One that leaves the other wanted edges within reach, as far as the automata tell, goes first."""
        order, best, spent = count(), None, 0
        allowed = _LEG_EFFORT if self._wasted < _ALL_EFFORT else _DETOUR_EFFORT
        waiting, seen = [(0, next(order), 0, 0, _Place(start))], set[object]()
        values, sources = set(enumerate(start.cells)), dict[Process, list[int]]()
        for process, edge in wanted:
            sources.setdefault(process, []).append(edge.source)
        while waiting and spent < allowed:
            _, _, depth, lost, place = heappop(waiting)
            self._semantics.pulse()
            ways = place.moment.transitions()
            spent += len(start.network.processes) + len(place.moment.offers) + 2 * len(ways)
            for way in ways:
                loss = lost + self._cut_off(way, sources, wanted)
                gain = sum(move[:2] in wanted for move in way.action)
                movers = place.movers.union(move.process.slot for move in way.action)
                for delay in _delays(way, place.moment.now):
                    after = _Place(place.moment.next(delay, way), Hop(delay, way.action), place, movers)
                    if gain:
                        if not best or (loss, depth, -gain) < best[0]:
                            best, allowed = ((loss, depth, -gain), after), min(allowed, spent + _DETOUR_EFFORT)
                        break
                    if (key := self._key(after.moment)) not in seen:
                        seen.add(key)
                        new = {(slot, after.moment.cells[slot]) for slot in way.written} - values
                        values |= new
                        far = depth + _STALE * (not new) + _MOVER * len(movers)
                        heappush(waiting, (far, next(order), depth + 1, loss, after))
            if best and not best[0][0]:
                break
        self._wasted += 0 if best else spent
        return best[1] if best else None

    def _cut_off(self, way: Transition, sources: dict[Process, list[int]], wanted: set[Taking]) -> int:
        """How many wanted edges its processes can no longer get to."""
        lost = 0
        for process, edge, _ in way.action:
            if process in sources:
                before, after = (self._onward(process.template, at) for at in (edge.source, edge.target))
                if edge.source not in after:
                    lost += sum(at in before and at not in after for at in sources[process])
                    lost -= (process, edge) in wanted
        return lost

    def _key(self, moment: Moment) -> object:
        cells, clocks = moment.state
        return cells, tuple([min(value, self._cap) for value in clocks]) if self._is_capped else clocks


def _onward(template: Template, location: int) -> set[int]:
    """The locations that edges lead to from that one, and itself."""
    found, waiting = {location}, [location]
    while waiting:
        targets = {edge.target for edge in template.leaving[waiting.pop()]} - found
        found |= targets
        waiting += targets
    return found


def _delays(way: Transition, now: Time) -> Iterator[Time]:
    """As soon as it can be; and if it sets a clock, also as late."""
    yield (first := _early(way.window, now))
    if way.clocks_set and not way.window.is_endless and not way.window.last.side and way.window.last.at > first:
        yield tidy(Fraction(way.window.last.at))


def _early(window: Window, now: Time) -> Time:
    if window.first.side:
        for parts in _PARTS:
            if window.admits(delay := Fraction(floor((now + window.first.at) * parts) + 1, parts) - now):
                return tidy(delay)
    return window.earliest()
