"""What this process may use of the machine."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_memory() -> int:
    """Three quarters of what is free on the machine, in its container, and under `ulimit -v`."""
    import psutil  # slow to import, and only large searches get here

    free = [psutil.virtual_memory().available]
    process = psutil.Process()
    used = process.memory_info()
    for limit in _container_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")):
        free.append(limit - used.rss)
    if sys.platform == "linux" and (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(address_space - used.vms)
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
