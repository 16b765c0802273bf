"""Without upper bounds on clocks, nothing is lost by firing each action as soon as it is possible.

Leave out urgency, differences of clocks, and the upper bounds on all clocks but those that are never set; and read > as
>=. That only adds runs. Along a sequence of actions, what is left says that an event comes at least so long after an
earlier one, or at most so long after the start. If any times satisfy that, so do the earliest, which are whole; and
they are no later anywhere. So a search that tries one delay for each action finds the least time of all real runs, or
less. It finds the least cost too, if only edges have prices.

An earlier state with the same cells can wait, and covers a later one if its clocks are then no smaller.
"""

from __future__ import annotations

from tacheck.model import code as c
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.analysis.usage import Atom, Folder
from tacheck.verify.proof.closure import nothing_negated
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Optimise, Reach, counts_cost, expressions_of
from tacheck.verify.query.spec import Spec


def _holds_back(facts: Facts, atom: Atom) -> bool:
    """Whether an event may have to wait, for the sake of this constraint on a later one."""
    return atom.is_diagonal or not facts.steady_clocks.issuperset(atom.left)


def left_out(facts: Facts) -> frozenset[c.Constraint]:
    return frozenset(atom.node for atom in facts.usage.atoms if _holds_back(facts, atom))


def has_rates(facts: Facts) -> bool:
    return any(location.price for template in facts.network.templates for location in template.locations)


def no_upper_bound_asked(facts: Facts, spec: Spec) -> str | None:
    atoms = Folder(facts.network).atoms(expressions_of(spec.question).target)
    return "the query bounds a clock from above" if any(_holds_back(facts, atom) for atom in atoms) else None


def waiting_is_free(facts: Facts, spec: Spec) -> str | None:
    return "it may be cheaper to wait first" if counts_cost(spec.question) and has_rates(facts) else None


ARGUMENT = Argument(
    "by the earliest times, as no run is better than one that never idles and has no upper bounds to keep",
    Support((Reach, Optimise), Feature.STRICT_BOUNDS | Feature.PRIORITIES, prices=True),
    (nothing_negated, no_upper_bound_asked, waiting_is_free),
)
