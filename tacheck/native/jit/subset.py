"""The Python that can be compiled. `Source` refuses all other syntax, and lower.py then refuses what is ill-typed.

A function is a plain `def` at the top of its module. It has annotated positional parameters, and works on numbers and
on the pointers of memory.py. It may use:

- `=`, also between two tuples, and `+=` and its like; `if`, `while`, `for` over a range or a Buffer, `break`,
  `continue`, `return`, `pass`; `raise Halt`, and `try` with one `except Halt`;
- `+ - * // % & | ^ ~ << >>`, comparisons, `and`, `or`, `not` and `if ... else` on integers; an Array plus an integer;
- `+ - * /` and comparisons on floats, or on a float and an integer; `int`, `float`, and math's sqrt, log, sin and pow;
- min, max, abs, other such functions, and global numbers, which are read when the code is compiled.

A variable, field or parameter is an integer or a float for good, and an entry point takes a float as its bits.

It then does what Python does, a Buffer being iterated like a list. The one difference is that integers wrap around: at
64 bits, or at the width of the item that they are stored in. Where Python would raise anything but Halt (a bad index,
a division by zero, a negative shift, a step of zero) the outcome is undefined, unless the code is checked (bounds.py).
With floats it is then an infinity or a NaN, as in C.
"""

from __future__ import annotations

import ast
import inspect
import linecache
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, get_type_hints

from tacheck.native.jit import memory
from tacheck.native.jit.memory import FLOAT, INT, Array, Buffer, Halt, Kind, Pointer, Scalar, Struct, kind_of

Function = Callable[..., Any]

NOTHING = Pointer(type(None))  # the kind of a call that has no result

_ALLOWED = (
    ast.Expr, ast.Pass, ast.Assign, ast.AugAssign, ast.If, ast.While, ast.For, ast.Break, ast.Continue, ast.Return,
    ast.Raise, ast.Try, ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.BinOp, ast.UnaryOp, ast.BoolOp,
    ast.Compare, ast.IfExp, ast.Call,
)  # fmt: skip
_OPERATORS = (
    ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift,
    ast.RShift, ast.USub, ast.Invert, ast.Not, ast.And, ast.Or, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt,
    ast.GtE,
)  # fmt: skip

_Assigned = frozenset[str] | None  # the locals that have a value on every way to some point; None if there is no way


class SubsetError(Exception):
    """A function cannot be compiled exactly. That is a bug in tacheck, never in a model."""

    def __init__(self, file: str, line: int, message: str):
        super().__init__(f"{file}:{line}: {message}")
        self.file, self.line = file, line


def computed_as(kind: Kind) -> Kind:
    return INT if isinstance(kind, Scalar) and kind != FLOAT else kind


def is_supported(kind: Kind) -> bool:
    """The items of an Array or a Buffer are numbers or structs."""
    if isinstance(kind, Pointer) and kind.item and kind.form in (Array, Buffer):
        kind = kind.item
    return isinstance(kind, Scalar) or (not kind.item and inspect.isclass(kind.form) and issubclass(kind.form, Struct))


@cache
def _definitions(text: str) -> dict[int, ast.FunctionDef]:
    functions = (node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef))
    return {(node.decorator_list[0] if node.decorator_list else node).lineno: node for node in functions}


