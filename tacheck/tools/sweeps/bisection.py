"""Where to ask next, to find the one place in a row of values at which an answer changes."""

from __future__ import annotations

from itertools import pairwise

_MOST_UNANSWERED = 8  # then a stretch between two points without an answer is taken to have none


class Bisection:
    """`answers` has, by index, what the points tried so far gave: True, False, or None for no answer."""

    def __init__(self, count: int):
        self.count = count
        self.answers: dict[int, bool | None] = {}

    @property
    def answered(self) -> list[int]:
        return sorted(index for index, answer in self.answers.items() if answer is not None)

    @property
    def change(self) -> tuple[int, int] | None:
        """The nearest two points whose answers differ."""
        return next(((a, b) for a, b in pairwise(self.answered) if self.answers[a] != self.answers[b]), None)

    def wanted(self) -> list[int]:
        """Nothing when it is done. It depends on the answers alone, and not on the order in which they came."""
        if not self.answers:
            return [0, self.count - 1]
        answered, tried = self.answered, sorted(self.answers)
        gaps = [(a, b) for a, b in pairwise(tried) if b - a > 1]
        if change := self.change:
            gaps = [(a, b) for a, b in gaps if change[0] <= a and b <= change[1]]
        elif answered:  # between answers that agree, there is taken to be no other
            gaps = [(a, b) for a, b in gaps if b <= answered[0] or answered[-1] <= a]
        beside_an_answer = [gap for gap in gaps if any(self.answers[end] is not None for end in gap)]
        if not beside_an_answer and len(tried) - len(answered) >= _MOST_UNANSWERED:
            return []
        widest = max(beside_an_answer or gaps, key=lambda gap: gap[1] - gap[0], default=None)
        return [sum(widest) // 2] if widest else []
