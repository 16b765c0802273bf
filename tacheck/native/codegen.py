"""Generates the code of a model's expressions and functions.

A template's code is generated once, for all its processes: `%member` says which one runs it. Integers live in memory
as i32 cells and are computed with as i64. A clock or a channel is its number.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import assert_never

from tacheck.base.stopping import count_step
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.network import Network
from tacheck.model.types import (
    BOOL,
    INT32_MAX,
    INT32_MIN,
    Array,
    Int,
    Other,
    Struct,
    Type,
    innermost,
    is_numbered,
    leaves,
    size,
)
from tacheck.native.kernel.model import FAILED
from tacheck.native.values import COMPARISONS, Arithmetic, Tables, Value, constant, of_type

CONTEXT = ("ptr %frame", "ptr %cells", "i64 %member")
_INTRINSICS = """declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)"""
_MOST_TO_OPTIMISE = 100_000  # characters of a function without loops: the time that it takes grows with their square


class Module:
    """`sites` numbers the clock constraints and assignments. The text holds no address, so its code can be cached."""

    cell_bytes = 4

    def __init__(self, network: Network, sites: dict[c.Constraint | c.SetClock, int]):
        self.network, self.sites = network, sites
        self.tables = Tables(self.cell_bytes)
        self.constants = network.constants
        self.imported: dict[str, None] = {}
        self._bodies: dict[tuple[str, str], str] = {}
        self._functions: dict[c.Function, str] = {}
        self._constant_tables: dict[tuple[tuple[int, ...], int], str] = {}
        self.member_numbers = {p.slot: number for own in network.templates.values() for number, p in enumerate(own)}

    def define(self, text: str, linkage: str = "") -> str:
        """Equal functions, as the guards of a large model often are, are compiled once."""
        return self._bodies.setdefault((linkage, text), f"f{len(self._bodies)}")

    def constant_table(self, starts: tuple[int, ...], cells: int) -> str:
        """A table of that many of the network's constants from each start."""
        if (starts, cells) not in self._constant_tables:
            numbers = [number for start in starts for number in self.constants[start : start + cells]]
            self._constant_tables[starts, cells] = self.tables.name(numbers)
        return self._constant_tables[starts, cells]

    def code(self, members: Sequence[c.Instance], parameters: Sequence[str]) -> Code:
        return Code(self, members, parameters)

    def function(self, function: c.Function, members: Sequence[c.Instance]) -> str:
        if function not in self._functions:
            parameters = [f"{'i64' if _by_value(p) else 'ptr'} %p{n}" for n, p in enumerate(function.parameters)]
            code = self.code(members, [*parameters, "ptr %result"])
            code.define(function)
            self._functions[function] = self.define(code.text(), "internal ")
        return self._functions[function]

    def text(self) -> str:
        functions = [f"define {linkage}i64 @{name}{text}" for (linkage, text), name in self._bodies.items()]
        return "\n".join([_INTRINSICS, *self.imported, *self.tables.definitions(), *functions])


def _by_value(parameter: c.Variable) -> bool:
    return is_numbered(parameter.type) or (parameter.space is Space.LOCAL and isinstance(parameter.type, Int))


