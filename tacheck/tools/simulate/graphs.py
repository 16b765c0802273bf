"""The state graph that a user asks for: plain or folded, within the limits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from tacheck.base.errors import Error, InvalidError, RunError, Source, Span
from tacheck.language.typecheck.queries import Checked, check_predicate
from tacheck.language.typecheck.system import System
from tacheck.model.network import Network
from tacheck.native.budget import Budget, LimitReached
from tacheck.tools.batch import Listener, Verifier, budget_for
from tacheck.tools.simulate import DEFAULT_EXPLORED
from tacheck.tools.simulate.exploring import DeadEnds, Folding, Request, explore
from tacheck.tools.simulate.names import chosen_slots
from tacheck.tools.simulate.statespace import StateSpace
from tacheck.verify import tuning
from tacheck.verify.portfolio.decide import decide
from tacheck.verify.portfolio.searcher import Searcher
from tacheck.verify.portfolio.turns import Account, finish, within
from tacheck.verify.query.options import Options, require_positive
from tacheck.verify.query.question import Reach

_MOST_TERMS = 3_000  # in the query that leaves out the deadlocks which are known


def folding_of(system: System, at: Span | None, by: Sequence[str]) -> Folding | None:
    """None if neither `at` nor `by` asks for any."""
    predicate = check_predicate(at, system) if at else None
    return Folding(predicate, chosen_slots(system.network, by) if by else None) if at or by else None


def state_space(
    verifier: Verifier,
    most_nodes: int,
    options: Options,
    *,
    max_explored: int = DEFAULT_EXPLORED,
    ticks: bool = False,
    folding: Folding | None = None,
    marked: Checked | None = None,
    shows_deadlocks: bool = True,
    progress: Listener | None = None,
) -> StateSpace:
    """`options` has the limits, and says which run to a goal of the `marked` query is wanted.

    Raises LimitReached, or RunError if the model fails in a state reached.
    """
    require_positive("max_states", most_nodes)
    require_positive("max_explored", max_explored)
    if ticks and folding:
        raise InvalidError("a folded graph cannot show ticks", hint="its edges have the least times instead")
    network, goal = verifier.system.network, marked.query.target if marked else None
    request = Request(most_nodes, max_explored, ticks, folding, goal, options.trace == "fastest")
    budget = budget_for(network, options, progress)

    def work() -> StateSpace:
        space, dead_ends = explore(verifier.prepared, request, budget)
        if shows_deadlocks and network.clocks and not space.caveats and not all(node.deadlock for node in space.nodes):
            space.caveats.extend(_unmarked_deadlocks(verifier, dead_ends, budget))
        return space

    try:
        return budget.supervise(work)
    except RunError as error:
        raise verifier.with_its_run(error) from None


def _unmarked_deadlocks(verifier: Verifier, known: DeadEnds, budget: Budget) -> list[str]:
    """Whole delays reach all locations and variables, but not all clock values with which a run is stuck in them."""
    network, conclusion = verifier.system.network, None
    if known is not None and len(known) * len(network.slots) <= _MOST_TERMS:
        text = " && ".join(["deadlock", *(f"!({' && '.join(_terms(network, cells))})" for cells in known)])
        with suppress(Error, LimitReached):  # a query cannot name every location and variable
            question = Reach(check_predicate(Span(Source("", text), 0, len(text)), verifier.system))
            searcher = Searcher(verifier.prepared, Options(), budget)
            conclusion = finish(within(tuning.SIDE_EFFORT, partial(decide, searcher, question), Account()))
    if conclusion and conclusion.proof and not conclusion.run:
        return []
    leads = "lead" if conclusion and conclusion.run and not conclusion.run.error else "may lead"
    return [f"Fractional delays {leads} to a deadlock that whole ones do not, and that is not marked."]


def _terms(network: Network, cells: Sequence[int]) -> Iterator[str]:
    for number, (slot, value) in enumerate(zip(network.slots, cells, strict=True)):
        if process := network.by_slot.get(number):
            yield f"{process.name}.{process.template.locations[value].name}"
        elif number not in network.counters:
            yield f"{slot.name} == {value}"
