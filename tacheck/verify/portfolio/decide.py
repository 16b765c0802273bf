"""Gives the rows of the table their turns, until one has an answer or none is left."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial

from tacheck.native.budget import LimitReached
from tacheck.verify import tuning
from tacheck.verify.engines.protocol import Declined
from tacheck.verify.portfolio import specs
from tacheck.verify.portfolio.known import Known
from tacheck.verify.portfolio.problem import Means, Problem
from tacheck.verify.portfolio.searcher import CountersMatter, Searcher
from tacheck.verify.portfolio.table import TABLE, Row, Shows, Stage
from tacheck.verify.portfolio.turns import UNLIMITED, Account, Job, Task, Turns, up_to_a_limit, within
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Question, is_monotone, measure_of

Ending = Conclusion | LimitReached | None


def decide(searcher: Searcher, question: Question, account: Account, known: Known | None = None) -> Task[Conclusion]:
    """A proven conclusion; or else that for whole delays, with a doubt. Raises LimitReached if there is not even that.

    `known` is kept up to date, and so tells what was found before a limit.
    """
    return _decide(Problem(searcher, known or Known(question), _decide_part), account)


def _decide_part(searcher: Searcher, question: Question, account: Account) -> Task[Conclusion]:
    return _decide(Problem(searcher, Known(question), None), account)


def _decide(problem: Problem, account: Account) -> Task[Conclusion]:
    try:
        if problem.options.order == "random" and measure_of(problem.question) is None:
            return (yield from _only_walk(problem, account))
        return (yield from _Portfolio(problem, account).run())
    except CountersMatter:
        exact = Problem(problem.searcher.with_counters_stored(), problem.known, problem.decide_part)
        try:
            return (yield from _decide(exact, account))
        finally:
            problem.searcher.states = max(problem.searcher.states, exact.searcher.states)
    except LimitReached as limit:
        if not (whole := problem.known.whole):
            raise
        return whole._replace(doubt=f"{whole.doubt}, and in the exact search {limit}")


def _only_walk(problem: Problem, account: Account) -> Task[Conclusion]:
    usual = tuning.WALKS_EFFORT * tuning.USUAL_WIDTH // max(problem.facts.width, tuning.USUAL_WIDTH)
    steps = problem.options.max_states or (UNLIMITED if problem.options.timeout else usual)
    means = Means(problem, problem.searcher.prepared.engines["states"])
    if found := (yield from within(steps, partial(specs.walks, means), account)):
        return found._replace(search="random walks")
    raise LimitReached(f"random walks of {steps:,} steps in all found nothing, which proves nothing")


class _Portfolio:
    """A job for each row that applies. In a batch, an exhaustive row of `states` has a second, on the shared search."""

    def __init__(self, problem: Problem, account: Account):
        self._problem, self._known, self._searcher = problem, problem.known, problem.searcher
        self._rows: dict[Job[Ending], Row] = {}
        self._shared: dict[str, Job[Ending]] = {}
        self._is_last_resort = False  # only rows are left that have had no share so far
        for row in self._applicable():
            engine = self._searcher.engines[row.engine or next(iter(self._searcher.engines))]
            if self._searcher.sharing and row.engine == "states" and row.shows is Shows.ANSWER:
                work = partial(self._work, row, Means(problem, engine, is_shared=True))
                self._rows[self._shared.setdefault(row.name, Job(work, account, partial(self._shared_share, row)))] = (
                    row
                )
            job = Job(partial(self._work, row, Means(problem, engine)), account, partial(self._own_share, row))
            self._rows[job], problem.running[row.name] = row, job.account
        self._turns = Turns(self._rows, account, tuning.SEARCH_TURNS)

    def _applicable(self) -> Iterator[Row]:
        options = self._problem.options
        for row in TABLE:
            has_engine = row.engine is None or row.engine in self._searcher.engines
            is_wanted = row.name not in options.without and (options.is_dense or row.stage is not Stage.DENSE)
            if has_engine and is_wanted and row.applies(self._problem):
                yield row

    def _work(self, row: Row, means: Means, account: Account) -> Task[Ending]:
        with suppress(Declined):
            return (yield from up_to_a_limit(partial(row.search, means), self._searcher.budget, account))
        return None

    # Shares

    def _share(self, row: Row) -> float:
        problem = self._problem
        if row.engine is None:
            others = (other for other in TABLE if other.engine and other.name in problem.running)
            return row.share(problem) * sum(map(self._share, others))
        if row.stage is Stage.DENSE and not self._known.whole:
            is_early = self._searcher.spread > tuning.TIMED_SPREAD and not problem.whole_delays_can_prove
            return tuning.EARLY_DENSE_SHARE * row.share(problem) if is_early else 0
        return max(row.share(problem), self._is_last_resort and row.shows is Shows.ANSWER)

    def _shared_share(self, row: Row) -> float:
        return self._share(row) if self._searcher.may_share(self._problem.question) and not self._waits(row) else 0

    def _waits(self, row: Row) -> bool:
        """No search gives way within one state. So if one can have very many actions, those that list few go first."""
        problem = self._problem
        first = (name for name in tuning.NARROW_START if name == "slices" or is_monotone(problem.question))
        is_early = any(problem.running[own].spent < tuning.NARROW_START[own] for own in first if own in problem.running)
        return row.name not in tuning.NARROW_START and is_early and problem.only_slices_are_narrow

    def _own_share(self, row: Row) -> float:
        """Beside a shared search, the question's own is a safeguard: it may be far smaller."""
        sharing, is_shared = self._searcher.sharing, row.name in self._shared and self._shared_share(row)
        return 0 if self._waits(row) else self._share(row) * (sharing.own_share if sharing and is_shared else 1)

    # Endings

    def run(self) -> Task[Conclusion]:
        limits: list[LimitReached] = []
        with closing(self._turns):
            while self._can_answer(after_limit=bool(limits)):
                job, ending = yield from self._turns.until_one_ends()
                row = self._end(job)
                if isinstance(ending, LimitReached):
                    limits += [ending] * (row.shows is Shows.ANSWER)
                elif ending and (ending.proof or not self._problem.options.is_dense):
                    return self._against_whole(ending)._replace(search=row.name)
                elif ending and not self._known.whole:
                    self._known.note_whole(ending._replace(search=row.name))
                    limits.clear()
                    for other in [other for other in self._turns.jobs if self._rows[other].stage is Stage.WHOLE]:
                        self._turns.cancel([other])
                        self._problem.running.pop(self._rows[other].name, None)
        if limits or not (whole := self._known.whole):
            raise next(reversed(limits), LimitReached("no search that was chosen can decide this query on this model"))
        is_undecidable = self._problem.facts.stopwatch
        why = "no method is left" if is_undecidable else "no grid that was tried is fine enough to decide it"
        return whole._replace(doubt=f"{whole.doubt}, and {why}")

    def _end(self, job: Job[Ending]) -> Row:
        row = self._rows[job]
        if (shared := self._shared.pop(row.name, None)) is not job:
            del self._problem.running[row.name]
            self._turns.cancel([shared] if shared else [])
        return row

    def _can_answer(self, *, after_limit: bool) -> bool:
        """A row that does not suit the model is still tried if the others lack a method, but not if they lack room."""
        left = [row for row in TABLE if row.shows is Shows.ANSWER and row.name in self._problem.running]
        self._is_last_resort = False  # so that the next line asks for their own shares
        self._is_last_resort = not after_limit and not any(map(self._share, left))
        return any(map(self._share, left))

    def _against_whole(self, proven: Conclusion) -> Conclusion:
        """If whole delays had the same answer, their run is the simpler, and what they saw by the way stands."""
        if not (whole := self._known.whole):
            return proven
        is_same = (proven.best, proven.values, proven.unbounded) == (whole.best, whole.values, False)
        if not is_same or (not proven.best and (proven.run is None) != (whole.run is None)):
            return proven._replace(needs_fractions=True)
        saw_dead_end = whole.saw_dead_end or proven.saw_dead_end
        return proven._replace(
            run=whole.run or proven.run, saw_time_stop=whole.saw_time_stop, saw_dead_end=saw_dead_end
        )
