"""Checks variables, typedefs and functions, and adds them to a scope."""

from __future__ import annotations

from collections.abc import Mapping
from typing import assert_never

from tacheck.base.errors import InvalidError, RunError, UnsupportedError
from tacheck.base.limits import Limit
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.derivation import NO_JUMPS
from tacheck.language.typecheck.builtins import RESERVED
from tacheck.language.typecheck.chains import shallow_if
from tacheck.language.typecheck.compatibility import NeedsDouble, as_number, has_double
from tacheck.language.typecheck.conditions import is_timed
from tacheck.language.typecheck.expressions import Checker
from tacheck.language.typecheck.initialisers import clock_starts, initial_value, stored_as
from tacheck.language.typecheck.places import may_write
from tacheck.language.typecheck.scope import AREAS, Context, FunctionName, NeedsArguments, Symbol, TypeName, UnknownName
from tacheck.language.typecheck.tables import table_cells
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.interpreter.evaluate import NotConstant
from tacheck.model.reals import draws
from tacheck.model.types import Array, Channel, Int, Other, Struct, Type, clocks_as, clocks_in, innermost, size

# A template's variables in the order of the text, each with its initialiser. Every process gets its own.
Blueprint = list[tuple[c.Variable, c.Expr | None]]


def declare(checker: Checker, declaration: n.Local | n.Import, blueprint: Blueprint | None = None) -> None:
    """A global declaration, or with `blueprint` one inside a template."""
    if isinstance(declaration, n.Import):
        for external in declaration.functions:
            with checker.context.recovering(checker.scope, external.name):
                register(checker, external.name, checker.context.external(checker.scope, external))
        return
    name = declaration.name
    with checker.context.recovering(checker.scope, name):
        if isinstance(declaration, n.Typedef):
            _typedef(checker, declaration)
        elif isinstance(declaration, n.Function):
            register(checker, name, _FunctionChecker(checker, declaration).check(), declaration)
        else:
            register(checker, name, _variable(checker, declaration, blueprint), declaration)


def register(checker: Checker, name: n.Name, symbol: Symbol, origin: n.Local | None = None) -> None:
    context, outer = checker.context, checker.scope.parent
    if origin and _has_constant_doubles(symbol):
        context.origins[symbol] = origin, checker.scope.so_far()
    checker.scope.declare(name, symbol)
    context.declared[symbol] = name
    if name.text in RESERVED:
        context.tolerate(f"'{name.text}' is a reserved word", name.span)
    elif outer and not outer.parent and outer.own(name.text):
        context.tolerate(f"'{name.text}' is built in, and here it is declared again", name.span)


def _has_constant_doubles(symbol: Symbol) -> bool:
    if isinstance(symbol, FunctionName):
        types = [symbol.function.result, *(parameter.type for parameter in symbol.parameters)]
        return bool(symbol.refusal) or any(map(has_double, types))
    if isinstance(symbol, c.Variable):
        return not symbol.writable and has_double(symbol.type)
    return isinstance(symbol, TypeName) and has_double(symbol.type)


def _typedef(checker: Checker, typedef: n.Typedef) -> None:
    d, context = typedef.declared, checker.context
    deepest, context.deepest = context.deepest, context.depth
    type_ = checker.type(d.type, d.dimensions)
    register(checker, d.name, TypeName(type_, _qualifiers(checker, d.type), context.deepest - context.depth), typedef)
    context.deepest = max(deepest, context.deepest)


def _qualifiers(checker: Checker, t: n.Type) -> frozenset[str]:
    named = checker.scope.find(t.word)
    return t.qualifiers | (named.qualifiers if isinstance(named, TypeName) else frozenset())


def unplaced(checker: Checker, d: n.Declared, *, local: bool = False) -> c.Variable:
    """The variable that `d` declares, as yet without an address."""
    type_, qualifiers = checker.type(d.type, d.dimensions), _qualifiers(checker, d.type)
    leaf, constant = innermost(type_), "const" in qualifiers
    if leaf is Other.VOID:
        raise InvalidError("only a function can be void", d.type.span)
    space = Space.CLOCK if leaf is Other.CLOCK else Space.CHANNEL if isinstance(leaf, Channel) else None
    if space and qualifiers & {"const", "meta"}:
        raise InvalidError("a clock or a channel cannot be const or meta", d.type.span)
    clocks = None
    if own := clocks_in(type_):
        if qualifiers & {"const", "meta"} and not d.reference:
            raise UnsupportedError("a struct with clocks cannot be const or meta", d.type.span)
        Limit.CLOCKS.enforce(size(own), d.name.span)
        clocks = c.Variable(d.name.span, d.name.text, own, Space.CLOCK, writable=not constant)
    space = space or (Space.CONSTANT if constant else Space.STATE)
    (Limit.LOCALS if local else AREAS[space]).enforce(size(type_), d.name.span)
    return c.Variable(d.name.span, d.name.text, type_, space, None, not constant, "meta" in qualifiers, clocks)


