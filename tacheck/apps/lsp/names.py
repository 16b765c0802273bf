"""Links each name in a syntax tree to its declaration.

The type checker stops at a statement's first error, and skips what depends on arguments that nobody gives. An editor
needs every name, also in unfinished text. So this walks the parser's tree by the checker's rules of scope, and knows
nothing of types but which fields they have. A test holds its links against the checker's.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from tacheck.base.errors import Span
from tacheck.base.record import Record
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.tables import elements_of

Kind = Literal[
    "constant", "variable", "clock", "channel", "parameter", "binder", "field", "type", "function", "template",
    "instance", "location",
]  # fmt: skip
Role = Literal["value", "type", "template", "member"]
CURSOR = "_$cursor"  # a name that stands for the one being typed
TYPE_WORDS = frozenset(["int", "bool", "clock", "chan", "void", "double", "string", "scalar"])


class Shape(NamedTuple):
    """Of a type: the keyword that it comes down to, a struct's fields, and how many dimensions it has."""

    word: str = ""
    fields: Mapping[str, Definition] = {}
    rank: int = 0
    is_constant: bool = False


class Definition(Record):
    """`members` are a template's own names, also for its instances."""

    name: n.Name
    kind: Kind
    syntax: Record
    shape: Shape = Shape()
    members: Mapping[str, Definition] = {}


Scope = ChainMap[str, Definition]


