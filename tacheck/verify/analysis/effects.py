"""What a piece of code reads and writes. Symmetry, independence, scratch variables and slicing all rest on this.

The answer is in terms of variables, and so holds for every process of a template; cells.py turns it into addresses.
It is exact enough to tell `a[i]` from `a[j]`, and counting from overwriting. It may name too much, never too little.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple, TypeVar, assert_never

from tacheck.base.stopping import count_step
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.types import Array, Int, Other, size

T = TypeVar("T")
_Position = tuple[c.Variable | c.Expr | None, int]  # the base and the amount of a Step

# How many accesses are worked out anew for the arguments of calls, in all. Each level of calls can double them.
_MOST_SUBSTITUTED = 30_000


class Step(NamedTuple):
    """Position `base + amount`, counted from 0, among `length` parts that lie `stride` cells apart."""

    base: c.Variable | c.Expr | None
    amount: int
    length: int
    stride: int


class Place(NamedTuple):
    """`width` cells of a variable. A query names the process that has it, or in which the path is to be evaluated, by
    an `owner`. `quantified` has the names that the path or the owner may depend on, the innermost first.
    """

    variable: c.Variable
    width: int = 1
    path: tuple[Step, ...] = ()
    owner: c.Owner | None = None
    quantified: tuple[tuple[c.Variable, range], ...] = ()


class Access(NamedTuple):
    """`op` is "read", "compare" for a clock in a constraint, "=" for writing the constant `operand`, the operator of
    `place op= operand`, or "write". An old value that goes nowhere but back into its own cell does not count as read.
    """

    place: Place
    op: str
    operand: int | c.Expr | None = None

    @property
    def writes(self) -> bool:
        return self.op not in ("read", "compare")


class Effect(NamedTuple):
    accesses: frozenset[Access] = frozenset()
    inputs: frozenset[c.Variable] = frozenset()  # their values from before may matter, or survive in part
    overwritten: frozenset[c.Variable] = frozenset()  # each is certain to get a new value as a whole
    may_return: bool = False

    @property
    def used(self) -> set[c.Variable]:
        return {access.place.variable for access in self.accesses}

    @property
    def written(self) -> set[c.Variable]:
        return {access.place.variable for access in self.accesses if access.writes}

    def plus(self, accesses: Iterable[Access]) -> Effect:
        return Effect(_union([self.accesses, frozenset(accesses)]), *self[1:])


class _Summary(NamedTuple):
    """Of a function, without its local variables."""

    effect: Effect  # with the accesses that are the same for all arguments
    indexed: frozenset[Access]  # to other variables than its parameters, at an index that is a steady parameter
    referring: frozenset[Access]  # to its reference parameters
    steady: list[c.Variable]  # the integer parameters that keep the value of their argument


LOCATION = c.Variable(None, "location", Other.VOID, Space.STATE)  # of the process that owns the place
LIBRARIES = c.Variable(None, "libraries", Other.VOID, Space.STATE)  # whatever they keep from one call to the next
_NOTHING = Effect()


def _union(sets: Iterable[frozenset[T]]) -> frozenset[T]:
    """Makes no copy if only one has members, so that all the calls of a large function share its set."""
    first, *others = [own for own in sets if own] or [frozenset()]
    return first.union(*others) if others else first


def in_any_order(effects: Iterable[Effect]) -> Effect:
    """Of parts of which any may be evaluated, or none."""
    accesses, inputs, _, may_return = zip(_NOTHING, *effects, strict=True)
    return Effect(_union(accesses), _union(inputs), may_return=any(may_return))


def in_sequence(effects: Iterable[Effect]) -> Effect:
    accesses, inputs, overwritten = list[frozenset[Access]](), set[c.Variable](), set[c.Variable]()
    before_return = None
    for effect in effects:
        accesses.append(effect.accesses)
        inputs |= effect.inputs - overwritten
        overwritten |= effect.overwritten
        if effect.may_return and before_return is None:
            before_return = frozenset(overwritten)
    certain = frozenset(overwritten) if before_return is None else before_return
    return Effect(_union(accesses), frozenset(inputs), certain, before_return is not None)


class Literals:
    """What is known of values, when only literals are. `ranges` is for variables that nothing writes."""

    ranges: Mapping[c.Variable, tuple[int, int]] = MappingProxyType({})

    def value(self, e: c.Expr | None) -> int | None:
        return e.value if isinstance(e, c.Literal) else None

    def shifted(self, e: c.Expr) -> tuple[c.Expr, int] | None:
        """`a + 1`, `1 + a` or `a - 1` as `a` and the amount."""
        if isinstance(e, c.Binary) and e.op in ("+", "-"):
            if (amount := self.value(e.right)) is not None:
                return e.left, amount if e.op == "+" else -amount
            if e.op == "+" and (amount := self.value(e.left)) is not None:
                return e.right, amount
        return None


class Effects:
    def __init__(self, constants: Literals | None = None):
        self.constants = constants or Literals()
        self._statements: dict[c.Statement, Effect] = {}
        self._room = _MOST_SUBSTITUTED
        self._summaries: dict[c.Function, _Summary] = {}

    def of(self, node: c.Expr | c.Statement | None) -> Effect:
        """Of a statement, without the variables that it declares, or of an expression whose value is used."""
        if node is None or isinstance(node, c.Node):
            return self._expression(node) if node else _NOTHING
        if node not in self._statements:
            self._statements[node] = self._statement(node)
        return self._statements[node]

    def of_updates(self, updates: Iterable[c.Expr]) -> Effect:
        return in_sequence(map(self.of_update, updates))

    def of_update(self, e: c.Expr) -> Effect:
        """Of an expression whose value is dropped."""
        return self._assign(e, is_used=False)[1] if isinstance(e, c.Assign) else self._expression(e)

    def _statement(self, s: c.Statement) -> Effect:
        count_step()
        match s:
            case c.Block() if loop := self.counting_loop(s):
                body = self.of(loop)
                inside = frozenset(access for access in body.accesses if access.place.variable is not loop.variable)
                return body._replace(accesses=inside | {Access(Place(loop.variable), "=", loop.values.stop)})
            case c.Block(statements):
                whole = in_sequence(map(self.of, statements))
                if declared := {part.variable for part in statements if isinstance(part, c.Declare)}:
                    outside = (access for access in whole.accesses if access.place.variable not in declared)
                    return whole._replace(accesses=frozenset(outside))
                return whole
            case c.Evaluate(expression):
                return self.of_update(expression)
            case c.Return(value):
                return self._parts(value)._replace(may_return=True)
            case c.Declare(value=part) | c.Assert(test=part):
                return self._parts(part)
            case c.If(test, then, otherwise):
                return in_any_order([self._parts(*test), self.of(then), self.of(otherwise)])
            case c.Loop(test, inner):
                return in_any_order([self._parts(*test), self.of(inner)])
            case c.Each():
                return in_any_order([self.of(s.body)])
            case _:
                assert_never(s)

    def _parts(self, *parts: c.Expr | None) -> Effect:
        return in_any_order([self._expression(part) for part in parts if part])

    def _expression(self, e: c.Expr) -> Effect:
        count_step()
        match e:
            case c.Literal() | c.Deadlock():
                return _NOTHING
            case c.Read() | c.Element() | c.Field():
                return self._touch(e, "read")
            case c.Binary():
                return self._parts(e.left, e.right)
            case c.Logical():
                return self._parts(*e.operands)
            case c.Assign():
                places, effect = self._assign(e, is_used=True)
                return effect.plus(Access(place, "read") for place in places if e.op)
            case c.Constraint():
                clocks = (self._touch(clock, "compare") for clock in (e.left, e.right) if clock)
                return in_any_order([*clocks, self._expression(e.bound)])
            case c.SetClock(target=clock) | c.Rate(clock=clock):
                return in_any_order([self._touch(clock, *self._storing(e.value)), self._expression(e.value)])
            case c.Unary(operand=part) | c.Temporary(value=part) | c.Pay(value=part):
                return self._parts(part)
            case c.Choice():
                return self._parts(e.test, e.then, e.otherwise)
            case c.Aggregate():
                return self._parts(*(part for _, part in e.parts))
            case c.Quantified():
                body = self._parts(e.body)
                return body._replace(accesses=frozenset(_under(e, access) for access in body.accesses))
            case c.At():
                return self._naming(e.owner).plus([Access(Place(LOCATION, owner=e.owner), "read")])
            case c.Call():
                return self._call(e)
            case c.Foreign():
                given = [self._touch(part, "write") for part in e.arguments if not isinstance(part, tuple)]
                return in_any_order(given).plus(Access(Place(LIBRARIES), op) for op in ("read", "write"))
            case _:
                assert_never(e)

    def _naming(self, owner: c.Owner | None) -> Effect:
        return self._parts(*(argument for argument, _ in owner.arguments)) if owner else _NOTHING

    def _storing(self, value: c.Expr) -> tuple[str, int | None]:
        known = self.constants.value(value)
        return "write" if known is None else "=", known

    def _touch(self, e: c.Expr, op: str, operand: int | None = None) -> Effect:
        places, finding = self.places(e)
        return finding.plus(Access(place, op, operand) for place in places)

    def _assign(self, e: c.Assign, *, is_used: bool) -> tuple[list[Place], Effect]:
        """Its target and its effect. Whoever uses its value, or uses it as a place, adds that access."""
        places, finding = self.places(e.target)
        reads, type_ = {Access(place, "read") for place in places}, e.target.type
        operation = None if is_used else _operation(e)
        value = self._expression(operation[1] if operation else e.value)
        how: tuple[str, int | c.Expr | None] = ("write", None) if e.op else self._storing(e.value)
        if is_used or value.written:  # in `n = n || f()`, n decides whether f is called
            value = value.plus(reads if operation and not e.op else ())
        elif isinstance(type_, Int) and len(places) == 1 and reads <= value.accesses:  # as in `n = (n + 1) % 3`
            value = value._replace(accesses=value.accesses - reads)
        elif operation and isinstance(type_, Int) and type_.boolean == (operation[0] in ("|", "&", "||", "&&")):
            how = operation
        effect = in_any_order([finding, value]).plus(Access(place, *how) for place in places)
        if isinstance(e.target, c.Read) and not e.op and not operation:
            effect = Effect(effect.accesses, value.inputs, value.overwritten | {e.target.variable})
        return places, effect

    def places(self, e: c.Expr) -> tuple[list[Place], Effect]:
        """Those that it can name, and what it takes to find out which."""
        match e:
            case c.Read(variable=variable):
                if variable.space is Space.CONSTANT:
                    return [], self._naming(e.owner)
                accesses, inputs, _, _ = self._naming(e.owner)
                return [Place(variable, size(e.type), (), e.owner)], Effect(accesses, inputs | {variable})
            case c.Element():
                assert isinstance(e.base.type, Array)
                (places, finding), indices = self.places(e.base), e.base.type.indices
                base, amount = self._position(e.index)
                step = Step(base, amount - indices.low, len(indices.values), size(e.type))
                return _within(places, step, size(e.type)), in_any_order([finding, self._expression(e.index)])
            case c.Field():
                places, finding = self.places(e.base)
                return _within(places, Step(None, e.offset, size(e.base.type), 1), size(e.type)), finding
            case c.Choice():
                (then, first), (otherwise, second) = self.places(e.then), self.places(e.otherwise)
                return then + otherwise, in_any_order([self._expression(e.test), first, second])
            case c.Assign():
                return ([], self._parts(e)) if e.yields_old else self._assign(e, is_used=True)
            case (
                c.Literal() | c.Temporary() | c.Aggregate() | c.Unary() | c.Binary() | c.Logical() | c.Quantified()
                | c.SetClock() | c.Pay() | c.Call() | c.Foreign() | c.At() | c.Constraint() | c.Rate() | c.Deadlock()
            ):  # fmt: skip
                return [], self._parts(e)
            case _:
                assert_never(e)

    def _position(self, index: c.Expr) -> _Position:
        if (value := self.constants.value(index)) is not None:
            return None, value
        if shifted := self.constants.shifted(index):
            base, amount = self._position(shifted[0])
            return base, amount + shifted[1]
        return index.variable if isinstance(index, c.Read) and not index.owner else index, 0

    def _call(self, e: c.Call) -> Effect:
        body, indexed, referring, steady = self._summary(e.function)
        given = dict(zip(e.function.parameters, e.arguments, strict=True))
        referred, parts = dict[c.Variable, list[Place]](), [self._naming(e.owner)]
        for parameter, argument in given.items():
            if parameter.space is Space.REFERENCE:
                referred[parameter], finding = self.places(argument)
                parts.append(finding)
            else:
                parts.append(self._expression(argument))
        self._room -= len(indexed) + len(referring)
        if is_exact := self._room >= 0:
            positions = {parameter: self._position(given[parameter]) for parameter in steady}
            indexed, referring = (_substituted(accesses, positions) for accesses in (indexed, referring))
        body = body.plus(indexed)
        if e.owner:  # one piece of code serves all the processes that the call can be to, so each must be there
            everyone, own = c.Owner(e.owner.members), [*body.accesses, Access(Place(LOCATION), "read")]
            body = body._replace(accesses=frozenset(a._replace(place=a.place._replace(owner=everyone)) for a in own))
        # A place is evaluated in one process, so in a query's call the whole argument stands for any part of it.
        through_references = (
            Access(_inside(outer, place) if is_exact and not e.owner else outer, op, operand)
            for place, op, operand in referring
            for outer in referred[place.variable]
        )
        return in_any_order([*parts, body]).plus(through_references)._replace(overwritten=body.overwritten)

    def _summary(self, function: c.Function) -> _Summary:
        if function not in self._summaries:
            body = self.of(function.body)
            written = body.written
            copied = (p for p in function.parameters if p.space is Space.LOCAL and p not in written)
            steady = [p for p in copied if isinstance(p.type, Int) and not p.type.boolean]
            shared = frozenset(access for access in body.accesses if access.place.variable.space is not Space.LOCAL)
            referring = frozenset(access for access in shared if access.place.variable.space is Space.REFERENCE)
            indexed = frozenset(a for a in shared - referring if any(step.base in steady for step in a.place.path))
            effect = Effect(shared - referring - indexed, body.inputs, body.overwritten)
            self._summaries[function] = _Summary(effect, indexed, referring, steady)
        return self._summaries[function]

    def steady_parameters(self, function: c.Function) -> list[c.Variable]:
        """The integers that keep the value of their argument."""
        return self._summary(function).steady

    def counting_loop(self, block: c.Block) -> c.Each | None:
        """`for (i = 0; i < N; i++)` as a loop over a range, if `i` is a function's own and the body leaves it alone."""
        match block.statements:
            case (
                c.Block((c.Evaluate(c.Assign(target=c.Read(variable=counter), value=start, op=None)),)),
                c.Loop(
                    (c.Binary(op="<" | "<=" as op, left=c.Read(variable=tested), right=end),),
                    c.Block((body, c.Block((c.Evaluate(c.Assign(target=c.Read(variable=stepped)) as step),)))),
                    True,
                ),
            ) if counter is tested is stepped and counter.space is Space.LOCAL:
                first, last, type_ = self.constants.value(start), self.constants.value(end), counter.type
                how = _operation(step)
                if first is None or last is None or not how or (how[0], self.constants.value(how[1])) != ("+", 1):
                    return None
                stop = last + (op == "<=")
                fits = isinstance(type_, Int) and not type_.boolean and type_.low <= first < stop <= type_.high
                if fits and counter not in self.of(body).written:
                    return c.Each(counter, range(first, stop), body)
        return None


