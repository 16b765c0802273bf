"""Answers a question: first for whole delays, and if that proves nothing, for dense time.

In each stage every engine goes through the specs that it accepts, and they take turns until one has a conclusion. When
that takes long, cheaper searches that may settle the question get turns too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from tacheck.native.budget import LimitReached
from tacheck.verify.engines.protocol import Declined, Engine
from tacheck.verify.portfolio.effort import UNLIMITED, Account, Attempt, Runner, Task, race, within
from tacheck.verify.portfolio.inquiry import Inquiry
from tacheck.verify.portfolio.refine import refine
from tacheck.verify.portfolio.slices import Slices
from tacheck.verify.portfolio.specs import dense_specs, guided, shortcuts, whole_specs, with_stopwatches
from tacheck.verify.proof.conclude import can_prove
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Question
from tacheck.verify.query.spec import Clocks, Spec
from tacheck.verify.witness.timing import Impossible

DENSE_BUDGET = 12_000_000  # the effort that `--time auto` gives each engine for dense time, up to USUAL_WIDTH
USUAL_WIDTH = 50  # cells, plus 4 for each clock; a wider state takes longer for the same effort
HOPELESS_WIDTH = 1_000  # the nearer a state is to this, the less hope there is for an exhaustive search
WALKS_SHARE = 1 / 4  # ... and the nearer the steps of random walks come to this part of its effort
GUIDED_SHARE, _SOON = 1 / 2, 30_000
MANY_VALUATIONS = 8  # for each assignment of locations and variables: then the clocks are what makes a search large


def decide(inquiry: Inquiry, question: Question, account: Account) -> Task[Conclusion | None]:
    """Always a conclusion, or LimitReached."""
    runners = [Runner(partial(_directly, inquiry, question), lambda: 1, decisive=True)]
    if inquiry.options.reduced and inquiry.options.order != "random":
        slices = Slices(inquiry, question, _directly)
        runners.append(Runner(slices.attempt, slices.share))
    return race(runners, inquiry.budget, account)


def _directly(inquiry: Inquiry, question: Question, account: Account) -> Task[Conclusion | None]:
    return _Schedule(inquiry, question).decide(account)


class _Schedule:
    def __init__(self, inquiry: Inquiry, question: Question):
        self.inquiry, self.question, self.options, self.facts = inquiry, question, inquiry.options, inquiry.facts
        self._width = max(len(inquiry.network.slots) + 4 * len(inquiry.network.clocks), USUAL_WIDTH)
        self._budget = DENSE_BUDGET * USUAL_WIDTH // self._width
        self._walk = Spec(question, order="random", seed=self.options.seed)

    def decide(self, account: Account) -> Task[Conclusion | None]:
        if self.options.order == "random" and self.question.aim is None:
            return (yield from self._only_walk(account))
        before, specs = account.spent, list(whole_specs(self.facts, self.question, self.options))
        runners = self._runners(specs, None, UNLIMITED, Clocks.INTEGER)
        if self.options.time != "integer" and not can_prove(self.facts, specs[-1]):
            runners += self._ahead()
        whole = yield from race(runners, self.inquiry.budget, account)
        assert whole
        if whole.proof or self.options.time == "integer":
            return whole
        return (yield from self._in_dense_time(whole, account.spent - before, account))

    def _only_walk(self, account: Account) -> Task[Conclusion | None]:
        steps = self.options.max_states or (UNLIMITED if self.options.timeout else self._budget // 4)
        engine = next(engine for engine in self.inquiry.prepared.engines.values() if engine.accepts(self._walk))
        if found := (yield from within(steps, partial(self.inquiry.attempt, engine, self._walk), account)):
            return found
        raise LimitReached(f"random walks of {steps:,} steps in all found nothing, which proves nothing")

    def _in_dense_time(self, whole: Conclusion, effort: int, account: Account) -> Task[Conclusion]:
        specs = list(dense_specs(self.facts, self.question, self.options))
        if not specs:
            return (yield from self._seek_fractions(account)) or whole
        if effort >= self._budget:  # the closure is no smaller than the search that took so long
            specs = [spec for spec in specs if not spec.is_relaxed]
        most = self._budget if self.options.time == "auto" else UNLIMITED
        runners = self._runners(specs, whole, most, Clocks.REGIONS)
        before = account.spent
        try:
            if dense := (yield from race(runners, self.inquiry.budget, account)):
                is_same = (dense.best, dense.values, dense.unbounded) == (whole.best, whole.values, False)
                if is_same and (dense.run is None) == (whole.run is None):
                    seen = whole.saw_dead_end or dense.saw_dead_end
                    return dense._replace(run=whole.run, saw_time_stop=whole.saw_time_stop, saw_dead_end=seen)
                return dense._replace(needs_fractions=True)
            gave_up = "the exact search went past its budget, which --time dense lifts"
            if account.spent - before < most:
                gave_up = "no grid that was tried is fine enough to decide it"
        except LimitReached as limit:
            if self.options.time == "dense":
                raise
            gave_up = f"in the exact search {limit}"
        return whole._replace(doubt=f"{whole.doubt}, and {gave_up}")

    def _seek_fractions(self, account: Account) -> Task[Conclusion | None]:
        specs = with_stopwatches(self.facts, self.question, self.options)
        for engine in self.inquiry.engines:
            with suppress(LimitReached):
                if found := (
                    yield from within(self._budget // 8, partial(self._in_turn, engine, specs, None), account)
                ):
                    return found._replace(needs_fractions=True)
        return None

    def _runners(self, specs: list[Spec], whole: Conclusion | None, most: int, exact: Clocks) -> list[Runner]:
        """The first engine searches twice: with the other questions, and to be safe also without them."""
        inquiry, (first, *others), can_ride = self.inquiry, self.inquiry.engines, self.inquiry.company is not None

        def exhaustive(engine: Engine, share: Callable[[], float]) -> Runner:
            return Runner(partial(within, most, partial(self._in_turn, engine, specs, whole)), share, decisive=True)

        def ride(account: Account) -> Task[Conclusion | None]:
            nonlocal can_ride
            try:
                with suppress(Declined):
                    if inquiry.may_share(self.question):
                        return (
                            yield from within(most, partial(self._in_turn, first, specs, whole, rides=True), account)
                        )
                return None
            finally:
                can_ride = False

        def rides() -> bool:
            return can_ride and inquiry.may_share(self.question)

        def own_share() -> float:
            return inquiry.company.hedge if inquiry.company and rides() else self._share(first)

        return [
            *([Runner(ride, rides)] if can_ride else []),
            exhaustive(first, own_share),
            *self._helpers(exact),
            *(exhaustive(engine, partial(self._share, engine)) for engine in others),
        ]

    def _ahead(self) -> Iterator[Runner]:
        """Where whole delays will prove nothing, dense time need not wait for them: it may well be the cheaper."""

        def share(engine: Engine) -> float:
            return self._if_timing(self._share(engine) / 8)

        specs = list(dense_specs(self.facts, self.question, self.options))
        for engine in self.inquiry.engines:
            yield Runner(partial(self._in_turn, engine, specs, None), partial(share, engine))

    def _if_timing(self, share: float) -> float:
        return share * (self.inquiry.clock_values_per_state > MANY_VALUATIONS)

    def _share(self, engine: Engine) -> float:
        return engine.share(self.inquiry.clock_values_per_state) if len(self.inquiry.engines) > 1 else 1

    def _in_turn(
        self, engine: Engine, specs: Iterable[Spec], whole: Conclusion | None, account: Account, *, rides: bool = False
    ) -> Task[Conclusion | None]:
        for spec in filter(engine.accepts, specs):
            attempt: Attempt = partial(
                self.inquiry.ride if rides else self.inquiry.attempt,
                engine,
                spec._replace(cap=whole.best.value + 1 if whole and whole.best else 0),
                is_typical=engine is self.inquiry.engines[0] and not spec.ends_only,
                only_to_prove=spec.clocks is not Clocks.INTEGER and not spec.ends_only,
                known=whole,
            )
            with suppress(Impossible):
                if found := (yield from within(self._budget // 4 if spec.is_relaxed else UNLIMITED, attempt, account)):
                    return found
        return None

    def _helpers(self, exact: Clocks) -> Iterator[Runner]:
        inquiry, question, engine = self.inquiry, self.question, self.inquiry.engines[0]
        if not self.options.reduced:
            return

        any_run_will_do = exact is Clocks.INTEGER and self.options.order == "bfs" and question.aim is None
        if any_run_will_do:
            specs = shortcuts(self.facts, question, self.options)
            yield Runner(partial(self._in_turn, engine, specs, None), partial(self._if_timing, 1 / 2))
        yield Runner(partial(refine, inquiry, engine, question, exact), partial(self._if_timing, 2))
        if any_run_will_do:
            yield self._guided(engine)
        if any_run_will_do and engine.accepts(self._walk):
            share = min(self._width / HOPELESS_WIDTH, 1) * WALKS_SHARE
            yield Runner(partial(inquiry.attempt, engine, self._walk), lambda: share)

    def _guided(self, engine: Engine) -> Runner:
        """If heading for the target helps at all, it mostly does so soon."""
        spent = Account(None, 0)

        def attempt(account: Account) -> Task[Conclusion | None]:
            nonlocal spent
            spent = account
            return self._in_turn(engine, guided(self.facts, self.question, self.options), None, account)

        return Runner(attempt, lambda: GUIDED_SHARE if spent.spent < _SOON else GUIDED_SHARE / 24)
