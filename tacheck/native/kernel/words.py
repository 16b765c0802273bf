"""Runs of 32-bit words."""

from tacheck.native.jit.memory import U32, Array, Buffer
from tacheck.native.signal import Signal, check_stop

LOW_HALF = 0xFFFFFFFF
MIXER = 0x9E3779B97F4A7C15


def copy_words(to: Array[U32], source: Array[U32], count: int) -> None:
    for index in range(count):  # of one record
        to[index] = source[index]


def zeroed(buffer: Buffer[U32], count: int, signal: Signal) -> Array[U32]:
    buffer.count = 0
    words = buffer.extend(count)
    for start in range(0, count, 1 << 16):
        check_stop(signal)
        for index in range(start, min(start + (1 << 16), count)):  # at most that many
            words[index] = 0
    return words


def same_words(a: Array[U32], b: Array[U32], start: int, end: int) -> bool:
    difference = 0
    for index in range(start, end):  # of one record
        difference |= a[index] ^ b[index]
    return difference == 0


def mix(state: int, word: int) -> int:
    state = (state ^ word) * MIXER
    return state ^ ((state >> 32) & LOW_HALF)


def hash_words(words: Array[U32], start: int, end: int) -> int:
    state = words[start] if (end - start) & 1 else 0
    for index in range(start + ((end - start) & 1), end, 2):  # of one record
        state = mix(state, 0) + (words[index] | words[index + 1] << 32)
    return mix(mix(state, 1), 0)
