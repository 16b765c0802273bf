"""The explanations that go with a verdict."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from tacheck.base.errors import Remark, UnsupportedError
from tacheck.language.typecheck.conditions import logical
from tacheck.model import code as c
from tacheck.model.network import Kind, Query
from tacheck.model.types import BOOL, Other
from tacheck.native.budget import LimitReached
from tacheck.verify.portfolio.effort import finish
from tacheck.verify.portfolio.inquiry import Inquiry
from tacheck.verify.portfolio.scheduler import decide
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Aim, Question
from tacheck.verify.result import Explanation

_CHEAP = 600_000  # effort


def explain(inquiry: Inquiry, query: Query, question: Question, conclusion: Conclusion) -> Iterator[Explanation]:
    run = conclusion.run
    yield from between_ticks(conclusion, question.aim)
    if question.aim is Aim.TIME and conclusion.best and not conclusion.best.attained:
        message = (
            f"There is no fastest run: every run takes more than {conclusion.best.value}, and this one comes close."
        )
        yield Explanation("no fastest run", message)
    if run is None:
        if query.kind is Kind.POSSIBLY:
            yield from _missed_deadline(inquiry, query.written)
        return
    if query.kind is Kind.POSSIBLY and not question.asks_deadlock:
        return
    from tacheck.verify.explain.blame import blame  # most answers need none of these
    from tacheck.verify.explain.endings import deadlock, endless

    end = inquiry.semantics.at(run.final)
    if query.stay:
        yield endless(run, end, query, divergent=question.divergent)
    elif question.asks_deadlock and end.deadlocked().admits(0):
        yield deadlock(end, run.duration)
    elif query.kind is Kind.INVARIANTLY:
        false = blame(query.written, end, inquiry.semantics.evaluator(run.final.cells))
        message = f"It fails {false.for_indices}, because {false}." if false.indices else f"It fails because {false}."
        yield Explanation("false part", message)


def between_ticks(conclusion: Conclusion, aim: Aim | None) -> Iterator[Explanation]:
    if conclusion.needs_fractions:
        this = "Whole delays give another answer: this" if aim else "This"
        yield Explanation("between whole time units", f"{this} happens only between whole time units.")


def _on_the_side(inquiry: Inquiry, question: Question, effort: int) -> Conclusion | None:
    with suppress(LimitReached, UnsupportedError):
        conclusion = finish(partial(decide, inquiry, question), effort)
        if conclusion and conclusion.run and not conclusion.run.error:
            return conclusion
    return None


def _missed_deadline(inquiry: Inquiry, target: c.Expr) -> Iterator[Explanation]:
    conjuncts = list(_flattened(target))
    deadlines = [e for e in conjuncts if isinstance(e, c.Constraint) and e.left and not e.right]
    if len(deadlines) != 1 or any(e.span == deadlines[0].span for e in conjuncts if e is not deadlines[0]):
        return
    rest, clock = [e for e in conjuncts if e is not deadlines[0]], deadlines[0].left
    assert clock
    goal = logical(target.span, "&&", rest)
    conclusion = _on_the_side(inquiry, Question(goal, aim=Aim.LEAST, item=clock), _CHEAP)
    if conclusion and conclusion.best:
        when = f"{clock.span.text} {'=' if conclusion.best.attained else '>'} {conclusion.best.value}"
        caveat = " with whole delays" if conclusion.doubt else ""
        yield Explanation("earliest", f"The earliest that the goal can be reached{caveat} is at {when}.")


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


def time_lock_warning(inquiry: Inquiry, query: Query) -> Iterator[Remark]:
    """Nothing bad ever happens in a model in which time stops before it could."""
    known, options = inquiry.prepared.time_locks, inquiry.options
    if options not in known:
        message = _time_lock(inquiry, c.Literal(query.written.span, BOOL, 1))
        inquiry.budget.check_time()
        known[options] = message
    if message := known[options]:
        yield Remark(message, query.written.span)


def _time_lock(inquiry: Inquiry, anywhere: c.Expr) -> str | None:
    conclusion = _on_the_side(inquiry, Question(anywhere, aim=Aim.LATEST), _CHEAP // 20)
    if not (conclusion and conclusion.run and conclusion.best) or conclusion.doubt:
        return None
    from tacheck.verify.explain.holds import time_limit

    end = inquiry.semantics.at(conclusion.run.final)
    because = "" if end.delays.is_endless else f" ({time_limit(end)})"
    limit = f"time cannot pass {conclusion.best.value} in this model{because}"
    return f"{limit}, so the answer says nothing about later; `tacheck audit` shows how"
