"""Works out from a network how much time or cost its runs still need. proof/plans.py joins the arguments.

    trees.py      evaluates a model's code on states of which only some cells are known
    ground.py     lists the local states of each process, and the actions with the values that they need and give
    pairs.py      finds which of those can hold together, and which can hold at the target
    alone.py      bounds what one process needs, by a backward search of its local states
    resources.py  finds the sets of local states that only so many processes can be in
    episodes.py   cuts runs into pieces with a few processes each
    potentials.py prices the cells' values so that no such piece is a gain
    study.py      runs all that, and gives the tables that a search looks its states up in

Nothing here looks at how a model is written: only at what its code does. Long work is a `Work`, so that it takes turns.
"""
