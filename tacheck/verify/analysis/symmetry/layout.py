"""Where the variables are, who owns them, and what makes one process differ from another of its template.

A process is described by its traits, which must be equal for two processes to change places, and by its attributes:
integers of some sort, which a renaming has to take from those of the one to those of the other.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from tacheck.base.stopping import count_step
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.network import Network
from tacheck.model.types import size
from tacheck.verify.analysis.symmetry.inference import Inference
from tacheck.verify.analysis.symmetry.sorts import Row, Shape, Term


class Region(NamedTuple):
    """A variable in memory. `owner` is the one process that can reach it, apart from queries."""

    variable: c.Variable
    start: int
    shape: Shape
    owner: c.Instance | None
    contents: Sequence[int] | None = None  # if they are the same in every state; for channels, their priorities


class Attribute(NamedTuple):
    term: Term
    value: int


def _depth(shape: Shape) -> int:
    if isinstance(shape, Term):
        return 0
    return 1 + (_depth(shape.element) if isinstance(shape, Row) else max(map(_depth, shape.values())))


class Layout:
    """Covers the variables that the text mentions: the others never change, and nothing depends on them."""

    def __init__(self, network: Network, processes: Sequence[c.Instance], inference: Inference):
        self.network, self.sorts, self.constants = network, inference.sorts, inference.constants
        self.regions: list[Region] = []  # they do not overlap
        self.traits: dict[c.Instance, list[Hashable]] = {process: [] for process in processes}
        self.attributes: dict[c.Instance, dict[Hashable, Attribute]] = {process: {} for process in processes}
        self.homes: defaultdict[c.Variable, set[int]] = defaultdict(set)  # by their numbers in `regions`

        shapes = {v: shape for v, shape in inference.shapes.items() if v.space not in (Space.LOCAL, Space.REFERENCE)}
        uses = [Region(v, v.address, shape, None) for v, shape in shapes.items() if v.address is not None]
        for process in processes:
            for variable, start in process.addresses.items():
                if variable.address is not None or (shape := shapes.get(variable)) is None:
                    continue
                if variable in self.constants.values:
                    assert isinstance(shape, Term)
                    self.attributes[process][variable] = Attribute(shape, self.constants.values[variable][process])
                else:
                    uses.append(Region(variable, start, shape, process))
        for nest in _nests([use for use in uses if size(use.variable.type)]):
            self._place(nest)
        for members, arguments in inference.families.items():
            for process, values in zip(members, product(*(values for _, values in arguments)), strict=True):
                for (term, _), value in zip(arguments, values, strict=True):
                    self.attributes[process][term] = Attribute(term, value)
        for alike in (*network.templates.values(), *inference.families):
            self._link(alike)

    def _contents(self, nest: list[Region]) -> Sequence[int] | None:
        network, (variable, start, *_) = self.network, nest[0]
        where = slice(start, start + size(variable.type))
        if variable.space is Space.CONSTANT:
            return network.constants[where]
        if variable.space is Space.CHANNEL and network.has_priorities:
            return tuple(channel.priority for channel in network.channels[where])
        # In a search, a counter is back at its initial value whenever an update starts, and that update can fail by it.
        is_idle = start in network.counters or self.constants.written.isdisjoint(use.variable for use in nest)
        if variable.space is Space.STATE and is_idle:
            return tuple(slot.initial for slot in network.slots[where])
        return None

    def _place(self, nest: list[Region]) -> None:
        count_step()
        whole = nest[0]._replace(owner=nest[0].owner if len(nest) == 1 else None, contents=self._contents(nest))
        for use in nest:
            self.homes[use.variable].add(len(self.regions))
            if not whole.owner:
                self._refer(use, whole)
            elif whole.contents:
                self.traits[whole.owner].append((use.variable, whole.contents))
        self.regions.append(whole)

    def _refer(self, use: Region, whole: Region) -> None:
        """The indices in the argument of a reference parameter are attributes."""
        count_step()
        shape, offset, depth = whole.shape, use.start - whole.start, _depth(use.shape)
        route: list[int | None] = []
        while _depth(shape) > depth:
            assert use.owner and not isinstance(shape, Term)
            if isinstance(shape, Row):
                position, offset = divmod(offset, shape.stride)
                self.attributes[use.owner][use.variable, len(route)] = Attribute(shape.position, position)
                shape, field = shape.element, None
            else:
                field = max(start for start in shape if start <= offset)
                shape, offset = shape[field], offset - field
            route.append(field)
        self.sorts.unify(shape, use.shape)
        if use.owner:
            self.traits[use.owner].append((use.variable, whole.start, *route))

    def _link(self, processes: Sequence[c.Instance]) -> None:
        """Attributes that go up and down together can only be renamed together, even if no expression joins them."""
        seen: dict[tuple[int, ...], Attribute] = {}
        for name, first in self.attributes[processes[0]].items():
            others = [self.attributes[process].get(name) for process in processes]
            steps = tuple(other.value - first.value for other in others if other)
            if len(steps) == len(processes) and any(steps):
                known = seen.setdefault(steps, first)
                self.sorts.unify(first.term, known.term.plus(first.value - known.value))


def _nests(uses: list[Region]) -> Iterator[list[Region]]:
    """Groups each variable with the reference parameters that point into it. The variable comes first."""
    nest: list[Region] = []
    for use in sorted(uses, key=lambda use: (use.variable.space.value, use.start, -_depth(use.shape))):
        whole = nest[0] if nest else use
        if use.variable.space is not whole.variable.space or use.start >= whole.start + size(whole.variable.type):
            yield nest
            nest = []
        nest.append(use)
    yield from filter(None, [nest])
