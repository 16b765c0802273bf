"""What an exhaustive search shows beside the answer to its own question.

It has taken every edge that any run takes, if it would have found any state. That is the claim of a search for nothing,
with the same premises: dominance, skipping, commuting edges and partial order all keep which actions are possible
somewhere, as they keep a run-time error in one. Symmetry keeps it up to who is who. And where every state had exits, it
has done all that a search for a deadlock would have.
"""

from __future__ import annotations

from tacheck.model import code as c
from tacheck.model.code import NOWHERE
from tacheck.model.runs.path import Outcome
from tacheck.model.runs.run import Run
from tacheck.model.types import BOOL, Other
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.protocol import Evidence
from tacheck.verify.proof.conclude import conclude
from tacheck.verify.proof.terms import Conclusion, Proof
from tacheck.verify.query.question import Question

NOTHING = Question(c.Literal(NOWHERE, BOOL, 0), notes_edges=True)
DEADLOCK = Question(c.Deadlock(NOWHERE, Other.TIMED), notes_edges=True)
NO_WAY_IN = Conclusion(None, Proof(("by the automaton itself, in which no edge leads there",)))


def _no_run() -> Run:
    raise AssertionError("a search that found nothing has no run")


def _as_if_for(question: Question, facts: Facts, evidence: Evidence) -> Conclusion | None:
    if evidence.outcome is not Outcome.EXHAUSTED:
        return None
    return conclude(facts, evidence._replace(spec=evidence.spec._replace(question=question), best=None), _no_run)


def no_other_edge(facts: Facts, evidence: Evidence) -> Conclusion | None:
    """That no run takes an edge beyond those that it has `fired`."""
    return _as_if_for(NOTHING, facts, evidence) if evidence.spec.question.notes_edges else None


def fired_are_real(evidence: Evidence) -> bool:
    return not evidence.spec.is_relaxed and (evidence.starts_symmetric or not evidence.used_symmetry)


def no_deadlock(facts: Facts, evidence: Evidence) -> Proof | None:
    conclusion = _as_if_for(DEADLOCK, facts, evidence) if evidence.has_exits_everywhere else None
    return conclusion.proof if conclusion else None
