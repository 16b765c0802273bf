"""One search for several questions. Whichever is being answered drives it on for all.

It outlives a question's time limit: a round that is cut short is taken back. After any other trouble it gives up, and
each question gets a search of its own, which then meets that trouble or not, as it would have alone.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from tacheck.model.interpreter.window import Time
from tacheck.model.runs.path import Outcome, Path
from tacheck.native.budget import Budget, LimitReached
from tacheck.verify.analysis.bounds import Learned, clock_bounds, measured_clock
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.protocol import Declined, Evidence
from tacheck.verify.engines.states.base import OUTCOMES
from tacheck.verify.engines.states.compiled import kernel
from tacheck.verify.engines.states.kernel import liveness, paths, search
from tacheck.verify.engines.states.kernel import shards as k
from tacheck.verify.engines.states.kernel.batch import MOST_LIVENESS
from tacheck.verify.engines.states.search import Search
from tacheck.verify.query.question import FALSE, Lasso, Question, Reach, is_monotone
from tacheck.verify.query.spec import Reduction, Spec


class Shared(Search):
    def __init__(self, program: Program, facts: Facts, spec: Spec, learned: Learned, budget: Budget):
        live = [question for question in spec.batch if isinstance(question, Lasso)][:MOST_LIVENESS]
        rest = sorted((question for question in spec.batch if not isinstance(question, Lasso)), key=is_monotone)
        spec = spec._replace(question=Reach(FALSE), batch=(*live, *rest), cap=0)
        bounds = clock_bounds(facts, spec, learned)
        self.waiting = set(spec.batch)  # those that may still ask
        self._driver: Question | None = None
        self._spread, self._spread_at, self._is_void = 1.0, 0, False
        super().__init__(program, facts, spec._replace(cap=bounds.largest + 8 * bounds.unit), learned, budget)

    def _start(self) -> None:
        super()._start()
        self._goals = {question: self._tables.batch_goals[number] for number, question in enumerate(self.spec.batch)}
        for question, goal in self._goals.items():
            goal.is_open = question in self.waiting
        self._endings: dict[
            Question, tuple[Outcome, list[int], list[int]]
        ] = {}  # of liveness questions, with stem and cycle

    def serves(self, spec: Spec) -> bool:
        own = self.spec
        is_alike = (own.clocks, own.relaxation) == (spec.clocks, spec.relaxation)
        is_allowed = own.reductions in spec.reductions and Reduction.DOMINANCE not in own.reductions ^ spec.reductions
        return is_alike and is_allowed and spec.question in own.batch

    def forget(self, question: Question) -> None:
        if question in self.waiting:
            self.waiting.remove(question)
            self._goals[question].is_open = False
        if not self.waiting:
            self._give_up()

    def _give_up(self) -> None:
        self._is_void = True
        self.close()

    # Going on

    def _goes_on(self) -> bool:
        return super()._goes_on() and self._driver is not None and bool(self._goals[self._driver].is_open)

    def drive(self, spec: Spec, effort: int) -> Evidence:
        self._driver = spec.question
        try:
            if not self._is_void:
                self._advance(self.effort + effort)
            if not self._is_void and self.outcome is not Outcome.FAULT:
                return self._evidence_for(spec)
        except (LimitReached, MemoryError):
            if self.budget.pool.full or not self._is_whole or not self.budget.is_over:
                self.budget.pool.full = False
                self._give_up()
            else:
                kernel()[search.take_back](self._search)
                self._hire(1)
            self.budget.check_time()
        self._give_up()
        raise Declined

    def _look_for_cycle(self) -> None:
        if self.states >= self._next_cycle_check and self.outcome is Outcome.PAUSED:
            self._next_cycle_check = 8 * self.states
            for question in self.spec.batch:
                self._follow(question)

    def _follow(self, question: Question) -> None:
        goal, graph = self._goals[question], self._graph
        if goal.mark_bit < 0 or not goal.is_open:
            return
        self._build_graph()
        outcome = OUTCOMES[self._checked(kernel()[liveness.find_lasso](graph, goal))]
        if outcome is not Outcome.EXHAUSTED or self.outcome is Outcome.EXHAUSTED:
            stem, cycle = list(graph.stem)[::-1], list(graph.cycle)[::-1]
            self._endings[question], goal.is_open = (outcome, stem, cycle), False

    # What was found

    def _evidence_for(self, asked: Spec) -> Evidence:
        question, goal = asked.question, self._goals[asked.question]
        spec = self.spec._replace(question=question, batch=(), seeks_exits=asked.seeks_exits)
        bounds = self.bounds._replace(measured=measured_clock(self.facts, question))
        event = goal.findings[k.SHARDS].event
        if event == k.FAULT:  # perhaps in a state that a search of its own would never look at
            raise Declined
        if not isinstance(question, Lasso):
            return self._evidence(spec, bounds, goal, OUTCOMES[event] if event else self.outcome)
        if self.outcome is Outcome.EXHAUSTED:
            self._follow(question)
        outcome, stem, cycle = self._endings.get(question, (Outcome.PAUSED, [], []))
        evidence = self._evidence(spec, bounds, goal, outcome)
        if outcome is Outcome.STOPS and (
            not spec.allows(Reduction.DOMINANCE) or all(self._steps(stem))
        ):  # an edge may lead to a cover
            path = self._path_to_end(goal, stem)
            return evidence._replace(outcome=path.ending, path=lambda: path)
        if outcome in (Outcome.STOPS, Outcome.CYCLE):  # with dominance, conclude.py makes nothing of a cycle
            return evidence._replace(outcome=Outcome.CYCLE, path=partial(self._path_to_cycle, stem, cycle))
        return evidence

    def _path_to_end(self, goal: k.Goal, stem: list[int]) -> Path:
        with self._aside(goal) as findings:
            self._checked(kernel()[paths.look_again](self._w, stem[-1]))
        nodes = [*self._ancestors(stem[0]), *stem[1:]]
        return self._path_through(nodes, findings.delay, OUTCOMES[findings.event])

    def _path_to_cycle(self, stem: list[int], cycle: list[int]) -> Path:
        return self._lasso([*self._ancestors(stem[0]), *stem[1:]], cycle)

    def spread(self) -> float:
        if self.states >= 2 * self._spread_at:
            self._spread, self._spread_at = super().spread(), self.states
        return self._spread

    def sample(self, most: int) -> Iterator[tuple[Sequence[int], Mapping[int, Time]]]:
        return iter(()) if self._is_void else super().sample(most)


class SharedView:
    """One question's view of a shared search. Its effort is what it has driven."""

    def __init__(self, shared: Shared, spec: Spec):
        self._shared, self._spec, self.effort = shared, spec, 0
        self.spread, self.sample = shared.spread, shared.sample

    @property
    def states(self) -> int:
        return self._shared.states

    def close(self) -> None:
        """The search lasts until the engine is told to forget all its questions."""

    def run(self, until_effort: int) -> Evidence:
        before = self._shared.effort
        try:
            return self._shared.drive(self._spec, until_effort - self.effort)
        finally:
            self.effort += self._shared.effort - before
