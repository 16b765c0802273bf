"""Evaluates expressions and runs functions. An invalid evaluation raises RunError at the offending expression."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, assert_never

from tacheck.base.errors import RunError, Span, UnsupportedError
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.interpreter.arithmetic import calculate, wrapped
from tacheck.model.types import INT32_MAX, INT32_MIN, Array, Int, Other, Type, leaves, size

Cell = tuple[list[int] | None, int]  # an address. Clocks and channels have a number but no memory


class NotConstant(Exception):
    """The expression needs a variable whose value this evaluator was not given."""

    def __init__(self, span: Span, variable: c.Variable | None = None):
        self.span, self.variable = span, variable


class NeedsLibrary(UnsupportedError):
    """Met only in a model that was read to be linted or drawn."""


class Bound(NamedTuple):
    """A Constraint with its clocks and its bound worked out."""

    left: int | None
    right: int | None
    value: int
    strict: bool
    node: c.Constraint


class GivenRate(NamedTuple):
    rate: int
    span: Span

    def __str__(self) -> str:
        return f"{self.rate} by {self.span.text} on line {self.span.line}"


class _Returned(Exception):
    def __init__(self, value: c.Expr | None):
        self.value = value


class Evaluator:
    """Works on one vector of `cells`, or without one on constants alone. `pulse` is called in every loop and call.

    What a library gives can depend on the calls before, so without cells it is no constant, unless `calls_libraries`.
    """

    calls_libraries = False

    def __init__(
        self,
        constants: Sequence[int],
        cells: list[int] | None = None,
        addresses: Mapping[c.Variable, int] | None = None,
        pulse: Callable[[], None] = lambda: None,
        on_overflow: Callable[[Span], None] = lambda _: None,
    ):
        self.constants: list[int] = constants  # type: ignore[assignment]  # the type checker lets nothing write them
        self.cells = cells
        self.addresses = addresses or {}
        self.pulse, self.on_overflow = pulse, on_overflow
        self.locals: dict[c.Variable, Cell] = {}
        self.clocks_set: dict[int, int] = {}
        self.rates: dict[int, int] = {}
        self.given_rates: dict[int, GivenRate] = {}

    def bind(self, variable: c.Variable, value: int) -> None:
        self.locals[variable] = [value], 0

    def instances(self, quantified: c.Quantified) -> Iterator[c.Expr]:
        """The body, once for each value of the bound name."""
        for value in quantified.values:
            self.pulse()
            self.bind(quantified.variable, value)
            yield quantified.body

    def value(self, e: c.Expr) -> int:
        match e:
            case c.Read():
                memory, at = self.locals.get(e.variable) or self._variable(e)
                return at if memory is None else memory[at]
            case c.Binary():
                if not isinstance(e.left.type, Int):
                    sides = self.place(e.left), self.place(e.right)
                    return int(_cells(sides[0], e.left.type) == _cells(sides[1], e.left.type))
                return self._calculate(e, e.op, self.value(e.left), self.value(e.right))
            case c.Literal():
                return e.value
            case c.Assign():
                return self._assign(e, self.place(e.target))
            case c.Element() | c.Field() | c.Temporary():
                memory, at = self.place(e)
                return at if memory is None else memory[at]
            case c.Logical() | c.Quantified():
                return self._combine(e)
            case c.Unary():
                operand = self.value(e.operand)
                if e.op == "!":
                    return int(not operand)
                return operand if e.op == "abs" and operand >= 0 else self._calculate(e, "-", 0, operand)
            case c.Choice():
                return self.value(e.then if self.value(e.test) else e.otherwise)
            case c.SetClock():
                clock, value = self.value(e.target), self.value(e.value)
                if value < 0:
                    raise RunError(f"the clock {e.target.span.text} cannot be set to {value}", e.span)
                self.clocks_set[clock] = value
                return value
            case c.Call():
                result = self._call(e)
                return result[0] if result else 0
            case c.Foreign():
                return self._foreign(e)
            case c.At():
                if self.cells is None:
                    raise NotConstant(e.span)
                return int(self.cells[self.process(e.owner).slot] == e.location)
            case c.Aggregate() | c.Constraint() | c.Rate() | c.Deadlock():
                raise AssertionError(f"{e} has no integer value")
            case _:
                assert_never(e)

    def _calculate(self, e: c.Expr, op: str, a: int, b: int) -> int:
        try:
            result = calculate(op, a, b)
        except ArithmeticError as error:
            raise RunError(f"{error} in {e.span.text}", e.span) from None
        if INT32_MIN <= result <= INT32_MAX:
            return result
        if isinstance(e, c.Unary | c.Binary) and not e.wraps:
            raise RunError(f"a clock's bound does not fit in 32 bits in {e.span.text}", e.span)
        self.on_overflow(e.span)
        return wrapped(result)

    def _combine(self, e: c.Logical | c.Quantified) -> int:
        total = 0
        for operand in self.parts(e):
            value = self.value(operand)
            if e.op == "sum":
                total = self._calculate(e, "+", total, value)
            elif bool(value) == (e.op in ("||", "exists")):
                return int(bool(value))
        return total if e.op == "sum" else int(e.op in ("&&", "forall"))

    def parts(self, e: c.Logical | c.Quantified) -> Iterator[c.Expr]:
        return iter(e.operands) if isinstance(e, c.Logical) else self.instances(e)

    def bound(self, e: c.Constraint) -> Bound:
        left, right = (None if clock is None else self.value(clock) for clock in (e.left, e.right))
        return Bound(left, right, self.value(e.bound), e.strict, e)

    def require(self, e: c.Expr | None, bounds: list[Bound]) -> bool:
        """Whether the clock-free parts of a guard or invariant hold. What it asks of the clocks goes to `bounds`."""
        if e is None:
            return True
        if e.type is not Other.TIMED:
            return bool(self.value(e))
        match e:
            case c.Constraint():
                bounds.append(self.bound(e))
                return True
            case c.Rate():
                clock, rate = self.value(e.clock), self.value(e.value)
                if rate not in (0, 1):
                    raise RunError(f"a clock's rate must be 0 or 1, not {rate}", e.span)
                if (first := self.given_rates.setdefault(clock, given := GivenRate(rate, e.span))).rate != rate:
                    raise RunError(f"a clock is given two rates at once: {first}, and {given}", e.span)
                self.rates[clock] = rate
                return True
            case c.Logical() | c.Quantified():
                # In a disjunction only the last operand reads clocks.
                decisive = e.op == "||"
                for part in self.parts(e):
                    if self.require(part, bounds) == decisive:
                        return decisive
                return not decisive
        raise AssertionError(f"{e} in a guard")

    # Places

    def process(self, owner: c.Owner) -> c.Instance:
        index = 0
        for argument, type_ in owner.arguments:
            value = self.value(argument)
            if value not in type_.values:
                name = owner.members[0].name.partition("(")[0]
                raise RunError(f"no process {name} has the argument {value}", argument.span)
            index = index * len(type_.values) + value - type_.low
        return owner.members[index]

    def place(self, e: c.Expr) -> Cell:
        match e:
            case c.Read():
                return self.locals.get(e.variable) or self._variable(e)
            case c.Element():
                array = e.base.type
                assert isinstance(array, Array)
                memory, at = self.place(e.base)
                index, (low, high, *_) = self.value(e.index), array.indices
                if not low <= index <= high:
                    raise RunError(f"the index {index} is outside {e.base.span.text}[{low}..{high}]", e.span)
                return memory, at + (index - low) * size(array.element)
            case c.Field():
                memory, at = self.place(e.base)
                return memory, at + e.offset
            case c.Choice():
                return self.place(e.then if self.value(e.test) else e.otherwise)
            case c.Temporary():
                return self.converted(e.value, e.type, e.value.span), 0
            case c.Assign():
                self._assign(e, target := self.place(e.target))
                return target
        raise AssertionError(f"{e} has no address")

    def _variable(self, e: c.Read) -> Cell:
        variable = e.variable
        addresses = self.process(e.owner).addresses if e.owner else self.addresses
        at = addresses.get(variable, variable.address)
        if at is None or (variable.space is Space.STATE and self.cells is None):
            raise NotConstant(e.span, variable)
        if variable.space is Space.STATE:
            return self.cells, at
        return self.constants if variable.space is Space.CONSTANT else None, at

    def contents(self, e: c.Expr) -> list[int]:
        if isinstance(e.type, Int):
            return [self.value(e)]
        if isinstance(e, c.Call):
            return self._call(e)
        if isinstance(e, c.Aggregate):
            return [cell for type_, part in e.parts for cell in self.converted(part, type_, part.span)]
        return _cells(self.place(e), e.type)

    def converted(self, e: c.Expr, type_: Type, span: Span, name: str = "") -> list[int]:
        """The cells of `e`, checked against the type that they are stored as."""
        return [
            self._fit(value, leaf, span, name and leaf_name)
            for value, (leaf_name, leaf) in zip(self.contents(e), leaves(type_, name), strict=True)
        ]

    def _assign(self, e: c.Assign, target: Cell) -> int:
        memory, at = target
        assert memory is not None
        if not isinstance(e.target.type, Int):
            memory[at : at + size(e.target.type)] = self.converted(e.value, e.target.type, e.span, e.target.span.text)
            return 0
        value, old = self.value(e.value), memory[at]
        memory[at] = self._fit(self._calculate(e, e.op, old, value) if e.op else value, e.target.type, e.span, e.target)
        return old if e.yields_old else memory[at]

    def _fit(self, value: int, type_: Type, span: Span, what: str | c.Expr) -> int:
        assert isinstance(type_, Int)
        if type_.boolean:
            return int(value != 0)  # the manual: any integer but 0 is true
        if not type_.low <= value <= type_.high:
            name = (what if isinstance(what, str) else what.span.text) or "this value"
            raise RunError(f"{name} would be {value}, outside its range {type_.low}..{type_.high}", span)
        return value

    # Functions

    def _call(self, e: c.Call) -> list[int]:
        self.pulse()
        function, caller = e.function, self.addresses
        addresses = self.process(e.owner).addresses if e.owner else caller
        arguments = [
            self.place(argument)
            if parameter.space is Space.REFERENCE
            else (self.converted(argument, parameter.type, argument.span, f"the parameter {parameter.name}"), 0)
            for parameter, argument in zip(function.parameters, e.arguments, strict=True)
        ]
        self.locals.update(zip(function.parameters, arguments, strict=True))  # there is no recursion
        self.addresses = addresses
        try:
            self._run(function.body)
        except _Returned as returned:
            if result := returned.value:
                return self.converted(result, function.result, result.span, f"the result of {function.name}")
        finally:
            self.addresses = caller
        return []

    def _foreign(self, e: c.Foreign) -> int:
        from tacheck.model.interpreter.foreign import call  # few models have a library

        if self.cells is None and not self.calls_libraries:
            raise NotConstant(e.span)
        if not e.function.address:
            message = (
                f"'{e.function.name}' is in a library, which is not loaded, so what needs its value is not checked"
            )
            raise NeedsLibrary(message, e.span)
        arguments = [list(given) if isinstance(given, tuple) else self.place(given)[0] or [] for given in e.arguments]
        result: int = call(e.function, arguments)
        return result

    def _test(self, expressions: Sequence[c.Expr]) -> bool:
        value = 0
        for e in expressions:
            value = self.value(e)
        return bool(value)

    def _run(self, s: c.Statement) -> None:
        match s:
            case c.Block():
                for statement in s.statements:
                    self._run(statement)
            case c.Evaluate():
                self.value(s.expression)
            case c.Declare(variable, value):
                cells = self.converted(value, variable.type, value.span, variable.name) if value else None
                self.locals[variable] = cells or [0] * size(variable.type), 0
            case c.If():
                self._run(s.then if self._test(s.test) else s.otherwise)
            case c.Loop():
                if not s.tests_first:
                    self._run(s.body)
                while self._test(s.test):
                    self.pulse()
                    self._run(s.body)
            case c.Each():
                for index in s.values:
                    self.pulse()
                    self.bind(s.variable, index)
                    self._run(s.body)
            case c.Return():
                raise _Returned(s.value)
            case c.Assert():
                if not self.value(s.test):
                    raise RunError(f"the assertion {s.test.span.text} failed", s.test.span)
            case _:
                assert_never(s)


def _cells(place: Cell, type_: Type) -> list[int]:
    memory, at = place
    return list(memory[at : at + size(type_)]) if memory else []
