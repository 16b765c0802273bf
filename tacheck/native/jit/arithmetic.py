"""Python's integer operators in LLVM, which rounds quotients toward zero and leaves long shifts undefined."""

import ast
import operator
from collections.abc import Callable

from tacheck.native.jit.emit import Emitter
from tacheck.native.jit.memory import signed

COMPARISONS: dict[type[ast.cmpop], str] = {
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "slt", ast.LtE: "sle", ast.Gt: "sgt", ast.GtE: "sge",
}  # fmt: skip
_OPERATORS: dict[type[ast.operator], tuple[str, Callable[[int, int], int]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("sub", operator.sub),
    ast.Mult: ("mul", operator.mul),
    ast.FloorDiv: ("sdiv", operator.floordiv),
    ast.Mod: ("srem", operator.mod),
    ast.BitAnd: ("and", operator.and_),
    ast.BitOr: ("or", operator.or_),
    ast.BitXor: ("xor", operator.xor),
    ast.LShift: ("shl", lambda a, b: a << min(b, 64)),
    ast.RShift: ("ashr", operator.rshift),
}


def known(value: str) -> int | None:
    return None if value.startswith("%") else int(value)


def calculate(out: Emitter, op: ast.operator, a: str, b: str) -> str:
    """A divisor must not be zero, nor a shift negative."""
    instruction, fold = _OPERATORS[type(op)]
    left, right = known(a), known(b)
    if left is not None and right is not None:
        return str(signed(fold(left, right)))
    if isinstance(op, ast.FloorDiv | ast.Mod):
        if right is None or right < 0 or right.bit_count() != 1:
            return _divmod(out, a, b)[isinstance(op, ast.Mod)]
        instruction, b = ("and", str(right - 1)) if isinstance(op, ast.Mod) else ("ashr", str(right.bit_length() - 1))
    elif isinstance(op, ast.LShift | ast.RShift) and (right is None or right > 63):
        is_short = out.compare("ult", b, 64)
        if isinstance(op, ast.LShift):
            return out.choose(is_short, out.value(f"shl i64 {a}, {b}"), 0)
        b = out.choose(is_short, b, 63)
    return out.value(f"{instruction} i64 {a}, {b}")


def _divmod(out: Emitter, a: str, b: str) -> tuple[str, str]:
    negates = out.compare("eq", b, -1)  # the processor traps where that overflows
    a, b = out.choose(negates, out.value(f"sub i64 0, {a}"), a), out.choose(negates, 1, b)
    quotient, rest = out.value(f"sdiv i64 {a}, {b}"), out.value(f"srem i64 {a}, {b}")
    signs_differ = out.value(f"ashr i64 {out.value(f'xor i64 {rest}, {b}')}, 63")
    fix = out.choose(out.compare("eq", rest, 0), 0, signs_differ)  # -1 if the quotient was rounded up
    return out.value(f"add i64 {quotient}, {fix}"), out.value(f"add i64 {rest}, {out.value(f'and i64 {fix}, {b}')}")
