"""Which variables, clocks and channels a piece of code reads and writes."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from math import prod

from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.network import Edge, Network, Process
from tacheck.model.types import Array, Int, size
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.query.disjuncts import MOST_INSTANCES, instances

Cell = tuple[Space, int]
_Start = tuple[Space, int, tuple[range, ...]]  # an address, to which one offset out of each range is added

_LIBRARIES: Cell = (Space.CONSTANT, -1)  # whatever they keep from one call to the next
_FIRST_TIME = 20  # how much more it costs to list cells than to copy them
_CANNOT_FAIL = ("<", "<=", ">=", ">", "==", "!=", "&", "|", "^", "<?", ">?", "!")


class TooCostly(Exception):
    """Finding out would take seconds."""


class Study:
    """What the accesses to one network share. They may handle `room` cells in all."""

    def __init__(self, room: float):
        self.room = room
        self.bodies: dict[tuple[c.Function, c.Instance | None], Access] = {}
        self._cells: dict[tuple[_Start, int], frozenset[Cell]] = {}

    def spend(self, cells: int) -> None:
        self.room -= cells
        if self.room < 0:
            raise TooCostly

    def cells(self, start: _Start, width: int) -> frozenset[Cell]:
        space, address, steps = start
        self.spend(prod(map(len, steps), start=width) * (1 if (start, width) in self._cells else _FIRST_TIME))
        if (start, width) not in self._cells:
            offsets = product(*steps, range(width))
            self._cells[start, width] = frozenset((space, sum(own, address)) for own in offsets)
        return self._cells[start, width]


class Access:
    """The cells that some code needs, and those that it may change. To count up a variable is not to need it."""

    def __init__(self, network: Network, process: c.Instance | None, study: Study):
        self.needs: set[Cell] = set()
        self.changes: set[Cell] = set()
        self.can_fail = False
        self._process, self._study = process, study
        self._folder = Folder(network, process.addresses if process else None)

    def include(self, *others: Access) -> None:
        for other in others:
            self._study.spend(len(other.needs) + len(other.changes))
            self.needs |= other.needs
            self.changes |= other.changes
            self.can_fail |= other.can_fail

    def cells(self, place: c.Expr) -> set[Cell]:
        """All that the place can name. What it takes to find out which is needed."""
        return self._all(self._starts(place), place)

    def _all(self, starts: list[_Start], place: c.Expr) -> set[Cell]:
        return set[Cell]().union(*(self._study.cells(start, size(place.type)) for start in starts))

    def _starts(self, place: c.Expr) -> list[_Start]:
        match place:
            case c.Read(variable=variable) if variable.space in (Space.STATE, Space.CLOCK, Space.CHANNEL):
                owners = [member.addresses for member in self._members(place.owner)] if place.owner else None
                starts = (own.get(variable, variable.address) for own in owners or [self._folder.addresses])
                return [(variable.space, start, ()) for start in starts if start is not None]
            case c.Read():
                self._members(place.owner)
                return []
            case c.Element(base=base, index=index):
                assert isinstance(base.type, Array)
                self.visit(index)
                every, known = base.type.indices.values, self._folder.value(index)
                is_known = known is not None and known in every
                self.can_fail |= not is_known
                width, bases = size(place.type), self._starts(base)
                if is_known:
                    return [(space, at + ((known or 0) - every.start) * width, steps) for space, at, steps in bases]
                return [(space, at, (*steps, range(0, len(every) * width, width or 1))) for space, at, steps in bases]
            case c.Field(base=base, offset=offset):
                return [(space, at + offset, steps) for space, at, steps in self._starts(base)]
            case c.Choice(test=test, then=then, otherwise=otherwise):
                self.visit(test)
                return [*self._starts(then), *self._starts(otherwise)]
            case c.Assign(target=target, yields_old=False):
                targets = self._starts(target)
                self._assign(place, self._all(targets, target))
                return targets
        self.visit(place)
        return []

    def _members(self, owner: c.Owner | None) -> Iterable[c.Instance]:
        for argument, _ in owner.arguments if owner else ():
            self.visit(argument)
        named = owner and self._folder.instance(owner)
        return [named] if named else owner.members if owner else ()

    def perform(self, e: c.Expr) -> None:
        """Its value is not used."""
        if isinstance(e, c.Assign):
            self._assign(e, self.cells(e.target))
        else:
            self.visit(e)

    def _assign(self, e: c.Assign, target: set[Cell]) -> None:
        outside, self.needs = self.needs, set()
        self.visit(e.value)
        self.needs = outside | (self.needs - target if len(target) == 1 and _only_counts(e) else self.needs)
        self.changes |= target
        value, type_ = self._folder.value(e.value) if isinstance(e.value.type, Int) else None, e.target.type
        fits = isinstance(type_, Int) and (type_.boolean or (value is not None and value in type_.values))
        self.can_fail |= e.op is not None or not fits

    def visit(self, node: c.Expr | c.Statement | None) -> None:
        match node:
            case None:
                return
            case c.Read() | c.Element() | c.Field():
                cells = self.cells(node)
                self.needs |= cells
            case c.Evaluate(expression):
                self.perform(expression)
            case c.Assign(target=target):
                self._assign(node, cells := self.cells(target))
                self.needs |= cells
            case c.SetClock(target=clock, value=value) | c.Rate(clock=clock, value=value):
                self.changes |= self.cells(clock)
                self.visit(value)
                known = self._folder.value(value)
                self.can_fail |= known is None or known < 0 or isinstance(node, c.Rate)  # two rates can clash
            case c.At(owner=owner):
                members = self._members(owner)
                self.needs |= {(Space.STATE, member.slot) for member in members}
            case c.Call():
                self._call(node)
            case c.Foreign():
                self.needs.add(_LIBRARIES)
                self.changes.add(_LIBRARIES)
            case c.Quantified(variable=variable, values=values, body=body) if instances(node) <= MOST_INSTANCES:
                self.can_fail |= node.op == "sum"
                for instance in values:
                    self._folder.known[variable] = instance
                    self.visit(body)
                self._folder.known.pop(variable, None)
            case _:
                is_risky = isinstance(node, c.Binary | c.Unary | c.Quantified) and node.op not in _CANNOT_FAIL
                self.can_fail |= is_risky
                for child in c.children(node):
                    self.visit(child)

    def _call(self, call: c.Call) -> None:
        self.can_fail = True
        for parameter, argument in zip(call.function.parameters, call.arguments, strict=True):
            cells = self.cells(argument)
            self.needs |= cells
            self.changes |= cells if parameter.writable and parameter.space is not Space.LOCAL else set()
        self._members(call.owner)
        for member in call.owner.members if call.owner else [self._process]:
            if call.owner and member:  # the code of a call serves all these processes, so each must be there
                self.needs.add((Space.STATE, member.slot))
            if (key := (call.function, member)) not in (bodies := self._study.bodies):
                bodies[key] = Access(self._folder.network, member, self._study)
                bodies[key].visit(call.function.body)
            self.include(bodies[key])


def _only_counts(e: c.Assign) -> bool:
    """Whether what it reads of its target goes nowhere but back there."""
    has_effects = any(isinstance(node, c.Assign | c.SetClock | c.Call) for node in c.walk(e.value))
    return not has_effects and len(c.roots(e.target)) == 1


class ProcessAccess:
    """A channel counts as a cell. Its sender changes it and its receiver needs it; unless it is a broadcast, which
    does not wait for its receivers, the other way round too. A receiver that is committed can let it happen, though.
    """

    def __init__(self, network: Network, process: Process, study: Study):
        self._network, self._process, self._study = network, process, study
        self.invariants = [self._of(location.invariant) for location in process.template.locations]
        self.edges = {edge: self._of_edge(edge) for edge in process.template.edges}
        self.whole = Access(network, process, study)
        self.whole.changes.add((Space.STATE, process.slot))
        self.whole.include(*self.invariants, *self.edges.values())

    def _of(self, condition: c.Expr | None) -> Access:
        access = Access(self._network, self._process, self._study)
        access.visit(condition)
        return access

    def _of_edge(self, edge: Edge) -> Access:
        access, kinds = self._of(edge.guard), self._network.channels
        for update in edge.effects:
            access.perform(update)
        if edge.channel:
            channels = access.cells(edge.channel)
            access.needs |= channels
            self._study.spend(len(channels) * _FIRST_TIME)
            is_free = not edge.sends and not self._process.template.locations[edge.source].committed
            access.changes |= {cell for cell in channels if not (is_free and kinds[cell[1]].kind.broadcast)}
        return access
