"""A question about some processes can be answered on a *slice*: those, and all that can affect them.

analysis/influence.py finds them: a process affects those that read a variable or clock that it changes, and those that
wait for it on a channel. To count a variable up or down, which nothing else reads, affects nobody.

The processes left out can only hold the slice back, by stopping time or by being committed. So every run of the network
is, seen from the slice, a run of the slice, and what the slice cannot reach the network cannot either. A run of the
slice is one of the network if the others can let as much time pass, which a replay of the two together shows.

To show that a target is out of reach, a process may also lose the loops that change nothing which the slice reads, and
any part of an invariant that gives no clock of the slice a rate (analysis/pieces.py). Seen from the slice, such a loop
is no step at all.

A maximal run of the network may leave the slice waiting, if the others stop time or take infinitely many actions in a
finite time. So a liveness question needs every other group to do neither; unless time must diverge anyway.

A network is stuck only if one of its groups is: the one that must move soonest, or one that is committed. If time can
grow in each group from all its states, it can in the network: they share nothing else.

None of this sees an invalid evaluation outside the slice, or in a counter that several slices share. So each process
that might fail is searched too, with all that can affect it or change what it changes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from math import gcd
from typing import NamedTuple, assert_never

from tacheck.language.typecheck.conditions import logical
from tacheck.model import code as c
from tacheck.model.code import NOWHERE
from tacheck.model.network import Edge, Location, Network, Process, Processes, Slot, Template
from tacheck.model.runs.run import Run
from tacheck.model.types import BOOL, WIDE, Other
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import Feature, Support
from tacheck.verify.proof.terms import Argument, Conclusion, Proof, together
from tacheck.verify.query.disjuncts import disjuncts, implies_deadlock
from tacheck.verify.query.question import (
    FALSE,
    TRUE,
    Lasso,
    Objective,
    Optimise,
    Question,
    Reach,
    TimeLock,
    Values,
    asks_deadlock,
    expressions_of,
)
from tacheck.verify.query.spec import Spec

ARGUMENT = Argument(
    "by slicing, as the processes left out of each search cannot change its answer",
    # With priorities, any action can block any other.
    Support(
        (Reach, Optimise, Lasso, TimeLock), Feature.STRICT_BOUNDS | Feature.GUARDED_RECEIVERS | Feature.STOPWATCHES
    ),
)

_FAILS = Reach(FALSE)
_IS_STUCK = Reach(c.Deadlock(NOWHERE, Other.TIMED))
LETS_TIME_PASS = Lasso(TRUE, divergent=True)


class Part(NamedTuple):
    """A question about some of the processes. With a `window` it is about an observer too: see `network_of`."""

    processes: Processes
    question: Question
    window: int = 0


def parts(facts: Facts, question: Question) -> list[Part]:
    """The network has what the question seeks only if one of these has it. Empty if slicing is of no help."""
    if ARGUMENT.doubt(facts, Spec(question)) or not facts.affordable_influence:
        return []
    found = _parts(facts, question)
    return found if all(len(part.processes) < len(facts.network.processes) for part in found) else []


def _parts(facts: Facts, question: Question) -> list[Part]:
    influence = facts.influence
    match question:
        case Reach(target) | Optimise(target) if asks_deadlock(question):
            return [Part(group, _IS_STUCK) for group in influence.groups] if implies_deadlock(target) else []
        case Reach(target):
            return [] if question.notes_edges else _by_alternative(facts, Reach(target))
        case Optimise(target, objective):
            if isinstance(objective, Objective) and not question.maximises:
                return _by_alternative(facts, question)
            return [Part(influence.cone(*expressions_of(question)), question)]
        case Lasso(stay, trigger, divergent):
            cone = influence.cone(trigger, stay)
            return [Part(cone if divergent else whole_groups(facts, cone), Lasso(stay, trigger, divergent))]
        case TimeLock(within):
            return [Part(group, question) for group in influence.groups] if isinstance(within, c.Literal) else []
        case Values():
            return []
        case _:
            assert_never(question)


def _by_alternative(facts: Facts, question: Reach | Optimise) -> list[Part]:
    cones: dict[Processes, list[c.Expr]] = {}
    for disjunct in disjuncts(question.target):
        cone = (facts.influence.fine_cone if isinstance(question, Reach) else facts.influence.cone)(disjunct)
        if len(cone) == len(facts.network.processes):
            return []
        cones.setdefault(cone, []).append(disjunct)
    return [Part(cone, question.but(target=logical(own[0].span, "||", own))) for cone, own in cones.items()]


def whole_groups(facts: Facts, processes: Processes) -> Processes:
    return processes.union(*(group for group in facts.influence.groups if group & processes))


def no_failure_elsewhere(facts: Facts, question: Question, sliced: list[Part]) -> Iterator[Part]:
    return (Part(own, _FAILS) for own in facts.influence.fallible if not any(own <= part.processes for part in sliced))


def others_let_time_pass(facts: Facts, question: Question, sliced: list[Part]) -> Iterator[Part]:
    """A run that stops time, or converges, stays within a window of time from some moment on."""
    if isinstance(question, Lasso) and not question.divergent:
        window = gcd(*(atom.bound or 0 for atom in facts.usage.atoms)) or 1
        inside = c.Constraint(NOWHERE, Other.TIMED, _observer_clock(facts.network), None, _number(window), False)
        stays = Lasso(inside, inside)
        yield from (Part(group, stays, window) for group in facts.influence.groups if not group & sliced[0].processes)


# Each gives further parts, in which there must be nothing to find.
OBLIGATIONS: list[Callable[[Facts, Question, list[Part]], Iterator[Part]]] = [
    no_failure_elsewhere,
    others_let_time_pass,
]


def _number(value: int) -> c.Expr:
    return c.Literal(NOWHERE, WIDE, value)


def _observer_clock(network: Network) -> c.Expr:
    clock = c.Variable(None, "observer", Other.CLOCK, c.Space.CLOCK, len(network.clocks))
    return c.Read(NOWHERE, Other.CLOCK, clock)


def network_of(network: Network, part: Part) -> Network:
    """The observer sets a clock of its own to 0, once, at any moment."""
    by_slot = {process.slot: process for process in part.processes}
    kept = tuple(by_slot[process.slot] for process in network.processes if process.slot in by_slot)
    if not part.window:
        return network.but(processes=kept)
    reset = c.SetClock(NOWHERE, WIDE, _observer_clock(network), _number(0))
    places = tuple(Location(NOWHERE, name, None, False, False) for name in ("before", "after"))
    template = Template("observer", places, 0, (Edge(NOWHERE, 0, 1, (), None, None, False, (reset,)),))
    return network.but(
        processes=(*kept, Process("observer", len(network.slots), {}, template, 0)),
        slots=(*network.slots, Slot("observer", BOOL, 0, is_location=True)),
        clocks=(*network.clocks, "observer"),
    )


def is_empty(conclusion: Conclusion | None) -> bool:
    return conclusion is not None and conclusion.proof is not None and conclusion.run is None


def nothing_to_find(sliced: Iterable[Conclusion], obliged: Iterable[Conclusion]) -> Conclusion | None:
    proof = together([Proof((ARGUMENT.clause,)), *(conclusion.proof for conclusion in sliced)])
    return Conclusion(None, proof) if all(map(is_empty, [*sliced, *obliged])) else None


def carried_over(best: Conclusion, run: Run, obliged: Iterable[Conclusion]) -> Conclusion | None:
    """The best value of the one slice, given its run as the network's. The others can let any time pass."""
    proof = together([Proof((ARGUMENT.clause,)), best.proof])
    return best._replace(run=run, proof=proof) if proof and all(map(is_empty, obliged)) else None
