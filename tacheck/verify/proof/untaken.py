"""A strict guard does no harm if whole delays never take its edge, as where it only notices a missed deadline.

Take a real run up to its first action with a strict guard. All before is closed, and at that one moment digitization.py
can round all clocks up, or all down. So if the strict guards are all `>`, or all `<`, whole delays take that action
too, or fail in it. If they take none, no real run does: the model has the runs of a closed one.

The engine must have tried every action in every state, which a search for a least value need not.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.engines.protocol import Evidence
from tacheck.verify.proof import digitization, one_processor
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Optimise, Reach, maximises
from tacheck.verify.query.spec import Spec


def closed_invariants(facts: Facts, spec: Spec) -> str | None:
    own = (atom for use in facts.usage.processes.values() for atoms in use.invariants for atom in atoms)
    return "an invariant is strict" if any(atom.node.strict for atom in own) else None


def one_way_guards(facts: Facts, spec: Spec) -> str | None:
    kinds = {(bool(atom.left), bool(atom.right)) for atom in facts.usage.atoms if atom.node.strict}
    return "strict guards point both ways" if len(kinds) > 1 or (True, True) in kinds else None


def everything_is_explored(facts: Facts, spec: Spec) -> str | None:
    is_least = isinstance(spec.question, Optimise) and not maximises(spec.question)
    return "the search leaves out what cannot be better" if is_least else None


ARGUMENT = Argument(
    "by digitization, as no run takes an edge with a strict guard and so whole delays miss none",
    Support((Reach, Optimise), Feature.STRICT_BOUNDS | Feature.PRIORITIES),
    (
        closed_invariants,
        one_way_guards,
        everything_is_explored,
        one_processor.no_deadlock_is_sought,
        digitization.one_way_target,
        digitization.closed_where_measured,
        digitization.no_shielded_failure,
    ),
)


def is_seen(evidence: Evidence) -> bool:
    return evidence.delays.take_no_strict_edge
