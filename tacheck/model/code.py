"""Expressions and statements with their names resolved and their types checked.

A condition that reads clocks has the type TIMED and no negation left in it: it is made of `&&`, `||`, `forall` and
`exists` over Constraint, Rate, Deadlock and clock-free expressions.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import cast

from tacheck.base.errors import Source, Span
from tacheck.base.record import Record
from tacheck.base.stopping import count_step
from tacheck.model.types import Int, Other, Type

NOWHERE = Span(Source("", ""), 0, 0)  # of what a search needs, and the user did not write
OPPOSITES = {"<": ">=", "<=": ">", ">=": "<", ">": "<=", "==": "!=", "!=": "=="}


class Space(Enum):
    """Where a variable's cells are. Each of the first four has its own numbering."""

    STATE = auto()
    CONSTANT = auto()
    CLOCK = auto()
    CHANNEL = auto()
    LOCAL = auto()  # of a function, a select or a quantifier
    REFERENCE = auto()  # a function's & parameter


class Variable(Record):
    """`address` is None for a local, and for a template's variable, which each process has at its own address.

    If it has structs with clocks in them, `clocks` is a second variable, which holds those.
    """

    span: Span | None
    name: str
    type: Type
    space: Space
    address: int | None = None
    writable: bool = False
    meta: bool = False
    clocks: Variable | None = None


COST = Variable(None, "cost", Other.IGNORED, Space.STATE, 0, writable=True)  # UPPAAL CORA's, which has no cell


class Function(Record):
    name: str
    parameters: tuple[Variable, ...]
    result: Type
    body: Statement


class Imported(Record):
    """A function of a library. Its types are "bool", "int", "double", "string" and "void".

    Each parameter comes with whether it is a pointer. `address` is 0 in a model that is not to be run.
    """

    name: str
    number: int  # among the model's
    address: int
    parameters: tuple[tuple[str, bool], ...]
    result: str


class Instance(Record):
    """What an expression needs to know of a process. `slot` holds the index of its location."""

    name: str
    slot: int
    addresses: Mapping[Variable, int]

    def address_of(self, variable: Variable) -> int:
        return self.addresses[variable] if variable.address is None else variable.address

    def __repr__(self) -> str:
        return self.name


class Owner(Record):
    """The process that a query names: `members` indexed, row by row, by the values of `arguments`."""

    members: tuple[Instance, ...]
    arguments: tuple[tuple[Expr, Int], ...] = ()


class Node(Record):
    span: Span
    type: Type


class Literal(Node):
    value: int


class Read(Node):
    variable: Variable
    owner: Owner | None = None


class Element(Node):
    base: Expr
    index: Expr


class Field(Node):
    base: Expr
    offset: int
    name: str = ""


class Temporary(Node):
    """A computed value that needs an address, and the local variable that holds it."""

    variable: Variable
    value: Expr


class Aggregate(Node):
    """A list in braces. Each part comes with the type of the cells that it fills."""

    parts: tuple[tuple[Type, Expr], ...]


class Unary(Node):
    op: str  # - ! abs
    operand: Expr
    wraps: bool = True


class Binary(Node):
    """On integers. `==` also compares whole arrays and structs.

    What the user wrote `wraps` round at 32 bits. What only comes of rearranging a clock constraint fails instead.
    """

    op: str
    left: Expr
    right: Expr
    wraps: bool = True


class Logical(Node):
    """`form` is "imply" or "not" if that is how it was written, and so it no longer reads like its text."""

    op: str  # && ||
    operands: tuple[Expr, ...]
    form: str = ""


class Choice(Node):
    test: Expr
    then: Expr
    otherwise: Expr


class Quantified(Node):
    op: str  # forall exists sum
    variable: Variable
    values: range
    body: Expr
    form: str = ""  # as for Logical


class Assign(Node):
    """`op` is None for a plain assignment, else the operator of `+=` and its kin.

    `x++` yields the old value. Any other assignment is also a place: its target, once it has been carried out.
    """

    target: Expr
    value: Expr
    op: str | None = None
    yields_old: bool = False


class SetClock(Node):
    target: Expr
    value: Expr


class Pay(Node):
    """`cost += value`. No state holds the cost, and no expression can read it."""

    value: Expr


class Call(Node):
    function: Function
    arguments: tuple[Expr, ...]
    owner: Owner | None = None


class Foreign(Node):
    """A call into a library. An argument is a local variable, or the cells of a constant double or string.

    The library may keep a state of its own during one action, but must not carry any from one action to the next.
    """

    function: Imported
    arguments: tuple[Expr | tuple[float, ...], ...]


class At(Node):
    owner: Owner
    location: int


class Constraint(Node):
    """`left - right <= bound`, or `<` if strict. A missing clock counts as 0, so `x >= 3` is `0 - x <= -3`."""

    left: Expr | None
    right: Expr | None
    bound: Expr
    strict: bool


class Rate(Node):
    """`x' == value` in an invariant."""

    clock: Expr
    value: Expr


class Deadlock(Node):
    negated: bool = False


Expr = (
    Literal | Read | Element | Field | Temporary | Aggregate | Unary | Binary | Logical | Choice | Quantified
    | Assign | SetClock | Pay | Call | Foreign | At | Constraint | Rate | Deadlock
)  # fmt: skip


class Block(Record):
    statements: tuple[Statement, ...]


class Declare(Record):
    variable: Variable
    value: Expr | None


class Evaluate(Record):
    expression: Expr


class If(Record):
    """Here and in Loop, every expression of `test` is evaluated and the last one decides."""

    test: tuple[Expr, ...]
    then: Statement
    otherwise: Statement


class Loop(Record):
    test: tuple[Expr, ...]
    body: Statement
    tests_first: bool


class Each(Record):
    variable: Variable
    values: range
    body: Statement


class Return(Record):
    value: Expr | None


class Assert(Record):
    test: Expr


Statement = Block | Declare | Evaluate | If | Loop | Each | Return | Assert


def children(node: Expr | Statement) -> list[Expr | Statement]:
    """In the order of the fields. The body of a called function is not among them."""
    count_step()
    found: list[Expr | Statement] = []
    waiting: list[object] = list(reversed(vars(node).values()))
    while waiting:
        item = waiting.pop()
        if type(item) is tuple:
            waiting += reversed(item)
        elif not isinstance(item, Record):
            continue
        elif isinstance(item, Owner):
            waiting.append(item.arguments)
        elif not isinstance(item, (Variable, Function, Imported)):
            found.append(cast("Expr | Statement", item))
    return found


def walk(*roots: Expr | Statement | None) -> Iterator[Expr | Statement]:
    """Every node under the roots, through the functions that they call."""
    waiting = [root for root in reversed(roots) if root]
    entered: set[Function] = set()
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Call) and node.function not in entered:
            entered.add(node.function)
            waiting.append(node.function.body)
        waiting += reversed(children(node))


def roots(place: Expr) -> list[Variable]:
    """The variables that a place such as `a[i].f` or `p ? a : b` can be part of; none if it is no place."""
    while isinstance(place, Element | Field):
        place = place.base
    if isinstance(place, Assign):
        return [] if place.yields_old else roots(place.target)
    if isinstance(place, Choice):
        then, otherwise = roots(place.then), roots(place.otherwise)
        return then + otherwise if then and otherwise else []
    return [place.variable] if isinstance(place, Read | Temporary) else []
