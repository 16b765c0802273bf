"""The bundled puzzles: from a few numbers to a model's constants, and from its trace to a plan."""
