"""The engine that keeps one value for each clock of a state."""
