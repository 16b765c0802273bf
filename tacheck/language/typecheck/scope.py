"""What names stand for, and what one run of the type checker accumulates."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sized
from contextlib import contextmanager
from typing import Any

from tacheck.base.errors import Error, InvalidError, Remark, Span, UnsupportedError, suggestion
from tacheck.base.limits import Limit
from tacheck.base.record import Record
from tacheck.base.stopping import count_step
from tacheck.language.syntax import nodes as n
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.interpreter.evaluate import Evaluator, NeedsLibrary, NotConstant
from tacheck.model.network import Process, Slot
from tacheck.model.overflow import overflow_warning
from tacheck.model.types import Channel, Int, Type, leaves, size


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
    imported: c.Imported | None = None  # then each call gets a function of its own, with its constant doubles in it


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
    """A name whose declaration has an error. Its uses fail silently, so that one mistake is reported once.

    If all that it lacks is a library, that is its `cause`, and its uses raise it.
    """

    cause: NeedsLibrary | None = None


Symbol = c.Variable | TypeName | FunctionName | LocationName | TemplateName | ProcessName | Broken


_KINDS: dict[str, Any] = {
    "template": TemplateName,
    "type": TypeName,
    "function": FunctionName,
    "name": c.Variable | FunctionName | ProcessName,
}
_TYPES_OF_C = {"float": "double", "long": "int32_t", "short": "int16_t", "char": "int8_t", "byte": "uint8_t"}


class UnknownName(InvalidError):
    def __init__(self, name: n.Name, what: str, hint: str | None):
        super().__init__(f"unknown {what} '{name.text}'", name.span, hint=hint)
        self.name = name.text


class AlreadyReported(Exception):
    pass


class NeedsArguments(Exception):
    """A type depends on a template's parameter, so the template must be checked once for each argument."""


# Works out an expression that has doubles in it, if it is constant: see doubles.py. The flag allows calls of libraries.
Fold = Callable[["Scope", n.Expr, bool], tuple[Type, list[Any]] | None]
# Is told of each declaration, and of the memory that has the constants, also in a model with errors.
Watch = Callable[["Memory", n.Name, Symbol], None]


class Scope:
    def __init__(self, parent: Scope | None = None):
        self.parent = parent
        self.fold: Fold | None = parent.fold if parent else None
        self.watch: Callable[[n.Name, Symbol], None] | None = parent.watch if parent else None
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
        if self.watch:
            self.watch(name, symbol)

    def own(self, name: str) -> Symbol | None:
        order, symbol = self.symbols.get(name, (0, None))
        return symbol if order < self._visible else None

    def _chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def find(self, name: str) -> Symbol | None:
        scope: Scope | None = self
        while scope:
            if name in scope.symbols and (symbol := scope.own(name)):
                return symbol
            scope = scope.parent
        return None

    def declares(self, name: str) -> bool:
        """Whether any scope around has the name, even if it is declared further down."""
        return any(name in scope.symbols for scope in self._chain())

    def names_template(self, name: str) -> bool:
        """Whether the name is a template's, even if that is declared further down."""
        symbol = next((scope.symbols[name][1] for scope in self._chain() if name in scope.symbols), None)
        return isinstance(self.find(name) or symbol, TemplateName)

    def lookup(self, name: n.Name, what: str = "name") -> Symbol:
        symbol = self.find(name.text)
        if isinstance(symbol, Broken):
            raise symbol.cause or AlreadyReported
        if symbol is None:
            raise UnknownName(name, what, self._advice(name.text, what))
        return symbol

    def _advice(self, word: str, what: str) -> str | None:
        """A hint for an unknown name. It suggests only names of the kind that is wanted there."""
        for scope in self._chain():
            if word in scope.symbols:
                is_itself = scope.symbols[word][0] == scope._visible
                return (
                    "it cannot refer to itself"
                    if is_itself
                    else "it is declared further down, and must come before its use"
                )
        if what == "type" and word in _TYPES_OF_C:
            return f"the nearest here is '{_TYPES_OF_C[word]}'"
        if word != word.lower() and word.lower() in ("true", "false", "deadlock", "not"):
            return f"write '{word.lower()}'"
        names = dict.fromkeys(name for scope in self._chain() for name in scope.symbols)
        known = [name for name in names if isinstance(self.find(name), _KINDS[what])]
        listed = f"the templates before here are {', '.join(known[:12])}" if what == "template" and known else None
        types = ("int", "bool", "clock", "chan", "double") if what == "type" else ()
        return suggestion(word, [*known, *types]) or listed


