"""The clients of the checker and of random runs: batches, lint, the simulator, state graphs, audit and sweeps."""