class Names:
    """`links` has every name, in a declaration or a use; None for one that is built in or unknown."""

    def __init__(self) -> None:
        self.links: dict[Span, Definition | None] = {}
        self.globals: Scope = ChainMap()
        self.declared: list[Definition] = []  # the global ones
        self.running: set[Definition | None] = set()
        self.offer: tuple[Role, list[Definition]] | None = None  # what could stand at the CURSOR
        self._shapes: dict[n.Type, Shape] = {}
        self._in_query = False

    def add_model(self, document: n.Document) -> None:
        scope = self.globals
        for declaration in document.declarations:
            self._visit(declaration, scope)
        self.running = {self._use(name, scope, "template") for name, _ in document.system}

    def add_query(self, query: object) -> None:
        self._in_query = True
        self._visit(query, self.globals)

    def _use(self, name: n.Name, known: Mapping[str, Definition], role: Role) -> Definition | None:
        if name.text == CURSOR:
            self.offer = role, list(known.values())
        elif name.text:
            self.links[name.span] = None if self._in_query and name.text == "deadlock" else known.get(name.text)
        return self.links.get(name.span)

    def _declare(self, definition: Definition, scope: Scope) -> None:
        if definition.name.text:
            self.links[definition.name.span] = definition
            scope.maps[0].setdefault(definition.name.text, definition)
            if scope is self.globals:
                self.declared.append(definition)

    def _type(self, t: n.Type, scope: Scope) -> Shape:
        if t not in self._shapes:  # `int a, b` has one for both
            self._visit(t.arguments, scope)
            if t.fields:
                fields: Scope = ChainMap()
                for field in t.fields:
                    self._declare(Definition(field.name, "field", field, self._shape(field, scope)), fields)
                shape = Shape("struct", fields)
            elif t.word in TYPE_WORDS:
                shape = Shape(t.word)
            else:
                named = self._use(n.Name(t.span, t.word), scope, "type")
                shape = named.shape if named else Shape()
            self._shapes[t] = shape._replace(is_constant=shape.is_constant or "const" in t.qualifiers)
        return self._shapes[t]

    def _shape(self, d: n.Declared, scope: Scope) -> Shape:
        shape = self._type(d.type, scope)
        self._visit(d.dimensions, scope)
        return shape._replace(rank=shape.rank + len(d.dimensions))

    def _initialiser(self, given: n.Initialiser | n.Numbers | None, shape: Shape, scope: Scope) -> None:
        if not isinstance(given, n.Braces):
            self._visit(given, scope)
            return
        fields, position = list(shape.fields.values()), -1
        for name, value in given.elements if shape.rank else elements_of(given):  # in a struct, positions count
            if shape.rank:
                self._initialiser(value, shape._replace(rank=shape.rank - 1), scope)
                continue
            named = self._use(name, shape.fields, "member") if name else None
            position = fields.index(named) if named else position + 1
            self._initialiser(value, fields[position].shape if position < len(fields) else Shape(), scope)

    def _parameters(self, parameters: Iterable[n.Declared], outer: Scope) -> Scope:
        scope = outer.new_child()
        for d in parameters:
            self._declare(Definition(d.name, "parameter", d, self._shape(d, scope)), scope)
        return scope

    def _bound(self, binder: n.Binder, outer: Scope) -> Scope:
        scope = outer.new_child()
        self._declare(Definition(binder.name, "binder", binder, self._type(binder.type, outer)), scope)
        return scope

    def _template(self, template: n.Template, outer: Scope) -> None:
        scope = self._parameters(template.parameters, outer)
        self._visit(template.declarations, scope)
        locations: Scope = ChainMap()  # a guard cannot name them; only a query can
        for location in template.locations:
            self._visit((location.invariant, location.rate), scope)
            self._declare(Definition(location.name, "location", location), locations)
        for name in filter(None, [*template.marked, template.initial]):
            self._use(name, locations, "member")
        for edge in template.edges:
            self._use(edge.source, locations, "member")
            self._use(edge.target, locations, "member")
            inner = scope
            for binder in edge.selects:
                inner = self._bound(binder, inner)
            self._visit((edge.guard, edge.synchronisation, edge.updates, edge.weight), inner)
        members = {**scope.maps[0], **{name: own for name, own in locations.items() if name not in scope.maps[0]}}
        self._declare(Definition(template.name, "template", template, members=members), outer)

    def _member(self, e: n.Member, scope: Scope) -> Shape:
        shape = self._visit(e.base, scope)
        named = e.base.callee if isinstance(e.base, n.Call) else e.base
        process = self.links.get(named.span) if isinstance(named, n.Name) and self._in_query else None
        member = self._use(e.name, (process and process.members) or shape.fields, "member")
        return member.shape if member else Shape()

    def _visit(self, node: object, scope: Scope) -> Shape:
        """Gives the shape of an expression."""
        match node:
            case n.Name():
                named = self._use(node, scope, "value")
                return named.shape if named else Shape()
            case tuple() if not isinstance(node, Span):
                for part in node:
                    self._visit(part, scope)
            case n.Member():
                return self._member(node, scope)
            case (
                n.Index(base=first, index=rest)
                | n.Call(callee=first, arguments=rest)
                | n.Assignment(target=first, value=rest)
            ):
                shape = self._visit(first, scope)
                self._visit(rest, scope)
                return shape
            case n.Parenthesised():
                return self._visit(node.inner, scope)
            case n.Conditional():
                self._visit((node.test, node.then), scope)
                return self._visit(node.otherwise, scope)
            case n.Quantified() | n.Each():
                self._visit(node.body, self._bound(node.binder, scope))
            case n.Type():
                self._type(node, scope)
            case n.Block():
                self._visit((node.declarations, node.statements), scope.new_child())
            case n.Declared() | n.Typedef() | n.Function() | n.External() | n.Template() | n.Instantiation():
                self._declaration(node, scope)
            case n.Hook():
                self._visit(node.updates, scope)
            case Record():
                for part in vars(node).values():
                    self._visit(part, scope)
        return Shape()

    def _declaration(self, node: n.Local | n.External | n.Template | n.Instantiation, scope: Scope) -> None:
        """A name is in scope only after its whole declaration."""
        match node:
            case n.Declared():
                shape = self._shape(node, scope)
                self._initialiser(node.initialiser, shape, scope)
                kinds: dict[str, Kind] = {"clock": "clock", "chan": "channel"}
                kind = kinds.get(shape.word, "constant" if shape.is_constant else "variable")
                self._declare(Definition(node.name, kind, node, shape), scope)
            case n.Typedef(declared=d):
                self._declare(Definition(d.name, "type", d, self._shape(d, scope)), scope)
            case n.Function() | n.External():
                shape, inner = self._type(node.result, scope), self._parameters(node.parameters, scope)
                if isinstance(node, n.Function):
                    self._visit((node.body.declarations, node.body.statements), inner)
                self._declare(Definition(node.name, "function", node, shape), scope)
            case n.Template():
                self._template(node, scope)
            case n.Instantiation():
                inner = self._parameters(node.parameters, scope)
                of = self._use(node.template, inner, "template")
                self._visit(node.arguments, inner)
                self._declare(Definition(node.name, "instance", node, members=of.members if of else {}), scope)
