"""Checks variables, typedefs and functions, and adds them to a scope."""

from __future__ import annotations

from collections.abc import Mapping
from typing import assert_never

from tacheck.errors import InvalidError, RunError, Span, UnsupportedError
from tacheck.limits import Limit
from tacheck.network import code as c
from tacheck.network.code import Space
from tacheck.network.types import Array, Channel, Int, Other, Struct, Type, innermost, leaves, size
from tacheck.reference.evaluate import NotConstant
from tacheck.syntax import nodes as n
from tacheck.syntax.derivation import NO_JUMPS
from tacheck.typecheck.compatibility import NeedsDouble, as_number, as_value_of
from tacheck.typecheck.expressions import Checker, may_write
from tacheck.typecheck.scope import AREAS, Context, FunctionName, NeedsArguments, Symbol, TypeName, UnknownName

# A template's variables in the order of the text, each with its initialiser. Every process gets its own.
Blueprint = list[tuple[c.Variable, c.Expr | None]]


def declare(checker: Checker, declaration: n.Local, blueprint: Blueprint | None = None) -> None:
    """A global declaration, or with `blueprint` one inside a template."""
    name = declaration.declared.name if isinstance(declaration, n.Typedef) else declaration.name
    with checker.context.recovering(checker.scope, name):
        if isinstance(declaration, n.Typedef):
            _typedef(checker, declaration)
        elif isinstance(declaration, n.Function):
            register(checker, name, _FunctionChecker(checker, declaration).check())
        else:
            register(checker, name, _variable(checker, declaration, blueprint))


def register(checker: Checker, name: n.Name, symbol: Symbol) -> None:
    checker.scope.declare(name, symbol)
    checker.context.declared[symbol] = name


def _typedef(checker: Checker, typedef: n.Typedef) -> None:
    d, context = typedef.declared, checker.context
    deepest, context.deepest = context.deepest, context.depth
    type_ = checker.type(d.type, d.dimensions)
    register(checker, d.name, TypeName(type_, _qualifiers(checker, d.type), context.deepest - context.depth))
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
    space = space or (Space.CONSTANT if constant else Space.STATE)
    (Limit.LOCALS if local else AREAS[space]).enforce(size(type_), d.name.span)
    return c.Variable(d.name.span, d.name.text, type_, space, writable=not constant, meta="meta" in qualifiers)


def _initial_value(checker: Checker, d: n.Declared, variable: c.Variable) -> c.Expr | None:
    if d.initialiser is None:
        if not variable.writable:
            raise InvalidError(f"the constant '{variable.name}' needs a value", d.name.span)
        if value := _default(variable.type, d.name.span):
            message = f"0 is outside the range of '{variable.name}', so it starts at its lowest value"
            checker.context.warn(message, d.name.span, "give it a value")
        return value
    if variable.space in (Space.CLOCK, Space.CHANNEL):
        if variable.space is Space.CLOCK and isinstance(d.initialiser, n.Number) and d.initialiser.value == 0:
            return None
        if variable.space is Space.CLOCK:
            raise UnsupportedError("clocks that do not start at 0 are not supported", d.initialiser.span)
        raise InvalidError("a channel has no value", d.initialiser.span)
    return _initialiser(checker, d.initialiser, variable.type)


def _default(type_: Type, span: Span) -> c.Expr | None:
    """None for all zeros. The manual does not say what happens if 0 is out of range; results saved by UPPAAL do."""
    if isinstance(type_, Int):
        return None if 0 in type_.values else c.Literal(span, type_, type_.low)
    if not isinstance(type_, Array | Struct) or not any(_default(leaf, span) for _, leaf in leaves(innermost(type_))):
        return None
    cells = [(leaf, _default(leaf, span) or c.Literal(span, leaf, 0)) for _, leaf in leaves(type_)]
    return c.Aggregate(span, type_, tuple(cells))


def _initialiser(checker: Checker, given: n.Initialiser, type_: Type) -> c.Expr | None:
    if not size(type_):
        return None  # an initial value may not change anything, so nothing is lost
    if not isinstance(given, n.Braces):
        return as_value_of(type_, checker.pure(given, "an initial value"))
    if not isinstance(type_, Array | Struct):
        raise InvalidError("a list in braces can only fill an array or a struct", given.span)
    wanted = len(type_.indices.values) if isinstance(type_, Array) else len(type_.fields)
    if len(given.elements) != wanted:
        raise InvalidError(
            f"this list has {len(given.elements)} values, but {wanted} are needed",
            given.span,
            hint="a size and its list must be changed together" if checker.context.has_overrides else None,
        )
    if isinstance(type_, Array):
        pairs = [(type_.element, value) for _, value in given.elements]
    else:
        order = [name for name, _ in type_.fields]
        values = {
            name.text if name else field: value for field, (name, value) in zip(order, given.elements, strict=True)
        }
        if missing := [field for field in order if field not in values]:
            raise InvalidError(f"this list has no value for the field '{missing[0]}'", given.span)
        pairs = [(field_type, values[field]) for field, field_type in type_.fields]
    parts = [(part_type, part) for part_type, value in pairs if (part := _initialiser(checker, value, part_type))]
    return c.Aggregate(given.span, type_, tuple(parts))


