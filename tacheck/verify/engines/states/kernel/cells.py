"""Cells to words and back, at the cost of what differs from the state before.

A word holds several cells as the digits of a number, each with its own base. A narrow state's words go into its record
as they are. Most of a wide one's are the leaves of a tree with four children to a branch, and the record has only its
roots; states share the branches that they have in common (Laarman, van de Pol and Weber, "Parallel recursive state
compression for free", 2011).

The tree is numbered like a heap: first the roots, and the children of n from `tree_roots + 4n` on. The words that
go into the record directly come last.
"""

from tacheck.native.jit.memory import U32, Array, Struct
from tacheck.native.kernel.frame import Frame
from tacheck.native.kernel.words import LOW_HALF, copy_words
from tacheck.verify.engines.states.kernel.branches import Branches, branch, number_of

FIRST_RANGE = 1 << 40  # added to a slot whose value does not fit, in place of a site that was exceeded


class Slot(Struct):
    """Where a cell goes. One that is not stored has the weight 0, and unpacks to `low`."""

    word: int  # its number in the tree
    weight: int
    low: int
    base: int


class Digit(Struct):
    slot: int
    low: int
    base: int
    weight: int
    reciprocal: int  # 2 ** 32 // weight


class Shape(Struct):
    slots: Array[Slot]
    digits: Array[Digit]  # those of word n are `starts[n]` up to `starts[n + 1]`, the most significant first
    starts: Array[int]
    factors: Array[int]  # by word, for hashing
    root_words: int  # in a record: the tree's roots, and then the direct words
    tree_roots: int
    first_leaf: int  # 0 if there is no tree
    first_direct: int
    tree_words: int
    branches: Branches


class Cells(Struct):
    """One thread's copy of the tree of the state in its frame."""

    frame: Frame
    shape: Shape
    is_loaded: bool  # the frame's cells are those of the words
    words: Array[U32]
    content: int  # a hash of the leaves, which unlike the branches' numbers is the same on every run
    next_content: int  # that of the successor being packed

    # The words that the successor changes, children before their parents
    changed: Array[U32]
    old_words: Array[U32]
    is_changed: Array[U32]  # by word


def _decode(cells: Cells, position: int, word: int) -> None:
    shape, values, above = cells.shape, cells.frame.cells, 0
    for index in range(shape.starts[position], shape.starts[position + 1]):  # of one word
        digit = shape.digits[index]
        quotient = (word * digit.reciprocal >> 32) & LOW_HALF
        quotient += word - quotient * digit.weight >= digit.weight
        values[digit.slot], above = digit.low + quotient - above * digit.base, quotient


def _load(cells: Cells, position: int, word: int) -> None:
    shape = cells.shape
    if position >= shape.first_leaf:
        cells.content += (word - cells.words[position]) * shape.factors[position]
        _decode(cells, position, word)
    else:
        pair, first = branch(shape.branches, word), shape.tree_roots + 4 * position
        for child in range(4):  # four
            own = (pair[child >> 1] >> (32 * (child & 1))) & LOW_HALF
            if own != cells.words[first + child]:
                _load(cells, first + child, own)
    cells.words[position] = word


def _clear(cells: Cells) -> None:
    cells.content = 0
    for position in range(cells.shape.tree_words):
        cells.words[position] = 0


def _position(shape: Shape, root: int) -> int:
    return root if root < shape.tree_roots else shape.first_direct + root - shape.tree_roots


def unpack_cells(cells: Cells, roots: Array[U32]) -> None:
    if not cells.is_loaded:
        cells.is_loaded = True
        _clear(cells)
        for index in range(cells.frame.width):
            cells.frame.cells[index] = cells.shape.slots[index].low
    for root in range(cells.shape.root_words):
        position = _position(cells.shape, root)
        if roots[root] != cells.words[position]:
            _load(cells, position, roots[root])


def _step(cells: Cells, change: int) -> int:
    """What a logged change adds to its word."""
    frame = cells.frame
    slot, value = cells.shape.slots[frame.changed[change]], frame.cells[frame.changed[change]]
    if slot.weight and not 0 <= value - slot.low < slot.base:
        if frame.exceeded_site < 0:
            frame.exceeded_site, frame.exceeded_value = FIRST_RANGE + frame.changed[change], value
        return 0
    return (value - frame.old_values[change]) * slot.weight


def _note(cells: Cells, position: int, count: int) -> int:
    """Log a word before it changes. Gives the new length of the log."""
    cells.changed[count], cells.old_words[count] = position, cells.words[position]
    count += 1 - cells.is_changed[position]
    cells.is_changed[position] = True
    return count


def _pack_tree(cells: Cells, roots: Array[U32]) -> None:
    """All leaves are equally deep, so a branch comes up in the log after all its children."""
    frame, shape, words, count, done = cells.frame, cells.shape, cells.words, 0, 0
    cells.next_content = cells.content
    for index in range(frame.changed_count):
        position, step = shape.slots[frame.changed[index]].word, _step(cells, index)
        count = _note(cells, position, count)
        words[position] += step
        cells.next_content += step * shape.factors[position]
    while done < count:  # at most the words of the tree
        position = cells.changed[done]
        if position < shape.first_leaf:
            own = words + (shape.tree_roots + 4 * position)
            words[position] = number_of(shape.branches, own[0] | own[1] << 32, own[2] | own[3] << 32)
        if shape.tree_roots <= position < shape.first_direct:
            count = _note(cells, (position - shape.tree_roots) >> 2, count)
        done += 1
    copy_words(roots, words, shape.tree_roots)
    copy_words(roots + shape.tree_roots, words + shape.first_direct, shape.root_words - shape.tree_roots)
    for index in range(count):  # at most the words of the tree
        words[cells.changed[index]], cells.is_changed[cells.changed[index]] = cells.old_words[index], False


def pack_changes(cells: Cells, roots: Array[U32]) -> None:
    """The unpacked state, with what the frame has logged."""
    frame, shape = cells.frame, cells.shape
    if shape.first_leaf:
        _pack_tree(cells, roots)
        return
    copy_words(roots, cells.words, shape.root_words)
    for index in range(frame.changed_count):
        roots[shape.slots[frame.changed[index]].word] += _step(cells, index)


def pack_all(cells: Cells, roots: Array[U32]) -> None:
    """The frame's cells, wherever they come from."""
    frame = cells.frame
    _clear(cells)
    for index in range(frame.width):
        frame.changed[index], frame.old_values[index] = index, cells.shape.slots[index].low
    frame.changed_count = frame.width
    pack_changes(cells, roots)
    frame.changed_count, cells.is_loaded = 0, False
