"""How far a state is from a goal, as an expression that a search can minimise. It is 0 just where the goal holds.

A location is as far as the fewest edges to it, and then as the guard of the next one. A number is as far as it is from
the one asked for. What must all hold adds up, and of alternatives the nearest counts. Clocks count for nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from tacheck.base.record import Record
from tacheck.language.typecheck.conditions import is_timed
from tacheck.model import code as c
from tacheck.model.code import NOWHERE
from tacheck.model.network import Edge, Network, Process
from tacheck.model.types import BOOL, WIDE, Int
from tacheck.verify.analysis.failures import may_fail
from tacheck.verify.analysis.termination import may_not_end
from tacheck.verify.analysis.usage import Folder
from tacheck.verify.engines.guide import steps_to

_ROOM = 300  # parts, locations and guards. What does not fit is only true or false, so the code is quick to compile
_EDGE = 16  # the distance of one edge, which no guard outweighs
_FAR = 10_000  # of one among several parts, at most
_OUT_OF_REACH = 500  # edges

Known = dict[c.Variable, int]  # the values of the quantifiers around an expression


class Part(NamedTuple):
    """A goal or a part of one. It has `parts` of which all or any must hold; or is a `place`; or neither."""

    written: c.Expr
    known: Known
    distance: c.Expr
    parts: tuple[Part, ...] = ()
    needs_all: bool = True
    place: tuple[Process, int] | None = None
    is_graded: bool = True  # else it is as far in all states in which it is false

    @property
    def test(self) -> c.Expr:
        """With the values in place of the quantifiers' names."""
        return _bound(self.written, self.known)


def _rewritten(node: Any, change: Callable[[c.Read | c.Call], c.Expr]) -> Any:
    if type(node) is tuple:
        return tuple(_rewritten(part, change) for part in node)
    if not isinstance(node, c.Node | c.Owner):
        return node
    assert isinstance(node, Record)
    copy = node.but(**{name: _rewritten(getattr(node, name), change) for name in node.__match_args__})
    return change(copy) if isinstance(copy, c.Read | c.Call) else copy


def _bound(e: c.Expr, known: Known) -> c.Expr:
    def change(node: c.Read | c.Call) -> c.Expr:
        is_known = isinstance(node, c.Read) and node.variable in known
        return c.Literal(node.span, node.type, known[node.variable]) if is_known else node  # type: ignore[union-attr]

    bound: c.Expr = _rewritten(e, change) if known else e
    return bound


def guard_of(process: Process, edge: Edge) -> c.Expr:
    """As a query about that process would have it: true for some select values."""

    def change(node: c.Read | c.Call) -> c.Expr:
        is_own = isinstance(node, c.Call) or node.variable in process.addresses
        return node.but(owner=c.Owner((process,))) if is_own else node

    guard: c.Expr = _rewritten(edge.guard, change)
    for variable, values in edge.selects:
        guard = c.Quantified(guard.span, guard.type, "exists", variable, values, guard)
    return guard


def _number(value: int) -> c.Expr:
    return c.Literal(NOWHERE, WIDE, value)


def _all(op: str, *operands: c.Expr) -> c.Expr:
    return reduce(lambda left, right: c.Binary(NOWHERE, WIDE, op, left, right, wraps=False), operands)


def _unless(test: c.Expr, distance: c.Expr) -> c.Expr:
    return c.Choice(NOWHERE, WIDE, test, _number(0), distance)


