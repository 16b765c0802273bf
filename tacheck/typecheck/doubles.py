"""Works out the constants that are computed from doubles, such as `fint(10 * SHARE)`.

A network has no doubles: the checker drops them. Where it misses one, the expression is checked again by a checker
that keeps them, as are the constants, types and functions that it names, and the interpreter evaluates that.
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, ClassVar, cast

from tacheck.errors import Error, InvalidError, RunError
from tacheck.network import code as c
from tacheck.network.code import Space
from tacheck.network.types import BOOL, INT32_MAX, INT32_MIN, WIDE, Array, Int, Struct, Type, cell_of, size
from tacheck.reference.evaluate import Evaluator, NeedsLibrary, NotConstant
from tacheck.syntax import nodes as n
from tacheck.typecheck.calls import count_arguments
from tacheck.typecheck.compatibility import REAL, TEXT, NeedsDouble, as_value_of, has_double, mismatch
from tacheck.typecheck.declarations import declare, signature
from tacheck.typecheck.expressions import Checker
from tacheck.typecheck.libraries import c_type, text_in
from tacheck.typecheck.scope import (
    AlreadyReported,
    Context,
    FunctionName,
    Memory,
    NeedsArguments,
    Scope,
    Symbol,
)


def _whole(x: float) -> int:
    if not INT32_MIN <= (whole := math.trunc(x)) <= INT32_MAX:
        raise OverflowError
    return whole


def _exponent(x: float) -> int:
    return math.frexp(x)[1] - 1 if x else math.trunc(-math.inf)


_AS_IN_C = """fabs exp exp2 expm1 log10 log2 log1p sqrt cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    erf erfc lgamma ceil floor trunc"""
# By name: the number of arguments, the type of the result, and how to get it
_FUNCTIONS: dict[str, tuple[int, Type, Callable[..., float]]] = {
    **{name: (1, REAL, getattr(math, name)) for name in _AS_IN_C.split()},
    **{name: (2, REAL, getattr(math, name)) for name in ("fmod", "pow", "hypot", "atan2", "nextafter", "copysign")},
    **{name: (1, BOOL, getattr(math, name)) for name in ("isfinite", "isinf", "isnan")},
    "ln": (1, REAL, math.log),
    "log": (1, REAL, math.log10),  # as UPPAAL's manual has it, unlike C
    "tgamma": (1, REAL, math.gamma),
    "round": (1, REAL, lambda x: math.copysign(math.floor(abs(Fraction(x)) + Fraction(1, 2)), x)),
    "logb": (1, REAL, _exponent),
    "fmax": (2, REAL, max),
    "fmin": (2, REAL, min),
    "fdim": (2, REAL, lambda x, y: max(x - y, 0)),
    "ldexp": (2, REAL, lambda x, y: math.ldexp(x, int(y))),
    "fma": (3, REAL, lambda x, y, z: float(Fraction(x) * Fraction(y) + Fraction(z))),
    "fint": (1, WIDE, _whole),
    "ilogb": (1, WIDE, _exponent),
    "isnormal": (1, BOOL, lambda x: sys.float_info.min <= abs(x) < math.inf),
    "signbit": (1, BOOL, lambda x: math.copysign(1, x) < 0),
    "isunordered": (1, BOOL, math.isnan),
}
_OPERATORS: dict[str, tuple[Type, Callable[..., float]]] = {
    "+": (REAL, operator.add), "-": (REAL, operator.sub), "*": (REAL, operator.mul), "/": (REAL, operator.truediv),
    "**": (REAL, math.pow), "<?": (REAL, min), ">?": (REAL, max),
    "<": (BOOL, operator.lt), "<=": (BOOL, operator.le), ">=": (BOOL, operator.ge), ">": (BOOL, operator.gt),
    "==": (BOOL, operator.eq), "!=": (BOOL, operator.ne),
}  # fmt: skip
_CONSTANTS = {
    "FLT_MIN": 2.0**-126, "FLT_MAX": 2.0**128 - 2.0**104, "DBL_MIN": sys.float_info.min, "DBL_MAX": sys.float_info.max,
    "M_PI": math.pi, "M_PI_2": math.pi / 2, "M_PI_4": math.pi / 4, "M_1_PI": 1 / math.pi, "M_2_PI": 2 / math.pi,
    "M_E": math.e, "M_LOG2E": math.log2(math.e), "M_LOG10E": math.log10(math.e), "M_LN2": math.log(2),
    "M_LN10": math.log(10), "M_2_SQRTPI": 2 / math.sqrt(math.pi), "M_SQRT2": math.sqrt(2), "M_SQRT1_2": math.sqrt(0.5),
}  # fmt: skip


class _Operation(c.Node):
    """On doubles. It never becomes part of a network."""

    function: Callable[..., float]
    operands: tuple[c.Expr, ...]


def _operation(e: n.Expr, type_: Type, function: Callable[..., float], *operands: c.Expr) -> c.Expr:
    return cast("c.Expr", _Operation(e.span, type_, function, tuple(as_value_of(REAL, part) for part in operands)))


class _Evaluator(Evaluator):
    """A cell of the type REAL holds a float, or an integer that stands for one."""

    def value(self, e: Any) -> Any:
        if isinstance(e, c.Quantified) and e.type is REAL:
            total = 0.0
            for part in self.parts(e):
                total += self.value(part)
            return total
        if not isinstance(e, _Operation):
            return super().value(e)
        try:
            return (float if e.type is REAL else int)(e.function(*(float(self.value(x)) for x in e.operands)))
        except (ArithmeticError, ValueError):
            raise RunError(f"{e.span.text} has no value in the range of its type", e.span) from None


class _Memory(Memory):
    evaluator_type = _Evaluator


class _Checker(Checker):
    context: Doubles
    simple_types: ClassVar[Mapping[str, Type]] = {**Checker.simple_types, "double": REAL, "string": TEXT}

    def computed(self, e: n.Expr) -> None:
        return None

    def use(self, name: n.Name, what: str = "name") -> Symbol:
        return self.context.twin(super().use(name, what), name)

    def _check(self, e: n.Expr) -> c.Expr:
        if not isinstance(e, n.Inexact):
            return super()._check(e)
        if e.text.startswith('"'):
            return c.Literal(e.span, TEXT, cell_of(text_in(e)))
        return _operation(e, REAL, lambda: float(e.text))

    def signed(self, e: n.Prefix, operand: c.Expr) -> c.Expr:
        if operand.type is not REAL:
            return super().signed(e, operand)
        return _operation(e, REAL, operator.neg, operand) if e.op == "-" else operand

    def combined(self, e: n.Binary, left: c.Expr, right: c.Expr) -> c.Expr:
        if REAL in (left.type, right.type) and e.op in _OPERATORS:
            return _operation(e, *_OPERATORS[e.op], left, right)
        return super().combined(e, left, right)

    def choice(self, e: n.Conditional, test: c.Expr, then: c.Expr, otherwise: c.Expr) -> c.Expr:
        return super().choice(e, test, _operation(e, REAL, float, then) if otherwise.type is REAL else then, otherwise)

    def built_in(self, e: n.Call, name: str, arguments: list[c.Expr]) -> c.Expr:
        if name == "abs" and not any(argument.type is REAL for argument in arguments):
            return super().built_in(e, name, arguments)
        if (known := _FUNCTIONS.get("fabs" if name == "abs" else name)) is None:
            raise NeedsDouble(f"{name} gives no constant", e.span)
        count_arguments(e, known[0])
        return _operation(e, *known[1:], *arguments)


class Doubles(Context):
    """Of one model. What it finds wrong is not reported: the expression then just has no value."""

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
        if not isinstance(symbol, c.Variable) or not has_double(symbol.type):
            return symbol
        if symbol.span is None:
            constant = symbol.but(type=REAL)
            return constant.but(address=self.memory.allocate(constant, name.text, [cast("int", _CONSTANTS[name.text])]))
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
        return scope.lookup(syntax.declared.name if isinstance(syntax, n.Typedef) else syntax.name)

    def declare_external(self, checker: Checker, syntax: n.External, number: int, address: int) -> FunctionName:
        """Only with its doubles is it clear which C types it has."""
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
        imported = c.Imported(syntax.symbol.text, number, address, parameters, c_type(result, syntax.result.span))
        symbol = signature(checker, syntax).but(imported=imported)
        self._twins[symbol] = signature(exact, syntax).but(imported=imported)
        return symbol
