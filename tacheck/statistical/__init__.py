"""Statistical queries. `runs/` draws random runs; the rest decides how many, and says what they show."""
