"""UPPAAL's integer operators, which are C's and not Python's. What has no value raises ArithmeticError."""

import operator
from collections.abc import Callable

from tacheck.model.types import INT32_MIN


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
    if exponent < 32 or abs(base) < 2:
        return int(base**exponent)
    return pow(base, exponent, 2**32) + 2**32


COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">=": operator.ge,
    ">": operator.gt,
    "==": operator.eq,
    "!=": operator.ne,
}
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
    **COMPARISONS,
}


def calculate(op: str, a: int, b: int) -> int:
    """The true result if that fits in 32 bits. If not, a number that does not fit either, with the same low 32 bits."""
    return int(_OPERATORS[op](a, b))


def wrapped(number: int) -> int:
    return (number - INT32_MIN) % 2**32 + INT32_MIN
