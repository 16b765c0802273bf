"""The searches for a fastest or cheapest run, or for one within a deadline, and the estimates that they share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from math import ceil

from tacheck.model.runs.path import Outcome, Path
from tacheck.model.runs.run import Run
from tacheck.verify import tuning
from tacheck.verify.analysis.bounds import Learned, measured_clock
from tacheck.verify.analysis.estimates.study import Estimates, study
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.engines.plans.search import Firing, Search, Way
from tacheck.verify.engines.protocol import Best
from tacheck.verify.portfolio.known import Known
from tacheck.verify.portfolio.searcher import Searcher
from tacheck.verify.portfolio.turns import Account, Task
from tacheck.verify.proof import earliest, plans, remaining
from tacheck.verify.proof.conclude import by_witness, can_prove
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Optimise, Reach, counts_cost
from tacheck.verify.query.spec import Clocks, Reduction, Relaxation, Spec
from tacheck.verify.witness.realise import value_of
from tacheck.verify.witness.replay import NotARun, replay
from tacheck.verify.witness.timing import Impossible, Timing


class Planner:
    """Its methods that take an account are the searches of rows. Whichever has its turn drives the study on."""

    def __init__(self, searcher: Searcher, known: Known):
        question = known.question
        assert isinstance(question, Reach | Optimise)
        self._searcher, self._known, self._facts, self._question = searcher, known, searcher.facts, question
        self._is_priced = counts_cost(question)
        clock = measured_clock(self._facts, question)
        self._start = 0 if clock is None else searcher.network.clock_starts.get(clock, 0)
        self._spec = Spec(Reach(question.target), reductions=Reduction.DOMINANCE | Reduction.SCRATCH)
        self._study = study(self._facts, question.target, self._facts.forgotten(self._spec), is_priced=self._is_priced)
        self._learned = Learned()
        self.is_studied = False
        self._estimates: Estimates | None = None

    @property
    def has_strong_bounds(self) -> bool:
        """They say more than any one process does."""
        return bool(self._estimates and (self._estimates.debts or self._estimates.balance))

    def _studied(self, account: Account) -> Task[None]:
        while not self.is_studied:
            while account.left <= 0:
                yield
            try:
                account.spend(0 if self.is_studied else next(self._study))
            except StopIteration as done:
                self.is_studied, self._estimates = True, done.value
                for site, value in self._estimates.compared if self._estimates else ():
                    self._learned.learn(site, value)  # a bound must not rest on a cap that proves too low
            self._searcher.budget.check_time()

    @property
    def _proving_estimates(self) -> Estimates | None:
        return self._estimates if self._estimates and remaining.can_prove(self._estimates) else None

    def _is_of_use(self, estimates: Estimates | None) -> bool:
        """Without estimates, the other rows do better wherever they apply."""
        if isinstance(self._question, Reach):
            return estimates is not None and estimates.deadline is not None
        return self._is_priced or estimates is not None

    def _way(self, spec: Spec, firing: Firing, estimates: Estimates | None) -> Way:
        """A run that ends before a strict deadline can be rounded down, but it may be cheaper rounded up."""
        rounds_up = self._is_priced and (spec.is_relaxed or firing is Firing.AT_CORNERS)
        deadline = estimates.deadline if estimates else None
        return Way(spec, firing, self._is_priced, None if deadline is None else (deadline + rounds_up) // 2)

    @property
    def _to_beat(self) -> int | None:
        """Each search counts in whole numbers."""
        return None if self._known.value is None else ceil(self._known.value) - self._start

    @contextmanager
    def _searching(self, way: Way, estimates: Estimates | None) -> Iterator[Search]:
        searcher = self._searcher
        search = Search(searcher.prepared.program, self._facts, estimates, way, self._learned, searcher.budget)
        try:
            yield search
        finally:
            search.close()

    def _advance(self, search: Search, to_beat: Callable[[], int | None], account: Account) -> Task[Outcome]:
        while account.left <= 0:
            yield
        before, outcome = search.effort, search.run(account.left, to_beat())
        account.spend(search.effort - before)
        self._searcher.states = max(self._searcher.states, search.states)
        return outcome

    def _real(self, search: Search, outcome: Outcome, account: Account) -> Run | None:
        """What it has found, if that is a run of the model. The best so far is noted."""
        semantics, question, path = self._searcher.semantics, self._question, search.path(outcome)
        account.spend(tuning.ACTION_EFFORT * sum(bool(hop.action) for hop in path.hops) // 2)
        if not search.way.spec.is_relaxed:
            run = replay(semantics, path, question)
        elif outcome is Outcome.FAULT or (run_or_none := self._retimed(path)) is None:
            return None
        else:
            run = run_or_none
        if isinstance(question, Optimise) and not run.error:
            self._known.note_run(run, value_of(semantics, run, question))
        return run

    def _retimed(self, path: Path) -> Run | None:
        semantics, question = self._searcher.semantics, self._question
        with suppress(NotARun):
            return replay(semantics, path, question)
        with suppress(NotARun, Impossible):
            path = path._replace(hops=[*(hop for hop in path.hops[:-1] if hop.action), path.hops[-1]])
            run = replay(semantics, Timing(semantics, path).reaching(question.target, [], 1), question)
            return run if run.is_whole or self._searcher.options.is_dense else None
        return None

    # Runs

    def beams(self, account: Account) -> Task[Conclusion | None]:
        """Wider and wider. Every other one goes by the user's estimates, if the model has any."""
        yield from self._studied(account)
        if not self._is_of_use(estimates := self._estimates):
            return None
        pays_to_wait = self._is_priced and earliest.has_rates(self._facts)
        way = self._way(self._spec, Firing.AT_ENDS if pays_to_wait else Firing.EARLIEST, estimates)
        width, growth = tuning.BEAM_WIDTHS
        with self._searching(way._replace(width=width, may_wait=not pays_to_wait), estimates) as search:
            while True:
                for takes_hints in (True, False) if search.has_hints else (False,):
                    search.widen(width, takes_hints=takes_hints)
                    if found := (yield from self._beam(search, account)):
                        return found
                if not search.was_narrow:
                    return None
                width *= growth

    def _beam(self, search: Search, account: Account) -> Task[Conclusion | None]:
        """An invalid evaluation is left to the searches that know whether it comes before the best run."""
        while (outcome := (yield from self._advance(search, lambda: self._to_beat, account))) is not Outcome.EXHAUSTED:
            run = self._real(search, outcome, account) if outcome is Outcome.FOUND else None
            if run and isinstance(self._question, Reach):
                return by_witness(run)
            if optimum := self._known.optimum:
                return optimum
        return None

    # Bounds

    def earliest(self, account: Account) -> Task[Conclusion | None]:
        yield from self._studied(account)
        spec = self._spec._replace(relaxation=Relaxation(closed=True, ignored=earliest.left_out(self._facts)))
        way = self._way(spec, Firing.EARLIEST, estimates := self._proving_estimates)
        return (
            (yield from self._best_first(way._replace(may_wait=True, is_patient=True), account)) if estimates else None
        )

    def every_unit(self, account: Account, *, closed: bool = False) -> Task[Conclusion | None]:
        yield from self._studied(account)
        spec, usage = self._spec._replace(relaxation=Relaxation(closed)), self._facts.usage
        atoms = (*usage.atoms, *Folder(usage.network).atoms(self._question.target))
        varies = None in (*(atom.bound for atom in atoms), *(assignment.value for assignment in usage.assignments))
        if can_prove(self._facts, spec._replace(question=self._question)) and not varies:
            spec = spec._replace(reductions=spec.reductions | Reduction.SCALING)
        return (yield from self._best_first(self._way(spec, Firing.EVERY_UNIT, self._proving_estimates), account))

    def corners(self, account: Account) -> Task[Conclusion | None]:
        """First the infimum, and then whether any run attains it."""
        yield from self._studied(account)
        spec = self._spec._replace(clocks=Clocks.REGIONS).without(Reduction.DOMINANCE)
        way, known = self._way(spec, Firing.AT_CORNERS, estimates := self._proving_estimates), self._known
        if settled := (yield from self._best_first(way, account)):
            return settled
        assert known.bound and known.bound.best and known.run
        infimum = known.bound.best.value
        with self._searching(way._replace(must_attain=True), estimates) as search:
            outcome = Outcome.PAUSED
            while outcome not in (Outcome.FOUND, Outcome.EXHAUSTED):
                outcome = yield from self._advance(search, lambda: infimum + 1, account)
            if outcome is Outcome.FOUND:
                self._real(search, outcome, account)
                assert known.optimum, "a run does not attain its value"
        unattained = plans.nothing_below(self._facts, self._question, way, estimates, Best(infimum, False))
        return known.optimum or unattained._replace(run=known.run)

    def _best_first(self, way: Way, account: Account) -> Task[Conclusion | None]:
        """None if it ends with a bound that no run has met."""
        known, estimates = self._known, self._proving_estimates
        if not self._is_of_use(estimates):
            return None
        shows = partial(plans.nothing_below, self._facts, self._question, way, estimates)
        own: list[tuple[int, Run | None]] = []  # what it has found, the best last

        def to_beat() -> int | None:
            is_comparable = not known.run or known.run.is_whole or not shows(None).doubt
            values = [self._to_beat if is_comparable else None, *(value for value, _ in own[-1:])]
            return min((value for value in values if value is not None), default=None)

        with self._searching(way, estimates) as search:
            while True:
                outcome = yield from self._advance(search, to_beat, account)
                if outcome in (Outcome.FOUND, Outcome.FAULT):
                    own.append((search.value, run := self._real(search, outcome, account)))
                    if outcome is Outcome.FAULT or isinstance(self._question, Reach) or (run and run.error):
                        return run and by_witness(run)
                ends = [each for each in (to_beat(), search.floor) if each is not None]
                is_over = outcome is Outcome.EXHAUSTED
                conclusion = shows(Best(min(ends) + self._start, True) if ends else None)
                if is_over and not (conclusion.best and conclusion.proof):
                    run = conclusion.best and (known.run_attaining(conclusion.best) or own[-1][1])
                    return conclusion._replace(run=run or None)
                if conclusion.best and conclusion.proof and isinstance(self._question, Optimise) and search.has_begun:
                    known.note_bound(conclusion)
                if is_over or known.optimum:
                    return known.optimum
                self._leave_room()

    def _leave_room(self) -> None:
        """For the beams, which need far less memory, and can still improve the run."""
        budget = self._searcher.budget
        if not self._is_priced and budget.pool.used > budget.pool.limit * tuning.BEST_FIRST_MEMORY:
            raise budget.out_of_memory()
