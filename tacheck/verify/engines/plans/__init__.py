"""Searches for a cheapest or fastest run, guided and cut off by the bounds of analysis/estimates."""
