"""The one compiled kernel of this process."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from tacheck.engines.native.frames import build_kernel
from tacheck.engines.states.kernel import common_exits, cycles, paths, review, search, walks
from tacheck.jit.tiers import Kernel

_ENTRIES: list[Callable[..., Any]] = [
    search.pack_initial, search.begin, search.lead, search.assist, walks.wander, cycles.find_cycle,
    paths.ancestors, paths.load, paths.retrace, paths.write_intervals, paths.cap, paths.try_bounds,
    review.scan, review.count_discrete_states, common_exits.has_common_exits,
]  # fmt: skip
_loading = threading.Lock()
_loaded: list[Kernel] = []


def kernel() -> Kernel:
    """The one kernel of this process. Searches hold bare addresses in it, so it must never be replaced."""
    with _loading:
        if not _loaded:
            _loaded.append(build_kernel("states", _ENTRIES))
        return _loaded[0]


def preload_kernel() -> None:
    """The very first run has to compile it, which can go on while the model is read."""
    threading.Thread(target=kernel, name="tacheck-loader").start()


def finish_caching() -> None:
    """Wait until the optimised kernel is on disk, if it is being made, so that no later run has to."""
    if _loaded and (upgrade := _loaded[0].upgrade):
        upgrade.join()
