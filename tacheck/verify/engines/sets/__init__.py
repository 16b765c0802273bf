"""The engine that keeps, for each assignment of locations and variables, one set of clock values.

The values are whole numbers, or points of a finer grid, and a set is a binary decision diagram over their bits. A
whole delay is one operation on it, so the cost grows with the digits of the constants and not with their size.
"""
