"""Floats in LLVM. They are passed round as the i64 of their bits, which the optimiser sees through.

It does not see through a variable or a choice of such bits, so those are of doubles.
"""

from tacheck.native.jit.emit import Emitter

COMPARISONS = {"==": "oeq", "!=": "une", "<": "olt", "<=": "ole", ">": "ogt", ">=": "oge"}
OPERATORS = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}


def double(out: Emitter, bits: str) -> str:
    return out.value(f"bitcast i64 {bits} to double")


def bits(out: Emitter, number: str) -> str:
    return out.value(f"bitcast double {number} to i64")


def result(out: Emitter, instruction: str) -> str:
    return bits(out, out.value(instruction))


def choose(out: Emitter, condition: str, a: str, b: str) -> str:
    return result(out, f"select i1 {condition}, double {double(out, a)}, double {double(out, b)}")


def of_integer(out: Emitter, number: str) -> str:
    return result(out, f"sitofp i64 {number} to double")


def truncated(out: Emitter, a: str) -> str:
    return out.value(f"fptosi double {double(out, a)} to i64")


def negated(out: Emitter, a: str) -> str:
    return result(out, f"fneg double {double(out, a)}")


def calculate(out: Emitter, op: str, a: str, b: str) -> str:
    return result(out, f"{OPERATORS[op]} double {double(out, a)}, {double(out, b)}")


def compare(out: Emitter, op: str, a: str, b: str) -> str:
    return out.value(f"fcmp {COMPARISONS[op]} double {double(out, a)}, {double(out, b)}")


def call(out: Emitter, declarations: dict[str, None], name: str, *arguments: str) -> str:
    """A function of the C library. LLVM may only put its own in the place of one whose result is exactly defined."""
    name, attribute = (f"llvm.{name}.f64", "") if name in ("fabs", "sqrt") else (name, " nobuiltin")
    declarations[f"declare double @{name}({', '.join(['double'] * len(arguments))}){attribute}"] = None
    return result(out, f"call double @{name}({', '.join(f'double {double(out, a)}' for a in arguments)})")
