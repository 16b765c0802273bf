"""A coarse grid covers every real run if all bounds are rounded outwards, and stopwatches only have upper bounds.

A bound that is closed and moved outwards to a multiple of the grid's step only adds runs. Counted in that step, the
result is a closed model, to which slipping.py applies. Where a stopwatch only has upper bounds, a smaller value can do
all that a larger one can. So of its three slips the search needs one: it loses a step each time that it pauses.

The search leaves out the lower bounds of stopwatches, and the invariants of periodic clocks. That is the textbook's
view of a task set: a job takes at most so long, and releases are at least so far apart.
"""

from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.proof import closure, digitization, reductions
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Reach
from tacheck.verify.query.spec import Spec


def stopwatches_have_no_lower_bound(facts: Facts, spec: Spec) -> str | None:
    asked = (atom for e in spec.predicates for atom in Folder(facts.network).atoms(e))
    kept = (atom for atom in facts.usage.atoms if atom.node not in spec.relaxation.ignored)
    has_any = any(clock in facts.usage.stopwatches for atom in (*asked, *kept) for clock in atom.right)
    return "a stopwatch must reach some value" if has_any else None


def clocks_are_set_to_points(facts: Facts, spec: Spec) -> str | None:
    values = (*(assignment.value for assignment in facts.usage.assignments), *facts.network.clock_starts.values())
    is_off = any(value is None or value % spec.relaxation.step for value in values)
    return "a clock is set to a value between two points of the grid" if is_off else None


ARGUMENT = Argument(
    "by coarsening, as that is so even if each bound is rounded outwards and stopwatches may lose a little",
    Support((Reach,), Feature.STOPWATCHES | Feature.STRICT_BOUNDS | Feature.PRIORITIES),
    (
        stopwatches_have_no_lower_bound,
        clocks_are_set_to_points,
        closure.nothing_negated,
        reductions.no_differences,
        digitization.no_shielded_failure,
    ),
)
