"""A proof that a query's verdict changes at most once as a constant K grows, which lets bisection speak for all values.

Let K occur only as a bound in inequalities, and let a greater K make each of those in guards and invariants easier to
meet. Then every run for one value is a run for all greater ones, so a state that is reachable stays reachable. If the
goal of `E<>` gets easier too, or the predicate of `A[]` harder, then a run that decides the query goes on deciding it.
The same holds with "greater" and "smaller" exchanged.

An easier guard can also take runs away. These cases are refused: with priorities, it blocks other edges; on an urgent
channel, it stops time; on a broadcast's receiver, it forces that to move; and beside a rate, it changes a clock's
speed. More runs also mean fewer deadlocks and other maximal runs, so for `deadlock` and liveness K must be in the
query alone.

It reads the syntax, where K still has its name: each occurrence of that name, or of a constant that is derived from it,
must be one that is understood.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from tacheck.base.errors import Error, Span
from tacheck.language.loading import Constant, Loaded
from tacheck.language.syntax import nodes as n
from tacheck.language.syntax.queries import is_statistical, parse_experiment, parse_query
from tacheck.model.code import roots
from tacheck.model.network import Network
from tacheck.model.types import INT32_MIN

Ends = tuple[int, int]  # the values of an expression at the two ends of the range

_LARGER_SIDE = {"<": 1, "<=": 1, ">": -1, ">=": -1}  # 1 for the right one


class _Refused(Exception):
    pass


def is_monotone(loaded: Loaded, name: str, values: Sequence[Constant], formula: Span) -> bool:
    """`loaded` may have any value for the constant, and has those that the others are to have."""
    if not (ends := _ends(values)) or loaded.system.checked.imports:
        return False
    try:
        query = parse_experiment(formula) if is_statistical(formula) else parse_query(formula)
        return _Uses(loaded, name, ends, query).agree()
    except (_Refused, Error):
        return False


def _ends(values: Sequence[Constant]) -> Ends | None:
    """The first and the last value, if all are whole numbers and they rise or fall."""
    if isinstance(values, range):
        return values[0], values[-1]
    numbers = [value for value in values if type(value) is int]
    return (numbers[0], numbers[-1]) if sorted(numbers) in (list(values), list(values)[::-1]) else None


def _is_whole_constant(part: n.Global) -> bool:
    if not isinstance(part, n.Declared):
        return False
    return "const" in part.type.qualifiers and part.type.word in ("int", "int32_t") and not part.dimensions


def _free_synchronisations(network: Network) -> set[Span]:
    """The edges that synchronise, but neither stop time nor have to join a broadcast, in any process."""
    free, forced = set[Span](), set[Span]()
    for process in network.processes:
        for edge in process.template.edges:
            if edge.channel:
                kinds = [network.channels[process.address_of(root)].kind for root in roots(edge.channel)]
                is_forced = not kinds or any(kind.urgent or (kind.broadcast and edge.receives) for kind in kinds)
                (forced if is_forced else free).add(edge.span)
    return free - forced


class _Uses:
    """A direction is 1 if a condition gets easier to meet from the first end of the range to the last, or else -1."""

    def __init__(self, loaded: Loaded, name: str, ends: Ends, query: n.Query | n.Experiment):
        self._loaded, self._query = loaded, query
        self._nodes = list(n.walk((loaded.document.declarations, query)))
        self._declared = Counter(
            node.name.text for node in self._nodes if isinstance(node, n.Declared | n.Binder | n.Location)
        )
        self._varying: dict[str, Ends] = {}
        self._fixed: set[str] = set()
        self._understood: set[n.Name] = set()
        for part in filter(_is_whole_constant, loaded.document.declarations):
            assert isinstance(part, n.Declared)
            own, value = part.name.text, part.initialiser
            if own == name or (own not in loaded.constants and value and self._varies(value)):
                self._varying[own] = ends if own == name else self._linear(value)
                self._understood.add(part.name)
            else:
                self._fixed.add(own)
            if own in loaded.constants:  # what the file says of it does not count
                self._understood.update(node for node in n.walk(value) if isinstance(node, n.Name))
        if name not in self._varying:
            raise _Refused

    def agree(self) -> bool:
        query, runs = self._query, self._of_model()
        if isinstance(query, n.Experiment) or query.kind in ("sup", "inf", "bounds"):
            truth = set[int]()
        elif query.kind == "-->":
            truth = self._directions(query.predicate, -1) | self._directions(query.items[0], 1)
        else:
            truth = self._directions(query.predicate, 1)
        if runs:
            asks_deadlock = any(isinstance(node, n.Name) and node.text == "deadlock" for node in n.walk(query))
            if isinstance(query, n.Experiment) or query.kind not in ("E<>", "A[]") or asks_deadlock:
                return False
            if self._loaded.system.checked.has_priorities:
                return False
            truth |= {direction if query.kind == "E<>" else -direction for direction in runs}
        names = (node for node in self._nodes if isinstance(node, n.Name) and node.text in self._varying)
        return len(truth) <= 1 and self._understood.issuperset(names)

    def _of_model(self) -> set[int]:
        free, found = _free_synchronisations(self._loaded.system.checked), set[int]()
        for node in self._nodes:
            if isinstance(node, n.Location):
                found |= self._directions(node.invariant, 1)
            elif isinstance(node, n.Edge) and (not node.synchronisation or node.span in free):
                found |= self._directions(node.guard, 1)
        return found

    def _varies(self, e: object) -> bool:
        return any(isinstance(node, n.Name) and node.text in self._varying for node in n.walk(e))

    def _directions(self, e: n.Expr | None, sign: int) -> set[int]:
        """The directions of a condition's inequalities. `sign` is -1 under a negation."""
        if not self._varies(e):
            return set()
        has_rate = any(isinstance(node, n.Suffix) and node.op == "'" for node in n.walk(e))
        match e:
            case n.Parenthesised():
                return self._directions(e.inner, sign)
            case n.Logical() if e.op == "&&" or not has_rate:
                return {direction for operand in e.operands for direction in self._directions(operand, sign)}
            case n.Quantified(op="forall" | "exists") if not has_rate:
                return self._directions(e.body, sign)
            case n.Prefix(op="!" | "not") if not has_rate:
                return self._directions(e.operand, -sign)
            case n.Binary(op="imply") if not has_rate:
                return self._directions(e.left, -sign) | self._directions(e.right, sign)
            case n.Binary() if e.op in _LARGER_SIDE and not has_rate:
                bound, side = (e.right, 1) if self._varies(e.right) else (e.left, -1)
                first, last = self._linear(bound)
                return {sign * side * _LARGER_SIDE[e.op] * (1 if last > first else -1)}
        raise _Refused

    def _linear(self, e: n.Initialiser | None) -> Ends:
        """Evaluates a + b * K at both ends. If each part fits 32 bits there, it wraps round nowhere in between."""
        match e:
            case n.Number():
                ends = e.value, e.value
            case n.Name() if e.text in self._varying:
                self._understood.add(e)
                ends = self._varying[e.text]
            case n.Name() if e.text in self._fixed and self._declared[e.text] == 1:
                if not isinstance(value := self._loaded.system.value_of(e.text), int):
                    raise _Refused
                ends = value, value
            case n.Parenthesised():
                ends = self._linear(e.inner)
            case n.Prefix(op="-"):
                first, last = self._linear(e.operand)
                ends = -first, -last
            case n.Binary(op="+" | "-" | "*") if not (e.op == "*" and self._varies(e.left) and self._varies(e.right)):
                (a, b), (c, d) = self._linear(e.left), self._linear(e.right)
                ends = {"+": (a + c, b + d), "-": (a - c, b - d), "*": (a * c, b * d)}[e.op]
            case _:
                raise _Refused
        if not all(INT32_MIN <= end < -INT32_MIN for end in ends):
            raise _Refused
        return ends
