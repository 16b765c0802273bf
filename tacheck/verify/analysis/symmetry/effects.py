"""What code reads and writes, exactly enough to tell `a[i]` from `a[j]`, and counting from overwriting."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from tacheck.base.stopping import count_step
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.types import Array, Int, Other
from tacheck.verify.analysis.symmetry.constants import Constants

# A position in an array or struct: a variable plus an amount, an amount alone, or None for anything else.
Step = tuple[c.Variable | None, int] | None


class Place(NamedTuple):
    variable: c.Variable
    path: tuple[Step, ...] = ()


class Access(NamedTuple):
    """`op` is "read", "write", "=" for writing the constant `operand`, or the operator of `place op= operand`."""

    place: Place
    op: str
    operand: int | c.Expr | None = None


_LIBRARIES = Place(c.Variable(None, "libraries", Other.VOID, Space.STATE))  # whatever they keep from call to call


def _writes(accesses: Iterable[Access]) -> set[c.Variable]:
    return {access.place.variable for access in accesses if access.op != "read"}


def _plus(step: Step, amount: int) -> Step:
    return step and (step[0], step[1] + amount)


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


class Effects:
    def __init__(self, constants: Constants):
        self.constants = constants
        self._statements: dict[c.Statement, set[Access]] = {}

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
                if fits and counter not in _writes(self.of_statement(body)):
                    return c.Each(counter, range(first, stop), body)
        return None

    def steady_parameters(self, function: c.Function) -> list[c.Variable]:
        """The integers that keep the value of their argument."""
        written = _writes(self.of_statement(function.body))
        copied = (p for p in function.parameters if p.space is Space.LOCAL and p not in written)
        return [p for p in copied if isinstance(p.type, Int) and not p.type.boolean]

    def of_statement(self, s: c.Statement) -> set[Access]:
        """Without the variables that it declares."""
        if s not in self._statements:
            self._statements[s] = self._statement(s)
        return self._statements[s]

    def _statement(self, s: c.Statement) -> set[Access]:
        if isinstance(s, c.Evaluate):
            return self.of_update(s.expression)
        if isinstance(s, c.Block) and (loop := self.counting_loop(s)):
            inside = {access for access in self.of_statement(loop.body) if access.place.variable is not loop.variable}
            return inside | {Access(Place(loop.variable), "=", loop.values.stop)}
        parts = c.children(s)
        declared = {part.variable for part in parts if isinstance(part, c.Declare)}
        return {access for part in parts for access in self._any(part) if access.place.variable not in declared}

    def _any(self, node: c.Expr | c.Statement) -> set[Access]:
        return self.of(node) if isinstance(node, c.Node) else self.of_statement(node)

    def of_update(self, e: c.Expr) -> set[Access]:
        """Of an expression whose value is dropped."""
        if isinstance(e, c.Assign) and (how := _operation(e)) and not _writes(operand := self.of(how[1])):
            assert isinstance(e.target.type, Int)
            if e.target.type.boolean == (how[0] in ("|", "&", "||", "&&")):
                return operand | self._touch(e.target, *how)
        return self.of(e)

    def of(self, e: c.Expr) -> set[Access]:
        count_step()
        match e:
            case c.Read() | c.Element() | c.Field():
                return self._touch(e, "read")
            case c.Assign(target=target) | c.SetClock(target=target) | c.Rate(clock=target):
                value = None if isinstance(e, c.Assign) and e.op else self.constants.value(e.value)
                return self.of(e.value) | self._touch(target, "write" if value is None else "=", value)
            case c.Constraint():
                return self.of(e.bound).union(*(self.places(clock)[1] for clock in (e.left, e.right) if clock))
            case c.Call():
                return self._call(e)
            case c.Foreign():
                copies = (argument.variable for argument in e.arguments if isinstance(argument, c.Read))
                return {Access(place, "write") for place in (_LIBRARIES, *map(Place, copies))}
        return {access for part in c.children(e) for access in self._any(part)}

    def _touch(self, e: c.Expr, op: str, operand: int | c.Expr | None = None) -> set[Access]:
        places, accesses = self.places(e)
        return accesses | {Access(place, op, operand) for place in places}

    def places(self, e: c.Expr) -> tuple[list[Place], set[Access]]:
        """Those that it can name, and what it takes to find out which."""
        match e:
            case c.Read():
                arguments = {access for part in c.children(e) for access in self._any(part)} if e.owner else set()
                return [] if e.variable.space is Space.CONSTANT else [Place(e.variable)], arguments
            case c.Element() | c.Field():
                places, accesses = self.places(e.base)
                if isinstance(e, c.Field):
                    step: Step = (None, e.offset)
                else:
                    assert isinstance(e.base.type, Array)
                    step, accesses = _plus(self._step(e.index), -e.base.type.indices.low), accesses | self.of(e.index)
                return [Place(variable, (*path, step)) for variable, path in places], accesses
            case c.Choice():
                (then, first), (otherwise, second) = self.places(e.then), self.places(e.otherwise)
                return then + otherwise, self.of(e.test) | first | second
            case c.Assign(yields_old=False):
                places, accesses = self.places(e.target)
                return places, accesses | self.of(e.value) | {Access(place, "write") for place in places}
        return [], self.of(e)

    def _step(self, e: c.Expr) -> Step:
        if (value := self.constants.value(e)) is not None:
            return None, value
        if shifted := self.constants.shifted(e):
            return _plus(self._step(shifted[0]), shifted[1])
        return (e.variable, 0) if isinstance(e, c.Read) and not e.owner else None

    def _call(self, e: c.Call) -> set[Access]:
        found = {access for argument, _ in (e.owner.arguments if e.owner else ()) for access in self.of(argument)}
        given = dict(zip(e.function.parameters, e.arguments, strict=True))
        steps = {parameter: self._step(given[parameter]) for parameter in self.steady_parameters(e.function)}
        referred: dict[c.Variable, list[Place]] = {}
        for parameter, argument in given.items():
            is_shared = parameter.space is Space.REFERENCE
            referred[parameter], accesses = self.places(argument) if is_shared else ([], self.of(argument))
            found |= accesses
        for (variable, path), op, operand in self.of_statement(e.function.body):
            if variable.space is not Space.LOCAL:
                rest = [_plus(steps[s[0]], s[1]) if s and s[0] and s[0] in steps else s for s in path]
                for outer in referred.get(variable, [Place(variable)]):
                    found.add(Access(Place(outer.variable, (*outer.path, *rest)), op, operand))
        return found
