"""What each reduction needs, for a search that finds nothing to have missed nothing.

Caps, scaling, offsets and scratch variables merge states that behave alike. Dominance keeps what a state can do, but
not what it cannot; conclude.py asks for exits where that matters.
"""

from __future__ import annotations

from tacheck.model import code as c
from tacheck.model.types import Other
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.proof import digitization, exits, persistence, relaxation, symmetry
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Lasso, Optimise, Reach, TimeLock, Values, seeks_dead_ends, timed_parts
from tacheck.verify.query.spec import Clocks, Reduction, Spec


def untimed_stay(facts: Facts, spec: Spec) -> str | None:
    is_timed = isinstance(spec.question, Lasso) and spec.question.stay.type is Other.TIMED
    return "waiting may pass a moment that the run must avoid" if is_timed else None


def no_differences(facts: Facts, spec: Spec) -> str | None:
    asked = (part for e in spec.predicates for part in timed_parts(e))
    nodes = (*(atom.node for atom in facts.usage.atoms), *asked)
    has_any = any(not isinstance(node, c.Constraint) or (node.left and node.right) for node in nodes)
    return "two clocks are compared, or a deadlock is sought" if has_any else None


def never(facts: Facts, spec: Spec) -> str | None:
    return "the inside of each window is left out"


_KINDS = (Reach, Optimise, Values, Lasso, TimeLock)
_MERGES = Argument("", Support(_KINDS, DECIDABLE | Feature.STOPWATCHES))

ARGUMENTS: dict[Reduction, Argument] = {
    Reduction.DOMINANCE: _MERGES,
    Reduction.SCALING: _MERGES,
    Reduction.SCRATCH: _MERGES,
    Reduction.SKIPPING: Argument("", Support(_KINDS, DECIDABLE), (untimed_stay,)),
    # It keeps every state, but not every path; and a priority lets an edge block one that shares no variable with it.
    Reduction.COMMUTING: Argument("", Support((Reach, Optimise, Values), persistence.ARGUMENT.support.features)),
    Reduction.SYMMETRY: symmetry.ARGUMENT,
    Reduction.PARTIAL_ORDER: persistence.ARGUMENT,
    Reduction.OFFSETS: Argument("", Support((Reach, Optimise), DECIDABLE | Feature.STOPWATCHES), (no_differences,)),
    Reduction.WINDOW_ENDS: _MERGES._replace(premises=(never,)),
}


def doubt(facts: Facts, spec: Spec) -> str | None:
    used = [ARGUMENTS[reduction] for reduction in spec.reductions]
    used += [relaxation.ARGUMENT] * bool(spec.relaxation.ignored) + [exits.ARGUMENT] * spec.seeks_exits
    return next(filter(None, (argument.doubt(facts, spec) for argument in used)), None)


def clauses(used: Reduction) -> list[str]:
    return [ARGUMENTS[reduction].clause for reduction in used]


def most_reduced(facts: Facts, spec: Spec) -> Spec:
    """Whole delays are only scaled where that keeps the answer, as it does if they give the dense one."""
    allowed = Reduction.NONE
    for reduction in ~Reduction.OFFSETS:  # which splits states that dominance would merge, and so has rows of its own
        allowed |= Reduction.NONE if ARGUMENTS[reduction].doubt(facts, spec) else reduction
    if spec.clocks is Clocks.INTEGER and not spec.relaxation.closed and digitization.ARGUMENT.doubt(facts, spec):
        allowed &= ~Reduction.SCALING
    seeks_exits = seeks_dead_ends(spec.question) and not exits.ARGUMENT.doubt(facts, spec)
    return spec._replace(reductions=allowed, seeks_exits=seeks_exits)


def common_to_batch(facts: Facts, spec: Spec) -> Spec:
    """With only those reductions that every question of its batch allows."""
    reductions, seeks_exits = spec.reductions, False
    for question in spec.batch:
        own = most_reduced(facts, spec._replace(question=question, batch=()))
        reductions, seeks_exits = reductions & own.reductions, seeks_exits or own.seeks_exits
    return spec._replace(reductions=reductions, seeks_exits=seeks_exits)
