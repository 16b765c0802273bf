"""Sorts: sets of integers in a model's text that have to be renamed together, or not at all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tacheck.model.types import Array, Int, Struct, Type, size


class Term(NamedTuple):
    """An integer that is `offset` more than what `node` stands for."""

    node: int
    offset: int = 0

    def plus(self, amount: int) -> Term:
        return Term(self.node, self.offset + amount)


PLAIN = Term(0)  # the sort of numbers, which are never renamed


class Row(NamedTuple):
    position: Term  # counted from 0: arrays that start at different indices can be copied to each other
    element: Shape
    length: int
    stride: int


# The terms of a value. A struct's fields go by their offsets.
Shape = Term | Row | dict[int, "Shape"]


class Cell(NamedTuple):
    at: int
    term: Term
    path: tuple[tuple[Row, int], ...]  # its position in each array around it


def cells(shape: Shape, at: int = 0, path: tuple[tuple[Row, int], ...] = ()) -> Iterator[Cell]:
    if isinstance(shape, Term):
        yield Cell(at, shape, path)
    elif isinstance(shape, Row):
        for position in range(shape.length):
            yield from cells(shape.element, at + position * shape.stride, (*path, (shape, position)))
    else:
        for offset, field in shape.items():
            yield from cells(field, at + offset, path)


def terms(shape: Shape, *, values: bool = True, positions: bool = True) -> Iterator[Term]:
    if isinstance(shape, Term):
        yield from [shape] * values
    elif isinstance(shape, Row):
        yield from [shape.position] * positions
        yield from terms(shape.element, values=values, positions=positions)
    else:
        for field in shape.values():
            yield from terms(field, values=values, positions=positions)


def fields(struct: Struct) -> Iterator[tuple[int, Type]]:
    offset = 0
    for _, type_ in struct.fields:
        if size(type_):
            yield offset, type_
        offset += size(type_)


class Sorts:
    """Union-find with offsets. A sort has *pins*, which are values that no renaming may move, and *cuts*."""

    def __init__(self) -> None:
        self._parents = [PLAIN]
        self._pins: defaultdict[int, set[int]] = defaultdict(set)
        self._cuts: defaultdict[int, set[int]] = defaultdict(set)

    def fresh(self) -> Term:
        self._parents.append(term := Term(len(self._parents)))
        return term

    def find(self, term: Term) -> Term:
        """The same integer in terms of the node that stands for its sort."""
        node, offset = term
        while (parent := self._parents[node]).node != node:
            self._parents[node] = parent = self._parents[parent.node].plus(parent.offset)
            node, offset = parent.node, offset + parent.offset
        return Term(node, offset)

    def is_plain(self, term: Term) -> bool:
        return self.find(term).node == PLAIN.node

    def pin(self, term: Term, value: int) -> None:
        node, offset = self.find(term)
        self._pins[node].add(value - offset)

    def cut(self, term: Term, *values: int) -> None:
        """Puts a cut just below each value: no renaming may take a value from one side of it to the other."""
        node, offset = self.find(term)
        self._cuts[node].update(value - offset for value in values)

    def pins(self, term: Term) -> set[int]:
        node, offset = self.find(term)
        return {value + offset for value in self._pins[node]}

    def cuts(self, term: Term) -> list[int]:
        node, offset = self.find(term)
        return sorted(value + offset for value in self._cuts[node])

    def offset(self, term: Term, origin: Term) -> int | None:
        """None if they are of different sorts."""
        term, origin = self.find(term), self.find(origin)
        return term.offset - origin.offset if term.node == origin.node else None

    def unify(self, a: Shape, b: Shape) -> None:
        if isinstance(a, Term) and isinstance(b, Term):
            self._join(*sorted((self.find(a), self.find(b))))
        elif isinstance(a, Row) and isinstance(b, Row):
            self.unify(a.position, b.position)
            self.unify(a.element, b.element)
        else:
            assert isinstance(a, dict) and isinstance(b, dict)
            for offset, field in a.items():
                self.unify(field, b[offset])

    def _join(self, older: Term, newer: Term) -> None:
        if older.node == newer.node:
            if older.offset != newer.offset:  # as in i = i + 1
                self._parents[older.node] = PLAIN
            return
        shift = older.offset - newer.offset
        self._parents[newer.node] = Term(older.node, shift)
        for marks in (self._pins, self._cuts):
            if (own := marks.pop(newer.node, None)) and older.node != PLAIN.node:
                marks[older.node].update(value - shift for value in own)

    def among(self, values: range) -> Term:
        self.cut(term := self.fresh(), values.start, values.stop)
        return term

    def declare(self, type_: Type) -> Shape:
        """Fresh terms for a type. Its ranges become cuts, as a value outside them fails where one inside does not."""
        if isinstance(type_, Array):
            length = len(type_.indices.values)
            return Row(self.among(range(length)), self.declare(type_.element), length, size(type_.element))
        if isinstance(type_, Struct):
            return {offset: self.declare(field) for offset, field in fields(type_)}
        return self.among(type_.values) if isinstance(type_, Int) and not type_.boolean else PLAIN
