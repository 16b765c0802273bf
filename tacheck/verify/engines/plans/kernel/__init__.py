"""The compiled part of the search for plans. native/kernel/__init__.py says how it counts time."""
