"""What the tests of the translator compile their functions against."""

import pytest

from tacheck.native.jit import tiers
from tacheck.native.jit.memory import I32, U32, Array, Buffer, Shared, Struct
from tacheck.native.jit.tiers import Kernel

MODES = {
    "unoptimised": {},
    "optimised": {"optimised": True},
    "checked": {"checked": True},
    "checked and optimised": {"checked": True, "optimised": True},
}


class Pair(Struct):
    first: int
    second: int


class Box(Struct):
    total: int
    flag: Shared
    cells: Array[I32]
    words: Array[U32]
    unset: Pair
    numbers: Buffer[int]
    pairs: Buffer[Pair]
    log: Buffer[int]


def fill(box: Box, count: int) -> None:
    for index in range(count):
        box.numbers.append(index)


def isolate(patch):
    """From the switches of the test run, and from the user's cache."""
    cached = {}
    patch.setattr(tiers, "read_cached", cached.get)
    patch.setattr(tiers, "write_cached", cached.__setitem__)
    patch.setattr(tiers, "_CHECKS_BOUNDS", False)
    patch.delenv("TACHECK_OPTIMISE", raising=False)
    patch.delenv("TACHECK_DUMP_IR", raising=False)


def compiled_in(mode, entries):
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch)
        return Kernel("test", entries, [], **MODES[mode])
