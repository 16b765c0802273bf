"""What the searches for one query share, and one search from its spec to its conclusion."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.network import Network
from tacheck.model.runs.path import Outcome, Path
from tacheck.model.runs.run import Run
from tacheck.native.budget import Budget, LimitReached
from tacheck.verify.analysis.bounds import ENDLESS, Learned
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.influence import Processes
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.protocol import Declined, Engine, Evidence, Exploration
from tacheck.verify.engines.sets.engine import SetsEngine
from tacheck.verify.engines.states.engine import StatesEngine
from tacheck.verify.portfolio.company import Company
from tacheck.verify.portfolio.effort import Account, Task
from tacheck.verify.proof.conclude import can_conclude, conclude, needs_exits
from tacheck.verify.proof.slicing import Part, network_of
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import Aim, Question
from tacheck.verify.query.spec import Clocks, Spec
from tacheck.verify.witness.realise import realise

_ENGINES: dict[str, Callable[[Program, Facts], Engine]] = {"states": StatesEngine, "sets": SetsEngine}
_MOST_SLICES = 8  # that are kept for the next query: each may hold the states of a search
_FIRST_LOOK = 2_000  # effort
_FEW_TIMES = 16
_TICK_EFFORT, _ACTION_EFFORT = 100, 1_000  # to read one from a path, and to replay it


def _paid_for(find: Callable[[], Path], account: Account) -> Path:
    path = find()
    account.spend(sum(_ACTION_EFFORT if hop.action else _TICK_EFFORT for hop in path.hops))
    return path


class Prepared:
    """A network, ready to be searched for any number of queries."""

    def __init__(self, network: Network):
        self.facts, self.program = Facts(network), Program(network)
        self.engines = {name: engine(self.program, self.facts) for name, engine in _ENGINES.items()}
        self.slices: dict[tuple[Processes, int], Prepared] = {}
        self.obligations_met: dict[tuple[Processes, int], Conclusion] = {}
        self.time_locks: dict[Options, str | None] = {}  # the warning, which is the same for every query


class Inquiry:
    def __init__(
        self,
        prepared: Prepared,
        options: Options,
        budget: Budget,
        network: Network | None = None,
        company: Company | None = None,
    ):
        """`network` is the prepared one as a query sees it, which may keep more of its meta variables."""
        self.prepared, self.options, self.budget, self.company = prepared, options, budget, company
        self.facts, self.network = prepared.facts, network or prepared.facts.network
        self.engines = [engine for name, engine in prepared.engines.items() if options.engine in ("auto", name)]
        self.semantics = Semantics(self.network, budget.check_time)
        self.watch: Callable[[Evidence], bool] | None = None  # sees each search now and then; False voids it
        self.states = 0  # of the largest search
        self.most_varied: list[tuple[str, int]] = []  # in that search, when a limit was reached
        self.clock_values_per_state = 1.0  # as the last search that might have decided saw it
        self._learned = Learned()
        self._open: list[Exploration] = []

    def of_part(self, part: Part) -> Inquiry:
        slices, key = self.prepared.slices, (part.processes, part.window)
        if key not in slices:
            if len(slices) == _MOST_SLICES:
                del slices[next(iter(slices))]
            slices[key] = Prepared(network_of(self.facts.network, part))
        network = slices[key].facts.network.but(forgotten=self.network.forgotten)
        return Inquiry(slices[key], self.options, self.budget, network)

    def may_share(self, question: Question) -> bool:
        return self.company is not None and self.company.admits(question)

    def ride(self, engine: Engine, spec: Spec, account: Account, **how: Any) -> Task[Conclusion | None]:
        """As `attempt`, on a search that other questions share. Raises Declined."""
        assert self.company
        joined = self.company.joined(spec)
        if not joined.company or not engine.accepts(joined):
            raise Declined
        return self.attempt(engine, joined, account, **how)

    def attempt(
        self,
        engine: Engine,
        spec: Spec,
        account: Account,
        *,
        is_typical: bool = False,
        only_to_prove: bool = False,
        known: Conclusion | None = None,
    ) -> Task[Conclusion | None]:
        """None if the spec shows nothing. Raises Impossible if it is relaxed, and what it finds is not real.

        A search that `is_typical` tells the scheduler what kind of model this is. One that is `only_to_prove` ends
        as soon as it cannot. The run of what is `known` stands in for one that is no better.
        """
        while True:
            while account.left <= 0:
                yield
            try:
                exploration = engine.explore(spec, self._learned, self.budget)
            except LimitReached:
                self._note_most_varied()
                raise
            self._open.append(exploration)
            try:
                evidence = yield from self._explore(exploration, account, is_typical, only_to_prove, bool(spec.company))
                evidence = evidence._replace(path=partial(_paid_for, evidence.path, account))
                if evidence.outcome is Outcome.BEYOND and spec.ignored and spec.question.maximises:
                    realise(self.semantics, evidence)  # a higher cap is of no use unless the clock really gets there
                conclusion = conclude(self.facts, evidence, partial(self._run_of, evidence, known))
            except (LimitReached, MemoryError):
                self._note_most_varied()
                raise
            finally:
                self.states = max(self.states, exploration.states)
                self._open.remove(exploration)
                engine.close(exploration)
            if conclusion and conclusion.values is not None and spec.is_relaxed:
                return conclusion if known and known.values == conclusion.values else None
            if conclusion or evidence.outcome is not Outcome.BEYOND:
                return conclusion
            if spec.question.aim is Aim.VALUES:
                if evidence.spec.clocks is Clocks.GRID and not can_conclude(self.facts, evidence):
                    return None
                # Which states dominance keeps may never repeat.
                spec = spec._replace(dominance=spec.dominance and spec.cap < _FEW_TIMES * (evidence.bounds.largest + 1))
            spec = spec._replace(cap=max(2 * evidence.spec.cap, evidence.bounds.largest) + 8 * evidence.bounds.unit)
            if spec.cap // evidence.bounds.unit >= ENDLESS:
                raise LimitReached(f"a clock went beyond {ENDLESS:,}")

    def _explore(
        self, exploration: Exploration, account: Account, is_typical: bool, only_to_prove: bool, is_shared: bool
    ) -> Task[Evidence]:
        sampled_at = 0
        while True:
            before = exploration.effort
            allowed = min(account.left, before + _FIRST_LOOK) if only_to_prove or self.watch else account.left
            evidence = exploration.run(before + max(allowed, 1))
            account.spend(exploration.effort - before)
            if self.watch and not self.watch(evidence):
                return evidence._replace(outcome=Outcome.PAUSED)
            if self.company and is_shared:
                self.company.effort += exploration.effort - before
            is_hopeless = only_to_prove and needs_exits(evidence.spec) and not evidence.has_exits
            goes_on = evidence.outcome is Outcome.BEYOND or (evidence.outcome is Outcome.PAUSED and account.left <= 0)
            if is_typical and goes_on and exploration.effort >= 2 * sampled_at:
                self.clock_values_per_state, sampled_at = exploration.clock_values_per_state(), exploration.effort
            if evidence.outcome is not Outcome.PAUSED or is_hopeless:
                return evidence
            if account.left <= 0:
                yield

    def _run_of(self, evidence: Evidence, known: Conclusion | None) -> Run:
        is_complete = evidence.outcome in (Outcome.EXHAUSTED, Outcome.FOUND)
        if known and known.run and is_complete and known.best == evidence.best:
            return known.run
        return realise(self.semantics, evidence)

    def _note_most_varied(self) -> None:
        """The clocks and variables with the most values in a sample of the largest search under way."""
        largest, network = max(self._open, key=lambda exploration: exploration.states, default=None), self.network
        if largest is None or (self.most_varied and largest.states <= self.states):
            return
        seen = set[tuple[str, object]]()
        most = max(50, min(2000, 200_000 // (len(network.slots) + 10 * len(network.clocks))))
        for cells, clocks in largest.sample(most):
            values = zip(network.slots, cells, strict=True)
            seen.update((slot.name, value) for slot, value in values if not slot.is_location)
            seen.update((network.clocks[x], value // 1) for x, value in clocks.items() if x < len(network.clocks))
        counts = Counter(name for name, _ in seen)
        varied = (pair for pair in counts.items() if pair[1] > 1)
        self.most_varied = sorted(varied, key=lambda pair: (-pair[1], pair[0]))[:3]
