"""Adds doubles to the code generator. Here a cell has 64 bits, and a double is held and passed as its bits."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

from tacheck.base.errors import Span
from tacheck.model import code as c
from tacheck.model.network import Network
from tacheck.model.reals import COMPARISONS, DISTRIBUTIONS, IN_C, Operation
from tacheck.model.types import INT32_MAX, INT32_MIN, REAL, Int, Type, is_real, leaves
from tacheck.native.codegen import Code, Module
from tacheck.native.jit import floats
from tacheck.native.jit.memory import bits_of, layout
from tacheck.native.values import Value, constant, of_type
from tacheck.statistical.runs.kernel.run import Run
from tacheck.statistical.runs.timing import Flow, Hook, Slope

_LDEXP = "declare double @ldexp(double, i32) nobuiltin"


def _bits(number: float) -> str:
    return str(bits_of(number))


def _is_double(value: Value) -> bool:
    return value.high == REAL.high


class RealModule(Module):
    cell_bytes = 8

    def __init__(self, network: Network):
        super().__init__(network, {})
        self.constants = tuple(bits_of(cell) if isinstance(cell, float) else cell for cell in network.constants)

    def code(self, members: Sequence[c.Instance], parameters: Sequence[str]) -> Code:
        return RealCode(self, members, parameters)


def give_double(code: Code, e: c.Expr) -> str:
    """A function that leaves the value in the run's `result`."""
    code.fill(code.offset("%frame", layout(Run).fields["result"][0]), REAL, e)
    return code.module.define(code.text())


