"""Shows, from declared ranges, that code cannot fail and comes to an end."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import assert_never

from tacheck.base.stopping import count_step
from tacheck.model import code as c
from tacheck.model.interpreter.arithmetic import calculate
from tacheck.model.types import INT32_MAX, WIDE, Array, Int, Type, leaves
from tacheck.verify.analysis.effects import Effects

Interval = tuple[int, int]
Known = Mapping[c.Variable, Interval]

_TRUTH = (0, 1)
_BEYOND = 2**32
_MOST_CALLS = 1000  # a function is looked at again for each new range of its arguments


class _MayFail(Exception):
    pass


def interval_of(values: range) -> Interval:
    return values.start, values.stop - 1


def _need(condition: bool) -> None:
    if not condition:
        raise _MayFail


def _declared(type_: Type) -> Interval:
    return (type_.low, type_.high) if isinstance(type_, Int) else _TRUTH


def _fit(interval: Interval, type_: Type) -> Interval:
    if not isinstance(type_, Int) or type_.boolean:
        return _TRUTH
    _need(type_.low <= interval[0] and interval[1] <= type_.high)
    return interval


def _calculate(op: str, a: Interval, b: Interval) -> Interval:
    """The result before it wraps round."""
    if op in ("<", "<=", ">=", ">", "==", "!="):
        return _TRUTH
    if op in ("&", "|", "^"):
        return (0, 2 ** max(a[1], b[1]).bit_length() - 1) if min(a[0], b[0]) >= 0 else _declared(WIDE)
    _need(op not in ("/", "%", "**") or b[0] > 0)
    if op == "%":
        return 0 if a[0] >= 0 else 1 - b[1], b[1] - 1
    if op == "**" and a[0] < 0:
        return -_BEYOND, _BEYOND
    try:  # the other operators are monotone in each operand
        corners = [calculate(op, x, y) for x in a for y in b]
    except ArithmeticError:
        raise _MayFail from None
    return min(corners), max(corners)


class Ranges:
    """An overflow wraps round and gives a warning. That counts as failing, unless `may_overflow`.

    `exactly` gives the value of an expression that is the same in every state.
    """

    def __init__(
        self, effects: Effects, exactly: Callable[[c.Expr], int | None] = lambda _: None, *, may_overflow: bool = False
    ):
        self.effects, self.constants = effects, effects.constants
        self._exactly, self._may_overflow = exactly, may_overflow
        self._calls: set[tuple[object, ...]] = set()

    def of(self, e: c.Expr) -> Interval:
        """Its value, whenever it has one."""
        try:
            return self._value(e, {})
        except _MayFail:
            return _declared(e.type)

    def may_fail(self, e: c.Expr, known: Known | None = None) -> bool:
        try:
            self._value(e, known or {})
        except _MayFail:
            return True
        return False

    def completes(self, loop: c.Each, result: Type) -> bool:
        try:
            self._run(loop, {}, result)
        except _MayFail:
            return False
        return True

    def _stored(self, e: c.Expr, type_: Type, known: Known) -> Interval:
        interval = self._value(e, known)
        if not isinstance(type_, Int) and e.type != type_:
            for (_, given), (_, leaf) in zip(leaves(e.type), leaves(type_), strict=True):
                _fit(_declared(given), leaf)
        elif isinstance(type_, Int) and not type_.low <= interval[0] <= interval[1] <= type_.high:
            interval = interval if (value := self._exactly(e)) is None else (value, value)
        return _fit(interval, type_)

    def _wrapped(self, interval: Interval, *, wraps: bool = True) -> Interval:
        if WIDE.low <= interval[0] and interval[1] <= WIDE.high:
            return interval
        _need(wraps and self._may_overflow)
        return _declared(WIDE)

    def _owner(self, owner: c.Owner | None, known: Known) -> None:
        for argument, type_ in owner.arguments if owner else ():
            self._stored(argument, type_._replace(boolean=False), known)

    def _value(self, e: c.Expr, known: Known) -> Interval:
        count_step()
        match e:
            case c.Literal():
                return e.value, e.value
            case c.Read():
                self._owner(e.owner, known)
                return known.get(e.variable) or self.constants.ranges.get(e.variable) or _declared(e.type)
            case c.At():
                self._owner(e.owner, known)
            case c.Element():
                assert isinstance(e.base.type, Array)
                self._value(e.base, known)
                self._stored(e.index, e.base.type.indices._replace(boolean=False), known)
            case c.Field():
                self._value(e.base, known)
            case c.Temporary():
                return self._stored(e.value, e.type, known)
            case c.Aggregate():
                for type_, part in e.parts:
                    self._stored(part, type_, known)
            case c.Unary():
                low, high = self._value(e.operand, known)
                if e.op != "!":
                    return self._wrapped((-high, -low) if e.op == "-" else (0, max(high, -low)), wraps=e.wraps)
            case c.Binary():
                result = _calculate(e.op, self._value(e.left, known), self._value(e.right, known))
                return self._wrapped(result, wraps=e.wraps)
            case c.Choice():
                self._value(e.test, known)
                ends = (*self._value(e.then, known), *self._value(e.otherwise, known))
                return min(ends), max(ends)
            case c.Quantified():
                low, high = self._value(e.body, {**known, e.variable: interval_of(e.values)})
                if e.op == "sum":
                    return self._wrapped((low * len(e.values), high * len(e.values)))
            case c.Assign():
                target = self._value(e.target, known)
                if e.op:
                    _fit(self._wrapped(_calculate(e.op, target, self._value(e.value, known))), e.target.type)
                else:
                    self._stored(e.value, e.target.type, known)
            case c.SetClock():
                self._value(e.target, known)
                return self._stored(e.value, Int(0, INT32_MAX), known)
            case c.Pay():
                return self._stored(e.value, Int(0, INT32_MAX), known)
            case c.Call():
                self._call(e, known)
            case c.Logical():
                for operand in e.operands:
                    self._value(operand, known)
            case c.Constraint():
                for side in filter(None, (e.left, e.right, e.bound)):
                    self._value(side, known)
            case c.Foreign() | c.Rate():  # another invariant may give the clock another rate
                raise _MayFail
            case c.Deadlock():
                pass
            case _:
                assert_never(e)
        return _declared(e.type)

    def _call(self, e: c.Call, known: Known) -> None:
        self._owner(e.owner, known)
        function = e.function
        given = {p: self._stored(a, p.type, known) for p, a in zip(function.parameters, e.arguments, strict=True)}
        steady = {parameter: given[parameter] for parameter in self.effects.steady_parameters(function)}
        if (key := (function, *steady.values())) not in self._calls:
            _need(len(self._calls) < _MOST_CALLS)
            self._run(function.body, steady, function.result)
            self._calls.add(key)

    def _run(self, s: c.Statement, known: Known, result: Type) -> None:
        match s:
            case c.Block():
                loop = self.effects.counting_loop(s)
                for statement in [loop] if loop else s.statements:
                    self._run(statement, known, result)
            case c.Evaluate():
                self._value(s.expression, known)
            case c.Declare() | c.Return():
                if s.value:
                    self._stored(s.value, s.variable.type if isinstance(s, c.Declare) else result, known)
            case c.If():
                for test in s.test:
                    self._value(test, known)
                self._run(s.then, known, result)
                self._run(s.otherwise, known, result)
            case c.Each():
                self._run(s.body, {**known, s.variable: interval_of(s.values)}, result)
            case c.Loop() | c.Assert():
                raise _MayFail
            case _:
                assert_never(s)
