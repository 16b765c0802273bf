"""The engine as the scheduler sees it. Its diagrams are only loaded for a search."""

from __future__ import annotations

from tacheck.native.budget import Budget
from tacheck.verify.analysis.bounds import Learned
from tacheck.verify.analysis.facts import Facts
from tacheck.verify.engines.program import Program
from tacheck.verify.engines.protocol import Exploration
from tacheck.verify.query.question import Question
from tacheck.verify.query.spec import Clocks, Spec

# Clock values for each assignment of locations and variables: with fewer, sets are no help; with more, an equal share.
FEW_VALUES, MANY_VALUES = 32, 128
_LARGEST_SHARE = 64


class SetsEngine:
    def __init__(self, program: Program, facts: Facts):
        self._program, self._facts = program, facts

    def accepts(self, spec: Spec) -> bool:
        """It judges each clock value by itself, and so has no use for exits."""
        question = spec.question
        hides = (spec.dominance and not question.is_monotone) or (spec.is_relaxed and question.seeks_dead_ends)
        is_special = spec.ends_only or spec.order == "random" or spec.company
        return not (hides or spec.clocks is Clocks.REGIONS or is_special)

    def share(self, clock_values_per_state: float) -> float:
        return min(clock_values_per_state / MANY_VALUES, _LARGEST_SHARE) * (clock_values_per_state >= FEW_VALUES)

    def explore(self, spec: Spec, learned: Learned, budget: Budget) -> Exploration:
        from tacheck.verify.engines.sets.search import Search

        return Search(self._program, self._facts, spec, learned, budget)

    def close(self, exploration: Exploration) -> None:
        from tacheck.verify.engines.sets.search import Search

        assert isinstance(exploration, Search)
        exploration.release()

    def forget(self, question: Question) -> None:
        """It shares no search."""
