"""Compiles the Python of subset.py to LLVM, so that the store and the searches are ordinary, type-checked code.

What is ill-typed is refused with a SubsetError. In checked code, what would be undefined raises a BoundsError.
"""

from __future__ import annotations

import ast
import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import NamedTuple

from tacheck.native.jit import buffers, floats, memory
from tacheck.native.jit.arithmetic import COMPARISONS, calculate, known
from tacheck.native.jit.emit import Emitter, symbol
from tacheck.native.jit.memory import (
    FLOAT,
    HALTED,
    INT,
    Array,
    Buffer,
    Kind,
    Pointer,
    Scalar,
    Storage,
    Struct,
    kind_of,
    layout,
)
from tacheck.native.jit.subset import (
    NOTHING,
    Function,
    Source,
    SubsetError,
    assignments,
    computed_as,
    is_compiled,
    is_supported,
)

_WORDS = kind_of(Array[memory.U32])
_CASTS: dict[Function, Kind] = {
    memory.as_u64: kind_of(Array[memory.U64]),
    memory.as_u16: kind_of(Array[memory.U16]),
    memory.as_published: kind_of(Array[memory.Published]),
}
_MATHEMATICS: dict[object, tuple[str, int]] = {
    math.sqrt: ("sqrt", 1), math.log: ("log", 1), math.sin: ("sin", 1), math.pow: ("pow", 2),
}  # fmt: skip
_ON_FLOATS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_FLAGGED = "{i64, i1}"  # a result, and whether Halt was raised instead
_PREFETCH = "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)"
_ALLOCATOR = "declare i64 @realloc(i64, i64)\ndeclare void @free(i64)"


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
    is_inline: bool = False  # it holds a struct or a Buffer itself, rather than a pointer to one


_NONE = _Value("0", NOTHING)


def _type(kind: Kind) -> str:
    return "i64" if isinstance(kind, Scalar) else "ptr"


def _name(kind: Kind) -> str:
    if isinstance(kind, Scalar):
        return kind.name
    return kind.form.__name__ + (f"[{_name(kind.item)}]" if kind.item else "")


def _is(kind: Kind, *forms: type) -> bool:
    return isinstance(kind, Pointer) and issubclass(kind.form, forms)


def lower(entries: Iterable[Function], *, checked: bool = False) -> str:
    """The IR of the entry points, each under its `symbol`, and of all that they call."""
    module = _Module(entries, checked)
    for entry in module.entries:
        module.compile(entry)
    declarations = _ALLOCATOR
    if checked:
        from tacheck.native.jit.bounds import DECLARATIONS as declarations  # importing it maps memory

    sites = [f'@site{n} = private constant [{len(site.encode()) + 1} x i8] c"{site}\\00"'
             for site, n in module.sites.items()]  # fmt: skip
    families = [f'!{2 * n + 1} = !{{!"{name}", !0, i64 0}}\n!{2 * n + 2} = !{{!{2 * n + 1}, !{2 * n + 1}, i64 0}}'
                for name, n in module.families.items()]  # fmt: skip
    return "\n".join(
        [_PREFETCH, declarations, *module.imported, *sites, *module.functions, '!0 = !{!"memory"}', *families]
    )


class _Module:
    def __init__(self, entries: Iterable[Function], checked: bool):
        self.entries, self.checked = sorted(set(entries), key=symbol), checked
        self.functions: list[str] = []
        self.families: dict[str, int] = {}
        self.sites: dict[str, int] = {}
        self.imported: dict[str, None] = {}
        self.source = cache(Source)
        self.halts = cache(self._halts)
        self._begun: set[Function] = set()

    def _halts(self, function: Function) -> bool:
        """Whether it can reach code that raises Halt."""
        reached = [function]
        for caller in reached:
            if self.source(caller).raises:
                return True
            reached += [callee for callee in dict.fromkeys(self.source(caller).callees) if callee not in reached]
        return False

    def is_flagged(self, function: Function) -> bool:
        """Halt travels as the result HALTED, with a flag beside it where that number could be a true result."""
        return self.source(function).result in (INT, FLOAT) and self.halts(function)

    def compile(self, function: Function) -> str:
        """Gives what follows `call` in a call of it."""
        name, is_flagged = symbol(function), self.is_flagged(function)
        head = f'{_FLAGGED} @"{name}.flagged"' if is_flagged else f'i64 @"{name}"'
        if function not in self._begun:
            self._begun.add(function)
            compiler, is_entry = _Compiler(self, function), function in self.entries
            self.functions.append(f"define {'' if is_entry and not is_flagged else 'internal '}{head}{compiler.text()}")
            if is_entry and is_flagged:
                out = Emitter(compiler.parameters)
                pair = out.value(f"call {head}({', '.join(compiler.parameters)})")
                out.give(out.value(f"extractvalue {_FLAGGED} {pair}, 0"))
                self.functions.append(f'define i64 @"{name}"{out.text()}')
        return head

    def alias_tag(self, family: str | None) -> str:
        return f", !tbaa !{2 * self.families.setdefault(family, len(self.families)) + 2}" if family else ""


