"""The engine that keeps sets of clock values, as the portfolio sees it. Its diagrams are only loaded for a search."""

from __future__ import annotations

from tacheck.native.budget import Budget
from tacheck.verify.analysis.bounds import Learned
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.analysis.support import DECIDABLE, Feature, Support
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.protocol import Exploration
from tacheck.verify.query.question import (
    Lasso,
    Optimise,
    Question,
    Reach,
    TimeLock,
    Values,
    is_monotone,
    seeks_dead_ends,
)
from tacheck.verify.query.spec import Clocks, Reduction, Spec

SUPPORT = Support((Reach, Optimise, Values, Lasso, TimeLock), DECIDABLE | Feature.STOPWATCHES)


class SetsEngine:
    def __init__(self, program: Program, facts: Facts):
        self._program, self._facts = program, facts

    def accepts(self, spec: Spec) -> bool:
        """It judges each clock value by itself, so it takes no spec that hides some."""
        if SUPPORT.objection(self._facts.features, question := spec.question):
            return False
        hides = spec.allows(Reduction.DOMINANCE) and not is_monotone(question)
        hides |= spec.is_relaxed and seeks_dead_ends(question)
        is_plain = spec.order in ("bfs", "dfs") and not spec.batch and not spec.allows(Reduction.WINDOW_ENDS)
        is_plain &= not (spec.relaxation.boxes or spec.relaxation.step)
        return spec.clocks is not Clocks.REGIONS and is_plain and not hides

    def explore(self, spec: Spec, learned: Learned, budget: Budget) -> Exploration:
        from tacheck.verify.engines.sets.search import Search

        return Search(self._program, self._facts, spec, learned, budget)

    def forget(self, question: Question) -> None:
        """It shares no search."""
