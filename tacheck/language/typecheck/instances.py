"""Turns templates into processes.

A template is checked once, with its parameters as variables that each process has at its own address. Only if a
type depends on a constant parameter is it checked again for each value of its constant parameters.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from tacheck.base.errors import InvalidError, RunError, Span, UnsupportedError
from tacheck.base.limits import Limit
from tacheck.language.syntax import nodes as n
from tacheck.language.typecheck.compatibility import has_double
from tacheck.language.typecheck.declarations import Blueprint, build, unplaced
from tacheck.language.typecheck.expressions import Checker
from tacheck.language.typecheck.places import clocks_of
from tacheck.language.typecheck.scope import Context, NeedsArguments, ProcessName, Scope, TemplateName
from tacheck.language.typecheck.templates import check_template
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.interpreter.evaluate import NotConstant
from tacheck.model.network import Process, Slot, Template
from tacheck.model.types import REAL_CLOCK, WIDE, Array, Channel, Int, Type, innermost, is_real, size


class _Argument(NamedTuple):
    """A parameter with the address of what it refers to, or with the value that it gets."""

    variable: c.Variable
    values: tuple[int, ...] | None = None


class _Checked(NamedTuple):
    template: Template
    blueprint: Blueprint
    parameters: list[c.Variable]
    scope: Scope


class Instantiator:
    def __init__(self, context: Context, checker: type[Checker]):
        self.context, self._checker = context, checker
        self.processes: list[Process] = []
        self.reached: set[TemplateName] = set()
        self._checked: dict[tuple[object, ...], _Checked | None] = {}
        self._written: dict[c.Expr, tuple[n.Expr, Scope]] = {}  # the text of each argument, for its doubles

    def instantiate(self, name: n.Name, symbol: TemplateName, priority: int) -> ProcessName:
        """What one name on the system line stands for."""
        checker = self._checker(self.context, Scope(symbol.scope))
        free = [_free_range(checker, parameter, name) for parameter in symbol.syntax.parameters]
        Limit.PROCESSES.enforce(len(self.processes) + prod(len(type_.values) for type_ in free), name.span)
        members = []
        for values in product(*(type_.values for type_ in free)):
            given = [c.Literal(name.span, WIDE._replace(scalar=t.scalar), v) for v, t in zip(values, free, strict=True)]
            full_name = f"{name.text}({','.join(map(str, values))})" if free else name.text
            members.append(self._process(full_name, symbol, given, name.span, priority))
        return ProcessName(tuple(members), tuple(free))

    def _process(
        self, name: str, symbol: TemplateName, given: Sequence[c.Expr], span: Span, priority: int
    ) -> tuple[Process, Scope]:
        arguments, checker = self._bind(symbol, given, span)
        free = arguments
        while isinstance(symbol.syntax, n.Instantiation):
            span = symbol.syntax.template.span
            symbol, given = self._target(checker, symbol.syntax)
            arguments, checker = self._bind(symbol, given, span)
        checked = self._check(symbol, arguments, specific=False) or self._check(symbol, arguments, specific=True)
        assert checked
        for variable in (argument.variable for argument in free if argument.variable in self.context.sizes):
            self.context.tolerate(f"the free parameter '{variable.name}' gives a size", self.context.sizes[variable])
        memory, template = self.context.memory, checked.template
        slot = len(memory.slots)
        Limit.STATE_WIDTH.enforce(slot + 1, span)
        memory.slots.append(Slot(name, Int(0, len(template.locations) - 1), template.initial, is_location=True))
        addresses = {}
        for parameter, (argument, values) in zip(checked.parameters, arguments, strict=True):
            if values and parameter.space is Space.STATE:  # by value and not const: a variable of its own
                addresses[parameter] = memory.allocate(parameter, f"{name}.{parameter.name}", list(values))
            else:
                addresses[parameter] = argument.address or 0
            if parameter.clocks and argument.clocks:
                addresses[parameter.clocks] = argument.clocks.address or 0
        process = Process(name, slot, build(self.context, checked.blueprint, name, addresses), template, priority)
        self.processes.append(process)
        return process, checked.scope

    def _bind(self, symbol: TemplateName, given: Sequence[c.Expr], span: Span) -> tuple[list[_Argument], Checker]:
        """Also gives a checker in whose scope each parameter stands for its argument."""
        self.reached.add(symbol)
        parameters = symbol.syntax.parameters
        if len(given) != len(parameters):
            message = f"'{symbol.syntax.name.text}' has {len(parameters)} parameter(s), but gets {len(given)}"
            raise InvalidError(message, span)
        checker = self._checker(self.context, Scope(symbol.scope))
        arguments = []
        for parameter, argument in zip(parameters, given, strict=True):
            arguments.append(self._argument(checker, parameter, argument))
            checker.scope.declare(parameter.name, variable := arguments[-1].variable)
            if not variable.writable and has_double(variable.type) and argument in self._written:
                text, scope = self._written[argument]
                self.context.origins[variable] = parameter.but(initialiser=text, reference=False), scope
        return arguments, checker

    def _argument(self, checker: Checker, parameter: n.Declared, argument: c.Expr) -> _Argument:
        variable, memory = unplaced(checker, parameter), self.context.memory
        if not size(variable.type) and not variable.clocks:
            return _Argument(variable.but(address=0))
        if variable.clocks and not (parameter.reference and variable.writable):
            raise UnsupportedError("a struct with clocks must be passed with &, and not as const", parameter.name.span)
        is_shared = variable.space in (Space.CLOCK, Space.CHANNEL) or innermost(variable.type) == REAL_CLOCK
        if is_shared or (parameter.reference and variable.writable):
            if not parameter.reference:
                self.context.tolerate(f"'{variable.name}' has no &, and is taken for a reference", parameter.name.span)
            try:
                address = memory.address(checker.referred(variable, argument))
                if variable.clocks:
                    variable = variable.but(clocks=variable.clocks.but(address=memory.address(clocks_of(argument))))
            except (NotConstant, RunError):
                raise InvalidError("a reference needs constant indices, within the array", argument.span) from None
            return _Argument(variable.but(address=address, type=_with_kind(variable.type, argument.type)))
        values = checker.constant(checker.copied(variable.type, argument), variable.type, variable.name)
        constant = variable.but(space=Space.CONSTANT, writable=False)
        return _Argument(constant.but(address=memory.allocate(constant, variable.name, values)), tuple(values))

    def _check(self, symbol: TemplateName, arguments: list[_Argument], *, specific: bool) -> _Checked | None:
        """None if the template cannot be checked without the values of its constants."""
        values = ((a.values, a.variable in self.context.origins and a.variable) for a in arguments if specific)
        key = (symbol, specific, *(a.variable.type for a in arguments), *values)
        if key not in self._checked:
            try:
                self._checked[key] = self._body(symbol, arguments, specific)
            except NeedsArguments:
                self._checked[key], self.context.depth = None, 0
        return self._checked[key]

    def _body(self, symbol: TemplateName, arguments: Sequence[_Argument | None], specific: bool) -> _Checked:
        assert isinstance(symbol.syntax, n.Template)
        checker = self._checker(self.context, Scope(symbol.scope))
        parameters = []
        for parameter, argument in zip(symbol.syntax.parameters, arguments, strict=True):
            variable = unplaced(checker, parameter)
            if argument:
                fixed = specific and variable.space is Space.CONSTANT
                variable = argument.variable if fixed else variable.but(type=argument.variable.type)
            checker.scope.declare(parameter.name, variable)  # unused is fine: it may only be there to make instances
            parameters.append(variable)
        return _Checked(
            *check_template(checker, symbol.syntax, is_used=symbol in self.reached), parameters, checker.scope
        )

    def check_unused(self, symbol: TemplateName) -> None:
        """What never runs must still be valid, as far as that shows without arguments, but need not be supported."""
        before = dict(self.context.errors)
        with self.context.recovering():
            try:
                if isinstance(symbol.syntax, n.Template):
                    self._body(symbol, [None] * len(symbol.syntax.parameters), specific=False)
                elif not symbol.syntax.parameters:
                    checker = self._checker(self.context, Scope(symbol.scope))
                    target, given = self._target(checker, symbol.syntax)
                    self._bind(target, given, symbol.syntax.template.span)
            except NeedsArguments:
                self.context.depth = 0
        errors = self.context.errors.items()
        self.context.errors = before | {key: e for key, e in errors if not isinstance(e, UnsupportedError)}

    def _target(self, checker: Checker, syntax: n.Instantiation) -> tuple[TemplateName, list[c.Expr]]:
        symbol = checker.use(syntax.template, "template")
        if not isinstance(symbol, TemplateName):
            raise InvalidError(f"'{syntax.template.text}' is not a template", syntax.template.span)
        given = {checker.pure(argument, "an argument"): (argument, checker.scope) for argument in syntax.arguments}
        self._written |= given
        return symbol, list(given)


def _free_range(checker: Checker, parameter: n.Declared, listed: n.Name) -> Int:
    try:
        variable = unplaced(checker, parameter)
    except NeedsArguments:
        raise InvalidError("the range of a free parameter cannot depend on another", parameter.name.span) from None
    checker.scope.declare(parameter.name, variable)
    type_ = variable.type
    if parameter.reference or not isinstance(type_, Int) or not type_.bounded or type_.boolean or is_real(type_):
        cause = "a reference" if parameter.reference else "not a bounded integer"
        can_be_bounded = not parameter.reference and isinstance(type_, Int)
        raise InvalidError(
            f"'{listed.text}' cannot be listed as it is: its parameter '{variable.name}' is {cause}",
            listed.span,
            hint="give it a range such as int[0,3], or " * can_be_bounded
            + f"instantiate it first: P1 = {listed.text}(...);",
        )
    return type_


def _with_kind(declared: Type, actual: Type) -> Type:
    """The parameter's type, but a channel keeps its own urgency and kind, and a clock or a double stays what it is."""
    if isinstance(declared, Array) and isinstance(actual, Array):
        return declared._replace(element=_with_kind(declared.element, actual.element))
    return actual if isinstance(innermost(declared), Channel) or is_real(declared) else declared
