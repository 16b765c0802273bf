"""A sweep as a table, a plot or a page."""
