"""What to look for, and how: a question, the options of a query, and the specification of one search."""