def _variable(checker: Checker, d: n.Declared, blueprint: Blueprint | None) -> c.Variable:
    variable, context = unplaced(checker, d), checker.context
    outer, context.is_initialising = context.is_initialising, True
    try:
        if variable.clocks:
            variable = variable.but(
                clocks=_placed(checker, variable.clocks, clock_starts(checker, d, variable), blueprint)
            )
        is_shared = variable.space is Space.CONSTANT or (variable.space is Space.STATE and blueprint is None)
        if is_shared and (cells := table_cells(checker, d.initialiser, variable.type)) is not None:
            return variable.but(address=context.memory.allocate(variable, variable.name, cells))
        return _placed(checker, variable, initial_value(checker, d, variable), blueprint)
    finally:
        context.is_initialising = outer


def _placed(checker: Checker, variable: c.Variable, value: c.Expr | None, blueprint: Blueprint | None) -> c.Variable:
    if value and variable.space is Space.STATE and draws(value):
        if blueprint is None:
            variable = variable.but(address=checker.context.memory.allocate(variable, variable.name))
            checker.context.memory.drawn.append((None, variable, value))
        else:
            blueprint.append((variable, value))
        return variable
    try:
        values = checker.constant(value, stored_as(variable), variable.name) if value else None
    except NeedsArguments:
        if blueprint is None:
            raise
        blueprint.append((variable, value))
        return variable
    if blueprint is None or variable.space is Space.CONSTANT:
        return variable.but(address=checker.context.memory.allocate(variable, variable.name, values))
    blueprint.append((variable, value))
    return variable


def build(
    context: Context, blueprint: Blueprint, process: str, given: Mapping[c.Variable, int]
) -> dict[c.Variable, int]:
    """Give one process its own copy of each variable. `given` has the addresses of its parameters."""
    addresses = dict(given)
    for variable, value in blueprint:
        values = None
        try:
            if value and variable.space is Space.STATE and draws(value):
                context.memory.drawn.append((process, variable, value))
            elif value:
                evaluator = context.memory.evaluator(value.span, addresses)
                values = evaluator.converted(value, stored_as(variable), value.span, variable.name)
        except RunError as error:
            raise InvalidError(f"in {process}, {error.message}", variable.span) from None
        except NotConstant as missing:
            raise InvalidError(
                f"a constant is needed here, but '{missing.span.text}' is not one", missing.span
            ) from None
        addresses[variable] = context.memory.allocate(variable, f"{process}.{variable.name}", values)
    return addresses


def signature(checker: Checker, syntax: n.External) -> FunctionName:
    """The symbol of an imported function. Its body is made at each call."""
    function = n.Function(syntax.result, syntax.name, syntax.parameters, n.Block(syntax.name.span, (), ()))
    symbol = _FunctionChecker(checker, function).check(has_body=False)
    checker.context.used.update(symbol.parameters)  # by the library
    return symbol


def _has_array(type_: Type) -> bool:
    return isinstance(type_, Array) or (isinstance(type_, Struct) and any(_has_array(own) for _, own in type_.fields))


