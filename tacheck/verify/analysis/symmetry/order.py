"""Whether it can matter in which order things run: the rounds of a loop or a quantifier, or the processes of a network.

A renaming takes a run of the rounds in one order to a run of them in another, and likewise for the receivers of a
broadcast and for invariants, which go in system order.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import NamedTuple

from tacheck.base.stopping import count_step
from tacheck.model import code as c
from tacheck.model.code import Space
from tacheck.model.network import Network, Process, Template
from tacheck.model.types import INT32_MAX, Int, Other, Type, innermost, leaves
from tacheck.verify.analysis.effects import Access, Effects, Place
from tacheck.verify.analysis.ranges import Ranges
from tacheck.verify.analysis.symmetry.layout import Layout
from tacheck.verify.analysis.usage import receives_broadcast


class _Own(NamedTuple):
    """The variables whose value, or whose address, is different for each of those that take turns."""

    values: Collection[c.Variable] = ()
    addresses: Collection[c.Variable] = ()


class _Turn(NamedTuple):
    """What a process can do when the processes take turns."""

    receptions: dict[Place, set[Access]]  # by broadcast channel
    rates: set[Access]
    invariant_may_fail: bool
    invariant_may_be_false: bool


def _returns(s: c.Expr | c.Statement) -> Iterator[c.Return]:
    if isinstance(s, c.Return):
        yield s
    elif not isinstance(s, c.Node):
        for part in c.children(s):
            yield from _returns(part)


def _all_evaluated(e: c.Expr, outcome: bool) -> Iterator[c.Expr]:
    """Parts that make up `e`, and of which none is skipped when it has that outcome."""
    if isinstance(e, c.Unary) and e.op == "!":
        yield from _all_evaluated(e.operand, not outcome)
    elif isinstance(e, c.Logical) and (e.op == "&&") == outcome:
        for operand in e.operands:
            yield from _all_evaluated(operand, outcome)
    else:
        yield e


def _may_be_false(e: c.Expr) -> bool:
    """Whether the invariant can be false because of its variables alone, whatever the clocks are."""
    if e.type is not Other.TIMED:
        return not (isinstance(e, c.Literal) and e.value)
    if isinstance(e, c.Logical):
        return (any if e.op == "&&" else all)(map(_may_be_false, e.operands))
    return isinstance(e, c.Quantified) and _may_be_false(e.body)


def _may_wrap_into_range(type_: Type, amount: int) -> bool:
    """Whether one step can wrap past all the values that are out of range, so that the order decides a failure."""
    widths = (leaf.high - leaf.low + 1 for _, leaf in leaves(innermost(type_)) if isinstance(leaf, Int))
    return any(2**32 - amount < width < 2**32 for width in widths)


class Order:
    def __init__(self, network: Network, effects: Effects, layout: Layout, unique: Collection[c.Variable]):
        """`unique` has the constants that differ between any two processes that have them."""
        self._unique = unique
        self.network, self.effects, self.homes, self.ranges = network, effects, layout.homes, Ranges(effects)
        self._turns: dict[Template, _Turn] = {}
        self._positions = {process: position for position, process in enumerate(network.processes)}

    def matters_to_quantifier(self, e: c.Quantified) -> bool:
        if e.op == "sum":  # it never stops early, but with both signs the order decides whether it warns of overflow
            low, high = self.ranges.of(e.body)
            return low < 0 < high and max(-low, high) * len(e.values) > INT32_MAX
        effect = self.effects.of(e.body)
        # One value must not stop it where another fails. A part that is the same for all values fails for both.
        gives_rates = any(access.writes and access.place.variable.space is Space.CLOCK for access in effect.accesses)
        if e.type is not Other.TIMED or not gives_rates or _may_be_false(e.body):  # else it never stops early
            for part in filter(self.ranges.may_fail, _all_evaluated(e.body, e.op == "exists")):
                if e.variable in self.effects.of(part).used:
                    return True
        rates = [access for access in effect.accesses if access.op != "compare"] if e.type is Other.TIMED else []
        return self._conflict(rates, rates, _Own([e.variable]))

    def matters_to_loop(self, loop: c.Each, result: Type) -> bool:
        accesses = self.effects.of(loop.body).accesses
        if returns := list(_returns(loop.body)):
            values = {self.effects.constants.value(s.value) for s in returns if s.value}
            leaves_marks = any(op != "read" and place.variable.space is not Space.LOCAL for place, op, _ in accesses)
            if None in values or len(values) > 1 or leaves_marks or not self.ranges.completes(loop, result):
                return True
        return self._conflict(accesses, accesses, _Own([loop.variable]))

    def ranks(self, template: Template) -> dict[Process, Hashable]:
        """Only processes of equal rank can swap. It counts those before it whose order relative to it matters."""
        members = self.network.templates[template]
        first, last = self._positions[members[0]], self._positions[members[-1]]
        between = dict.fromkeys(process.template for process in self.network.processes[first:last])
        rivals = [
            [self._positions[process] for process in self.network.templates[other]]
            for other in between
            if self._matters_between(template, other)
        ]
        return {p: tuple(bisect_left(rival, self._positions[p]) for rival in rivals) for p in members}

    def _matters_between(self, template: Template, other: Template) -> bool:
        count_step()
        a, b = self._turn(template), self._turn(other)
        # The first invariant that is false hides the failures of those after it.
        if (a.invariant_may_fail and b.invariant_may_be_false) or (b.invariant_may_fail and a.invariant_may_be_false):
            return True
        own = self._own(self.network.templates[template]) if template is other else _Own()
        return self._conflict(a.rates, b.rates, own) or any(
            self._overlap(channel, rival, own) and self._conflict(accesses, others, own)
            for channel, accesses in a.receptions.items()
            for rival, others in b.receptions.items()
        )

    def _own(self, members: list[Process]) -> _Own:
        apart = {v for v in members[0].addresses if len({process.addresses[v] for process in members}) == len(members)}
        return _Own(self._unique, apart)

    def _turn(self, template: Template) -> _Turn:
        if template not in self._turns:
            receptions: defaultdict[Place, set[Access]] = defaultdict(set)
            for edge in template.edges:
                if edge.channel and edge.updates and receives_broadcast(edge):
                    for channel in self.effects.places(edge.channel)[0]:
                        receptions[channel].update(self.effects.of_updates(edge.updates).accesses)
            invariants = [location.invariant for location in template.locations if location.invariant]
            self._turns[template] = _Turn(
                receptions,
                {access for e in invariants for access in self.effects.of(e).accesses if access.writes},
                any(map(self.ranges.may_fail, invariants)),
                any(map(_may_be_false, invariants)),
            )
        return self._turns[template]

    def _conflict(self, first: Iterable[Access], second: Iterable[Access], own: _Own) -> bool:
        kinds: defaultdict[Hashable, set[Place]] = defaultdict(set)
        for access in second:
            kinds[self._kind(access)].add(access.place)
        for access in first:
            kind = self._kind(access)
            for other, places in kinds.items():
                if (kind is None or kind != other) and any(self._overlap(access.place, p, own) for p in places):
                    return True
        return False

    def _kind(self, access: Access) -> Hashable:
        """Accesses of one kind commute, also as to whether a value leaves its range. None commutes with nothing."""
        place, op, operand = access
        if op in ("read", "="):
            return op, operand
        if op in ("|", "&", "<?", ">?"):
            return op
        if op in ("||", "&&") and isinstance(operand, c.Node):  # they may skip their operand
            return None if self.ranges.may_fail(operand) else op
        if op in ("+", "-") and isinstance(operand, c.Node):
            low, high = self.ranges.of(operand)
            if (low >= 0 or high <= 0) and not _may_wrap_into_range(place.variable.type, max(-low, high)):
                return "up" if (op == "+") == (low >= 0) else "down"
        return None

    def _overlap(self, a: Place, b: Place, own: _Own) -> bool:
        count_step()
        if a.variable is not b.variable:
            spaces = (a.variable.space, b.variable.space)
            if Space.LOCAL in spaces:
                return False
            return Space.REFERENCE in spaces or not self.homes[a.variable].isdisjoint(self.homes[b.variable])
        for x, y in zip(a.path, b.path, strict=False):
            if x.base is None and y.base is None and x.amount != y.amount:
                return False
            if x.base is y.base and x.amount == y.amount and x.base in own.values:
                return False
        return a.variable not in own.addresses
