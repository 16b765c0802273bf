"""Exhaustive queries: questions, analyses, engines, proofs, the portfolio of searches, and explanations."""
