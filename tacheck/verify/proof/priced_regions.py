"""The least cost is approached at the corners of regions (Behrmann and others, "Minimum-cost reachability for priced
timed automata", 2001).

The runs that pass the same regions have event times in a convex set, whose closure has whole corners. Cost is linear in
those times, so its infimum is at a corner, and runs come as close to that as one likes. Such a run has whole times but
for tiny offsets, of which only the order matters; and the search goes through all of those.

Whether a run *attains* the infimum is a second search. The events of a run that have the same fraction, and that clocks
tie to each other, can all be moved a little, either way. If the run is a cheapest one, that cannot change its cost:
each such class has no *debt*. And if no class has a debt, the offsets cost nothing, and the run costs what its corner
does.
"""

from tacheck.verify.analysis.support import DECIDABLE, Support
from tacheck.verify.proof.terms import Argument
from tacheck.verify.query.question import Optimise

ARGUMENT = Argument(
    "by the corners of regions, at which the least cost is approached", Support((Optimise,), DECIDABLE, prices=True)
)
