"""Checks expressions. Constant parts are folded."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import assert_never

from tacheck.base.errors import InvalidError, Remark, RunError, Span, UnsupportedError, suggestion
from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck import conditions
from tacheck.language.typecheck.builtins import REAL_FUNCTIONS, WHOLE_FUNCTIONS
from tacheck.language.typecheck.calls import CallChecker, count_arguments, ignored, is_abstract
from tacheck.language.typecheck.chains import shallow_choice
from tacheck.language.typecheck.compatibility import (
    NeedsDouble,
    alike,
    as_condition,
    as_number,
    as_value_of,
    common,
    has_double,
    is_writable,
    mismatch,
)
from tacheck.language.typecheck.conditions import is_timed, logical
from tacheck.language.typecheck.places import as_place, clocks_of, copied_clock, has_clocks
from tacheck.language.typecheck.prices import amount_paid, bare, is_cost
from tacheck.language.typecheck.remainders import warn_of_lost_fractions
from tacheck.language.typecheck.scope import FunctionName, Symbol
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.types import (
    BOOL,
    INT32_MAX,
    INT32_MIN,
    REAL,
    WIDE,
    Array,
    Channel,
    Int,
    Other,
    Struct,
    clocks_in,
    innermost,
    is_real,
    size,
)

_COMPARISONS = ("<", "<=", ">=", ">", "==", "!=")
_CLOCK_VALUES = (Other.CLOCK, Other.CLOCK_SUM)


class Checker(CallChecker):
    """Checks the expressions of one scope. Queries extend it with processes and with negation of clock constraints."""

    keeps_chances = False  # rates, weights and branchpoints
    is_for_games = False  # the controller does not choose the branch after its own edge, so that branchpoint stays

    def check(self, e: n.Expr) -> c.Expr:
        depth = self.context.depth
        self.context.descend(e.span)
        try:
            checked = self._check(e)
        except NeedsDouble:
            if not isinstance(e, n.Binary | n.Call) or (constant := self.computed(e)) is None:
                raise
            checked = constant
        self.context.depth = depth
        return checked

    def computed(self, e: n.Expr) -> c.Expr | None:
        """The value of an integer expression that has doubles in it, if it is constant."""
        folded = self.scope.fold(self.scope, e, self.context.is_initialising) if self.scope.fold else None
        if folded and isinstance(folded[0], Int) and not folded[0].scalar:
            return c.Literal(e.span, folded[0], folded[1][0])
        return None

    def whole(self, e: n.Expr, checked: c.Expr) -> c.Expr:
        """A clock takes a constant double for an integer, if it is one."""
        if checked.type is Other.IGNORED and self.scope.fold:
            type_, cells = self.scope.fold(self.scope, e, self.context.is_initialising) or (None, [])
            if type_ is REAL and cells[0] % 1 == 0 and INT32_MIN <= cells[0] <= INT32_MAX:
                return c.Literal(e.span, WIDE, int(cells[0]))
        return checked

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
                return self._assignment(e)
            case n.Conditional():
                e = shallow_choice(e, self.scope)
                return self.choice(e, as_condition(self.check(e.test)), self.check(e.then), self.check(e.otherwise))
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
        if not is_cost(e, self.scope):
            return self.read(self.use(e), e)
        if not self.keeps_chances:
            self.context.skipped_price = self.context.skipped_price or e.span
            message = "this use of 'cost' is not a price, so it is skipped, and no query can ask for the cost"
            hint = "write cost += e in an update, or cost' == e as one conjunct of an invariant, with an integer e"
            self.context.warn_once("cost", lambda: Remark(message, e.span, hint=hint))
        return self.read(c.COST, e)

    def price(self, span: Span, amount: n.Expr) -> c.Pay | None:
        """None if it is no integer, and in random runs, which keep no cost."""
        if self.keeps_chances:
            return None
        depth = self.context.depth
        with suppress(NeedsDouble):
            if isinstance((value := self.whole(amount, self.check(amount))).type, Int):
                if isinstance(value, c.Literal) and value.value < 0:
                    self.context.warn("this price is negative, which is an error once it is paid", span)
                self.context.has_prices = True
                return c.Pay(span, WIDE, as_number(value))
        self.context.depth = depth
        return None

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
                field = c.Field(e.span, type_, base, offset, name)
                return clocks_of(field) if innermost(type_) is Other.CLOCK_FIELD else self._folded(field, base)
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
            negated = self.negated(as_condition(operand)).but(span=e.span)
            return negated.but(form="not") if isinstance(negated, c.Logical | c.Quantified) else negated
        return self.signed(e, operand)

    def signed(self, e: n.Prefix, operand: c.Expr) -> c.Expr:
        if operand.type is Other.IGNORED:
            return ignored(e.span)
        if operand.type in _CLOCK_VALUES and e.op == "-":
            raise NeedsDouble("'-' before a clock is not a timed-automata constraint", e.span)
        if operand.type not in _CLOCK_VALUES:
            as_number(operand)
        return self._folded(c.Unary(e.span, WIDE, "-", operand), operand) if e.op == "-" else operand

    def _binary(self, e: n.Binary) -> c.Expr:
        for side, other in ((e.left, e.right), (e.right, e.left)) if e.op == "==" else ():
            if isinstance(rate := bare(side), n.Suffix) and rate.op == "'":
                return self._rate(e.span, rate.operand, other)
        if e.op in _COMPARISONS and isinstance(e.left, n.Prefix) and e.left.op == "not":
            rest = f"{e.op} {e.right.span.text}"
            hint = f"for the other reading write not ({e.left.operand.span.text} {rest})"
            self.context.warn(f"this means ({e.left.span.text}) {rest}", e.span, hint)
        left, right = self.check(e.left), self.check(e.right)
        if e.op in _COMPARISONS[:4] and isinstance(e.left, n.Binary):
            hint = f"write {e.left.span.text} && {e.left.right.span.text} {e.op} {e.right.span.text}"
            if is_timed(left):
                raise InvalidError("comparisons do not chain", left.span, hint=hint)
            if e.left.op in _COMPARISONS[:4]:
                self.context.warn(f"comparisons do not chain, so {e.left.span.text} counts as 0 or 1", e.span, hint)
        return self.combined(e, left, right)

    def combined(self, e: n.Binary, left: c.Expr, right: c.Expr) -> c.Expr:
        if left.type in _CLOCK_VALUES or right.type in _CLOCK_VALUES:
            left, right = self.whole(e.left, left), self.whole(e.right, right)
        types = (left.type, right.type)
        if e.op == "imply":
            return logical(e.span, "||", [self.negated(as_condition(left)), as_condition(right)]).but(form="imply")
        if e.op == "xor" or (e.op in ("==", "!=") and Other.TIMED in types):
            return self._exclusive(e, as_condition(left), as_condition(right))
        if Other.IGNORED in types and e.op not in _COMPARISONS:
            return ignored(e.span)
        if left.type in _CLOCK_VALUES or right.type in _CLOCK_VALUES:
            return self._with_clock(e, left, right)
        if e.op in ("==", "!=") and all(isinstance(type_, Channel) for type_ in types):
            always = c.Literal(e.span, BOOL, 1)  # the value of a choice between channels is a channel's number
            left, right = (c.Choice(side.span, WIDE, always, side, side) for side in (left, right))
        elif e.op in ("==", "!=") and alike(*types) and isinstance(innermost(left.type), Int | Struct):
            if has_double(left.type):
                raise mismatch(ignored(e.span), "")
            if clocks_in(left.type):
                raise UnsupportedError("structs with clocks cannot be compared", e.span, hint="compare their fields")
            equal = c.Binary(e.span, BOOL, "==", left, self.copied(left.type, right))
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
            raise NeedsDouble(f"'{e.op}' on a clock is not a timed-automata constraint", e.span)
        return conditions.compare(e.span, e.op, left, right)

    def _rate(self, span: Span, of: n.Expr, given: n.Expr) -> c.Expr:
        clock = self.check(of)
        if clock.type is Other.IGNORED:
            with self.context.advisory():
                self.pure(given, "a rate")
            return c.Literal(span, BOOL, 1)
        rate = as_number(self.whole(given, self.check(given)))
        if isinstance(rate, c.Literal) and rate.value not in (0, 1):
            raise UnsupportedError("clock rates other than 0 and 1 are not supported", span)
        return c.Rate(span, Other.TIMED, as_value_of(Other.CLOCK, clock), rate)

    def chance(self, parts: tuple[n.Expr, ...], what: str) -> c.Expr | None:
        """A location's rate or a branch's weight, which a symbolic check never evaluates."""
        for e in parts:
            with self.context.advisory():
                if (checked := self.pure(e, what)).type not in (Other.IGNORED, *_CLOCK_VALUES):
                    as_number(checked)
        return None

    def choice(self, e: n.Conditional, test: c.Expr, then: c.Expr, otherwise: c.Expr) -> c.Expr:
        if Other.IGNORED in (then.type, otherwise.type):
            return c.Choice(e.span, Other.IGNORED, test, then, otherwise)  # it may be assigned to
        if any(map(is_timed, (test, then, otherwise))):
            return conditions.either(e.span, test, as_condition(then), as_condition(otherwise))
        types = {then.type, otherwise.type}
        if Other.CLOCK_SUM in types or (Other.CLOCK in types and any(isinstance(type_, Int) for type_ in types)):
            raise NeedsDouble("?: can choose between clocks, but not between what is computed from them", e.span)
        type_ = common(then.type, as_value_of(then.type, otherwise).type)
        if type_ is None:
            raise InvalidError("the two branches of ?: must have the same type", e.span)
        self.copied(then.type, otherwise)
        if type_ is Other.VOID:
            self.context.tolerate("?: chooses between two calls that have no value", e.span)
        return c.Choice(e.span, type_, test, then, otherwise)

    def _quantified(self, e: n.Quantified) -> c.Expr:
        inner = self.nested()
        variable, values = inner.bind(e.binder)
        body = inner.pure(e.body, "a quantifier's body")
        if e.op != "sum":
            type_ = Other.TIMED if is_timed(as_condition(body)) else BOOL
            return c.Quantified(e.span, type_, e.op, variable, values, body)
        if body.type is Other.IGNORED:
            return ignored(e.span)
        if body.type in _CLOCK_VALUES:
            raise NeedsDouble("a sum of clocks is not a timed-automata constraint", e.span)
        if is_real(body.type):
            return c.Quantified(e.span, REAL, e.op, variable, values, body)
        return c.Quantified(e.span, WIDE, e.op, variable, values, as_number(body))

    # Effects

    def _step(self, e: n.Prefix | n.Suffix, *, yields_old: bool) -> c.Expr:
        target = self.check(e.operand)
        return self._assign(e.span, target, c.Literal(e.span, WIDE, 1), e.op[0], yields_old, counts=True)

    def _assignment(self, e: n.Assignment) -> c.Expr:
        if e.op == "=" and isinstance(e.target, n.Logical | n.Binary):
            hint = "to compare, write ==" + "; between two updates, put a comma" * (e.target.op == "&&")
            raise InvalidError(f"'{e.target.span.text}' cannot be assigned to", e.target.span, hint=hint)
        target, value = as_place(self.check(e.target)), self.check(e.value)
        value = self.whole(e.value, value) if target.type is Other.CLOCK else value
        return self._assign(e.span, target, value, e.op[:-1] or None, counts=e.op == "+=")

    def _assign(
        self,
        span: Span,
        target: c.Expr,
        value: c.Expr,
        op: str | None,
        yields_old: bool = False,
        *,
        counts: bool = False,
    ) -> c.Expr:
        if not is_writable(target):
            raise InvalidError(f"'{target.span.text}' cannot be assigned to: it is not a variable", target.span)
        if is_abstract(target.type):
            if op and c.COST not in c.roots(target):
                self.context.tolerate("a double is changed by something other than =", span)
            return target.but(span=span)
        self.context.writes += [(variable, span) for variable in c.roots(target)]
        if has_clocks(target.type) and (has_clocks(value.type) or value.type is Other.CLOCK_SUM) and not op:
            raise copied_clock(span)
        if target.type is Other.CLOCK:
            if op:
                raise UnsupportedError("a clock can only be set to an integer, with =", span)
            return c.SetClock(span, WIDE, target, as_number(value))
        if not isinstance(innermost(target.type), Int | Struct):
            raise mismatch(
                target, "an array of integers" if isinstance(target.type, Array) else "an integer or a struct"
            )
        is_on_double = is_real(target.type) and op in ("+", "-", "*", "/")
        if op and not is_on_double and as_number(target).type == BOOL and counts:
            raise mismatch(target, "an integer")
        return c.Assign(span, target.type, target, self.copied(target.type, value), op, yields_old)

    def effects(self, expressions: Sequence[n.Expr]) -> list[c.Expr]:
        """Updates or statements: their values are dropped, and so is whatever only computes a double."""
        kept: list[c.Expr] = []
        for e in expressions:
            reads, writes = len(self.context.reads), len(self.context.writes)
            if (amount := amount_paid(e, self.scope)) and (payment := self.price(e.span, amount)):
                self.context.writes.append((c.COST, e.span))
                kept.append(payment)
                continue
            if isinstance(e, n.Assignment) and is_abstract(self.check(e.target).type):
                self._assign(e.span, self.without_value(e.target), ignored(e.span), e.op[:-1] or None)
                kept += self.for_effect(e.value)
                warn_of_lost_fractions(self, e.value)
                continue
            checked = self.check(e)
            if is_abstract(checked.type) and checked.type is not Other.VOID:
                kept += self.for_effect(e)
                continue
            hint = "to assign, write =" if isinstance(e, n.Binary) and e.op == "==" else None
            if checked.type in (Other.TIMED, Other.CLOCK_SUM):
                raise InvalidError("a clock constraint belongs in a guard or an invariant", e.span, hint=hint)
            if isinstance(innermost(checked.type), Channel):
                self.context.tolerate("a channel stands where an update should", e.span)
            if hint:
                self.context.warn("this comparison has no effect", e.span, hint)
            written = [variable for variable, _ in self.context.writes[writes:]]
            if len(written) == 1 and _only_counts(checked, written[0]):  # `n++` alone does not make n matter
                self.context.reads[reads:] = [read for read in self.context.reads[reads:] if read is not written[0]]
            kept.append(checked)
        return kept

    def for_effect(self, e: n.Expr) -> list[c.Expr]:
        """What is left to do of computing a double: nothing, unless it is a call, which may do something else too."""
        is_declared = isinstance(e, n.Call) and not (
            isinstance(e.callee, n.Name) and not self.scope.find(e.callee.text)
        )
        if is_declared and isinstance(call := self.check(e), c.Call):
            return [call]
        self.without_value(e)
        return []

    # Calls

    def call(self, e: n.Call) -> c.Expr:
        if isinstance(e.callee, n.Parenthesised):
            return self.call(e.but(callee=bare(e.callee)))
        if not isinstance(e.callee, n.Name):
            raise InvalidError(f"'{e.callee.span.text}' is not a function", e.callee.span)
        if not self.scope.find(e.callee.text) and (e.callee.text == "abs" or e.callee.text in REAL_FUNCTIONS):
            return self.built_in(e, e.callee.text, [self.check(argument) for argument in e.arguments])
        return self.apply(self.use(e.callee, "function"), e)

    def built_in(self, e: n.Call, name: str, arguments: list[c.Expr]) -> c.Expr:
        if name != "abs" or any(argument.type is Other.IGNORED for argument in arguments):
            return (self.computed(e) if name in WHOLE_FUNCTIONS else None) or ignored(e.span)
        count_arguments(e, 1)
        return self._folded(c.Unary(e.span, WIDE, "abs", as_number(arguments[0])), *arguments)


def _is_fixed(e: c.Expr) -> bool:
    while isinstance(e, c.Field) or (isinstance(e, c.Element) and isinstance(e.index, c.Literal)):
        e = e.base
    if isinstance(e, c.Read):
        return e.variable.space is Space.CONSTANT and e.variable.address is not None and not e.owner
    return isinstance(e, c.Literal)


def _only_counts(e: c.Expr, variable: c.Variable | None) -> bool:
    """It sets the variable or adds to it, so the old value can make it fail only by overflow."""
    if not isinstance(e, c.Assign) or e.op not in (None, "+", "-"):
        return False
    terms = (e.value.left, e.value.right) if isinstance(e.value, c.Binary) and e.value.op in ("+", "-") else ()
    adds = e.op is None and any(term.span.text == e.target.span.text for term in terms)
    return sum(isinstance(node, c.Read) and node.variable is variable for node in c.walk(e)) == 1 + adds
