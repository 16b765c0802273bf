"""The states of a game, in dense time, with the fixpoints that solve it: one by one, or as sets of clock values."""
