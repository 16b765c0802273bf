"""The state graph that a user asks for: plain or folded, within the limits."""

from __future__ import annotations

from collections.abc import Sequence

from tacheck.base.errors import InvalidError, RunError, Span
from tacheck.language.typecheck.queries import Checked, check_predicate
from tacheck.language.typecheck.system import System
from tacheck.tools.batch import Listener, Verifier, budget_for
from tacheck.tools.simulate import DEFAULT_EXPLORED
from tacheck.tools.simulate.folding import Folding, fold
from tacheck.tools.simulate.names import chosen_slots
from tacheck.tools.simulate.statespace import StateSpace, explore
from tacheck.verify.query.options import Options, require_positive


def folding_of(
    system: System, at: Span | None, by: Sequence[str], max_explored: int = DEFAULT_EXPLORED
) -> Folding | None:
    """None if neither `at` nor `by` asks for any."""
    require_positive("max_explored", max_explored)
    predicate, network = check_predicate(at, system) if at else None, system.network
    slots = chosen_slots(network, by) if by else None
    return Folding(network, predicate, slots, max_explored) if at or by else None


def state_space(
    verifier: Verifier,
    most_nodes: int,
    options: Options,
    *,
    ticks: bool = False,
    folding: Folding | None = None,
    marked: Checked | None = None,
    progress: Listener | None = None,
) -> StateSpace:
    """`options` has the limits, and says which run to a goal of the `marked` query is wanted.

    Raises LimitReached, or RunError if the model fails in a state reached.
    """
    require_positive("max_states", most_nodes)
    if ticks and folding:
        raise InvalidError("a folded graph cannot show ticks", hint="its edges have the least times instead")
    network, goal = verifier.system.network, marked.query.target if marked else None
    budget, fastest = budget_for(network, options, progress if folding else None), options.trace == "fastest"

    def work() -> StateSpace:
        if folding:
            return fold(verifier.prepared, folding, most_nodes, budget, goal=goal, fastest=fastest)
        return explore(verifier.prepared, most_nodes, budget, ticks=ticks, goal=goal, fastest=fastest)

    try:
        return budget.supervise(work)
    except RunError as error:
        raise verifier.with_its_run(error) from None