class _Compiler:
    def __init__(self, module: _Module, function: Function):
        self.module, self.source, self.is_flagged = module, module.source(function), module.is_flagged(function)
        arguments = {name: _Value(f"%p{n}", kind) for n, (name, kind) in enumerate(self.source.parameters.items())}
        self.parameters = [str(argument) for argument in arguments.values()]
        self.out = Emitter(self.parameters)
        self.locals: dict[str, _Place] = {}
        self.loops: list[tuple[str, str]] = []
        self.handlers = [self.out.label()]
        self.node: ast.stmt | ast.expr = self.source.syntax  # what errors and checks point at
        for name, argument in arguments.items():
            self.bind(name, argument)

    def text(self) -> str:
        self.block(self.source.syntax.body)
        self.give("0")
        self.out.start(self.handlers[0])
        self.give(str(HALTED), halted=True)
        return self.out.text()

    def give(self, result: str, *, halted: bool = False) -> None:
        if self.is_flagged:
            result = self.out.value(f"insertvalue {_FLAGGED} {{i64 0, i1 {int(halted)}}}, i64 {result}, 0")
        self.out.give(result, _FLAGGED if self.is_flagged else "i64")

    def error(self, message: str) -> SubsetError:
        return self.source.error(self.node, message)

    def expect(self, value: _Value, kind: Kind) -> _Value:
        if value.kind != computed_as(kind):
            raise self.error(f"expected {_name(kind)}, found {_name(value.kind)}")
        return value

    # Checks. Unchecked code gets no instruction from any of them.

    def check(self, condition: str, message: str, number: str) -> None:
        """`number` is for the braces in the message."""
        out, sites = self.out, self.module.sites
        site = sites.setdefault(f"{self.source.function.__module__}:{self.node.lineno}:{message}", len(sites))
        fine = out.label()
        out.leave_if(condition, fine)
        out.do(f"call void @checked.fail(ptr @site{site}, i64 {number})")
        out.jump(self.handlers[0])
        out.start(fine)

    def check_block(self, base: _Value, index: str, stride: int, size: int, what: str) -> None:
        if self.module.checked:
            inside = self.out.value(f"call i1 @checked.inside({base}, i64 {index}, i64 {stride}, i64 {size})")
            self.check(inside, f"{what} is outside the live block of its pointer", index)

    def check_operand(self, operand: str, message: str, *, may_be_zero: bool = False) -> None:
        """That it is not zero; or if it may be, that it is not negative."""
        if (number := known(operand)) is None:
            if self.module.checked:
                self.check(self.out.compare("sge" if may_be_zero else "ne", operand, 0), message, operand)
        elif number < 0 if may_be_zero else number == 0:
            raise self.error(message.format(number))

    def leave_if_failed(self) -> None:
        if self.module.checked:
            failed = self.out.value("load atomic i64, ptr @checked.failed monotonic, align 8")
            self.out.leave_if(self.out.compare("ne", failed, 0), self.handlers[0])

    # Memory

    def bind(self, name: str, value: _Value) -> None:
        if name not in self.locals:
            type_ = "double" if value.kind == FLOAT else _type(value.kind)
            self.locals[name] = _Place(self.out.slot(type_), value.kind)
        self.store(self.locals[name], value)

    def access(self, place: _Place, ordering: str) -> tuple[str, str, str]:
        """What goes before the type in a load or store, the type, and what goes after the pointer."""
        kind, tag = place.kind, self.module.alias_tag(place.family)
        if isinstance(kind, Pointer):
            return "", "ptr", tag
        if kind == FLOAT:
            return "", "double", tag
        if kind.name == "shared":
            return "atomic ", "i64", " seq_cst, align 8"
        if kind.name == "published":
            return "atomic ", "i32", f" {ordering}, align 4"
        return "", f"i{8 * kind.bytes}", (", align 4" if kind.name == "u64" else "") + tag

    def load(self, place: _Place) -> _Value:
        if place.is_inline:
            return _Value(place.pointer, place.kind)
        before, type_, after = self.access(place, "acquire")
        text = self.out.value(f"load {before}{type_}, ptr {place.pointer}{after}")
        if isinstance(place.kind, Pointer):
            return _Value(text, place.kind)
        if place.kind == FLOAT:
            return _Value(floats.bits(self.out, text), FLOAT)
        if type_ != "i64":
            text = self.out.value(f"{'sext' if place.kind.name == 'i32' else 'zext'} {type_} {text} to i64")
        return _Value(text)

    def store(self, place: _Place, value: _Value) -> None:
        if place.is_inline or (place.family == "Storage.data" and _is(place.kind, Array)):
            raise self.error(f"this {_name(place.kind)} cannot be replaced")
        self.expect(value, place.kind)
        before, type_, after = self.access(place, "release")
        cast = "bitcast" if place.kind == FLOAT else "trunc"
        text = value.text if type_ in ("i64", "ptr") else self.out.value(f"{cast} {value} to {type_}")
        self.out.do(f"store {before}{type_} {text}, ptr {place.pointer}{after}")

    def field(self, base: _Value, name: str) -> _Place:
        assert isinstance(base.kind, Pointer)
        struct = Storage if base.kind.form is Buffer else base.kind.form
        word, kind = layout(struct).fields[name]
        if not is_supported(kind) or (isinstance(kind, Scalar) and kind.bytes < 8) or hasattr(struct, name):
            raise self.error(f"the field `{name}` must be a 64-bit integer or a pointer, with no default")
        if base.kind.form is Buffer and name == "data":
            kind = Pointer(Array, base.kind.item)
        self.check_block(base, "0", 0, 8 * (word + 1), f"the field `{name}`")
        pointer = self.out.value(f"getelementptr inbounds i64, {base}, i64 {word}")
        return _Place(pointer, kind, f"{struct.__name__}.{name}", _is(kind, Buffer))

    def advance(self, base: _Value, count: str) -> _Value:
        assert isinstance(base.kind, Pointer)
        stride = memory.item_bytes(base.kind.item)
        return _Value(self.out.value(f"getelementptr [{stride} x i8], {base}, i64 {count}"), base.kind)

    def item(self, base: _Value, index: str) -> _Place:
        assert isinstance(base.kind, Pointer) and base.kind.item
        item, size = base.kind.item, memory.item_bytes(base.kind.item)
        if base.kind.form is Buffer:
            if self.module.checked:
                inside = self.out.compare("ult", index, self.load(self.field(base, "count")).text)
                self.check(inside, "index {} is outside the buffer's count", index)
            base = self.load(self.field(base, "data"))
        self.check_block(base, index, size, size, "index {}")
        if isinstance(item, Pointer):
            return _Place(self.advance(base, index).text, item, is_inline=True)
        return _Place(self.advance(base, index).text, item, {"u": "packed", "f": "int"}.get(item.name[0], item.name))

    def locate(self, e: ast.expr) -> Callable[[], _Place]:
        """Evaluates the parts of `e`. The place is worked out on use, since a call in between may move a Buffer."""
        match e:
            case ast.Name(name) if name in self.locals:
                return lambda: self.locals[name]
            case ast.Attribute():
                base = self.value(e.value)
                fields: Iterable[str] = ("data", "count") if _is(base.kind, Buffer) else ()
                if isinstance(base.kind, Pointer) and issubclass(base.kind.form, Struct):
                    fields = layout(base.kind.form).fields
                if e.attr not in fields:
                    raise self.error(f"{_name(base.kind)} has no field `{e.attr}`")
                return lambda: self.field(base, e.attr)
            case ast.Subscript():
                base, index = self.value(e.value), self.number(e.slice)
                if not _is(base.kind, Array, Buffer):
                    raise self.error(f"{_name(base.kind)} has no items")
                return lambda: self.item(base, index)
        raise self.error("expected a field or an item")

    # Statements

    def block(self, statements: list[ast.stmt]) -> None:
        for self.node in statements:
            self.statement(self.node)

    def assign(self, target: ast.expr, value: _Value) -> None:
        outer, self.node = self.node, target
        if isinstance(target, ast.Name):
            self.bind(target.id, value)
        else:
            self.store(self.locate(target)(), value)
        self.node = outer

    def statement(self, s: ast.stmt) -> None:
        out = self.out
        match s:
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case ast.Expr():
                self.value(s.value, may_be_none=True)
            case ast.Assign([whole]):
                for target, value in [(target, self.value(e)) for target, e in assignments(whole, s.value)]:
                    self.assign(target, value)
            case ast.AugAssign():
                find = self.locate(s.target)
                place = find()
                value = self.arithmetic(s.op, self.load(place), self.scalar(s.value))
                self.store(find() if any(isinstance(e, ast.Call) for e in ast.walk(s.value)) else place, value)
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
                self.leave_if_failed()
                self.branch(s.test, body_label, done)
                out.start(body_label)
                self.loop_body(s.body, head, done)
                out.jump(head)
                out.start(done)
            case ast.For(target, ast.Call(callee, arguments)) if self.source.meaning(callee) is range:
                with self.range(arguments) as (index, onward, done):
                    self.assign(target, _Value(index))
                    self.loop_body(s.body, onward, done)
            case ast.For():
                items = self.value(s.iter)
                if not _is(items.kind, Buffer):
                    raise self.error("`for` takes a range or a Buffer")
                with out.counting(0, lambda: self.load(self.field(items, "count")).text) as (index, onward, done):
                    self.assign(s.target, self.load(self.item(items, index)))
                    self.loop_body(s.body, onward, done)
            case ast.Continue() | ast.Break():
                out.jump(self.loops[-1][isinstance(s, ast.Break)])
            case ast.Return():
                result = self.expect(self.value(s.value, may_be_none=True) if s.value else _NONE, self.source.result)
                self.give(
                    result.text if result.kind in (INT, FLOAT, NOTHING) else out.value(f"ptrtoint {result} to i64")
                )
            case ast.Raise():
                out.jump(self.handlers[-1])
            case ast.Try(body, [handler]):
                self.handlers.append(out.label())
                self.block(body)
                done = out.label()
                out.jump(done)
                out.start(self.handlers.pop())
                self.block(handler.body)
                out.start(done)
            case _:
                raise self.error(f"{type(s).__name__} is not in the subset")

    def loop_body(self, body: list[ast.stmt], onward: str, done: str) -> None:
        self.loops.append((onward, done))
        self.block(body)
        self.loops.pop()

    def range(self, arguments: list[ast.expr]) -> AbstractContextManager[tuple[str, str, str]]:
        match [self.number(argument) for argument in arguments]:
            case [end]:
                return self.out.counting(0, end)
            case [first, end]:
                return self.out.counting(first, end)
            case [first, end, step]:
                self.check_operand(step, "the step of a range is {}")
                return self.out.counting(first, end, step)
        raise self.error("range takes one to three arguments")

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
                left = self.scalar(e.left)
                for op, comparator in zip(e.ops, e.comparators, strict=True):
                    right, onward = self.scalar(comparator), out.label()
                    out.branch(self.compare(op, left, right), onward, no)
                    out.start(onward)
                    left = right
                out.jump(yes)
            case _:
                out.branch(out.compare("ne", self.number(e), 0), yes, no)

    def compare(self, op: ast.cmpop, a: _Value, b: _Value) -> str:
        if FLOAT in (a.kind, b.kind):
            return floats.compare(self.out, _ON_FLOATS[type(op)], self.real(a), self.real(b))
        return self.out.compare(COMPARISONS[type(op)], a.text, b.text)

    def real(self, value: _Value) -> str:
        return value.text if value.kind == FLOAT else floats.of_integer(self.out, self.expect(value, INT).text)

    def arithmetic(self, op: ast.operator, a: _Value, second: _Value | str) -> _Value:
        second = _Value(second) if isinstance(second, str) else second
        if type(op) in _ON_FLOATS and (FLOAT in (a.kind, second.kind) or isinstance(op, ast.Div)):
            return _Value(floats.calculate(self.out, _ON_FLOATS[type(op)], self.real(a), self.real(second)), FLOAT)
        b = self.expect(second, INT).text
        if isinstance(a.kind, Pointer) and a.kind.form is Array and isinstance(op, ast.Add):
            self.check_block(a, b, memory.item_bytes(a.kind.item), 0, "an offset of {}")
            return self.advance(a, b)
        if isinstance(op, ast.FloorDiv | ast.Mod):
            self.check_operand(b, "a division by {}")
        elif isinstance(op, ast.LShift | ast.RShift):
            self.check_operand(b, "a shift by {}", may_be_zero=True)
        return _Value(calculate(self.out, op, self.expect(a, INT).text, b))

    def number(self, e: ast.expr) -> str:
        outer, self.node = self.node, e
        text = self.expect(self.evaluate(e), INT).text
        self.node = outer
        return text

    def scalar(self, e: ast.expr) -> _Value:
        outer, self.node = self.node, e
        value = self.evaluate(e)
        self.expect(value, FLOAT if value.kind == FLOAT else INT)
        self.node = outer
        return value

    def value(self, e: ast.expr, *, may_be_none: bool = False) -> _Value:
        outer, self.node = self.node, e
        value = self.evaluate(e)
        if value.kind == NOTHING and not may_be_none:
            raise self.error("this has no value")
        self.node = outer
        return value

    def evaluate(self, e: ast.expr) -> _Value:
        out = self.out
        match e:
            case ast.Constant() | ast.Name() if getattr(e, "id", None) not in self.locals:
                number = e.value if isinstance(e, ast.Constant) else self.source.meaning(e)
                if isinstance(number, float):
                    return _Value(str(memory.bits_of(number)), FLOAT)
                if not isinstance(number, int) or not -(2**63) <= number < 2**64:
                    raise self.error(f"`{ast.unparse(e)}` is not an integer of 64 bits")
                return _Value(str(memory.signed(number)))
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self.load(self.locate(e)())
            case ast.BinOp():
                return self.arithmetic(e.op, self.value(e.left), self.scalar(e.right))
            case ast.UnaryOp(ast.USub()):
                if (value := self.scalar(e.operand)).kind == FLOAT:
                    return _Value(floats.negated(out, value.text), FLOAT)
                return self.arithmetic(ast.Sub(), _Value("0"), value)
            case ast.UnaryOp(ast.Invert()):
                return self.arithmetic(ast.BitXor(), _Value("-1"), self.number(e.operand))
            case ast.UnaryOp(ast.Not()) | ast.Compare():
                yes, no = out.label(), out.label()
                self.branch(e, yes, no)
                return _Value(out.truth(yes, no))
            case ast.BoolOp():
                place, done = _Place(out.slot(), INT), out.label()
                for operand in e.values[:-1]:
                    self.store(place, value := _Value(self.number(operand)))
                    out.leave_if(out.compare("eq" if isinstance(e.op, ast.And) else "ne", value.text, 0), done)
                self.store(place, _Value(self.number(e.values[-1])))
                out.start(done)
                return self.load(place)
            case ast.IfExp():
                yes, no, done = out.label(), out.label(), out.label()
                self.branch(e.test, yes, no)
                for label, arm in ((yes, e.body), (no, e.orelse)):
                    out.start(label)
                    self.bind(f".{done}", self.value(arm))
                    out.jump(done)
                out.start(done)
                return self.load(self.locals[f".{done}"])
            case ast.Call(ast.Attribute(buffer, method), arguments):
                return self.buffer_method(self.value(buffer), method, arguments)
            case ast.Call(name, arguments) if is_compiled(callee := self.source.meaning(name)):
                return self.call(callee, [self.value(argument) for argument in arguments])
            case ast.Call(name, arguments) if result := self.builtin(self.source.meaning(name), arguments):
                return result
        raise self.error(f"`{ast.unparse(e)}` is no call that can be compiled")

    def buffer_method(self, buffer: _Value, method: str, arguments: list[ast.expr]) -> _Value:
        if not _is(buffer.kind, Buffer) or method not in ("append", "extend") or len(arguments) != 1:
            raise self.error("the only methods are a Buffer's `append(value)` and `extend(count)`")
        assert isinstance(buffer.kind, Pointer)
        out, argument = self.out, self.scalar(arguments[0])
        counter = self.field(buffer, "count")
        before = self.load(counter)
        after = self.arithmetic(ast.Add(), before, self.expect(argument, INT) if method == "extend" else "1")
        ready, size = out.label(), _Value(str(memory.item_bytes(buffer.kind.item)))
        out.leave_if(out.compare("sle", after.text, self.load(self.field(buffer, "capacity")).text), ready)
        self.call(buffers.grow, [_Value(buffer.text, Pointer(Storage)), after, size], " cold noinline")
        out.start(ready)
        self.store(counter, after)
        if method == "extend":
            return self.arithmetic(ast.Add(), self.load(self.field(buffer, "data")), before.text)
        self.store(self.item(buffer, before.text), argument)
        return _NONE

    def builtin(self, function: object, arguments: list[ast.expr]) -> _Value | None:
        """None if it is not built in, or takes other arguments."""
        out, prefix = self.out, "checked." if self.module.checked else ""
        match arguments:
            case [_, _, *_] if function is min or function is max:
                best, *others = map(self.scalar, arguments)
                for other in others:
                    wins = self.compare(ast.Lt() if function is min else ast.Gt(), self.expect(other, best.kind), best)
                    choose = floats.choose if best.kind == FLOAT else Emitter.choose
                    best = _Value(choose(out, wins, other.text, best.text), best.kind)
                return best
            case [e] if function is int or function is float:
                value = self.scalar(e)
                if function is float:
                    return _Value(self.real(value), FLOAT)
                return _Value(floats.truncated(out, value.text)) if value.kind == FLOAT else value
            case _ if inspect.isbuiltin(function) and _MATHEMATICS.get(function, ("", -1))[1] == len(arguments):
                reals = [self.real(self.scalar(argument)) for argument in arguments]
                return _Value(floats.call(out, self.module.imported, _MATHEMATICS[function][0], *reals), FLOAT)
            case [e] if function is abs:
                result, kind = self.scalar(e)
                if kind == FLOAT:
                    return _Value(floats.call(out, self.module.imported, "fabs", result), FLOAT)
                negated = out.value(f"sub i64 0, {result}")
                return _Value(out.choose(out.compare("sgt", result, negated), result, negated))
            case [field, e] if function is memory.add_atomically:
                find, amount = self.locate(field), self.number(e)
                if (place := find()).kind == kind_of(memory.Shared):
                    return _Value(out.value(f"atomicrmw add ptr {place.pointer}, i64 {amount} seq_cst"))
            case [e, *rest] if function is memory.call:
                target = out.value(f"inttoptr i64 {self.number(e)} to ptr")
                result = out.value(f"call i64 {target}({', '.join(str(self.value(argument)) for argument in rest)})")
                self.leave_if_failed()
                return _Value(result)
            case [e, size] if function is memory.realloc:
                return _Value(out.value(f"call i64 @{prefix}realloc(i64 {self.number(e)}, i64 {self.number(size)})"))
            case [e] if function is memory.free:
                out.do(f"call void @{prefix}free(i64 {self.number(e)})")
                return _NONE
            case [ast.BinOp(left, ast.Add(), right)] if function is memory.prefetch:  # it may point anywhere
                base, offset = self.value(left), self.number(right)
                return self.of_pointer(function, self.advance(base, offset)) if _is(base.kind, Array) else None
            case [e] if inspect.isfunction(function):
                return self.of_pointer(function, self.value(e))
        return None

    def of_pointer(self, function: Function, pointer: _Value) -> _Value | None:
        if function in _CASTS:
            return _Value(self.expect(pointer, _WORDS).text, _CASTS[function])
        if function is memory.storage_of and _is(pointer.kind, Buffer):
            return _Value(pointer.text, Pointer(Storage))
        if function is memory.address_of and isinstance(pointer.kind, Pointer):
            return _Value(self.out.value(f"ptrtoint {pointer} to i64"))
        if function is memory.prefetch and _is(pointer.kind, Array):
            self.out.do(f"call void @llvm.prefetch.p0({pointer}, i32 0, i32 3, i32 1)")
            return _NONE
        return None

    def call(self, function: Function, arguments: Sequence[_Value], attributes: str = "") -> _Value:
        out, callee = self.out, self.module.source(function)
        if len(arguments) != len(callee.parameters):
            raise self.error(f"{function.__name__} takes {len(callee.parameters)} arguments, not {len(arguments)}")
        listed = ", ".join(map(str, map(self.expect, arguments, callee.parameters.values())))
        result = out.value(f"call {self.module.compile(function)}({listed}){attributes}")
        self.leave_if_failed()
        if self.module.is_flagged(function):
            result, halted = (out.value(f"extractvalue {_FLAGGED} {result}, {part}") for part in (0, 1))
            out.leave_if(halted, self.handlers[-1])
        elif self.module.halts(function):
            out.leave_if(out.compare("eq", result, HALTED), self.handlers[-1])
        if callee.result == NOTHING:
            return _NONE
        is_number = isinstance(callee.result, Scalar)
        return _Value(result if is_number else out.value(f"inttoptr i64 {result} to ptr"), callee.result)