class Code(Arithmetic):
    """One function, run by one of `members`."""

    def __init__(self, module: Module, members: Sequence[c.Instance], parameters: Sequence[str]):
        super().__init__([*CONTEXT, *parameters], module.tables, module.network.overflows)
        self.module, self.members = module, members
        self.pointers: dict[c.Variable, str] = {}
        self.known: dict[c.Variable, Value] = {}
        self.result: Type = Other.VOID
        self._loops = 0  # around the code that is being generated
        self._has_loops = False

    def text(self) -> str:
        text = super().text()
        is_worth_it = self._has_loops or len(text) <= _MOST_TO_OPTIMISE
        return text if is_worth_it else text.replace("{", "noinline optnone {", 1)

    def site(self, node: c.Constraint | c.SetClock) -> int:
        return self.module.sites.setdefault(node, len(self.module.sites))

    # Places

    def _who(self, owner: c.Owner | None) -> tuple[Sequence[c.Instance], Value]:
        if owner is None:
            return self.members, Value("%member")
        index = constant(0)
        for argument, type_ in owner.arguments:
            position = self.calculate(
                "-", self.within(self.value(argument), type_.low, type_.high), constant(type_.low)
            )
            index = self.calculate("+", self.calculate("*", index, constant(len(type_.values))), position)
        return owner.members, index

    def _address(self, e: c.Read) -> Value:
        members, index = self._who(e.owner)
        if e.variable.address is not None:
            return constant(e.variable.address)
        return self.look_up([member.addresses[e.variable] for member in members], index)

    def _constant(self, e: c.Read) -> str:
        members, index = self._who(e.owner)
        addresses = [m.address_of(e.variable) for m in members] if e.variable.address is None else [e.variable.address]
        cells = size(e.variable.type)
        offsets = {address: number * cells for number, address in enumerate(dict.fromkeys(addresses))}
        table = self.module.constant_table(tuple(offsets), cells)
        return self.offset(table, self.look_up([offsets[address] for address in addresses], index))

    def _distance(self, e: c.Element) -> Value:
        assert isinstance(e.base.type, Array)
        low, high, *_ = e.base.type.indices
        index = self.calculate("-", self.within(self.value(e.index), low, high), constant(low))
        return self.calculate("*", index, constant(size(e.type)))

    def pointer(self, e: c.Expr) -> str:
        match e:
            case c.Read(variable=variable):
                if variable in self.known:  # a bound name, passed as a const reference
                    cell = self.out.slot(self.cell)
                    self._put(cell, self.known[variable])
                    return cell
                if variable in self.pointers:
                    return self.pointers[variable]
                return self.offset("%cells", self._address(e)) if variable.space is Space.STATE else self._constant(e)
            case c.Element():
                base = self.pointer(e.base)
                return self.offset(base, self._distance(e))
            case c.Field():
                return self.offset(self.pointer(e.base), e.offset)
            case c.Choice():
                return self._choice(e, "ptr").text
            case c.Assign():
                self._assign(e, target := self.pointer(e.target))
                return target
            case c.Temporary():
                cells = self.out.slot(self.cell, max(size(e.type), 1))
                self.fill(cells, e.type, e.value)
                return cells
            case c.Call():
                cells = self.out.slot(self.cell, max(size(e.type), 1))
                self._call(e, cells)
                return cells
        raise AssertionError(f"{e} has no address")

    def _bytes(self, type_: Type) -> int:
        return self.tables.cell_bytes * size(type_)

    def _put(self, pointer: str, value: Value) -> None:
        narrow = value.text if self.cell == "i64" else self.out.value(f"trunc i64 {value} to {self.cell}")
        self.out.do(f"store {self.cell} {narrow}, ptr {pointer}")

    def _store(self, pointer: str, value: Value, logged: bool) -> None:
        if not logged:
            self._put(pointer, value)
        elif not self._loops:
            self.hook("write", "%frame", pointer, value)
        else:
            # A loop over an array tends to leave most of it as it is, and then there is nothing to log, pack or undo.
            same = self.out.label()
            self.out.leave_if(self.out.compare("eq", self.read(pointer), value.text), same)
            self.hook("write", "%frame", pointer, value)
            self.out.start(same)

    @contextmanager
    def _loop(self) -> Iterator[None]:
        self._loops, self._has_loops = self._loops + 1, True
        yield
        self._loops -= 1

    def fit(self, value: Value, type_: Int) -> Value:
        if type_.boolean and not 0 <= value.low <= value.high <= 1:
            return self.as_truth(self.out.compare("ne", value.text, 0))
        return self.within(value, type_.low, type_.high)

    def fill(self, pointer: str, type_: Type, e: c.Expr, logged: bool = False) -> None:
        """Store the value of `e` as a `type_`."""
        if isinstance(type_, Int):
            self._store(pointer, self.fit(self.value(e), type_), logged)
        elif isinstance(e, c.Aggregate):
            offset = 0
            for part_type, part in e.parts:
                self.fill(self.offset(pointer, offset), part_type, part)
                offset += size(part_type)
        else:
            self._copy(pointer, type_, e, logged)

    def _copy(self, pointer: str, type_: Type, e: c.Expr, logged: bool) -> None:
        source, fits = self.pointer(e), e.type == type_
        if fits and not logged:
            count = self._bytes(type_)
            self.out.do(f"call void @llvm.memmove.p0.p0.i64(ptr {pointer}, ptr {source}, i64 {count}, i1 0)")
            return
        with self.out.counting(0, size(type_)) as (index, _, _), self._loop():
            cell = Value(self.read(self.offset(source, Value(index))))
            self._store(
                self.offset(pointer, Value(index)), cell if fits else self._fit_leaf(cell, type_, index), logged
            )

    def _fit_leaf(self, cell: Value, type_: Type, index: str) -> Value:
        types = [leaf for _, leaf in leaves(innermost(type_)) if isinstance(leaf, Int)]
        which = self.out.value(f"urem i64 {index}, {len(types) or 1}")
        boolean, low, high = (
            self.look_up(column or [0], Value(which)).text
            for column in ([t.boolean + 0 for t in types], [t.low for t in types], [t.high for t in types])
        )
        fitted = self.out.choose(self.out.compare("ne", boolean, 0), self.fit(cell, BOOL).text, cell.text)
        self.fail_if(self.out.compare("slt", fitted, low))
        self.fail_if(self.out.compare("sgt", fitted, high))
        return Value(fitted)

    # Expressions

    def value(self, e: c.Expr) -> Value:
        count_step()
        out = self.out
        match e:
            case c.Literal():
                return constant(e.value)
            case c.Read() | c.Element() | c.Field() | c.Temporary():
                return self._load(e)
            case c.Binary() if isinstance(e.left.type, Int):
                return self.calculate(e.op, self.value(e.left), self.value(e.right), e.span if e.wraps else None)
            case c.Unary(op="-" | "abs"):
                operand = self.value(e.operand)
                negated = self._unchecked("-", constant(0), operand)
                exact = self._unchecked(">?", negated, operand) if e.op == "abs" else negated
                return self.narrowed(exact, e.span if e.wraps else None)
            case c.Quantified(op="sum"):
                return self._sum(e)
            case (
                c.Binary()
                | c.Unary()
                | c.Logical()
                | c.Quantified()
                | c.At()
                | c.Constraint()
                | c.Rate()
                | c.Deadlock()
            ):
                yes, no = out.label(), out.label()
                self.branch(e, yes, no)
                return Value(out.truth(yes, no), 0, 1)
            case c.Choice():
                return self._choice(e, "i64")
            case c.Assign():
                return self._assign(e, self.pointer(e.target))
            case c.SetClock():
                clock, value = self.value(e.target), self.within(self.value(e.value), 0, INT32_MAX)
                self.hook("set_clock", "%frame", clock, value, self.site(e))
                return value
            case c.Pay():
                self.add_to_frame("paid", value := self.within(self.value(e.value), 0, INT32_MAX))
                return value
            case c.Call():
                result = self._call(e, "null")
                return of_type(result, e.type) if isinstance(e.type, Int) else constant(0)
            case c.Foreign():
                from tacheck.native.foreign import call  # few models have a library

                return call(self, e, self.pointer)
            case c.Aggregate():
                raise AssertionError("a list in braces has no integer value")
            case _:
                assert_never(e)

    def _sum(self, e: c.Quantified) -> Value:
        out, total, count = self.out, self.out.slot(), len(e.values)
        out.do(f"store i64 0, ptr {total}")
        with self.each(e):
            term = self.value(e.body)
            low, high = min(term.low, 0) * (count - 1), max(term.high, 0) * (count - 1)
            before = (low, high) if INT32_MIN <= low <= high <= INT32_MAX else ()
            added = self.calculate("+", Value(out.value(f"load i64, ptr {total}"), *before), term, e.span)
            out.do(f"store i64 {added}, ptr {total}")
        return Value(out.value(f"load i64, ptr {total}"), min(added.low, 0), max(added.high, 0))

    def _load(self, e: c.Read | c.Element | c.Field | c.Temporary) -> Value:
        if isinstance(e, c.Read) and e.variable in self.known:
            return self.known[e.variable]
        if is_numbered(e.type):
            if isinstance(e, c.Element):
                return self.calculate("+", self.value(e.base), self._distance(e))
            if isinstance(e, c.Field):
                return self.calculate("+", self.value(e.base), constant(e.offset))
            assert isinstance(e, c.Read)
            return self._address(e)
        if not isinstance(e.type, Int):  # a statement such as `f();` whose value is a struct
            self.pointer(e)
            return constant(0)
        if isinstance(e, c.Read) and e.variable.space is Space.CONSTANT:
            members, index = self._who(e.owner)
            addresses = [member.address_of(e.variable) for member in members]
            return self.look_up([self.module.constants[address] for address in addresses], index)
        return of_type(self.read(self.pointer(e)), e.type)

    def _choice(self, e: c.Choice, type_: str) -> Value:
        out, values = self.out, []
        result, yes, no, done = out.slot(type_), out.label(), out.label(), out.label()
        self.branch(e.test, yes, no)
        for label, branch in ((yes, e.then), (no, e.otherwise)):
            out.start(label)
            values.append(Value(self.pointer(branch)) if type_ == "ptr" else self.value(branch))
            out.do(f"store {type_} {values[-1]}, ptr {result}")
            out.jump(done)
        out.start(done)
        low, high = min(value.low for value in values), max(value.high for value in values)
        return Value(out.value(f"load {type_}, ptr {result}"), low, high)

    def _assign(self, e: c.Assign, pointer: str) -> Value:
        type_ = e.target.type
        logged = any(variable.space is not Space.LOCAL for variable in c.roots(e.target))
        if not isinstance(type_, Int):
            self.fill(pointer, type_, e.value, logged)
            return constant(0)
        new = old = self.value(e.value)
        if e.op:
            old = of_type(self.read(pointer), type_)
            new = self.calculate(e.op, old, new, e.span)
        new = self.fit(new, type_)
        self._store(pointer, new, logged)
        return old if e.yields_old else new

    @contextmanager
    def each(self, e: c.Quantified | c.Each) -> Iterator[str]:
        """Gives the label that goes on with the next value."""
        with self.out.counting(e.values.start, e.values.stop) as (index, onward, _), self._loop():
            self.obey_stop()
            self.known[e.variable] = Value(index, e.values.start, e.values.stop - 1)
            yield onward

    def branch(self, e: c.Expr, yes: str, no: str) -> None:
        out = self.out
        match e:
            case c.Unary(op="!"):
                self.branch(e.operand, no, yes)
            case c.Logical():
                for operand in e.operands:
                    onward = out.label()
                    self.branch(operand, *((onward, no) if e.op == "&&" else (yes, onward)))
                    out.start(onward)
                out.jump(yes if e.op == "&&" else no)
            case c.Quantified(op="forall" | "exists"):
                with self.each(e) as onward:
                    self.branch(e.body, *((onward, no) if e.op == "forall" else (yes, onward)))
                out.jump(yes if e.op == "forall" else no)
            case c.Binary() if not isinstance(e.left.type, Int):
                left, right = self.pointer(e.left), self.pointer(e.right)
                with out.counting(0, size(e.left.type)) as (index, _, _):
                    a, b = (self.read(self.offset(side, Value(index))) for side in (left, right))
                    out.leave_if(out.compare("ne", a, b), no)
                out.jump(yes)
            case c.Binary() if e.op in COMPARISONS:
                out.branch(out.compare(COMPARISONS[e.op], self.value(e.left).text, self.value(e.right).text), yes, no)
            case c.At():
                members, member = self._who(e.owner)
                slot = self.look_up([process.slot for process in members], member)
                out.branch(out.compare("eq", self.read(self.offset("%cells", slot)), e.location), yes, no)
            case c.Constraint() | c.Rate() | c.Deadlock():
                self.timed(e, yes, no)
            case _:
                out.branch(out.compare("ne", self.value(e).text, 0), yes, no)

    def timed(self, e: c.Constraint | c.Rate | c.Deadlock, yes: str, no: str) -> None:
        """A model only collects its constraints, for the kernel to make a window of. A query asks about one delay."""
        if isinstance(e, c.Deadlock):
            answer = self.hook("deadlocked", "%frame", int(e.negated))
        elif isinstance(e, c.Rate):
            answer = self.hook("set_rate", "%frame", self.value(e.clock), self.within(self.value(e.value), 0, 1))
        else:
            zero = constant(len(self.module.network.clocks) + 1)
            left, right = (self.value(clock) if clock else zero for clock in (e.left, e.right))
            answer = self.hook(
                "constrain" if self.members else "holds", "%frame", left, right, self.value(e.bound), self.site(e)
            )
        if self.members:
            self.out.jump(yes)
        else:
            self.out.branch(self.out.compare("ne", answer, 0), yes, no)

    # Functions

    def _call(self, e: c.Call, result: str) -> str:
        members, member = self._who(e.owner)
        if e.owner:
            member = self.look_up([self.module.member_numbers[process.slot] for process in members], member)
            network = self.module.network
            members = network.templates[network.by_slot[members[0].slot].template]
        arguments = ["ptr %frame", "ptr %cells", f"i64 {member}"]
        for parameter, argument in zip(e.function.parameters, e.arguments, strict=True):
            if not _by_value(parameter):
                arguments.append(f"ptr {self.pointer(argument)}")
            else:
                value = self.value(argument)
                arguments.append(f"i64 {self.fit(value, parameter.type) if isinstance(parameter.type, Int) else value}")
        name = self.module.function(e.function, members)
        returned = self.out.value(f"call i64 @{name}({', '.join(arguments)}, ptr {result})")
        self.fail_if(self.out.compare("eq", returned, FAILED))
        return returned

    def define(self, function: c.Function) -> None:
        self.result = function.result
        self.obey_stop()
        for number, parameter in enumerate(function.parameters):
            if is_numbered(parameter.type):
                self.known[parameter] = Value(f"%p{number}")
            elif _by_value(parameter):
                self.pointers[parameter] = self.out.slot(self.cell)
                self._put(self.pointers[parameter], Value(f"%p{number}"))
            else:
                self.pointers[parameter] = f"%p{number}"
        self.run(function.body)

    def _test(self, expressions: Sequence[c.Expr], yes: str, no: str) -> None:
        for expression in expressions[:-1]:
            self.value(expression)
        self.branch(expressions[-1], yes, no)

    def run(self, s: c.Statement) -> None:
        count_step()
        out = self.out
        match s:
            case c.Block():
                for statement in s.statements:
                    self.run(statement)
            case c.Evaluate():
                self.value(s.expression)
            case c.Declare(variable, value):
                cells = self.pointers[variable] = out.slot(self.cell, max(size(variable.type), 1))
                if value:
                    self.fill(cells, variable.type, value)
                elif isinstance(variable.type, Int):
                    self._put(cells, constant(0))
                else:
                    count = self._bytes(variable.type)
                    out.do(f"call void @llvm.memset.p0.i64(ptr {cells}, i8 0, i64 {count}, i1 0)")
            case c.If():
                yes, no, done = out.label(), out.label(), out.label()
                self._test(s.test, yes, no)
                for label, body in ((yes, s.then), (no, s.otherwise)):
                    out.start(label)
                    self.run(body)
                    out.jump(done)
                out.start(done)
            case c.Loop():
                test, again, done = out.label(), out.label(), out.label()
                out.jump(test if s.tests_first else again)
                out.start(again)
                self.obey_stop()
                with self._loop():
                    self.run(s.body)
                out.start(test)
                self._test(s.test, again, done)
                out.start(done)
            case c.Each():
                with self.each(s):
                    self.run(s.body)
            case c.Return(value):
                if value and isinstance(self.result, Struct):
                    self.fill("%result", self.result, value)
                out.give(self.fit(self.value(value), self.result).text if value and isinstance(self.result, Int) else 0)
            case c.Assert():
                self.fail_if(out.compare("eq", self.value(s.test).text, 0))
            case _:
                assert_never(s)
