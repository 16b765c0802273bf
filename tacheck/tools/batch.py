"""The queries that are asked together. They take turns, so that a hard one does not keep an easy one waiting."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from tacheck.base.errors import Error, RunError, Source, Span
from tacheck.language.loading import Loaded
from tacheck.language.syntax.queries import formula_text, is_statistical
from tacheck.language.typecheck.queries import Checked, check_formula
from tacheck.model.network import Network
from tacheck.native.budget import Budget, LimitReached, Progress
from tacheck.verify.answer import answer, questions_of
from tacheck.verify.portfolio.company import Company
from tacheck.verify.portfolio.effort import UNLIMITED, Account, Task
from tacheck.verify.portfolio.inquiry import Inquiry, Prepared
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import Question
from tacheck.verify.result import Result, Verdict

TURN = 3_000_000  # effort: a second or so, so that quick answers come in order
_MOST_HELD = 1 << 30  # bytes, by the queries that wait for their next turn
_NOTHING = "E<> false"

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

    @cached_property
    def prepared(self) -> Prepared:
        return Prepared(self.system.network)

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
    def __init__(self, index: int, formula: Span, total: Account):
        self.index, self.formula, self.account = index, formula, Account(total, 0)
        self.checked: Checked | None = None
        self.questions: list[Question] = []
        self.task: Task[Result] | None = None
        self.seconds, self.is_alone = 0.0, False


class _Batch:
    def __init__(self, verifier: Verifier, formulas: Sequence[Span], options: Options, progress: Listener | None):
        self._verifier, self._options, self._total = verifier, options, Account(None, UNLIMITED)
        self._entries = [_Entry(index, formula, self._total) for index, formula in enumerate(formulas)]
        self._waiting = deque(self._entries)
        self._company: Company | None = None
        self._budget = budget_for(verifier.system.checked, options, progress)

    def results(self) -> Iterator[tuple[int, Result]]:
        try:
            while self._waiting:
                entry = self._waiting.popleft()
                if (result := self._take_turn(entry)) is not None:
                    warnings = (*result.warnings, *self._verifier.system.checked.overflows.news())
                    yield entry.index, replace(result, seconds=round(entry.seconds, 3), warnings=warnings)
        finally:
            for entry in self._waiting:
                if entry.task:
                    entry.task.close()
            for entry in self._entries:
                self._leave(entry)

    def _take_turn(self, entry: _Entry) -> Result | None:
        budget, pool, entry.account.granted = self._budget, self._budget.pool, entry.account.spent + TURN
        if entry.is_alone or not self._waiting:
            entry.account.granted = UNLIMITED
        failures = budget.memory_failures
        try:
            result = budget.supervise(partial(self._resume, entry), entry.seconds)
        except MemoryError:
            result = Result(
                formula_text(entry.formula), Verdict.UNKNOWN, reason="memory ran out before the search began"
            )
        entry.seconds = budget.seconds
        if result is None:
            if pool.used > min(pool.limit // 4, _MOST_HELD):
                self._waiting.appendleft(entry)
            else:
                self._waiting.append(entry)
            return None
        was_crowded = pool.used > pool.limit // 8 or (self._company is not None and self._company.effort > 0)
        self._leave(entry)
        if (
            budget.memory_failures > failures
            and not result.dense
            and was_crowded
            and not (entry.is_alone or budget.is_over)
        ):
            entry.task, entry.is_alone = None, True  # at the end, with all the memory to itself
            self._waiting.append(entry)
            return None
        return result

    def _leave(self, entry: _Entry) -> None:
        if self._company and entry.questions:
            self._company.answered.update(entry.questions)
            for engine in self._verifier.prepared.engines.values():
                for question in entry.questions:
                    engine.forget(question)

    def _resume(self, entry: _Entry) -> Result | None:
        entry.task = entry.task or self._answer(entry)
        try:
            next(entry.task)
        except StopIteration as done:
            result: Result = done.value
            return result
        return None

    def _checked(self, entry: _Entry) -> Checked:
        if entry.checked is None:
            entry.checked = check_formula(entry.formula, self._verifier.system)
            entry.questions = questions_of(entry.checked.query, self._options)
        return entry.checked

    def _all_questions(self) -> list[Question]:
        for entry in self._waiting:
            with suppress(Error):  # it is reported in its own turn
                self._checked(entry)
        return [question for entry in self._entries for question in entry.questions]

    def _answer(self, entry: _Entry) -> Task[Result]:
        result, options = Result(formula_text(entry.formula), Verdict.UNKNOWN), self._options
        try:
            if is_statistical(entry.formula):
                from tacheck.statistical.answer import answer_by_sampling  # scipy is slow to import

                model = self._verifier.model
                return (yield from answer_by_sampling(entry.formula, model, options, self._budget, entry.account))
            query, network, warnings = self._checked(entry)
            result, prepared = replace(result, warnings=tuple(warnings), _kind=query.kind), self._verifier.prepared
            are_several = len(self._entries) > 1 or len(entry.questions) > 1
            if not self._company and are_several and options.order == "bfs" and options.uses("sharing"):
                self._company = Company(prepared.facts, self._all_questions, self._total)
            inquiry = Inquiry(prepared, options, self._budget, network, None if entry.is_alone else self._company)
            return (yield from answer(inquiry, query, entry.questions, result, entry.account))
        except LimitReached as limit:  # while the model was being analysed or compiled
            return replace(result, reason=str(limit))
        except Error as error:
            if not error._is_bad_input:
                return replace(result, reason=error.message, error=error)
            return replace(result, verdict=Verdict.ERROR, error=error)
