"""Each process needs its own time, and pays its own prices, to get to the target.

A run of the network is, for one process, a path through its local states (analysis/estimates/ground.py) that ends in
one which can hold at the target (pairs.py). A guard `x >= c` on that path, the process's own or a partner's, cannot
hold before x has grown to c. No clock grows faster than time, and another process can only put it back to 0: clocks
that are set to more are left out. So the time from a local state is at least some constant, and for each clock at least
some constant less the clock's value. A backward search finds constants that hold for all paths (alone.py).

The network needs the most time that any process does. Weighted with a process's rates, and with its prices added, the
same search bounds what that process pays; and these bounds add up. What it pays in all its states is paid until the
end, for as long as the network needs.

None of this uses an upper bound, urgency, a priority or the strictness of a bound, nor that delays are whole. So it
holds in dense time, for the closure, and for the relaxation of earliest.py.

A search that leaves out a state by its bound would not see an invalid evaluation after it. So the bounds prove nothing
unless the lists of ground.py show that there is none.
"""

from tacheck.verify.analysis.estimates.study import Estimates

CLAUSE = "by what each process still needs, which is a lower bound"


def can_prove(estimates: Estimates) -> bool:
    return not estimates.can_fail
