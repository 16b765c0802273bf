"""Which processes can affect which, other than by keeping time from passing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from tacheck.analysis.usage import Folder
from tacheck.network import code as c
from tacheck.network.code import Space
from tacheck.network.model import Network, Process
from tacheck.network.types import Array, Int, size
from tacheck.query.disjuncts import MOST_INSTANCES, instances

Cell = tuple[Space, int]
Processes = frozenset[Process]

_CANNOT_FAIL = ("<", "<=", ">=", ">", "==", "!=", "&", "|", "^", "<?", ">?", "!")


class _Access:
    """The cells that some code needs, and those that it may change. To count up a variable is not to need it."""

    def __init__(self, network: Network, process: Process | None = None):
        self.needs: set[Cell] = set()
        self.changes: set[Cell] = set()
        self.can_fail = False
        self._inside: c.Instance | None = process  # whose variables the code being visited means
        self._folder, self._entered = (
            Folder(network, process.addresses if process else None),
            set[tuple[c.Function, c.Instance | None]](),
        )

    def cells(self, place: c.Expr) -> set[Cell]:
        """All that the place can name. What it takes to find out which is needed."""
        return {(space, start + offset) for space, start in self._starts(place) for offset in range(size(place.type))}

    def _starts(self, place: c.Expr) -> list[Cell]:
        match place:
            case c.Read(variable=variable) if variable.space in (Space.STATE, Space.CLOCK, Space.CHANNEL):
                owners = [member.addresses for member in self._members(place.owner)] if place.owner else None
                starts = (own.get(variable, variable.address) for own in owners or [self._folder.addresses])
                return [(variable.space, start) for start in starts if start is not None]
            case c.Read():
                self._members(place.owner)
                return []
            case c.Element(base=base, index=index):
                assert isinstance(base.type, Array)
                self.visit(index)
                every, known = base.type.indices.values, self._folder.value(index)
                is_known = known is not None and known in every
                self.can_fail |= not is_known
                steps = [(value - every.start) * size(place.type) for value in ([known or 0] if is_known else every)]
                return [(space, start + step) for space, start in self._starts(base) for step in steps]
            case c.Field(base=base, offset=offset):
                return [(space, start + offset) for space, start in self._starts(base)]
            case c.Choice(test=test, then=then, otherwise=otherwise):
                self.visit(test)
                return [*self._starts(then), *self._starts(otherwise)]
        self.visit(place)
        return []

    def _members(self, owner: c.Owner | None) -> Iterable[c.Instance]:
        for argument, _ in owner.arguments if owner else ():
            self.visit(argument)
        named = owner and self._folder.instance(owner)
        return [named] if named else owner.members if owner else ()

    def perform(self, e: c.Expr) -> None:
        """Its value is not used."""
        if not isinstance(e, c.Assign):
            self.visit(e)
            return
        target, outside, self.needs = self.cells(e.target), self.needs, set()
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
                self.perform(node)
                self.visit(target)
            case c.SetClock(target=clock, value=value) | c.Rate(clock=clock, value=value):
                self.changes |= self.cells(clock)
                self.visit(value)
                known = self._folder.value(value)
                self.can_fail |= known is None or known < 0 or (known > 1 and isinstance(node, c.Rate))
            case c.At(owner=owner):
                members = self._members(owner)
                self.needs |= {(Space.STATE, member.slot) for member in members}
            case c.Call():
                self._call(node)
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
        caller = self._folder
        self._members(call.owner)
        for member in call.owner.members if call.owner else [self._inside]:
            if call.owner and member:  # the code of a call serves all these processes, so each must be there
                self.needs.add((Space.STATE, member.slot))
            if (call.function, member) not in self._entered:
                self._entered.add((call.function, member))
                self._folder = Folder(caller.network, member.addresses if member else None)
                outside, self._inside = self._inside, member
                self.visit(call.function.body)
                self._folder, self._inside = caller, outside


def _only_counts(e: c.Assign) -> bool:
    """Whether what it reads of its target goes nowhere but back there."""
    has_effects = any(isinstance(node, c.Assign | c.SetClock | c.Call) for node in c.walk(e.value))
    return not has_effects and len(c.roots(e.target)) == 1


def _access_of(network: Network, process: Process) -> _Access:
    """A channel counts as a cell. Its sender changes it and its receiver needs it; unless it is a broadcast, which
    does not wait for its receivers, the other way round too. A receiver that is committed can let it happen, though.
    """
    access, template = _Access(network, process), process.template
    access.changes.add((Space.STATE, process.slot))
    for location in template.locations:
        access.visit(location.invariant)
    for edge in template.edges:
        access.visit(edge.guard)
        for update in edge.updates:
            access.perform(update)
        if edge.channel:
            channels = access.cells(edge.channel)
            access.needs |= channels
            is_free = not edge.sends and not template.locations[edge.source].committed
            access.changes |= {cell for cell in channels if not (is_free and network.channels[cell[1]].kind.broadcast)}
    return access


class Influence:
    def __init__(self, network: Network):
        self._network = network
        self._access = {process: _access_of(network, process) for process in network.processes}
        self._needers, self._changers = defaultdict[Cell, list[Process]](list), defaultdict[Cell, list[Process]](list)
        for process, access in self._access.items():
            for cell in access.needs:
                self._needers[cell].append(process)
            for cell in access.changes:
                self._changers[cell].append(process)

    def cone(self, *expressions: c.Expr | None) -> Processes:
        """The processes that can affect what a query reads. There is at least one."""
        access = _Access(self._network)
        for e in expressions:
            access.visit(e)
        first = [process for cell in access.needs for process in self._changers[cell]] or self._network.processes[:1]
        return self._closure(first, lambda access: access.needs, self._changers.__getitem__)

    @cached_property
    def groups(self) -> list[Processes]:
        """None can affect another, though they may count in one variable that no process needs."""
        return self._partition(lambda cell: bool(self._needers[cell] and self._changers[cell]))

    @cached_property
    def fallible(self) -> list[Processes]:
        """Unions of groups that share nothing at all, and in which an evaluation might fail."""
        parts = self._partition(lambda cell: bool(self._changers[cell]))
        return [part for part in parts if any(self._access[process].can_fail for process in part)]

    def _partition(self, couples: Callable[[Cell], bool]) -> list[Processes]:
        def users(cell: Cell) -> list[Process]:
            return self._needers[cell] + self._changers[cell] if couples(cell) else []

        parts, seen = [], set[Process]()
        for process in self._network.processes:
            if process not in seen:
                parts.append(self._closure([process], lambda access: access.needs | access.changes, users))
                seen |= parts[-1]
        return parts

    def _closure(
        self,
        first: Iterable[Process],
        cells: Callable[[_Access], set[Cell]],
        users: Callable[[Cell], list[Process]],
    ) -> Processes:
        found, seen = set(first), set[Cell]()
        waiting = list(found)
        while waiting:
            new = cells(self._access[waiting.pop()]) - seen
            seen |= new
            more = {process for cell in new for process in users(cell)} - found
            found |= more
            waiting += more
        return frozenset(found)
