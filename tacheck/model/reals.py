"""What a network has besides if it is checked for random runs: doubles, among which are its clocks.

Such a network has no clock vector, no Constraint and no SetClock. A Literal or a cell of a real type holds a float.
"""

from __future__ import annotations

from tacheck.model import code as c

COMPARISONS = ("<", "<=", ">=", ">", "==", "!=")
# With the numbers of their arguments. Machine code knows each by its position.
DISTRIBUTIONS = {
    "random": 1, "random_normal": 2, "random_poisson": 1, "random_arcsine": 2, "random_beta": 2, "random_gamma": 2,
    "random_weibull": 2, "random_tri": 3,
}  # fmt: skip
_UNARY = """fabs exp exp2 expm1 log10 log2 log1p sqrt cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    erf erfc tgamma lgamma ceil floor trunc round logb"""
_BINARY = "fmod fmax fmin fdim pow hypot atan2 nextafter copysign"
# Each function with its name in the C library, and the number of its arguments. UPPAAL's manual gives `log` base 10.
IN_C = {
    **{name: (name, 1) for name in _UNARY.split()},
    **{name: (name, 2) for name in _BINARY.split()},
    "ln": ("log", 1), "log": ("log10", 1), "fma": ("fma", 3), "ldexp": ("ldexp", 2),
}  # fmt: skip
TESTS = ("isfinite", "isinf", "isnan", "isnormal", "signbit", "isunordered")
WHOLE = ("fint", "ilogb", "fpclassify")


class Operation(c.Node):
    """An operator, a function, a distribution, "negate" or "double". An operand that is an integer is converted.

    A NaN is an invalid evaluation, unless it `may_be_nan` because it is only computed to be tested for that.
    """

    name: str
    operands: tuple[c.Expr, ...]
    may_be_nan: bool = False


def draws(e: c.Expr | None) -> bool:
    """Whether it, or a function that it calls, draws a random number."""
    return any(isinstance(node, Operation) and node.name in DISTRIBUTIONS for node in c.walk(e))
