"""Checks a query. Beyond what a guard may say, it can name processes, use `deadlock` and negate clock constraints."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tacheck.base.errors import InvalidError, Remark, RunError, Span, UnsupportedError, suggestion
from tacheck.base.limits import Limit
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.queries import parse_predicate, parse_query
from tacheck.language.typecheck.compatibility import as_condition, as_number, as_value_of
from tacheck.language.typecheck.conditions import count_constraints, logical, negate
from tacheck.language.typecheck.expressions import Checker
from tacheck.language.typecheck.prices import is_cost
from tacheck.language.typecheck.scope import Context, LocationName, Memory, ProcessName, Scope, Symbol, TemplateName
from tacheck.language.typecheck.system import System
from tacheck.model import code as c
from tacheck.model.interpreter.semantics import Semantics
from tacheck.model.network import Aim, Game, Kind, Query
from tacheck.model.types import BOOL, WIDE, Int, Other, Type


class QueryChecker(Checker):
    def negated(self, e: c.Expr) -> c.Expr:
        return negate(e)

    def name(self, e: n.Name) -> c.Expr:
        symbol = self.scope.find(e.text)
        if e.text == "deadlock":
            return c.Deadlock(e.span, Other.TIMED)
        if isinstance(symbol, ProcessName):
            process, _ = symbol.members[0]
            example = f"{process.name}.{process.template.locations[0].name}"
            raise InvalidError(f"'{e.text}' is a process", e.span, hint=f"name a part of it, as in {example}")
        if isinstance(symbol, TemplateName):
            raise InvalidError(f"'{e.text}' is not on the system line", e.span, hint=self._running(e.text))
        if is_cost(e, self.scope) and not self._owner_of(e.text):
            hint = "for the least cost, ask inf{goal}: cost"
            raise UnsupportedError("'cost' can only be an item of inf: no state holds it", e.span, hint=hint)
        if symbol is None and (found := self._owner_of(e.text)):
            raise InvalidError(f"unknown name '{e.text}'", e.span, hint=f"did you mean '{found}.{e.text}'?")
        return super().name(e)

    def _members(self) -> list[tuple[str, str, Scope]]:
        scope = self.scope
        while scope.parent and not any(isinstance(symbol, ProcessName) for _, symbol in scope.symbols.values()):
            scope = scope.parent
        families = [symbol for _, symbol in scope.symbols.values() if isinstance(symbol, ProcessName)]
        return [(process.name, process.template.name, own) for family in families for process, own in family.members]

    def _owner_of(self, name: str) -> str | None:
        return next((process for process, _, scope in self._members() if scope.own(name)), None)

    def _running(self, template: str) -> str | None:
        return next((f"did you mean '{name}'?" for name, of, _ in self._members() if of == template), None)

    def _family(self, e: n.Expr) -> tuple[ProcessName, tuple[n.Expr, ...]] | None:
        name, arguments = (e.callee, e.arguments) if isinstance(e, n.Call) else (e, ())
        symbol = self.scope.find(name.text) if isinstance(name, n.Name) else None
        if isinstance(name, n.Name) and isinstance(symbol, TemplateName):
            self.name(name)
        return (symbol, arguments) if isinstance(symbol, ProcessName) else None

    def _meanings(self, e: n.Member, family: ProcessName, given: tuple[n.Expr, ...]) -> tuple[list[Symbol], c.Owner]:
        """What the name means in each process that may be meant. That differs if its type does."""
        if len(given) != len(family.parameters):
            hint = f"write it as in {family.members[0][0].name}.{e.name.text}"
            raise InvalidError(f"this process takes {len(family.parameters)} argument(s)", e.base.span, hint=hint)
        arguments = []
        for argument, type_ in zip(given, family.parameters, strict=True):
            checked = self.check(argument)
            arguments.append((checked if isinstance(checked, c.Literal) else as_value_of(type_, checked), type_))
        owner = c.Owner(tuple(process for process, _ in family.members), tuple(arguments))
        members = family.members
        if all(isinstance(argument, c.Literal) for argument, _ in arguments):
            try:
                chosen = self.context.memory.evaluator(e.span).process(owner)
            except RunError as error:
                raise InvalidError(error.message, e.base.span) from None
            members, owner = (members[owner.members.index(chosen)],), c.Owner((chosen,))
        symbols = [symbol for _, scope in members if (symbol := scope.own(e.name.text))]
        if not symbols:
            known = members[0][1].symbols
            message = f"'{e.base.span.text}' has no location or variable '{e.name.text}'"
            raise InvalidError(message, e.name.span, hint=suggestion(e.name.text, known))
        self.context.used.update(symbols)
        return symbols, owner

    def member(self, e: n.Member) -> c.Expr:
        if not (named := self._family(e.base)):
            return super().member(e)
        symbols, owner = self._meanings(e, *named)
        if isinstance(symbols[0], LocationName):
            return c.At(e.span, BOOL, owner, symbols[0].index)
        return _pick(e, owner, symbols, lambda symbol, owner: self.read(symbol, e, owner))

    def call(self, e: n.Call) -> c.Expr:
        if not isinstance(e.callee, n.Member) or not (named := self._family(e.callee.base)):
            return super().call(e)
        symbols, owner = self._meanings(e.callee, *named)
        return _pick(e, owner, symbols, lambda symbol, owner: self.apply(symbol, e, owner))


def _pick(e: n.Expr, owner: c.Owner, symbols: list[Symbol], use: Callable[[Symbol, c.Owner], c.Expr]) -> c.Expr:
    """Uses the symbol of the process that the arguments name."""
    if len(set(symbols)) == 1:
        return use(symbols[0], owner)
    options = [use(symbol, c.Owner((process,))) for symbol, process in zip(symbols, owner.members, strict=True)]
    types = {option.type for option in options}
    if len(types) > 1 and not all(isinstance(type_, Int) for type_ in types):
        raise UnsupportedError("this has another type in each process, so the process must be a constant", e.span)
    type_ = types.pop() if len(types) == 1 else WIDE
    for argument, values in reversed(owner.arguments):
        count = len(values.values)
        rows = [options[start : start + count] for start in range(0, len(options), count)]
        options = [_bisect(e, type_, argument, values.values, row) for row in rows]
    # Testing any location makes arguments that name no process an error, as they are everywhere else.
    return c.Choice(e.span, type_, c.At(e.span, BOOL, owner, -1), options[0], options[0])


def _bisect(e: n.Expr, type_: Type, argument: c.Expr, values: range, options: list[c.Expr]) -> c.Expr:
    if len(options) == 1:
        return options[0]
    half = len(options) // 2
    test = c.Binary(e.span, BOOL, "<", argument, c.Literal(e.span, WIDE, values[half]))
    low, high = (_bisect(e, type_, argument, values[part], options[part]) for part in (slice(half), slice(half, None)))
    return c.Choice(e.span, type_, test, low, high)


class Checked(NamedTuple):
    query: Query
    warnings: list[Remark]


def check_predicate(predicate: Span, system: System) -> c.Expr:
    """As it would be under E<>."""
    checked = _check(n.Query(predicate, Kind.POSSIBLY.value, parse_predicate(predicate)), system)
    return checked.query.written


def require_prices(system: System, asked: Span) -> None:
    if skipped := system.context.skipped_price:
        raise UnsupportedError(f"the cost is not known, as its use on line {skipped.line} is not a price", asked)
    if not system.context.has_prices:
        hint = "write cost += e in an update, or cost' == e in an invariant"
        if system.scope.declares(c.COST.name):
            hint = "it declares its own 'cost'; for the least value of that, ask inf{goal}: cost"
        raise InvalidError("the model has no prices", asked, hint=hint)


def check_formula(formula: Span, system: System) -> Checked:
    return _check(parse_query(formula), system)


def _new_checker(system: System) -> QueryChecker:
    memory = Memory()
    memory.constants = system.context.memory.constants
    context = Context(memory)
    context.used = system.context.used
    return QueryChecker(context, Scope(system.scope))


def _predicate(checker: QueryChecker, e: n.Expr, kind: Kind) -> c.Expr:
    checked = as_condition(checker.pure(e, "a query"))
    Limit.CONSTRAINTS.enforce(count_constraints(checked), e.span)
    for node in c.walk(checked):
        if isinstance(node, c.Rate):
            raise InvalidError("a rate belongs in an invariant", node.span)
        if isinstance(node, c.Deadlock) and kind not in (Kind.POSSIBLY, Kind.INVARIANTLY):
            raise InvalidError("'deadlock' can only be used under E<> and A[]", node.span)
    return checked


def check_game(syntax: n.Game, system: System) -> tuple[Game, list[Remark]]:
    checker, deadline = _new_checker(system), None
    for inner in (node for node in n.walk(syntax) if isinstance(node, n.Temporal)):
        raise InvalidError("A<> cannot stand here", inner.span, hint="for 'again and again' write A[] (p && A<> q)")
    safe, goal = (
        _predicate(checker, e, Kind.CONTROL) if e else c.Literal(c.NOWHERE, BOOL, otherwise)
        for e, otherwise in ((syntax.safe, 1), (syntax.goal, 0))
    )
    if syntax.deadline:
        semantics, bound = Semantics(system.network), as_number(checker.pure(syntax.deadline, "a query"))
        deadline = semantics.evaluator(semantics.initial().cells).value(bound)
    game = Game(Aim(syntax.aim), safe, goal, syntax.is_helped, syntax.is_fastest, deadline)
    return game, list(checker.context.warnings.values())


def _check(syntax: n.Query, system: System) -> Checked:
    checker = _new_checker(system)
    context = checker.context

    def predicate(e: n.Expr | None) -> c.Expr:
        return _predicate(checker, e, kind) if e else c.Literal(syntax.span, BOOL, 1)

    def item(e: n.Expr) -> tuple[c.Expr, int]:
        is_priced = system.context.has_prices or system.context.skipped_price
        if kind is Kind.INF and is_cost(e, system.scope) and (is_priced or not checker._owner_of(c.COST.name)):
            require_prices(system, e.span)
            return c.Read(e.span, c.COST.type, c.COST), 0
        checked = checker.pure(e, "a query")
        if checked.type is Other.CLOCK_SUM:
            clock, offset = _clock_and_offset(checked)
            return clock.but(span=e.span), offset
        return checked if checked.type is Other.CLOCK else as_number(checked), 0

    kind = Kind(syntax.kind)
    for node in n.walk(syntax):
        if isinstance(node, n.Binary) and node.op == "xor":
            context.warn("UPPAAL does not take 'xor' in a query", node.span, "write != between two Booleans")
    p = predicate(syntax.predicate)
    match kind:
        case Kind.POSSIBLY:
            _warn_of_implication(syntax.predicate, context)
            query = Query(kind, p, target=p)
        case Kind.INVARIANTLY:
            query = Query(kind, p, target=negate(p))
        case Kind.POTENTIALLY_ALWAYS:
            query = Query(kind, p, stay=p)
        case Kind.EVENTUALLY:
            query = Query(kind, p, stay=negate(p))
        case Kind.LEADS_TO:
            q = predicate(syntax.items[0])
            query = Query(kind, q, target=logical(syntax.span, "&&", [p, negate(q)]), stay=negate(q))
        case Kind.SUP | Kind.INF | Kind.BOUNDS:
            items, offsets = zip(*map(item, syntax.items), strict=True)
            query = Query(kind, p, target=p, items=items, offsets=offsets)
    return Checked(query, list(context.warnings.values()))


def _clock_and_offset(e: c.Expr) -> tuple[c.Expr, int]:
    """Splits a sum such as `x + 1` or `2 + x - N` into its clock and its constant."""
    clocks, offset, waiting = list[c.Expr](), 0, [(e, 1)]
    while waiting:
        term, sign = waiting.pop()
        if isinstance(term, c.Binary) and term.type is Other.CLOCK_SUM:
            waiting += [(term.left, sign), (term.right, sign if term.op == "+" else -sign)]
        elif isinstance(term, c.Literal):
            offset += sign * term.value
        elif term.type is Other.CLOCK and sign > 0 and not clocks:
            clocks.append(term)
        elif term.type is Other.CLOCK:
            raise InvalidError("this can measure one clock, but not a difference or a sum of clocks", e.span)
        else:
            hint = "ask for the clock alone, once for each value of the rest"
            raise UnsupportedError("only a constant can be added to the clock that is measured", term.span, hint=hint)
    return clocks[0], offset


def _warn_of_implication(e: n.Expr | None, context: Context) -> None:
    while isinstance(e, n.Parenthesised):
        e = e.inner
    others: list[n.Expr] = []
    if isinstance(e, n.Logical) and e.op == "||":  # `p imply q || r` groups as `(p imply q) || r`
        e, *others = e.operands
    if isinstance(e, n.Binary) and e.op == "imply":
        then = " || ".join(part.span.text for part in (e.right, *others))
        hint = f"you may mean E<> {e.left.span.text} && {f'({then})' if others else then}"
        context.warn(f"any state in which {e.left.span.text} is false satisfies this query", e.span, hint)
