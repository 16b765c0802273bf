"""The checked model as data, the plain interpreter that gives it its meaning, and runs."""
