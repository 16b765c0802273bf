"""Which clocks each process compares and sets, with what constants."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from tacheck.base.errors import Error, UnsupportedError
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.interpreter.evaluate import Evaluator, NotConstant
from tacheck.model.network import Edge, Network, Process
from tacheck.model.types import Channel, Other, size
from tacheck.verify.analysis.failures import may_fail

Place = tuple[Process, int]  # and one of its locations


class Atom(NamedTuple):
    """A Constraint in one process. Each side lists the clocks that it can name; `bound` is None if it varies."""

    node: c.Constraint
    left: Sequence[int]
    right: Sequence[int]
    bound: int | None
    only_at: Place | None = None  # a query's atom that only matters in one location
    is_certain: bool = True  # not part of a disjunction

    @property
    def is_diagonal(self) -> bool:
        return bool(self.left and self.right)


class Assignment(NamedTuple):
    node: c.SetClock
    clocks: Sequence[int]
    value: int | None


class ProcessUsage(NamedTuple):
    invariants: list[list[Atom]]
    guards: dict[Edge, list[Atom]]
    resets: dict[Edge, set[int]]  # the clocks that the edge is certain to set


class Usage:
    def __init__(self, network: Network):
        self.network = network
        self.processes: dict[Process, ProcessUsage] = {}
        self.assignments: list[Assignment] = []
        self.stopwatches: dict[int, c.Rate] = {}  # with the first rate that can stop each
        for template, members in network.templates.items():
            nodes = list(c.walk(*template.expressions()))
            for process in members:
                folder = Folder(network, process.addresses)
                self.processes[process] = ProcessUsage(
                    [list(folder.atoms(location.invariant)) for location in template.locations],
                    {edge: list(folder.on(edge).atoms(edge.guard)) for edge in template.edges},
                    {edge: folder.on(edge).certain_resets(edge.updates) for edge in template.edges},
                )
                for node in nodes:
                    if isinstance(node, c.SetClock):
                        self.assignments.append(Assignment(node, folder.clocks(node.target), folder.value(node.value)))
                    elif isinstance(node, c.Rate) and not _is_one(node.value):
                        for clock in folder.clocks(node.clock):
                            self.stopwatches.setdefault(clock, node)
        self.atoms = [
            atom
            for use in self.processes.values()
            for atoms in (*use.invariants, *use.guards.values())
            for atom in atoms
        ]
        self.refuse_stopped_differences(self.atoms)

    def refuse_stopped_differences(self, atoms: Sequence[Atom]) -> None:
        for atom in atoms:
            if atom.is_diagonal and self.stopwatches.keys() & {*atom.left, *atom.right}:
                raise UnsupportedError("differences of stopwatches are not supported", atom.node.span)


def receives_broadcast(edge: Edge) -> bool:
    kind = edge.channel.type if edge.channel else None
    return isinstance(kind, Channel) and kind.broadcast and not edge.sends


def _is_one(e: c.Expr) -> bool:
    return isinstance(e, c.Literal) and e.value == 1


class Folder:
    """Works out what is the same in every state, for one process or for a query."""

    def __init__(self, network: Network, addresses: Mapping[c.Variable, int] | None = None):
        self.network, self.addresses = network, addresses or {}
        self.known: dict[c.Variable, int] = {}

    def on(self, edge: Edge) -> Folder:
        """It also knows the select names that have one value."""
        if not edge.selects:
            return self
        folder = Folder(self.network, self.addresses)
        folder.known = {name: values[0] for name, values in edge.fixed_selects}
        return folder

    def _evaluator(self, e: c.Expr) -> Evaluator:
        steps = iter(range(10_000))

        def pulse() -> None:
            if next(steps, None) is None:
                raise NotConstant(e.span)

        evaluator = Evaluator(self.network.constants, None, self.addresses, pulse)
        for variable, value in self.known.items():
            evaluator.bind(variable, value)
        return evaluator

    def value(self, e: c.Expr) -> int | None:
        try:
            return e.value if isinstance(e, c.Literal) else self._evaluator(e).value(e)
        except (NotConstant, Error):
            return None

    def instance(self, owner: c.Owner) -> c.Instance | None:
        try:
            return self._evaluator(owner.arguments[0][0]).process(owner) if owner.arguments else owner.members[0]
        except (NotConstant, Error):
            return None

    def clocks(self, place: c.Expr | None) -> Sequence[int]:
        """Every clock that the place can name."""
        if place is None:
            return ()
        if (clock := self.value(place)) is not None:
            return range(clock, clock + size(place.type))
        if isinstance(place, c.Choice):
            return [*self.clocks(place.then), *self.clocks(place.otherwise)]
        if isinstance(place, c.Element | c.Field):
            return self.clocks(place.base)
        assert isinstance(place, c.Read)
        if place.variable.space is Space.CLOCK and place.owner:
            starts = [member.addresses[place.variable] for member in place.owner.members]
            return [start + offset for start in starts for offset in range(size(place.type))]
        return range(len(self.network.clocks))  # a function's parameter

    def atoms(self, e: c.Expr | None, only_at: Place | None = None) -> Iterator[Atom]:
        if e is None or e.type is not Other.TIMED:
            return
        if isinstance(e, c.Constraint):
            yield Atom(e, self.clocks(e.left), self.clocks(e.right), self.value(e.bound), only_at)
        elif isinstance(e, c.Logical):
            required = self._tested_in_time(e) if e.op == "&&" else []
            for operand in (operand for operand in e.operands if operand.type is Other.TIMED):
                within = likeliest(required, operand)
                atoms = self.atoms(operand, within or only_at)
                yield from atoms if e.op == "&&" else (atom._replace(is_certain=False) for atom in atoms)
        elif isinstance(e, c.Quantified):
            for value in e.values:
                self.known[e.variable] = value
                yield from self.atoms(e.body, only_at)
            del self.known[e.variable]

    def _tested_in_time(self, conjunction: c.Logical) -> list[Place]:
        """The locations that it requires before a clock can decide whether its evaluation fails."""
        operands = conjunction.operands
        if not self.required_locations(conjunction):
            return []
        first = next((index for index, operand in enumerate(operands) if operand.type is Other.TIMED), 0)
        end = next((index for index in range(first, len(operands)) if may_fail(operands[index], self.known)), None)
        return self.required_locations(conjunction.but(operands=operands[:end]))

    def required_locations(self, e: c.Expr) -> list[Place]:
        """Those without which a query's predicate is false."""
        tests = (at for at in _conjuncts(e) if isinstance(at, c.At))
        return [(self.network.by_slot[named.slot], at.location) for at in tests if (named := self.instance(at.owner))]

    def certain_resets(self, updates: Sequence[c.Expr]) -> set[int]:
        resets: set[int] = set()
        waiting: list[c.Expr | c.Statement] = list(updates)
        entered: set[c.Function] = set()
        while waiting:
            match waiting.pop():
                case c.SetClock(target=target) if (clock := self.value(target)) is not None:
                    resets.add(clock)
                case c.Evaluate(expression):
                    waiting.append(expression)
                case c.Call(function=function) if function not in entered:
                    entered.add(function)
                    waiting.append(function.body)
                case c.Block(statements):
                    for statement in statements:
                        if any(isinstance(node, c.Return) for node in c.walk(statement)):
                            break
                        waiting.append(statement)
        return resets


def likeliest(places: Sequence[Place], about: c.Expr) -> Place | None:
    """Any will do, but the process that `about` names is the likeliest to set its clocks."""
    owners = (node.owner for node in c.walk(about) if isinstance(node, c.Read) and node.owner)
    named = {member for owner in owners for member in owner.members} if len(places) > 1 else set()
    return min(places, key=lambda place: place[0] not in named, default=None)


def _conjuncts(e: c.Expr) -> Iterator[c.Expr]:
    """Looks through the negations that turning a query into a target leaves on its clock-free parts."""
    waiting = [(e, True)]
    while waiting:
        part, positive = waiting.pop()
        if isinstance(part, c.Unary) and part.op == "!":
            waiting.append((part.operand, not positive))
        elif isinstance(part, c.Logical) and (part.op == "&&") == positive:
            waiting += [(operand, positive) for operand in part.operands]
        elif positive:
            yield part
