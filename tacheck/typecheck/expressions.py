"""Checks expressions. Constant parts are folded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import assert_never

from tacheck.errors import InvalidError, RunError, Span, UnsupportedError, suggestion
from tacheck.network import code as c
from tacheck.network.code import Space
from tacheck.network.types import (
    BOOL,
    INT32_MAX,
    INT32_MIN,
    WIDE,
    Array,
    Int,
    Other,
    Struct,
    Type,
    innermost,
    size,
)
from tacheck.record import Record
from tacheck.syntax import nodes as n
from tacheck.typecheck import conditions
from tacheck.typecheck.builtins import REAL_FUNCTIONS
from tacheck.typecheck.compatibility import (
    NeedsDouble,
    alike,
    as_condition,
    as_number,
    as_reference_to,
    as_value_of,
    is_writable,
    mismatch,
)
from tacheck.typecheck.conditions import is_timed, logical
from tacheck.typecheck.resolver import TypeResolver
from tacheck.typecheck.scope import FunctionName, Scope, Symbol

_COMPARISONS = ("<", "<=", ">=", ">", "==", "!=")
_CLOCK_VALUES = (Other.CLOCK, Other.CLOCK_SUM)


def ignored(span: Span) -> c.Expr:
    return c.Literal(span, Other.IGNORED, 0)


class Checker(TypeResolver):
    """Checks the expressions of one scope. Queries extend it with processes and with negation of clock constraints."""

    def check(self, e: n.Expr) -> c.Expr:
        self.context.descend(e.span)
        checked = self._check(e)
        self.context.depth -= 1
        return checked

    def number(self, e: n.Expr) -> c.Expr:
        return as_number(self.check(e))

    def _check(self, e: n.Expr) -> c.Expr:
        match e:
            case n.Name():
                return self.name(e)
            case n.Number():
                if e.value > INT32_MAX:
                    raise InvalidError("this number does not fit in 32 bits", e.span)
                return c.Literal(e.span, BOOL if e.boolean else WIDE, e.value)
            case n.Inexact():
                return ignored(e.span)
            case n.Parenthesised():
                return self.check(e.inner)
            case n.Prefix():
                return self._prefix(e)
            case n.Suffix():
                if e.op == "'":
                    raise InvalidError("a rate belongs in an invariant, as in x' == 0", e.span)
                return self._step(e, yields_old=True)
            case n.Binary():
                return self._binary(e)
            case n.Logical():
                return logical(e.span, e.op, [as_condition(self.check(operand)) for operand in e.operands])
            case n.Assignment():
                return self._assign(e.span, self.check(e.target), self.check(e.value), e.op[:-1] or None)
            case n.Conditional():
                return self._conditional(e)
            case n.Call():
                return self.call(e)
            case n.Index():
                return self._index(e)
            case n.Member():
                return self.member(e)
            case n.Quantified():
                return self._quantified(e)
            case _:
                assert_never(e)

    def _folded(self, e: c.Expr, *operands: c.Expr) -> c.Expr:
        """An invalid constant expression is left alone: it is only an error if it is ever evaluated."""
        if isinstance(e.type, Int) and all(_is_fixed(operand) for operand in operands):
            try:
                return c.Literal(e.span, e.type, self.context.memory.evaluator(e.span).value(e))
            except RunError:
                return e
        return e

    def name(self, e: n.Name) -> c.Expr:
        return self.read(self.use(e), e)

    def read(self, symbol: Symbol, e: n.Name | n.Member, owner: c.Owner | None = None) -> c.Expr:
        if not isinstance(symbol, c.Variable):
            hint = "to call it, add ()" if isinstance(symbol, FunctionName) else None
            raise InvalidError(f"'{e.span.text}' is not a variable", e.span, hint=hint)
        self.context.reads.append(symbol)
        read = c.Read(e.span, symbol.type, symbol, owner)
        return self._folded(read, read)

    def _index(self, e: n.Index) -> c.Expr:
        base, index = self.check(e.base), self.check(e.index)
        if not isinstance(base.type, Array):
            raise mismatch(base, "an array")
        element = c.Element(e.span, base.type.element, base, as_value_of(base.type.indices, index))
        return self._folded(element, base, index)

    def member(self, e: n.Member) -> c.Expr:
        named = e.base.callee if isinstance(e.base, n.Call) else e.base
        if isinstance(named, n.Name) and self.scope.names_template(named.text):
            raise InvalidError("only a query can look into a process", e.span, hint="share a global variable instead")
        base = self.check(e.base)
        if not isinstance(base.type, Struct):
            raise mismatch(base, "a struct")
        offset = 0
        for name, type_ in base.type.fields:
            if name == e.name.text:
                return self._folded(c.Field(e.span, type_, base, offset), base)
            offset += size(type_)
        hint = suggestion(e.name.text, dict(base.type.fields))
        raise InvalidError(f"'{base.span.text}' has no field '{e.name.text}'", e.name.span, hint=hint)

    def negated(self, e: c.Expr) -> c.Expr:
        if is_timed(e):
            hint = "turn the comparison round"
            raise InvalidError("a clock constraint can only be negated in a query", e.span, hint=hint)
        return self._folded(conditions.negate(e), e)

    def _prefix(self, e: n.Prefix) -> c.Expr:
        if e.op in ("++", "--"):
            return self._step(e, yields_old=False)
        if e.op == "-" and isinstance(e.operand, n.Number) and e.operand.value == -INT32_MIN:
            return c.Literal(e.span, WIDE, INT32_MIN)
        operand = self.check(e.operand)
        if e.op in ("!", "not"):
            return self.negated(as_condition(operand)).but(span=e.span)
        if operand.type is Other.IGNORED:
            return ignored(e.span)
        as_number(operand)
        return self._folded(c.Unary(e.span, WIDE, "-", operand), operand) if e.op == "-" else operand

    def _binary(self, e: n.Binary) -> c.Expr:
        if e.op == "==" and isinstance(e.left, n.Suffix) and e.left.op == "'":
            return self._rate(e, e.left.operand)
        if e.op in _COMPARISONS and isinstance(e.left, n.Prefix) and e.left.op == "not":
            rest = f"{e.op} {e.right.span.text}"
            hint = f"for the other reading write not ({e.left.operand.span.text} {rest})"
            self.context.warn(f"this means ({e.left.span.text}) {rest}", e.span, hint)
        left, right = self.check(e.left), self.check(e.right)
        types = (left.type, right.type)
        if e.op == "imply":
            return logical(e.span, "||", [self.negated(as_condition(left)), as_condition(right)])
        if e.op == "xor" or (e.op in ("==", "!=") and Other.TIMED in types):
            return self._exclusive(e, as_condition(left), as_condition(right))
        if Other.IGNORED in types and e.op not in _COMPARISONS:
            return ignored(e.span)
        if left.type in _CLOCK_VALUES or right.type in _CLOCK_VALUES:
            return self._with_clock(e, left, right)
        if e.op in ("==", "!=") and alike(*types) and isinstance(innermost(left.type), Int | Struct):
            if _has_double(left.type):
                raise mismatch(ignored(e.span), "")
            equal = c.Binary(e.span, BOOL, "==", left, right)
            if not isinstance(left.type, Int):
                return equal if e.op == "==" else conditions.negate(equal)
        else:
            as_number(left), as_number(right)
        return self._folded(c.Binary(e.span, BOOL if e.op in _COMPARISONS else WIDE, e.op, left, right), left, right)

    def _exclusive(self, e: n.Binary, left: c.Expr, right: c.Expr) -> c.Expr:
        not_left, not_right = self.negated(left), self.negated(right)
        if is_timed(left) or is_timed(right):
            return conditions.either(e.span, left, *((right, not_right) if e.op == "==" else (not_right, right)))
        return c.Binary(e.span, BOOL, "!=", not_left, not_right)

    def _with_clock(self, e: n.Binary, left: c.Expr, right: c.Expr) -> c.Expr:
        for side in (left, right):
            if side.type not in _CLOCK_VALUES:
                as_number(side)
        if e.op in ("+", "-"):
            return c.Binary(e.span, Other.CLOCK_SUM, e.op, left, right)
        if e.op not in _COMPARISONS:
            raise UnsupportedError(f"'{e.op}' on a clock is not a timed-automata constraint", e.span)
        return conditions.compare(e.span, e.op, left, right)

    def _rate(self, e: n.Binary, of: n.Expr) -> c.Expr:
        clock = self.check(of)
        if clock.type is Other.IGNORED:
            return c.Literal(e.span, BOOL, 1)
        rate = self.number(e.right)
        if isinstance(rate, c.Literal) and rate.value not in (0, 1):
            raise UnsupportedError("clock rates other than 0 and 1 are not supported", e.span)
        return c.Rate(e.span, Other.TIMED, as_value_of(Other.CLOCK, clock), rate)

    def _conditional(self, e: n.Conditional) -> c.Expr:
        test, then, otherwise = as_condition(self.check(e.test)), self.check(e.then), self.check(e.otherwise)
        if Other.IGNORED in (then.type, otherwise.type):
            return ignored(e.span)
        if any(map(is_timed, (test, then, otherwise))):
            return conditions.either(e.span, test, as_condition(then), as_condition(otherwise))
        as_value_of(then.type, otherwise)
        if then.type == otherwise.type and then.type is not Other.CLOCK_SUM:
            return c.Choice(e.span, then.type, test, then, otherwise)
        if not isinstance(then.type, Int):
            raise InvalidError("the two branches of ?: must have the same type", e.span)
        return c.Choice(e.span, WIDE, test, then, otherwise)

    def _quantified(self, e: n.Quantified) -> c.Expr:
        inner = self.nested()
        variable, values = inner.bind(e.binder)
        body = inner.pure(e.body, "a quantifier's body")
        if e.op != "sum":
            type_ = Other.TIMED if is_timed(as_condition(body)) else BOOL
            return c.Quantified(e.span, type_, e.op, variable, values, body)
        if body.type is Other.IGNORED:
            return ignored(e.span)
        return c.Quantified(e.span, WIDE, e.op, variable, values, as_number(body))

    # Effects

    def _step(self, e: n.Prefix | n.Suffix, *, yields_old: bool) -> c.Expr:
        return self._assign(e.span, self.check(e.operand), c.Literal(e.span, WIDE, 1), e.op[0], yields_old)

    def _assign(self, span: Span, target: c.Expr, value: c.Expr, op: str | None, yields_old: bool = False) -> c.Expr:
        if not is_writable(target) or (isinstance(target, c.Choice) and target.then.type != target.otherwise.type):
            raise InvalidError(f"'{target.span.text}' cannot be assigned to: it is not a variable", target.span)
        if not size(target.type):
            return ignored(span)
        self.context.writes += [(variable, span) for variable in c.roots(target)]
        if target.type is Other.CLOCK:
            if op or value.type in _CLOCK_VALUES:
                raise UnsupportedError("a clock can only be set to an integer, with =", span)
            return c.SetClock(span, WIDE, target, as_number(value))
        if not isinstance(innermost(target.type), Int | Struct):
            raise mismatch(target, "something that can be assigned")
        if op and as_number(target).type == BOOL and op not in "&|^":
            raise mismatch(target, "an integer")
        type_ = target.type if isinstance(target.type, Int) else Other.VOID
        return c.Assign(span, type_, target, as_value_of(target.type, value), op, yields_old)

    def effects(self, expressions: Sequence[n.Expr]) -> list[c.Expr]:
        """Updates or statements: their values are dropped, and so is whatever only computes a double."""
        kept = []
        for e in expressions:
            reads, writes = len(self.context.reads), len(self.context.writes)
            if isinstance(e, n.Assignment) and not size(self.check(e.target).type):
                self._assign(e.span, self.without_value(e.target), ignored(e.span), None)
                kept += self.for_effect(e.value)
                continue
            checked = self.check(e)
            if not size(checked.type) and checked.type is not Other.VOID:
                kept += self.for_effect(e)
                continue
            hint = "to assign, write =" if isinstance(e, n.Binary) and e.op == "==" else None
            if checked.type in (Other.TIMED, Other.CLOCK_SUM):
                raise InvalidError("a clock constraint belongs in a guard or an invariant", e.span, hint=hint)
            if hint:
                self.context.warn("this comparison has no effect", e.span, hint)
            written = [variable for variable, _ in self.context.writes[writes:]]
            if isinstance(checked, c.Assign) and len(written) == 1:  # `n++` alone does not make n matter
                self.context.reads[reads:] = [read for read in self.context.reads[reads:] if read is not written[0]]
            kept.append(checked)
        return kept

    def for_effect(self, e: n.Expr) -> list[c.Expr]:
        """What is left to do of computing a double: nothing, unless it is a call, which may do something else too."""
        if isinstance(e, n.Call) and isinstance(call := self.check(e), c.Call):
            return [call]
        self.without_value(e)
        return []

    def without_value(self, e: n.Expr) -> c.Expr:
        """Check an expression that will never be evaluated, and so must not change anything."""
        depth, writes = self.context.depth, len(self.context.writes)
        try:
            checked = self.check(e)
        except NeedsDouble:
            if may_write(e, self.scope):
                raise
            self.context.depth, checked = depth, ignored(e.span)
        if self.context.writes[writes:]:
            raise NeedsDouble("integers cannot be changed in the course of computing a double", e.span)
        return checked

    def call(self, e: n.Call) -> c.Expr:
        if not isinstance(e.callee, n.Name):
            raise InvalidError(f"'{e.callee.span.text}' is not a function", e.callee.span)
        if not self.scope.find(e.callee.text) and (e.callee.text == "abs" or e.callee.text in REAL_FUNCTIONS):
            arguments = [self.check(argument) for argument in e.arguments]
            if e.callee.text != "abs" or any(argument.type is Other.IGNORED for argument in arguments):
                return ignored(e.span)
            _count_arguments(e, 1)
            return self._folded(c.Unary(e.span, WIDE, "abs", as_number(arguments[0])), *arguments)
        return self.apply(self.use(e.callee, "function"), e)

    def apply(self, symbol: Symbol, e: n.Call, owner: c.Owner | None = None) -> c.Expr:
        if not isinstance(symbol, FunctionName):
            raise InvalidError(f"'{e.callee.span.text}' is not a function", e.callee.span)
        if symbol.refusal:
            if symbol.function.result is Other.IGNORED and not may_write(e, self.scope):
                return ignored(e.span)
            raise symbol.refusal
        _count_arguments(e, len(symbol.parameters))
        self.context.reach(e.span, symbol.depth)
        for parameter, argument in zip(symbol.parameters, e.arguments, strict=True):
            if not size(parameter.type):
                self.without_value(argument)
        arguments = [
            self._argument(parameter, self.check(argument), e.span)
            for parameter, argument in zip(symbol.parameters, e.arguments, strict=True)
            if size(parameter.type)
        ]
        if not symbol.pure:
            self.context.writes.append((None, e.span))
        call = c.Call(e.span, symbol.function.result, symbol.function, tuple(arguments), owner)
        return self._temporary(call.type, call) if isinstance(call.type, Struct) else call

    def _argument(self, parameter: c.Variable, argument: c.Expr, call: Span) -> c.Expr:
        shared = parameter.space is Space.REFERENCE
        if not shared and isinstance(parameter.type, Int):
            return as_value_of(parameter.type, argument)
        if shared and parameter.writable:
            self.context.writes += [(variable, call) for variable in c.roots(argument)]
            return as_reference_to(parameter.type, argument)
        if shared and c.roots(argument) and alike(parameter.type, argument.type, same_ranges=True):
            return argument
        return self._temporary(parameter.type, as_value_of(parameter.type, argument))

    def _temporary(self, type_: Type, value: c.Expr) -> c.Expr:
        return c.Temporary(value.span, type_, self.context.memory.local(value.span, "", type_), value)


def _has_double(type_: Type) -> bool:
    leaf = innermost(type_)
    return any(_has_double(field) for _, field in leaf.fields) if isinstance(leaf, Struct) else leaf is Other.IGNORED


def _is_fixed(e: c.Expr) -> bool:
    while isinstance(e, c.Field) or (isinstance(e, c.Element) and isinstance(e.index, c.Literal)):
        e = e.base
    if isinstance(e, c.Read):
        return e.variable.space is Space.CONSTANT and e.variable.address is not None and not e.owner
    return isinstance(e, c.Literal)


def may_write(e: object, scope: Scope) -> bool:
    """By its text alone, for an expression that could not be checked to its end."""
    if isinstance(e, n.Assignment) or (isinstance(e, n.Prefix | n.Suffix) and e.op in ("++", "--")):
        return True
    if isinstance(e, n.Name):
        function = scope.find(e.text)
        return isinstance(function, FunctionName) and (
            not function.pure
            or any(p.space is Space.REFERENCE and p.writable and size(p.type) for p in function.parameters)
        )
    parts = e if type(e) is tuple else vars(e).values() if isinstance(e, Record) else ()
    return any([may_write(part, scope) for part in parts])  # noqa: C419  # a generator would use the C stack


def _count_arguments(e: n.Call, wanted: int) -> None:
    if len(e.arguments) != wanted:
        noun = "argument" if wanted == 1 else "arguments"
        raise InvalidError(f"'{e.callee.span.text}' takes {wanted} {noun}, not {len(e.arguments)}", e.span)
