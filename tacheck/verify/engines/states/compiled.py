"""The entry points of the kernel."""

from tacheck.native.kernels import Loader
from tacheck.verify.engines.states.kernel import (
    common_exits,
    crossings,
    cycles,
    liveness,
    paths,
    search,
    spread,
    traps,
    walks,
)

kernel = Loader(
    "states",
    [
        search.pack_initial, search.begin, search.lead, search.assist, search.take_back, walks.wander,
        cycles.build, cycles.has_cycle, liveness.find_lasso, common_exits.has_common_exits,
        spread.count_discrete_states, paths.ancestors, paths.load, paths.retrace, paths.look_again,
        paths.write_intervals, traps.find_trap, crossings.write_crossings,
    ],
)  # fmt: skip
