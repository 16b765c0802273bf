"""The syntax tree. Old and current syntax, .xta and XML all end up as these nodes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import NamedTuple

from tacheck.base.errors import Error, Remark, Span
from tacheck.base.record import Record


class Name(Record):
    span: Span
    text: str


class Number(Record):
    span: Span
    value: int
    boolean: bool = False


class Inexact(Record):
    """A floating-point or string literal."""

    span: Span
    text: str


class Parenthesised(Record):
    span: Span
    inner: Expr


class Prefix(Record):
    span: Span
    op: str
    operand: Expr


class Suffix(Record):
    span: Span
    op: str
    operand: Expr


class Binary(Record):
    span: Span
    op: str
    left: Expr
    right: Expr


class Logical(Record):
    """A whole run of && or of ||, so that a long conjunction is wide and not deep."""

    span: Span
    op: str
    operands: tuple[Expr, ...]


class Assignment(Record):
    span: Span
    op: str
    target: Expr
    value: Expr


class Conditional(Record):
    span: Span
    test: Expr
    then: Expr
    otherwise: Expr


class Call(Record):
    span: Span
    callee: Expr
    arguments: tuple[Expr, ...]


class Index(Record):
    span: Span
    base: Expr
    index: Expr


class Member(Record):
    span: Span
    base: Expr
    name: Name


class Quantified(Record):
    span: Span
    op: str
    binder: Binder
    body: Expr


Expr = (
    Name | Number | Inexact | Parenthesised | Prefix | Suffix | Binary | Logical | Assignment | Conditional
    | Call | Index | Member | Quantified
)  # fmt: skip


class Type(Record):
    """`word` is a keyword or a typedef's name; `arguments` are a range's ends or a scalar set's size."""

    span: Span
    word: str
    arguments: tuple[Expr, ...] = ()
    fields: tuple[Declared, ...] = ()
    qualifiers: frozenset[str] = frozenset()


class Binder(Record):
    name: Name
    type: Type


class Numbers(Record):
    """Many elements of a list that are plain numbers, or lists of them. tables.py reads it."""

    span: Span


class Braces(Record):
    span: Span
    elements: tuple[tuple[Name | None, Initialiser | Numbers], ...]


Initialiser = Expr | Braces


class Declared(Record):
    """One name with its type: a variable, a field or a parameter."""

    type: Type
    name: Name
    dimensions: tuple[Expr | Type, ...]
    initialiser: Initialiser | None = None
    reference: bool = False


class Typedef(Record):
    declared: Declared

    @property
    def name(self) -> Name:
        return self.declared.name


class Block(Record):
    span: Span
    declarations: tuple[Declared | Typedef, ...]
    statements: tuple[Statement, ...]


class Evaluate(Record):
    expression: Expr


class If(Record):
    test: tuple[Expr, ...]
    then: Statement
    otherwise: Statement | None


class Loop(Record):
    """while, do-while and the C-style for."""

    start: tuple[Expr, ...]
    test: tuple[Expr, ...]
    step: tuple[Expr, ...]
    body: Statement
    tests_first: bool = True


class Each(Record):
    binder: Binder
    body: Statement


class Return(Record):
    span: Span
    value: Expr | None


class Assert(Record):
    test: Expr


Statement = Block | Evaluate | If | Loop | Each | Return | Assert


class Function(Record):
    result: Type
    name: Name
    parameters: tuple[Declared, ...]
    body: Block


Local = Declared | Typedef | Function
Point = tuple[float, float]


class Sketch(NamedTuple):
    """Where the UPPAAL editor put a location or an edge's nails, and each of its labels by kind."""

    points: tuple[Point, ...] = ()
    labels: Mapping[str, Point] = MappingProxyType({})


class Location(Record):
    name: Name
    invariant: Expr | None = None
    urgent: bool = False
    committed: bool = False
    branchpoint: bool = False
    named: bool = True
    sketch: Sketch = Sketch()
    rate: tuple[Expr, ...] = ()  # of leaving it at random: one expression, or the two of a fraction


class Synchronisation(Record):
    span: Span
    channel: Expr
    direction: str | None


class Edge(Record):
    span: Span
    source: Name
    target: Name
    selects: tuple[Binder, ...]
    guard: Expr | None
    synchronisation: Synchronisation | None
    updates: tuple[Expr, ...]
    sketch: Sketch = Sketch()
    weight: tuple[Expr, ...] = ()  # like a location's rate
    is_controllable: bool = True


