"""Queries over ranges of constants."""
