"""Which search runs next, and with what share of the effort."""
