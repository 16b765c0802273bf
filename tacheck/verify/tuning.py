"""The numbers that decide how work is shared out. None can change an answer, only how soon it comes.

Work is counted as *effort*: one unit takes about as long as storing one small state, and is the same on every machine.
The *spread* is how many clock values the `states` engine has met for each assignment of locations and variables.
"""

# Turns: the effort of the first, and the factor by which the total grows in each round

SEARCH_TURNS = 10_000, 1.4  # most questions are settled in the first; slow growth lets the losers overshoot little
QUERY_TURNS = 3_000_000, 1.5  # a second or so, so that quick answers come in order
AUDIT_TURNS = 100_000, 1.5  # its searches learn from each other, so none should get far ahead
GAME_TURNS = 30_000.0, 1.4  # of the board of single regions
FIRST_LOOK = 2_000  # a search that is watched pauses after this, and then each time its effort has doubled

# What the spread says

TIMED_SPREAD = 8  # above it, the clocks are what makes a search large
LEAST_SPREAD = 3  # above it, they are worth ignoring in a long search
SETS_SPREAD = 32, 128  # below the first, sets cost more than they save; at the second they deserve an equal share
USUAL_SET_EFFORT = 60_000  # sets that cost more tend to go on growing, so their share falls with the square
SETS_SHARE = 64  # at most, so that `states` can still find a shallow run

# Shares that do not stand in the table of searches

EARLY_DENSE_SHARE = 1 / 8  # before whole delays are done, if those will prove nothing: dense time may be the cheaper
HEAD_START = 3_000_000  # of a search that mostly suffices, over one that is more thorough and far dearer
GUIDED_SHARE = 30_000, 1 / 2, 1 / 48  # until that effort, and after: if heading for the target helps, it does so soon
EARLY_WALKS = 50_000, 4  # until that effort, their share is so many times the usual, up to that of the widest states
HOPELESS_WIDTH = 1_000  # cells, plus 4 for each clock: the nearer a state is to this, the more rests on random walks
USUAL_WIDTH = 50  # ... and up to this, the width of a state hardly changes what a unit of effort costs
STOPWATCH_SHARE = 4  # at least, of the searches that can prove something with stopwatches
BOXES_SHARE = 4  # times that of the search with offsets
BOXES_HEAD_START = 300_000  # over the search of their corners
SPARE_SHARE = 1 / 16  # of its usual one, for a search that another mostly outdoes
SLICES_SHARE = 16  # against all other searches together, for a slice that leaves out nearly everything
ANYONE_SHARE = 60_000, 4  # after that much effort, of a question that names nobody
OWN_SHARE = 1 / 8, 30_000_000  # of a question's own search beside a shared one; it is equal after that much effort
GAME_SPREAD, GAME_SHARES = 100, (1 / 32, 16)  # regions to a place at which the sets have an equal share; its ends
PLANS_SHARE = 4, 8, 1 / 8  # of each search for a plan: during the study, with bounds beyond one process's, and without

# Effort that is charged for work outside the engines

RELAXATION_EFFORT = 2_000  # to set up one more search
# For these rows alone, where a broadcast can be received in more ways than the next number
NARROW_START = {"slices": 30_000_000, "random walks": 200_000}
MOST_RECEPTIONS = 1_000
SLICE_EFFORT = 10_000  # to compile a slice
PROBE_EFFORT = 30_000  # to compile an audit's question about one edge
TICK_EFFORT, ACTION_EFFORT = 100, 1_000  # to read one from a path, and to replay it

# When further work pays

WORTH_THREADS = 20_000  # to set up and start more of them
WORTH_STUDYING = 10_000  # to look for symmetry and partial order, and start again with them
PARTIAL_ORDER_TRIAL = 200_000, 4  # by then it must have applied to one state in four, or commuting edges do better
WORTH_SHOWING = 50_000, 8  # to replay the best run so far; again once the search has done 8 times what that cost
DEAREST_REPLAY = 2_000_000  # a few seconds; above it, a sup or inf comes without its run
COARSE_POINTS = 20, 2_000  # up to the largest constant, on the first and on the last coarse grid
WALKS_EFFORT = 3_000_000  # of `--order random` without a limit: a few seconds
FIRST_RUN_EFFORT = 1_000_000  # of heading for the target of an optimum, before random walks take over
BEAM_WIDTHS = 1, 3  # the first, and the factor to the next
SIDE_EFFORT = 600_000  # for a search that only explains a verdict
NEAREST_EFFORT = 60_000  # ... or finds how near a run comes, and so is paid for by every E<> query that fails
NEAREST_STEPS = 2_000  # of that run. Both are less in a model that is wider than usual
RULES_EFFORT, RULES_PLACES = 1_500_000, 400  # for the rules of a strategy that nobody has asked for
WARNING_EFFORT = 30_000  # ... or only warns, and so is paid for by every A[] query
PROBES_EFFORT = 150_000, 30  # for each of an audit's questions at least, and for all together by stored state

# Memory

KEPT_SLICES = 8  # for the next query; each may hold the states of a search
BEST_FIRST_MEMORY = 0.6  # of the limit: past that, a best-first search that other rows can stand in for gives way
MOST_HELD = 1 << 30  # bytes, by the queries that wait for their next turn
