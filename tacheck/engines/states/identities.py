"""Gives the steps of a search that used symmetry their true identities."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tacheck.engines.protocol import Hop

if TYPE_CHECKING:
    from tacheck.analysis.symmetry.group import Symmetry


class Identities:
    """Along a path: which member of each symmetry each place of the stored state really is."""

    def __init__(self, symmetries: Sequence[Symmetry]):
        self._symmetries = symmetries
        self.true = [tuple(range(len(symmetry.values))) for symmetry in symmetries]

    def restored(self, hop: Hop) -> Hop:
        for symmetry, true in zip(self._symmetries, self.true, strict=True):
            clocks = {clock: column[true[place]] for column in symmetry.clocks for place, clock in enumerate(column)}
            intervals = hop.intervals and {clocks.get(clock, clock): own for clock, own in hop.intervals.items()}
            hop = Hop(hop.delay, tuple(symmetry.moved(move, true) for move in hop.action), intervals)
        receivers = sorted(hop.action[1:], key=lambda move: move.process.slot)
        return hop._replace(action=(*hop.action[:1], *receivers))

    def advance(self, orders: Iterator[int]) -> None:
        """By what the kernel wrote after a step."""
        self.true = [tuple(true[next(orders)] for _ in true) for true in self.true]
