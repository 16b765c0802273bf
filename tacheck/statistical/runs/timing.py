"""Rewrites the expressions that read clocks, so that they tell a run how their values change during a delay.

A guard or an invariant is *firm* if it is a conjunction of comparisons whose sides change evenly. It then allows one
window of delays. Any other is *loose*: it can only be asked whether it holds now.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from tacheck.base.errors import UnsupportedError
from tacheck.base.record import Record
from tacheck.language.typecheck.reals import real
from tacheck.model import code as c
from tacheck.model.network import Edge, Location, Network
from tacheck.model.reals import COMPARISONS, Operation, draws
from tacheck.model.types import BOOL, REAL, REAL_CLOCK, WIDE, is_real, size
from tacheck.statistical.runs.experiment import Trial, is_binary
from tacheck.statistical.runs.kernel.hooks import ABOVE, BELOW, EQUAL, EXCESS, LARGER, SMALLER
from tacheck.statistical.runs.kernel.run import BEYOND, NEAR

_SIGNS = {"<": BELOW, "<=": BELOW | EQUAL, ">=": ABOVE | EQUAL, ">": ABOVE, "==": EQUAL, "!=": BELOW | ABOVE}
_ROUNDINGS = ("fint", "floor", "ceil", "trunc", "round")
_CLIPPINGS = {"fmax": LARGER, "fmin": SMALLER, "fdim": EXCESS}
_TOUCHES = 1e-6  # an integrated clock that comes this near its bound, as a share of it, and turns, has reached it
_DRAW_ONCE = "draw the number on an edge, and keep it in a double"
_MOST_KINKS = 3  # nested; each doubles the code


class Hook(c.Node):
    """A call of one of kernel/hooks.py."""

    name: str
    number: int
    operands: tuple[c.Expr, c.Expr, c.Expr]


class Slope(c.Node):
    clock: c.Expr


class Flow(c.Node):
    """Sets a clock's rate, and is true. It `is_curved` if the rate reads clocks."""

    clock: c.Expr
    value: c.Expr
    is_curved: bool


class Look(NamedTuple):
    """A query: reports to evaluate, and predicates with the bit that each one sets."""

    reports: tuple[c.Expr, ...]
    predicates: tuple[tuple[int, c.Expr], ...]
    is_timed: bool


def _rebuilt(node: Any, change: Callable[[Any], Any]) -> Any:
    def changed(item: Any) -> Any:
        if type(item) is tuple:
            return tuple(map(changed, item))
        is_code = isinstance(item, Record) and not isinstance(item, c.Variable | c.Function | c.Imported | c.Owner)
        return change(item) if is_code else item

    return node.but(**{name: changed(item) for name, item in vars(node).items()})


def _calculated(name: str, *operands: Any) -> Any:
    return Operation(operands[0].span, BOOL if name in COMPARISONS else REAL, name, operands, True)


def _is_curved(slope: Any) -> bool:
    return isinstance(slope, c.Literal) and math.isnan(slope.value)


def _has_rate(e: c.Expr | None) -> bool:
    return any(isinstance(node, c.Rate) for node in c.walk(e))


def channels_of(edge: Edge) -> range:
    """Those that an edge can be on, in any process."""
    roots = c.roots(edge.channel) if edge.channel else []
    if len(roots) != 1 or roots[0].address is None:
        return range(1 << 62)
    return range(roots[0].address, roots[0].address + size(roots[0].type))


def _is_fixed(e: c.Expr | None) -> bool:
    """Whether it has one value in each process, whatever the state."""
    nodes = list(c.walk(e))
    reads = any(isinstance(n, c.Read) and n.variable.space in (c.Space.STATE, c.Space.CLOCK) for n in nodes)
    return not (reads or any(isinstance(n, c.At | c.Foreign) for n in nodes) or draws(e))


def is_steady(location: Location, outputs: Sequence[Edge]) -> bool:
    """Whether the delay with which a process leaves it has the same distribution in every state."""
    if location.invariant or any(edge.is_urgent or is_binary(edge) for edge in outputs):
        return False
    return all(map(_is_fixed, [location.rate, *(e for edge in outputs for e in (edge.guard, edge.channel))]))


