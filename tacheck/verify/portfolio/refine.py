"""Searches with most clock constraints ignored, and takes back only those that turn out to matter.

Ignoring a constraint only adds runs. So if the target is out of reach without it, it is out of reach; and if the path
found can be given delays, it is real. Otherwise the constraints that contradict each other on that path are heeded
from then on. Many properties rest on a few constraints, and then the size of the other constants no longer matters.
"""

from __future__ import annotations

from contextlib import suppress

from tacheck.verify.engines.protocol import Declined, Engine
from tacheck.verify.portfolio.effort import Account, Task
from tacheck.verify.portfolio.inquiry import Inquiry
from tacheck.verify.portfolio.specs import reduced
from tacheck.verify.proof.conclude import can_prove
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Aim, Question
from tacheck.verify.query.spec import Clocks, Spec
from tacheck.verify.witness.timing import Impossible

_SET_UP_EFFORT = 2_000


def refine(
    inquiry: Inquiry, engine: Engine, question: Question, exact: Clocks, account: Account
) -> Task[Conclusion | None]:
    """It starts from the closure where that is sound, and ends at the `exact` way of counting time."""
    facts, options = inquiry.facts, inquiry.options
    if facts.stopwatch or question.stay:  # no contradiction can be worked out, for sums of delays or for a cycle
        return None
    if question.time_lock or question.aim is Aim.VALUES:
        return None
    clocks = Clocks.CLOSURE if can_prove(facts, Spec(question, Clocks.CLOSURE)) else exact
    ignored = frozenset(atom.node for atom in facts.usage.atoms) - facts.negated
    if question.asks_deadlock and (question.aim or clocks is exact):
        return None
    everything = ignored
    while ignored:
        spec = reduced(facts, question, clocks, options)._replace(ignored=ignored)
        if question.asks_deadlock:  # its exits are judged by the constraints as they are written
            spec = spec._replace(scaled=False)
        if not engine.accepts(spec):
            return None
        account.spend(_SET_UP_EFFORT)
        try:
            conclusion = yield from _attempt(inquiry, engine, spec, account, is_first=ignored == everything)
            is_whole = not conclusion or not conclusion.run or conclusion.run.is_whole
            if is_whole or (conclusion and conclusion.proof and options.time != "integer"):
                return conclusion
            causes = ignored - ignored
        except Impossible as impossible:
            causes = impossible.causes & ignored
        if question.asks_deadlock or (not causes and clocks is exact):
            return None
        # With nothing new to blame, the path only works because strict bounds were read as closed.
        ignored, clocks = ignored - causes, clocks if causes else exact
    return None


def _attempt(
    inquiry: Inquiry, engine: Engine, spec: Spec, account: Account, *, is_first: bool
) -> Task[Conclusion | None]:
    """The first search is the same for all questions."""
    if is_first and inquiry.may_share(spec.question):
        with suppress(Declined):
            return (yield from inquiry.ride(engine, spec, account))
    return (yield from inquiry.attempt(engine, spec, account, only_to_prove=spec.question.asks_deadlock))
