"""Checks a whole document, and builds its network."""

from __future__ import annotations

from collections.abc import Mapping
from typing import assert_never

from tacheck.errors import Error, Errors, InvalidError, Remark, RunError, suggestion
from tacheck.network import code as c
from tacheck.network.model import ChannelInfo, Network, cells_of
from tacheck.network.overflow import Overflows
from tacheck.network.types import Channel, Data, as_data, innermost, size
from tacheck.record import Record
from tacheck.reference.evaluate import Bound, NotConstant
from tacheck.syntax import nodes as n
from tacheck.typecheck.builtins import builtin_scope
from tacheck.typecheck.compatibility import mismatch
from tacheck.typecheck.declarations import declare, register
from tacheck.typecheck.expressions import Checker
from tacheck.typecheck.instances import Instantiator
from tacheck.typecheck.scope import Context, Memory, Scope, TemplateName


class System(Record):
    """A network, with the names that its queries can use."""

    network: Network
    scope: Scope
    context: Context
    warnings: tuple[Remark, ...]

    def value_of(self, constant: str) -> Data:
        """Of a global constant."""
        variable = self.scope.find(constant)
        assert isinstance(variable, c.Variable)
        return as_data(variable.type, iter(self.network.constants[variable.address :]))


def check_document(document: n.Document, file: str, overrides: Mapping[str, n.Initialiser]) -> System:
    """Raises Errors. `overrides` replace the initialisers of global constants."""
    memory = Memory()
    context = Context(memory, has_overrides=bool(overrides))
    checker = Checker(context, Scope(builtin_scope(memory)))
    priorities = _Priorities()
    templates: list[TemplateName] = []
    for declaration in _overridden(document.declarations, overrides):
        match declaration:
            case n.Declared() | n.Typedef() | n.Function():
                declare(checker, declaration)
            case n.Template() | n.Instantiation():
                templates.append(TemplateName(declaration, checker.scope.so_far()))
                with context.recovering():
                    register(checker, declaration.name, templates[-1])
            case n.ChannelPriorities():
                with context.recovering():
                    priorities.add(checker, declaration)
            case _:
                assert_never(declaration)

    instantiator, processes = Instantiator(context), Scope(checker.scope)
    for name, priority in document.system:
        with context.recovering():
            symbol = checker.use(name, "template")
            if not isinstance(symbol, TemplateName):
                raise InvalidError(f"'{name.text}' is not a template", name.span)
            if processes.own(name.text):
                raise InvalidError(f"'{name.text}' is listed twice", name.span)
            processes.declare(name, instantiator.instantiate(name, symbol, priority))
    for template in templates:
        if template not in instantiator.reached:
            instantiator.check_unused(template)
    errors = sorted(context.errors.values(), key=lambda error: (error.line or 0, error.column or 0))
    if not document.system:
        errors.append(InvalidError("there is no system line", hint="end the model with: system P, Q;", file=file))
    warnings = tuple(context.warnings.values())
    if errors:
        raise Errors(errors, warnings)

    channels = [
        ChannelInfo(name, kind, priorities.levels.get(number, priorities.default))
        for number, (name, kind) in enumerate(memory.channels)
    ]
    network = Network(
        tuple(instantiator.processes),
        tuple(memory.slots),
        tuple(memory.clocks),
        tuple(channels),
        tuple(memory.constants),
        priorities.default,
        frozenset(),
        Overflows(),
    )
    if error := _initial_error(network, memory):
        raise Errors([error], warnings)
    unread = [v for v in context.declared if isinstance(v, c.Variable) and v.meta]
    read = set(context.reads)
    forgotten = frozenset(
        slot for variable in unread if variable not in read for slot in cells_of(variable, network.processes)
    )
    return System(network.but(forgotten=forgotten), processes, context, warnings)


def _initial_error(network: Network, memory: Memory) -> Error | None:
    """A model whose first state breaks an invariant has no states, and would satisfy every A[] query."""
    cells = [slot.initial for slot in network.slots]
    for process in network.processes:
        start = process.template.locations[process.template.initial]
        if start.invariant:
            evaluator = memory.evaluator(start.invariant.span, process.addresses)
            evaluator.cells = cells
            bounds: list[Bound] = []
            try:
                holds = evaluator.require(start.invariant, bounds)
            except Error as error:
                return error
            if not holds or any(bound.value < bound.strict for bound in bounds):
                message = f"the initial state breaks the invariant of {process.name}.{start.name}, so there is no run"
                return InvalidError(message, start.invariant.span)
    return None


def _overridden(declarations: tuple[n.Global, ...], overrides: Mapping[str, n.Initialiser]) -> list[n.Global]:
    constants = {d.name.text: d for d in declarations if isinstance(d, n.Declared) and "const" in d.type.qualifiers}
    for name in overrides.keys() - constants.keys():
        hint = suggestion(name, constants) or (f"it has {', '.join(list(constants)[:12])}" if constants else None)
        file = overrides[name].span.source.file
        raise Errors([InvalidError(f"the model has no global constant '{name}'", hint=hint, file=file)])
    changed: dict[n.Global, n.Global] = {
        constants[name]: constants[name].but(initialiser=value) for name, value in overrides.items()
    }
    return [changed.get(declaration, declaration) for declaration in declarations]


class _Priorities:
    """Where a declaration leaves `default` out, it shares the lowest level."""

    def __init__(self) -> None:
        self.levels: dict[int, int] = {}
        self.default = 0

    def add(self, checker: Checker, declaration: n.ChannelPriorities) -> None:
        if self.levels:
            raise InvalidError("a model can have only one 'chan priority' line", declaration.levels[0][0].span)
        for named, level in declaration.levels:
            if isinstance(named, n.Name) and named.text == "default":
                self.default = level
                continue
            channels = checker.pure(named, "a priority")
            if not isinstance(innermost(channels.type), Channel):
                raise mismatch(channels, "a channel")
            try:
                start = checker.context.memory.address(channels)
            except (NotConstant, RunError):
                raise InvalidError("a priority needs constant indices, within the array", named.span) from None
            self.levels.update(dict.fromkeys(range(start, start + size(channels.type)), level))
