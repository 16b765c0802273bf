"""The engine that keeps boxes, as the portfolio sees it. Its kernel is only loaded for a search."""

from __future__ import annotations

from tacheck.native.budget import Budget
from tacheck.verify.analysis.bounds import Learned
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.protocol import Exploration
from tacheck.verify.query.question import Lasso, Optimise, Question, Reach, counts_steps, is_monotone, notes_edges
from tacheck.verify.query.spec import Clocks, Reduction, Relaxation, Spec

SUPPORT = Support((Reach, Optimise, Lasso), DECIDABLE | Feature.STOPWATCHES)


class BoxesEngine:
    def __init__(self, program: Program, facts: Facts):
        self._program, self._facts = program, facts

    def accepts(self, spec: Spec) -> bool:
        question, is_real = spec.question, spec.allows(Reduction.WINDOW_ENDS)
        if SUPPORT.objection(self._facts.features, question) or counts_steps(question) or notes_edges(question):
            return False
        is_its_own = spec.relaxation == Relaxation(boxes=not is_real) and spec.clocks is Clocks.INTEGER
        return is_its_own and not spec.batch and (is_monotone(question) or not is_real)

    def explore(self, spec: Spec, learned: Learned, budget: Budget) -> Exploration:
        from tacheck.verify.engines.boxes.search import Search

        return Search(self._program, self._facts, spec, learned, budget)

    def forget(self, question: Question) -> None:
        """It shares no search."""
