"""What an exhaustive search shows beside the answer to its own question.

It has taken every edge that any run takes, if it would have found any state. That is the claim of a search for nothing,
with the same premises: dominance, skipping, commuting edges and partial order all keep which actions are possible
somewhere, as they keep a run-time error in one. Symmetry keeps it up to who is who. And where every state had exits, it
has done all that a search for a deadlock would have.
"""

from tacheck.model import code as c
from tacheck.model.types import Other
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.protocol import Escapes, Evidence, Noted
from tacheck.verify.proof.conclude import nothing_more
from tacheck.verify.proof.terms import Conclusion, Proof
from tacheck.verify.query.question import FALSE, Reach, notes_edges

NOTHING = Reach(FALSE, notes_edges=True)
DEADLOCK = Reach(c.Deadlock(c.NOWHERE, Other.TIMED), notes_edges=True)
NO_WAY_IN = Conclusion(None, Proof(("by the automaton itself, in which no edge leads there",)))


def _as_if_for(question: Reach, facts: Facts, evidence: Evidence) -> Conclusion | None:
    spec = evidence.spec._replace(question=question)
    return nothing_more(facts, evidence._replace(spec=spec, finding=Noted()))


def no_other_edge(facts: Facts, evidence: Evidence) -> Conclusion | None:
    """That no run takes an edge beyond those that it has `fired`."""
    return _as_if_for(NOTHING, facts, evidence) if notes_edges(evidence.spec.question) else None


def fired_are_real(evidence: Evidence) -> bool:
    return not evidence.spec.is_relaxed and evidence.seen.images_are_real


def no_deadlock(facts: Facts, evidence: Evidence) -> Proof | None:
    has_exits = isinstance(evidence.finding, Escapes) and evidence.finding.has_exits_everywhere
    conclusion = _as_if_for(DEADLOCK, facts, evidence) if has_exits else None
    return conclusion.proof if conclusion else None
