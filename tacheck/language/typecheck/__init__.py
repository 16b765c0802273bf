"""Names, types and constants: from a syntax tree to a network, and from a formula to a query."""
