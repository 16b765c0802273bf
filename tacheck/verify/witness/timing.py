"""Finds the delays of a sequence of actions, or the constraints that make it impossible.

A clock's value is the time since it was last set, so each guard and invariant along a path bounds the difference of
two event times. Such a system is solved by longest paths, and is contradictory exactly if it has a positive cycle.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import filterfalse, islice, pairwise
from typing import NamedTuple

from tacheck.base.errors import RunError
from tacheck.model import code as c
from tacheck.model.interpreter.evaluate import Bound, Evaluator
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.interpreter.window import tidy
from tacheck.model.runs.path import Path
from tacheck.model.types import Other

_MOST_CASES = 64  # ways for a target to hold, of which each is solved by itself
_SHORT = 300  # hops: a longer path is not worth solving again for each event, to make its times whole


class Gap(NamedTuple):
    """time[a] - time[b] <= most, or < if strict. Event 0 is the start, and event n + 1 the end of hop n."""

    a: int
    b: int
    most: int
    strict: bool = False
    cause: c.Constraint | None = None


class Impossible(Exception):
    def __init__(self, causes: Iterable[c.Constraint | None]):
        self.causes = frozenset(filter(None, causes))


class Timing:
    """The constraints of one path. Those that come from a *false* guard, by broadcast or priority, are not here.

    If an action `fails`, on a counter that the search left out, the path is cut after it.
    """

    def __init__(self, semantics: Semantics, path: Path):
        self.path, self.semantics = path, semantics
        self.gaps: list[Gap] = []
        self.region_gaps: list[Gap] = []
        self._set_at: dict[int, tuple[int, int]] = {
            x: (0, start) for x, start in semantics.network.clock_starts.items()
        }
        self.last, self.fails = len(path.hops), False
        # Time only goes forwards, so a bound of an invariant that holds when it begins and ends holds in between.
        moment = semantics.at(semantics.initial())
        self.gaps += self._gaps(moment.invariants if path.hops else (), 1)
        for event, hop in enumerate(path.hops, 1):
            semantics.pulse()
            self.gaps += [Gap(event - 1, event, 0), *([Gap(event, event - 1, 0)] if moment.is_frozen else [])]
            try:
                effect = moment.effect(hop.action)
            except RunError:
                effect, self.last, self.fails = moment.effect(()), event, True
                self.path = path._replace(hops=path.hops[:event], loop=None)
            following, clocks_set = moment.next(0, effect), effect.clocks_set
            common = set(moment.invariants).intersection(following.invariants if event < self.last else ())
            lasting = {bound for bound in common if bound.left not in clocks_set and bound.right not in clocks_set}
            self.gaps += self._gaps(filterfalse(lasting.__contains__, moment.invariants), event)
            for offer in filter(None, map(moment.offer, hop.action)):
                self.gaps += self._gaps(offer.bounds, event)
            for clock, interval in (hop.intervals or {}).items():
                since, value = self.last_set(clock)
                below, is_fraction = interval // 2 * path.unit - value, bool(interval % 2)
                self.region_gaps.append(Gap(since, event, -below, is_fraction))
                self.region_gaps.append(Gap(event, since, below + is_fraction * path.unit, is_fraction))
            self._set_at.update({clock: (event, value) for clock, value in clocks_set.items()})
            self.gaps += self._gaps(filterfalse(lasting.__contains__, following.invariants), event)
            moment = following
            if self.fails:
                break
        self.end = moment  # its clocks mean nothing

    def last_set(self, clock: int) -> tuple[int, int]:
        """The event at which the clock was last set, and the value that it was given."""
        return self._set_at.get(clock, (0, 0))

    def _gaps(self, bounds: Iterable[Bound], event: int) -> Iterator[Gap]:
        for bound in bounds:
            (left, left_value), (right, right_value) = (
                (event, 0) if clock is None else self.last_set(clock) for clock in (bound.left, bound.right)
            )
            yield Gap(right, left, bound.value - left_value + right_value, bound.strict, bound.node)

    def reaching(self, target: c.Expr, more: Sequence[Gap], finest: int) -> Path:
        """Delays, as simple as may be, after which the target holds. Raises Impossible."""
        causes: set[c.Constraint] = set()
        try:
            cases = cases_of(target, self.end.evaluator())
        except RunError:
            cases = []
        solutions = []
        for case in cases:
            try:
                solutions.append(self.solve([*self._gaps(case, self.last), *more], finest))
            except Impossible as impossible:
                causes |= impossible.causes
        if not solutions:
            raise Impossible(causes)
        return min(solutions, key=lambda path: max(hop.delay.denominator for hop in path.hops))

    def solve(self, more: Sequence[Gap], finest: int = 1) -> Path:
        """The earliest times on the coarsest grid, of at least `finest` points to the unit, that has any."""
        gaps, points = [*self.gaps, *more], finest
        while isinstance(times := self._earliest(gaps, points), tuple):
            slack, strict = sum(gap.most for gap in times), sum(gap.strict for gap in times)
            if slack <= 0:
                raise Impossible(gap.cause for gap in times)
            points = -(-strict // slack)
        if points > finest == 1 and self.last <= _SHORT:
            times = self._rounded(gaps, points, times)
        delays = (Fraction(after - before, points) for before, after in pairwise(times))
        hops = [hop._replace(delay=tidy(delay)) for hop, delay in zip(self.path.hops, delays, strict=True)]
        return self.path._replace(hops=hops)

    def _rounded(self, gaps: list[Gap], points: int, times: list[int]) -> list[int]:
        """Put off to a whole time each event that allows it."""
        for event in range(1, len(times)):
            if times[event] % points and (event < self.last or times[event] > times[event - 1]):
                whole = times[event] // points + 1
                pinned = [*gaps, Gap(0, event, -whole), Gap(event, 0, whole)]
                later = self._earliest(pinned, points)
                if isinstance(later, list) and later[:event] == times[:event]:
                    gaps, times = pinned, later
        return times

    def _earliest(self, gaps: Sequence[Gap], points: int) -> list[int] | tuple[Gap, ...]:
        """The times, or a cycle of gaps that contradict each other."""
        count = self.last + 1
        pushes: list[list[Gap]] = [[] for _ in range(count)]
        for gap in gaps:
            pushes[gap.a].append(gap)
        times, reasons = [0] * count, dict[int, Gap]()
        waiting, queued, raised = deque(range(count)), [True] * count, 0
        while waiting:
            event = waiting.popleft()
            queued[event] = False
            for gap in pushes[event]:
                if (least := times[event] - gap.most * points + gap.strict) > times[gap.b]:
                    times[gap.b], reasons[gap.b], raised = least, gap, raised + 1
                    if raised % count == 0:
                        self.semantics.pulse()
                        if cycle := _cycle(reasons):
                            return cycle
                    if not queued[gap.b]:
                        queued[gap.b] = True
                        waiting.append(gap.b)
        return times


def cases_of(e: c.Expr, evaluator: Evaluator) -> list[list[Bound]]:
    """Some of the ways in which a predicate can hold at the end."""
    if isinstance(e, c.Constraint):
        return [[evaluator.bound(e)]]
    if e.type is not Other.TIMED or not isinstance(e, c.Logical | c.Quantified):
        return [[]] if isinstance(e, c.Deadlock) or evaluator.value(e) else []
    conjunction = e.op in ("&&", "forall")
    cases: list[list[Bound]] = [[]] if conjunction else []
    for part in evaluator.parts(e):
        own = cases_of(part, evaluator)
        cases = list(islice((a + b for a in cases for b in own) if conjunction else cases + own, _MOST_CASES))
        if not cases if conjunction else [] in own:
            return cases and [[]]
    return cases


def _cycle(reasons: dict[int, Gap]) -> tuple[Gap, ...]:
    first_seen_from: dict[int, int] = {}
    for start in reasons:
        event = start
        while event in reasons and event not in first_seen_from:
            first_seen_from[event], event = start, reasons[event].a
        if first_seen_from.get(event) == start:
            cycle = [reasons[event]]
            while cycle[-1].a != event:
                cycle.append(reasons[cycle[-1].a])
            return tuple(cycle)
    return ()
