"""Runs and state graphs that people look at, made step by step."""

DEFAULT_STATES = 300  # of a state graph
