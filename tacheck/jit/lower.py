"""Compiles a small subset of Python to LLVM, so that the store and the searches are ordinary, type-checked code.

The subset: functions of 64-bit integers and the pointers of memory.py; assignment, if, while, `for` over a range or a
Buffer, `raise Halt` and `except Halt`; min, max and abs. It differs from Python in that integers wrap around, `//`
and `%` round toward zero, `and` and `or` give 0 or 1, and a global name must be a constant or a function.
"""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple, get_type_hints

from tacheck.jit import buffers, memory
from tacheck.jit.emit import Emitter
from tacheck.jit.memory import HALTED, INT, Array, Buffer, Kind, Pointer, Scalar, Storage, kind_of, layout

Function = Callable[..., Any]

_ARITHMETIC: dict[type[ast.operator], str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.FloorDiv: "sdiv", ast.Mod: "srem",
    ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "shl", ast.RShift: "ashr",
}  # fmt: skip
_COMPARISONS: dict[type[ast.cmpop], str] = {
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "slt", ast.LtE: "sle", ast.Gt: "sgt", ast.GtE: "sge",
}  # fmt: skip
_CASTS: dict[Function, Kind] = {
    memory.as_u64: kind_of(Array[memory.U64]),
    memory.as_u16: kind_of(Array[memory.U16]),
    memory.storage_of: Pointer(Storage),
}
_DECLARATIONS = """
declare i64 @realloc(i64, i64)
declare void @free(i64)
declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
"""


class _Value(NamedTuple):
    text: str
    kind: Kind = INT

    def __str__(self) -> str:
        return f"{_type(self.kind)} {self.text}"


class _Place(NamedTuple):
    """Two places with different `family` never overlap, which lets LLVM keep fields in registers."""

    pointer: str
    kind: Kind
    family: str | None = None


def _type(kind: Kind) -> str:
    return "i64" if isinstance(kind, Scalar) else "ptr"


@cache
def _definitions(module: str) -> dict[str, ast.FunctionDef]:
    tree = ast.parse(inspect.getsource(sys.modules[module]))
    return {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}


def lower(entries: Iterable[Function]) -> str:
    """The IR of the entry points and of all that they call."""
    module = _Module(set(entries))
    for entry in sorted(module.entries, key=lambda function: function.__name__):
        module.compile(entry)
    families = [f'!{2 * n + 1} = !{{!"{name}", !0, i64 0}}\n!{2 * n + 2} = !{{!{2 * n + 1}, !{2 * n + 1}, i64 0}}'
                for name, n in module.families.items()]  # fmt: skip
    return "\n".join([_DECLARATIONS, *module.functions, '!0 = !{!"memory"}', *families])


class _Module:
    def __init__(self, entries: set[Function]):
        self.entries = entries
        self.functions: list[str] = []
        self.families: dict[str, int] = {}
        self._compilers: dict[Function, _Compiler] = {}

    def compile(self, function: Function) -> _Compiler:
        if function not in self._compilers:
            compiler = self._compilers[function] = _Compiler(self, function)
            linkage = "" if function in self.entries else "internal "
            self.functions.append(f"define {linkage}i64 @{function.__name__}{compiler.text()}")
        return self._compilers[function]

    def alias_tag(self, family: str | None) -> str:
        return f", !tbaa !{2 * self.families.setdefault(family, len(self.families)) + 2}" if family else ""


