"""Derivations to our nodes: one method for each rule of the grammars."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, TypeVar

from tacheck.base.errors import Error, InvalidError, Source, Span, suggestion
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.derivation import Derivation
from tacheck.language.syntax.precedence import group

T = TypeVar("T")
Declarator = tuple[n.Name, tuple[n.Expr | n.Type, ...]]
Initialised = tuple[Declarator, n.Initialiser | None]


class Token(str):
    type: str
    start: int
    end: int


def build(derivation: Derivation, source: Source, errors: list[Error]) -> Any:
    """A mistake that leaves a tree is added to `errors`; any other is raised."""
    builder = _Builder(source, errors)
    built: list[Any] = []
    for item in derivation:
        if item is None:
            built.append(None)
        elif len(item) == 3:
            built.append(token := Token(source.text[item[1] : item[2]]))
            token.type, token.start, token.end = item
        else:
            first = len(built) - item[1]
            built[first:] = [getattr(builder, item[0])(*built[first:])]
    return built.pop()


def _flatten(groups: Sequence[T | tuple[T, ...]]) -> tuple[T, ...]:
    return tuple(item for part in groups for item in (part if isinstance(part, tuple) else (part,)))


def _levels(items: Sequence[Any]) -> tuple[tuple[Any, int], ...]:
    """`a, b < c` gives a and b level 0, and c level 1."""
    return tuple(zip(items[::2], accumulate((int(token == "<") for token in items[1::2]), initial=0), strict=True))


class _Builder:
    def __init__(self, source: Source, errors: list[Error]):
        self.source, self.errors = source, errors

    def span(self, token: Token) -> Span:
        return Span(self.source, token.start, token.end)

    def gather(self, *items: T) -> tuple[T, ...]:
        return items

    expressions = binders = parameters = locations = marks = rate = gather

    # Expressions

    def name(self, token: Token) -> n.Name:
        return n.Name(self.span(token), str(token))

    def literal(self, token: Token) -> n.Expr:
        if token.type == "INTEGER":
            digits = token.lstrip("0") or "0"
            if len(digits) > 10 or int(digits) > 2**31:
                self.errors.append(InvalidError("this number does not fit in 32 bits", self.span(token)))
                return n.Name(self.span(token), "")
            return n.Number(self.span(token), int(digits))
        if token in ("true", "false"):
            return n.Number(self.span(token), int(token == "true"), boolean=True)
        return n.Inexact(self.span(token), str(token))

    def parenthesised(self, left: Token, inner: n.Expr, right: Token) -> n.Expr:
        return n.Parenthesised(self.span(left).to(self.span(right)), inner)

    def call(self, callee: n.Expr, _: Token, arguments: tuple[n.Expr, ...] | None, end: Token) -> n.Expr:
        return n.Call(callee.span.to(self.span(end)), callee, arguments or ())

    def index(self, base: n.Expr, _: Token, index: n.Expr, end: Token) -> n.Expr:
        return n.Index(base.span.to(self.span(end)), base, index)

    def member(self, base: n.Expr, _: Token, name: Token) -> n.Expr:
        return n.Member(base.span.to(self.span(name)), base, self.name(name))

    def suffix(self, operand: n.Expr, op: Token) -> n.Expr:
        return n.Suffix(operand.span.to(self.span(op)), str(op), operand)

    def prefix(self, op: Token, operand: n.Expr) -> n.Expr:
        return n.Prefix(self.span(op).to(operand.span), str(op), operand)

    def quantified(self, op: Token, binder: n.Binder, body: n.Expr) -> n.Expr:
        return n.Quantified(self.span(op).to(body.span), str(op), binder, body)

    def chain(self, *items: Any) -> n.Expr:
        return group(items[::2], [str(op) for op in items[1::2]])

    def conditional(self, test: n.Expr, then: n.Expr, otherwise: n.Expr) -> n.Expr:
        return n.Conditional(test.span.to(otherwise.span), test, then, otherwise)

    def assignment(self, target: n.Expr, op: Token, value: n.Expr) -> n.Expr:
        return n.Assignment(target.span.to(value.span), "=" if op == ":=" else str(op), target, value)

    def condition(self, *conjuncts: n.Expr) -> n.Expr:
        return n.Logical(conjuncts[0].span.to(conjuncts[-1].span), "&&", conjuncts)

    def binder(self, name: Token, type_: n.Type) -> n.Binder:
        return n.Binder(self.name(name), type_)

    # Types and declarations

    def named_type(self, word: Token) -> n.Type:
        return n.Type(self.span(word), str(word))

    def range_type(self, word: Token, *arguments: n.Expr) -> n.Type:
        end = self.source.text.find("]", arguments[-1].span.end) + 1 or arguments[-1].span.end
        return n.Type(Span(self.source, self.span(word).start, end), str(word), arguments)

    scalar_type = range_type

    def struct_type(self, word: Token, *fields: tuple[n.Declared, ...]) -> n.Type:
        return n.Type(self.span(word), "struct", fields=_flatten(fields))

    def qualifier(self, *words: Token) -> frozenset[str]:
        return frozenset(map(str, words))

    def qualified(self, qualifiers: frozenset[str], base: n.Type) -> n.Type:
        return base.but(qualifiers=qualifiers)

    def typed_constant(self, base: n.Type) -> n.Type:
        return base.but(qualifiers=frozenset({"const"}))

    def declarator(self, name: Token, *dimensions: n.Expr | n.Type) -> Declarator:
        return self.name(name), dimensions

    def field(self, type_: n.Type, *declarators: Declarator) -> tuple[n.Declared, ...]:
        return tuple(n.Declared(type_, *declarator) for declarator in declarators)

    def initialised(self, declarator: Declarator, initialiser: n.Initialiser | None) -> Initialised:
        return declarator, initialiser

    def variables(self, type_: n.Type, *items: Initialised) -> tuple[n.Declared, ...]:
        return tuple(n.Declared(type_, *declarator, initialiser) for declarator, initialiser in items)

    def element(self, name: Token | None, value: n.Initialiser) -> tuple[n.Name | None, n.Initialiser]:
        return self.name(name) if name else None, value

    def numbers(self, token: Token) -> tuple[None, n.Numbers]:
        return None, n.Numbers(self.span(token))

    def braces(self, brace: Token, *elements: tuple[n.Name | None, n.Initialiser | n.Numbers]) -> n.Braces:
        return n.Braces(self.span(brace), elements)

    def typedef(self, type_: n.Type, *declarators: Declarator) -> tuple[n.Typedef, ...]:
        return tuple(map(n.Typedef, self.field(type_, *declarators)))

    def parameter(self, type_: n.Type, ampersand: Token | None, declarator: Declarator) -> n.Declared:
        return n.Declared(type_, *declarator, reference=ampersand is not None)

    def function(self, result: n.Type, name: Token, parameters: tuple[n.Declared, ...], body: n.Block) -> n.Function:
        return n.Function(result, self.name(name), parameters, body)

    def locals(self, *groups: n.Local | tuple[n.Local, ...]) -> tuple[n.Local, ...]:
        return _flatten(groups)

    # 3.x declarations

    def old_constants(self, *items: Initialised) -> tuple[n.Declared, ...]:
        return self.variables(self.typed_constant(n.Type(items[0][0][0].span, "int")), *items)

    def parameter_group(self, first: n.Type | Declarator, *rest: Declarator) -> tuple[n.Declared, ...]:
        if isinstance(first, n.Type):
            return tuple(n.Declared(first, *declarator, reference=True) for declarator in rest)
        return self.old_constants(*[(declarator, None) for declarator in (first, *rest)])

    def old_parameters(self, *groups: tuple[n.Declared, ...]) -> tuple[n.Declared, ...]:
        return _flatten(groups)

    # Statements

    def block(self, start: Token, *items: Any) -> n.Block:
        declarations: tuple[Any, ...] = _flatten([item for item in items if isinstance(item, tuple)])
        return n.Block(self.span(start), declarations, tuple(item for item in items if not isinstance(item, tuple)))

    evaluate, if_, each, assert_ = n.Evaluate, n.If, n.Each, n.Assert
    for_ = n.Loop

    def while_(self, test: tuple[n.Expr, ...], body: n.Statement) -> n.Loop:
        return n.Loop((), test, (), body)

    def do(self, body: n.Statement, test: tuple[n.Expr, ...]) -> n.Loop:
        return n.Loop((), test, (), body, tests_first=False)

    def return_(self, keyword: Token, value: n.Expr | None) -> n.Return:
        return n.Return(self.span(keyword), value)

    # Templates and the system

    def names(self, *tokens: Token) -> tuple[n.Name, ...]:
        return tuple(map(self.name, tokens))

    def location(self, name: Token, *labels: n.Expr | tuple[n.Expr, ...]) -> n.Location:
        invariant = next((label for label in labels if not isinstance(label, tuple)), None)
        return n.Location(self.name(name), invariant, rate=next((x for x in labels if isinstance(x, tuple)), ()))

    def branchpoints(self, names: tuple[n.Name, ...]) -> tuple[n.Location, ...]:
        return tuple(n.Location(name, branchpoint=True) for name in names)

    def mark(self, keyword: Token, names: tuple[n.Name, ...], _: Token) -> tuple[tuple[str, n.Name], ...]:
        return tuple(("urgent" if keyword == "urgent" else "committed", name) for name in names)

    def synchronisation(self, channel: n.Expr, direction: Token | None) -> n.Synchronisation:
        span = channel.span.to(self.span(direction)) if direction else channel.span
        return n.Synchronisation(span, channel, str(direction) if direction else None)

    def chosen_channel(
        self, test: n.Expr, _: Token, then: n.Expr, __: Token, rest: n.Synchronisation
    ) -> n.Synchronisation:
        return rest.but(span=test.span.to(rest.span), channel=self.conditional(test, then, rest.channel))

    def edge(self, source: Token | None, arrow: Token, target: Token, *labels: Any) -> n.Edge:
        selects, guard, synchronisation, updates, *weight = labels
        start = self.name(source or arrow)
        span = start.span.to(self.span(target))
        edge = n.Edge(span, start, self.name(target), selects or (), guard, synchronisation, updates or ())
        return edge.but(weight=weight[0] if weight else (), is_controllable=arrow == "->")

    def edges(self, *edges: n.Edge) -> tuple[n.Edge, ...]:
        """An edge that starts with its arrow has the source of the edge before."""
        if edges[0].source.text.endswith(">"):
            self.errors.append(InvalidError("the first edge needs a source location", edges[0].span))
        return tuple(
            accumulate(edges, lambda last, edge: edge.but(source=last.source) if ">" in edge.source.text else edge)
        )

    def template(
        self,
        name: Token,
        parameters: tuple[n.Declared, ...] | None,
        declarations: tuple[n.Local, ...] = (),
        locations: tuple[n.Location, ...] = (),
        branchpoints: tuple[n.Location, ...] | None = None,
        marks: tuple[tuple[tuple[str, n.Name], ...], ...] = (),
        initial: Token | None = None,
        edges: tuple[n.Edge, ...] | None = None,
    ) -> n.Template:
        flags: dict[str, dict[str, bool]] = {location.name.text: {} for location in locations}
        for flag, marked in (mark for line in marks for mark in line):
            if marked.text not in flags:
                hint = suggestion(marked.text, flags)
                self.errors.append(InvalidError(f"unknown location '{marked.text}'", marked.span, hint=hint))
            flags.get(marked.text, {})[flag] = True
        every = (*(location.but(**flags[location.name.text]) for location in locations), *(branchpoints or ()))
        start = self.name(initial) if initial else None
        marked_names = tuple(marked for line in marks for _, marked in line)
        return n.Template(
            self.name(name), parameters or (), declarations, every, start, edges or (), parameters is None, marked_names
        )

    def instantiation(
        self, name: Token, parameters: tuple[n.Declared, ...] | None, of: Token, arguments: tuple[n.Expr, ...] | None
    ) -> n.Instantiation:
        return n.Instantiation(self.name(name), parameters or (), self.name(of), arguments or ())

    def channel_priorities(self, *items: n.Expr | Token) -> n.ChannelPriorities:
        return n.ChannelPriorities(_levels(items))

    def hook(self, word: Token, _: Token, updates: tuple[n.Expr, ...], __: Token) -> n.Hook:
        return n.Hook(self.name(word), updates)

    def external(
        self, alias: Token | None, result: n.Type, symbol: Token, parameters: tuple[n.Declared, ...]
    ) -> n.External:
        return n.External(self.name(alias or symbol), result, self.name(symbol), parameters)

    def import_(self, library: Token, *functions: n.External) -> n.Import:
        return n.Import(n.Inexact(self.span(library), str(library)), functions)

    def system(self, *tokens: Token) -> list[tuple[n.Name, int]]:
        return [(self.name(token), level) for token, level in _levels(tokens)]

    def document(self, *items: Any) -> n.Document:
        *declarations, system = (item for item in items if not isinstance(item, Token))
        return n.Document(_flatten(declarations), tuple(system or ()))

    # Queries

    def path_query(self, kind: Token, predicate: n.Expr) -> n.Query:
        return n.Query(self.span(kind).to(predicate.span), str(kind), predicate)

    def leads_to(self, cause: n.Expr, _: Token, effect: n.Expr) -> n.Query:
        return n.Query(cause.span.to(effect.span), "-->", cause, (effect,))

    def extreme(self, kind: Token, predicate: n.Expr | None, _: Token, items: tuple[n.Expr, ...]) -> n.Query:
        if kind not in ("sup", "inf", "bounds"):
            raise InvalidError(f"expected 'sup', 'inf' or 'bounds', found '{kind}'", self.span(kind))
        return n.Query(self.span(kind).to(items[-1].span), str(kind), predicate, items)

    # Games

    def unnamed(self, game: n.Game) -> n.Strategic:
        return n.Strategic(None, game)

    def named_game(self, word: Token, name: Token, _: Token, game: n.Game) -> n.Strategic:
        self.word(word, "strategy")
        return n.Strategic(self.name(name), game)

    def loading(self, word: Token, name: Token, *rest: Any) -> n.Strategic:
        self.word(word, "strategy")
        return n.Strategic(self.name(name), file=rest[-1][1:-1])

    def saving(self, file: Token, name: Token) -> n.Strategic:
        return n.Strategic(self.name(name), file=file[1:-1], saves=True)

    def helped(self, game: n.Game) -> n.Game:
        return game.but(is_helped=True)

    def control(self, _: Token, game: n.Game) -> n.Game:
        return game

    def fastest(self, word: Token, bounds: tuple[n.Expr, ...] | None, _: Token, game: n.Game) -> n.Game:
        if game.aim != "U":
            raise InvalidError("only A<> and U can be won in the least time", self.span(word))
        return game.but(is_fastest=True, deadline=bounds[0] if bounds else None)

    def reaching(self, _: Token, goal: n.Expr) -> n.Game:
        return n.Game("U", None, goal)

    def holding(self, _: Token, safe: n.Expr, op: Token, goal: n.Expr) -> n.Game:
        return n.Game(self.word(op, "U", "W"), safe, goal)

    def keeping(self, _: Token, safe: n.Expr) -> n.Game:
        inner = safe.inner if isinstance(safe, n.Parenthesised) else safe
        *rest, last = inner.operands if isinstance(inner, n.Logical) and inner.op == "&&" else (inner,)
        if not isinstance(last, n.Temporal):
            return n.Game("W", safe, None)
        return n.Game("[]", inner.but(operands=tuple(rest)) if rest[1:] else next(iter(rest), None), last.operands[0])

    def recurring(self, op: Token, goal: n.Expr) -> n.Temporal:
        return n.Temporal(self.span(op).to(goal.span), "<>", (goal,))

    # Statistical queries

    def count(self, token: Token | None) -> n.Number | None:
        number = token and self.literal(token)
        return number if isinstance(number, n.Number) else None

    def word(self, token: Token, *allowed: str) -> str:
        if token not in allowed:
            raise InvalidError(f"expected {' or '.join(map(repr, allowed))}, found '{token}'", self.span(token))
        return str(token)

    def bound(self, steps: Token | None, _: Token, limit: n.Expr, runs: Token | None) -> n.Bound:
        return n.Bound("steps" if steps else "time", limit, self.count(runs))

    def clock_bound(self, e: n.Expr, runs: Token | None) -> n.Bound:
        if not isinstance(e, n.Binary) or e.op != "<=":
            raise InvalidError("this is not a bound", e.span, hint="write <=10 for time, x<=10 or #<=10 for steps")
        return n.Bound(e.left, e.right, self.count(runs))

    def path(self, op: Token, e: n.Expr) -> n.Temporal:
        return n.Temporal(self.span(op).to(e.span), "".join(op.split()), (e,))

    def until(self, left: n.Expr, op: Token, right: n.Expr) -> n.Temporal:
        return n.Temporal(left.span.to(right.span), self.word(op, "U"), (left, right))

    window = gather

    def temporal(self, left: Token, *parts: Any) -> n.Temporal:
        span = self.span(left).to(self.span(parts[-1]))
        if len(parts) == 5:
            return n.Temporal(span, self.word(parts[1], "U", "R"), (parts[0], parts[3]), parts[2])
        return n.Temporal(span, "".join(parts[0].split()), (parts[-2],), parts[1] if len(parts) == 4 else ())

    def applied(self, callee: n.Expr, argument: n.Expr) -> n.Expr:
        return n.Call(callee.span.to(argument.span), callee, (argument,))

    def estimate(self, bound: n.Bound, path: n.Temporal) -> n.Experiment:
        return n.Experiment("probability", (n.Trial(bound, path),))

    def mitl(self, formula: n.Expr) -> n.Experiment:
        return n.Experiment("probability", (n.Trial(None, formula),))

    def test(self, estimate: n.Experiment, op: Token, threshold: Token) -> n.Experiment:
        return n.Experiment("test", estimate.trials, op == ">=", n.Inexact(self.span(threshold), str(threshold)))

    def comparison(self, left: n.Experiment, op: Token, right: n.Experiment) -> n.Experiment:
        if op != ">=":
            raise InvalidError("probabilities can only be compared with >=", self.span(op), hint="swap the two sides")
        return n.Experiment("comparison", left.trials + right.trials)

    def expectation(self, word: Token, bound: n.Bound, extreme: Token, e: n.Expr) -> n.Experiment:
        self.word(word, "E")
        return n.Experiment("expectation", (n.Trial(bound, None, (e,), self.word(extreme, "min", "max")),))

    def simulation(
        self, runs: Token | None, bound: n.Bound, items: tuple[n.Expr, ...], *rest: n.Expr | None
    ) -> n.Experiment:
        if runs and bound.runs:
            raise InvalidError("the number of runs is given twice", bound.runs.span)
        most_kept, wanted = [None, None, *filter(None, rest)][-2:]
        formula = wanted and n.Temporal(wanted.span, "<>", (wanted,))
        trial = n.Trial(bound.but(runs=bound.runs or self.count(runs)), formula, items)
        return n.Experiment("simulation", (trial,), most_kept=most_kept)
