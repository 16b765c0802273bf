"""The entry points of the kernel."""

from tacheck.native.kernels import Loader
from tacheck.verify.engines.sets.kernel import describe, operations, regions, table

kernel = Loader(
    "sets",
    [
        table.start, table.collect, describe.describe, describe.evaluate,
        operations.meet, operations.join, operations.minus, operations.within, operations.forget,
        operations.spread, operations.shift, operations.sum_at_most, operations.ending_in, operations.extreme,
        operations.has, describe.list_invariants, regions.just_after, regions.stretch,
    ],
)  # fmt: skip
