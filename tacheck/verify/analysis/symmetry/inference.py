"""Gives every integer in a model's text a sort, so that renaming the values of one sort commutes with each operation.

Copying, comparing for equality, indexing and adding a constant keep values in one sort. Anything else makes the sort
PLAIN. Nothing is polymorphic: a function or a variable that also serves for numbers makes numbers of all that it meets.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import assert_never

from tacheck.base.stopping import count_step
from tacheck.model import code as c
from tacheck.model.network import Edge, Template
from tacheck.model.types import Array, Int, Struct, Type, leaves, size
from tacheck.verify.analysis.effects import Effects
from tacheck.verify.analysis.symmetry.constants import Constants
from tacheck.verify.analysis.symmetry.sorts import PLAIN, Row, Shape, Sorts, Term, cells, fields, terms


def _flattened(type_: Type, e: c.Expr) -> Iterator[tuple[Type, c.Expr]]:
    if isinstance(e, c.Aggregate):
        for part in e.parts:
            yield from _flattened(*part)
    else:
        yield type_, e


class Inference:
    def __init__(self, effects: Effects, constants: Constants):
        self.effects, self.constants, self.sorts = effects, constants, Sorts()
        self.shapes: dict[c.Variable, Shape] = {}
        self.selects: dict[Edge, list[Term]] = {}
        self.families: dict[tuple[c.Instance, ...], list[tuple[Term, range]]] = {}  # the arguments of P(i, j)
        self.named: set[c.Instance] = set()
        # These visit a sort's values in order. A loop comes with the type that its function returns.
        self.quantifiers: list[tuple[Term, c.Quantified]] = []
        self.loops: list[tuple[Term, c.Each, Type]] = []
        self.sums: set[Term] = set()  # each `a + 1` and its `a`. A value that overflows there cannot be renamed
        self._results: dict[c.Function, Shape] = {}

    def add_template(self, template: Template) -> None:
        for edge in template.edges:
            if edge.selects:
                self.selects[edge] = [self._bound(*select) for select in edge.selects]
            if edge.guard:
                self._test(edge.guard)
            for e in filter(None, (edge.channel, *edge.effects)):
                self._shape(e)
        for location in template.locations:
            if location.invariant:
                self._test(location.invariant)

    def add_predicate(self, e: c.Expr) -> None:
        self._number(e)

    def _bound(self, variable: c.Variable, values: range) -> Term:
        """A slice can bind one name several times, each to other values."""
        term = self.shapes.setdefault(variable, self.sorts.fresh())
        assert isinstance(term, Term)
        self.sorts.cut(term, values.start, values.stop)
        return term

    def _variable(self, variable: c.Variable) -> Shape:
        if variable not in self.shapes:
            self.shapes[variable] = self.sorts.declare(variable.type)
        return self.shapes[variable]

    def _constant(self, value: int) -> Term:
        self.sorts.pin(term := self.sorts.fresh(), value)
        return term

    def _term(self, e: c.Expr) -> Term:
        term = self._shape(e)
        assert isinstance(term, Term)
        return term

    def _number(self, *parts: c.Expr | None) -> None:
        for e in parts:
            if e and not isinstance(e, c.Literal) and (term := self._term(e)) is not PLAIN:
                self.sorts.unify(term, PLAIN)

    def _test(self, e: c.Expr) -> None:
        if (term := self._term(e)) is not PLAIN:
            self.sorts.pin(term, 0)

    def _store(self, target: Shape, type_: Type, value: Shape) -> None:
        if isinstance(type_, Array):
            assert isinstance(target, Row) and isinstance(value, Row)
            self.sorts.unify(target.position, value.position)
            self._store(target.element, type_.element, value.element)
        elif isinstance(type_, Struct):
            assert isinstance(target, dict) and isinstance(value, dict)
            for offset, field in fields(type_):
                self._store(target[offset], field, value[offset])
        elif isinstance(type_, Int) and type_.boolean:
            assert isinstance(value, Term)
            self.sorts.pin(value, 0)
        else:
            self.sorts.unify(target, value)

    def _fill(self, shape: Shape, value: int) -> None:
        for term in terms(shape, positions=False):
            self.sorts.pin(term, value)

    def _owner(self, owner: c.Owner | None) -> None:
        if owner and not owner.arguments:
            self.named.update(owner.members)
        elif owner:
            fresh = [(self.sorts.among(type_.values), type_.values) for _, type_ in owner.arguments]
            known = self.families.setdefault(owner.members, fresh)
            for (argument, _), (term, _) in zip(owner.arguments, known, strict=True):
                self.sorts.unify(self._term(argument), term)

    def _shape(self, e: c.Expr) -> Shape:
        count_step()
        match e:
            case c.Literal():
                return self._constant(e.value)
            case c.Read():
                self._owner(e.owner)
                value = self.constants.of(e.variable)
                return self._variable(e.variable) if value is None else self._constant(value)
            case c.Element():
                row = self._shape(e.base)
                assert isinstance(row, Row) and isinstance(e.base.type, Array)
                self.sorts.unify(self._term(e.index), row.position.plus(e.base.type.indices.low))
                return row.element
            case c.Field():
                struct = self._shape(e.base)
                assert isinstance(struct, dict)
                return struct[e.offset] if size(e.type) else self.sorts.declare(e.type)
            case c.Temporary():
                self._store(shape := self.sorts.declare(e.type), e.type, self._shape(e.value))
                return shape
            case c.Aggregate():
                return self._aggregate(e)
            case c.Unary():
                (self._test if e.op == "!" else self._number)(e.operand)
            case c.Binary():
                return self._binary(e)
            case c.Logical():
                for operand in e.operands:
                    self._test(operand)
            case c.Choice():
                self._test(e.test)
                self.sorts.unify(shape := self._shape(e.then), self._shape(e.otherwise))
                return shape
            case c.Quantified():
                self.quantifiers.append((self._bound(e.variable, e.values), e))
                (self._number if e.op == "sum" else self._test)(e.body)
            case c.Assign() if e.op:
                self._number(e.target, e.value)
            case c.Assign():
                self._store(shape := self._shape(e.target), e.target.type, self._shape(e.value))
                return shape
            case c.SetClock():
                self._number(e.target, e.value)
            case c.Pay():
                self._number(e.value)
            case c.Call():
                return self._call(e)
            case c.Foreign():
                for argument in c.children(e):
                    assert isinstance(argument, c.Read)
                    for term in terms(self._shape(argument)):
                        self.sorts.unify(term, PLAIN)
            case c.At():
                self._owner(e.owner)
            case c.Constraint():
                self._number(e.left, e.right, e.bound)
            case c.Rate():
                self._number(e.clock, e.value)
            case c.Deadlock():
                pass
            case _:
                assert_never(e)
        return PLAIN

    def _binary(self, e: c.Binary) -> Term:
        if e.op in ("==", "!="):
            self.sorts.unify(self._shape(e.left), self._shape(e.right))
            return PLAIN
        if shifted := self.constants.shifted(e):
            operand = self._term(shifted[0])
            self.sums |= {operand, term := operand.plus(shifted[1])}
            return term
        if e.op in ("<", "<=", ">=", ">"):
            for side, other, below in ((e.left, e.right, ("<", ">=")), (e.right, e.left, (">", "<="))):
                if (value := self.constants.value(other)) is not None:
                    self.sorts.cut(self._term(side), value + (e.op not in below))
                    return PLAIN
        self._number(e.left, e.right)
        return PLAIN

    def _aggregate(self, e: c.Aggregate) -> Shape:
        """A list in braces fixes the order of an array's indices, unless it has one constant throughout."""
        shape, parts = self.sorts.declare(e.type), list(_flattened(e.type, e))
        values = {self.constants.value(part) for _, part in parts}
        if len(values) == 1 and (value := values.pop()) is not None:
            self._fill(shape, value)
            return shape
        given = [self._shape(part) for _, part in parts]
        for position in (term for part in (shape, *given) for term in terms(part, values=False)):
            self.sorts.unify(position, PLAIN)
        sources = (cell.term for part in given for cell in cells(part))
        for cell, (_, leaf), source in zip(cells(shape), leaves(e.type), sources, strict=True):
            self._store(cell.term, leaf, source)
        return shape

    def _call(self, e: c.Call) -> Shape:
        self._owner(e.owner)
        function = e.function
        for parameter, argument in zip(function.parameters, e.arguments, strict=True):
            self._store(self._variable(parameter), parameter.type, self._shape(argument))
        if function not in self._results:
            self._results[function] = self.sorts.declare(function.result)
            self._run(function.body, function)
        return self._results[function]

    def _run(self, s: c.Statement, function: c.Function) -> None:
        match s:
            case c.Block() if loop := self.effects.counting_loop(s):
                # Outside the body, the counter is a number.
                self.sorts.unify(outside := self._variable(loop.variable), PLAIN)
                del self.shapes[loop.variable]
                self._run(loop, function)
                self.shapes[loop.variable] = outside
            case c.Block():
                for statement in s.statements:
                    self._run(statement, function)
            case c.Evaluate():
                self._shape(s.expression)
            case c.Declare(variable, value):
                if value:
                    self._store(self._variable(variable), variable.type, self._shape(value))
                else:
                    self._fill(self._variable(variable), 0)
            case c.If() | c.Loop():
                for effect in s.test[:-1]:
                    self._shape(effect)
                self._test(s.test[-1])
                for branch in (s.then, s.otherwise) if isinstance(s, c.If) else (s.body,):
                    self._run(branch, function)
            case c.Each():
                self.loops.append((self._bound(s.variable, s.values), s, function.result))
                self._run(s.body, function)
            case c.Return():
                if s.value:
                    self._store(self._results[function], function.result, self._shape(s.value))
            case c.Assert():
                self._test(s.test)
            case _:
                assert_never(s)
