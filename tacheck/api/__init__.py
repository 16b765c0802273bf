"""The Python names that the manual shows."""
