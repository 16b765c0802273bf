"""Makes runs, in the Python that `jit` compiles.

`race.py` only ever runs compiled, and the interpreter has its own reading of it. The other modules are numerical
methods, which the interpreter runs as Python, so that both make the same run to the last bit.
"""
