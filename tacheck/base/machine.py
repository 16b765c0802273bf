"""What this process may use of the machine."""

import ctypes
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath


@cache
def c_library() -> ctypes.CDLL:
    """The one that Python itself uses."""
    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_memory() -> int:
    """Three quarters of what is free on the machine and in its container."""
    import psutil  # slow to import, and only large searches get here

    free = [psutil.virtual_memory().available]
    used = psutil.Process().memory_info().rss
    free += [limit - used for limit in _container_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))]
    return max(min(free), 0) * 3 // 4


def peak_memory() -> int:
    """The most bytes that this process has had resident. psutil only knows it on Windows."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _container_limits(membership: Path, root: Path) -> list[int]:
    """The memory limits of this process's control group and of those above it, in either version."""
    groups = ["/"]
    with suppress(OSError):
        groups += [line.split(":", 2)[2] for line in membership.read_text().splitlines()]
    folders = {str(folder).lstrip("/") for group in map(PurePosixPath, groups) for folder in (group, *group.parents)}
    limits = []
    for folder in folders:
        for file in (root / folder / "memory.max", root / "memory" / folder / "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limits.append(int(file.read_text()))
    return limits
