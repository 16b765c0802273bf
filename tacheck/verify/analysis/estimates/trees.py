"""Evaluates code on states of which only some cells are known. The cells that it reads in turn make a decision tree."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar, cast

from tacheck.base.errors import RunError
from tacheck.base.stopping import check_stop
from tacheck.model import code as c
from tacheck.model.interpreter.evaluate import Evaluator
from tacheck.model.network import Network

T = TypeVar("T")

Work = Generator[int, None, T]  # it yields the effort that it has spent since the last time
Values = Mapping[int, int]  # of some cells
Choices = Callable[[int], Iterable[int]]  # the values that a cell may have

NOTHING: Values = {}
_MOST_ROUNDS = 100_000  # of a loop: it need not end on values that no run has


class TooLarge(Exception):
    """The analysis is given up."""


class _Unknown(Exception):
    pass


class _Cells:
    """Stands in for the list of an evaluator, and notes which cells are read before they are written."""

    def __init__(self, known: Values):
        self._known, self.read, self.written = known, dict[int, None](), dict[int, int]()

    def __getitem__(self, at: int | slice) -> int | list[int]:
        if isinstance(at, slice):
            return [cast(int, self[cell]) for cell in range(at.start, at.stop)]
        if at in self.written:
            return self.written[at]
        self.read[at] = None
        if at not in self._known:
            raise _Unknown
        return self._known[at]

    def __setitem__(self, at: int | slice, value: int | list[int]) -> None:
        if isinstance(value, int):
            self.written[cast(int, at)] = value
        else:
            self.written.update(enumerate(value, cast(slice, at).start))


class Leaf(NamedTuple, Generic[T]):
    """`result` is None after an invalid evaluation."""

    result: T | None
    written: Values


class _Fork(Generic[T]):
    def __init__(self, cell: int):
        self.cell, self.branches = cell, dict[int, "_Fork[T] | Leaf[T]"]()


class Tree(Generic[T]):
    """Grows as it is asked. `fixed` has the cells that a search forgets, and the values that it gives them."""

    def __init__(self, network: Network, fixed: Values, evaluate: Callable[[Evaluator], T]):
        self._constants, self._fixed, self._evaluate = network.constants, fixed, evaluate
        self._top, self._rounds = _Fork[T](-1), 0

    def cases(self, known: Values, choices: Choices, newer: Values = NOTHING) -> Iterator[tuple[Values, Leaf[T]]]:
        """Each way to go on from `known`, with the cells that it read added. `newer` has been written since."""
        waiting = [(known, self._top, 0)]
        while waiting:
            known, fork, value = waiting.pop()
            while type(node := fork.branches.get(value) or self._grown(fork, value, {**known, **newer})) is _Fork:
                fork, cell = node, node.cell
                if cell not in known and cell not in newer:
                    waiting += [({**known, cell: value}, fork, value) for value in choices(cell)]
                    break
                value = newer[cell] if cell in newer else known[cell]
            else:
                yield known, cast("Leaf[T]", node)

    def _pulse(self) -> None:
        check_stop()
        self._rounds += 1
        if self._rounds > _MOST_ROUNDS:
            raise TooLarge

    def _grown(self, fork: _Fork[T], value: int, known: dict[int, int]) -> _Fork[T] | Leaf[T]:
        cells, self._rounds = _Cells(self._fixed | known if self._fixed else known), 0  # type: ignore[operator]
        leaf: Leaf[T] | None = None
        try:
            result = self._evaluate(Evaluator(self._constants, cast("Sequence[int]", cells), None, self._pulse))
            leaf = Leaf(result, {cell: own for cell, own in cells.written.items() if cell not in self._fixed})
        except RunError:
            leaf = Leaf(None, NOTHING)
        except _Unknown:
            pass
        at, branch = self._top, 0
        for cell in cells.read:
            if cell not in self._fixed:
                at = cast("_Fork[T]", at.branches.get(branch) or at.branches.setdefault(branch, _Fork(cell)))
                branch = known.get(cell, 0)
        if leaf:
            at.branches[branch] = leaf
        return fork.branches[value]


def conjuncts(e: c.Expr, bound: Mapping[c.Variable, int] = {}, *, positive: bool = True) -> Iterator[Conjunct]:
    """The parts that must all hold, with quantifiers spelt out."""
    if isinstance(e, c.Unary) and e.op == "!":
        yield from conjuncts(e.operand, bound, positive=not positive)
    elif isinstance(e, c.Logical) and e.op == ("&&" if positive else "||"):
        for operand in e.operands:
            yield from conjuncts(operand, bound, positive=positive)
    elif isinstance(e, c.Quantified) and e.op == ("forall" if positive else "exists"):
        for value in e.values:
            yield from conjuncts(e.body, {**bound, e.variable: value}, positive=positive)
    else:
        yield Conjunct(e, bound, positive)


class Conjunct(NamedTuple):
    """With these values for the names of quantifiers, `e` must be true; or false, unless it is `positive`."""

    e: c.Expr
    bound: Mapping[c.Variable, int]
    positive: bool
