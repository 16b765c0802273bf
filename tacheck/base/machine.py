"""What this process may use of the machine."""

import os
from contextlib import suppress
from pathlib import Path


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_memory() -> int:
    """Three quarters of what is free on the machine and in its container."""
    import psutil  # slow to import, and only large searches get here

    free = [psutil.virtual_memory().available]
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
