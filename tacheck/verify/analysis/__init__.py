"""Facts about a network: clock bounds, strict constraints, independence. It gives no verdicts."""
