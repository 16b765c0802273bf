"""Where to ask next, to find where in a row of values an answer changes."""

from __future__ import annotations

from itertools import pairwise

SMALL = 100  # values: up to this many, all are tried unless the answer is known to be monotone
_MOST_UNANSWERED = 8  # then a stretch between two points without an answer is taken to have none


class Bisection:
    """`answers` has, by index, what the points tried so far gave: True, False, or None for no answer."""

    def __init__(self, count: int, *, is_monotone: bool):
        self.count, self.is_monotone = count, is_monotone
        self.answers: dict[int, bool | None] = {}

    @property
    def answered(self) -> list[int]:
        return sorted(index for index, answer in self.answers.items() if answer is not None)

    @property
    def changes(self) -> list[tuple[int, int]]:
        """The points whose answers differ, and between which none has an answer."""
        return [(a, b) for a, b in pairwise(self.answered) if self.answers[a] != self.answers[b]]

    @property
    def is_complete(self) -> bool:
        """Whether the answer at every value is known, by trying it or by monotony."""
        return None not in self.answers.values() and (self.is_monotone or len(self.answers) == self.count)

    def wanted(self) -> list[int]:
        """Nothing when it is done. It depends on the answers alone, and not on the order in which they came."""
        if not self.answers:
            return [0, self.count - 1]
        if self.count <= SMALL and not self.is_monotone:
            return [index for index in range(self.count) if index not in self.answers]
        answered, tried = self.answered, sorted(self.answers)
        gaps = [(a, b) for a, b in pairwise(tried) if b - a > 1]
        if changes := self.changes:
            gaps = [(a, b) for a, b in gaps if changes[0][0] <= a and b <= changes[0][1]]
        elif answered:  # between answers that agree, nothing is tried
            gaps = [(a, b) for a, b in gaps if b <= answered[0] or answered[-1] <= a]
        beside_an_answer = [gap for gap in gaps if any(self.answers[end] is not None for end in gap)]
        if not beside_an_answer and len(tried) - len(answered) >= _MOST_UNANSWERED:
            return []
        widest = max(beside_an_answer or gaps, key=lambda gap: gap[1] - gap[0], default=None)
        return [sum(widest) // 2] if widest else []
