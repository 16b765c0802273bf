"""The engine that keeps, for each clock by itself, one range of whole values: a *box*.

All that can be the case with the same locations, variables and offsets of tied clocks is merged into one box. That adds
runs, and so the search only shows what cannot happen (proof/boxes.py). But its cost does not grow with the constants,
and hardly with the number of clocks. With `WINDOW_ENDS` it keeps real states in place of boxes, and finds runs.
"""
