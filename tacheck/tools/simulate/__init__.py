"""Runs and state graphs that people look at, made step by step."""

DEFAULT_STATES = 300  # of a state graph
DEFAULT_EXPLORED = 2_000_000  # states with their clock values, behind its nodes
