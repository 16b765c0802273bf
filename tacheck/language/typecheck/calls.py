"""Checks calls of the model's functions, and whatever else hands a value or a place on."""

from __future__ import annotations

from tacheck.base.errors import InvalidError, Span, UnsupportedError
from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck.compatibility import (
    NeedsDouble,
    as_reference_for,
    as_value_of,
    includes,
    is_equivalent,
    is_writable,
)
from tacheck.language.typecheck.libraries import calling
from tacheck.language.typecheck.places import as_place, clocks_of, may_write
from tacheck.language.typecheck.resolver import TypeResolver
from tacheck.language.typecheck.scope import FunctionName, Symbol
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.types import Array, Channel, Int, Other, Struct, Type, clocks_in, innermost, size


def ignored(span: Span) -> c.Expr:
    return c.Literal(span, Other.IGNORED, 0)


def is_abstract(type_: Type) -> bool:
    """Whether a symbolic check has nothing of it, as of a double."""
    return not size(type_) and not clocks_in(type_)


def count_arguments(e: n.Call, wanted: int) -> None:
    if len(e.arguments) != wanted:
        noun = "argument" if wanted == 1 else "arguments"
        raise InvalidError(f"'{e.callee.span.text}' takes {wanted} {noun}, not {len(e.arguments)}", e.span)


class CallChecker(TypeResolver):
    def copied(self, type_: Type, e: c.Expr) -> c.Expr:
        if not is_equivalent(type_, as_value_of(type_, e).type) and not isinstance(type_, Int):
            self.context.tolerate(f"the ranges in '{e.span.text}' differ from those that it meets", e.span)
        return e

    def referred(self, parameter: c.Variable, e: c.Expr) -> c.Expr:
        declared, actual = innermost(parameter.type), innermost(as_reference_for(parameter, e).type)
        if isinstance(declared, Channel) and isinstance(actual, Channel):
            differs = declared.urgent != actual.urgent or (not actual.urgent and declared != actual)
            if differs and (actual.urgent or isinstance(e.type, Array)):
                self.context.tolerate(
                    f"'{e.span.text}' is not of the kind of '{parameter.name}', and keeps its own", e.span
                )
        elif not is_equivalent(parameter.type, e.type):
            self.context.tolerate(f"'{e.span.text}' has other indices than '{parameter.name}'", e.span)
        return e

    def without_value(self, e: n.Expr) -> c.Expr:
        """Check an expression that will never be evaluated, and so must not change anything."""
        depth, writes = self.context.depth, len(self.context.writes)
        try:
            checked = self.check(e)
        except NeedsDouble:
            if may_write(e, self.scope):
                raise
            self.context.depth, checked = depth, ignored(e.span)
        if self.context.writes[writes:]:
            raise NeedsDouble("integers cannot be changed in the course of computing a double", e.span)
        return checked

    def apply(self, symbol: Symbol, e: n.Call, owner: c.Owner | None = None) -> c.Expr:
        if not isinstance(symbol, FunctionName):
            raise InvalidError(f"'{e.callee.span.text}' is not a function", e.callee.span)
        if symbol.refusal:
            if symbol.function.result is Other.IGNORED and not may_write(e, self.scope):
                return ignored(e.span)
            raise symbol.refusal
        count_arguments(e, len(symbol.parameters))
        self.context.reach(e.span, symbol.depth)
        pairs = list(zip(symbol.parameters, e.arguments, strict=True))
        arguments = [checked for pair in pairs for checked in self._arguments(*pair, e.span)]
        if not symbol.pure:
            self.context.writes.append((None, e.span))
        function = symbol.function
        if symbol.imported:
            fixed = {
                parameter: self._for_library(parameter, given) for parameter, given in pairs if not size(parameter.type)
            }
            if None in fixed.values():
                if function.result is Other.IGNORED and not may_write(e, self.scope):
                    return ignored(e.span)
                message = "a library can only be given doubles and strings that are constant, and cannot change them"
                raise NeedsDouble(message, e.span)
            function = calling(symbol, e.span, fixed)
        call = c.Call(e.span, function.result, function, tuple(arguments), owner)
        return self._temporary(call.type, call) if isinstance(call.type, Struct) else call

    def _for_library(self, parameter: c.Variable, given: n.Expr) -> tuple[float, ...] | None:
        is_changed = parameter.space is Space.REFERENCE and parameter.writable
        folded = self.scope.fold(self.scope, given, False) if self.scope.fold and not is_changed else None
        return tuple(folded[1]) if folded else None

    def _arguments(self, parameter: c.Variable, given: n.Expr, call: Span) -> list[c.Expr]:
        """What is passed for one parameter: nothing for a double, and two places for a struct with clocks."""
        if is_abstract(parameter.type):
            self.without_value(given)
            return []
        writes, argument = len(self.context.writes), self.check(given)
        argument = as_place(argument) if parameter.type is Other.CLOCK else argument
        if not parameter.clocks:
            return [self._argument(parameter, argument, call)]
        if self.context.writes[writes:]:
            raise UnsupportedError("an argument that is a struct with clocks may not change anything", given.span)
        integers = self._argument(parameter, argument, call)
        return [integers, clocks_of(argument)] if size(parameter.type) else [clocks_of(argument)]

    def _argument(self, parameter: c.Variable, argument: c.Expr, call: Span) -> c.Expr:
        shared = parameter.space is Space.REFERENCE
        if not shared and isinstance(parameter.type, Int):
            return as_value_of(parameter.type, argument)
        if shared and parameter.writable:
            self.context.writes += [(variable, call) for variable in c.roots(argument)]
            return self.referred(parameter, argument)
        if (
            shared
            and is_writable(as_value_of(parameter.type, argument))
            and not is_equivalent(parameter.type, argument.type)
        ):
            self.context.tolerate(f"'{argument.span.text}' has another range than '{parameter.name}'", argument.span)
        elif not isinstance(parameter.type, Int):
            self.copied(parameter.type, argument)
        if shared and c.roots(as_value_of(parameter.type, argument)) and includes(parameter.type, argument.type):
            return argument
        return self._temporary(parameter.type, argument)

    def _temporary(self, type_: Type, value: c.Expr) -> c.Expr:
        return c.Temporary(value.span, type_, self.context.memory.local(value.span, "", type_), value)
