"""The names that every model starts with. A model may declare them again."""

from tacheck.language.typecheck.scope import Memory, Scope, TypeName
from tacheck.model.code import Space, Variable
from tacheck.model.types import INT32_MAX, INT32_MIN, WIDE, Int, Other

_RANGES = {
    "int8": (-128, 127),
    "uint8": (0, 255),
    "int16": (-32768, 32767),
    "uint16": (0, 65535),
    "int32": (INT32_MIN, INT32_MAX),
}
_REAL_CONSTANTS = """FLT_MIN FLT_MAX DBL_MIN DBL_MAX M_PI M_PI_2 M_PI_4 M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_1_PI
    M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2"""
_REAL_FUNCTIONS = """fabs fmod fma fmax fmin fdim exp exp2 expm1 ln log log10 log2 log1p pow sqrt cbrt hypot sin cos tan
    asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma ceil floor trunc round fint ldexp ilogb
    logb nextafter copysign fpclassify isfinite isinf isnan isnormal signbit isunordered random random_arcsine
    random_beta random_gamma random_normal random_poisson random_tri random_weibull"""
REAL_FUNCTIONS = frozenset(_REAL_FUNCTIONS.split())
# Of those, the ones that give an integer or a Boolean
WHOLE_FUNCTIONS = frozenset(["fint", "ilogb", "isfinite", "isinf", "isnan", "isnormal", "signbit", "isunordered"])
RESERVED = REAL_FUNCTIONS | {"abs", "exit", "spawn", "query", "location", "progress", "gantt", "IO"}


def builtin_scope(memory: Memory) -> Scope:
    scope = Scope()
    for name, (low, high) in _RANGES.items():
        scope.define(f"{name}_t", TypeName(Int(low, high)))
        for end, value in (("MIN", low), ("MAX", high)):
            if value:
                constant = Variable(None, f"{name.upper()}_{end}", WIDE, Space.CONSTANT)
                scope.define(constant.name, constant.but(address=memory.allocate(constant, constant.name, [value])))
    for name in _REAL_CONSTANTS.split():
        scope.define(name, Variable(None, name, Other.IGNORED, Space.CONSTANT, 0))
    return scope