def _variable(checker: Checker, d: n.Declared, blueprint: Blueprint | None) -> c.Variable:
    variable = unplaced(checker, d)
    value = _initial_value(checker, d, variable)
    try:
        values = checker.constant(value, variable.type, variable.name) if value else None
    except NeedsArguments:
        assert blueprint is not None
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
            if value:
                evaluator = context.memory.evaluator(value.span, addresses)
                values = evaluator.converted(value, variable.type, value.span, variable.name)
        except RunError as error:
            raise InvalidError(f"in {process}, {error.message}", variable.span) from None
        except NotConstant as missing:
            raise InvalidError(
                f"a constant is needed here, but '{missing.span.text}' is not one", missing.span
            ) from None
        addresses[variable] = context.memory.allocate(variable, f"{process}.{variable.name}", values)
    return addresses


class _FunctionChecker:
    def __init__(self, outer: Checker, syntax: n.Function):
        self.outer, self.syntax, self.context = outer, syntax, outer.context
        self.result = outer.type(syntax.result)
        self.refusal: NeedsDouble | None = None

    def check(self) -> FunctionName:
        syntax, context = self.syntax, self.context
        if not isinstance(self.result, Int | Struct) and self.result not in (Other.VOID, Other.IGNORED):
            raise InvalidError("a function can only return an integer, a Boolean or a struct", syntax.result.span)
        checker = self.outer.nested()
        parameters = tuple(self._local(checker, parameter) for parameter in syntax.parameters)
        writes, context.deepest = len(context.writes), context.depth
        body = self._block(checker, syntax.body)
        if self.result is not Other.VOID and not _returns(syntax.body):
            with context.recovering():
                raise InvalidError(f"'{syntax.name.text}' must end with a return statement", syntax.name.span)
        pure = all(
            written and written.space in (Space.LOCAL, Space.REFERENCE) for written, _ in context.writes[writes:]
        )
        del context.writes[writes:]
        function = c.Function(syntax.name.text, tuple(p for p in parameters if size(p.type)), self.result, body)
        return FunctionName(function, parameters, pure, context.deepest - context.depth, self.refusal)

    def _local(self, checker: Checker, d: n.Declared) -> c.Variable:
        variable = unplaced(checker, d, local=True)
        if d.reference:
            variable = variable.but(space=Space.REFERENCE)
        elif variable.space in (Space.CLOCK, Space.CHANNEL):
            raise InvalidError("a function can only have clocks and channels as & parameters", d.name.span)
        else:
            variable = self.context.memory.local(d.name.span, d.name.text, variable.type, writable=variable.writable)
        register(checker, d.name, variable)
        return variable

    def _block(self, checker: Checker, block: n.Block) -> c.Statement:
        statements: list[c.Statement] = []
        for d in block.declarations:
            with self.context.recovering(checker.scope, d.declared.name if isinstance(d, n.Typedef) else d.name):
                if isinstance(d, n.Typedef):
                    _typedef(checker, d)
                    continue
                try:
                    value = _initial_value(checker, d, unplaced(checker, d, local=True))
                except NeedsDouble as refusal:
                    value, self.refusal = None, self.refusal or refusal
                statements.append(c.Declare(self._local(checker, d), value))
        return c.Block((*statements, *[self._statement(checker, statement) for statement in block.statements]))

    def _statement(self, checker: Checker, s: n.Statement) -> c.Statement:
        depth, checked = self.context.depth, _NOTHING
        with self.context.recovering():
            try:
                self.context.descend(self.syntax.name.span)
                checked = self._check(checker, s)
            except NeedsDouble as refusal:
                self.refusal = self.refusal or refusal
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
        return (*checker.effects(test[:-1]), as_number(checker.check(test[-1])))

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
                return self._if(checker, s)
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
                return c.Return(as_value_of(self.result, checker.check(s.value)) if s.value else None)
            case n.Assert():
                return c.Assert(as_number(checker.pure(s.test, "an assertion")))
            case _:
                assert_never(s)


_NOTHING: c.Statement = c.Block(())


def _returns(s: n.Statement | None) -> bool:
    match s:
        case n.Block(statements=(*_, last)):
            return _returns(last)
        case n.If():
            return _returns(s.then) and _returns(s.otherwise)
        case n.Loop(tests_first=False):
            return _returns(s.body)
    return isinstance(s, n.Return)
