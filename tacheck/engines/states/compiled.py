"""The entry points of the kernel."""

from tacheck.engines.native.kernels import Loader
from tacheck.engines.states.kernel import common_exits, cycles, paths, review, search, walks

kernel = Loader(
    "states",
    [
        search.pack_initial, search.begin, search.lead, search.assist, walks.wander, cycles.find_cycle,
        paths.ancestors, paths.load, paths.retrace, paths.write_intervals, paths.cap, paths.try_bounds,
        review.scan, review.count_discrete_states, common_exits.has_common_exits,
    ],
)  # fmt: skip
