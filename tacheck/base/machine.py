"""What this process may use of the machine."""

import ctypes
import os
import sys
from contextlib import suppress
from pathlib import Path

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # of mallopt(3)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def address_space_left() -> int:
    """Under `ulimit -v`, which only Linux enforces. Without that limit, `sys.maxsize`."""
    if sys.platform == "linux":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            return limit - int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    return sys.maxsize


def spare_address_space() -> None:
    """Under `ulimit -v`, stop malloc from setting 64 MB aside for each thread, and from keeping large freed blocks."""
    if address_space_left() < sys.maxsize:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 128 << 10)


def default_memory() -> int:
    """Three quarters of what is free on the machine, in its container, and under `ulimit -v`."""
    import psutil  # slow to import, and only large searches get here

    free = [psutil.virtual_memory().available, address_space_left()]
    used = psutil.Process().memory_info().rss
    free += [limit - used for limit in _container_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))]
    return max(min(free), 0) * 3 // 4


def _container_limits(membership: Path, root: Path) -> list[int]:
    """The memory limits of this process's control group and of those above it, in either version."""
    groups = ["/"]
    with suppress(OSError):
        groups += [line.split(":", 2)[2] for line in membership.read_text().splitlines()]
    folders = {str(folder).lstrip("/") for group in map(Path, groups) for folder in (group, *group.parents)}
    limits = []
    for folder in folders:
        for file in (root / folder / "memory.max", root / "memory" / folder / "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limits.append(int(file.read_text()))
    return limits
