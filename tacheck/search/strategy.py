"""Answers a question by trying the plans that analysis/ allows, from the cheapest on, until one settles it."""

from __future__ import annotations

from collections.abc import Iterable

from tacheck.analysis.bounds import ENDLESS
from tacheck.analysis.soundness import Doubt
from tacheck.engines.budget import LimitReached
from tacheck.engines.states.search import Best, Outcome, Search
from tacheck.network.types import Other
from tacheck.proof.growth import can_grow_for_ever
from tacheck.query.spec import Aim, Clocks, Plan, Question
from tacheck.search.inquiry import Finding, Inquiry
from tacheck.search.refine import Refiner
from tacheck.trace.timing import Impossible

UNLIMITED = 2**60

# Effort is the number of states that a search has expanded or generated. A wide state counts for more.
DENSE_BUDGET = 12_000_000  # what `--time auto` spends on dense time, for a model of up to USUAL_WIDTH
USUAL_WIDTH = 50  # cells, plus 4 for each clock
FIRST_HELP = 40_000  # from here on, random walks and relaxed searches get their turns
HOPELESS_WIDTH = 1_000  # the nearer a state is to this, the less hope there is for an exhaustive search
WALKS_SHARE = 1 / 4  # ... and the nearer the steps of random walks come to this part of its effort
WORTH_KEEPING = 20_000  # states
MANY_VALUATIONS = 8  # for each assignment of locations and variables: then the clocks are what makes a search large


class TooCostly(Exception):
    """A question on the side, which only an explanation needs, is not worth more."""


class _Shortcuts:
    """Runs, one after another, searches that can find a run but prove nothing by finding none."""

    def __init__(self, inquiry: Inquiry, plans: Iterable[Plan]):
        self.inquiry, self._searches = inquiry, map(inquiry.search, plans)
        self._search: Search | None = None

    def advance(self, until_effort: int) -> Finding | None:
        while search := self._search or next(self._searches, None):
            self._search = search
            if search.run(until_effort) is not Outcome.EXHAUSTED:
                return None if search.outcome is Outcome.PAUSED else Finding(self.inquiry.run_of(search))
            self.inquiry.finish(search)
            self._search = None
        return None


