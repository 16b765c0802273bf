"""Checkers that keep the doubles which the symbolic one drops."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from typing import Any, ClassVar, cast

from tacheck.base.errors import InvalidError, Span
from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck.calls import count_arguments
from tacheck.language.typecheck.compatibility import as_value_of, is_writable
from tacheck.language.typecheck.expressions import Checker
from tacheck.language.typecheck.scope import Memory, Symbol
from tacheck.model import code as c
from tacheck.model.interpreter.reals import RealEvaluator
from tacheck.model.reals import COMPARISONS, DISTRIBUTIONS, IN_C, TESTS, WHOLE, Operation
from tacheck.model.types import BOOL, REAL, REAL_CLOCK, WIDE, Other, Type, is_real

_OPERATORS = {"**": "pow", "<?": "fmin", ">?": "fmax", **{op: op for op in (*"+-*/", *COMPARISONS)}}
_CONSTANTS = {
    "FLT_MIN": 2.0**-126, "FLT_MAX": 2.0**128 - 2.0**104, "DBL_MIN": sys.float_info.min, "DBL_MAX": sys.float_info.max,
    "M_PI": math.pi, "M_PI_2": math.pi / 2, "M_PI_4": math.pi / 4, "M_1_PI": 1 / math.pi, "M_2_PI": 2 / math.pi,
    "M_E": math.e, "M_LOG2E": math.log2(math.e), "M_LOG10E": math.log10(math.e), "M_LN2": math.log(2),
    "M_LN10": math.log(10), "M_2_SQRTPI": 2 / math.sqrt(math.pi), "M_SQRT2": math.sqrt(2), "M_SQRT1_2": math.sqrt(0.5),
}  # fmt: skip


def real(span: Span, number: float) -> c.Expr:
    return c.Literal(span, REAL, cast("int", number))


def _tested(e: Any) -> Any:
    return e.but(may_be_nan=True, operands=tuple(map(_tested, e.operands))) if isinstance(e, Operation) else e


class RealMemory(Memory):
    evaluator_type = RealEvaluator


class DoubleChecker(Checker):
    simple_types: ClassVar[Mapping[str, Type]] = {**Checker.simple_types, "double": REAL}

    def computed(self, e: n.Expr) -> None:
        return None

    def operation(self, span: Span, name: str, *operands: c.Expr) -> c.Expr:
        type_ = BOOL if name in TESTS or name in COMPARISONS else WIDE if name in WHOLE else REAL
        made = cast("c.Expr", Operation(span, type_, name, tuple(as_value_of(REAL, part) for part in operands)))
        return made if name in DISTRIBUTIONS else self._folded(made, *operands)

    def _check(self, e: n.Expr) -> c.Expr:
        if isinstance(e, n.Inexact) and not e.text.startswith('"'):
            return real(e.span, float(e.text))
        return super()._check(e)

    def read(self, symbol: Symbol, e: n.Name | n.Member, owner: c.Owner | None = None) -> c.Expr:
        if isinstance(symbol, c.Variable) and symbol.span is None and symbol.name in _CONSTANTS:
            return real(e.span, _CONSTANTS[symbol.name])
        return super().read(symbol, e, owner)

    def signed(self, e: n.Prefix, operand: c.Expr) -> c.Expr:
        if not is_real(operand.type):
            return super().signed(e, operand)
        return self.operation(e.span, "negate", operand) if e.op == "-" else operand

    def combined(self, e: n.Binary, left: c.Expr, right: c.Expr) -> c.Expr:
        if (is_real(left.type) or is_real(right.type)) and e.op in _OPERATORS:
            return self.operation(e.span, _OPERATORS[e.op], left, right)
        return super().combined(e, left, right)

    def choice(self, e: n.Conditional, test: c.Expr, then: c.Expr, otherwise: c.Expr) -> c.Expr:
        if is_real(then.type) != is_real(otherwise.type):
            then, otherwise = (self.operation(side.span, "double", side) for side in (then, otherwise))
        return super().choice(e, test, then, otherwise)

    def built_in(self, e: n.Call, name: str, arguments: list[c.Expr]) -> c.Expr:
        if name == "abs" and not any(is_real(argument.type) for argument in arguments):
            return super().built_in(e, name, arguments)
        name = "fabs" if name == "abs" else name
        if name != "isunordered" or len(arguments) != 2:  # C's has two, and UPPAAL's one
            count_arguments(e, IN_C[name][1] if name in IN_C else DISTRIBUTIONS.get(name, 1))
        is_test = name in TESTS or name == "fpclassify"
        return self.operation(e.span, name, *(map(_tested, arguments) if is_test else arguments))


class RealChecker(DoubleChecker):
    """For random runs, where a clock is a double that changes with time."""

    simple_types: ClassVar[Mapping[str, Type]] = {
        **DoubleChecker.simple_types,
        "clock": REAL_CLOCK,
        "hybrid clock": REAL_CLOCK,
    }
    keeps_chances = True

    def _rate(self, span: Span, of: n.Expr, given: n.Expr) -> c.Expr:
        clock = self.check(of)
        if clock.type is Other.IGNORED:  # CORA's cost
            return super()._rate(span, of, given)
        if clock.type != REAL_CLOCK or not is_writable(clock):
            raise InvalidError(f"only a clock has a rate, and '{of.span.text}' is not one", of.span)
        self.context.rates.append(span)
        return c.Rate(span, BOOL, clock, as_value_of(REAL, self.check(given)))

    def pure(self, e: n.Expr, what: str) -> c.Expr:
        before = len(self.context.rates)
        checked = super().pure(e, what)
        if what == "an invariant":
            del self.context.rates[before:]
        return checked

    def chance(self, parts: tuple[n.Expr, ...], what: str) -> c.Expr | None:
        with self.context.recovering():
            if parts:
                checked = [self.pure(part, what) for part in parts]
                return self.operation(parts[0].span.to(parts[-1].span), "/" if parts[1:] else "double", *checked)
        return None
