"""The queries that are asked together. They take turns, so that a hard one does not keep an easy one waiting."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, product, starmap
from typing import TYPE_CHECKING

from tacheck.base.errors import Error, RunError, Source, Span
from tacheck.language.loading import Loaded
from tacheck.language.syntax.queries import formula_text, is_about_games, is_statistical, is_strategic, without_under
from tacheck.language.typecheck.queries import Checked, check_formula, require_prices
from tacheck.model.network import Network
from tacheck.native.budget import Budget, LimitReached, Progress
from tacheck.verify import tuning
from tacheck.verify.answer import Answer
from tacheck.verify.portfolio.searcher import Prepared, Searcher
from tacheck.verify.portfolio.sharing import Sharing
from tacheck.verify.portfolio.turns import Account, Job, Task, Turns, finish
from tacheck.verify.query.asking import questions_of
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import Question, counts_cost
from tacheck.verify.result import Result, Verdict

_NOTHING = "E<> false"

if TYPE_CHECKING:
    from tacheck.verify.games.answer import Games
    from tacheck.verify.games.definitions import Definitions

Listener = Callable[[Progress], None]


def budget_for(network: Network, options: Options, progress: Listener | None) -> Budget:
    return Budget(
        timeout=options.timeout,
        max_states=options.max_states,
        max_memory=options.max_memory,
        threads=1 if network.imports else options.threads,  # a library may keep a state
        progress=progress,
    )


class Verifier:
    """Answers the queries of one model, which it compiles when the first one needs that."""

    def __init__(self, model: Loaded):
        self.model, self.system = model, model.system
        self.strategic: list[Span] = []  # the queries so far that may have defined a strategy
        self.unfinished: dict[int, Result] = {}  # after Ctrl-C: what was known of the queries that had begun

    @cached_property
    def prepared(self) -> Prepared:
        return Prepared(self.system.network)

    @cached_property
    def definitions(self) -> Definitions:
        from tacheck.verify.games.definitions import Definitions

        return Definitions(self.model)

    def games(self, options: Options, budget: Budget) -> Games:
        from tacheck.verify.games.answer import Games  # numpy is slow to import

        return Games(self.model, self.prepared, self.definitions, options, budget)

    def answer_all(
        self, formulas: Sequence[Span], options: Options, progress: Listener | None = None
    ) -> Iterator[tuple[int, Result]]:
        """Each result as soon as it is known, with its query's index. Whatever goes wrong is in the result."""
        return _Batch(self, formulas, options, progress).results()

    def answer(self, formula: Span, options: Options, progress: Listener | None = None) -> Result:
        ((_, result),) = self.answer_all([formula], options, progress)
        return result

    def with_its_run(self, error: RunError) -> RunError:
        """For a failure that was met outside a query: a failure with a run that leads to it, if that is quick."""
        result = self.answer(Span(Source("", _NOTHING), 0, len(_NOTHING)), Options(timeout=10))
        return result.error if isinstance(result.error, RunError) else error


class _Entry:
    """A query, and what it has used of its limits in the turns so far."""

    def __init__(self, index: int, formula: Span):
        self.index, self.formula = index, formula
        self.checked: Checked | None = None
        self.items: list[list[Question]] = []
        self.earlier = 0  # how many of the verifier's strategic queries come before it
        self.answer: Answer | None = None  # while it is under way
        self.seconds, self.note = 0.0, ""

    @property
    def questions(self) -> list[Question]:
        return list(chain(*self.items))


