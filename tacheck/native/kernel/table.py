"""Gives each different run of words a number, from 0 up."""

from tacheck.native.jit.memory import U32, Array, Buffer, Struct
from tacheck.native.kernel.words import LOW_HALF, copy_words, hash_words, same_words, zeroed
from tacheck.native.signal import Signal, check_stop


class Entry(Struct):
    start: int  # in the words
    length: int
    digest: int


class Table(Struct):
    signal: Signal
    words: Buffer[U32]
    entries: Buffer[Entry]
    places: Buffer[U32]  # a hash table of numbers plus 1, at most half full


def words_of(table: Table, number: int) -> Array[U32]:
    """Until the next one is added."""
    return table.words.data + table.entries[number].start


def _grow(table: Table) -> None:
    size = max(2 * table.places.count, 1024)
    places = zeroed(table.places, size, table.signal)
    for number in range(table.entries.count):
        check_stop(table.signal)
        place = table.entries[number].digest & (size - 1)
        while places[place]:
            place = (place + 1) & (size - 1)
        places[place] = number + 1


def number_of(table: Table, words: Array[U32], length: int) -> int:
    if 2 * table.entries.count >= table.places.count:
        _grow(table)
    digest, mask = hash_words(words, 0, length) & LOW_HALF, table.places.count - 1
    place = digest & mask
    while table.places[place]:
        number = table.places[place] - 1
        entry = table.entries[number]
        if entry.digest == digest and entry.length == length and same_words(words_of(table, number), words, 0, length):
            return number
        place = (place + 1) & mask
    entry = table.entries.extend(1)[0]
    entry.start, entry.length, entry.digest = table.words.count, length, digest
    copy_words(table.words.extend(length), words, length)
    table.places[place] = table.entries.count
    return table.entries.count - 1
