"""Runs one search, from its spec to its conclusion, with what the searches for one query have in common."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from math import inf

from tacheck.base.errors import InvalidError
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.network import Network, Processes
from tacheck.model.runs.path import Outcome, Path
from tacheck.model.runs.run import Run
from tacheck.native.budget import Budget, LimitReached
from tacheck.verify import tuning
from tacheck.verify.analysis.bounds import ENDLESS, Learned
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.boxes.engine import BoxesEngine
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.protocol import Engine, Evidence, Exploration, Optimum
from tacheck.verify.engines.sets.engine import SetsEngine
from tacheck.verify.engines.states.engine import StatesEngine
from tacheck.verify.portfolio.known import Known
from tacheck.verify.portfolio.sharing import Sharing
from tacheck.verify.portfolio.turns import Account, Task
from tacheck.verify.proof.conclude import can_conclude, conclude, is_hopeless, nothing_more
from tacheck.verify.proof.slicing import Part, network_of
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.options import Options
from tacheck.verify.query.question import Optimise, Question, Values, maximises
from tacheck.verify.query.spec import Clocks, Reduction, Spec
from tacheck.verify.witness.realise import realise, run_of, value_of
from tacheck.verify.witness.replay import NotARun
from tacheck.verify.witness.timing import Impossible

_ENGINES: dict[str, Callable[[Program, Facts], Engine]] = {
    "states": StatesEngine,
    "sets": SetsEngine,
    "boxes": BoxesEngine,
}
_FEW_TIMES = 16  # the largest constant: up to there, the values of a clock are listed with dominance


class CountersMatter(Exception):
    """A search that left the network's counters out has met a failure that no run has."""


class Prepared:
    """A network, ready to be searched for any number of queries."""

    def __init__(self, network: Network):
        self.facts, self.program = Facts(network), Program(network)
        self.engines = {name: engine(self.program, self.facts) for name, engine in _ENGINES.items()}
        self.slices: dict[tuple[Processes, int], Prepared] = {}
        self.obligations_met: dict[tuple[Processes, int], Conclusion] = {}
        self.time_locks: dict[Options, str | None] = {}  # the warning, which is the same for every query


