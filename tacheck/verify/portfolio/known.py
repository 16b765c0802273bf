"""What the searches for one question have shown so far, short of an answer."""

from __future__ import annotations

from collections.abc import Callable

from tacheck.model.interpreter.window import Time
from tacheck.model.runs.run import Run
from tacheck.verify.engines.protocol import Best
from tacheck.verify.proof.terms import Conclusion
from tacheck.verify.query.question import Question, maximises


class Known:
    """`run`, `value` and `bound` are for Optimise. `on_news` is called after each change.

    Unless it `needs_run`, an optimum may come without its run, if that would take too long to replay.
    """

    def __init__(self, question: Question, on_news: Callable[[], None] = lambda: None, *, needs_run: bool = True):
        self.question, self._on_news, self.needs_run = question, on_news, needs_run
        self.whole: Conclusion | None = None  # the answer for whole delays, which is not proven for dense time
        self.run: Run | None = None  # the best that has been replayed
        self.value: Time | None = None  # ... and what it attains
        self.bound: Conclusion | None = None  # proves that no run beats its `best`

    def _is_better(self, value: Time, other: Time) -> bool:
        return value > other if maximises(self.question) else value < other

    def note_whole(self, conclusion: Conclusion) -> None:
        self.whole = conclusion
        self._on_news()

    def is_beaten_by(self, value: Time) -> bool:
        return self.value is None or self._is_better(value, self.value)

    def note_run(self, run: Run, value: Time) -> None:
        if self.is_beaten_by(value):
            self.run, self.value = run, value
            self._on_news()

    def note_bound(self, bound: Conclusion) -> None:
        assert bound.best
        if not (self.bound and self.bound.best) or self._is_better(self.bound.best.value, bound.best.value):
            self.bound = bound
            self._on_news()

    def run_attaining(self, best: Best | None) -> Run | None:
        return self.run if best and best.attained and best.value == self.value else None

    @property
    def optimum(self) -> Conclusion | None:
        """Once the best run has met the bound."""
        run = self.bound and self.run_attaining(self.bound.best)
        return self.bound._replace(run=run) if self.bound and run else None
