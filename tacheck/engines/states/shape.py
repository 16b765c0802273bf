"""Decides which word each cell goes into; kernel/cells.py does the rest."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate

from tacheck.engines.native.kernel.frame import Frame
from tacheck.engines.signal import Signal
from tacheck.engines.states.kernel.branches import GENERATIONS, Branches, Generation
from tacheck.engines.states.kernel.cells import Cells, Digit, Shape, Slot
from tacheck.engines.states.kernel.words import MIXER
from tacheck.jit.memory import U32, Arena, signed
from tacheck.network.model import Network

NARROW = 10  # words: more are stored as a tree
_ROOTS = 4


def new_shape(arena: Arena, network: Network, forgotten: frozenset[int], signal: Signal | None) -> Shape:
    """Without a `signal` there is no tree, which would grow with every state that passes."""
    ranges = [(slot.initial,) * 2 if n in forgotten else slot.type[:2] for n, slot in enumerate(network.slots)]
    words: list[list[tuple[int, ...]]] = [[]]
    weight = 1
    for number, (low, high) in enumerate(ranges):
        if (base := high - low + 1) > 1:
            if weight * base > 1 << 32:
                words.append([])
                weight = 1
            words[-1].append((number, low, base, weight, (1 << 32) // weight))
            weight *= base
    is_tree = signal is not None and len(words) > NARROW
    roots, first_leaf = (_ROOTS, -(-(len(words) - _ROOTS) // 3) or 1) if is_tree else (len(words), 0)
    size = roots + 4 * first_leaf
    words = [*[[]] * first_leaf, *words, *[[]] * (size - first_leaf - len(words))]
    slots = [(first_leaf, 0, low) for low, _ in ranges]
    for position, digits in enumerate(words):
        for number, low, _, weight, _ in digits:
            slots[number] = (position, weight, low)
    shape = arena.new(Shape, root_words=roots, first_leaf=first_leaf, tree_words=size, slots=arena.table(Slot, slots))
    shape.digits = arena.table(Digit, (digit for digits in words for digit in reversed(digits)))
    shape.starts = arena.numbers(accumulate(map(len, words), initial=0))
    shape.factors = arena.numbers(scattered(size))
    if is_tree:
        shape.branches = arena.new(Branches, signal=signal, generations=arena.structs(Generation, GENERATIONS))
    return shape


def scattered(count: int) -> Iterator[int]:
    """Odd numbers with no simple relation between them."""
    state = 1
    for _ in range(count):
        state = ((state ^ state >> 29) * MIXER + 1) % 2**64
        yield signed(state | 1)


def new_cells(arena: Arena, shape: Shape, frame: Frame) -> Cells:
    words, next_words, changed = (arena.zeros(shape.tree_words, U32) for _ in range(3))
    return arena.new(Cells, frame=frame, shape=shape, words=words, next_words=next_words, changed=changed)
