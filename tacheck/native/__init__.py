"""Machine code: a compiler for typed Python, a model's guards and updates, and the limits on running them."""
