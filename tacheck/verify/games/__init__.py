"""Timed games, and queries under their strategies. proof/games.py has the rules of play.

definitions.py  what the name of a strategy stands for
solver.py    from a definition to a winner, on a board that suits it
solving.py   who wins where, with which strategy, and the check of that strategy
race.py      lets the two boards of engines/boards take turns, until one has solved a game
advice.py    what a strategy allows at real clock values, and runs that follow it
under.py     ordinary questions about the runs that a strategy allows
rules.py     a strategy as a few rules, and back
wording.py   rules with the model's names; saved.py has them as a file
answer.py    from a query to its result
"""