class Strategy:
    def __init__(self, inquiry: Inquiry, question: Question, effort: int = UNLIMITED):
        self.inquiry, self.question, self.options, self.soundness = (
            inquiry,
            question,
            inquiry.options,
            inquiry.soundness,
        )
        network = inquiry.network
        self._width = max(len(network.slots) + 4 * len(network.clocks), USUAL_WIDTH)
        self._allowance = effort
        self._certifiable = True
        self._unit, self._last_effort = 1, 0

    def decide(self) -> Finding:
        question, options = self.question, self.options
        if options.order == "random" and question.aim is None:
            walks = self.inquiry.walks(question)
            walks.run(options.seed, options.max_states or (UNLIMITED if options.timeout else self._budget() // 4))
            if walks.outcome is Outcome.PAUSED:
                raise LimitReached(f"random walks of {walks.effort:,} steps in all found nothing, which proves nothing")
            return Finding(self.inquiry.run_of(walks))
        whole = None
        for plan in self.soundness.integer_plans(question, reduced=options.reduced):
            whole = self._settle(plan, self._allowance)
            if whole and (not whole.doubt or self._unit == 1):
                break
        if whole is None:
            raise TooCostly
        return self._in_dense_time(whole) if whole.doubt and options.time != "integer" else whole

    def _budget(self) -> int:
        return DENSE_BUDGET * USUAL_WIDTH // self._width

    def _in_dense_time(self, whole: Finding) -> Finding:
        if self.soundness.stopwatch:
            return whole
        if self.options.time == "auto":
            self._allowance = min(self._allowance, self._budget())
        try:
            plans = self.soundness.dense_plans(
                self.question, certifiable=self._certifiable, reduced=self.options.reduced
            )
            for plan in plans:
                if plan.clocks is Clocks.CLOSURE:
                    # It is no smaller than the search in integer time.
                    if self._last_effort < self._budget() // 4 and (found := self._try_closure(plan, whole)):
                        return found
                elif found := self._settle(plan, self._allowance):
                    differs = (found.run is None, found.best, found.unbounded) != (whole.run is None, whole.best, False)
                    return found._replace(needs_fractions=True) if differs else whole._replace(doubt=None)
            gave_up = "the exact search went past its budget, which --time dense lifts"
        except LimitReached as limit:
            if self.options.time == "dense":
                raise
            gave_up = f"in the exact search {limit}"
        return whole._replace(doubt=Doubt(f"{whole.doubt}, and {gave_up}"))

    def _try_closure(self, plan: Plan, whole: Finding) -> Finding | None:
        """It has every real run, and perhaps more. So it proves what it agrees with integer time about."""
        search = self.inquiry.search(plan._replace(horizon=max(whole.best.value if whole.best else 0, 1)))
        try:
            search.run(min(self._allowance, self._budget()) // 4)
            self._allowance -= search.effort
            self._certifiable = search.has_exits_everywhere
            if search.outcome is Outcome.PAUSED or (search.plan.question.seeks_dead_ends and not self._certifiable):
                return None
            complete = search.outcome is (
                Outcome.FOUND if self.question.aim is Aim.STEPS and whole.run else Outcome.EXHAUSTED
            )
            if complete and self._best(search) == whole.best:
                return whole._replace(doubt=None)
            if search.outcome is Outcome.FOUND and self.question.aim is None and not self.question.seeks_dead_ends:
                return Finding(self.inquiry.run_of(search), needs_fractions=True)
        except Impossible:
            pass
        finally:
            self.inquiry.finish(search)
        return None

    def _best(self, search: Search) -> Best | None:
        if self.question.aim is Aim.STEPS and search.outcome is Outcome.FOUND:
            return Best(sum(bool(hop.action) for hop in search.path().hops), attained=True)
        return search.best

    def _settle(self, plan: Plan, allowance: int) -> Finding | None:
        """None if this plan shows nothing, or not within the allowance."""
        if found := self._from_earlier_search(plan):
            return found
        while True:
            search = self.inquiry.search(plan)
            found = self._with_help(search, allowance)
            self._unit, self._last_effort = search.bounds.unit, search.effort
            self._allowance -= search.effort
            allowance -= search.effort
            if not found and search.outcome is not Outcome.PAUSED:
                if self._is_beyond_horizon(search):
                    run = self.inquiry.run_of(search)
                    if not plan.question.maximises or not can_grow_for_ever(run, search.bounds):
                        plan = plan._replace(
                            horizon=max(2 * plan.horizon, search.bounds.largest) + 8 * search.bounds.unit
                        )
                        self.inquiry.finish_all()
                        continue
                    found = Finding(run, unbounded=True)
                else:
                    found = self._conclude(search)
            self.inquiry.finish_all()
            return found

    def _is_beyond_horizon(self, search: Search) -> bool:
        bounds, best = search.bounds, search.best
        if bounds.measured is None or best is None or search.outcome is Outcome.FAULT:
            return False
        if max(best.value // bounds.unit, search.plan.horizon) >= ENDLESS:
            raise LimitReached(f"a clock went beyond {ENDLESS:,}")
        if self.question.maximises:
            return search.outcome is Outcome.FOUND
        return bounds.measured in bounds.differences and best.value >= search.plan.horizon

    def _with_help(self, search: Search, allowance: int) -> Finding | None:
        """Run the search. While it grows, give the other ways a share of the effort; one may find an answer."""
        inquiry, plan = self.inquiry, search.plan
        refiner, walks = Refiner(inquiry, plan), None
        is_first = plan.clocks is Clocks.INTEGER and self.options.order == "bfs"
        shortcuts = self.soundness.shortcuts(plan.question, dense=self.options.time != "integer") if is_first else ()
        shortcut = _Shortcuts(inquiry, shortcuts)
        mark = FIRST_HELP if self.options.reduced else UNLIMITED
        while search.run(min(mark, allowance)) is Outcome.PAUSED and mark < allowance:
            is_timing = search.bounds.clocks and search.valuations_per_state() > MANY_VALUATIONS
            if is_timing and (found := shortcut.advance(mark // 2) or refiner.advance(min(2 * mark, allowance))):
                return found
            if is_first and plan.question.aim is None:
                walks = walks or inquiry.walks(plan.question)
                share = min(self._width / HOPELESS_WIDTH, 1) * WALKS_SHARE
                if walks.run(self.options.seed, int(mark * share)) is not Outcome.PAUSED:
                    return Finding(inquiry.run_of(walks))
            mark *= 3
        return None

    def _conclude(self, search: Search) -> Finding | None:
        plan, outcome, question = search.plan, search.outcome, self.question
        certified = self._certifiable = search.has_exits_everywhere and self.soundness.can_certify
        if outcome is Outcome.CYCLE and not self.soundness.cycle_is_real(plan):
            return None
        if outcome is Outcome.FAULT or (outcome is not Outcome.EXHAUSTED and question.aim is None):
            return Finding(self.inquiry.run_of(search))
        if not self.soundness.is_thorough(plan, certified=certified):
            return None
        doubt = self.soundness.doubt(plan, certified=certified)
        could_prove = doubt and not self.soundness.doubt(plan, certified=True) and question.aim is None
        if could_prove and search.has_common_exits():
            doubt = None
        best = self._best(search)
        if plan.clocks is Clocks.INTEGER and self._is_plain(plan) and search.stored >= WORTH_KEEPING:
            self.inquiry.compiled.explored = search
        return Finding(best and self.inquiry.run_of(search, best), doubt, best, saw_time_stop=search.saw_time_stop)

    def _is_plain(self, plan: Plan) -> bool:
        """A search for a clock-free target, if it is exhaustive, stores the same states whatever the target is."""
        question = plan.question
        timeless = question.target is not None and question.target.type is not Other.TIMED
        return timeless and question.stay is None and question.aim is None and self.options.reduced

    def _from_earlier_search(self, plan: Plan) -> Finding | None:
        inquiry, search = self.inquiry, self.inquiry.compiled.explored
        if search is None or plan.clocks is not Clocks.INTEGER or not self._is_plain(plan):
            return None
        if self.options.order != "bfs" or search.stored > (self.options.max_states or UNLIMITED):
            return None
        if not search.forgotten <= self.soundness.forgotten(plan):
            return None
        inquiry.searches.append(search)
        self._unit = search.bounds.unit
        if search.answer_another(inquiry.predicates(plan.question), plan, inquiry.budget) is Outcome.EXHAUSTED:
            return Finding(None, self.soundness.doubt(plan, certified=False), saw_time_stop=search.saw_time_stop)
        return Finding(inquiry.run_of(search))
