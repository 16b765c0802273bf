"""One query, from its questions to its result. A verdict is proven, or asked for with whole delays, or unknown."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from math import ceil, floor

from tacheck.base.errors import Error, Remark
from tacheck.model.network import Kind, Query
from tacheck.model.runs.named import named
from tacheck.model.runs.run import Run
from tacheck.native.budget import LimitReached
from tacheck.verify.explain.answers import LONG_RUN, between_ticks, explain, time_lock_warning
from tacheck.verify.explain.instead import sampling_instead
from tacheck.verify.portfolio.decide import decide
from tacheck.verify.portfolio.known import Known
from tacheck.verify.portfolio.searcher import Searcher
from tacheck.verify.portfolio.turns import Account, Task
from tacheck.verify.proof import intervals
from tacheck.verify.proof.terms import Conclusion, together
from tacheck.verify.query.premise import premise_of
from tacheck.verify.query.question import Question, maximises, measures_time
from tacheck.verify.result import Between, Extreme, Result, Value, Verdict, WholeDelays

Decide = Callable[[Known], Conclusion]


class Answer:
    """Completes the result. `items` are as `questions_of` gives them. `under` decides them under a strategy."""

    def __init__(
        self,
        searcher: Searcher,
        query: Query,
        items: Sequence[Sequence[Question]],
        result: Result,
        under: Decide | None = None,
    ):
        self._under = under
        self._searcher, self._query, self._items, self._result = searcher, query, items, result
        self._known = {question: Known(question, self._tell, needs_run=not query.items) for question in chain(*items)}
        self._conclusions: dict[Question, Conclusion] = {}

    def run(self, account: Account) -> Task[Result]:
        searcher = self._searcher
        try:
            for question, known in self._known.items():
                conclusion = (
                    self._under(known) if self._under else (yield from decide(searcher, question, account, known))
                )
                self._conclusions[question] = conclusion
                if conclusion.run and conclusion.run.error:
                    return self.failed(conclusion.run)
                if searcher.options.is_dense and not conclusion.proof:
                    return self.so_far(f"nothing is proven for dense time: {conclusion.doubt}")
            if not self._query.items:
                return self._truth(self._conclusions[self._items[0][0]])
            return self._bounds() if self._query.kind is Kind.BOUNDS else self._extremes()
        except (LimitReached, MemoryError) as limit:
            cause = searcher.budget.out_of_memory() if isinstance(limit, MemoryError) else limit
        varied = ", ".join(f"{name} ({count:,})" for name, count in searcher.most_varied)
        result = self.so_far(
            f"{cause}" + f"; in a sample of the states, the most values were taken by {varied}" * bool(varied)
        )
        if result.verdict is not Verdict.UNKNOWN or self._under:
            return result
        return replace(result, explanations=tuple(sampling_instead(self._query, result.query, searcher.network)))

    def _with_run(self, run: Run | None) -> Result:
        is_shown = run and (run.error or self._searcher.options.trace != "none")
        trace = named(self._searcher.network, run) if run and is_shown else None
        return replace(self._result, states=self._searcher.states, trace=trace)

    def failed(self, run: Run) -> Result:
        result = self._with_run(run)
        assert run.error
        run.error.trace = result.trace
        return replace(result, verdict=Verdict.ERROR, error=run.error)

    def judged(self, verdict: Verdict, conclusion: Conclusion) -> Result:
        """The one place where a result is marked as proven."""
        result = replace(self._with_run(conclusion.run), verdict=verdict, search=conclusion.search)
        if conclusion.proof:
            return replace(result, dense=True, proof=str(conclusion.proof))
        return replace(result, reason=conclusion.doubt)

    # Without a proof

    def so_far(self, reason: str) -> Result:
        """Unknown, unless a run settles the verdict, and all that is in doubt is whether it is the best one."""
        run, so_far = self._best_known()
        if run and not self._query.items:
            reason = f"the run is real, but not known to be the {self._searcher.options.trace}: {reason}"
            return replace(self._truth(Conclusion(run, None, reason)), so_far=so_far)
        return replace(self._with_run(run), reason=reason, so_far=so_far)

    def _best_known(self) -> tuple[Run | None, WholeDelays | Between | None]:
        """Of the first item: the best run, and what is known."""
        known, query = [self._known[question] for question in self._items[0]], self._query
        if not query.items and not known[0].run:
            return None, known[0].whole and WholeDelays(self._verdict(is_found=False))
        if query.kind is Kind.BOUNDS:
            return None, None
        sign, offset = 1 if maximises(known[0].question) else -1, query.offsets[0] if query.items else 0
        runs = [(sign * own.value, own.run) for own in known if own.value is not None]
        proven = [self._conclusions.get(own.question) for own in known]
        proven = [done if done and done.proof else own.bound for own, done in zip(known, proven, strict=True)]
        runs += [
            (sign * done.best.value, done.run)
            for done in proven
            if done and done.run and done.best and done.best.attained
        ]
        reached, run = max(runs, key=lambda pair: pair[0], default=(None, None))
        is_bounded = all(each and not each.unbounded for each in proven)
        bound = max((sign * each.best.value for each in proven if each and each.best), default=None)
        ends = (None if reached is None else floor(reached), ceil(bound) if is_bounded and bound is not None else None)
        low, high = (
            None if end is None else sign * end + offset for end in ends[::sign]
        )  # of an inf, the bound is low
        return run, Between(low, high)

    def _tell(self) -> None:
        """What a terminal shows while the search goes on."""
        match self._best_known()[1]:
            case WholeDelays(verdict):
                self._searcher.budget.note = f"{verdict.value} with whole delays; searching dense time"
            case Between(low, high) if low is not None or high is not None:
                ends = (f"{words} {end:,}" for words, end in (("at least", low), ("at most", high)) if end is not None)
                self._searcher.budget.note = f"so far: {' and '.join(ends)}"

    # With an answer

    def _verdict(self, *, is_found: bool) -> Verdict:
        return Verdict.SATISFIED if is_found == self._query.found_means else Verdict.NOT_SATISFIED

    def _truth(self, conclusion: Conclusion) -> Result:
        searcher, query = self._searcher, self._query
        if conclusion.run and not conclusion.proof and not searcher.options.is_dense and conclusion.best:
            doubt = f"the run is real, but only known to be the {searcher.options.trace} among those with whole delays"
            conclusion = conclusion._replace(doubt=f"{doubt}: {conclusion.doubt}")
        result = self.judged(self._verdict(is_found=conclusion.run is not None), conclusion)
        if self._under:  # the explanations would speak of all runs
            return result
        with suppress(LimitReached, Error):  # the verdict stands without them
            result = replace(result, explanations=tuple(explain(searcher, query, self._items[0][0], conclusion)))
            if result.verdict is Verdict.SATISFIED and not conclusion.run:
                result = replace(result, warnings=(*result.warnings, *_vacuity_warnings(searcher, query, conclusion)))
        return result

    def _overall(self, run: Run | None) -> Conclusion:
        every = self._conclusions.values()
        doubt, search = next((each.doubt for each in every if each.doubt), None), next(iter(every)).search
        return Conclusion(run, together(each.proof for each in every), doubt, search=search)

    def _bounds(self) -> Result:
        values = []
        for item, offset, questions in zip(self._query.items, self._query.offsets, self._items, strict=True):
            own = [self._conclusions[question] for question in questions]
            for conclusion in (conclusion for conclusion in own if conclusion.period):
                which = "the values" if conclusion.proof else "with whole delays, the values"
                endless = f"make endlessly many intervals, which repeat every {conclusion.period:,}"
                raise LimitReached(f"{which} of {item.span.text} {endless}")
            are_whole = not (measures_time(questions[0]) and self._searcher.options.is_dense)
            ends: list[tuple[int, Extreme]] = []
            attained: list[tuple[bool, bool]] = []
            for low, high in intervals.united(chain(*(each.values or () for each in own)), are_whole=are_whole):
                ends.append((low // 2 + offset, "unbounded" if high is None else -(-high // 2) + offset))
                attained.append((low % 2 == 0, high is not None and high % 2 == 0))
            values.append(Value(item.span.text, tuple(ends) or None, tuple(attained) or False))
        return replace(self.judged(Verdict.SATISFIED, self._overall(None)), values=tuple(values))

    def _extremes(self) -> Result:
        sign, values = 1 if self._query.kind is Kind.SUP else -1, []

        def rank(case: Conclusion) -> tuple[bool, bool, int, bool]:
            best = case.best
            return case.unbounded, bool(best), sign * best.value if best else 0, bool(best and best.attained)

        winners = [max((self._conclusions[question] for question in own), key=rank) for own in self._items]
        for item, offset, winner in zip(self._query.items, self._query.offsets, winners, strict=True):
            best = winner.best
            value = Value(item.span.text, best.value + offset if best else None, bool(best and best.attained))
            values.append(replace(value, value="unbounded") if winner.unbounded else value)
        result = self.judged(Verdict.SATISFIED, self._overall(None if winners[0].unbounded else winners[0].run))
        explanations = [each for winner in winners for each in between_ticks(winner, is_optimum=True)]
        if winners[0].best and not winners[0].run:
            explanations.insert(0, LONG_RUN)
        return replace(result, values=tuple(values), explanations=tuple(explanations[:1]))


def _vacuity_warnings(searcher: Searcher, query: Query, conclusion: Conclusion) -> Iterator[Remark]:
    """What the search has seen by the way that may be the only reason why the query passes."""
    if conclusion.premise_never_holds and (premise := premise_of(query)):
        message = f"this passes only because {premise.text}"
        yield Remark(message, premise.holds.span, hint="`tacheck audit` may tell why")
    elif conclusion.saw_time_stop and query.kind is Kind.INVARIANTLY:
        warnings = list(time_lock_warning(searcher, query))
        if conclusion.saw_dead_end and not warnings:
            message = "time can stop in this model, and nothing happens after that"
            warnings.append(Remark(message, query.written.span, hint="`tacheck audit` shows where"))
        yield from warnings
