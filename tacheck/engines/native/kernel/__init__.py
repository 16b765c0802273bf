"""The part of the explorer that is the same for every model. It looks like Python but only ever runs compiled.

native/lower.py says which Python it may use. A model's own guards, updates and invariants are compiled separately, and
reached through the addresses in its tables.

**Time is a grid.** One time unit has `1 << shift` points. With whole delays there are two: actions happen at the even
points, and the odd ones stand for the real delays in between. With regions there is room for each clock to have its own
fraction: the k-th smallest is 2k, and again the odd points are the stretches in between. Either way `x < c` is
`x <= c - 1` on the grid, and the delays at which something is possible are a window `first..last` of grid points.

| Word | Meaning |
|---|---|
| cell | One integer of a state: a variable, or a process's location |
| record, node | A packed state; its number in the store |
| offer, candidate | An edge whose guard holds; an action made of offers |
| grade | A clock's value as it is stored: the integer part, and with regions a bit for "has a fraction" |
| capped | Above both its bounds, where a clock's value no longer matters |
| lesson | A bound that varies has taken a value that the plan did not allow for, so the search must start again |
| trail | The numbers that an entry point leaves for Python to read |
| effort | States expanded or generated: a measure of work that is the same on every run |
"""
