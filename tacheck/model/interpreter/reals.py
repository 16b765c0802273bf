"""Evaluates doubles. The functions are the C library's own, which Python's differ from at the edges."""

from __future__ import annotations

import ctypes
import math
import operator
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from tacheck.base.errors import RunError, Span
from tacheck.base.machine import c_library
from tacheck.model import code as c
from tacheck.model.interpreter.evaluate import Evaluator, NotConstant
from tacheck.model.reals import DISTRIBUTIONS, IN_C, Operation
from tacheck.model.types import INT32_MAX, INT32_MIN, Type, is_real


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _whole(x: float) -> int:
    if not INT32_MIN - 1 < x < INT32_MAX + 1:
        raise OverflowError
    return int(x)


def _scaled(x: float, exponent: float) -> float:
    return _of_c("ldexp", ctypes.c_double, ctypes.c_int)(x, _whole(exponent))


def _class_of(x: float) -> int:
    """As glibc numbers FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL and FP_NORMAL."""
    return [math.isnan(x), math.isinf(x), x == 0, abs(x) < sys.float_info.min, True].index(True)


_OWN: dict[str, Callable[..., float]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": _divide, "negate": operator.neg, "double": float,
    "<": operator.lt, "<=": operator.le, ">=": operator.ge, ">": operator.gt, "==": operator.eq, "!=": operator.ne,
    "isfinite": math.isfinite, "isinf": math.isinf, "isnan": math.isnan,
    "isnormal": lambda x: sys.float_info.min <= abs(x) < math.inf,
    "isunordered": lambda *given: any(map(math.isnan, given)),
    "signbit": lambda x: math.copysign(1, x) < 0,
    "fint": _whole,
    "fpclassify": _class_of,
    "ilogb": lambda x: _whole(_function("logb")(x)),
    "ldexp": _scaled,
}  # fmt: skip


@cache
def _of_c(name: str, *parameters: Any) -> Callable[..., float]:
    function: Callable[..., float] = ctypes.CFUNCTYPE(ctypes.c_double, *parameters)((name, c_library()))
    return function


def _function(name: str) -> Callable[..., float]:
    return _OWN.get(name) or _of_c(IN_C[name][0], *[ctypes.c_double] * IN_C[name][1])


class RealEvaluator(Evaluator):
    def draw(self, e: Operation, arguments: list[float]) -> float:
        raise NotConstant(e.span)

    def value(self, e: Any) -> Any:
        if type(e) is c.Quantified and is_real(e.type):
            total = 0.0
            for part in self.parts(e):
                total += self.value(part)
            return total
        if type(e) is not Operation:
            return super().value(e)
        operands = [float(self.value(operand)) for operand in e.operands]
        return self.draw(e, operands) if e.name in DISTRIBUTIONS else self.operate(e, e.name, operands)

    def operate(self, e: c.Node, name: str, operands: list[float]) -> Any:
        try:
            result = _function(name)(*operands)
        except OverflowError:
            raise RunError(f"{e.span.text} has no value in the range of its type", e.span) from None
        if math.isnan(result) and not (isinstance(e, Operation) and e.may_be_nan):
            raise RunError(f"{e.span.text} is not a number (NaN), from {' and '.join(map(repr, operands))}", e.span)
        return result if is_real(e.type) else int(result)

    def _calculate(self, e: c.Expr, op: str, a: Any, b: Any) -> Any:
        return self.operate(e, op, [float(a), float(b)]) if is_real(e.type) else super()._calculate(e, op, a, b)

    def _fit(self, value: Any, type_: Type, span: Span, what: str | c.Expr) -> Any:
        if not is_real(type_):
            return super()._fit(value, type_, span, what)
        if math.isnan(value):  # only a library can give one
            raise RunError(f"{span.text} is not a number (NaN)", span)
        return float(value)
