"""Decides which word each cell goes into; kernel/cells.py does the rest."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import accumulate

from tacheck.model.network import Network
from tacheck.native.jit.memory import U32, Arena, signed
from tacheck.native.kernel.frame import Frame
from tacheck.native.kernel.words import MIXER
from tacheck.native.signal import Signal
from tacheck.verify.analysis.bounds import Learned
from tacheck.verify.engines.states.kernel.branches import GENERATIONS, Branches, Generation
from tacheck.verify.engines.states.kernel.cells import Cells, Digit, Shape, Slot
from tacheck.verify.engines.states.ranges import MANY, assumed_ranges, kinds_of

NARROW = 10  # words: more are stored as a tree
_MOST_ROOTS, _MOST_DIRECT = 8, 6

Word = list[tuple[int, ...]]  # its digits, each as in Digit


def _words(ranges: Iterable[tuple[int, tuple[int, int]]]) -> list[Word]:
    words: list[Word] = []
    weight = 1 << 32
    for number, (low, high) in ranges:
        if (base := high - low + 1) > 1:
            if weight * base > 1 << 32:
                words.append([])
                weight = 1
            words[-1].append((number, low, base, weight, (1 << 32) // weight))
            weight *= base
    return words


def _divided(network: Network, ranges: dict[int, tuple[int, int]]) -> tuple[list[Word], list[Word]]:
    """Leaves, and words for the record itself. The few cells outside arrays often tell all states apart."""
    in_arrays = {number for numbers in kinds_of(network).values() if len(numbers) >= MANY for number in numbers}
    direct = _words(item for item in ranges.items() if item[0] not in in_arrays)
    if len(direct) > _MOST_DIRECT or not in_arrays:
        return _words(ranges.items()), []
    return _words(item for item in ranges.items() if item[0] in in_arrays), direct


def new_shape(
    arena: Arena, network: Network, forgotten: frozenset[int], learned: Learned, signal: Signal | None
) -> Shape:
    """Without a `signal` the states are not for storing, and are not compressed."""
    ranges = {
        n: (slot.initial, slot.initial) if n in forgotten else slot.type[:2] for n, slot in enumerate(network.slots)
    }
    leaves, direct = list[Word](), _words(ranges.items()) or [[]]
    if signal and len(direct) > NARROW:
        ranges |= {n: assumed for n, assumed in assumed_ranges(network, learned).items() if n not in forgotten}
        direct = _words(ranges.items()) or [[]]
    if signal and len(direct) > NARROW:
        leaves, direct = _divided(network, ranges)
    span = 4  # leaves under one root
    while len(leaves) > span * _MOST_ROOTS:
        span *= 4
    roots = -(-len(leaves) // span)
    first_leaf = roots * (span - 1) // 3
    words = [*[[]] * first_leaf, *leaves, *[[]] * (roots * span - len(leaves)), *direct]
    slots = [(first_leaf, 0, low, 1) for low, _ in ranges.values()]
    for position, digits in enumerate(words):
        for number, low, base, weight, _ in digits:
            slots[number] = (position, weight, low, base)
    shape = arena.new(Shape, tree_roots=roots, first_leaf=first_leaf, first_direct=len(words) - len(direct))
    shape.root_words, shape.tree_words, shape.slots = roots + len(direct), len(words), arena.table(Slot, slots)
    shape.digits = arena.table(Digit, (digit for digits in words for digit in reversed(digits)))
    shape.starts = arena.numbers(accumulate(map(len, words), initial=0))
    shape.factors = arena.numbers(scattered(len(words)))
    if roots:
        shape.branches = arena.new(Branches, signal=signal, generations=arena.structs(Generation, GENERATIONS))
    return shape


def scattered(count: int) -> Iterator[int]:
    """Odd numbers with no simple relation between them."""
    state = 1
    for _ in range(count):
        state = ((state ^ state >> 29) * MIXER + 1) % 2**64
        yield signed(state | 1)


def new_cells(arena: Arena, shape: Shape, frame: Frame) -> Cells:
    words, changed, old, marks = (arena.zeros(shape.tree_words + 1, U32) for _ in range(4))
    return arena.new(Cells, frame=frame, shape=shape, words=words, changed=changed, old_words=old, is_changed=marks)
