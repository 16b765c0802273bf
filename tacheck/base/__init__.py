"""What knows nothing of automata: errors and their positions, limits, the cache, and other processes."""
