"""Loads an object file for x86-64 Linux. LLVM can do that too, but its library costs a small run half its memory.

The format is in the System V ABI, chapter 4, and the relocations are in its AMD64 supplement. The code must be
position-independent, and have no global variables of its own: all of it ends up executable and read-only.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import struct
from collections import namedtuple
from collections.abc import Mapping

_Section = namedtuple("_Section", "name type flags address offset size link info alignment entry_size")
_SYMBOLS, _RELOCATIONS = 2, 4  # types of section
_ALLOCATED = 2  # a flag of a section
_ABSOLUTE, _RELATIVE, _CALL, _INDIRECT = 1, 2, 4, (9, 41, 42)  # R_X86_64_: 64, PC32, PLT32, and the GOTPCRELs
# A jump to the address that follows it. A call reaches a distant function through it; a load reads just the address.
_JUMP, _STUB = b"\xff\x25\x02\0\0\0\xcc\xcc", struct.Struct("<8sQ")

_process = ctypes.CDLL(None, use_errno=True)


class Image:
    """A symbol that the code does not define is `provided`, or the C library's. Raises OSError if it may not run."""

    def __init__(self, code: bytes, provided: Mapping[str, int]):
        table, count = struct.unpack_from("<40xQ12xH", code)
        sections = [_Section(*row) for row in struct.iter_unpack("<IIQQQQIIQQ", code[table : table + 64 * count])]

        def content(section: _Section) -> bytes:
            return code[section.offset : section.offset + section.size]

        symbols = next(section for section in sections if section.type == _SYMBOLS)
        names, rows = content(sections[symbols.link]), list(struct.iter_unpack("<I2xHQ8x", content(symbols)))

        starts, end = dict[int, int](), _STUB.size * len(rows)
        for number, section in enumerate(sections):
            if section.flags & _ALLOCATED:
                starts[number] = end + -end % max(section.alignment, 1)
                end = starts[number] + section.size
        self._memory = memory = mmap.mmap(-1, end, mmap.MAP_PRIVATE)
        base = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        for number, start in starts.items():
            memory[start : start + sections[number].size] = content(sections[number])

        self._addresses: dict[str, int] = {}
        near = []  # for each symbol, where a call to it goes
        for number, (at, home, value) in enumerate(rows):
            name = names[at : names.index(0, at)].decode()
            address = base + starts.get(home, 0) + value if home or not name else provided.get(name) or _of_c(name)
            self._addresses[name] = address
            _STUB.pack_into(memory, _STUB.size * number, _JUMP, address)
            near.append(address if home else base + _STUB.size * number)

        for section in sections:
            if section.type == _RELOCATIONS and section.info in starts:
                for offset, kind, number, addend in struct.iter_unpack("<QIIq", content(section)):
                    place, slot = starts[section.info] + offset, _STUB.size * number + len(_JUMP)
                    if kind in (_RELATIVE, _CALL):
                        struct.pack_into("<i", memory, place, near[number] + addend - base - place)
                    elif kind in _INDIRECT:
                        struct.pack_into("<i", memory, place, slot + addend - place)
                    elif kind == _ABSOLUTE:
                        struct.pack_into("<Q", memory, place, struct.unpack_from("<Q", memory, slot)[0] + addend)
                    else:
                        raise NotImplementedError(f"a relocation of type {kind}")
        _make_executable(base, end)

    def address(self, function: str) -> int:
        return self._addresses[function]


def _of_c(name: str) -> int:
    return ctypes.cast(_process[name], ctypes.c_void_p).value or 0


def _make_executable(address: int, size: int) -> None:
    if _process.mprotect(ctypes.c_void_p(address), ctypes.c_size_t(size), mmap.PROT_READ | mmap.PROT_EXEC):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
