"""Searches with most clock constraints ignored, and takes back only those that turn out to matter.

Ignoring a constraint only adds runs. So if the target is out of reach without it, it is out of reach; and if the path
found can be given delays, it is real. Otherwise the constraints that contradict each other on that path are heeded
from then on. Many properties rest on a few constraints, and then the size of the other constants no longer matters.
"""

from __future__ import annotations

from contextlib import suppress

from tacheck.verify import tuning
from tacheck.verify.engines.protocol import Declined
from tacheck.verify.portfolio.problem import Means
from tacheck.verify.portfolio.turns import Account, Task
from tacheck.verify.proof import relaxation
from tacheck.verify.proof.conclude import can_prove
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Reach, asks_deadlock
from tacheck.verify.query.spec import Clocks, Reduction, Relaxation, Spec
from tacheck.verify.witness.timing import Impossible


def refine(means: Means, account: Account) -> Task[Conclusion | None]:
    """It starts from the closure where that is sound. It ends at whole delays or, after those, at the regions."""
    problem = means.problem
    facts, question, exact = problem.facts, problem.question, Clocks.REGIONS if problem.known.whole else Clocks.INTEGER
    is_closed = can_prove(facts, Spec(question, relaxation=Relaxation(closed=True)))
    for_deadlock = asks_deadlock(question)  # then a path only counts if it is real, and no constraint can be blamed
    if facts.stopwatch:  # nor can one with those
        return None
    if relaxation.ARGUMENT.doubt(facts, Spec(question)) or (
        for_deadlock and not (is_closed and isinstance(question, Reach))
    ):
        return None
    everything = ignored = frozenset(atom.node for atom in facts.usage.atoms) - facts.negated
    while ignored:
        spec = problem.spec(closed=True) if is_closed else problem.spec(exact)
        spec = spec._replace(relaxation=spec.relaxation._replace(ignored=ignored), cap=0)
        if for_deadlock:  # its exits are judged by the constraints as they are written
            spec = spec.without(Reduction.SCALING)
        if not means.engine.accepts(spec):
            return None
        account.spend(tuning.RELAXATION_EFFORT)
        try:
            conclusion = yield from _attempt(means, spec, account, is_first=ignored == everything)
            is_whole = not conclusion or not conclusion.run or conclusion.run.is_whole
            if is_whole or (conclusion and conclusion.proof and problem.options.is_dense):
                return conclusion
            causes = ignored - ignored
        except Impossible as impossible:
            causes = impossible.causes & ignored
        if for_deadlock or not (causes or is_closed):
            return None
        # With nothing new to blame, the path only works because strict bounds were read as closed.
        ignored, is_closed = ignored - causes, is_closed and bool(causes)
    return None


def _attempt(means: Means, spec: Spec, account: Account, *, is_first: bool) -> Task[Conclusion | None]:
    """The first search is the same for all questions."""
    if is_first and means.problem.searcher.may_share(spec.question):
        with suppress(Declined):
            return (yield from means._replace(is_shared=True).attempt(spec, account))
    return (yield from means.attempt(spec, account, only_to_prove=asks_deadlock(spec.question)))
