"""The explanations that go with a verdict."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from tacheck.base.errors import Remark
from tacheck.language.typecheck.conditions import logical
from tacheck.model import code as c
from tacheck.model.network import Kind, Query
from tacheck.model.runs.named import named
from tacheck.model.types import BOOL, Other
from tacheck.native.budget import LimitReached
from tacheck.verify import tuning
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.portfolio.decide import decide
from tacheck.verify.portfolio.searcher import Searcher
from tacheck.verify.portfolio.turns import Account, finish, within
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Lasso, Objective, Optimise, Question, asks_deadlock, measure_of
from tacheck.verify.result import Explanation


def explain(searcher: Searcher, query: Query, question: Question, conclusion: Conclusion) -> Iterator[Explanation]:
    run = conclusion.run
    yield from between_ticks(conclusion, is_optimum=isinstance(question, Optimise))
    if isinstance(measure := measure_of(question), Objective) and conclusion.best and not conclusion.best.attained:
        best, verb = ("fastest", "takes") if measure is Objective.TIME else ("cheapest", "costs")
        message = (
            f"There is no {best} run: every run {verb} more than {conclusion.best.value}, and this one comes close."
        )
        yield Explanation(f"no {best} run", message)
    if run is None:
        if query.kind is Kind.POSSIBLY:
            yield _unreachable(searcher, query.written, conclusion)
        return
    if query.kind is Kind.POSSIBLY and not asks_deadlock(question):
        return
    from tacheck.verify.explain.blame import blame  # most answers need none of these
    from tacheck.verify.explain.endings import deadlock, endless

    end = searcher.semantics.at(run.final)
    if isinstance(question, Lasso):
        yield endless(run, end, query, divergent=question.divergent)
    elif asks_deadlock(question) and end.deadlocked().admits(0):
        yield deadlock(end, run.duration)
    elif query.kind is Kind.INVARIANTLY:
        false = blame(query.written, end, searcher.semantics.evaluator(run.final.cells))
        message = f"It fails {false.for_indices}, because {false}." if false.indices else f"It fails because {false}."
        yield Explanation("false part", message)


LONG_RUN = Explanation("long run", "The run that gets there is too long to show. An E<> query for this value gives it.")


def between_ticks(conclusion: Conclusion, *, is_optimum: bool) -> Iterator[Explanation]:
    if conclusion.needs_fractions:
        this = "Whole delays give another answer: this" if is_optimum else "This"
        yield Explanation("between whole time units", f"{this} happens only between whole time units.")


def _on_the_side(searcher: Searcher, question: Question, effort: int) -> Conclusion | None:
    with suppress(LimitReached):
        conclusion = finish(within(effort, partial(decide, searcher, question), Account()))
        if conclusion and conclusion.run and not conclusion.run.error:
            return conclusion
    return None


def _unreachable(searcher: Searcher, goal: c.Expr, conclusion: Conclusion) -> Explanation:
    opening, options = f"No run{' with whole delays' * (not conclusion.proof)} gets there.", searcher.options
    found = next(_missed_deadline(searcher, goal, opening), None)
    if not found and options.trace != "none" and "nearness" not in options.without:
        from tacheck.verify.explain.unreachable import how_near

        found = how_near(searcher, goal, opening)
    return found or Explanation("unreachable", opening)


def _missed_deadline(searcher: Searcher, target: c.Expr, opening: str) -> Iterator[Explanation]:
    conjuncts = list(_flattened(target))
    deadlines = [e for e in conjuncts if isinstance(e, c.Constraint) and e.left and not e.right]
    if len(deadlines) != 1 or any(e.span == deadlines[0].span for e in conjuncts if e is not deadlines[0]):
        return
    rest, clock = [e for e in conjuncts if e is not deadlines[0]], deadlines[0].left
    assert clock
    if Folder(searcher.network).value(clock) is None:
        return
    goal = logical(target.span, "&&", rest)
    conclusion = _on_the_side(searcher, Optimise(goal, clock), tuning.SIDE_EFFORT)
    if conclusion and conclusion.best:
        when = f"{clock.span.text} {'=' if conclusion.best.attained else '>'} {conclusion.best.value}"
        caveat = " with whole delays" if conclusion.doubt else ""
        trace = named(searcher.network, conclusion.run) if conclusion.run and searcher.options.trace != "none" else None
        message = f"{opening[:-1]} in time. The earliest that the goal can be reached{caveat} is at {when}."
        yield Explanation("earliest", message, (), trace)


def _flattened(e: c.Expr) -> Iterator[c.Expr]:
    """A quantifier's body runs to the end, so `forall (i : T) done[i] && now <= 5` has the deadline inside it."""
    if isinstance(e, c.Logical) and e.op == "&&":
        for operand in e.operands:
            yield from _flattened(operand)
    elif isinstance(e, c.Quantified) and e.op != "sum" and e.type is Other.TIMED:
        parts = list(_flattened(e.body))
        bound = [p for p in parts if any(isinstance(n, c.Read) and n.variable is e.variable for n in c.walk(p))]
        body = logical(e.span, "&&", bound)
        yield e.but(type=body.type, body=body)
        yield from (part for part in parts if part not in bound)
    else:
        yield e


def time_lock_warning(searcher: Searcher, query: Query) -> Iterator[Remark]:
    """Nothing bad ever happens in a model in which time stops before it could."""
    known, options = searcher.prepared.time_locks, searcher.options
    if options not in known:
        message = _time_lock(searcher, c.Literal(query.written.span, BOOL, 1))
        searcher.budget.check_time()
        known[options] = message
    if message := known[options]:
        yield Remark(message, query.written.span)


def _time_lock(searcher: Searcher, anywhere: c.Expr) -> str | None:
    conclusion = _on_the_side(searcher, Optimise(anywhere, Objective.TIME, maximises=True), tuning.WARNING_EFFORT)
    if not (conclusion and conclusion.run and conclusion.best) or conclusion.doubt:
        return None
    from tacheck.verify.explain.holds import time_limit

    end = searcher.semantics.at(conclusion.run.final)
    because = "" if end.delays.is_endless else f" ({time_limit(end)})"
    limit = f"time cannot pass {conclusion.best.value} in this model{because}"
    return f"{limit}, so the answer says nothing about later; `tacheck audit` shows how"
