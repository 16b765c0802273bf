"""Looks closer at an edge that is never taken: does its guard ever hold, and what stops it in one state?"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tacheck.base.errors import Error
from tacheck.model import code as c
from tacheck.model.interpreter.semantics import Moment, Semantics
from tacheck.model.network import Edge, Process
from tacheck.model.runs.named import Trace, named
from tacheck.native.budget import LimitReached
from tacheck.tools.audit.survey import Survey, at, joined
from tacheck.verify import tuning
from tacheck.verify.explain.blocked import blocked_edges
from tacheck.verify.explain.holds import Hold, holds_against
from tacheck.verify.explain.nearness import guard_of
from tacheck.verify.portfolio.turns import Account, Task, within
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Reach


class Probe(NamedTuple):
    """The trace ends in the edge's source, with the guard true if it ever is. `blocked` says what stops it there."""

    guard_holds: bool | None = None  # at some time in its source; None if that is not known
    trace: Trace | None = None
    blocked: str | None = None
    waits_for: tuple[Hold, ...] = ()  # what does not leave the guard the time that it needs


class Prober:
    def __init__(self, survey: Survey, count: int):
        least, per_state = tuning.PROBES_EFFORT
        self._effort = max(least, per_state * survey.states // max(count, 1))
        self._survey, self._options = survey, replace(survey.options, time="auto")
        self._semantics = Semantics(survey.network, survey.budget.check_time)
        self._arrivals: dict[tuple[Process, int], Conclusion | None] = {}

    def _find(self, target: c.Expr, account: Account) -> Task[Conclusion | None]:
        account.spend(tuning.PROBE_EFFORT)
        with suppress(LimitReached, Error):  # the finding stands without it
            ask = partial(self._survey.ask, Reach(target), searcher=self._survey.searcher(self._options))
            return (yield from within(self._effort, ask, account))
        self._survey.budget.check_time()
        self._survey.budget.pool.full = False
        return None

    def probe(self, process: Process, edge: Edge, account: Account) -> Task[Probe]:
        there, found, guard_holds = at(process, edge.source), None, None if edge.guard else True
        if edge.guard:
            found = yield from self._find(joined("&&", [there, guard_of(process, edge)]), account)
            is_as_sure = found and (found.proof or not self._survey.never.get((process, edge), found).proof)
            guard_holds = bool(found.run) if found and is_as_sure else None
        if not (found and found.run):
            if (process, edge.source) not in self._arrivals:
                self._arrivals[process, edge.source] = yield from self._find(there, account)
            found = self._arrivals[process, edge.source]
        if not (found and found.run):
            return Probe(guard_holds)
        end = self._semantics.at(found.run.final)
        possible = {(move.process, move.edge) for transition in end.transitions() for move in transition.action}
        self._survey.note_fired(possible)  # whole delays may have missed one
        if (process, edge) in self._survey.fired:
            return Probe(guard_holds)
        reason = next(blocked_edges(end, [process], only=[(process, edge)])).reason
        waits_for = _waits_for(end, process, edge)
        if waits_for and end.is_frozen and all(hold.process is not process for hold in waits_for):
            return Probe(guard_holds, waits_for=waits_for)  # that another process is in a hurry just now says little
        return Probe(guard_holds, named(self._survey.network, found.run), reason, waits_for)


def _waits_for(end: Moment, process: Process, edge: Edge) -> tuple[Hold, ...]:
    for offer in (offer for offer in end.offers if offer.move[:2] == (process, edge)):
        if not (window := end.window(offer.bounds)).is_empty and window.first > end.delays.last:
            return tuple(holds_against(end, offer))
    return ()
