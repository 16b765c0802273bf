"""One query, from its formula to its result."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from tacheck.base.errors import Error, Remark
from tacheck.model.network import Kind, Query
from tacheck.model.runs.named import named
from tacheck.native.budget import LimitReached
from tacheck.verify.explain.answers import between_ticks, explain, time_lock_warning
from tacheck.verify.explain.instead import sampling_instead
from tacheck.verify.portfolio.effort import Account, Task
from tacheck.verify.portfolio.inquiry import Inquiry
from tacheck.verify.portfolio.scheduler import decide
from tacheck.verify.proof.terms import Conclusion, together
from tacheck.verify.query.options import Options
from tacheck.verify.query.premise import premise_of, without_clocks
from tacheck.verify.query.question import Aim, Question
from tacheck.verify.result import Extreme, Result, Value, Verdict

_AIMS = {"shortest": Aim.STEPS, "fastest": Aim.TIME}
_MEASURES = {Kind.SUP: Aim.GREATEST, Kind.INF: Aim.LEAST, Kind.BOUNDS: Aim.VALUES}


def questions_of(query: Query, options: Options) -> list[Question]:
    if query.items:
        aim = _MEASURES[query.kind]
        return [Question(query.target, aim=aim, item=item) for item in query.items]
    premise = premise_of(query) if query.kind in (Kind.INVARIANTLY, Kind.LEADS_TO) else None
    noted = without_clocks(premise.holds) if premise else None
    if query.stay:
        return [Question(query.target, query.stay, item=noted, divergent=options.divergent)]
    return [Question(query.target, aim=_AIMS.get(options.trace), item=None if options.trace in _AIMS else noted)]


def answer(inquiry: Inquiry, query: Query, questions: list[Question], result: Result, account: Account) -> Task[Result]:
    """Completes the result."""
    conclusions = []
    try:
        for question in questions:
            conclusion = yield from decide(inquiry, question, account)
            assert conclusion
            if conclusion.run and conclusion.run.error:
                return _judged(inquiry, result, Verdict.ERROR, conclusion)
            conclusions.append(conclusion)
        if query.kind is Kind.BOUNDS:
            return _bounds(inquiry, query, conclusions, result)
        if query.items:
            return _extremes(inquiry, query, questions, conclusions, result)
        return _truth(inquiry, query, questions[0], conclusions[0], result)
    except (LimitReached, MemoryError) as limit:
        cause = inquiry.budget.out_of_memory() if isinstance(limit, MemoryError) else limit
        return _cut_short(inquiry, query, result, cause)


def _cut_short(inquiry: Inquiry, query: Query, result: Result, limit: LimitReached) -> Result:
    varied = ", ".join(f"{name} ({count:,})" for name, count in inquiry.most_varied)
    reason = f"{limit}; in a sample of the states, the most values were taken by {varied}" if varied else str(limit)
    instead = tuple(sampling_instead(query, result.query, inquiry.prepared.facts.usage))
    return replace(result, reason=reason, states=inquiry.states, explanations=instead)


def _judged(inquiry: Inquiry, result: Result, verdict: Verdict, conclusion: Conclusion) -> Result:
    """The one place where a result is marked as proven."""
    run, proof, options = conclusion.run, conclusion.proof, inquiry.options
    result = replace(result, states=inquiry.states)
    if run and (run.error or options.trace != "none"):
        result = replace(result, trace=named(inquiry.network, run))
    if run and run.error:
        run.error.trace = result.trace
        return replace(result, verdict=Verdict.ERROR, error=run.error, values=None)
    if proof:
        return replace(result, verdict=verdict, dense=True, proof=str(proof))
    if run and not result.values:  # the verdict rests on the run alone; what is in doubt is whether it is the best one
        reason = f"the run is real, but only known to be the {options.trace} among those with whole delays"
        verdict = Verdict.UNKNOWN if options.time == "dense" else verdict
        return replace(result, verdict=verdict, reason=f"{reason}: {conclusion.doubt}")
    if options.time == "dense":
        reason = f"nothing can be proven for dense time: {conclusion.doubt}"
        return replace(result, reason=reason, values=None, trace=None)
    return replace(result, verdict=verdict, reason=conclusion.doubt)


def _truth(inquiry: Inquiry, query: Query, question: Question, conclusion: Conclusion, result: Result) -> Result:
    verdict = Verdict.SATISFIED if (conclusion.run is not None) == query.found_means else Verdict.NOT_SATISFIED
    result = _judged(inquiry, result, verdict, conclusion)
    if result.verdict is Verdict.UNKNOWN and not conclusion.run:
        return result
    with suppress(LimitReached, Error):  # the verdict stands without them
        result = replace(result, explanations=tuple(explain(inquiry, query, question, conclusion)))
        if result.verdict is Verdict.SATISFIED and not conclusion.run:
            result = replace(result, warnings=(*result.warnings, *_too_good(inquiry, query, conclusion)))
    return result


def _too_good(inquiry: Inquiry, query: Query, conclusion: Conclusion) -> Iterator[Remark]:
    """What the search has seen by the way that may be the only reason why the query passes."""
    if conclusion.item_never_holds and (premise := premise_of(query)):
        yield Remark(
            f"this passes only because {premise.text}", premise.holds.span, hint="`tacheck audit` may tell why"
        )
    elif conclusion.saw_time_stop and query.kind is Kind.INVARIANTLY:
        warnings = list(time_lock_warning(inquiry, query))
        if conclusion.saw_dead_end and not warnings:
            message = "time can stop in this model, and nothing happens after that"
            warnings.append(Remark(message, query.written.span, hint="`tacheck audit` shows where"))
        yield from warnings


def _bounds(inquiry: Inquiry, query: Query, conclusions: list[Conclusion], result: Result) -> Result:
    values = []
    for item, offset, conclusion in zip(query.items, query.offsets, conclusions, strict=True):
        if conclusion.period:
            which = "the values" if conclusion.proof else "with whole delays, the values"
            raise LimitReached(
                f"{which} of {item.span.text} make endlessly many intervals, which repeat every {conclusion.period:,}"
            )
        ends: list[tuple[int, Extreme]] = []
        attained: list[tuple[bool, bool]] = []
        for low, high in conclusion.values or ():
            ends.append((low // 2 + offset, "unbounded" if high is None else -(-high // 2) + offset))
            attained.append((low % 2 == 0, high is not None and high % 2 == 0))
        values.append(Value(item.span.text, tuple(ends) or None, tuple(attained) or False))
    doubt = next((each.doubt for each in conclusions if each.doubt), None)
    overall = Conclusion(None, together(each.proof for each in conclusions), doubt)
    return _judged(inquiry, replace(result, values=tuple(values)), Verdict.SATISFIED, overall)


def _extremes(
    inquiry: Inquiry, query: Query, questions: list[Question], conclusions: list[Conclusion], result: Result
) -> Result:
    aim, values = questions[0].aim, []
    for question, conclusion, offset in zip(questions, conclusions, query.offsets, strict=True):
        best, item = conclusion.best, question.item
        assert item
        value = Value(item.span.text, best.value + offset if best else None, bool(best and best.attained))
        values.append(replace(value, value="unbounded") if conclusion.unbounded else value)
    explanations = tuple(explanation for each in conclusions for explanation in between_ticks(each, aim))[:1]
    run = None if conclusions[0].unbounded else conclusions[0].run
    doubt = next((each.doubt for each in conclusions if each.doubt), None)
    overall = Conclusion(run, together(each.proof for each in conclusions), doubt)
    result = replace(result, values=tuple(values), explanations=explanations)
    return _judged(inquiry, result, Verdict.SATISFIED, overall)
