"""From text to a network: syntax, names and types, and finding a model's files."""
