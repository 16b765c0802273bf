"""Compiled: lists the regions of a game, and spreads wins and losses backwards among them."""
