"""Runs a model's code: which actions a state offers, at which delays, and what each does to it.

It looks like Python but only ever runs compiled; the `jit` package says which Python it may use. A model's own guards,
updates and invariants are compiled separately, and reached through the addresses in its tables. A shift by `n & 63`
is one instruction, where a shift by `n` must allow for 64 and more.

**Time is a grid.** One time unit has `1 << shift` points. With whole delays there are two: actions happen at the even
points, and the odd ones stand for the real delays in between. With regions there is room for each clock to have its own
fraction: the k-th smallest is 2k, and again the odd points are the stretches in between. Either way `x < c` is
`x <= c - 1` on the grid, and the delays at which something is possible are a window `first..last` of grid points.

**Every loop can be stopped.** In all kernels a loop either calls `check_stop`, or runs over one part of the model, such
as its clocks, or says in a comment what bounds it. A test holds that.
"""
