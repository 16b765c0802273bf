"""A symmetry as data: what moves, and what is renamed, when its members are permuted."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from tacheck.model.network import Edge, Process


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

    def names(self) -> Iterator[Sequence[Hashable]]:
        """The columns of all that a step mentions: processes, clocks, and (edge, position, value) of select names."""
        yield from (*self.processes, *self.clocks)
        for edge, offsets in self.selects:
            for position, offset in enumerate(offsets):
                if offset is not None:
                    yield [(edge, position, value + offset) for value in self.values]
