"""The engine that keeps one value for each clock, as the portfolio sees it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tacheck.native.budget import Budget
from tacheck.verify.analysis.bounds import Learned
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.protocol import Declined, Exploration
from tacheck.verify.engines.states.search import Search
from tacheck.verify.engines.states.walks import Walks
from tacheck.verify.query.question import Lasso, Optimise, Question, Reach, TimeLock, Values
from tacheck.verify.query.spec import Clocks, Spec

if TYPE_CHECKING:
    from tacheck.verify.engines.states.shared import Shared


SUPPORT = Support((Reach, Optimise, Values, Lasso, TimeLock), DECIDABLE | Feature.STOPWATCHES)


class StatesEngine:
    def __init__(self, program: Program, facts: Facts):
        self._program, self._facts = program, facts
        self._shared: list[Shared] = []

    def accepts(self, spec: Spec) -> bool:
        is_its_own = spec.clocks is not Clocks.GRID and not spec.relaxation.slips and not spec.relaxation.boxes
        return is_its_own and not SUPPORT.objection(self._facts.features, spec.question)

    def explore(self, spec: Spec, learned: Learned, budget: Budget) -> Exploration:
        if spec.batch:
            return self._share(spec, budget)
        kind = Walks if spec.order == "random" else Search
        return kind(self._program, self._facts, spec, learned, budget)

    def _share(self, spec: Spec, budget: Budget) -> Exploration:
        from tacheck.verify.engines.states.shared import Shared, SharedView

        shared = next((shared for shared in self._shared if shared.serves(spec)), None)
        if shared is None and len(spec.batch) > 1:
            spec = spec._replace(batch=(spec.question, *(each for each in spec.batch if each is not spec.question)))
            self._shared.append(shared := Shared(self._program, self._facts, spec, Learned(), budget))
        if shared is None or not shared.serves(spec) or spec.cap > shared.spec.cap:
            raise Declined
        return SharedView(shared, spec)

    def forget(self, question: Question) -> None:
        for shared in self._shared:
            shared.forget(question)
        self._shared = [shared for shared in self._shared if shared.waiting]