class Nearness:
    def __init__(self, network: Network):
        self._network, self._room = network, _ROOM

    def conjuncts(self, e: c.Expr) -> list[Part]:
        """All that must hold, with `&&` and `forall` taken apart."""

        def flattened(part: Part) -> Iterator[Part]:
            if part.parts and part.needs_all:
                yield from (inner for own in part.parts for inner in flattened(own))
            else:
                yield part

        return list(flattened(self._part(e, {}, is_guard=False)))

    @staticmethod
    def objective(parts: list[Part]) -> c.Expr:
        """First the number of false parts, and then their distances."""
        if len(parts) == 1:
            return parts[0].distance
        false = _number(_FAR * len(parts))
        return _all("+", *(_unless(p.test, _all("+", false, _all("<?", p.distance, _number(_FAR)))) for p in parts))

    def _part(self, e: c.Expr, known: Known, *, is_guard: bool) -> Part:
        match e:
            case c.Call(function=c.Function(parameters=(), body=c.Block((c.Return(value),))), owner=None) if value:
                return self._part(value, known, is_guard=is_guard)
        if not is_timed(e) and (fixed := Folder(self._network).value(_bound(e, known))) is not None:
            return Part(e, known, _number(0 if fixed else _FAR), is_graded=False)
        if inner := self._inner(e, known):
            assert isinstance(e, c.Logical | c.Quantified)
            parts, needs_all = tuple(self._part(*each, is_guard=is_guard) for each in inner), e.op in ("&&", "forall")
            return Part(e, known, _all("+" if needs_all else "<?", *(p.distance for p in parts)), parts, needs_all)
        if is_timed(e):
            return Part(e, known, _number(0))
        test = _bound(e, known)
        if isinstance(test, c.At) and (instance := Folder(self._network).instance(test.owner)):
            place = self._network.by_slot[instance.slot], test.location
            return Part(e, known, _unless(test, _number(1)) if is_guard else self._way_to(*place), place=place)
        if isinstance(test, c.Binary) and test.op in ("==", "<", "<=", ">", ">=") and isinstance(test.left.type, Int):
            gap = c.Unary(NOWHERE, WIDE, "abs", _all("-", test.left, test.right), wraps=False)
            return Part(e, known, _unless(test, _all("+", gap, _number(int(test.op in ("<", ">"))))))
        is_whole = isinstance(e, c.Logical | c.Quantified)  # so that it does not pass for nearer than one taken apart
        return Part(e, known, _unless(test, _number(_FAR // 2 if is_whole else 1)), is_graded=False)

    def _inner(self, e: c.Expr, known: Known) -> list[tuple[c.Expr, Known]]:
        """None of them if they do not fit, or if one may rely on those before it, as `i < N && a[i] > 0` does."""
        if not isinstance(e, c.Logical | c.Quantified) or e.op == "sum" or e.form:
            return []
        if (count := len(e.operands if isinstance(e, c.Logical) else e.values)) > self._room:
            return []
        inner = (
            [(operand, known) for operand in e.operands]
            if isinstance(e, c.Logical)
            else [(e.body, known | {e.variable: value}) for value in e.values]
        )
        if any(may_fail(*later) or may_not_end(later[0]) for later in inner[1:]):
            return []
        self._room -= count
        return inner

    def _way_to(self, process: Process, goal: int) -> c.Expr:
        steps, distance = steps_to(process.template, goal), _number(_EDGE * _OUT_OF_REACH)
        nearest = sorted((at for at, count in enumerate(steps) if count < _OUT_OF_REACH), key=steps.__getitem__)
        nearest, cases = nearest[: max(self._room, 4)], []
        self._room -= len(nearest)
        for at in nearest:
            onward = [edge for edge in process.template.leaving[at] if steps[edge.target] < steps[at]]
            own = _number(_EDGE * steps[at])
            if 0 < len(onward) <= self._room and all(edge.guard for edge in onward):
                self._room -= len(onward)
                guards = (self._part(guard_of(process, edge), {}, is_guard=True).distance for edge in onward)
                own = _all("+", own, _all("<?", _number(_EDGE - 1), *guards))
            cases.append((c.At(NOWHERE, BOOL, c.Owner((process,)), at), own))
        return reduce(lambda rest, case: c.Choice(NOWHERE, WIDE, case[0], case[1], rest), reversed(cases), distance)
