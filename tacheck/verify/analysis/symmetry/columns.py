"""Lists the cells and clocks that move, and the cells that are renamed, when some members are permuted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from tacheck.base.stopping import count_step
from tacheck.model.code import Instance, Space
from tacheck.model.network import Network, Process
from tacheck.verify.analysis.symmetry.group import Symmetry
from tacheck.verify.analysis.symmetry.layout import Region
from tacheck.verify.analysis.symmetry.sorts import Term, cells

Column = tuple[int, ...]


def with_columns(
    values: tuple[int, ...],
    processes: Sequence[tuple[Process, ...]],
    regions: Iterable[Region],
    network: Network,
    offset_of: Callable[[Term], int | None],
) -> Symmetry | None:
    """The symmetry that permutes the `values`, as yet without its `selects`. None if a clock belongs to two members."""
    members = {value: member for member, value in enumerate(values)}
    seats: dict[Instance | None, tuple[int, Sequence[Process]]] = {
        process: (member, column) for column in processes for member, process in enumerate(column)
    }
    single: list[Column] = [tuple(process.slot for process in column) for column in processes]
    crossed: defaultdict[int, list[Column]] = defaultdict(list)  # by axis
    clocks: list[Column] = []
    holders: list[tuple[int, int]] = []
    for region in regions:
        variable, seat = region.variable, seats.get(region.owner)
        if variable.space not in (Space.STATE, Space.CLOCK) or region.contents:
            continue
        for at, term, path in cells(region.shape, region.start):
            count_step()
            axes: list[Column | None] = []  # a column is listed at its first cell
            if seat:
                starts = (process.addresses[variable] for process in seat[1])
                axes.append(None if seat[0] else tuple(start + at - region.start for start in starts))
            for row, position in path:
                if (offset := offset_of(row.position)) is not None and position - offset in members:
                    column = (at + (value - values[0]) * row.stride for value in values)
                    axes.append(None if members[position - offset] else tuple(column))
            if len(axes) > 1 and variable.space is Space.CLOCK:
                return None
            for number, axis in enumerate(axes):
                if axis:
                    (clocks if variable.space is Space.CLOCK else crossed[number] if axes[1:] else single).append(axis)
            if (offset := offset_of(term)) is not None and values[0] + offset in network.slots[at].type.values:
                holders.append((at, offset))
    ordered = tuple(column for number in sorted(crossed) for column in crossed[number])
    return Symmetry(values, tuple(processes), tuple(single), ordered, tuple(clocks), tuple(sorted(holders)), ())