class Timing:
    def __init__(self, network: Network):
        self.moves = cache(self._moves)
        invariants = (location.invariant for template in network.templates for location in template.locations)
        rates = [node for node in c.walk(*invariants) if isinstance(node, c.Rate)]
        self.has_rates, self._has_odes = bool(rates), any(self.moves(rate.value) for rate in rates)
        self.guard = cache(self._guard)
        self.rates = cache(self._rates)
        self._function = cache(self._watched_function)

    def _moves(self, e: Any) -> bool:
        if isinstance(e, c.Read | c.Element | c.Field) and e.type == REAL_CLOCK:
            return True
        if isinstance(e, c.Rate):
            return False
        return any([*map(self.moves, c.children(e)), isinstance(e, c.Call) and self.moves(e.function.body)])

    def _slope(self, e: Any, *, in_query: bool) -> Any:
        """None for 0. What is not a double only jumps, and its jumps are located."""
        if not is_real(e.type) or not self.moves(e):
            return None
        curved, zero = real(e.span, math.nan), real(e.span, 0.0)
        if isinstance(e, c.Read | c.Element | c.Field):
            is_fixed = all(root.space is c.Space.STATE for root in c.roots(e)) and not any(
                self.moves(node.index) for node in c.walk(e) if isinstance(node, c.Element)
            )
            return curved if not is_fixed else Slope(e.span, REAL, e) if self.has_rates else real(e.span, 1.0)
        if isinstance(e, c.Choice):
            parts = [e.then, e.otherwise]
        elif isinstance(e, c.Quantified):
            parts = [e.body]
        elif isinstance(e, Operation) and e.name in ("+", "-", "*", "/", "negate", "double"):
            parts = list(e.operands)
        else:
            return curved
        slopes = [self._slope(part, in_query=in_query) for part in parts]
        jumps = [part for part in c.children(e) if self.moves(part) and not is_real(getattr(part, "type", WIDE))]
        if any(map(_is_curved, slopes)) or (jumps and not in_query):
            return curved
        if not any(slopes):
            return None
        a, b = slopes[0] or zero, slopes[-1] or zero
        if isinstance(e, c.Choice):
            return e.but(type=REAL, test=self._watched(e.test, "query"), then=a, otherwise=b)
        if isinstance(e, c.Quantified):
            return e.but(body=a)
        if e.name in "*/":
            if slopes[1] and (slopes[0] or e.name == "/"):
                return curved
            return _calculated(e.name, a if slopes[0] else b, self._watched(parts[bool(slopes[0])], "query"))
        return _calculated(e.name, *(a, b)[: len(parts)])

    def _gap_slope(self, a: c.Expr, b: c.Expr, *, in_query: bool) -> Any:
        left, right = (self._slope(side, in_query=in_query) or real(a.span, 0.0) for side in (a, b))
        if not in_query and any(self.moves(side) and not is_real(side.type) for side in (a, b)):
            return real(a.span, math.nan)
        if isinstance(left, c.Literal) and isinstance(right, c.Literal):
            return real(a.span, left.value - right.value)
        return _calculated("-", left, right)

    def _watched(self, e: Any, where: str) -> Any:
        """`where` is "query", "model" or "function". In a function any double may have come from a clock."""
        if where != "function" and not self.moves(e):
            return e
        made = _rebuilt(e, lambda part: self._watched(part, where))
        if isinstance(e, c.Call):
            return made.but(function=self._function(e.function))
        if not isinstance(e, Operation):
            return made
        curved = real(e.span, math.nan)
        if e.name in _ROUNDINGS:
            rounded = Hook(e.span, REAL, "rounding", int(e.name == "round"), (made.operands[0], curved, curved))
            return made.but(operands=(rounded,))
        if e.name in _CLIPPINGS and not e.may_be_nan:
            return Hook(e.span, REAL, "clipped", _CLIPPINGS[e.name], (made.operands[0], made.operands[1], curved))
        if is_real(e.type):
            return made
        if e.name not in COMPARISONS:
            gap = made.operands[0] if e.name == "signbit" else real(e.span, 0.0)
            return Hook(e.span, e.type, "track", 0, (made, gap, curved))
        slope = self._gap_slope(*e.operands, in_query=True) if where == "query" else curved
        return Hook(e.span, BOOL, "compare", _SIGNS[e.name], (made.operands[0], made.operands[1], slope))

    def _watched_function(self, function: c.Function) -> c.Function:
        return function.but(body=self._watched(function.body, "function"))

    def _is_one_way(self, e: c.Logical) -> bool:
        """Whether time leaves it unchanged which side of a disjunction counts."""
        moving = [part for part in e.operands if self.moves(part)]
        return len(moving) <= 1 and all(_has_rate(part) == _has_rate(e) for part in moving)

    def _guard(self, e: Any) -> Any:
        """Also for an invariant, whose rates it takes to be true."""
        if e is None or not (self.moves(e) or _has_rate(e)):
            return e
        match e:
            case c.Rate():
                return c.Literal(e.span, BOOL, 1)
            case c.Logical(op="&&"):
                return e.but(operands=tuple(map(self.guard, e.operands)))
            case c.Logical() if self._is_one_way(e):
                return e.but(operands=tuple(map(self.guard, sorted(e.operands, key=self.moves))))
            case c.Quantified(op="forall"):
                return e.but(body=self.guard(e.body))
            case c.Choice() if not self.moves(e.test):
                return e.but(then=self.guard(e.then), otherwise=self.guard(e.otherwise))
            case c.Unary(op="!") if getattr(e.operand, "name", "") in c.OPPOSITES:
                return self.guard(e.operand.but(name=c.OPPOSITES[vars(e.operand)["name"]]))
            case Operation(name="=="):
                return self.guard(c.Logical(e.span, BOOL, "&&", (e.but(name="<="), e.but(name=">="))))  # type: ignore[arg-type]
            case Operation(name="<" | "<=" | ">=" | ">"):
                a, b = e.operands if "<" in e.name else e.operands[::-1]
                sides = self._watched(a, "model"), self._watched(b, "model")
                signs = _SIGNS[e.name.replace(">", "<")]
                return Hook(e.span, BOOL, "constrain", signs, (*sides, self._gap_slope(a, b, in_query=False)))
        if _has_rate(e):
            hint = "choose the value instead, as in x' == (y > 1 ? 0 : 1)"
            raise UnsupportedError("a rate can only depend on a condition that reads no clock", e.span, hint=hint)
        return self._watched(e, "model")

    def _rates(self, e: Any) -> Any:
        """What sets the rates of an invariant; None if it has none."""
        if not _has_rate(e):
            return None
        self.guard(e)  # it refuses the other shapes
        true = c.Literal(e.span, BOOL, 1)
        if isinstance(e, c.Rate):
            is_curved = self.moves(e.value)
            if is_curved and draws(e.value):
                raise UnsupportedError("a rate that reads clocks cannot also be random", e.span, hint=_DRAW_ONCE)
            return Flow(e.span, BOOL, e.clock, e.value, is_curved)
        if isinstance(e, c.Logical):
            operands = sorted(e.operands, key=self.moves if e.op == "||" else _has_rate)
            return e.but(operands=tuple(self.rates(p) or (true if self.moves(p) else p) for p in operands))
        if isinstance(e, c.Quantified):
            return e.but(body=self.rates(e.body))
        return e.but(then=self.rates(e.then) or true, otherwise=self.rates(e.otherwise) or true)

    def _kinked(self, e: Any, depth: int = 0) -> Any:
        """With a choice for each fabs, fmax and fmin, so that where they turn is located."""
        if not self.moves(e):
            return e
        is_kink = isinstance(e, Operation) and e.name in ("fabs", "fmax", "fmin") and depth < _MOST_KINKS
        e = _rebuilt(e, lambda part: self._kinked(part, depth + is_kink))
        if not is_kink:
            return e
        if any(_is_curved(self._slope(operand, in_query=True)) for operand in e.operands):
            return e
        a = _calculated("double", e.operands[0])
        b = _calculated("negate", a) if e.name == "fabs" else _calculated("double", e.operands[1])
        return c.Choice(e.span, REAL, _calculated("<=" if e.name == "fmin" else ">=", a, b), a, b)

    def look(self, trial: Trial) -> Look:
        for e in (*trial.predicates, *trial.values, *filter(None, [trial.clock])):
            if self.moves(e) and draws(e):
                raise UnsupportedError("a query that reads clocks cannot also be random", e.span, hint=_DRAW_ONCE)
        zero, predicates = real(trial.span, 0.0), {1 << bit: e for bit, e in enumerate(trial.predicates)}
        if trial.clock:
            bound = trial.bound or 0.0
            predicates[BEYOND] = _calculated(">", trial.clock, real(trial.span, bound))
            if self._has_odes:
                predicates[NEAR] = _calculated(">", trial.clock, real(trial.span, bound - _TOUCHES * abs(bound)))
        items = [*map(self._kinked, trial.values), *filter(None, [trial.clock])]
        reports: list[Any] = []
        for number, e in enumerate(items):
            slope = self._slope(e, in_query=True) or zero
            reports.append(Hook(e.span, WIDE, "report", number, (self._watched(e, "query"), zero, slope)))
        is_timed = any(map(self.moves, (*items, *predicates.values())))
        watched = tuple((bit, self._watched(self._kinked(e), "query")) for bit, e in predicates.items())
        return Look(tuple(reports), watched, is_timed)