class Searcher:
    def __init__(self, prepared: Prepared, options: Options, budget: Budget, sharing: Sharing | None = None):
        self.prepared, self.options, self.budget, self.sharing = prepared, options, budget, sharing
        self.facts, self.network = prepared.facts, prepared.facts.network
        self.engines = {name: engine for name, engine in prepared.engines.items() if options.engine in ("auto", name)}
        self.semantics = Semantics(self.network, budget.check_time)
        self.watch: Callable[[Evidence], bool] | None = None  # sees each search now and then; False voids it
        self.longest_run = inf  # in steps; a search that would replay a longer one ends as at a limit
        self.states = 0  # of the largest search
        self.most_varied: list[tuple[str, int]] = []  # in that search, when a limit was reached
        self.spread = 1.0 if "states" in self.engines else inf  # see tuning.py
        self.effort_per_set = 0.0
        self._learned = Learned()
        self._open: list[Exploration] = []

    def of_part(self, part: Part) -> Searcher:
        slices, key = self.prepared.slices, (part.processes, part.window)
        if key not in slices:
            if len(slices) == tuning.KEPT_SLICES:
                del slices[next(iter(slices))]
            slices[key] = Prepared(network_of(self.network, part))
        searcher = Searcher(slices[key], self.options, self.budget)
        searcher.longest_run = self.longest_run
        return searcher

    def with_counters_stored(self) -> Searcher:
        searcher = Searcher(Prepared(self.network.but(counters=frozenset())), self.options, self.budget)
        searcher.watch, searcher.longest_run = self.watch, self.longest_run
        return searcher

    def may_share(self, question: Question) -> bool:
        return self.sharing is not None and self.sharing.admits(question)

    def attempt(
        self,
        engine: Engine,
        spec: Spec,
        known: Known,
        account: Account,
        *,
        is_gauge: bool = False,
        only_to_prove: bool = False,
    ) -> Task[Conclusion | None]:
        """None if the spec shows nothing. Raises Impossible if it is relaxed, and what it finds is not real.

        A search that `is_gauge` tells the table how its engine fares. One that is `only_to_prove` ends as soon as it
        cannot. It starts again if a measured clock passes its cap.
        """
        while True:
            while account.left <= 0:
                yield
            with self._exploring(engine, spec) as exploration:
                evidence = yield from self._explore(exploration, spec, known, account, is_gauge, only_to_prove)
                conclusion = self._conclude(evidence, known)
            if conclusion or evidence.outcome is not Outcome.BEYOND:
                return conclusion
            if not (further := self._with_higher_cap(spec, evidence)):
                return None
            spec = further

    @contextmanager
    def _exploring(self, engine: Engine, spec: Spec) -> Iterator[Exploration]:
        exploration = None
        try:
            self._open.append(exploration := engine.explore(spec, self._learned, self.budget))
            yield exploration
        except (LimitReached, MemoryError):
            self._note_most_varied()
            raise
        finally:
            if exploration:
                self.states = max(self.states, exploration.states)
                self._open.remove(exploration)
                exploration.close()

    def _explore(
        self,
        exploration: Exploration,
        spec: Spec,
        known: Known,
        account: Account,
        is_gauge: bool,
        only_to_prove: bool,
    ) -> Task[Evidence]:
        shows_best = isinstance(spec.question, Optimise) and not spec.is_relaxed
        sampled_at, (show_at, show_again) = 0, tuning.WORTH_SHOWING
        while True:
            before, is_watched = exploration.effort, only_to_prove or shows_best or self.watch
            allowed = min(account.left, before + tuning.FIRST_LOOK) if is_watched else account.left
            evidence = exploration.run(before + max(allowed, 1))
            evidence = evidence._replace(path=partial(_paid_for, evidence.path, account, self.longest_run))
            account.spend(exploration.effort - before)
            if self.watch and not self.watch(evidence):
                return evidence._replace(outcome=Outcome.PAUSED)
            if self.sharing and spec.batch:
                self.sharing.effort += exploration.effort - before
            is_paused = evidence.outcome is Outcome.PAUSED
            goes_on = evidence.outcome is Outcome.BEYOND or (is_paused and account.left <= 0)
            if is_gauge and goes_on and exploration.effort >= 2 * sampled_at:
                self._take_measure(exploration, evidence)
                sampled_at = exploration.effort
            if not is_paused or (only_to_prove and is_hopeless(self.facts, evidence)):
                return evidence
            if shows_best and exploration.effort >= show_at and self._replay_cost(evidence) <= exploration.effort:
                spent = account.spent
                self._note_best(evidence, known)
                show_at = exploration.effort + show_again * (account.spent - spent)
                if known.optimum:
                    return evidence
            if account.left <= 0:
                yield

    def _take_measure(self, exploration: Exploration, evidence: Evidence) -> None:
        """Where every delay is forced, no other way of counting time can save anything."""
        if spread := 1 if evidence.delays.are_forced else exploration.spread():
            self.spread = spread
        else:
            self.effort_per_set = exploration.effort / max(exploration.states, 1)

    def _conclude(self, evidence: Evidence, known: Known) -> Conclusion | None:
        spec = evidence.spec
        is_loose = spec.relaxation.ignored or (spec.is_relaxed and self.facts.stopwatch)
        if evidence.outcome is Outcome.BEYOND and is_loose and maximises(spec.question):
            realise(self.semantics, evidence)  # a higher cap is of no use unless the clock really gets there
        if spec.is_relaxed and evidence.best and (bound := nothing_more(self.facts, evidence)) and bound.proof:
            known.note_bound(bound)
        if spec.relaxation.boxes and (evidence.outcome is not Outcome.EXHAUSTED or evidence.best):  # it has no path
            return known.optimum
        is_over = evidence.outcome is Outcome.EXHAUSTED and not spec.is_relaxed
        if is_over and not known.needs_run and self._replay_cost(evidence) > tuning.DEAREST_REPLAY:
            return nothing_more(self.facts, evidence)
        try:
            conclusion = conclude(self.facts, evidence, partial(self._run_of, evidence, known))
        except AssertionError as error:
            if isinstance(error, NotARun) and evidence.outcome is Outcome.FAULT and self.network.counters:
                raise CountersMatter from None
            if self.network.imports:
                hint = "what an external function does must depend only on the model's state"
                raise InvalidError("a step had another result when it was repeated", hint=hint) from error
            raise
        if conclusion and conclusion.values is not None and spec.is_relaxed:  # they may be too many
            return conclusion if known.whole and known.whole.values == conclusion.values else None
        if not conclusion and evidence.outcome in (Outcome.EXHAUSTED, Outcome.FOUND) and not spec.is_relaxed:
            self._note_best(evidence, known)
        return conclusion or known.optimum

    def _replay_cost(self, evidence: Evidence) -> int:
        finding = evidence.finding
        return finding.length() * self.facts.width // 4 if isinstance(finding, Optimum) and finding.best else 0

    def _run_of(self, evidence: Evidence, known: Known) -> Run:
        is_complete = evidence.outcome in (Outcome.EXHAUSTED, Outcome.FOUND)
        if is_complete and (run := known.run_attaining(evidence.best)):
            return run
        return self._noted(realise(self.semantics, evidence), known)

    def _note_best(self, evidence: Evidence, known: Known) -> None:
        if evidence.best and known.is_beaten_by(evidence.best.value):
            with suppress(Impossible):
                self._noted(run_of(self.semantics, evidence), known)

    def _noted(self, run: Run, known: Known) -> Run:
        if isinstance(known.question, Optimise) and not run.error and (self.options.is_dense or run.is_whole):
            known.note_run(run, value_of(self.semantics, run, known.question))
        return run

    def _with_higher_cap(self, spec: Spec, evidence: Evidence) -> Spec | None:
        bounds = evidence.bounds
        if isinstance(spec.question, Values):
            if spec.clocks is Clocks.GRID and not can_conclude(self.facts, evidence):
                return None
            if spec.cap >= _FEW_TIMES * (bounds.largest + 1):  # which states dominance keeps may never repeat
                spec = spec.without(Reduction.DOMINANCE)
        cap = max(2 * evidence.spec.cap, bounds.largest) + 8 * bounds.unit
        if cap // bounds.unit >= ENDLESS:
            raise LimitReached(f"a clock went beyond {ENDLESS:,}")
        return spec._replace(cap=cap)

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


def _paid_for(find: Callable[[], Path], account: Account, longest: float) -> Path:
    path = find()
    if sum(bool(hop.action) for hop in path.hops) > longest:
        raise LimitReached("the run is too long to replay")
    account.spend(sum(tuning.ACTION_EFFORT if hop.action else tuning.TICK_EFFORT for hop in path.hops))
    return path