class _FunctionChecker:
    def __init__(self, outer: Checker, syntax: n.Function):
        self.outer, self.syntax, self.context = outer, syntax, outer.context
        self.result = outer.type(syntax.result)
        self.refusal: NeedsDouble | None = None
        self.skips_writes = False  # in a statement that could not be checked to its end

    def check(self, *, has_body: bool = True) -> FunctionName:
        syntax, context = self.syntax, self.context
        is_value = isinstance(self.result, Int | Struct) and not clocks_in(self.result)
        if not is_value and self.result not in (Other.VOID, Other.IGNORED):
            message = "a function can only return an integer, a Boolean or a struct without clocks"
            raise InvalidError(message, syntax.result.span)
        if "const" in syntax.result.qualifiers:
            context.tolerate("this function's result is const", syntax.result.span)
        if _has_array(self.result):
            context.tolerate("this function returns a struct with an array in it", syntax.result.span)
        checker = self.outer.nested()
        parameters = tuple(self._local(checker, parameter, None) for parameter in syntax.parameters)
        writes, context.deepest = len(context.writes), context.depth
        body = self._block(checker, syntax.body)
        if has_body and self.result is not Other.VOID and not _returns(syntax.body):
            with context.recovering():
                raise InvalidError(f"'{syntax.name.text}' must end with a return statement", syntax.name.span)
        pure = not self.skips_writes and all(
            written and written.space in (Space.LOCAL, Space.REFERENCE) for written, _ in context.writes[writes:]
        )
        del context.writes[writes:]
        passed = tuple(part for p in parameters for part in (p, p.clocks) if part and size(part.type))
        function = c.Function(syntax.name.text, passed, self.result, body)
        return FunctionName(function, parameters, pure, context.deepest - context.depth, self.refusal)

    def _unplaced(self, checker: Checker, d: n.Declared) -> c.Variable:
        variable = unplaced(checker, d, local=True)
        if d.reference or (variable.space is Space.CHANNEL and d in self.syntax.parameters):
            return variable.but(
                space=Space.REFERENCE, clocks=variable.clocks and variable.clocks.but(space=Space.REFERENCE)
            )
        if variable.space is Space.CHANNEL:
            raise InvalidError("a function can only have channels as parameters", d.name.span)
        if variable.clocks:
            hint = "pass it by reference, with &"
            raise UnsupportedError(
                "copying one clock to another, as in this struct, is not supported", d.name.span, hint=hint
            )
        if variable.space is Space.CLOCK:
            message = f"'{variable.name}' is the function's own, and so a mere double"
            self.context.warn(message, d.name.span, "to set a clock of the model, pass it with &")
            return variable.but(space=Space.STATE, type=clocks_as(variable.type, Other.IGNORED))
        return variable

    def _local(self, checker: Checker, d: n.Declared, origin: n.Declared | None) -> c.Variable:
        variable = self._unplaced(checker, d)
        if variable.space is not Space.REFERENCE:
            variable = self.context.memory.local(d.name.span, d.name.text, variable.type, writable=variable.writable)
        register(checker, d.name, variable, origin)
        return variable

    def _block(self, checker: Checker, block: n.Block) -> c.Statement:
        statements: list[c.Statement] = []
        for d in block.declarations:
            with self.context.recovering(checker.scope, d.name):
                if isinstance(d, n.Typedef):
                    _typedef(checker, d)
                    continue
                try:
                    value = initial_value(checker, d, self._unplaced(checker, d))
                except NeedsDouble as refusal:
                    value, self.refusal = None, self.refusal or refusal
                statements.append(c.Declare(self._local(checker, d, d), value))
        return c.Block((*statements, *[self._statement(checker, statement) for statement in block.statements]))

    def _statement(self, checker: Checker, s: n.Statement) -> c.Statement:
        depth, checked = self.context.depth, _NOTHING
        with self.context.recovering():
            try:
                self.context.descend(self.syntax.name.span)
                checked = self._check(checker, s)
            except NeedsDouble as refusal:
                self.refusal = self.refusal or refusal
                self.skips_writes |= may_write(s, checker.scope, only_outside=True)
            except UnknownName as error:
                if error.name == self.syntax.name.text:
                    error.message = f"'{error.name}' calls itself, and UPPAAL has no recursion"
                elif error.name in ("break", "continue"):
                    error.message = NO_JUMPS
                raise
        self.context.depth = depth
        return checked

    def _effects(self, checker: Checker, expressions: tuple[n.Expr, ...]) -> c.Statement:
        return c.Block(tuple(map(c.Evaluate, checker.effects(expressions))))

    def _test(self, checker: Checker, test: tuple[n.Expr, ...]) -> tuple[c.Expr, ...]:
        return (*checker.effects(test[:-1]), _untimed(checker.check(test[-1])))

    def _if(self, checker: Checker, s: n.If) -> c.Statement:
        writes = len(self.context.writes)
        then = self._statement(checker, s.then)
        otherwise = self._statement(checker, s.otherwise) if s.otherwise else _NOTHING
        try:
            return c.If(self._test(checker, s.test), then, otherwise)
        except NeedsDouble:
            if (
                self.context.writes[writes:]
                or may_write(s.test, checker.scope)
                or any(isinstance(node, c.Return) for node in c.walk(then, otherwise))
            ):
                raise
            return _NOTHING  # doubles that only decide other doubles

    def _check(self, checker: Checker, s: n.Statement) -> c.Statement:
        match s:
            case n.Block():
                return self._block(checker.nested(), s)
            case n.Evaluate():
                return self._effects(checker, (s.expression,))
            case n.If():
                return self._if(checker, s) if (chain := shallow_if(s)) is s else self._check(checker, chain)
            case n.Loop():
                start, test = self._effects(checker, s.start), self._test(checker, s.test)
                body = c.Block((self._statement(checker, s.body), self._effects(checker, s.step)))
                return c.Block((start, c.Loop(test, body, s.tests_first)))
            case n.Each():
                inner = checker.nested()
                variable, values = inner.bind(s.binder)
                return c.Each(variable, values, self._statement(inner, s.body))
            case n.Return():
                if (s.value is None) != (self.result is Other.VOID):
                    need = "needs a value" if s.value is None else "cannot have a value in a void function"
                    raise InvalidError(f"this return {need}", s.span)
                if s.value and self.result is Other.IGNORED:
                    return c.Block((*map(c.Evaluate, checker.for_effect(s.value)), c.Return(None)))
                return c.Return(checker.copied(self.result, checker.check(s.value)) if s.value else None)
            case n.Assert():
                return c.Assert(_untimed(checker.pure(s.test, "an assertion")))
            case _:
                assert_never(s)


_NOTHING: c.Statement = c.Block(())


def _untimed(test: c.Expr) -> c.Expr:
    if is_timed(test):
        hint = "put the comparison in a guard"
        raise NeedsDouble(f"a function cannot compare a clock, as in '{test.span.text}'", test.span, hint=hint)
    return as_number(test)


def _returns(s: n.Statement | None) -> bool:
    ends = [s]
    while ends:
        match end := ends.pop():
            case n.Block(statements=(*_, last)):
                ends.append(last)
            case n.If():
                ends += [end.then, end.otherwise]
            case n.Loop(tests_first=False):
                ends.append(end.body)
            case _ if not isinstance(end, n.Return):
                return False
    return True
