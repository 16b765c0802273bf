"""Evaluates expressions and runs functions. An invalid evaluation raises RunError at the offending expression.

An Evaluator holds the memory. What each kind of node means is said by `_value`, `_place` and `_statement`, which turn
it into a closure over those of its parts; so a loop does not look at its nodes again each time round.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial, reduce
from operator import eq
from typing import NamedTuple, NoReturn, assert_never

from tacheck.base.errors import RunError, Span, UnsupportedError
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.interpreter.arithmetic import COMPARISONS, calculate, wrapped
from tacheck.model.types import INT32_MAX, INT32_MIN, Array, Int, Other, Type, is_real, leaves, size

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


class Evaluator:
    """Works on one vector of `cells`, or without one on constants alone. `pulse` is called in every loop and call.

    What a library gives can depend on the calls before, so without cells it is no constant, unless `calls_libraries`.
    """

    calls_libraries = False

    def __init__(
        self,
        constants: Sequence[int],
        cells: Sequence[int] | None = None,
        addresses: Mapping[c.Variable, int] | None = None,
        pulse: Callable[[], None] = lambda: None,
        on_overflow: Callable[[Span], None] = lambda _: None,
    ):
        # Only an update writes cells, and is given a list. The type checker lets nothing write constants.
        self.constants: list[int] = constants  # type: ignore[assignment]
        self.cells: list[int] | None = cells  # type: ignore[assignment]
        self.written: set[int] = set()
        self.addresses = addresses or {}
        self.pulse, self.on_overflow = pulse, on_overflow
        self.locals: dict[c.Variable, Cell] = {}
        self.clocks_set: dict[int, int] = {}
        self.paid = 0
        self.rates: dict[int, int] = {}
        self.given_rates: dict[int, GivenRate] = {}

    def bind(self, variable: c.Variable, value: int) -> None:
        self.locals[variable] = [value], 0

    def value(self, e: c.Expr) -> int:
        return e.value if type(e) is c.Literal else _kept_value(e)(self)

    def place(self, e: c.Expr) -> Cell:
        return _kept_place(e)(self)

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

    def parts(self, e: c.Logical | c.Quantified) -> Iterator[c.Expr]:
        """The operands; or the body, once for each value of the bound name."""
        if isinstance(e, c.Logical):
            return iter(e.operands)
        return (e.body for _ in self._each(e.variable, e.values))

    def _each(self, variable: c.Variable, values: range) -> Iterator[None]:
        for value in values:
            self.pulse()
            self.bind(variable, value)
            yield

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

    def process(self, owner: c.Owner) -> c.Instance:
        index = 0
        for argument, type_ in owner.arguments:
            value = self.value(argument)
            if value not in type_.values:
                name = owner.members[0].name.partition("(")[0]
                raise RunError(f"no process {name} has the argument {value}", argument.span)
            index = index * len(type_.values) + value - type_.low
        return owner.members[index]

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
        if isinstance(type_, Int) and isinstance(e.type, Int):
            return [self._fit(self.value(e), type_, span, name)]
        return [
            self._fit(value, leaf, span, name and leaf_name)
            for value, (leaf_name, leaf) in zip(self.contents(e), leaves(type_, name), strict=True)
        ]

    def _fit(self, value: int, type_: Type, span: Span, what: str | c.Expr) -> int:
        assert isinstance(type_, Int)
        if type_.boolean:
            return int(value != 0)  # the manual: any integer but 0 is true
        if not type_.low <= value <= type_.high:
            name = (what if isinstance(what, str) else what.span.text) or "this value"
            raise RunError(f"{name} would be {value}, outside its range {type_.low}..{type_.high}", span)
        return value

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
            if (returned := _kept_statement(function.body)(self)) and (result := returned.value):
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


def _value(e: c.Expr) -> Callable[[Evaluator], int]:
    if not isinstance(e, c.Expr) or (isinstance(e, c.Quantified) and is_real(e.type)):
        return lambda m: m.value(e)  # doubles and random runs: a subclass knows these
    match e:
        case c.Literal():
            return lambda _: e.value
        case c.Read() | c.Element() | c.Field() | c.Temporary():
            place = _place(e)

            def load(m: Evaluator) -> int:
                memory, at = place(m)
                return at if memory is None else memory[at]

            return load
        case c.Binary() if not isinstance(type_ := e.left.type, Int):
            one, other = _place(e.left), _place(e.right)
            return lambda m: int(eq(*(_cells(side, type_) for side in (one(m), other(m)))))
        case c.Binary():
            left, right = _value(e.left), _value(e.right)
            if compare := COMPARISONS.get(e.op):
                return lambda m: 1 if compare(left(m), right(m)) else 0
            return lambda m: m._calculate(e, e.op, left(m), right(m))
        case c.Unary():
            operand = _value(e.operand)
            if e.op == "!":
                return lambda m: 0 if operand(m) else 1
            return lambda m: a if (a := operand(m)) >= 0 and e.op == "abs" else m._calculate(e, "-", 0, a)
        case c.Logical():
            operands, decisive = list(map(_value, e.operands)), e.op == "||"

            def combine(m: Evaluator) -> int:
                for operand in operands:
                    if bool(operand(m)) is decisive:
                        return int(decisive)
                return int(not decisive)

            return combine
        case c.Quantified():
            body = _value(e.body)

            def quantify(m: Evaluator) -> int:
                values = (body(m) for _ in m._each(e.variable, e.values))
                if e.op == "sum":
                    return reduce(partial(m._calculate, e, "+"), values, 0)
                return int(any(values) if e.op == "exists" else all(values))

            return quantify
        case c.Choice():
            test, then, otherwise = map(_value, (e.test, e.then, e.otherwise))
            return lambda m: then(m) if test(m) else otherwise(m)
        case c.Assign():
            target, assign = _place(e.target), _assignment(e)
            return lambda m: assign(m, target(m))
        case c.SetClock():
            clock, start = _value(e.target), _value(e.value)

            def set_clock(m: Evaluator) -> int:
                number, value = clock(m), start(m)
                if value < 0:
                    raise RunError(f"the clock {e.target.span.text} cannot be set to {value}", e.span)
                m.clocks_set[number] = value
                return value

            return set_clock
        case c.Pay():
            amount = _value(e.value)

            def pay(m: Evaluator) -> int:
                if (value := amount(m)) < 0:
                    raise RunError(f"a price cannot be negative, but {e.value.span.text} is {value}", e.span)
                m.paid += value
                return value

            return pay
        case c.Call():
            return lambda m: (m._call(e) or [0])[0]
        case c.Foreign():
            return lambda m: m._foreign(e)
        case c.At():

            def is_at(m: Evaluator) -> int:
                if m.cells is None:
                    raise NotConstant(e.span)
                return int(m.cells[m.process(e.owner).slot] == e.location)

            return is_at
        case c.Aggregate() | c.Constraint() | c.Rate() | c.Deadlock():
            return partial(_misused, e, "integer value")
        case _:
            assert_never(e)


def _place(e: c.Expr) -> Callable[[Evaluator], Cell]:
    match e:
        case c.Read(variable=variable):
            return lambda m: m.locals.get(variable) or m._variable(e)
        case c.Element():
            array, base, subscript = e.base.type, _place(e.base), _value(e.index)
            assert isinstance(array, Array)
            (low, high, *_), stride = array.indices, size(array.element)

            def element(m: Evaluator) -> Cell:
                (memory, at), index = base(m), subscript(m)
                if not low <= index <= high:
                    raise RunError(f"the index {index} is outside {e.base.span.text}[{low}..{high}]", e.span)
                return memory, at + (index - low) * stride

            return element
        case c.Field():
            struct = _place(e.base)
            return lambda m: ((cell := struct(m))[0], cell[1] + e.offset)
        case c.Choice():
            test, then, otherwise = _value(e.test), _place(e.then), _place(e.otherwise)
            return lambda m: then(m) if test(m) else otherwise(m)
        case c.Temporary():
            return lambda m: (m.converted(e.value, e.type, e.value.span), 0)
        case c.Assign():
            target, assign = _place(e.target), _assignment(e)

            def assigned(m: Evaluator) -> Cell:
                assign(m, cell := target(m))
                return cell

            return assigned
    return partial(_misused, e, "address")


def _misused(e: c.Expr, what: str, _: Evaluator) -> NoReturn:
    raise AssertionError(f"{e} has no {what}")


def _assignment(e: c.Assign) -> Callable[[Evaluator, Cell], int]:
    type_, width = e.target.type, size(e.target.type)
    source = _value(e.value) if isinstance(type_, Int) else None

    def assign(m: Evaluator, target: Cell) -> int:
        memory, at = target
        assert memory is not None
        if memory is m.cells:
            m.written.update(range(at, at + width))
        if not source:
            memory[at : at + width] = m.converted(e.value, type_, e.span, e.target.span.text)
            return 0
        value, old = source(m), memory[at] if e.op else 0
        memory[at] = m._fit(m._calculate(e, e.op, old, value) if e.op else value, type_, e.span, e.target)
        return old if e.yields_old else memory[at]

    return assign


def _test(expressions: Sequence[c.Expr]) -> Callable[[Evaluator], int]:
    """All are evaluated, and the last decides."""
    parts = list(map(_value, expressions))
    return parts[0] if len(parts) == 1 else lambda m: [0, *(part(m) for part in parts)][-1]


def _statement(s: c.Statement) -> Callable[[Evaluator], c.Return | None]:
    """The closure gives the `return` statement at which it stops, if it meets one."""
    match s:
        case c.Block():
            statements = list(map(_statement, s.statements))

            def block(m: Evaluator) -> c.Return | None:
                for statement in statements:
                    if returned := statement(m):
                        return returned
                return None

            return statements[0] if len(statements) == 1 else block
        case c.Evaluate():
            expression = _value(s.expression)

            def evaluate(m: Evaluator) -> None:
                expression(m)

            return evaluate
        case c.Declare(variable, value):

            def declare(m: Evaluator) -> None:
                cells = m.converted(value, variable.type, value.span, variable.name) if value else None
                m.locals[variable] = cells or [0] * size(variable.type), 0

            return declare
        case c.If():
            test, then, otherwise = _test(s.test), _statement(s.then), _statement(s.otherwise)
            return lambda m: then(m) if test(m) else otherwise(m)
        case c.Loop():
            test, body = _test(s.test), _statement(s.body)

            def loop(m: Evaluator) -> c.Return | None:
                returned = None if s.tests_first else body(m)
                while not returned and test(m):
                    m.pulse()
                    returned = body(m)
                return returned

            return loop
        case c.Each():
            body = _statement(s.body)
            return lambda m: next(filter(None, (body(m) for _ in m._each(s.variable, s.values))), None)
        case c.Return():
            return lambda _: s
        case c.Assert():

            def check(m: Evaluator) -> None:
                if not m.value(s.test):
                    raise RunError(f"the assertion {s.test.span.text} failed", s.test.span)

            return check
        case _:
            assert_never(s)


# With a limit, since they keep alive the models that an editor or a sweep is done with.
_kept_value, _kept_place, _kept_statement = (
    lru_cache(4096)(_value),
    lru_cache(1024)(_place),
    lru_cache(1024)(_statement),
)


def _cells(place: Cell, type_: Type) -> list[int]:
    memory, at = place
    return list(memory[at : at + size(type_)]) if memory else []
