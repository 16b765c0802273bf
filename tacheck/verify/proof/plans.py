"""From a search for a cheapest run to what it shows: that no run costs less than the least bound of a waiting state."""

from __future__ import annotations

from tacheck.verify.analysis.estimates.study import Estimates
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.plans.search import Firing, Way
from tacheck.verify.engines.protocol import Best
from tacheck.verify.proof import balance, closure, digitization, earliest, priced_regions, remaining, resources
from tacheck.verify.proof.terms import Argument, Conclusion, Proof
from tacheck.verify.query.question import Question
from tacheck.verify.query.spec import Spec


def _argument_for(way: Way) -> Argument:
    assert not way.width and way.firing is not Firing.AT_ENDS
    if way.firing is Firing.EARLIEST:
        assert way.is_patient and way.spec.relaxation.closed
        return earliest.ARGUMENT
    assert not (way.may_wait or way.spec.relaxation.ignored)
    if way.firing is Firing.AT_CORNERS:
        return priced_regions.ARGUMENT
    return closure.ARGUMENT if way.spec.relaxation.closed else digitization.ARGUMENT


def doubt(facts: Facts, question: Question, way: Way) -> str | None:
    return _argument_for(way).doubt(facts, Spec(question))


def nothing_below(
    facts: Facts, question: Question, way: Way, estimates: Estimates | None, least: Best | None
) -> Conclusion:
    """Without `least`, there is no run at all. With a doubt, it speaks of whole delays."""
    if reason := doubt(facts, question, way):
        return Conclusion(None, None, reason, least)
    clauses = [_argument_for(way).clause]
    if estimates:
        assert remaining.can_prove(estimates)
        clauses += [remaining.CLAUSE, *[resources.CLAUSE] * bool(estimates.debts)]
        clauses += [balance.CLAUSE] * bool(estimates.balance)
    return Conclusion(None, Proof(tuple(clauses)), best=least)
