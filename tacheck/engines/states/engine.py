"""The engine as the scheduler sees it."""

from __future__ import annotations

from tacheck.analysis.bounds import Learned
from tacheck.analysis.facts import Facts
from tacheck.engines.budget import Budget
from tacheck.engines.native.program import Program
from tacheck.engines.protocol import Exploration, Outcome
from tacheck.engines.states.search import Search
from tacheck.engines.states.walks import Walks
from tacheck.network.types import Other
from tacheck.query.spec import Clocks, Spec

WORTH_KEEPING = 20_000  # states


def _is_plain(spec: Spec) -> bool:
    """Such a search, if it is exhaustive, stores the same states whatever its target is."""
    question = spec.question
    is_timeless = question.target is not None and question.target.type is not Other.TIMED
    is_whole = spec.clocks is Clocks.INTEGER and not spec.ignored and not spec.ends_only
    return is_timeless and is_whole and question.stay is None and question.aim is None and spec.dominance


class StatesEngine:
    """It keeps the states of its last large exhaustive search, for the next clock-free query."""

    def __init__(self, program: Program, facts: Facts):
        self._program, self._facts = program, facts
        self._kept: Search | None = None

    def accepts(self, spec: Spec) -> bool:
        return spec.clocks is not Clocks.GRID

    def share(self, clock_values_per_state: float) -> float:
        return 1

    def explore(self, spec: Spec, learned: Learned, budget: Budget) -> Exploration:
        if spec.order == "random":
            return Walks(self._program, self._facts, spec, learned, budget)
        if (kept := self._kept) and self._serves(kept, spec, budget):
            kept.answer_another(spec, budget)
            return kept
        return Search(self._program, self._facts, spec, learned, budget)

    def _serves(self, kept: Search, spec: Spec, budget: Budget) -> bool:
        fits = kept.spec._replace(question=spec.question) == spec and kept.states <= (budget.max_states or kept.states)
        return fits and _is_plain(spec) and kept.forgotten <= self._facts.forgotten(spec)

    def close(self, exploration: Exploration) -> None:
        assert isinstance(exploration, Search | Walks)
        is_large = exploration.states >= WORTH_KEEPING and exploration.outcome is Outcome.EXHAUSTED
        if isinstance(exploration, Search) and is_large and _is_plain(exploration.spec):
            self._kept = exploration
        if exploration is not self._kept:
            exploration.release()