class _Batch:
    def __init__(self, verifier: Verifier, formulas: Sequence[Span], options: Options, progress: Listener | None):
        self._verifier, self._options, self._total = verifier, options, Account()
        self._entries = [_Entry(index, formula) for index, formula in enumerate(formulas)]
        self._sharing: Sharing | None = None
        self._games: Games | None = None
        for entry in self._entries:
            entry.earlier = len(verifier.strategic)
            verifier.strategic += [entry.formula] * is_strategic(entry.formula)
        self._budget = budget_for(verifier.system.checked, options, progress)

    def results(self) -> Iterator[tuple[int, Result]]:
        """A query that ran out of memory while the others held much of it is tried again at the end, alone."""
        budget, crowded_out = self._budget, []
        jobs = {Job(partial(self._supervised, entry, shares=True), self._total): entry for entry in self._entries}
        try:
            with closing(Turns(jobs, self._total, tuning.QUERY_TURNS)) as turns:
                while turns.jobs:
                    job, (result, lacked_memory) = finish(turns.until_one_ends())
                    was_crowded = budget.pool.used > budget.pool.limit // 8 or (self._sharing and self._sharing.effort)
                    self._leave(jobs[job])
                    if lacked_memory and was_crowded and not result.dense and not budget.is_over:
                        crowded_out.append(jobs[job])
                    else:
                        yield self._finished(jobs[job], result)
            for entry in crowded_out:
                yield self._finished(entry, finish(self._supervised(entry, Account(), shares=False))[0])
        except KeyboardInterrupt:
            begun = [(entry, entry.answer.so_far("interrupted")) for entry in self._entries if entry.answer]
            self._verifier.unfinished = dict(starmap(self._finished, begun))
            raise
        finally:
            for entry in self._entries:
                self._leave(entry)
            if self._games:
                self._games.solver.close()

    def _finished(self, entry: _Entry, result: Result) -> tuple[int, Result]:
        warnings = (*result.warnings, *self._verifier.system.checked.overflows.news())
        return entry.index, replace(result, seconds=round(entry.seconds, 3), warnings=warnings)

    def _supervised(self, entry: _Entry, account: Account, *, shares: bool) -> Task[tuple[Result, bool]]:
        """Each turn runs under the query's own limits. Gives also whether memory ran out in the last one."""
        budget, pool = self._budget, self._budget.pool
        task = self._answer(entry, account, shares=shares)
        while True:
            budget.note, failures = entry.note, budget.memory_failures
            try:
                result = budget.supervise(partial(_resume, task), entry.seconds)
            except MemoryError:
                reason = "memory ran out before the search began"
                result = Result(formula_text(entry.formula), Verdict.UNKNOWN, reason=reason)
            entry.seconds, entry.note = budget.seconds, budget.note
            if result is not None:
                return result, budget.memory_failures > failures
            if pool.used > min(pool.limit // 4, tuning.MOST_HELD):  # too much to hold while the others search
                account.granted = 2 * account.spent
            else:
                try:
                    yield
                except GeneratorExit:  # not after Ctrl-C, when its thread may still be in the task
                    task.close()
                    raise

    def _leave(self, entry: _Entry) -> None:
        entry.answer = None
        if self._sharing and entry.items:
            self._sharing.answered.update(entry.questions)
            for engine, question in product(self._verifier.prepared.engines.values(), entry.questions):
                engine.forget(question)

    def _checked(self, entry: _Entry) -> Checked:
        if entry.checked is None:
            checked = check_formula(entry.formula, self._verifier.system)
            items = questions_of(checked.query, self._options)
            if counts_cost(items[0][0]):
                require_prices(self._verifier.system, entry.formula)
            entry.checked, entry.items = checked, items
        return entry.checked

    def _all_questions(self) -> list[Question]:
        for entry in self._entries:
            with suppress(Error):  # it is reported in its own turn
                self._checked(entry)
        return [question for entry in self._entries for question in entry.questions]

    def _answer(self, entry: _Entry, account: Account, *, shares: bool) -> Task[Result]:
        result, options = Result(formula_text(entry.formula), Verdict.UNKNOWN), self._options
        try:
            if is_about_games(entry.formula):
                return self._about_games(entry, result)
            if is_statistical(entry.formula):
                from tacheck.statistical.answer import answer_by_sampling  # numpy is slow to import

                model = self._verifier.model
                return (yield from answer_by_sampling(entry.formula, model, options, self._budget, account))
            query, warnings = self._checked(entry)
            result, prepared = replace(result, warnings=tuple(warnings), _kind=query.kind), self._verifier.prepared
            are_several = len(self._entries) > 1 or len(entry.questions) > 1
            if not self._sharing and are_several and options.order == "bfs" and options.uses("sharing"):
                self._sharing = Sharing(prepared.facts, self._all_questions, self._total)
            searcher = Searcher(prepared, options, self._budget, self._sharing if shares else None)
            entry.answer = Answer(searcher, query, entry.items, result)
            return (yield from entry.answer.run(account))
        except LimitReached as limit:  # while the model was being analysed or compiled
            return replace(result, reason=str(limit))
        except Error as error:
            if not error._is_bad_input:
                return replace(result, reason=error.message, error=error)
            return replace(result, verdict=Verdict.ERROR, error=error)

    def _about_games(self, entry: _Entry, result: Result) -> Result:
        """It takes no turns, as each such query may need what the one before it has solved or saved."""
        verifier, earlier = self._verifier, self._verifier.strategic[: entry.earlier]
        self._games = games = self._games or verifier.games(self._options, self._budget)
        if not is_statistical(entry.formula):
            return games.answer(entry.formula, earlier, result)
        from tacheck.statistical.under import answer_under

        strategies = [
            games.definitions.named(name, earlier) if name else None for name in without_under(entry.formula)[1]
        ]
        return answer_under(entry.formula, verifier.model, games, strategies, self._options, self._budget)


def _resume(task: Task[Result]) -> Result | None:
    try:
        next(task)
    except StopIteration as done:
        result: Result = done.value
        return result
    return None
