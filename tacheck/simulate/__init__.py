"""Runs and state graphs that people look at, made step by step."""
