"""External functions. Each call becomes one of an ordinary function, which hands the library copies of its arguments.

So a library never sees the state itself, what it gives back is checked against the declared ranges, and the analyses
see what it changes as they see any assignment.
"""

from __future__ import annotations

import atexit
import ctypes
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from tacheck.base.errors import Error, InvalidError, Span, UnsupportedError
from tacheck.base.machine import c_library
from tacheck.base.record import Record
from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck.compatibility import TEXT
from tacheck.language.typecheck.scope import FunctionName
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.types import REAL, WIDE, Array, Int, Other, Type, innermost, size

_ENDINGS = {"linux": ".so", "darwin": ".dylib", "win32": ".dll"}
_ENDING = _ENDINGS.get(sys.platform, ".so")

_endings: list[Callable[[], object]] = []


def at_the_end(*steps: Callable[[], object]) -> None:
    """Before the steps of any earlier call."""
    _endings.extend(reversed(steps))


@atexit.register
def finish_libraries() -> None:
    """For a process that is about to end, also by `os._exit`."""
    while _endings:
        with suppress(Error):  # every answer has been given
            _endings.pop()()


class Libraries(Record):
    """What to do with an `import`. Loading a library runs its code, so only `allowed` and `to_run` together do that."""

    allowed: bool = False
    to_run: bool = True
    folder: Path | None = None  # the model's

    def addresses(self, syntax: n.Import) -> list[int]:
        """Of its functions; 0 if the model is not to be run."""
        if not self.to_run:
            return [0] * len(syntax.functions)
        name, span = text_in(syntax.library), syntax.library.span
        if not self.allowed:
            message = f"this model's external functions would run native code from '{name}'"
            raise UnsupportedError(message, span, hint="if you trust it, give --allow-libraries (allow_libraries=True)")
        stem, ending = os.path.splitext(name)  # a model written for another system gets this one's library first
        names = [stem + _ENDING] * (ending in _ENDINGS.values()) + [name, name + _ENDING]
        places = [os.path.abspath(os.path.join(folder, own)) for folder in (self.folder or ".", ".") for own in names]
        found = next(filter(os.path.isfile, places), None)
        for candidate in [found] if found else names if name and "\0" not in name else ():
            try:
                library = ctypes.CDLL(candidate)
                break
            except OSError as error:
                if found:
                    raise InvalidError(f"cannot load the library '{name}': {error}", span) from None
        else:
            hint = "it is sought beside the model, in the current folder, and among the system's"
            raise InvalidError(f"there is no library '{name}'", span, hint=hint)
        at_the_end(lambda: c_library().fflush(None))  # what it has written to its files
        for symbol in (function.symbol for function in syntax.functions):
            try:
                library[symbol.text]
            except AttributeError:
                hint = 'in C++ it must be declared extern "C"'
                raise InvalidError(
                    f"the library '{name}' has no function '{symbol.text}'", symbol.span, hint=hint
                ) from None
        return [ctypes.cast(library[f.symbol.text], ctypes.c_void_p).value or 0 for f in syntax.functions]


def text_in(literal: n.Inexact) -> str:
    return literal.text[1:-1].replace("\\\\", "\\")


def c_type(type_: Type, span: Span) -> str:
    """Of a type as doubles.py has it, which tells a double from a string."""
    leaf = innermost(type_)
    if type_ is Other.VOID or type_ is TEXT or leaf is REAL:
        return "void" if type_ is Other.VOID else "string" if type_ is TEXT else "double"
    if isinstance(leaf, Int) and leaf is not TEXT:
        return "bool" if leaf.boolean else "int"
    hint = "it can take integers, Booleans, doubles, arrays of those, and strings"
    raise UnsupportedError("an external function cannot have this type", span, hint=hint)


def _unchecked(type_: Type) -> Type:
    if isinstance(type_, Array):
        return type_._replace(element=_unchecked(type_.element))
    return WIDE if isinstance(type_, Int) and not type_.boolean and not isinstance(type_.scalar, str) else type_


def calling(symbol: FunctionName, span: Span, fixed: Mapping[c.Variable, tuple[float, ...] | None]) -> c.Function:
    """`fixed` has the values of the parameters that have no cells."""
    assert symbol.imported
    function, before, after = symbol.function, list[c.Statement](), list[c.Statement]()
    arguments: list[c.Expr | tuple[float, ...]] = []
    for parameter in symbol.parameters:
        if not size(parameter.type):
            arguments.append(fixed[parameter] or ())
            continue
        place = parameter.span or span
        copy = c.Variable(place, parameter.name, _unchecked(parameter.type), Space.LOCAL, writable=True)
        given, passed = (c.Read(place, variable.type, variable) for variable in (parameter, copy))
        before.append(c.Declare(copy, given))
        arguments.append(passed)
        if parameter.space is Space.REFERENCE and parameter.writable:
            after.append(c.Evaluate(c.Assign(span, parameter.type, given, passed)))
    call = c.Foreign(span, _unchecked(function.result), symbol.imported, tuple(arguments))
    if not size(call.type):
        return function.but(body=c.Block((*before, c.Evaluate(call), *after)))
    result = c.Variable(span, f"the result of {function.name}", call.type, Space.LOCAL)
    steps = (*before, c.Declare(result, call), *after, c.Return(c.Read(span, call.type, result)))
    return function.but(body=c.Block(steps))
