"""What names stand for, and what one run of the type checker accumulates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sized
from contextlib import contextmanager

from tacheck.errors import Error, InvalidError, Remark, Span, UnsupportedError, suggestion
from tacheck.limits import Limit
from tacheck.network import code as c
from tacheck.network.code import Space
from tacheck.network.model import Process, Slot
from tacheck.network.types import Channel, Int, Type, leaves, size
from tacheck.record import Record
from tacheck.reference.evaluate import Evaluator, NotConstant
from tacheck.syntax import nodes as n


class TypeName(Record):
    type: Type
    qualifiers: frozenset[str] = frozenset()
    depth: int = 0


class FunctionName(Record):
    """`refusal` is raised by a call: a function that computes with doubles does no harm until something needs it."""

    function: c.Function
    parameters: tuple[c.Variable, ...]  # with those that have no cells, which `function` leaves out
    pure: bool
    depth: int
    refusal: UnsupportedError | None = None


class LocationName(Record):
    index: int


class TemplateName(Record):
    """A template or an instantiation, with the names that were declared before it."""

    syntax: n.Template | n.Instantiation
    scope: Scope


class ProcessName(Record):
    """What the system line makes of a name: one process, or one for each value of the free parameters."""

    members: tuple[tuple[Process, Scope], ...]
    parameters: tuple[Int, ...]


class Broken(Record):
    """A name whose declaration has an error. Its uses fail silently, so that one mistake is reported once."""


Symbol = c.Variable | TypeName | FunctionName | LocationName | TemplateName | ProcessName | Broken


class UnknownName(InvalidError):
    def __init__(self, name: n.Name, what: str, hint: str | None):
        super().__init__(f"unknown {what} '{name.text}'", name.span, hint=hint)
        self.name = name.text


class AlreadyReported(Exception):
    pass


class NeedsArguments(Exception):
    """A type depends on a template's parameter, so the template must be checked once for each argument."""


class Scope:
    def __init__(self, parent: Scope | None = None):
        self.parent = parent
        self.symbols: dict[str, tuple[int, Symbol]] = {}
        self._visible = float("inf")

    def so_far(self) -> Scope:
        """A view that never sees the names declared after now."""
        view = Scope(self.parent)
        view.symbols, view._visible = self.symbols, len(self.symbols)
        return view

    def define(self, name: str, symbol: Symbol) -> None:
        self.symbols[name] = (len(self.symbols), symbol)

    def declare(self, name: n.Name, symbol: Symbol) -> None:
        if name.text in self.symbols:
            raise InvalidError(f"'{name.text}' is declared twice", name.span)
        self.define(name.text, symbol)

    def own(self, name: str) -> Symbol | None:
        order, symbol = self.symbols.get(name, (0, None))
        return symbol if order < self._visible else None

    def _chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def find(self, name: str) -> Symbol | None:
        return next(filter(None, (scope.own(name) for scope in self._chain())), None)

    def names_template(self, name: str) -> bool:
        """Declared before here or not."""
        symbol = next((scope.symbols[name][1] for scope in self._chain() if name in scope.symbols), None)
        return isinstance(self.find(name) or symbol, TemplateName)

    def lookup(self, name: n.Name, what: str = "name") -> Symbol:
        symbol = self.find(name.text)
        if isinstance(symbol, Broken):
            raise AlreadyReported
        if symbol is None:
            known = [word for scope in self._chain() for word in scope.symbols]
            late = "it is declared further down, and must come before its use" if name.text in known else None
            raise UnknownName(name, what, late or suggestion(name.text, known))
        return symbol


AREAS = {
    Space.STATE: Limit.STATE_WIDTH,
    Space.CONSTANT: Limit.CONSTANTS,
    Space.CLOCK: Limit.CLOCKS,
    Space.CHANNEL: Limit.CHANNELS,
}


class Memory:
    """Hands out addresses."""

    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self.constants: list[int] = []
        self.clocks: list[str] = []
        self.channels: list[tuple[str, Channel]] = []
        self._locals = 0

    def allocate(self, variable: c.Variable, name: str, values: list[int] | None = None) -> int:
        type_, count = variable.type, size(variable.type)
        taken: dict[Space, Sized] = {Space.STATE: self.slots, Space.CONSTANT: self.constants, Space.CLOCK: self.clocks}
        address = len(taken.get(variable.space, self.channels))
        AREAS[variable.space].enforce(address + count, variable.span)
        values = values or [0] * count
        if variable.space is Space.CONSTANT:
            self.constants += values
            return address
        for (cell, leaf), value in zip(leaves(type_, name), values, strict=True):
            if isinstance(leaf, Int):
                self.slots.append(Slot(cell, leaf, value))
            elif isinstance(leaf, Channel):
                self.channels.append((cell, leaf))
            else:
                self.clocks.append(cell)
        return address

    def local(self, span: Span, name: str, type_: Type, *, writable: bool = False) -> c.Variable:
        self._locals += size(type_)
        Limit.LOCALS.enforce(self._locals, span)
        return c.Variable(span, name, type_, Space.LOCAL, writable=writable)

    def address(self, place: c.Expr) -> int:
        """Raises NotConstant unless every index is a constant."""
        if not isinstance(place, c.Element | c.Field | c.Read):
            raise NotConstant(place.span)
        evaluator = self.evaluator(place.span)
        for node in c.walk(place):
            if isinstance(node, c.Element):
                evaluator.value(node.index)
        evaluator.cells = []  # no cell is read: the indices have just been shown to be constant
        return evaluator.place(place)[1]

    def evaluator(self, span: Span | None, addresses: Mapping[c.Variable, int] | None = None) -> Evaluator:
        """For constants. A function that never returns must not hang the loading of a model."""
        steps = iter(range(Limit.CONSTANT_STEPS.most))

        def pulse() -> None:
            if next(steps, None) is None:
                raise Limit.CONSTANT_STEPS.error(span)

        return Evaluator(self.constants, None, addresses, pulse)


class Context:
    """Messages are keyed by position, since a template may be checked more than once."""

    def __init__(self, memory: Memory, *, has_overrides: bool = False):
        self.memory, self.has_overrides = memory, has_overrides
        self.errors: dict[str, Error] = {}
        self.warnings: dict[str, Remark] = {}
        self.declared: dict[Symbol, n.Name] = {}
        self.used: set[Symbol] = set()
        self.reads: list[c.Variable] = []
        self.writes: list[tuple[c.Variable | None, Span]] = []  # None: whatever a called function changes
        self.depth = self.deepest = 0

    def warn(self, message: str, span: Span | None, hint: str | None = None) -> None:
        warning = Remark(message, span, hint=hint)
        self.warnings.setdefault(str(warning), warning)

    @contextmanager
    def recovering(self, scope: Scope | None = None, name: n.Name | None = None) -> Iterator[None]:
        """Note an error and go on. `name` is what the failed declaration would have added to `scope`."""
        depth = self.depth
        try:
            yield
        except (Error, AlreadyReported) as error:
            self.depth = depth
            if isinstance(error, Error):
                self.errors.setdefault(str(error), error)
            if scope and name and not scope.own(name.text):
                scope.define(name.text, Broken())

    def descend(self, span: Span | None, levels: int = 1) -> None:
        self.depth += levels
        if self.depth > self.deepest:
            Limit.NESTING.enforce(self.depth, span)
            self.deepest = self.depth

    def reach(self, span: Span, levels: int) -> None:
        """A name stands for a function or a type that is this deep."""
        self.descend(span, levels)
        self.depth -= levels
