"""Works out the constants that are computed from doubles, such as `fint(10 * SHARE)`.

A network has no doubles: the checker drops them. Where it misses one, the expression is checked again by a checker
that keeps them, as are the constants, types and functions that it names, and the interpreter evaluates that.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar

from tacheck.base.errors import Error, InvalidError, RunError
from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck.compatibility import TEXT, NeedsDouble, has_double, mismatch
from tacheck.language.typecheck.declarations import declare, signature
from tacheck.language.typecheck.expressions import Checker
from tacheck.language.typecheck.libraries import c_type, text_in
from tacheck.language.typecheck.reals import DoubleChecker
from tacheck.language.typecheck.scope import (
    AlreadyReported,
    Context,
    FunctionName,
    Memory,
    NeedsArguments,
    Scope,
    Symbol,
)
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.interpreter.evaluate import NeedsLibrary, NotConstant
from tacheck.model.interpreter.reals import RealEvaluator
from tacheck.model.reals import DISTRIBUTIONS
from tacheck.model.types import Array, Int, Struct, Type, cell_of, size


class _Evaluator(RealEvaluator):
    def operate(self, e: c.Node, name: str, operands: list[float]) -> Any:
        with suppress(RunError):
            if math.isfinite(result := super().operate(e, name, operands)) or not all(map(math.isfinite, operands)):
                return result
        raise RunError(f"{e.span.text} has no value in the range of its type", e.span)


class _Memory(Memory):
    evaluator_type = _Evaluator


class _Checker(DoubleChecker):
    context: Doubles
    simple_types: ClassVar[Mapping[str, Type]] = {**DoubleChecker.simple_types, "string": TEXT}

    def use(self, name: n.Name, what: str = "name") -> Symbol:
        return self.context.twin(super().use(name, what), name)

    def _check(self, e: n.Expr) -> c.Expr:
        if isinstance(e, n.Inexact) and e.text.startswith('"'):
            return c.Literal(e.span, TEXT, cell_of(text_in(e)))
        return super()._check(e)

    def built_in(self, e: n.Call, name: str, arguments: list[c.Expr]) -> c.Expr:
        if name in DISTRIBUTIONS:
            raise NeedsDouble(f"{name} gives no constant", e.span)
        return super().built_in(e, name, arguments)


class Doubles(Context):
    """Evaluates one model's constant doubles. It reports no mistake: the expression then just has no value."""

    def __init__(self, model: Context):
        memory = _Memory()
        memory.constants = model.memory.constants
        super().__init__(memory)
        memory.on_overflow = model.memory.on_overflow
        self._model = model
        self._twins: dict[Symbol, Symbol | Error] = {}

    def fold(self, scope: Scope, e: n.Expr, calls_libraries: bool) -> tuple[Type, list[Any]] | None:
        try:
            self.depth = self._model.depth
            checked = _Checker(self, scope).pure(e, "a constant")
            evaluator = self.memory.evaluator(e.span)
            evaluator.calls_libraries = calls_libraries
            return (
                (checked.type, evaluator.contents(checked)) if isinstance(checked.type, Int | Array | Struct) else None
            )
        except NotConstant as missing:
            if missing.variable and missing.variable.space is Space.CONSTANT:
                raise NeedsArguments from None
        except RunError as error:
            raise NeedsDouble(error.message, e.span) from None
        except NeedsLibrary:
            raise
        except (Error, AlreadyReported):
            pass
        return None

    def twin(self, symbol: Symbol, name: n.Name) -> Symbol:
        """The same declaration with its doubles. Raises an Error if they are not known before the model runs."""
        if symbol not in self._twins:
            try:
                self._twins[symbol] = self._twin(symbol, name)
            except Error as error:
                self._twins[symbol] = error
        if isinstance(twin := self._twins[symbol], Error):
            raise twin.with_traceback(None)
        return twin

    def _twin(self, symbol: Symbol, name: n.Name) -> Symbol:
        if symbol in self._model.origins:
            syntax, outer = self._model.origins[symbol]
            return self._declared(syntax, Scope(outer))
        if not isinstance(symbol, c.Variable) or not has_double(symbol.type) or symbol.span is None:
            return symbol
        if symbol.space is Space.CONSTANT and symbol.address is None:  # a template's parameter
            raise NeedsArguments
        raise mismatch(c.Read(name.span, symbol.type, symbol), "a constant")

    def _declared(self, syntax: n.Local, scope: Scope) -> Symbol:
        outer, self.errors = self.errors, {}
        try:
            declare(_Checker(self, scope), syntax)
            for error in self.errors.values():
                raise error
        finally:
            self.errors = outer
        return scope.lookup(syntax.name)

    def declare_external(
        self, checker: Checker, syntax: n.External, address: int, known: dict[n.External, c.Imported]
    ) -> FunctionName:
        """Checks an imported function with its doubles, which decide its C types, and adds it to `known`."""
        exact = _Checker(self, checker.scope)
        types = [exact.type(parameter.type, parameter.dimensions) for parameter in syntax.parameters]
        parameters = tuple(
            (c_type(type_, parameter.type.span), parameter.reference or isinstance(type_, Array) or type_ is TEXT)
            for type_, parameter in zip(types, syntax.parameters, strict=True)
        )
        result = exact.type(syntax.result)
        if isinstance(result, Array) or result is TEXT or not all(map(size, types)):
            raise InvalidError(
                "an external function cannot return an array or a string, nor take a void", syntax.name.span
            )
        new = c.Imported(syntax.symbol.text, len(known), address, parameters, c_type(result, syntax.result.span))
        imported = known.setdefault(syntax, new)
        symbol = signature(checker, syntax).but(imported=imported)
        self._twins[symbol] = signature(exact, syntax).but(imported=imported)
        return symbol
