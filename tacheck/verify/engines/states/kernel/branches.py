"""Gives each different run of four words one number. All the threads of a search share this table.

Looking up takes no lock. A table that is full is copied to a new *generation*; a thread that still reads the old one
misses, takes the lock and looks again. The numbers depend on which thread came first, so nothing else may.

Three things order what threads see, also on ARM:
- A branch's words are written before its number is published in the table, so whoever finds the number sees the words.
  A thread that gets a number in a state gets it in a later round, and search.py orders those.
- A generation is filled before `current` names it, and `current` is read before the generation is.
- Only the holder of `lock` writes. Taking and leaving it are atomic, so it sees all that earlier holders wrote.
"""

from tacheck.native.jit.buffers import release
from tacheck.native.jit.memory import (
    U32,
    U64,
    Array,
    Buffer,
    Halt,
    Shared,
    Struct,
    add_atomically,
    as_published,
    storage_of,
)
from tacheck.native.kernel.words import mix, zeroed
from tacheck.native.signal import Signal, check_stop

GENERATIONS = 24
_FIRST_SIZE = 1 << 9


class Generation(Struct):
    pairs: Buffer[U64]  # two for each branch
    table: Buffer[U32]  # open-addressed; 0 is free


class Branches(Struct):
    """Number 0 is four zeros."""

    spacing = 32

    signal: Signal
    generations: Array[Generation]  # the first has no table
    current: Shared
    lock: Shared
    count: int


def branch(branches: Branches, number: int) -> Array[U64]:
    return branches.generations[branches.current].pairs.data + 2 * number


def _find(generation: Generation, low: int, high: int) -> int:
    """The branch's number, or the complement of a free position."""
    table, pairs, mask = as_published(generation.table.data), generation.pairs.data, generation.table.count - 1
    position = mix(mix(low, 0) + high, 0) & mask
    number = table[position]
    while number:  # the table is at most 70% full
        if pairs[2 * number] == low and pairs[2 * number + 1] == high:
            return number
        position = (position + 1) & mask
        number = table[position]
    return ~position


def grow_branches(branches: Branches) -> None:
    if branches.current + 1 == GENERATIONS:
        branches.signal.pool.full = True  # the numbering is used up
        raise Halt
    old, new = branches.generations[branches.current], branches.generations[branches.current + 1]
    size = _FIRST_SIZE << branches.current
    new.pairs.count = 0
    pairs, table = new.pairs.extend(2 * (size * 7 // 10)), zeroed(new.table, size, branches.signal)
    pairs[0], pairs[1] = 0, 0
    for number in range(1, branches.count + 1):
        check_stop(branches.signal)
        low, high = old.pairs[2 * number], old.pairs[2 * number + 1]
        table[~_find(new, low, high)] = number
        pairs[2 * number], pairs[2 * number + 1] = low, high
    add_atomically(branches.current, 1)


def _add(branches: Branches, low: int, high: int) -> int:
    if 2 * (branches.count + 1) == branches.generations[branches.current].pairs.count:
        grow_branches(branches)
    generation = branches.generations[branches.current]
    found = _find(generation, low, high)
    if found > 0:
        return found
    number = branches.count + 1
    generation.pairs[2 * number], generation.pairs[2 * number + 1] = low, high
    branches.count, as_published(generation.table.data)[~found] = number, number
    return number


def number_of(branches: Branches, low: int, high: int) -> int:
    if not low | high:
        return 0
    number = _find(branches.generations[branches.current], low, high)
    while number < 0:  # until the lock is free; whoever holds it looks at the signal
        if not branches.lock:
            if not add_atomically(branches.lock, 1):
                try:
                    number = _add(branches, low, high)
                except Halt:
                    number = 0
            add_atomically(branches.lock, -1)
    if not number:
        raise Halt
    return number


def drop_old_generations(branches: Branches) -> None:
    """While no other thread is at work."""
    for index in range(branches.current):  # over the generations
        if branches.generations[index].table.count:
            release(storage_of(branches.generations[index].pairs), 8)
            release(storage_of(branches.generations[index].table), 4)
