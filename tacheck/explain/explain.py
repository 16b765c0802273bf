"""The explanations that go with a verdict."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from tacheck.engines.budget import LimitReached
from tacheck.engines.states.search import Outcome
from tacheck.errors import Remark, UnsupportedError
from tacheck.explain.blame import blame
from tacheck.explain.blocked import blocked_edges, time_limit
from tacheck.network import code as c
from tacheck.network.model import Kind, Query
from tacheck.network.types import BOOL, Other
from tacheck.query.spec import Aim, Question
from tacheck.reference.semantics import Moment, location
from tacheck.reference.window import Time
from tacheck.result import Explanation
from tacheck.search.inquiry import Finding, Inquiry
from tacheck.search.strategy import Strategy, TooCostly
from tacheck.trace.run import Run

_CHEAP = 300_000  # effort


def explain(inquiry: Inquiry, query: Query, question: Question, finding: Finding) -> Iterator[Explanation]:
    run = finding.run
    yield from between_ticks(finding, question.aim)
    if question.aim is Aim.TIME and finding.best and not finding.best.attained:
        message = f"There is no fastest run: every run takes more than {finding.best.value}, and this one comes close."
        yield Explanation("no fastest run", message)
    if run is None:
        if query.kind is Kind.POSSIBLY:
            yield from _missed_deadline(inquiry, query.written)
        return
    end = inquiry.semantics.at(run.final)
    if query.stay:
        yield _endless(run, end, query)
    elif question.asks_deadlock and end.deadlocked().admits(0):
        yield deadlock(end, run.duration)
    elif query.kind is Kind.INVARIANTLY:
        false = blame(query.written, end, inquiry.semantics.evaluator(run.final.cells))
        message = f"It fails {false.for_indices}, because {false}." if false.indices else f"It fails because {false}."
        yield Explanation("false part", message)


def between_ticks(finding: Finding, aim: Aim | None) -> Iterator[Explanation]:
    if finding.needs_fractions:
        this = "Whole delays give another answer: this" if aim else "This"
        yield Explanation("between whole time units", f"{this} happens only between whole time units.")


def deadlock(end: Moment, now: Time) -> Explanation:
    processes, cells = end.network.processes, end.state.cells
    blocked = tuple(blocked_edges(end, processes))
    if not end.delays.is_endless:
        last = end.delays.last
        when = f"{'before' if last.side else 'at'} {now + last.at}"
        return Explanation("time stopped", f"No edge can be taken, and time stops {when}: {time_limit(end)}.", blocked)
    if all(edge.to is None for edge in blocked):
        done = " && ".join(f"{process.name}.{location(process, cells).name}" for process in processes[:6])
        message = f"Every process has finished, which counts as a deadlock. To allow it, ask: A[] deadlock imply {done}"
        return Explanation("finished", message + " && ..." * (len(processes) > 6), blocked)
    message = " ".join(["No edge can ever be taken again, though time goes on.", *_invariant_to_add(end)])
    return Explanation("waiting for ever", message, blocked)


def _invariant_to_add(end: Moment) -> Iterator[str]:
    for offer in end.offers:
        for bound in offer.bounds:
            if bound.node.left and not bound.node.right and end.window([bound]).is_empty:
                process = offer.move.process
                invariant = f"{bound.node.left.span.text} {'<' if bound.strict else '<='} {bound.value}"
                place = f"{process.name}.{location(process, end.state.cells).name}"
                yield f"A guard does not force a move: the invariant {invariant} on {place} would."
                return


def _endless(run: Run, end: Moment, query: Query) -> Explanation:
    since = "From the start" if not run.onset else f"From step {run.onset} on"
    holds = "stays true" if query.kind is Kind.POTENTIALLY_ALWAYS else "never holds"
    what = f"{since}, {query.written.span.text} {holds}"
    if run.loop is not None:
        first, last = run.loop + 1, len(run.steps)
        steps = f"step {first} repeats" if first == last else f"steps {first} to {last} repeat"
        if not any(step.delay for step in run.steps[run.loop :]):
            return Explanation("cycle without time", f"{what}: {steps} for ever, in a cycle in which no time passes.")
        caveat = "" if run.is_whole else ", perhaps with ever smaller delays"
        return Explanation("cycle", f"{what}: {steps} for ever in a cycle{caveat}.")
    if run.ending is Outcome.WAITS:
        return Explanation(
            "waiting for ever", f"{what}: the run ends by waiting for ever, as no invariant forces a move."
        )
    stuck = deadlock(end, run.duration)
    return Explanation(stuck.kind, f"{what}. {stuck.message}", stuck.blocked)


def _on_the_side(inquiry: Inquiry, question: Question, effort: int) -> Finding | None:
    with suppress(TooCostly, LimitReached, UnsupportedError):
        finding = Strategy(inquiry, question, effort).decide()
        if finding.run and not finding.run.error:
            return finding
    return None


def _missed_deadline(inquiry: Inquiry, target: c.Expr) -> Iterator[Explanation]:
    conjuncts = list(_flattened(target))
    deadlines = [e for e in conjuncts if isinstance(e, c.Constraint) and e.left and not e.right]
    if len(deadlines) != 1 or any(e.span == deadlines[0].span for e in conjuncts if e is not deadlines[0]):
        return
    rest, clock = tuple(e for e in conjuncts if e is not deadlines[0]), deadlines[0].left
    assert clock
    goal = c.Logical(target.span, Other.TIMED if any(e.type is Other.TIMED for e in rest) else BOOL, "&&", rest)
    finding = _on_the_side(inquiry, Question(goal, aim=Aim.LEAST, item=clock), _CHEAP)
    if finding and finding.best:
        when = f"{clock.span.text} {'=' if finding.best.attained else '>'} {finding.best.value}"
        caveat = " with whole delays" if finding.doubt else ""
        yield Explanation("earliest", f"The earliest that the goal can be reached{caveat} is at {when}.")


def _flattened(e: c.Expr) -> Iterator[c.Expr]:
    """A quantifier's body runs to the end, so `forall (i : T) done[i] && now <= 5` has the deadline inside it."""
    if isinstance(e, c.Logical) and e.op == "&&":
        for operand in e.operands:
            yield from _flattened(operand)
    elif isinstance(e, c.Quantified) and e.op != "sum" and e.type is Other.TIMED:
        parts = list(_flattened(e.body))
        bound = [p for p in parts if any(isinstance(n, c.Read) and n.variable is e.variable for n in c.walk(p))]
        type_ = Other.TIMED if any(part.type is Other.TIMED for part in bound) else BOOL
        yield e.but(type=type_, body=c.Logical(e.span, type_, "&&", tuple(bound)))
        yield from (part for part in parts if part not in bound)
    else:
        yield e


def time_lock_warning(inquiry: Inquiry, query: Query) -> Iterator[Remark]:
    """Nothing bad ever happens in a model in which time stops before it could."""
    anywhere = c.Literal(query.written.span, BOOL, 1)
    finding = _on_the_side(inquiry, Question(anywhere, aim=Aim.LATEST), _CHEAP // 10)
    if finding and finding.run and finding.best and not finding.doubt:
        end = inquiry.semantics.at(finding.run.final)
        because = "" if end.delays.is_endless else f" ({time_limit(end)})"
        message = (
            f"time cannot pass {finding.best.value} in this model{because}, so the answer says nothing about later"
        )
        yield Remark(message, query.written.span)