_REFUSED = "UPPAAL refuses this"
AREAS = {
    Space.STATE: Limit.STATE_WIDTH,
    Space.CONSTANT: Limit.CONSTANTS,
    Space.CLOCK: Limit.CLOCKS,
    Space.CHANNEL: Limit.CHANNELS,
}


class Memory:
    """Hands out addresses."""

    evaluator_type = Evaluator

    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self.constants: list[int] = []
        self.clocks: list[str] = []
        self.clock_starts: dict[int, int] = {}
        self.channels: list[tuple[str, Channel]] = []
        # Initial values that each random run draws anew, with the name of the process that has the variable
        self.drawn: list[tuple[str | None, c.Variable, c.Expr]] = []
        self.on_overflow: Callable[[Span], None] = lambda _: None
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
                self.clock_starts[len(self.clocks)] = value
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

        evaluator = self.evaluator_type(self.constants, None, addresses, pulse, self.on_overflow)
        evaluator.calls_libraries = True
        return evaluator


class Context:
    """Messages are keyed by position, since a template may be checked more than once."""

    external: Callable[[Scope, n.External], FunctionName]  # checks an imported function; system.py sets it

    def __init__(self, memory: Memory, *, has_overrides: bool = False):
        self.memory, self.has_overrides = memory, has_overrides
        self.errors: dict[str, Error] = {}
        self.warnings: dict[str, Remark] = {}
        self.declared: dict[Symbol, n.Name] = {}
        self.used: set[Symbol] = set()
        self.reads: list[c.Variable] = []
        self.writes: list[tuple[c.Variable | None, Span]] = []  # None: whatever a called function changes
        self.depth = self.deepest = 0
        self.origins: dict[Symbol, tuple[n.Local, Scope]] = {}  # what doubles.py may have to check again
        self.sizes: dict[c.Variable, Span] = {}  # the constants that are named in the size of an array
        self.hooks: dict[str, tuple[c.Expr, ...]] = {}
        self.rates: list[Span] = []  # for random runs: each x' == e that is not known to be in an invariant
        self.has_prices = False
        self.skipped_price: Span | None = None  # the first use of `cost` that is no price
        self.hidden: set[Symbol] = set()  # globals that share a name with a location of the template at hand
        self.is_initialising = False  # while the initial value of a variable outside any function is checked
        self.lacks_libraries = False  # something was left unchecked, as it needs a library that was not loaded
        self._told: set[str] = set()
        memory.on_overflow = lambda span: self.warn_once("overflow", lambda: overflow_warning(span))

    def warn(self, message: str, span: Span | None, hint: str | None = None) -> None:
        warning = Remark(message, span, hint=hint)
        self.warnings.setdefault(str(warning), warning)

    def warn_once(self, topic: str, warning: Callable[[], Remark]) -> None:
        if topic not in self._told:
            self._told.add(topic)
            self.warnings[topic] = warning()

    def tolerate(self, message: str, span: Span | None) -> None:
        """Warn of something that has a clear meaning here, but would not load in UPPAAL."""
        self.warn(message, span, _REFUSED)

    @contextmanager
    def advisory(self) -> Iterator[None]:
        """For what is never evaluated, such as a weight: a mistake in it is only a warning."""
        depth, reads, writes = self.depth, len(self.reads), len(self.writes)
        try:
            yield
        except InvalidError as error:
            warning = Remark.of(error)
            warning.message += f"; {_REFUSED}"
            self.warnings.setdefault(str(warning), warning)
        except (UnsupportedError, AlreadyReported, NeedsArguments):
            pass
        self.depth = depth
        del self.reads[reads:], self.writes[writes:]

    @contextmanager
    def recovering(self, scope: Scope | None = None, name: n.Name | None = None) -> Iterator[None]:
        """Note an error and go on. `name` is what the failed declaration would have added to `scope`."""
        depth = self.depth
        try:
            yield
        except (Error, AlreadyReported) as error:
            self.depth = depth
            if cause := error if isinstance(error, NeedsLibrary) else None:
                self.lacks_libraries = True
                self.warn_once("library", lambda: Remark.of(cause))
            elif isinstance(error, Error):
                self.errors.setdefault(str(error), error)
            if scope and name and not scope.own(name.text):
                scope.define(name.text, Broken(cause))

    def descend(self, span: Span | None, levels: int = 1) -> None:
        count_step()
        self.depth += levels
        if self.depth > self.deepest:
            Limit.NESTING.enforce(self.depth, span)
            self.deepest = self.depth

    def reach(self, span: Span, levels: int) -> None:
        """Count the nesting inside a function or a typedef towards the limit, at a place that uses it."""
        self.descend(span, levels)
        self.depth -= levels
