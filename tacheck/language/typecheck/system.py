"""Checks a whole document, and builds its network."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, assert_never

from tacheck.base.errors import Error, Errors, InvalidError, Remark, RunError, UnsupportedError, suggestion
from tacheck.base.limits import LimitError
from tacheck.base.record import Record
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.queries import is_statistical
from tacheck.language.typecheck.builtins import builtin_scope
from tacheck.language.typecheck.compatibility import NeedsDouble, has_double, mismatch
from tacheck.language.typecheck.declarations import declare, register
from tacheck.language.typecheck.expressions import Checker
from tacheck.language.typecheck.instances import Instantiator
from tacheck.language.typecheck.libraries import Libraries
from tacheck.language.typecheck.scope import (
    Context,
    FunctionName,
    Memory,
    NeedsArguments,
    ProcessName,
    Scope,
    TemplateName,
    Watch,
)
from tacheck.language.typecheck.templates import check_urgency
from tacheck.model import code as c
from tacheck.model.interpreter.evaluate import Bound, Evaluator, GivenRate, NeedsLibrary, NotConstant
from tacheck.model.network import ChannelInfo, Network, cells_of
from tacheck.model.overflow import Overflows
from tacheck.model.types import Channel, Data, Type, as_data, innermost, size

if TYPE_CHECKING:
    from tacheck.language.typecheck.doubles import Doubles


class System(Record):
    """A network, with the names that its queries can use.

    A model that only random runs can make sense of has `refusals`, and asking for its `network` raises the first.
    """

    checked: Network
    scope: Scope
    context: Context
    warnings: tuple[Remark, ...]
    for_runs: Callable[[], System] | None = None  # the model with its doubles and chances, unless this is that already
    refusals: tuple[Error, ...] = ()
    for_games: Callable[[], System] | None = None  # if they need a network of their own

    @property
    def network(self) -> Network:
        if self.refusals:
            raise self.explained_refusal()
        return self.checked

    def as_game(self) -> System:
        return self.for_games() if self.for_games else self

    def explained_refusal(self) -> Error:
        refusal = copy(self.refusals[0])
        refusal.message += "; only statistical queries can be asked of this model"
        return refusal

    def value_of(self, constant: str) -> Data:
        """Of a global constant. None for what cannot be known."""
        variable = self.scope.find(constant)
        if not isinstance(variable, c.Variable):
            return None
        if has_double(variable.type) and variable.span and self.scope.fold:
            with suppress(Error):
                if folded := self.scope.fold(self.scope, n.Name(variable.span, constant), True):
                    return as_data(folded[0], iter(folded[1]))
        return as_data(variable.type, iter(self.checked.constants[variable.address :]))


class _GameChecker(Checker):
    is_for_games = True


class _OnDemand:
    """Few models need the values of their doubles."""

    def __init__(self, context: Context):
        self._context = context

    @cached_property
    def doubles(self) -> Doubles:
        from tacheck.language.typecheck.doubles import Doubles

        return Doubles(self._context)

    def fold(self, scope: Scope, e: n.Expr, calls_libraries: bool) -> tuple[Type, list[Any]] | None:
        return self.doubles.fold(scope, e, calls_libraries)

    def exact(self, symbol: FunctionName, name: n.Name) -> tuple[c.Function, type[Evaluator]]:
        assert symbol.refusal
        with suppress(InvalidError, NeedsDouble, NeedsArguments):
            if isinstance(twin := self.doubles.twin(symbol, name), FunctionName) and not twin.refusal:
                return twin.function, self.doubles.memory.evaluator_type
        raise symbol.refusal


def check_document(
    document: n.Document,
    file: str,
    overrides: Mapping[str, n.Initialiser],
    libraries: Libraries,
    watch: Watch | None = None,
) -> System:
    """Raises Errors. `overrides` replace the initialisers of global constants."""

    @cache
    def for_runs() -> System:
        from tacheck.language.typecheck.reals import RealChecker, RealMemory

        if document.unread:
            raise Errors(document.unread)
        return _check(document, file, overrides, libraries, RealChecker, RealMemory(), watch)

    try:
        system = _check(document, file, overrides, libraries, Checker, Memory(), watch).but(for_runs=for_runs)
        if any(location.branchpoint for template in document.templates for location in template.locations):
            for_games = cache(lambda: _check(document, file, overrides, libraries, _GameChecker, Memory(), watch))
            return system.but(for_games=for_games)
        return system
    except Errors as symbolic:
        is_beyond = any(isinstance(e, UnsupportedError) and not isinstance(e, LimitError) for e in symbolic.errors)
        if not _is_stochastic(document, is_beyond):
            raise
        try:
            return for_runs().but(refusals=symbolic.errors)
        except Errors as real:
            raise (real if is_beyond or len(real.errors) < len(symbolic.errors) else symbolic) from None


def _is_stochastic(document: n.Document, is_beyond: bool) -> bool:
    """Whether what a symbolic check has refused may be meant for statistical queries."""
    for node in n.walk(document.declarations):
        match node:
            case n.Location(rate=(_, *_)) | n.Edge(weight=(_, *_)) | n.Suffix(op="'") | n.Type(word="double"):
                return True
    return is_beyond or any(map(is_statistical, document.queries))


def _check(
    document: n.Document,
    file: str,
    overrides: Mapping[str, n.Initialiser],
    libraries: Libraries,
    kind: type[Checker],
    memory: Memory,
    watch: Watch | None,
) -> System:
    context = Context(memory, has_overrides=bool(overrides))
    context.warnings.update((str(warning), warning) for warning in document.warnings)
    builtins, on_demand, imports = builtin_scope(memory), _OnDemand(context), dict[n.External, c.Imported]()
    addresses = {
        external: address
        for block in document.imports
        for external, address in zip(block.functions, libraries.addresses(block), strict=True)
    }
    context.external = lambda scope, syntax: on_demand.doubles.declare_external(
        kind(context, scope), syntax, addresses[syntax], imports
    )
    builtins.fold, builtins.watch = on_demand.fold, watch and partial(watch, memory)
    checker = kind(context, Scope(builtins))
    priorities = _Priorities()
    templates: list[TemplateName] = []
    for declaration in _overridden(document.declarations, overrides):
        match declaration:
            case n.Declared() | n.Typedef() | n.Function() | n.Import():
                declare(checker, declaration)
            case n.Template() | n.Instantiation():
                templates.append(TemplateName(declaration, checker.scope.so_far()))
                with context.recovering():
                    register(checker, declaration.name, templates[-1])
            case n.ChannelPriorities():
                with context.recovering():
                    priorities.add(checker, declaration)
            case n.Hook():
                with context.recovering():
                    if declaration.name.text in context.hooks:
                        context.warn(f"this {declaration.name.text} replaces the one before", declaration.name.span)
                    context.hooks[declaration.name.text] = tuple(checker.effects(declaration.updates))
            case _:
                assert_never(declaration)

    instantiator, processes = Instantiator(context, kind), Scope(checker.scope)
    for name, priority in document.system:
        with context.recovering(processes, name):
            symbol = checker.use(name, "template")
            if not isinstance(symbol, TemplateName):
                raise InvalidError(f"'{name.text}' is not a template", name.span)
            if processes.own(name.text):
                raise InvalidError(f"'{name.text}' is listed twice", name.span)
            processes.declare(name, instantiator.instantiate(name, symbol, priority))
    for template in templates:
        if template not in instantiator.reached:
            instantiator.check_unused(template)
    check_urgency(context, instantiator.processes)
    if not context.errors and any(name.text.startswith("__ON_") for name in context.declared.values()):
        from tacheck.language.typecheck.special import Home, run_special

        families = (symbol for _, symbol in processes.symbols.values() if isinstance(symbol, ProcessName))
        homes: list[Home] = [(scope, process.addresses) for family in families for process, scope in family.members]
        has_libraries = bool(imports) and libraries.to_run
        run_special(context, [(checker.scope, {}), *homes], on_demand.exact, has_libraries=has_libraries)
    for span in context.rates:
        with context.recovering():
            raise InvalidError("a rate belongs in an invariant", span)
    errors = sorted(context.errors.values(), key=lambda error: (error.line or 0, error.column or 0))
    if not document.system:
        errors.append(InvalidError("there is no system line", hint="end the model with: system P, Q;", file=file))
    warnings = tuple(context.warnings.values())
    if errors:
        raise Errors(errors, warnings)

    channels = [
        ChannelInfo(name, kind, priorities.levels.get(number, 0) + priorities.default)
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
        {clock: start for clock, start in memory.clock_starts.items() if start},
        tuple(imports.values()),
        context.has_prices and not context.skipped_price,
    )
    if not context.lacks_libraries and not kind.keeps_chances and (error := _initial_error(network, memory)):
        raise Errors([error], warnings)
    read = set(context.reads)
    unread = (v for v in context.declared if isinstance(v, c.Variable) and v.meta and v not in read)
    slots = (slot for variable in unread for slot in cells_of(variable, network.processes))
    counters = frozenset(slot for slot in slots if network.slots[slot].type.values[(1 << 16) - 1 :])
    return System(network.but(counters=counters), processes, context, warnings)


def _initial_error(network: Network, memory: Memory) -> Error | None:
    """A model whose first state breaks an invariant has no states, and would satisfy every A[] query."""
    cells = [slot.initial for slot in network.slots]
    starts: dict[int | None, int] = dict([(None, 0), *memory.clock_starts.items()])
    rates: dict[int, GivenRate] = {}
    for process in network.processes:
        start = process.template.locations[process.template.initial]
        if start.invariant:
            evaluator = memory.evaluator(start.invariant.span, process.addresses)
            evaluator.cells, evaluator.given_rates = cells, rates
            bounds: list[Bound] = []
            try:
                holds = evaluator.require(start.invariant, bounds)
            except NeedsLibrary:
                continue
            except Error as error:
                return error
            if not holds or any(starts[b.left] - starts[b.right] > b.value - b.strict for b in bounds):
                message = f"the initial state breaks the invariant of {process.name}.{start.name}, so there is no run"
                waits = any(b.left is None and b.value < 0 for b in bounds)
                return InvalidError(message, start.invariant.span, hint="to make a process wait, use a guard" * waits)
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
    """`levels` count from that of `default`. Where a line leaves that out, it shares the lowest level."""

    def __init__(self) -> None:
        self.levels: dict[int, int] = {}
        self.default = 0

    def add(self, checker: Checker, declaration: n.ChannelPriorities) -> None:
        if self.levels:
            message = "UPPAAL's manual allows one 'chan priority' line; here each one's levels count from 'default'"
            checker.context.warn(message, declaration.levels[0][0].span)
        defaults = {named: level for named, level in declaration.levels if named.span.text == "default"}
        base = [0, *defaults.values()][-1]
        self.default = max(self.default, base)
        for named, level in declaration.levels:
            if named in defaults:
                continue
            channels = checker.pure(named, "a priority")
            if not isinstance(innermost(channels.type), Channel):
                raise mismatch(channels, "a channel")
            try:
                start = checker.context.memory.address(channels)
            except (NotConstant, RunError):
                raise InvalidError("a priority needs constant indices, within the array", named.span) from None
            self.levels.update(dict.fromkeys(range(start, start + size(channels.type)), level - base))
