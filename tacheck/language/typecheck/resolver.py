"""Works out types and constants. Types contain expressions and expressions contain types, hence the abstract half."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

from tacheck.base.errors import InvalidError, RunError
from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck.builtins import RESERVED
from tacheck.language.typecheck.compatibility import as_number
from tacheck.language.typecheck.scope import Context, NeedsArguments, Scope, Symbol, TypeName
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.interpreter.evaluate import NotConstant
from tacheck.model.types import BOOL, INT, WIDE, Array, Channel, Int, Other, Struct, Type, clocks_as, innermost, size

_SIMPLE_TYPES: dict[str, Type] = {
    "int": INT,
    "bool": BOOL,
    "clock": Other.CLOCK,
    "void": Other.VOID,
    "double": Other.IGNORED,
    "hybrid clock": Other.IGNORED,
    "string": Other.IGNORED,
}


def _refuse_assignment(e: n.Expr, what: str) -> None:
    for node in n.walk(e):
        if isinstance(node, n.Assignment) and node.op == "=":
            message = f"{what} may not change anything, but '{node.span.text}' does"
            raise InvalidError(message, node.span, hint="to compare, write ==") from None


class TypeResolver(ABC):
    simple_types: ClassVar[Mapping[str, Type]] = _SIMPLE_TYPES

    def __init__(self, context: Context, scope: Scope):
        self.context, self.scope = context, scope

    @abstractmethod
    def check(self, e: n.Expr) -> c.Expr: ...

    def nested(self) -> Self:
        return type(self)(self.context, Scope(self.scope))

    def use(self, name: n.Name, what: str = "name") -> Symbol:
        symbol = self.scope.lookup(name, what)
        self.context.used.add(symbol)
        if symbol in self.context.hidden:
            self.context.tolerate(
                f"this is taken for the global '{name.text}', though a location hides that", name.span
            )
        return symbol

    def pure(self, e: n.Expr, what: str) -> c.Expr:
        before = len(self.context.writes)
        try:
            checked = self.check(e)
        except InvalidError:
            _refuse_assignment(e, what)  # `p && n = 0` assigns to `p && n`, which is not the mistake to tell of
            raise
        for _, span in self.context.writes[before:]:
            _refuse_assignment(e, what)
            raise InvalidError(f"{what} may not change anything, but '{span.text}' does", span)
        return checked

    def constant(self, e: c.Expr, type_: Type = WIDE, name: str = "") -> list[int]:
        try:
            return self.context.memory.evaluator(e.span).converted(e, type_, e.span, name)
        except RunError as error:
            raise InvalidError(error.message, e.span) from None
        except NotConstant as missing:
            if missing.variable and missing.variable.space is Space.CONSTANT:
                raise NeedsArguments from None
            raise InvalidError(f"a constant is needed here, but '{missing.span.text}' is not one", e.span) from None

    def bind(self, binder: n.Binder) -> tuple[c.Variable, range]:
        type_ = self.type(binder.type)
        if not isinstance(type_, Int) or type_.boolean or isinstance(type_.scalar, str):
            raise InvalidError("expected an integer range such as int[0,3], or a scalar set", binder.type.span)
        variable = self.context.memory.local(binder.name.span, binder.name.text, type_)
        self.scope.declare(binder.name, variable)
        return variable, type_.values

    def type(self, t: n.Type, dimensions: Sequence[n.Expr | n.Type] = ()) -> Type:
        self.context.descend(t.span, len(dimensions) + 1)
        type_ = self._base_type(t)
        for dimension in reversed(dimensions):
            indices = self._indices(dimension)
            type_ = Array(type_, indices, len(indices.values) * size(type_))
        self.context.depth -= len(dimensions) + 1
        return type_

    def _whole(self, e: n.Expr) -> int:
        return self.constant(as_number(self.pure(e, "a size or a range")))[0]

    def _indices(self, dimension: n.Expr | n.Type) -> Int:
        if isinstance(dimension, n.Name) and isinstance(self.scope.find(dimension.text), TypeName):
            dimension = n.Type(dimension.span, dimension.text)
        if isinstance(dimension, n.Type):
            if not isinstance(indices := self.type(dimension), Int) or isinstance(indices.scalar, str):
                raise InvalidError("an array's size must be a number, a range or a scalar set", dimension.span)
            if indices.boolean:
                self.context.tolerate("this array's indices are Booleans", dimension.span)
            return indices
        reads = len(self.context.reads)
        if (length := self._whole(dimension)) < 1:
            raise InvalidError(f"a size must be at least 1, but this is {length}", dimension.span)
        self.context.sizes.update(dict.fromkeys(self.context.reads[reads:], dimension.span))
        return Int(0, length - 1)

    def _base_type(self, t: n.Type) -> Type:
        if t.word == "chan":
            return Channel("urgent" in t.qualifiers, "broadcast" in t.qualifiers)
        if misplaced := t.qualifiers & {"urgent", "broadcast"}:
            if isinstance(named := self._base_type(t.but(qualifiers=frozenset())), Channel):
                return Channel(named.urgent or "urgent" in misplaced, named.broadcast or "broadcast" in misplaced)
            raise InvalidError(f"only a channel can be {min(misplaced)}", t.span)
        if "hybrid" in t.qualifiers:
            if t.word != "clock":
                raise InvalidError("only a clock can be hybrid", t.span)
            return self.simple_types["hybrid clock"]
        if t.word == "scalar":
            return self._indices(t.arguments[0])._replace(scalar=t.span)
        if t.word == "struct":
            return self._struct(t)
        if t.arguments:
            low, high = self._whole(t.arguments[0]), self._whole(t.arguments[1])
            if low > high:
                raise InvalidError(f"the range {low}..{high} is empty", t.span)
            return Int(low, high)
        if t.word in self.simple_types:
            type_ = self.simple_types[t.word]
        elif isinstance(symbol := self.use(n.Name(t.span, t.word), "type"), TypeName):
            type_ = symbol.type
            self.context.reach(t.span, symbol.depth)
        else:
            raise InvalidError(f"'{t.word}' is not a type", t.span)
        return WIDE if type_ == INT and "const" in t.qualifiers else type_  # `const int` has no range

    def _struct(self, t: n.Type) -> Type:
        fields: dict[str, Type] = {}
        for field in t.fields:
            if field.name.text in fields:
                raise InvalidError(f"the field '{field.name.text}' is declared twice", field.name.span)
            if field.name.text in RESERVED:
                self.context.tolerate(f"'{field.name.text}' is a reserved word", field.name.span)
            type_ = self.type(field.type, field.dimensions)
            fields[field.name.text] = clocks_as(type_, Other.CLOCK_FIELD)
            if (
                isinstance(innermost(type_), Channel)
                or innermost(type_) is Other.VOID
                or "const" in field.type.qualifiers
            ):
                raise InvalidError("a field cannot be a channel, void or const", field.name.span)
        return Struct(tuple(fields.items()), sum(map(size, fields.values())))
