"""One audit: its searches take turns, within one set of limits, and whatever they have found by the end is kept."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from tacheck.base.errors import Error, Remark, RunError, Span, UnsupportedError
from tacheck.language.typecheck.queries import check_formula
from tacheck.native.budget import Budget, LimitReached
from tacheck.tools.audit.findings import Audit, Finding
from tacheck.tools.audit.gaps import Gaps
from tacheck.tools.audit.stops import Stops
from tacheck.tools.audit.survey import Survey
from tacheck.tools.audit.vacuity import Vacuity
from tacheck.tools.audit.words import listed
from tacheck.tools.batch import Listener, Verifier, budget_for
from tacheck.verify import tuning
from tacheck.verify.portfolio.turns import Account, Job, Task, Turns, Work, finish, up_to_a_limit
from tacheck.verify.query.options import Options

# The search for time-locks often shows the rest by the way, so it goes first and gets the largest share.
_TIME_LOCKS, _COVERAGE, _DEADLOCKS, _QUERIES = (
    "time-locks",
    "unused locations and edges",
    "deadlocks",
    "vacuous queries",
)
_SHARES = {_TIME_LOCKS: 2}


def audit(
    verifier: Verifier,
    formulas: Sequence[Span],
    options: Options,
    progress: Listener | None = None,
    on_interrupt: Callable[[Audit], None] | None = None,
) -> Audit:
    """Ctrl-C is raised on, after `on_interrupt` has been given what was found until then."""
    budget = budget_for(verifier.system.network, options, progress)
    try:
        auditor = budget.supervise(partial(_Auditor, verifier, formulas, options, budget))
    except LimitReached as limit:
        reasons = (f"anything may have been missed: {limit}",)
        return Audit((), complete=False, reasons=reasons, coverage=(), states=0, seconds=round(budget.seconds, 3))
    try:
        auditor.run()
    except KeyboardInterrupt:
        if on_interrupt:
            on_interrupt(auditor.result("it was interrupted"))
        raise
    except (LimitReached, MemoryError) as limit:
        return auditor.result(str(limit) or "memory ran out")
    except RunError as error:
        return replace(auditor.result("the model failed"), error=error)
    return auditor.result("")


class _Auditor:
    def __init__(self, verifier: Verifier, formulas: Sequence[Span], options: Options, budget: Budget):
        self._system, self._budget = verifier.system, budget
        self._survey = survey = Survey(verifier.prepared, options, self._budget)
        self._stops, self._gaps, self._vacuity = Stops(survey), Gaps(survey), Vacuity(survey)
        self._warnings, self._errors = list[Remark](), list[Error]()
        self._jobs: list[tuple[str, Work[str | None]]] = [  # each gives the doubt that it has missed nothing
            (_TIME_LOCKS, self._stops.seek_time_locks),
            (_DEADLOCKS, self._stops.seek_deadlocks),
            (_COVERAGE, self._cover),
            (_QUERIES, partial(self._examine, formulas)),
        ]
        self._open = {topic for topic, _ in self._jobs} - (set() if formulas else {_QUERIES})
        self._doubts: dict[str, str] = {}

    def _cover(self, account: Account) -> Task[str | None]:
        yield from self._survey.cover(account)
        self._open.discard(_COVERAGE)
        yield from self._gaps.probe(account)
        return None

    def _examine(self, formulas: Sequence[Span], account: Account) -> Task[str | None]:
        doubt = None
        for index, formula in enumerate(formulas):
            try:
                checked = check_formula(formula, self._system)
                self._warnings += checked.warnings
                doubt = (yield from self._vacuity.examine(index, formula, checked, account)) or doubt
            except UnsupportedError:  # it does not pass
                continue
            except Error as error:
                self._errors.append(error)
                doubt = "a query has an error"
            except LimitReached as limit:
                self._budget.check_time()
                self._budget.pool.full, doubt = False, str(limit)
        return doubt

    def run(self) -> None:
        self._budget.supervise(self._take_turns, self._budget.seconds)

    def _take_turns(self) -> None:
        total = Account()
        topics = {
            Job(partial(up_to_a_limit, work, self._budget), total, partial(float, _SHARES.get(topic, 1))): topic
            for topic, work in self._jobs
        }
        with closing(Turns(topics, total, tuning.AUDIT_TURNS)) as turns:
            while turns.jobs:
                job, doubt = finish(turns.until_one_ends())
                self._open.discard(topics[job])
                if doubt:
                    self._doubts[topics[job]] = str(doubt)

    def result(self, cut_short: str) -> Audit:
        survey, doubts = self._survey, self._doubts | dict.fromkeys(self._open, cut_short)
        if survey.is_settled():
            doubts.pop(_COVERAGE, None)
        elif _COVERAGE not in doubts:
            unproven = (conclusion.doubt for conclusion in survey.never.values() if conclusion.doubt)
            doubts[_COVERAGE] = next(unproven, "not every edge could be decided")
        if survey.no_deadlock:
            doubts.pop(_DEADLOCKS, None)
        topics: dict[str, list[str]] = {}
        for topic in (topic for topic, _ in self._jobs if topic in doubts):
            topics.setdefault(doubts[topic], []).append(topic)
        return Audit(
            tuple(self._findings()),
            complete=not doubts,
            reasons=tuple(f"{listed(own)} may have been missed: {doubt}" for doubt, own in topics.items()),
            coverage=tuple(self._gaps.coverage()),
            states=survey.states,
            seconds=round(self._budget.seconds, 3),
            warnings=(*self._warnings, *survey.network.overflows.news()),
            error=next(iter(self._errors), None),
        )

    def _findings(self) -> list[Finding]:
        time_locks, deadlocks = list(self._stops.time_locks), dict(self._stops.deadlocks)
        findings = list(time_locks)
        if stopped := deadlocks.pop("time stopped", None):
            same = [index for index, lock in enumerate(time_locks) if lock.subject == stopped.subject]
            findings.append(replace(stopped, follows_from=same[0] if same else 0 if time_locks else None))
        findings += deadlocks.values()
        findings += self._gaps.findings(time_locks, len(findings))
        return [*findings, *self._vacuity.findings.values()]
