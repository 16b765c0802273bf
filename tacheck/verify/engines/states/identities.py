"""Gives the steps of a search that used symmetry their true identities."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from tacheck.model.network import Move
from tacheck.model.runs.path import Hop

if TYPE_CHECKING:
    from tacheck.verify.analysis.symmetry.group import Symmetry


class Identities:
    """Along a path: what each name in the stored state really is. Symmetries need not commute, so it is one map."""

    def __init__(self, symmetries: Sequence[Symmetry]):
        self._columns = [(len(symmetry.values), list(symmetry.names())) for symmetry in symmetries]
        self.true: dict[Any, Any] = {name: name for _, own in self._columns for column in own for name in column}

    def true_move(self, move: Move) -> Move:
        process, edge, selection = move
        names = ((edge, position, value) for position, value in enumerate(selection))
        return Move(self.true.get(process, process), edge, tuple(self.true.get(name, name)[2] for name in names))

    def restored(self, hop: Hop) -> Hop:
        action = tuple(map(self.true_move, hop.action))
        intervals = hop.intervals and {self.true.get(clock, clock): own for clock, own in hop.intervals.items()}
        return Hop(hop.delay, (*action[:1], *sorted(action[1:], key=lambda move: move.process.slot)), intervals)

    def advance(self, orders: Iterator[int]) -> None:
        """By what the kernel wrote after a step: for each symmetry in turn, the member that came to each place."""
        for count, columns in self._columns:
            order = [next(orders) for _ in range(count)]
            for column in columns:
                self.true.update(zip(column, [self.true[column[member]] for member in order], strict=True))
