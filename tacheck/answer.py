"""One query, from its formula to its result."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from tacheck.engines.budget import Budget, LimitReached, Progress
from tacheck.errors import Error, RunError, Source, Span
from tacheck.explain.explain import between_ticks, explain, time_lock_warning
from tacheck.network.model import Kind, Query
from tacheck.query.options import Options
from tacheck.query.spec import Aim, Question
from tacheck.result import Result, Value, Verdict
from tacheck.search.inquiry import Compiled, Finding, Inquiry
from tacheck.search.strategy import Strategy
from tacheck.syntax.queries import formula_text
from tacheck.trace.run import named
from tacheck.typecheck.queries import check_formula
from tacheck.typecheck.system import System

_NOTHING = "E<> false"
_AIMS = {"shortest": Aim.STEPS, "fastest": Aim.TIME}


class Verifier:
    """Answers the queries of one model, which it compiles when the first one needs that."""

    def __init__(self, system: System):
        self.system = system

    @cached_property
    def compiled(self) -> Compiled:
        return Compiled(self.system.network)

    def answer(self, formula: Span, options: Options, progress: Callable[[Progress], None] | None = None) -> Result:
        """Whatever is wrong with the query, or goes wrong in the model, is in the result."""
        budget = Budget(
            timeout=options.timeout,
            max_states=options.max_states,
            max_memory=options.max_memory,
            threads=options.threads,
            progress=progress,
        )
        result = budget.supervise(lambda: self._answer(formula, options, budget))
        return replace(result, seconds=round(budget.seconds, 3))

    def with_its_run(self, error: RunError) -> RunError:
        """For a failure that was met outside a query: a failure with a run that leads to it, if that is quick."""
        result = self.answer(Span(Source("", _NOTHING), 0, len(_NOTHING)), Options(timeout=10))
        return result.error if isinstance(result.error, RunError) else error

    def _answer(self, formula: Span, options: Options, budget: Budget) -> Result:
        result = Result(formula_text(formula), Verdict.UNKNOWN)
        try:
            query, network, warnings = check_formula(formula, self.system)
            result = replace(result, warnings=tuple(warnings), _kind=query.kind)
            inquiry = Inquiry(self.compiled, options, budget, network)
            try:
                return _extremes(inquiry, query, result) if query.items else _truth(inquiry, query, result)
            except (LimitReached, MemoryError) as limit:
                return _cut_short(inquiry, result, budget.out_of_memory() if isinstance(limit, MemoryError) else limit)
            finally:
                inquiry.finish_all()
        except Error as error:
            if not error._is_bad_input:
                return replace(result, reason=error.message, error=error)
            return replace(result, verdict=Verdict.ERROR, error=error)


def _cut_short(inquiry: Inquiry, result: Result, limit: LimitReached) -> Result:
    varied = ", ".join(f"{name} ({count:,})" for name, count in inquiry.most_varied())
    reason = f"{limit}; in a sample of the states, the most values were taken by {varied}" if varied else str(limit)
    return replace(result, reason=reason, states=inquiry.states)


def _judged(inquiry: Inquiry, result: Result, verdict: Verdict, finding: Finding) -> Result:
    run, options = finding.run, inquiry.options
    result = replace(result, states=inquiry.states)
    if run and (run.error or options.trace != "none"):
        result = replace(result, trace=named(inquiry.network, run))
    if run and run.error:
        run.error.trace = result.trace
        return replace(result, verdict=Verdict.ERROR, error=run.error, values=None)
    if finding.doubt and options.time == "dense":
        return replace(result, reason=f"nothing can be proven for dense time: {finding.doubt}", values=None, trace=None)
    return replace(
        result, verdict=verdict, dense=not finding.doubt, reason=str(finding.doubt) if finding.doubt else None
    )


def _truth(inquiry: Inquiry, query: Query, result: Result) -> Result:
    question = Question(query.target, query.stay, None if query.stay else _AIMS.get(inquiry.options.trace))
    finding = Strategy(inquiry, question).decide()
    satisfied = (finding.run is not None) == query.found_means
    # A run that is found is real. What may be in doubt is only whether it is the best one.
    verdict_doubt = None if finding.run else finding.doubt
    verdict = Verdict.SATISFIED if satisfied else Verdict.NOT_SATISFIED
    result = _judged(inquiry, result, verdict, finding._replace(doubt=verdict_doubt))
    if result.verdict is not verdict:
        return result
    if finding.run and finding.doubt:
        best = f"the run is real, but only known to be the {inquiry.options.trace} among those with whole delays"
        unknown = inquiry.options.time == "dense"
        result = replace(
            result, verdict=Verdict.UNKNOWN if unknown else verdict, dense=False, reason=f"{best}: {finding.doubt}"
        )
    try:
        result = replace(result, explanations=tuple(explain(inquiry, query, question, finding)))
        if finding.saw_time_stop and not finding.run and query.kind is Kind.INVARIANTLY:
            result = replace(result, warnings=(*result.warnings, *time_lock_warning(inquiry, query)))
    except (LimitReached, Error):
        pass  # the verdict stands without them
    return result


def _extremes(inquiry: Inquiry, query: Query, result: Result) -> Result:
    aim = Aim.GREATEST if query.kind is Kind.SUP else Aim.LEAST
    findings, values = [], []
    for item in query.items:
        finding = Strategy(inquiry, Question(query.target, aim=aim, item=item)).decide()
        if finding.run and finding.run.error:
            return _judged(inquiry, result, Verdict.ERROR, finding)
        best = finding.best
        findings.append(finding)
        value = Value(item.span.text, best.value if best else None, bool(best and best.attained))
        values.append(replace(value, value="unbounded") if finding.unbounded else value)
    doubt = next((finding.doubt for finding in findings if finding.doubt), None)
    result = replace(result, explanations=tuple(e for finding in findings for e in between_ticks(finding, aim))[:1])
    run = None if findings[0].unbounded else findings[0].run
    return _judged(inquiry, replace(result, values=tuple(values)), Verdict.SATISFIED, Finding(run, doubt))