class RealCode(Code):
    frame_type = Run

    def _store(self, pointer: str, value: Value, logged: bool) -> None:
        self._put(pointer, value)  # nothing is ever undone

    def fit(self, value: Value, type_: Int) -> Value:
        if not is_real(type_):
            return super().fit(value, type_)
        return value if _is_double(value) else of_type(floats.of_integer(self.out, value.text), REAL)

    def _copy(self, pointer: str, type_: Type, e: c.Expr, logged: bool) -> None:
        if e.type == type_ or not any(is_real(leaf) for _, leaf in leaves(type_)):
            super()._copy(pointer, type_, e, logged=False)
            return
        source = self.pointer(e)
        for offset, ((_, given), (_, wanted)) in enumerate(zip(leaves(e.type), leaves(type_), strict=True)):
            assert isinstance(given, Int) and isinstance(wanted, Int)
            cell = of_type(self.read(self.offset(source, offset)), given)
            self._put(self.offset(pointer, offset), self.fit(cell, wanted))

    def _double(self, e: c.Expr) -> str:
        return self.fit(self.value(e), REAL).text

    def _number(self, bits: str) -> Value:
        self.fail_if(floats.compare(self.out, "!=", bits, bits))
        return of_type(bits, REAL)

    def calculate(self, op: str, a: Value, b: Value, wraps_at: Span | None = None) -> Value:
        if not _is_double(a):
            return super().calculate(op, a, b, wraps_at)
        return self._number(floats.calculate(self.out, op, a.text, self.fit(b, REAL).text))

    def value(self, e: Any) -> Value:
        width = len(self.module.network.slots)
        match e:
            case Operation():
                result = self._operate(e.name, [self._double(operand) for operand in e.operands])
                return self._number(result.text) if is_real(e.type) and not e.may_be_nan else result
            case Hook():
                operands = [Value(self._double(operand)) for operand in e.operands]
                assert isinstance(e.type, Int)
                return of_type(self.hook(e.name, "%frame", e.number, *operands), e.type)
            case Slope():
                return of_type(self.read(self.offset(self.pointer(e.clock), width)), REAL)
            case Flow():
                clock, rate = self.pointer(e.clock), Value(self._double(e.value))
                slope, present = self.offset(clock, width), self.offset(clock, 2 * width)
                before = self.read(present)
                is_set = floats.compare(self.out, "==", before, before)
                differs = floats.compare(self.out, "!=", before, rate.text)
                self.fail_if(self.out.value(f"and i1 {is_set}, {differs}"))
                steady = self.out.choose(is_set, self.read(slope), rate.text)  # one that is NaN stays so
                self._put(slope, Value(_bits(math.nan) if e.is_curved else steady))
                self._put(present, rate)
                return constant(1)
            case _ if not is_real(e.type):
                pass
            case c.Literal():
                return of_type(_bits(e.value), REAL)
            case c.Read(variable=c.Variable(space=c.Space.CONSTANT)) | c.Call():
                return of_type(self.read(self.pointer(e)), REAL)
            case c.Foreign():
                return self._number(super().value(e).text)
            case c.Quantified():
                self._put(total := self.out.slot(), constant(0))
                with self.each(e):
                    term = self._double(e.body)
                    self._put(total, Value(floats.calculate(self.out, "+", self.read(total), term)))
                return of_type(self.read(total), REAL)
        return super().value(e)

    def run(self, s: c.Statement) -> None:
        if isinstance(s, c.Return) and s.value and is_real(self.result):  # the bits of -0.0 would stand for a failure
            self.fill("%result", REAL, s.value)
            self.out.give(0)
        else:
            super().run(s)

    def _of_c(self, name: str, *operands: str) -> str:
        return floats.call(self.out, self.module.imported, name, *operands)

    def _whole(self, bits: str) -> Value:
        for op, end in ((">", INT32_MIN - 1), ("<", INT32_MAX + 1)):
            self.fail_if(self.out.value(f"xor i1 {floats.compare(self.out, op, bits, _bits(end))}, 1"))
        return Value(floats.truncated(self.out, bits))

    def _operate(self, name: str, operands: list[str]) -> Value:
        out, a, b = self.out, operands[0], operands[-1]
        if name in COMPARISONS:
            return self.as_truth(floats.compare(out, name, a, b))
        if name in floats.OPERATORS:
            bits = floats.calculate(out, name, a, b)
        elif name in ("negate", "double"):
            bits = floats.negated(out, a) if name == "negate" else a
        elif name in DISTRIBUTIONS:
            given = map(Value, [*operands, "0", "0"][:3])
            bits = self.hook("draw", "%frame", list(DISTRIBUTIONS).index(name), *given)
        elif name == "ldexp":
            self.module.imported[_LDEXP] = None
            exponent = out.value(f"trunc i64 {self._whole(b)} to i32")
            bits = floats.result(out, f"call double @ldexp(double {floats.double(out, a)}, i32 {exponent})")
        elif name in IN_C:
            bits = self._of_c(IN_C[name][0], *operands)
        elif name in ("fint", "ilogb"):
            return self._whole(a if name == "fint" else self._of_c("logb", a))
        else:
            return self._test_of(name, a, b)
        return of_type(bits, REAL)

    def _test_of(self, name: str, a: str, b: str) -> Value:
        """Without their signs, the bits of doubles are in the order of their sizes, with the NaNs last."""
        out = self.out
        if name == "signbit":
            return self.as_truth(out.compare("slt", a, 0))
        size, other = (out.value(f"and i64 {bits}, {2**63 - 1}") for bits in (a, b))
        size = out.choose(out.compare("sgt", size, other), size, other)
        kind, infinite = "4", bits_of(math.inf)
        for number, test, bits in ((3, "slt", bits_of(sys.float_info.min)), (2, "eq", 0), (1, "eq", infinite)):
            kind = out.choose(out.compare(test, size, bits), number, kind)
        kind = out.choose(out.compare("sgt", size, infinite), 0, kind)
        if name == "fpclassify":
            return Value(kind, 0, 4)
        test, number = {"isfinite": ("sge", 2), "isinf": ("eq", 1), "isnormal": ("eq", 4)}.get(name, ("eq", 0))
        return self.as_truth(out.compare(test, kind, number))
