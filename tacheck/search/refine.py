"""Searches with most clock constraints ignored, and takes back only those that turn out to matter.

Ignoring a constraint only adds runs. So if the target is out of reach without it, it is out of reach; and if the path
found can be given delays, it is real. Otherwise the constraints that contradict each other on that path are heeded
from then on. Many properties rest on a few constraints, and then the size of the other constants no longer matters.
"""

from __future__ import annotations

from tacheck.engines.states.search import Best, Outcome, Search
from tacheck.network import code as c
from tacheck.query.spec import Aim, Clocks, Plan
from tacheck.search.inquiry import Finding, Inquiry
from tacheck.trace.timing import Impossible

_SET_UP_EFFORT = 2_000


class Refiner:
    def __init__(self, inquiry: Inquiry, plan: Plan):
        self.inquiry, self.exact = inquiry, plan
        self._kept: frozenset[c.Constraint] = frozenset()
        self._clocks = plan.clocks if inquiry.soundness.negated else Clocks.CLOSURE
        self._search: Search | None = None
        self._spent = 0
        self._given_up = False

    def advance(self, until_effort: int) -> Finding | None:
        inquiry, question = self.inquiry, self.exact.question
        while not self._given_up and self._spent < until_effort:
            if self._search is None:
                plan = inquiry.soundness.relaxation(question, self._kept, self._clocks)
                plan = plan or inquiry.soundness.untimed(question)
                if plan is None or not plan.ignored:
                    break
                self._search = inquiry.search(plan)
            search = self._search
            if search.run(until_effort - self._spent) is Outcome.PAUSED and search.has_exits_everywhere:
                return None
            try:
                return self._conclude(search)
            except Impossible as impossible:
                self._heed(impossible.causes & search.plan.ignored)
            finally:
                self._spent += search.effort + _SET_UP_EFFORT
                self._search = None
                inquiry.finish(search)
        return None

    def _heed(self, causes: frozenset[c.Constraint]) -> None:
        """With nothing new to blame, the path only works because strict bounds were read as closed."""
        self._kept |= causes
        if not causes:
            self._given_up = self._clocks is self.exact.clocks
            self._clocks = self.exact.clocks

    def _conclude(self, search: Search) -> Finding | None:
        if search.plan.question.asks_deadlock:  # no path shows what to take back, so there is one attempt
            self._given_up = True
            is_proof = search.outcome is Outcome.EXHAUSTED and search.has_exits_everywhere
            return Finding(None) if is_proof else None
        doubt, best = self.inquiry.soundness.doubt(search.plan, certified=False), search.best
        if search.outcome is Outcome.EXHAUSTED and best is None:
            return Finding(None, doubt)
        run = self.inquiry.run_of(search, best)
        if not run.is_whole and (self.inquiry.options.time == "integer" or doubt):
            raise Impossible(())
        if search.plan.question.aim is Aim.STEPS:
            best = Best(sum(step.transition is not None for step in run.steps), attained=True)
        return Finding(run, doubt if search.plan.question.aim else None, best)
