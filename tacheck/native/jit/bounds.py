"""What checked code runs on: memory in which any pointer leads to the bounds of its block, and a way to fail.

A block lies in a slot whose size is a power of two and which is aligned to that size; the slot starts with the length
of the block. Slots of one size fill a chunk, and a table gives that size for each chunk of the address space. So a
check takes two loads and no lock. A freed slot is left alone for a while, to expose pointers that still lead there.

Of memory from elsewhere, such as a caller's stack, only the item that a pointer points at may be used.
"""

from __future__ import annotations

import ctypes
import linecache
import mmap
import sys
import threading
import weakref
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any

from tacheck.native.jit import llvm
from tacheck.native.jit.memory import Arena

_HEADER = 64
_FREED = -1
_CHUNK_BITS = 24
_CHUNKS = 1 << (48 - _CHUNK_BITS)  # the table has one more entry, for all higher addresses
_QUARANTINE = 1 << 20  # bytes of freed slots, of each size

# `inside` says whether `bytes` bytes at `base + index * stride` lie in the block of `base`.
DECLARATIONS = f"""
@checked.slot_bits = external global i8
@checked.failed = external global i64
declare void @checked.fail(ptr, i64)
declare i64 @checked.realloc(i64, i64)
declare void @checked.free(i64)

define internal i1 @checked.inside(ptr %base, i64 %index, i64 %stride, i64 %bytes) noinline nounwind {{
  %address = ptrtoint ptr %base to i64
  %chunk = lshr i64 %address, {_CHUNK_BITS}
  %is_listed = icmp ult i64 %chunk, {_CHUNKS}
  %row = select i1 %is_listed, i64 %chunk, i64 {_CHUNKS}
  %entry = getelementptr i8, ptr @checked.slot_bits, i64 %row
  %byte = load i8, ptr %entry
  %is_ours = icmp ne i8 %byte, 0
  br i1 %is_ours, label %ours, label %foreign
foreign:
  %is_first = icmp eq i64 %index, 0
  %is_pointer = icmp uge i64 %address, 4096
  %is_unused = icmp eq i64 %bytes, 0
  %is_harmless = or i1 %is_pointer, %is_unused
  %is_allowed = and i1 %is_first, %is_harmless
  ret i1 %is_allowed
ours:
  %bits = zext i8 %byte to i64
  %mask = shl i64 -1, %bits
  %slot = and i64 %address, %mask
  %header = inttoptr i64 %slot to ptr
  %length = load atomic i64, ptr %header monotonic, align 8
  %block = add i64 %slot, {_HEADER}
  %offset = sub i64 %address, %block
  %distance = mul i64 %index, %stride
  %start = add i64 %offset, %distance
  %end = add i64 %start, %bytes
  %biased = add i64 %index, {1 << 40}
  %cannot_wrap = icmp ult i64 %biased, {1 << 41}
  %starts_inside = icmp sge i64 %start, 0
  %ends_inside = icmp sle i64 %end, %length
  %both = and i1 %starts_inside, %ends_inside
  %is_inside = and i1 %both, %cannot_wrap
  ret i1 %is_inside
}}
"""


class BoundsError(Exception):
    """Checked code was about to do something undefined. That is a bug in tacheck, never in a model."""

    def __init__(self, file: str, line: int, message: str):
        super().__init__(f"{file}:{line}: {message}\n    {linecache.getline(file, line).strip()}")
        self.file, self.line = file, line


