"""Answers queries over ranges of constants, on local processes or on a cluster."""