class Template(Record):
    name: Name
    parameters: tuple[Declared, ...]
    declarations: tuple[Local | Import, ...]
    locations: tuple[Location, ...]
    initial: Name | None
    edges: tuple[Edge, ...]
    is_bare: bool = False  # written without (), as in 3.x
    marked: tuple[Name, ...] = ()  # after `commit` and `urgent`


class Instantiation(Record):
    name: Name
    parameters: tuple[Declared, ...]
    template: Name
    arguments: tuple[Expr, ...]


class ChannelPriorities(Record):
    """Each channel with its level. `default` is a Name."""

    levels: tuple[tuple[Expr, int], ...]


class Hook(Record):
    """`name` is before_update or after_update."""

    name: Name
    updates: tuple[Expr, ...]


class External(Record):
    """The model's `name` for a library's `symbol`."""

    name: Name
    result: Type
    symbol: Name
    parameters: tuple[Declared, ...]


class Import(Record):
    library: Inexact
    functions: tuple[External, ...]


Global = Local | Template | Instantiation | ChannelPriorities | Hook | Import


class Option(Record):
    span: Span
    value: str


class QueryNote(Record):
    """What an XML file says beside a formula: its comment, and the answer that is expected or was saved."""

    comment: Span | None
    saved: Mapping[str, str]
    options: Mapping[str, Option] = MappingProxyType({})


class Document(Record):
    """`system` lists each process with its priority; `queries` are the unparsed formulas inside the file.

    `unread` has the syntax errors in rates and weights, which only matter to statistical queries.
    """

    declarations: tuple[Global, ...]
    system: tuple[tuple[Name, int], ...]
    queries: tuple[Span, ...] = ()
    warnings: tuple[Remark, ...] = ()
    notes: Mapping[Span, QueryNote] = MappingProxyType({})  # by formula
    options: Mapping[str, Option] = MappingProxyType({})  # for all its queries, by key, such as "--alpha"
    unread: tuple[Error, ...] = ()
    original: str | bytes = ""  # the text of an .xta, or the bytes of an XML file

    @property
    def templates(self) -> list[Template]:
        return [part for part in self.declarations if isinstance(part, Template)]

    @property
    def imports(self) -> list[Import]:
        """Global, or inside a template."""
        groups = (part.declarations if isinstance(part, Template) else (part,) for part in self.declarations)
        return [part for group in groups for part in group if isinstance(part, Import)]


class Query(Record):
    """`kind` is E<>, A[], E[], A<>, -->, sup, inf or bounds. `items` follow the arrow or the colon."""

    span: Span
    kind: str
    predicate: Expr | None
    items: tuple[Expr, ...] = ()


class Game(Record):
    """`aim` is U for `safe` until `goal`, W if `safe` for ever will do too, and [] for `goal` again and again."""

    aim: str
    safe: Expr | None
    goal: Expr | None
    is_helped: bool = False  # E<> control
    is_fastest: bool = False  # control_t*
    deadline: Expr | None = None


class Strategic(Record):
    """A game, or the file to load a strategy from, perhaps with a name for it; or the file to save that strategy to."""

    name: Name | None
    game: Game | None = None
    file: str | None = None
    saves: bool = False


class Temporal(Record):
    """`op` is <>, [], U, R or X. In MITL it stands where an expression would."""

    span: Span
    op: str
    operands: tuple[Expr, ...]
    window: tuple[Expr, ...] = ()


class Bound(Record):
    """`of` is "time", "steps" or a clock."""

    of: str | Expr
    limit: Expr
    runs: Number | None


class Trial(Record):
    """What to do with each run. Only MITL has no bound. `extreme` is "min" or "max"."""

    bound: Bound | None
    formula: Temporal | Expr | None = None
    items: tuple[Expr, ...] = ()
    extreme: str = ""


class Experiment(Record):
    """A statistical query."""

    kind: str
    trials: tuple[Trial, ...]
    at_least: bool = True
    threshold: Inexact | None = None
    most_kept: Expr | None = None


def walk(root: object) -> Iterator[Record]:
    """Every node in it, or in a tuple of them, in the order of the fields."""
    waiting = [root]
    while waiting:
        part = waiting.pop()
        if type(part) is tuple:
            waiting += reversed(part)
        elif isinstance(part, Record):
            yield part
            waiting += reversed(vars(part).values())