class _Heap:
    def __init__(self) -> None:
        self._mappings: list[mmap.mmap] = []
        self.slot_bits = self._map(_CHUNKS + 1)
        self._fresh: dict[int, Iterator[int]] = defaultdict(lambda: iter(()))
        self._freed: list[deque[int]] = [deque() for _ in range(64)]
        self._lock = threading.Lock()

    def _map(self, size: int) -> int:
        self._mappings.append(mmap.mmap(-1, size, access=mmap.ACCESS_COPY))
        return ctypes.addressof(ctypes.c_char.from_buffer(self._mappings[-1]))

    def _slot(self, bits: int) -> int:
        if len(self._freed[bits]) > max(1, _QUARANTINE >> bits):
            return self._freed[bits].popleft()
        if slot := next(self._fresh[bits], 0):
            return slot
        size = 1 << max(bits, _CHUNK_BITS)
        start = (self._map(2 * size) + size - 1) & -size
        ctypes.memset(self.slot_bits + (start >> _CHUNK_BITS), bits, size >> _CHUNK_BITS)
        self._fresh[bits] = iter(range(start, start + size, 1 << bits))
        return next(self._fresh[bits])

    def allocate(self, size: int) -> int:
        """The slot has a byte to spare, so that a pointer to the end of the block still lies in it."""
        with self._lock:
            block = self._slot((_HEADER + size).bit_length()) + _HEADER
        _length(block).value = size
        return block

    def free(self, block: int) -> None:
        """It takes no lock, as the garbage collector may call it in the middle of `allocate`."""
        if block and (length := _length(block)).value != _FREED:
            bits, length.value = (_HEADER + length.value).bit_length(), _FREED
            self._freed[bits].append(block - _HEADER)

    def reallocate(self, block: int, size: int) -> int:
        """It always moves the block."""
        try:
            moved = self.allocate(size)
        except (OSError, OverflowError, MemoryError):
            return 0
        if block:
            ctypes.memmove(moved, block, max(0, min(size, _length(block).value)))
            self.free(block)
        return moved


def _length(block: int) -> ctypes.c_int64:
    return ctypes.c_int64.from_address(block - _HEADER)


class _Calls:
    """After a failed check all checked code returns, on every thread: one may be waiting for the one that failed."""

    def __init__(self) -> None:
        self.failed = ctypes.c_int64(0)
        self._failures: list[tuple[str, int, str]] = []
        self._running = 0
        self._lock = threading.RLock()  # a finaliser may call checked code

    def fail(self, site: bytes, number: int) -> None:
        module, line, message = site.decode().split(":", 2)
        file = getattr(sys.modules.get(module), "__file__", module)
        self._failures.append((file, int(line), message.format(number)))
        self.failed.value = 1

    def run(self, native: Callable[..., int], *arguments: object) -> int:
        """Call checked code. Raises the BoundsError that cut it short, even if another thread met that."""
        with self._lock:
            self._running += 1
        try:
            result = native(*arguments)
            if self._failures:
                raise BoundsError(*self._failures[0])
            return result
        finally:
            with self._lock:
                self._running -= 1
                if not self._running:
                    self._failures.clear()
                    self.failed.value = 0


def keep(arena: Arena, block: array[int]) -> int:
    data = block.tobytes()
    address = _heap.allocate(len(data))
    ctypes.memmove(address, data, len(data))
    weakref.finalize(arena, _heap.free, address).atexit = False
    return address


class CheckedArena(Arena):
    """An arena whose blocks checked code knows."""

    _keep = keep


def check_all_arenas() -> None:
    """Make every Arena a CheckedArena from here on."""
    Arena._keep = keep  # type: ignore[method-assign, assignment]


_heap, _calls = _Heap(), _Calls()
run = _calls.run
_WORD = ctypes.c_int64
_CALLBACKS: dict[str, Any] = {
    "fail": ctypes.CFUNCTYPE(None, ctypes.c_char_p, _WORD)(_calls.fail),
    "realloc": ctypes.CFUNCTYPE(_WORD, _WORD, _WORD)(_heap.reallocate),
    "free": ctypes.CFUNCTYPE(None, _WORD)(_heap.free),
}
llvm.provide("checked.slot_bits", _heap.slot_bits)
llvm.provide("checked.failed", ctypes.addressof(_calls.failed))
for _name, _callback in _CALLBACKS.items():
    llvm.provide(f"checked.{_name}", _WORD.from_buffer(_callback).value)
