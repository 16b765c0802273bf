"""Sets of tuples of numbers, as Python values. Two equal sets are one object, and its nodes last as long as it does."""

from __future__ import annotations

import time
from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from tacheck.native.budget import Budget
from tacheck.native.jit.memory import HALTED, Arena, Array
from tacheck.verify.engines.sets.compiled import kernel
from tacheck.verify.engines.sets.kernel import operations, regions, table

_FIRST_COLLECTION = 1 << 18  # nodes
_STRETCH = 1 << 18  # steps between two looks at the table from Python
_CALL_STEPS = 20  # what a call from Python costs
_MOST_SUMS = 1 << 14  # that are kept for the next use


class Set:
    __slots__ = ("__weakref__", "_of", "node")

    def __init__(self, of: Diagrams, node: int):
        self._of, self.node = of, node

    def __bool__(self) -> bool:
        return self.node != 0

    def __and__(self, other: Set) -> Set:
        if min(self.node, other.node) <= 1:
            return self if other.node == 1 or self.node == 0 else other
        return self._of.result(operations.meet, self.node, other.node)

    def __or__(self, other: Set) -> Set:
        if min(self.node, other.node) == 0:
            return self or other
        return self._of.result(operations.join, self.node, other.node)

    def __sub__(self, other: Set) -> Set:
        return self._of.result(operations.minus, self.node, other.node) if other else self

    def __invert__(self) -> Set:
        return self._of.everything - self

    def __le__(self, other: Set) -> bool:
        return bool(self._of.call(operations.within, self.node, other.node))

    def forget(self, slot: int, among: Set | None = None) -> Set:
        """The tuples that are `among` those too, with any number in the slot."""
        return self._of.result(operations.forget, self.node, 1 if among is None else among.node, slot)

    def spread(self, slot: int, *, upward: bool) -> Set:
        """With every larger number in the slot too, or every smaller one."""
        return self._of.result(operations.spread, self.node, slot, upward, 0)

    def shift(self, slot: int, *, forward: bool) -> Set:
        """With the delay added to the slot's number, or taken from it, where that fits."""
        return self._of.result(operations.shift, self.node, slot, forward)

    def just_after(self, fineness: int) -> Set:
        """Of a union of regions, on a grid of that many bits: the points from which any small delay leads into it."""
        return self._of.result(regions.just_after, self.node, fineness)

    def extreme(self, slot: int, *, greatest: bool = False) -> int:
        return self._of.call(operations.extreme, self.node, slot, greatest)


class Diagrams:
    """`pause` is called when `steps` has passed `allowed`. It returns once that has been raised."""

    def __init__(self, arena: Arena, budget: Budget, slots: int, bits: int, pause: Callable[[], None]):
        self.largest, self.allowed = (1 << bits) - 1, 0
        self._arena, self._budget, self._pause, self._bits = arena, budget, pause, bits
        self._table = arena.new(table.Table, signal=budget.signal, bits=bits, slot_bits=slots.bit_length())
        self._address = self._table.address
        self._sets: WeakValueDictionary[int, Set] = WeakValueDictionary()
        self._terms: dict[tuple[tuple[int, int], ...], tuple[Array[int], int]] = {}
        self._sums: dict[object, Set] = {}
        self._native: dict[Callable[..., Any], Callable[..., int]] = {}
        self._python_steps, self._collect_at, self._looked = 0, _FIRST_COLLECTION, time.perf_counter()
        self.nothing, self.everything = self._set(0), self._set(1)
        kernel()[table.start](self._table)
        budget.check()

    @property
    def steps(self) -> int:
        return self._table.steps + self._python_steps

    def charge(self, steps: int) -> None:
        """For work that is done in Python."""
        self._python_steps += steps
        if self.steps > self.allowed:
            self._look_around()

    def _set(self, node: int) -> Set:
        found = self._sets.get(node)
        if found is None:
            found = self._sets[node] = Set(self, node)
        return found

    def result(self, operation: Callable[..., int], *arguments: int) -> Set:
        return self._set(self.call(operation, *arguments))

    def call(self, operation: Callable[..., int], *arguments: int) -> int:
        """One that halts is begun again, each time for twice as long. The results that it has left spare it work."""
        self._python_steps += _CALL_STEPS
        stretch = _STRETCH
        while True:
            native = self._native.get(operation) or self._native.setdefault(operation, kernel().bare(operation))
            if (answer := native(self._address, *arguments)) != HALTED:
                return answer
            self._look_around(stretch)
            stretch = min(4 * stretch, 1 << 60)

    def _look_around(self, stretch: int = _STRETCH) -> None:
        self._budget.check()
        kernel().ran_for(time.perf_counter() - self._looked)
        while self.steps >= self.allowed:
            self._pause()
        self._native.clear()  # there may be faster code by now
        if stretch == _STRETCH and self._table.in_use > self._collect_at:
            roots = Arena()
            nodes = list(self._sets)
            kernel()[table.collect](self._table, roots.numbers(nodes), len(nodes))
            self._budget.check()
            self._collect_at = max(_FIRST_COLLECTION, 3 * self._table.in_use)
        self._table.step_limit = self._table.steps + min(stretch, self.allowed - self.steps)
        self._looked = time.perf_counter()

    def at_most(self, signs: Mapping[int, int], bound: int) -> Set:
        """The tuples in which the sum of these slots, each times 1 or -1, is at most the bound."""
        terms = tuple(sorted(signs.items()))
        if not terms:
            return self.everything if bound >= 0 else self.nothing
        if (terms, bound) not in self._sums:
            if terms not in self._terms:
                listed = self._arena.numbers([len(terms), *(number for term in terms for number in term)])
                self._terms[terms] = listed, len(self._terms)
            if len(self._sums) == _MOST_SUMS:
                self._sums.clear()
            listed, name = self._terms[terms]
            room = max(-4 << self._bits, min(bound, 4 << self._bits))
            self._sums[terms, bound] = self.result(operations.sum_at_most, listed.address, name, 0, room)
        return self._sums[terms, bound]

    def membership(self, first: int) -> Callable[[int, int, int, int, int], int]:
        """A quick test of a set's node, and the numbers in the four slots from `first` on. It must read no others."""
        return partial(kernel().bare(operations.has), self._address, first)

    def stretch(self, values: Set, numbers: Sequence[int], first: int, end: int) -> tuple[bool, int]:
        """Whether the numbers, each with `first` added, are in the set; and up to which delay that stays so."""
        own = array("q", numbers)
        last, is_in = divmod(self.call(regions.stretch, values.node, own.buffer_info()[0], first, end), 2)
        return bool(is_in), last

    def above(self, slot: int, number: int) -> Set:
        return self.at_most({slot: -1}, -number - 1)

    def ending_in(self, slot: int, number: int, bits: int) -> Set:
        return self.result(operations.ending_in, slot, number & self.largest, bits)

    def equal(self, slot: int, number: int) -> Set:
        """To the number, or to the nearest that there is room for."""
        return self.ending_in(slot, max(0, min(number, self.largest)), self._bits)
