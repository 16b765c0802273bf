"""How buffers get and return their memory. This is compiled code."""

from tacheck.native.jit.memory import Halt, Storage, add_atomically, call, free, realloc

_PAGE = 4096
_HUGE_PAGE = 2 << 20
_MADV_HUGEPAGE = 14


def grow(storage: Storage, needed: int, item_bytes: int) -> None:
    capacity = max(needed, storage.capacity + storage.capacity // 4 + 256)
    pool, more = storage.pool, (capacity - storage.capacity) * item_bytes
    data = 0
    if add_atomically(pool.used, more) + more <= pool.limit:
        data = realloc(storage.data, capacity * item_bytes)
    if data == 0:
        add_atomically(pool.used, -more)
        pool.full = True
        raise Halt
    storage.data, storage.capacity = data, capacity
    if pool.advise and capacity * item_bytes >= _HUGE_PAGE:
        call(pool.advise, data & -_PAGE, capacity * item_bytes + (data & (_PAGE - 1)), _MADV_HUGEPAGE)


def release(storage: Storage, item_bytes: int) -> None:
    free(storage.data)
    add_atomically(storage.pool.used, -storage.capacity * item_bytes)
    storage.data, storage.count, storage.capacity = 0, 0, 0
