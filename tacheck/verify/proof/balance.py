"""A run must take each cell from its value to one that it can have at the target, and the changes come at a price.

From a state at rest, any run falls into episodes, the last of which may end early (analysis/estimates/episodes.py).
Each is listed with the values that it changes, and with no more than it costs: its own guards on the clocks that it has
set itself make it last that long. Episodes follow each other, so their costs add up.

Each value has a potential. No episode lowers the sum by more than it costs, and no value that a cell can have at the
target has a potential above 0. So the sum in a state at rest is at most what the rest of the run costs. Both conditions
are checked in whole numbers, so nothing rests on how the potentials were found.

What an episode costs beyond that is its *loss*, and so is a potential below 0 at the end. Each value also has a
residue, and their sum must be shed by the episodes and the values at the end. The least loss with which any of them can
do that is still to be paid too, whatever the residues are. The least cost is whole, so a fraction may be rounded up.
"""

CLAUSE = "by the balance of what the episodes of a run must change"
