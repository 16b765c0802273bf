"""Whether some run of a model could have produced a recorded log."""
