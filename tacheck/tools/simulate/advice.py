"""Which --at or --by would make a graph small enough to read, judged by a sample of the model's states."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple

from tacheck.base.errors import Error
from tacheck.model import code as c
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.network import Network
from tacheck.model.runs.path import Outcome
from tacheck.model.types import Other
from tacheck.native.budget import Budget, LimitReached
from tacheck.verify.analysis.bounds import Learned
from tacheck.verify.portfolio.searcher import Prepared
from tacheck.verify.query.question import FALSE, Reach
from tacheck.verify.query.spec import Reduction, Spec

READABLE = 60  # nodes
_FEW, _SOME = 4, 36  # nodes that are worth suggesting
_MOST_NAMES = 3
_EFFORT, _SECONDS = 300_000, 3
_MOST_STATES, _MOST_CELLS = 4_000, 200_000  # in the sample

Cells = Sequence[int]


class Advice(NamedTuple):
    option: str
    value: str
    nodes: int
    is_exact: bool = True  # else that is an estimate


def advise(prepared: Prepared, at: c.Expr | None) -> list[Advice]:
    """Suggests an --at and a --by; or, if the user has given an --at, only a --by to go with it."""
    network, budget = prepared.facts.network, Budget(timeout=_SECONDS)

    def work() -> list[Advice]:
        states, is_all = _sample(prepared, budget)
        if at and at.type is not Other.TIMED:
            semantics = Semantics(network, budget.check_time)
            states = {cells for cells in states if semantics.evaluator(cells).value(at)}
        found = [*(_at(network, states) if is_all and not at else ()), *_by(network, states)]
        return [advice._replace(is_exact=is_all and not at) for advice in found]

    with suppress(LimitReached, Error):
        return budget.supervise(work)
    return []


def _sample(prepared: Prepared, budget: Budget) -> tuple[set[Cells], bool]:
    engine, most = prepared.engines["states"], min(_MOST_STATES, 1 + _MOST_CELLS // len(prepared.facts.network.slots))
    exploration = engine.explore(Spec(Reach(FALSE), reductions=Reduction.DOMINANCE), Learned(), budget)
    try:
        is_all = exploration.run(_EFFORT).outcome is Outcome.EXHAUSTED and exploration.states < 2 * most
        return {cells for cells, _ in exploration.sample(most)}, is_all
    finally:
        exploration.close()


def _at(network: Network, states: set[Cells]) -> Iterator[Advice]:
    """A location where time can pass, of a process that is its template's only one. Its initial one is preferred."""
    found = []
    for template, (process, *others) in network.templates.items():
        for index, location in enumerate(template.locations):
            if not (others or location.urgent or location.committed):
                count = sum(cells[process.slot] == index for cells in states) + (index != template.initial)
                found += [(index == template.initial, count, f"{process.name}.{location.name}")] * (
                    _FEW <= count <= _SOME
                )
    for _, count, name in sorted(found)[-1:]:
        yield Advice("--at", name, count)


def _by(network: Network, states: set[Cells]) -> Iterator[Advice]:
    """Takes each candidate in turn that tells more states apart, as long as the nodes stay few."""
    names, slots, nodes = list[str](), list[int](), 1
    for name, own in _candidates(network):
        count = len(set(map(itemgetter(*slots, *own), states)))
        if nodes < count <= _SOME // 2 + _SOME // 2 * (not names) and len(names) < _MOST_NAMES:
            names, slots, nodes = [*names, name], [*slots, *own], count
    if names:
        yield Advice("--by", ",".join(names), nodes)


def _candidates(network: Network) -> Iterable[tuple[str, list[int]]]:
    """First the processes that are their template's only one, then two of each other template, then variables."""
    families = sorted(network.templates.values(), key=lambda own: (len(own) > 1, -len(own[0].template.locations)))
    yield from ((process.name, [process.slot]) for own in families[:50] for process in own[:2])
    plain = (number for number, slot in enumerate(network.slots) if not slot.is_location and "[" not in slot.name)
    yield from ((network.slots[number].name, [number]) for number, _ in zip(plain, range(50), strict=False))
