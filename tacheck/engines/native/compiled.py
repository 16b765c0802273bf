"""The one compiled kernel of this process."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tacheck.engines.native.kernel import certificate, cycles, hooks, paths, review, search, walks
from tacheck.jit import buffers
from tacheck.jit.tiers import Kernel

HOOKS: list[Callable[..., Any]] = [
    hooks.write, hooks.constrain, hooks.set_clock, hooks.set_rate, hooks.holds, hooks.deadlocked, hooks.power,
]  # fmt: skip
_ENTRIES: list[Callable[..., Any]] = [
    *HOOKS, buffers.release, search.pack_initial, search.begin, search.lead, search.assist, walks.wander,
    cycles.find_cycle, paths.ancestors, paths.load, paths.retrace, paths.write_grades,
    review.scan, review.count_discrete_states, certificate.has_common_exits,
]  # fmt: skip
_loading = threading.Lock()
_loaded: list[Kernel] = []


def kernel() -> Kernel:
    """The one kernel of this process. Searches hold bare addresses in it, so it must never be replaced."""
    with _loading:
        if not _loaded:
            engines = Path(__file__).parent.parent
            sources = [*engines.glob("native/kernel/*.py"), engines / "signal.py", Path(__file__)]
            _loaded.append(Kernel("kernel", _ENTRIES, sources))
        return _loaded[0]


def preload_kernel() -> None:
    """The very first run has to compile it, which can go on while the model is read."""
    threading.Thread(target=kernel, name="tacheck-loader").start()


def finish_caching() -> None:
    """Wait until the optimised kernel is on disk, if it is being made, so that no later run has to."""
    if _loaded and (upgrade := _loaded[0].upgrade):
        upgrade.join()
