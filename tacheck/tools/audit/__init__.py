"""Finds the usual modelling mistakes, with no query needed."""
