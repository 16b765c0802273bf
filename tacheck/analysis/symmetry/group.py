"""A symmetry as data: what moves, and what is renamed, when its members are permuted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tacheck.network.model import Edge, Move, Process


class Symmetry(NamedTuple):
    """Members are numbered from 0, and there are at least two. A column lists one thing for each member.

    To permute the members, move the contents of every column and rename the holders. That is an automorphism of the
    transition system, though it need not leave the initial state alone. Cells that are the same in every state,
    such as a parameter that nothing writes, are left out.
    """

    values: tuple[int, ...]  # each member's identity, ascending
    processes: tuple[tuple[Process, ...], ...]
    cells: tuple[tuple[int, ...], ...]  # slots that belong to one member, those of locations first
    crossed: tuple[tuple[int, ...], ...]  # slots that belong to several: permute these columns one after the other
    clocks: tuple[tuple[int, ...], ...]
    holders: tuple[tuple[int, int], ...]  # slot and offset, in slot order: there values[k] + offset means member k
    selects: tuple[tuple[Edge, tuple[int | None, ...]], ...]  # the offset of each name that holds an identity

    def moved(self, move: Move, to: Sequence[int]) -> Move:
        """The same move when member k becomes member to[k]."""
        process, edge, selection = move
        process = next((column[to[column.index(process)]] for column in self.processes if process in column), process)
        offsets = next((offsets for own, offsets in self.selects if own is edge), (None,) * len(selection))

        def renamed(value: int, offset: int | None) -> int:
            if offset is None or value - offset not in self.values:
                return value
            return self.values[to[self.values.index(value - offset)]] + offset

        return Move(process, edge, tuple(map(renamed, selection, offsets)))