def _operation(e: c.Assign) -> tuple[str, c.Expr] | None:
    """Of `n += e` or `n = n + e`, and their kin."""
    if e.op:
        return e.op, e.value
    match e.target, e.value:
        case c.Read(variable=target), (
            c.Binary(op=op, left=c.Read(variable=read), right=operand)
            | c.Logical(op=op, operands=(c.Read(variable=read), operand))
        ) if read is target:
            return op, operand
    return None


def _within(places: list[Place], step: Step, width: int) -> list[Place]:
    return [Place(place.variable, width, (*place.path, step), place.owner) for place in places]


def _inside(outer: Place, inner: Place) -> Place:
    """A part of a reference parameter, as a part of its argument."""
    return Place(outer.variable, inner.width, outer.path + inner.path, outer.owner, inner.quantified)


def _substituted(accesses: Iterable[Access], positions: Mapping[c.Variable, _Position]) -> frozenset[Access]:
    """With the arguments in the place of the parameters in their indices."""

    def moved(step: Step) -> Step:
        count_step()
        if not isinstance(step.base, c.Variable) or step.base not in positions:
            return step
        base, amount = positions[step.base]
        return step._replace(base=base, amount=step.amount + amount)

    return frozenset(a._replace(place=a.place._replace(path=tuple(map(moved, a.place.path)))) for a in accesses)


def _under(e: c.Quantified, access: Access) -> Access:
    place = access.place
    in_path = any(step.base is e.variable or isinstance(step.base, c.Node) for step in place.path)
    if in_path or (place.owner and place.owner.arguments):
        return access._replace(place=place._replace(quantified=(*place.quantified, (e.variable, e.values))))
    return access
