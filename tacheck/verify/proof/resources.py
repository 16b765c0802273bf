"""Work that is owed to a resource takes time, whoever does it first.

A resource gives an amount to some local states, and in no state do the amounts add up to more than its capacity. For a
lock that is because no two of its local states can hold together (analysis/estimates/pairs.py). For a semaphore it is
because a cell is its initial value plus what the processes hold, and stays within its values (ground.py). The sum of
two resources is one too.

The search of remaining.py gives for each process the *work* that it still owes, which is its amount over time; the
*head*, before which it cannot hold the resource; and the *tail* that it needs after it last does. Take any set of
processes that owe some. All their work lies between the least head and the end less the least tail, and at no moment is
more done than the capacity. So the end is at least that head, plus the work over the capacity, plus that tail (Carlier,
"The one-machine sequencing problem", 1982). No other process gets a lock before the one that has it can leave it.

The least time, and its bound, is a whole number, or is approached from above. So a fraction may be rounded up.
"""

CLAUSE = "by the work that is owed to each resource"
