"""One question while it is being decided, as a row of the table sees it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from math import factorial, prod
from typing import TYPE_CHECKING, NamedTuple

from tacheck.model.network import Process
from tacheck.verify import tuning
from tacheck.verify.analysis.usage import receives_broadcast
from tacheck.verify.engines.protocol import Declined, Engine
from tacheck.verify.portfolio.known import Known
from tacheck.verify.portfolio.searcher import Searcher
from tacheck.verify.portfolio.turns import Account, Task
from tacheck.verify.proof import anyone, slicing
from tacheck.verify.proof.conclude import can_prove
from tacheck.verify.proof.reductions import ARGUMENTS, most_reduced
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Question
from tacheck.verify.query.spec import Clocks, Reduction, Relaxation, Spec
from tacheck.verify.witness.timing import Impossible

if TYPE_CHECKING:
    from tacheck.verify.portfolio.planner import Planner

Decide = Callable[[Searcher, Question, Account], Task[Conclusion]]

_SWITCHES = {"symmetry": Reduction.SYMMETRY, "partial-order": Reduction.PARTIAL_ORDER}


class Problem:
    """`decide_part` answers the question of a slice. A slice has none: it is not sliced again."""

    def __init__(self, searcher: Searcher, known: Known, decide_part: Decide | None):
        self.searcher, self.known, self.decide_part = searcher, known, decide_part
        self.question, self.facts, self.options = known.question, searcher.facts, searcher.options
        self.running: dict[str, Account] = {}  # the rows that have not ended, by name
        self.planner: Planner | None = None  # once a row of plans.py has begun

    @cached_property
    def parts(self) -> list[slicing.Part]:
        return slicing.parts(self.facts, self.question)

    @cached_property
    def only_slices_are_narrow(self) -> bool:
        """Whether the receivers of a broadcast may have very many choices between them, but those of no slice."""
        network = self.facts.network
        heard = {own: [e for e in own.edges if receives_broadcast(e)] for own in network.templates}
        choices = {
            own: max(Counter((e.source, e.channel and e.channel.span.text) for e in edges).values(), default=1)
            for own, edges in heard.items()
        }

        def is_wide(processes: Iterable[Process]) -> bool:
            return prod(choices[network.by_slot[own.slot].template] for own in processes) > tuning.MOST_RECEPTIONS

        return is_wide(network.processes) and not any(is_wide(part.processes) for part in self.parts)

    @cached_property
    def for_anyone(self) -> Question | None:
        return anyone.for_anyone(self.facts.network, self.question)

    @cached_property
    def anyone_gains(self) -> bool:
        """Whether symmetry then takes over twice as many states for one."""
        if not (self.for_anyone and self.spec().allows(Reduction.SYMMETRY)):
            return False
        own, wider = (
            prod(factorial(len(symmetry.values)) for symmetry in self.facts.symmetries(Spec(question).predicates))
            for question in (self.question, self.for_anyone)
        )
        return wider > 2 * own

    @cached_property
    def whole_delays_can_prove(self) -> bool:
        return can_prove(self.facts, Spec(self.question))

    @cached_property
    def can_tie(self) -> bool:
        return not ARGUMENTS[Reduction.OFFSETS].doubt(self.facts, Spec(self.question))

    def spec(self, clocks: Clocks = Clocks.INTEGER, *, closed: bool = False) -> Spec:
        """With all the reductions that the question and the options allow."""
        order, whole = self.options.order, self.known.whole
        relaxation = Relaxation(closed, spares_targets=closed and not self.facts.stopwatch)
        spec = Spec(self.question, clocks, relaxation=relaxation, order="dfs" if order == "dfs" else "bfs")
        spec = most_reduced(self.facts, spec) if self.options.reduced else spec
        for name in _SWITCHES.keys() & self.options.without:
            spec = spec.without(_SWITCHES[name])
        return spec._replace(cap=whole.best.value + 1) if whole and whole.best else spec


class Means(NamedTuple):
    """How a row searches: on which engine, and whether together with the other questions of the batch."""

    problem: Problem
    engine: Engine
    is_shared: bool = False

    def attempt(self, spec: Spec, account: Account, **how: bool) -> Task[Conclusion | None]:
        """As Searcher.attempt. If it is shared, it raises Declined where the question needs a search of its own."""
        searcher = self.problem.searcher
        if self.is_shared:
            assert searcher.sharing
            spec = searcher.sharing.joined(spec)
            if not spec.batch or not self.engine.accepts(spec):
                raise Declined
        return searcher.attempt(self.engine, spec, self.problem.known, account, **how)


Search = Callable[[Means, Account], Task[Conclusion | None]]


def each_of(specs: Callable[[Problem], Iterable[Spec]]) -> Search:
    """Those that the engine accepts, one after another, until one has a conclusion."""

    def search(means: Means, account: Account) -> Task[Conclusion | None]:
        problem = means.problem
        for spec in filter(means.engine.accepts, specs(problem)):
            is_exhaustive = spec.order != "random" and not spec.allows(Reduction.WINDOW_ENDS)
            has_offsets = spec.allows(Reduction.OFFSETS)
            if spec.is_relaxed or (has_offsets and spec.clocks is Clocks.INTEGER):
                only_to_prove = problem.options.is_dense or not has_offsets
            else:
                only_to_prove = is_exhaustive and spec.clocks is not Clocks.INTEGER
            is_gauge = is_exhaustive and not (spec.relaxation.boxes or spec.relaxation.step)
            attempt = means.attempt(spec, account, is_gauge=is_gauge, only_to_prove=only_to_prove)
            with suppress(Impossible):
                if found := (yield from attempt):
                    return found
        return None

    return search