class _Compiler:
    def __init__(self, module: _Module, function: Function):
        self.module, self.globals = module, function.__globals__
        self.syntax = _definitions(function.__module__)[function.__name__]
        hints = {name: kind_of(hint) for name, hint in get_type_hints(function, include_extras=True).items()}
        self.result = hints.pop("return")
        self.out = Emitter([f"{_type(kind)} %arg.{name}" for name, kind in hints.items()])
        self.locals: dict[str, _Place] = {}
        self.loops: list[tuple[str, str]] = []
        self.handlers = [self.out.label()]
        self.finished = self.halts = False
        for name, kind in hints.items():
            self.bind(name, _Value(f"%arg.{name}", kind))

    def text(self) -> str:
        self.block(self.syntax.body)
        self.out.give(0)
        self.out.start(self.handlers[0])
        self.out.give(HALTED)
        self.finished = True
        return self.out.text()

    def handler(self) -> str:
        self.halts = self.halts or len(self.handlers) == 1
        return self.handlers[-1]

    # Memory

    def bind(self, name: str, value: _Value) -> None:
        if name not in self.locals:
            self.locals[name] = _Place(self.out.slot(_type(value.kind)), value.kind)
        assert self.locals[name].kind == value.kind, f"{name} changes its type in {self.syntax.name}"
        self.store(self.locals[name], value)

    def access(self, place: _Place) -> tuple[str, str, str]:
        """What goes before the type in a load or store, the type, and what goes after the pointer."""
        kind, tag = place.kind, self.module.alias_tag(place.family)
        if isinstance(kind, Pointer):
            return "", "ptr", tag
        if kind.name == "shared":
            return "atomic ", "i64", " seq_cst, align 8"
        return "", f"i{8 * kind.bytes}", (", align 4" if kind.name == "u64" else "") + tag

    def load(self, place: _Place) -> _Value:
        if isinstance(place.kind, Pointer) and place.family and (place.kind.form is Buffer or place.family == "inline"):
            return _Value(place.pointer, place.kind)
        before, type_, after = self.access(place)
        text = self.out.value(f"load {before}{type_}, ptr {place.pointer}{after}")
        if isinstance(place.kind, Pointer):
            return _Value(text, place.kind)
        if type_ != "i64":
            text = self.out.value(f"{'sext' if place.kind.name == 'i32' else 'zext'} {type_} {text} to i64")
        return _Value(text)

    def store(self, place: _Place, value: _Value) -> None:
        before, type_, after = self.access(place)
        text = value.text if type_ in ("i64", "ptr") else self.out.value(f"trunc {value} to {type_}")
        self.out.do(f"store {before}{type_} {text}, ptr {place.pointer}{after}")

    def field(self, base: _Value, name: str) -> _Place:
        assert isinstance(base.kind, Pointer)
        struct = Storage if base.kind.form is Buffer else base.kind.form
        word, kind = layout(struct).fields[name]
        if base.kind.form is Buffer and name == "data":
            kind = Pointer(Array, base.kind.item)
        pointer = self.out.value(f"getelementptr inbounds i64, {base}, i64 {word}")
        return _Place(pointer, kind, f"{struct.__name__}.{name}")

    def item(self, base: _Value, index: str) -> _Place:
        assert isinstance(base.kind, Pointer) and base.kind.item
        item = base.kind.item
        if base.kind.form is Buffer:
            base = self.load(self.field(base, "data"))
        pointer = self.out.value(f"getelementptr [{memory.item_bytes(item)} x i8], {base}, i64 {index}")
        family = "inline" if isinstance(item, Pointer) else "packed" if item.name[0] == "u" else item.name
        return _Place(pointer, item, family)

    def place(self, e: ast.expr) -> _Place:
        match e:
            case ast.Name():
                return self.locals[e.id]
            case ast.Attribute():
                return self.field(self.value(e.value), e.attr)
            case ast.Subscript():
                return self.item(self.value(e.value), self.value(e.slice).text)
        raise NotImplementedError(ast.unparse(e))

    # Statements

    def block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.statement(statement)

    def assign(self, target: ast.expr, value: _Value) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, value)
        else:
            self.store(self.place(target), value)

    def statement(self, s: ast.stmt) -> None:
        out = self.out
        match s:
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case ast.Expr():
                self.value(s.value)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                for target, value in zip(targets, [self.value(value) for value in values], strict=True):
                    self.assign(target, value)
            case ast.Assign([target]):
                self.assign(target, self.value(s.value))
            case ast.AugAssign():
                place, operand = self.place(s.target), self.value(s.value)
                self.store(place, self.arithmetic(s.op, self.load(place), operand))
            case ast.If():
                yes, no, done = out.label(), out.label(), out.label()
                self.branch(s.test, yes, no)
                for label, body in ((yes, s.body), (no, s.orelse)):
                    out.start(label)
                    self.block(body)
                    out.jump(done)
                out.start(done)
            case ast.While():
                head, body_label, done = out.label(), out.label(), out.label()
                out.start(head)
                self.branch(s.test, body_label, done)
                out.start(body_label)
                self.loop_body(s.body, head, done)
                out.jump(head)
                out.start(done)
            case ast.For():
                self.for_loop(s)
            case ast.Continue() | ast.Break():
                out.jump(self.loops[-1][isinstance(s, ast.Break)])
            case ast.Return():
                result = self.value(s.value) if s.value else _Value("0")
                out.give(result.text if isinstance(result.kind, Scalar) else out.value(f"ptrtoint {result} to i64"))
            case ast.Raise():
                out.jump(self.handler())
            case ast.Try(body, [handler]):
                self.handlers.append(out.label())
                self.block(body)
                done = out.label()
                out.jump(done)
                out.start(self.handlers.pop())
                self.block(handler.body)
                out.start(done)
            case _:
                raise NotImplementedError(ast.unparse(s))

    def loop_body(self, body: list[ast.stmt], onward: str, done: str) -> None:
        self.loops.append((onward, done))
        self.block(body)
        self.loops.pop()

    def for_loop(self, s: ast.For) -> None:
        items, step = None, "1"
        match s.iter:
            case ast.Call(ast.Name("range"), [end]):
                first, last = "0", self.value(end).text
            case ast.Call(ast.Name("range"), [start, end, *steps]):
                first, last = self.value(start).text, self.value(end).text
                step = self.value(steps[0]).text if steps else "1"
                step = "-1" if steps and ast.unparse(steps[0]) == "-1" else step
            case _:
                items = self.value(s.iter)
                first, last = "0", self.load(self.field(items, "count")).text
        with self.out.counting(first, last, step) as (index, onward, done):
            self.assign(s.target, self.load(self.item(items, index)) if items else _Value(index))
            self.loop_body(s.body, onward, done)

    # Expressions

    def branch(self, e: ast.expr, yes: str, no: str) -> None:
        out = self.out
        match e:
            case ast.UnaryOp(ast.Not()):
                self.branch(e.operand, no, yes)
            case ast.BoolOp():
                for operand in e.values[:-1]:
                    onward = out.label()
                    self.branch(operand, *((onward, no) if isinstance(e.op, ast.And) else (yes, onward)))
                    out.start(onward)
                self.branch(e.values[-1], yes, no)
            case ast.Compare():
                left = self.value(e.left)
                for op, comparator in zip(e.ops, e.comparators, strict=True):
                    right, onward = self.value(comparator), out.label()
                    out.branch(out.compare(_COMPARISONS[type(op)], left.text, right.text), onward, no)
                    out.start(onward)
                    left = right
                out.jump(yes)
            case _:
                out.branch(out.compare("ne", self.value(e).text, 0), yes, no)

    def arithmetic(self, op: ast.operator, a: _Value, b: _Value) -> _Value:
        if isinstance(a.kind, Pointer):
            assert isinstance(op, ast.Add)
            return _Value(self.item(a, b.text).pointer, a.kind)
        return _Value(self.out.value(f"{_ARITHMETIC[type(op)]} {a}, {b.text}"))

    def value(self, e: ast.expr) -> _Value:
        out = self.out
        match e:
            case ast.Constant(int(number)):
                return _constant(number)
            case ast.Name() if e.id not in self.locals:
                return _constant(self.globals[e.id])
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self.load(self.place(e))
            case ast.BinOp():
                return self.arithmetic(e.op, self.value(e.left), self.value(e.right))
            case ast.UnaryOp(ast.USub()):
                return self.arithmetic(ast.Sub(), _Value("0"), self.value(e.operand))
            case ast.UnaryOp(ast.Invert()):
                return self.arithmetic(ast.BitXor(), _Value("-1"), self.value(e.operand))
            case ast.UnaryOp() | ast.BoolOp() | ast.Compare():
                yes, no = out.label(), out.label()
                self.branch(e, yes, no)
                return _Value(out.truth(yes, no))
            case ast.IfExp():
                name = ast.Name(out.label())
                self.statement(ast.If(e.test, [ast.Assign([name], e.body)], [ast.Assign([name], e.orelse)]))
                return self.value(name)
            case ast.Call(ast.Attribute(buffer, method), [argument]):
                return self.buffer_method(self.value(buffer), method, self.value(argument))
            case ast.Call(ast.Name("add_atomically"), [field, amount]):
                return _Value(out.value(f"atomicrmw add ptr {self.place(field).pointer}, {self.value(amount)} seq_cst"))
            case ast.Call(ast.Name(name)):
                arguments = [self.value(argument) for argument in e.args]
                return (
                    self.call(self.globals[name], arguments) if name in self.globals else self.builtin(name, arguments)
                )
        raise NotImplementedError(ast.unparse(e))

    def builtin(self, name: str, arguments: list[_Value]) -> _Value:
        result, *others = (argument.text for argument in arguments)
        if name == "abs":
            others = [self.out.value(f"sub i64 0, {result}")]
        for other in others:
            keep = self.out.compare({"min": "slt", "max": "sgt", "abs": "sgt"}[name], result, other)
            result = self.out.choose(keep, result, other)
        return _Value(result)

    def buffer_method(self, buffer: _Value, method: str, argument: _Value) -> _Value:
        assert isinstance(buffer.kind, Pointer)
        out, counter = self.out, self.field(buffer, "count")
        before = self.load(counter)
        after = self.arithmetic(ast.Add(), before, argument if method == "extend" else _Value("1"))
        ready = out.label()
        out.leave_if(out.compare("sle", after.text, self.load(self.field(buffer, "capacity")).text), ready)
        self.call(buffers.grow, [buffer, after, _constant(memory.item_bytes(buffer.kind.item))], " cold noinline")
        out.start(ready)
        self.store(counter, after)
        first = self.item(buffer, before.text)
        if method == "append":
            self.store(first, argument)
        return _Value(first.pointer, Pointer(Array, buffer.kind.item))

    def call(self, function: Function, arguments: list[_Value], attributes: str = "") -> _Value:
        out, listed = self.out, ", ".join(map(str, arguments))
        if function in _CASTS:
            return _Value(arguments[0].text, _CASTS[function])
        if function is memory.address_of:
            return _Value(out.value(f"ptrtoint {listed} to i64"))
        if function is memory.call:
            target = out.value(f"inttoptr {arguments[0]} to ptr")
            return _Value(out.value(f"call i64 {target}({', '.join(map(str, arguments[1:]))})"))
        if function is memory.realloc:
            return _Value(out.value(f"call i64 @realloc({listed})"))
        if function in (memory.free, memory.prefetch):
            out.do(f"call void @free({listed})" if function is memory.free else
                   f"call void @llvm.prefetch.p0({listed}, i32 0, i32 3, i32 1)")  # fmt: skip
            return _Value("0")
        callee = self.module.compile(function)
        result = out.value(f"call i64 @{function.__name__}({listed}){attributes}")
        if callee.halts or not callee.finished:
            out.leave_if(out.compare("eq", result, HALTED), self.handler())
        if isinstance(callee.result, Pointer):
            return _Value(out.value(f"inttoptr i64 {result} to ptr"), callee.result)
        return _Value(result)


def _constant(number: int) -> _Value:
    return _Value(str(memory.signed(number)))
