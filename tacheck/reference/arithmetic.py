"""UPPAAL's integer operators, which are C's and not Python's. What C leaves undefined raises ArithmeticError."""

import operator
from collections.abc import Callable

from tacheck.network.types import INT32_MAX, INT32_MIN


def _divide(a: int, b: int) -> int:
    if b == 0:
        raise ArithmeticError("division by zero")
    quotient = abs(a) // abs(b)
    return quotient if (a < 0) == (b < 0) else -quotient


def _count(shift: int) -> int:
    if shift < 0:
        raise ArithmeticError(f"negative shift count {shift}")
    return min(shift, 32)


def _power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise ArithmeticError(f"negative exponent {exponent}")
    # Past 32 only the exponent's parity can matter: any base but 0, 1 and -1 has overflowed.
    return int(base ** min(exponent, 32 + exponent % 2))


_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda a, b: a - b * _divide(a, b),
    "**": _power,
    "<<": lambda a, b: a << _count(b),
    ">>": lambda a, b: a >> _count(b),
    "<?": min,
    ">?": max,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">=": operator.ge,
    ">": operator.gt,
    "==": operator.eq,
    "!=": operator.ne,
}


def calculate(op: str, a: int, b: int) -> int:
    result = int(_OPERATORS[op](a, b))
    if not INT32_MIN <= result <= INT32_MAX:
        raise ArithmeticError(f"{a} {op} {b} does not fit in 32 bits")
    return result