class Source:
    """A function whose syntax is in the subset, and which reads no local before assigning it."""

    def __init__(self, function: Function):
        self.function = inspect.unwrap(function)
        code = self.function.__code__
        syntax = _definitions("".join(linecache.getlines(code.co_filename))).get(code.co_firstlineno)
        is_plain = syntax and syntax.name == code.co_name and not syntax.decorator_list
        if not syntax or not is_plain or self.function.__globals__.get(code.co_name) is not function:
            message = "only a plain function, defined once at the top of a module, can be compiled"
            raise SubsetError(code.co_filename, code.co_firstlineno, message)
        self.syntax = syntax
        self.locals = {*code.co_varnames, *code.co_cellvars}
        self.callees: list[Function] = []
        self.raises = False  # by itself, as opposed to in a callee
        self.parameters, self.result = self._signature()
        self._breaks: list[list[_Assigned]] = []
        if self._block(syntax.body, frozenset(self.parameters)) is not None and self.result != NOTHING:
            raise self.error(syntax, "the function can end without a result")

    def error(self, node: ast.stmt | ast.expr, message: str) -> SubsetError:
        return SubsetError(self.function.__code__.co_filename, node.lineno, message)

    def meaning(self, e: ast.expr | None) -> Any:
        """What a global or built-in name stands for. None for any other expression."""
        if not isinstance(e, ast.Name) or e.id in self.locals:
            return None
        return self.function.__globals__.get(e.id, self.function.__builtins__.get(e.id))

    def _signature(self) -> tuple[dict[str, Kind], Kind]:
        given = self.syntax.args
        if given.defaults or given.kwonlyargs or given.vararg or given.kwarg:
            raise self.error(self.syntax, "parameters must be positional, with no default")
        names = [parameter.arg for parameter in (*given.posonlyargs, *given.args)]
        try:
            hints = get_type_hints(self.function, include_extras=True)
            kinds = [NOTHING if hints[name] is type(None) else kind_of(hints[name]) for name in (*names, "return")]
        except (LookupError, NameError) as error:
            raise self.error(self.syntax, f"an annotation is missing or unknown: {error}") from None
        *parameters, result = map(computed_as, kinds)
        if not all(map(is_supported, parameters)) or not (result == NOTHING or is_supported(result)):
            raise self.error(self.syntax, "the types are int, bool, float, structs, and Arrays and Buffers of those")
        return dict(zip(names, parameters, strict=True)), result

    def _block(self, statements: list[ast.stmt], assigned: _Assigned) -> _Assigned:
        for statement in statements:
            if assigned is None:
                raise self.error(statement, "this cannot be reached")
            assigned = self._statement(statement, assigned)
        return assigned

    def _statement(self, s: ast.stmt, assigned: frozenset[str]) -> _Assigned:
        self._allow(s)
        match s:
            case ast.While(orelse=[_, *_]) | ast.For(orelse=[_, *_]) | ast.Try(orelse=[_, *_]):
                raise self.error(s, "only `if` can have an `else`")
            case ast.Expr(ast.Constant()) | ast.Pass():
                return assigned
            case ast.Expr():
                self._expression(s.value, assigned)
                return assigned
            case ast.Assign([target]):
                pairs = list(assignments(target, s.value))
                for _, value in pairs:
                    self._expression(value, assigned)
                for target, _ in pairs:
                    assigned = self._target(target, assigned)
                return assigned
            case ast.AugAssign():
                self._expression(s.target, assigned)
                self._expression(s.value, assigned)
                return self._target(s.target, assigned)
            case ast.If():
                self._expression(s.test, assigned)
                return _join(self._block(s.body, assigned), self._block(s.orelse, assigned))
            case ast.While():
                self._expression(s.test, assigned)
                at_breaks = self._loop(s.body, assigned)
                return at_breaks if isinstance(s.test, ast.Constant) and s.test.value else assigned
            case ast.For():
                self._expression(s.iter, assigned)
                self._loop(s.body, self._target(s.target, assigned))
                return assigned
            case ast.Break():
                self._breaks[-1].append(assigned)
            case ast.Return(value) if value:
                self._expression(value, assigned)
            case ast.Continue() | ast.Return():
                pass
            case ast.Raise(raised, None) if self.meaning(raised) is Halt:
                self.raises = True
            case ast.Raise():
                raise self.error(s, "the only way to raise is `raise Halt`")
            case ast.Try(body, [ast.ExceptHandler(caught, None, handler)], [], []) if self.meaning(caught) is Halt:
                return _join(self._block(body, assigned), self._block(handler, assigned))
            case ast.Try():
                raise self.error(s, "`try` takes one `except Halt`, with no `as` and no `finally`")
            case _:
                raise self.error(s, "assignments cannot be chained")
        return None

    def _loop(self, body: list[ast.stmt], assigned: _Assigned) -> _Assigned:
        """Gives what is assigned at every `break`."""
        self._breaks.append([])
        self._block(body, assigned)
        return _join(*self._breaks.pop())

    def _target(self, target: ast.expr, assigned: frozenset[str]) -> frozenset[str]:
        if isinstance(target, ast.Name):
            return assigned | {target.id}
        self._expression(target, assigned)
        return assigned

    def _expression(self, e: ast.expr, assigned: frozenset[str]) -> None:
        self._allow(e)
        match e:
            case ast.Name(name) if name in self.locals and name not in assigned:
                raise self.error(e, f"`{name}` may be read before it is assigned")
            case ast.Call(keywords=[_, *_]):
                raise self.error(e, "arguments must be positional")
            case ast.Call(ast.Attribute()):
                self.raises = True  # a Buffer's methods do when the pool is used up
            case ast.Call(name) if is_compiled(callee := self.meaning(name)):
                self.callees.append(callee)
        for child in ast.iter_child_nodes(e):
            if isinstance(child, ast.expr):
                self._expression(child, assigned)

    def _allow(self, node: ast.stmt | ast.expr) -> None:
        operators = node.ops if isinstance(node, ast.Compare) else [node.op] if hasattr(node, "op") else []
        for part in (node, *operators):
            if not isinstance(part, _ALLOWED if part is node else _OPERATORS):
                raise self.error(node, f"{type(part).__name__} is not in the subset")


def is_compiled(callee: object) -> bool:
    """As opposed to built in, like the functions of memory.py, or not a function at all."""
    return callable(callee) and inspect.isfunction(inspect.unwrap(callee)) and callee.__module__ != memory.__name__


def assignments(target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    """`a, b = c, d` as its pairs. Tuples exist nowhere else."""
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
        return zip(target.elts, value.elts, strict=True)
    return iter([(target, value)])


def _join(*ways: _Assigned) -> _Assigned:
    reached = [assigned for assigned in ways if assigned is not None]
    return frozenset.intersection(*reached) if reached else None
